"""How patches fit together: a coarse mesh with a quad for each, joined where their sides coincide."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...arrays import Flags, Floats, Ints, first_equal, flags, indices, pair_keys, renumber, rows
from ...graphs import components
from ...hashing import mix
from ...mesh.mesh import Mesh
from ...mesh.seams import rounding_tolerance
from ...space.coincidence import coincident
from ...space.packing import pack_shelves
from ...vectors import length
from .. import bezier
from .layout import CELL

_SEAM_SAMPLES = np.linspace(0, 1, 9)


def sides_of(nets: Floats) -> Floats:
    """(patches, 4, rows, ...) the control points along each side of square nets, anticlockwise."""
    return np.stack([nets[:, :, 0], nets[:, -1], nets[:, ::-1, -1], nets[:, 0, ::-1]], axis=1)


@dataclass(frozen=True, eq=False)
class PatchTopology(Mesh):
    """A quad for each patch.

    Unlike a mesh's, its edges can share both ends, and can end where they start: as a loop, or a pole.
    """

    forward: Flags = field(kw_only=True)
    """(corners,) whether each side runs along its edge, which the vertices of a loop cannot tell."""
    poles: Flags = field(kw_only=True)
    """(edges,) those that are collapsed to a point."""

    @cached_property
    def runs_forward(self) -> Flags:
        """(corners,) the stored `forward`."""
        return self.forward

    @classmethod
    def of(cls, nets: Floats) -> "PatchTopology":
        """The topology of (patches, rows, rows, 3) nets, joined where whole sides coincide."""
        curves = sides_of(nets).reshape(-1, *nets.shape[2:])
        points = curves.reshape(-1, 3)
        places = coincident(points, rounding_tolerance(points)).reshape(len(curves), -1)
        forward_keys, backward_keys = mix(*places.T), mix(*places.T[::-1])
        collapsed = (places == places[:, :1]).all(axis=1)
        leaders = np.where(
            collapsed, indices(len(curves)), first_equal(np.minimum(forward_keys, backward_keys))
        )
        starts = indices(len(curves))
        stops = starts & ~3 | (starts + 1) & 3
        folded = stops[leaders == leaders.take(stops)]  # Welding these would pinch the cell between them.
        leaders = first_equal(np.where(flags(folded, len(starts)), -1 - starts, leaders))
        corner_edges, firsts = renumber(leaders)
        forward = forward_keys == forward_keys.take(leaders)

        # Corners are joined only by way of sides, so that patches which touch at a point stay apart.
        heads, tails = np.where(forward, starts, stops), np.where(forward, stops, starts)
        a = np.concatenate([heads, tails, starts[collapsed]])
        b = np.concatenate([starts[leaders], stops[leaders], stops[collapsed]])
        corner_verts, kept = renumber(components(a, b, len(starts)))
        edges = corner_verts[np.stack([starts[firsts], stops[firsts]], axis=1)]
        positions, face_offsets = curves[kept, 0].astype(np.float32), 4 * indices(len(nets) + 1)
        return cls(
            positions,
            face_offsets,
            corner_verts,
            edges,
            corner_edges,
            forward=forward,
            poles=collapsed[firsts],
        )

    def min_rates(self) -> Ints:
        """(edges,) the fewest segments with which an edge neither vanishes nor lies on another."""
        firsts = first_equal(pair_keys(*self.edges.T))
        rates = 1 + (np.bincount(firsts).take(firsts) > 1)
        repeats = np.bincount(
            self.corner_faces[self.repeated_corners(self.corner_verts)], minlength=self.count("FACE")
        )
        has_pole = self.over_faces(np.logical_or, self.poles.take(self.corner_edges))
        rates[self.corner_edges[np.repeat(repeats > has_pole, 4)]] = 3
        return rates.astype(np.int32)

    def seam_angles(self, nets: Floats) -> Floats:
        """(edges,) the widest angle between the two patches' normals along each seam, in radians.

        NaN for no seam.
        """
        u, v = (
            (CELL[:, None] + _SEAM_SAMPLES[:, None] * (np.roll(CELL, -1, axis=0) - CELL)[:, None])
            .reshape(-1, 2)
            .T
        )
        normals = bezier.patch_normals(nets, u, v).reshape(-1, len(_SEAM_SAMPLES), 3)
        normals[~self.forward] = normals[~self.forward, ::-1]
        a, b = rows(normals, self.edge_corners)
        angles = 2 * np.arcsin(np.minimum(length(a - b).max(axis=1) / 2, 1))
        return np.where(self.edge_face_counts == 2, angles, np.nan)


def patch_uvs(topology: PatchTopology, margin: float = 0.1) -> Floats:
    """(corners, 2) UVs that give each patch its own square, joined to its neighbours where they fit."""
    opposites, unit_square = topology.opposite_corners.tolist(), [0, 1, 1 + 1j, 1j]
    turns = [1, 1j, -1, -1j]
    placed: dict[int, tuple[complex, complex]] = {}  # Each first corner, and where its side points.
    islands: list[list[int]] = []
    for seed in range(topology.count("FACE")):
        if seed in placed:
            continue
        island, taken, placed[seed] = [seed], {0.5 + 0.5j}, (0, 1)
        for patch in island:
            origin, heading = placed[patch]
            for side in range(4):
                opposite = opposites[4 * patch + side]
                if opposite >= 0 and opposite >> 2 not in placed:
                    aim = -heading * turns[side] / turns[opposite & 3]
                    start = origin + heading * unit_square[(side + 1) % 4] - aim * unit_square[opposite & 3]
                    if (middle := start + aim * (0.5 + 0.5j)) not in taken:
                        placed[opposite >> 2] = start, aim
                        taken.add(middle)
                        island.append(opposite >> 2)
        islands.append(island)

    origins, headings = np.array([placed[patch] for patch in range(len(placed))], complex).T
    squares = origins[:, None] + headings[:, None] * np.array(unit_square)
    uvs = np.stack([squares.real, squares.imag], axis=-1)
    sizes = [np.ptp(uvs[island].reshape(-1, 2), axis=0) + margin for island in islands]
    width = max(np.sqrt(sum(size.prod() for size in sizes)), *(size[0] for size in sizes))
    for island, corner in zip(
        islands, pack_shelves(np.array(sizes), 1.2 * width, overhang=False), strict=True
    ):
        uvs[island] += corner - uvs[island].min(axis=(0, 1))
    return (uvs / uvs.max(axis=(0, 1))).reshape(-1, 2).astype(np.float32)
