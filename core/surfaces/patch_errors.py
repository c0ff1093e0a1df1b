"""How far the cells of tessellated N-patches stray from the true surface."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..arrays import Floats, Ints, blend, indices, offsets, ragged_blocks, ragged_ranges, rows
from ..mesh.mesh import Mesh
from ..vectors import cross, dot, extent, length, project_to_plane, unit
from .pn_nets import OFF_THE_CHORD, boundary_points, position_basis
from .row_patterns import row_pattern, sorted_outline, triangle_counts

_MOST_SAMPLES = 400
_TRIAL_PATCHES = np.sin(np.arange(12 * 1024.0) ** 2).reshape(12, -1)
"""Heights of assorted control points. A fine pattern is sampled only where one of these strays most."""


@dataclass(frozen=True, eq=False)
class PatchErrors:
    """The patches of one mesh or several. A triangle is padded to a quad, with a side of rate 0."""

    sides: Ints
    """(faces, 4) the edge that gives each side its rate, or -1. Rates are (edges + 1,), and end in 0."""
    rings: Floats
    """(faces, 12, 3) control points, from the first corner."""
    normals: Floats
    """(faces, 4, 3) at the corners."""
    bulges: Floats
    """(faces,) no point of a patch is further than this from its flat face."""
    bending: Floats
    """(edges, 2, 3) each curve's second derivative at its ends, less the part along its chord."""
    fixed: Ints
    """(edges,) the rate that an edge must have, or 0 if it is free."""
    copies: Ints
    """(faces,) how many times each counts towards a budget."""
    size: float

    @classmethod
    def of(cls, mesh: Mesh, curves: Floats, leaders: Ints, fixed: Ints) -> "PatchErrors":
        """For triangles and quads with (edges, 4, 3) curves. Each edge takes its (edges,) leader's rate."""
        count = mesh.count("FACE")
        sides = np.full((count, 4), -1, np.int32)
        rings, normals = np.zeros((count, 12, 3), np.float32), np.zeros((count, 4, 3), np.float32)
        for size in 3, 4:
            if not len(faces := np.flatnonzero(mesh.face_sizes == size)):
                continue
            corners = mesh.face_offsets[faces, None] + indices(size)
            ring = boundary_points(mesh, curves, corners)
            ring = (ring - ring[:, :1]).astype(np.float32)
            leaving, arriving = ring[:, 1::3] - ring[:, ::3], np.roll(ring[:, 2::3], 1, axis=1) - ring[:, ::3]
            normals[faces, :size] = unit(cross(unit(leaving), unit(arriving)))
            sides[faces, :size], rings[faces, : 3 * size] = leaders[mesh.corner_edges[corners]], ring
        bends = np.maximum(*length(blend(OFF_THE_CHORD, curves)).T)
        twists = length(rings[:, 6] - rings[:, 3] - rings[:, 9]) / 4 * (mesh.face_sizes == 4)
        bulges = 1.5 * mesh.over_faces(np.maximum, bends.take(mesh.corner_edges)) + twists
        chords = unit(curves[:, 3] - curves[:, 0])[:, None]
        bending = project_to_plane(6 * np.diff(curves, 2, axis=1), chords).astype(np.float32)
        return cls(
            sides, rings, normals, bulges, bending, fixed, np.ones(count, np.int64), extent(curves[:, 0])
        )

    @classmethod
    def joined(cls, parts: Sequence["PatchErrors"], copies: Sequence[int]) -> "PatchErrors":
        """Several meshes as one, of which each stands for a number of copies."""
        firsts = offsets(np.array([len(part.fixed) for part in parts]))
        sides = [np.where(p.sides < 0, -1, p.sides + first) for p, first in zip(parts, firsts, strict=False)]
        arrays = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in ("rings", "normals", "bulges", "bending", "fixed")
        }
        weights = np.repeat(copies, [len(part.sides) for part in parts])
        return cls(np.concatenate(sides), copies=weights, size=max(part.size for part in parts), **arrays)

    def triangles(self, rates: Ints) -> int:
        """How many these (edges + 1,) rates make."""
        return int(triangle_counts(rates.take(self.sides)) @ self.copies)

    def along_edges(self, edges: Ints, rates: Ints) -> Floats:
        """(n,) how far (n,) edges stray from their curves at (n,) rates. The worst segment is at an end."""
        start, stop = rows(self.bending, edges).transpose(1, 0, 2)
        change = (stop - start) / rates[:, None].astype(np.float32)
        arc = np.maximum(length(start + change / 2), length(stop - change / 2)) / 8
        return (arc + length(change) / (72 * 3**0.5)) / rates**2

    def inside(self, faces: Ints, rates: Ints) -> Floats:
        """(n,) how far the cells of (n,) faces stray along the normal, at (n, 4) rates."""
        errors = np.zeros(len(faces), np.float32)
        if not len(faces):
            return errors
        _, firsts, kinds = np.unique(rates @ (1 << 7 * np.arange(4)), return_index=True, return_inverse=True)
        tables = [_samples(tuple(filter(None, row))) for row in rates[firsts].tolist()]
        table, sizes = np.concatenate(tables), np.array([len(each) for each in tables])
        starts, counts = offsets(sizes)[kinds], sizes[kinds]
        for block in ragged_blocks(counts):
            samples = rows(table, ragged_ranges(starts[block], counts[block]))[:, None]
            owners = np.repeat(faces[block], counts[block])
            gaps = (samples[..., :12] @ rows(self.rings, owners))[:, 0]
            normals = unit((samples[..., 12:] @ rows(self.normals, owners))[:, 0])
            errors[block] = np.maximum.reduceat(np.abs(dot(gaps, normals)), offsets(counts[block])[:-1])
        return errors


@lru_cache(maxsize=8192)
def _samples(rates: tuple[int, ...]) -> Floats:
    """(samples, 16) for points on a pattern's cells: 12 weights on the ring, and 4 on the corners.

    The first give the gap between the cell and the patch. Quad cells are tried with both their diagonals.
    """
    if len(rates) == 3 and rates != (rising := tuple(sorted(rates))):
        ring, corners = sorted_outline(rates, (3, 3, 3)), sorted_outline(rates, (1, 1, 1))
        return _samples(rising)[:, np.argsort([*ring, 9, 10, 11, *(12 + corners), 15])]
    layout, sides = row_pattern(rates), len(rates)
    starts, sizes = layout.face_offsets[:-1], np.diff(layout.face_offsets)
    quads, triangles = (layout.corner_points[starts[sizes == n, None] + indices(n)] for n in (4, 3))
    outline = indices(sum(rates))
    chords = [np.stack([outline, np.roll(outline, -1)], axis=1), layout.inner_edges]
    chords += [quads[:, ::2], quads[:, 1::2]]
    along = np.array([0.25, 0.5, 0.75] if min(rates) < 3 else [0.5])
    on_chords = np.concatenate(chords), np.stack([1 - along, along], axis=1)
    at_points = np.hstack([position_basis(layout.weights), layout.weights])
    mixed = np.concatenate(
        [
            (mixes @ at_points[points]).reshape(-1, 4 * sides)
            for points, mixes in (on_chords, (triangles, np.full((1, 3), 1 / 3)))
        ]
    )
    table = np.zeros((len(mixed), 16), np.float32)
    table[:, : 3 * sides] = position_basis(mixed[:, 3 * sides :]) - mixed[:, : 3 * sides]
    table[:, 12 : 12 + sides] = mixed[:, 3 * sides :]
    if len(table) > _MOST_SAMPLES:
        heights = _TRIAL_PATCHES.T.astype(np.float32) @ table[:, :12].T
        table = table[np.unique(np.abs(heights).argmax(axis=1))]
    return table
