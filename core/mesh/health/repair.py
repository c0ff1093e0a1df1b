"""Mending a mesh, one step after another."""

from collections import Counter
from dataclasses import replace

import numpy as np

from ...arrays import Flags, flags
from ...jobs import Job, finish, portion
from ...settings.mesh import RepairSettings
from ..layers import Attribute
from ..mesh import Mesh
from ..normals import mark_split_normals_sharp
from ..seams import Seams, find_seams, merge_vertices
from ..transfer import merge_edges, without_faces
from ..winged import WingedMesh
from .duplicates import duplicate_faces, vertex_identities
from .filling import fill
from .measures import Measures
from .openings import Openings
from .separation import (
    split_back_faces,
    split_doubled_edges,
    split_non_manifold_edges,
    split_non_manifold_vertices,
)
from .slivers import remove_slivers
from .stitching import stitch
from .winding import Winding, flip_faces, inside_out

_ATTEMPTS = 4
_MAX_OPEN_HOLE_SIDES = 8
_FLAT = 0.98
"""A cap of this fraction of its shell's area would only lie on the shell."""
_FLIPPED = ".facetry flipped"


def repair_job(mesh: Mesh, settings: RepairSettings, scale: float = 1.0) -> Job[tuple[Mesh, dict[str, int]]]:
    """`repair`, as a job. `scale` is the size of the mesh's unit in the scene."""
    mesh.check_finite()
    work = _Repair(mesh, settings, settings.tolerance / scale)

    # Duplicates go first, since a copy would take its original's place in a seam. Removing a sliver can
    # free a seam to be stitched, or leave another sliver beside it.
    for attempt in range(_ATTEMPTS):
        start = 0.6 - 0.6 / 4**attempt
        work.remove_duplicates()
        yield from portion(work.stitch(), start, 0.6 - 0.3 / 4**attempt)
        work.unify_winding()
        if attempt == _ATTEMPTS - 1 or not (
            yield from portion(work.remove_slivers(), 0.6 - 0.3 / 4**attempt, 0.6 - 0.15 / 4**attempt)
        ):
            break
    yield 0.6
    yield from portion(work.orient_and_fill(), 0.6, 0.85)
    work.separate()
    if work.done["holes filled"]:
        yield from portion(work.remove_slivers(), 0.9, 0.95)  # The cap of a slit is a sliver.
    yield 0.95
    work.finish()
    result = mark_split_normals_sharp(work.mesh) if +work.done else mesh
    return result, {**+work.done, **+work.left}


def repair(mesh: Mesh, settings: RepairSettings | None = None) -> tuple[Mesh, dict[str, int]]:
    """The mended mesh, and a count of each thing that was done or left. A sound mesh comes back as it is."""
    return finish(repair_job(mesh, settings or RepairSettings()))


class _Repair:
    """The steps. Each does nothing if it is switched off."""

    winding: Winding

    def __init__(self, mesh: Mesh, settings: RepairSettings, tolerance: float) -> None:
        self.mesh, self.settings, self.tolerance = mesh, settings, tolerance
        self.done, self.left = Counter[str](), Counter[str]()
        self.non_manifold_count = 0
        self._measured: tuple[Mesh, Measures] | None = None

    @property
    def measures(self) -> Measures:
        if self._measured is None or self._measured[0] is not self.mesh:
            self._measured = self.mesh, Measures.of(self.mesh)
        return self._measured[1]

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

    def orient_and_fill(self) -> Job[None]:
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
        outer = openings.outer & ~(
            (openings.area_fractions < _FLAT) & settings.fill_holes & settings.cap_open_ends
        )
        enclosing = replace(openings, outer=outer).enclosing(shells.max(initial=-1) + 1)
        flips = inside_out(mesh, shells, measures.volumes, enclosing) if settings.orient else self._flip_flags
        self.done["faces flipped"] = int((flips ^ self._flip_flags).sum())
        self.mesh = self._with_flip_flags(mesh, flips)
        yield 0.6

        unstitched = find_seams(mesh, self.tolerance or None)
        if settings.stitch_seams:
            self.left["seam edges left, as stitching would lose data or collapse a face"] = int(
                (unstitched.joined & real[mesh.corner_edges[unstitched.sides]]).sum()
            )
        if settings.fill_holes:
            holes = ~outer & _is_real(
                mesh,
                openings,
                real & (mesh.edge_face_counts == 1),
                unstitched if (counts == 1).any() else None,
            )
            caps = openings.caps
            holes &= (caps.face_sizes > 2) & ~flags(caps.corner_faces[openings.repeats()[0]], len(holes))
            no_window = enclosing.take(openings.shells) | (caps.face_sizes <= _MAX_OPEN_HOLE_SIDES)
            small = (caps.face_sizes <= settings.hole_sides) | (
                (openings.area_fractions <= settings.hole_area) & no_window
            )
            chosen = holes & (small | settings.cap_open_ends)
            self.mesh, self.done["holes filled"] = fill(self.mesh, openings, chosen), int(chosen.sum())
            self.left["holes left, being over Hole Sides and Hole Area"] = int((holes & ~chosen).sum())

    def separate(self) -> None:
        if not self.settings.separate:
            self.mesh = merge_edges(self.mesh) if self.non_manifold_count else self.mesh
            return
        self.mesh, twins = split_back_faces(self.mesh)
        self.mesh, vertices = split_non_manifold_vertices(self.mesh)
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
        is_hole = ~openings.outer & _is_real(mesh, openings, borders, find_seams(mesh))
        in_holes = is_hole.take(caps.corner_faces[later])
        if in_holes.any():
            self.mesh = merge_vertices(
                mesh, caps.corner_verts[later[in_holes]], caps.corner_verts[earlier[in_holes]], 0
            )
            self.done["vertices stitched"] = len(mesh.positions) - len(self.mesh.positions)


def _is_real(mesh: Mesh, openings: Openings, borders: Flags, seams: Seams | None) -> Flags:
    """(openings,) whether each loop runs only along these borders, and along no open seam."""
    others = ~borders
    if seams:
        others[mesh.corner_edges[np.append(seams.sides, seams.partners)]] = True
    return ~openings.touching(others)
