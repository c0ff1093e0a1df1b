"""Greedy meshing: the faces between solid and empty, merged into rectangles of one colour."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..arrays import (
    Ints,
    concatenate_columns,
    first_equal,
    indices,
    offsets,
    pair_keys,
    ragged_ranges,
    renumber,
    rows,
)
from ..jobs import Job, finish
from ..limits import DEFAULT_LIMIT, check_size
from ..mesh import Attribute, Mesh
from ..mesh.edges import find_edges, next_corners
from ..mesh.layers import SHARP_FACE, Weights
from ..vectors import cross
from .grid import Voxels, coordinates

UV_MAP = "UVMap"
_QUAD_BYTES = 150
_STAGGER = 0.002
"""In cells. The sides of two limbs at a hinge would lie in one plane, and flicker or render black."""
_ROWS_AND_COLUMNS = (1, 2), (0, 2), (0, 1)


def greedy_mesh(voxels: Voxels) -> Mesh:
    """Separate quads, in cells. Their UVs point at a palette that is 256 wide."""
    return finish(mesh_job(voxels, False, DEFAULT_LIMIT))


def watertight_mesh(voxels: Voxels) -> Mesh:
    """The same rectangles, joined, with a vertex wherever another's corner meets a side."""
    return finish(mesh_job(voxels, True, DEFAULT_LIMIT))


def mesh_job(voxels: Voxels, is_watertight: bool, limit: float) -> Job[Mesh]:
    """`greedy_mesh` or `watertight_mesh`, as a job. `limit` is the largest result allowed, in bytes.

    In a greedy mesh each limb is closed on its own, and is a vertex group.
    """
    limbs = {} if is_watertight else voxels.limbs
    solids, parts, counts = list(limbs.values()) or [voxels], [], np.zeros(len(limbs) or 1, int)
    for number, solid in enumerate(solids):
        for axis, sign, keys in solid.exposed() if is_watertight else _seen(solid):
            parts.append(_rectangles(solid, axis, sign, keys))
            if number:
                parts[-1][0][:] += _STAGGER * (number % 8)
            counts[number] += len(parts[-1][1])
            remedy = "use fewer cells or colours, or raise Size Limit"
            check_size(counts.sum() * _QUAD_BYTES, limit, "The mesh", remedy)
            yield len(parts) / (8 * len(solids))
    quads, colours = concatenate_columns(parts)
    if is_watertight:
        points, face_offsets, corner_verts = _welded(quads)
        edges, corner_edges = find_edges(face_offsets, corner_verts, np.zeros((0, 2), np.int32))
    else:
        points, face_offsets = quads.reshape(-1, 3), 4 * indices(len(quads) + 1)
        corner_verts = corner_edges = indices(len(points))
        edges = np.stack([corner_verts, next_corners(face_offsets)], axis=1)
    layers = {
        UV_MAP: Attribute("CORNER", "FLOAT2", np.repeat(palette_uvs(colours), np.diff(face_offsets), axis=0)),
        SHARP_FACE: Attribute("FACE", "BOOLEAN", np.ones(len(quads), bool)),
    }
    weights = rigid_weights(limbs, np.repeat(indices(len(counts)), 4 * counts)) if limbs else Weights()
    return Mesh(
        points.astype(np.float32, copy=False),
        face_offsets,
        corner_verts,
        edges,
        corner_edges,
        layers,
        weights,
    )


def rigid_weights(bones: Iterable[str], owners: Ints) -> Weights:
    """Each vertex wholly in the group of its own of the (vertices,) bones. The last may be "", for none."""
    names = tuple(filter(None, bones))
    vertices = np.flatnonzero(owners < len(names)).astype(np.int32)
    return Weights(names, vertices, owners.take(vertices), np.ones(len(vertices), np.float32))


def palette_uvs(colours: Ints) -> Ints:
    """(n, 2) the UVs of (n,) palette indices, in a picture that is 256 pixels wide."""
    return np.stack([(colours + np.float32(0.5)) / 256, np.full(len(colours), 0.5, np.float32)], axis=1)


def _seen(voxels: Voxels) -> Iterator[tuple[int, int, Ints]]:
    """The `exposed` cells, and those that are behind glass."""
    if voxels.is_glass.all() or not voxels.is_glass.any():
        yield from voxels.exposed()
        return
    opaque = voxels.select(~voxels.is_glass)
    for (axis, sign, outer), (_, _, inner) in zip(voxels.exposed(), opaque.exposed(), strict=True):
        yield axis, sign, np.union1d(outer, inner)


def _rectangles(voxels: Voxels, axis: int, sign: int, keys: Ints) -> tuple[Ints, Ints]:
    """(n, 4, 3) corners, and colours. Faces join into runs along a row, and equal runs join up the rows."""
    up, along = _ROWS_AND_COLUMNS[axis]
    is_plain, cells = not voxels.colours.any(), coordinates(keys, voxels.shape).T
    height, width = voxels.shape[up] + 1, voxels.shape[along] + 1
    faces = ((cells[axis] * height + cells[up]) * width + cells[along]) << 8 | (
        0 if is_plain else voxels.colours_at(keys)
    )
    faces.sort(kind="stable")
    firsts, lengths = _runs(faces)
    layer, row, column = coordinates(faces.take(firsts) >> 8, (0, height - 1, width - 1)).T
    runs = ((layer * width + column) * height + row) << 8 | faces.take(firsts) & 255
    order = np.argsort(runs)
    firsts, heights = _runs(runs.take(order), lengths.take(order))
    chosen = order.take(firsts)

    quads = np.empty((len(chosen), 4, 3), np.float32)
    left, bottom = column.take(chosen) + voxels.corner[along], row.take(chosen) + voxels.corner[up]
    right, top = left + lengths.take(chosen), bottom + heights
    turn = np.s_[:: sign * (-1 if axis == 1 else 1)]
    for corner, x, y in zip(
        range(4)[turn], (left, left, right, right), (bottom, top, top, bottom), strict=True
    ):
        quads[:, corner, along] = x
        quads[:, corner, up] = y
        quads[:, corner, axis] = layer.take(chosen) + voxels.corner[axis] + (sign > 0)
    return quads, (runs.take(chosen) & 255).astype(np.uint8)


def _runs(codes: Ints, alike: Ints | None = None) -> tuple[Ints, Ints]:
    """Where places go up by one and the colour in their low byte stays: each run's first, and its length."""
    breaks = np.diff(codes) != 256
    firsts = np.flatnonzero(np.append(True, breaks if alike is None else breaks | (np.diff(alike) != 0)))
    return firsts, np.diff(firsts, append=len(codes))


def _welded(quads: Ints) -> tuple[Ints, Ints, Ints]:
    """The points, face offsets and corner vertices of the quads, joined with no T-junctions.

    Sorted along an axis, the vertices on a side are those between its ends.
    """
    low = quads.min(axis=(0, 1))
    places = (quads.reshape(-1, 3) - low).astype(np.int64)
    spans = places.max(axis=0) + 1
    ends, heads = renumber(first_equal(np.ravel_multi_index(tuple(places.T), spans)))
    points, following = rows(places, heads), next_corners(4 * indices(len(quads) + 1))
    orders = np.stack(
        [
            np.argsort(np.ravel_multi_index(tuple(np.roll(points, 2 - n, axis=1).T), np.roll(spans, 2 - n)))
            for n in range(3)
        ]
    )
    ranks = np.empty_like(orders)
    np.put_along_axis(ranks, orders, np.arange(len(points))[None], axis=1)
    steps = np.sign(places[following] - places)
    axes = np.abs(steps).argmax(axis=1)
    start, stop = ranks[axes, ends], ranks[axes, ends[following]]
    counts = np.abs(stop - start)
    sides = np.repeat(indices(len(counts)), counts)
    passed = np.sign(stop - start)[sides] * ragged_ranges(0 * counts, counts)
    corner_verts = orders[axes[sides], start[sides] + passed]
    face_offsets = offsets(counts)[::4]

    # Where two blocks meet only along an edge, four faces share it. Each block's two get a middle vertex of
    # their own.
    ahead = corner_verts.take(next_corners(face_offsets))
    shared = first_equal(pair_keys(corner_verts, ahead))
    non_manifold = np.flatnonzero(np.bincount(shared).take(shared) == 4)
    direction, inward = steps[sides[non_manifold]], steps[following[sides[non_manifold]]]
    blocks = (inward - cross(direction, inward) + 1) @ np.array([9, 3, 1])
    middles, firsts = renumber(first_equal(shared[non_manifold].astype(np.int64) * 27 + blocks))
    added = (points[corner_verts[non_manifold[firsts]]] + points[ahead[non_manifold[firsts]]]) / 2
    corner_verts = np.insert(corner_verts, non_manifold + 1, len(points) + middles).astype(np.int32)
    face_offsets = (face_offsets + np.searchsorted(non_manifold, face_offsets)).astype(np.int32)
    return np.concatenate([points, added]) + low, face_offsets, corner_verts
