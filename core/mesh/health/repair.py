"""Mending a mesh, one step after another."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ...arrays import Flags, Floats, Ints, flags
from ...jobs import Job, finish, portion
from ...settings import Settings, setting
from ..layers import Attribute
from ..mesh import Mesh
from ..normals import with_partings_marked
from ..seams import close_seams, find_seams, fuse
from ..transfer import merge_edges, without
from ..winged import WingedMesh
from .duplicates import duplicate_faces, identities
from .filling import fill
from .measures import Measures
from .openings import Openings
from .separation import pair_crowded_edges, part_doubled_edges, part_fans
from .slivers import remove_slivers
from .winding import Winding, flip_faces, inside_out

_ATTEMPTS = 4
_FLIPPED = ".facetry flipped"


@dataclass(frozen=True, kw_only=True)
class RepairSettings(Settings):
    stitch_seams: bool = setting(True, "Join borders that lie on each other")
    tolerance: float = setting(
        0.0,
        "Widest gap to stitch, in the scene. Zero allows only for rounding",
        low=0.0,
        slider_high=0.1,
        unit="DISTANCE",
        when={"stitch_seams": (True,)},
    )
    remove_degenerate: bool = setting(
        True, "Remove edges with no length and faces with no area, leaving no gap"
    )
    remove_duplicates: bool = setting(True, "Remove faces that repeat another, other than as its back")
    separate: bool = setting(
        True,
        "Give each surface its own copy of the edges and vertices at which it touches another",
        label="Separate Non-Manifold",
    )
    orient: bool = setting(
        True, "Wind neighbours alike, and turn closed shells outwards", label="Orient Outwards"
    )
    fill_holes: bool = setting(True, "Cover holes, but never a sheet's outer border")
    hole_sides: int = setting(
        8, "Fill every hole with up to this many edges", low=0, slider_high=100, when={"fill_holes": (True,)}
    )
    hole_area: float = setting(
        0.02,
        "Also fill the holes of a solid that are no larger than this share of its area",
        low=0.0,
        high=1.0,
        unit="FACTOR",
        when={"fill_holes": (True,)},
    )
    remove_loose: bool = setting(False, "Remove the edges and vertices that belong to no face")


def repair_job(mesh: Mesh, settings: RepairSettings, scale: float = 1.0) -> Job[tuple[Mesh, dict[str, int]]]:
    """`repair`, as a job. `scale` is the size of the mesh's unit in the scene."""
    mesh.check_finite()
    given, done, reach = mesh, Counter[str](), settings.tolerance / scale or None

    # Duplicates go first, since a spare face would take its twin's place in a seam.
    if settings.remove_duplicates and (spare := duplicate_faces(mesh, identities(mesh))).any():
        mesh, done["duplicate faces removed"] = without(mesh, spare), int(spare.sum())
    yield 0.1

    # The later steps need neighbours wound alike, so they are, even if that must be undone at the end.
    # Removing a sliver can free a seam to be stitched, or leave another sliver beside it.
    for attempt in range(_ATTEMPTS):
        if settings.stitch_seams:
            seams = find_seams(mesh, reach)
            yield 0.2 + 0.1 * attempt
            before, mesh = len(mesh.edges), close_seams(mesh, seams)
            done["edges stitched"] += before - len(mesh.edges)
        yield 0.25 + 0.1 * attempt
        measures = Measures.of(mesh)
        winding = Winding.of(mesh, measures.areas)
        mesh, volumes = _flip(mesh, winding.against), np.where(winding.against, -1, 1) * measures.volumes
        slivers = measures.degenerate.sum() + measures.collapsed.sum()
        if not (settings.remove_degenerate and slivers) or attempt == _ATTEMPTS - 1:
            break
        mesh = yield from portion(remove_slivers(mesh), 0.25 + 0.1 * attempt, 0.3 + 0.1 * attempt)
        left = Measures.of(mesh)
        done["degenerate faces removed"] += int(measures.degenerate.sum() - left.degenerate.sum())
        done["degenerate edges removed"] += int(measures.collapsed.sum() - left.collapsed.sum())
    yield 0.6

    # Which openings are holes, and which way is out, are asked of each surface on its own.
    if settings.fill_holes and (mesh.edge_face_counts == 1).any():
        before, mesh = len(mesh.positions), _part_touching_holes(mesh, winding.sheets, measures.areas)
        done["vertices stitched"] = before - len(mesh.positions)
    crowded = mesh.edge_face_counts > 2
    not_borders = mesh.edge_face_counts > 1
    mesh = pair_crowded_edges(mesh, winding.sheets)
    winged = WingedMesh(mesh)
    sheets = winged.shells() if crowded.any() else winding.sheets
    openings = Openings.of(winged, sheets, measures.areas)
    enclosing = openings.enclosing(sheets.max(initial=-1) + 1)
    flipped = mesh.flagged(_FLIPPED, "FACE")
    last_flips = inside_out(mesh, sheets, volumes, enclosing) if settings.orient else flipped
    done["faces flipped"] = int((flipped ^ last_flips).sum())
    mesh = mesh.with_attributes({_FLIPPED: Attribute("FACE", "BOOLEAN", last_flips)})
    yield 0.75

    if settings.fill_holes:
        holes = _holes(mesh, openings, not_borders, reach) & _small(openings, enclosing, settings)
        mesh, done["holes filled"] = fill(mesh, openings, holes), int(holes.sum())
    yield 0.85
    if settings.separate:
        mesh, done["non-manifold vertices separated"] = part_fans(mesh)
        undone = min(
            done["vertices stitched"], done["non-manifold vertices separated"]
        )  # Holes too large to fill.
        done.subtract({"vertices stitched": undone, "non-manifold vertices separated": undone})
        done["non-manifold edges separated"] = int(crowded.sum())
    if crowded.any():
        mesh = part_doubled_edges(mesh) if settings.separate else merge_edges(mesh)
    if done["holes filled"] and settings.remove_degenerate and Measures.of(mesh).degenerate.any():
        mesh = yield from portion(remove_slivers(mesh), 0.9, 0.95)  # The cap of a T-junction is one.
    yield 0.95
    mesh = flip_faces(mesh, mesh.flagged(_FLIPPED, "FACE")).with_attributes({_FLIPPED: None})
    if settings.remove_loose:
        before, mesh = (
            len(mesh.positions) + len(mesh.edges),
            without(mesh, np.zeros(mesh.count("FACE"), bool), loose=True),
        )
        done["loose elements removed"] = before - len(mesh.positions) - len(mesh.edges)
    return (with_partings_marked(mesh), dict(+done)) if +done else (given, {})


def repair(mesh: Mesh, settings: RepairSettings | None = None) -> tuple[Mesh, dict[str, int]]:
    """The mended mesh, and a count of each thing that was done to it. A sound mesh comes back as it is."""
    return finish(repair_job(mesh, settings or RepairSettings()))


def _flip(mesh: Mesh, faces: Flags) -> Mesh:
    """Flip faces, and keep a record of it that follows them through later changes."""
    record = Attribute("FACE", "BOOLEAN", faces ^ mesh.flagged(_FLIPPED, "FACE"))
    return flip_faces(mesh, faces).with_attributes({_FLIPPED: record}) if faces.any() else mesh


def _part_touching_holes(mesh: Mesh, sheets: Ints, areas: Floats) -> Mesh:
    """Two holes that touch at a split vertex look like one until that vertex is fused."""
    openings = Openings.of(WingedMesh(mesh), sheets, areas)
    later, earlier = openings.repeats()
    caps, holes = openings.caps, _holes(mesh, openings, mesh.edge_face_counts > 1, None)
    in_holes = holes.take(caps.corner_faces[later])
    a, b = caps.corner_verts[later[in_holes]], caps.corner_verts[earlier[in_holes]]
    return fuse(mesh, a, b, 0) if len(a) else mesh


def _holes(mesh: Mesh, openings: Openings, not_borders: Flags, reach: float | None) -> Flags:
    """The loops that are no outer border, and that run along real borders only, with no open seam."""
    not_borders = np.pad(not_borders, (0, len(mesh.edges) - len(not_borders)), constant_values=True)
    seams = find_seams(mesh, reach)
    not_borders[mesh.corner_edges[np.append(seams.sides, seams.partners)]] = True
    return ~openings.outer & ~openings.touching(not_borders)


def _small(openings: Openings, enclosing: Flags, settings: RepairSettings) -> Flags:
    """The loops that are within the limits, and that one face could cover."""
    caps = openings.caps
    knotted = flags(caps.corner_faces[openings.repeats()[0]], caps.count("FACE"))
    by_area = (openings.shares <= settings.hole_area) & enclosing.take(openings.sheets)
    return ((caps.face_sizes <= settings.hole_sides) | by_area) & (caps.face_sizes > 2) & ~knotted
