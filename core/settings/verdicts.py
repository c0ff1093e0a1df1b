"""What an inspection's figures mean for each use, in a sentence."""

from collections.abc import Mapping
from typing import Any

from .findings import KINDS

Figures = Mapping[str, Any]


def verdicts_of(figures: Figures) -> dict[str, str]:
    """By use."""
    return {"print": _for_print(figures), "games": _for_games(figures)}


def defects_of(figures: Figures) -> list[str]:
    """The names of the findings that are faults, and that the mesh has."""
    return [name for name, kind in KINDS.items() if kind.is_defect and figures[name]]


def closure_faults(figures: Figures) -> list[str]:
    """Why the mesh does not enclose a volume. These are no defects, as a leaf or a room shows."""
    faults = []
    if figures["volume"] is None:
        is_open = figures["open_edges"]
        faults += [
            _counted(is_open, "open edges") if is_open else "no inside" if figures["faces"] else "no faces"
        ]
    if figures["inward_faces"]:
        faults += [f"{figures['inward_faces']:,} faces that point inwards"]
    if figures["flat_shells"]:
        faults += [_counted(figures["flat_shells"], "flat shells")]
    return faults


def solid_faults(figures: Figures) -> list[str]:
    """Why the mesh is not a closed solid. One with thin walls still is."""
    names = (name for name in defects_of(figures) if name != "thin_faces")
    return closure_faults(figures) + [_counted(figures[name], KINDS[name].label.lower()) for name in names]


def is_printable(figures: Figures) -> bool:
    """Whether the verdict is "Closed solid", and so whether `inspect --strict --closed` passes."""
    return not (closure_faults(figures) or defects_of(figures))


def _for_print(figures: Figures) -> str:
    thin = [_counted(figures["thin_faces"], "thin faces")] if figures["thin_faces"] else []
    if faults := solid_faults(figures):
        return f"Not a solid: {', '.join(faults + thin)}"
    if thin:
        return f"Too thin: under {figures['min_thickness']:.4g} at {_counted(figures['thin_faces'], 'faces')}"
    return "Closed solid"


def _for_games(figures: Figures) -> str:
    facts, bones = [_counted(figures["triangles"], "triangles")], figures["bones_per_vertex"]
    facts += [f"up to {_counted(bones, 'bones')} per vertex" if bones else "no bones"]
    if not figures["has_uvs"]:
        return ", ".join([*facts, "no UV map"])
    uvs = [
        f"UVs {state} on {_counted(figures[name], 'faces')}"
        for name, state in (("missing_uvs", "missing"), ("overlapping_uvs", "overlap"))
        if figures[name]
    ]
    return ", ".join(facts + (uvs or ["no missing or overlapping UVs"]))


def _counted(count: int, plural: str) -> str:
    return f"{count:,} {plural.replace('vertices', 'vertex').removesuffix('s') if count == 1 else plural}"
