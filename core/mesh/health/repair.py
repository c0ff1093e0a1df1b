"""Mending a mesh, one step after another."""

from collections import Counter

import numpy as np

from ...arrays import Flags, Ints, rows, sum_by
from ...jobs import Job, finish, portion
from ...settings.mesh import RepairSettings
from ...vectors import length
from ..layers import Attribute
from ..mesh import Mesh
from ..normals import mark_split_normals_sharp
from ..seams import find_seams, merge_vertices
from ..transfer import merge_edges, without_faces
from ..winged import WingedMesh
from .debris import find_debris
from .duplicates import duplicate_faces, vertex_identities
from .facing import find_facing
from .filling import fill_job
from .holes import Holes, find_holes
from .measures import Measures
from .openings import Openings
from .rings import find_reversed_bores
from .separation import (
    moved_apart,
    split_back_faces,
    split_doubled_edges,
    split_non_manifold_edges,
    split_non_manifold_vertices,
)
from .slivers import remove_slivers
from .stitching import seams_to_stitch, stitch
from .surroundings import Surroundings
from .winding import Winding, flip_faces, has_clashes

_ATTEMPTS = 4
_PASSES = 8
_FLAT = 0.98
"""A cap of this fraction of its shell's area would only lie on the shell."""
_FLIPPED = ".facetry flipped"
_STRAYS = "stray faces removed"


def repair_job(
    mesh: Mesh, settings: RepairSettings, surroundings: Surroundings
) -> Job[tuple[Mesh, dict[str, int]]]:
    """`repair`, as a job. One mend can lay another defect bare, so it goes on until there are none."""
    mesh.check_finite()
    result, done, left, is_judged = mesh, Counter[str](), Counter[str](), False
    history = [(result, done)]
    for number in range(_PASSES):
        work = _Repair(result, settings, surroundings, is_scan=_STRAYS in done)
        start, middle, stop = (1 - rest / 4**number for rest in (1, 0.5, 0.25))
        yield from portion(work.join(), start, middle)
        if is_judged and not +work.done:
            break
        joining = +work.done
        yield from portion(work.mend(), middle, stop)
        left, is_judged = +work.left, +work.done == joining
        if not +work.done:
            break
        if earlier := [state for state in history if _is_same_surface(state[0], work.mesh)]:
            result, done = earlier[0]  # In a tangle, the mends can undo each other and go round in a circle.
            break
        result, done = work.mesh, done + work.done
        history.append((result, done))
        if work.is_sound_solid():
            break
    return mark_split_normals_sharp(result) if done else mesh, {**done, **left}


def repair(mesh: Mesh, settings: RepairSettings | None = None) -> tuple[Mesh, dict[str, int]]:
    """The mended mesh, and a count of each thing that was done or left. A sound mesh comes back as it is."""
    return finish(repair_job(mesh, settings or RepairSettings(), Surroundings()))


def _is_same_surface(a: Mesh, b: Mesh) -> bool:
    """Whether two meshes have the same counts and the same faces, however their vertices are numbered."""
    if any(a.count(domain) != b.count(domain) for domain in ("POINT", "EDGE", "FACE", "CORNER")):
        return False
    return np.array_equal(rows(a.positions, a.corner_verts), rows(b.positions, b.corner_verts))


class _Repair:
    """The steps. Each does nothing if it is switched off."""

    winding: Winding

    def __init__(
        self, mesh: Mesh, settings: RepairSettings, surroundings: Surroundings, *, is_scan: bool
    ) -> None:
        self.mesh, self.settings, self.surroundings = mesh, settings, surroundings
        self.tolerance = settings.tolerance / (float(length(surroundings.to_world[:3, :3].T).max()) or 1.0)
        self.done, self.left = Counter[str](), Counter[str]()
        self.non_manifold_count, self.is_scan = 0, is_scan
        self._measured: tuple[Mesh, Measures] | None = None

    @property
    def measures(self) -> Measures:
        if self._measured is None or self._measured[0] is not self.mesh:
            self._measured = self.mesh, Measures.of(self.mesh)
        return self._measured[1]

    def join(self) -> Job[None]:
        """Make one surface of what belongs together."""
        if self.settings.orient and has_clashes(self.mesh):
            self.unify_winding()  # A flipped face of a two-sided surface would pass for a duplicate.

        # Duplicates go next, since a copy would take its original's place in a seam. Removing a sliver can
        # free a seam to be stitched, or leave another sliver beside it.
        for attempt in range(_ATTEMPTS):
            start, middle, stop = (1 - rest / 4**attempt for rest in (1, 0.5, 0.25))
            self.remove_duplicates()
            yield from portion(self.stitch(), start, middle)
            self.unify_winding()
            if attempt == _ATTEMPTS - 1 or not (yield from portion(self.remove_slivers(), middle, stop)):
                break

    def mend(self) -> Job[None]:
        """Judge the joined surface, and act on that."""
        yield from portion(self.orient_and_fill(), 0, 0.7)
        self.separate()
        yield 0.9
        self.finish()

    def is_sound_solid(self) -> bool:
        """Whether the result is closed and clean, so that another pass would find nothing."""
        if self.non_manifold_count or (self.mesh.edge_face_counts != 2).any():
            return False
        return not (self.measures.degenerate.any() or self.measures.collapsed.any())

    def remove_duplicates(self) -> None:
        if (
            self.settings.remove_duplicates
            and (redundant := duplicate_faces(self.mesh, vertex_identities(self.mesh))).any()
        ):
            self.mesh = without_faces(self.mesh, redundant)
            self.done["duplicate faces removed"] += int(redundant.sum())

    def stitch(self) -> Job[None]:
        if self.settings.stitch_seams:
            self.mesh, stitched = yield from stitch(self.mesh, self.tolerance)
            self.done["edges stitched"] += stitched

    def unify_winding(self) -> None:
        """Wind each shell one way, as later steps need.

        An attribute records the flips, so they can be undone.
        """
        self.winding = Winding.of(self.mesh, self.measures.areas)
        if self.winding.is_reversed.any():
            self.mesh = self._with_flip_flags(
                flip_faces(self.mesh, self.winding.is_reversed), self.winding.is_reversed ^ self._flip_flags
            )

    def remove_slivers(self) -> Job[bool]:
        before = self.measures
        if not (self.settings.remove_degenerate and (before.degenerate.any() or before.collapsed.any())):
            return False
        self.mesh = yield from remove_slivers(self.mesh)
        self.done["degenerate faces removed"] += int(before.degenerate.sum() - self.measures.degenerate.sum())
        self.done["degenerate edges removed"] += int(before.collapsed.sum() - self.measures.collapsed.sum())
        return True

    def orient_and_fill(self, *, may_turn_bores: bool = True) -> Job[None]:
        """Which openings are holes, and which way is out, are asked of each surface on its own.

        From here on the record says which faces are still to be flipped.
        """
        settings, measures = self.settings, self.measures
        if settings.fill_holes:
            self._split_touching_holes()
        counts = self.mesh.edge_face_counts
        self.non_manifold_count = int((counts > 2).sum())
        mesh = split_non_manifold_edges(self.mesh, self.winding.shells)
        winged = WingedMesh(mesh)
        shells = winged.shells() if self.non_manifold_count else self.winding.shells
        openings = Openings.of(winged, shells, measures.areas)
        yield 0.4

        # Separating can open a closed mesh, such as two rooms with one wall. That counts as a hole too.
        real = np.pad(counts == 1, (0, len(mesh.edges) - len(counts))) | (
            settings.separate and not (counts == 1).any()
        )
        unstitched = seams_to_stitch(mesh, self.tolerance or None)
        if settings.stitch_seams:
            self.left["seam edges left, as stitching would lose data or collapse a face"] = int(
                (unstitched.joined & real[mesh.corner_edges[unstitched.sides]]).sum()
            )
        borders, caps = real & (mesh.edge_face_counts == 1), openings.caps
        usable = ~openings.touching(~borders) & ~(openings.on_seams(unstitched) & (counts == 1).any())
        usable &= (caps.face_sizes > 2) & caps.over_faces(np.logical_and, openings.shape.side_lengths > 0)
        usable &= ~openings.on_mirrors(self.surroundings.mirrors)
        debris = np.zeros(len(openings.shell_areas), bool)
        if settings.separate and self.non_manifold_count:
            debris = find_debris(self.mesh, shells, measures.areas)
        usable &= ~debris.take(openings.shells)
        if settings.orient and settings.fill_holes and settings.cap_open_ends and may_turn_bores:
            bores = find_reversed_bores(openings, usable, shells, openings.shell_volumes(shells, measures))
            if (turned := bores.take(shells)).any():
                self.mesh = self._with_flip_flags(flip_faces(self.mesh, turned), turned ^ self._flip_flags)
                yield from portion(self.orient_and_fill(may_turn_bores=False), 0.4, 1)
                return
        holes = find_holes(openings, usable, shells, measures, self.surroundings)
        capped = holes.sure | (self._asked_for(openings, holes, usable, shells) & settings.fill_holes)
        yield 0.6

        flips, stray = self._flip_flags, debris.take(shells)
        if settings.orient:
            flips, unclear, for_solids = find_facing(
                openings, holes, capped, shells, measures, mesh.material_indices, self.surroundings
            )
            if settings.turn_rooms:
                flips = for_solids
            self.left["faces left facing inwards, as they may be meant to"] = int(
                (unclear & ~stray & (not settings.turn_rooms)).sum()
            )
        self.done["faces flipped"] = int(((flips ^ self._flip_flags) & ~stray).sum())
        self.mesh = self._with_flip_flags(mesh, flips)
        yield 0.8

        if settings.fill_holes:
            self.mesh = yield from portion(fill_job(self.mesh, openings, holes.outlines, capped), 0.8, 1)
            self.done["holes filled"] = holes.count(capped)
            self.left["openings left, as they may be meant"] = holes.count(holes.unclear & ~capped)
        if stray.any():
            self.mesh = without_faces(self.mesh, np.pad(stray, (0, self.mesh.count("FACE") - len(stray))))
            self.done[_STRAYS], self.is_scan = int(stray.sum()), True

    def _asked_for(self, openings: Openings, holes: Holes, usable: Flags, shells: Ints) -> Flags:
        """(openings,) those that the settings want filled, whether or not they are damage."""
        settings, outlines = self.settings, holes.outlines
        sides = sum_by(outlines, openings.caps.face_sizes, len(outlines))
        is_small = (sides <= settings.hole_sides) | (openings.area_fractions < settings.hole_area)
        is_open_end = holes.unclear | (usable & (openings.area_fractions < _FLAT))
        wanted = (holes.unclear & is_small) | (is_open_end & settings.cap_open_ends)
        if wanted.any():  # A cap on a bent sheet with no inner vertex would only lie on it.
            triangles = sum_by(shells, openings.mesh.face_sizes - 2, 0).take(openings.shells)
            wanted &= (triangles != openings.caps.face_sizes - 2) & openings.shape.has_area
        return wanted.take(outlines)

    def separate(self) -> None:
        if not self.settings.separate:
            self.mesh = merge_edges(self.mesh) if self.non_manifold_count else self.mesh
            return
        self.mesh, twins = split_back_faces(self.mesh)
        first_copy = len(self.mesh.positions)
        self.mesh, vertices = split_non_manifold_vertices(self.mesh)
        if vertices and self.is_scan:  # A scan has no exact contacts to keep.
            self.mesh = moved_apart(self.mesh, first_copy)
        if self.non_manifold_count or twins:
            self.mesh = split_doubled_edges(self.mesh)
        undone = min(self.done["vertices stitched"], vertices)  # Between holes that were too large to fill.
        self.done["vertices stitched"] -= undone
        self.done.update(
            {"non-manifold edges separated": self.non_manifold_count, "vertices separated": vertices - undone}
        )

    def finish(self) -> None:
        mesh = flip_faces(self.mesh, self._flip_flags).with_attributes({_FLIPPED: None})
        self.mesh = (
            without_faces(mesh, np.zeros(mesh.count("FACE"), bool), loose=True)
            if self.settings.remove_loose
            else mesh
        )
        before, after = (len(each.positions) + len(each.edges) for each in (mesh, self.mesh))
        self.done["loose elements removed"] = before - after

    @property
    def _flip_flags(self) -> Flags:
        return self.mesh.flagged(_FLIPPED, "FACE")

    @staticmethod
    def _with_flip_flags(mesh: Mesh, faces: Flags) -> Mesh:
        return mesh.with_attributes({_FLIPPED: Attribute("FACE", "BOOLEAN", faces)})

    def _split_touching_holes(self) -> None:
        """Two holes that touch at a split vertex look like one until that vertex is merged."""
        mesh = self.mesh
        if not (borders := mesh.edge_face_counts == 1).any():
            return
        openings = Openings.of(WingedMesh(mesh), self.winding.shells, self.measures.areas)
        caps, (later, earlier) = openings.caps, openings.repeats()
        if not len(later):
            return
        is_hole = ~openings.outer & ~openings.touching(~borders) & ~openings.on_seams(find_seams(mesh))
        in_holes = is_hole.take(caps.corner_faces[later])
        ends = caps.corner_verts.take([later[in_holes], earlier[in_holes]])
        while ends.size:
            # Where that would bring two edges together, it is no touch, but surfaces that have been parted.
            merged = merge_vertices(mesh, ends[0], ends[1], 0)
            before, after = (each.edge_face_counts.take(each.corner_edges) for each in (mesh, merged))
            parted = np.isin(ends, mesh.edges[mesh.corner_edges[before != after]]).any(axis=0)
            if not parted.any():
                self.mesh, self.done["vertices stitched"] = (
                    merged,
                    len(mesh.positions) - len(merged.positions),
                )
                break
            ends = ends[:, ~parted]
