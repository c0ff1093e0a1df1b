"""Triangulating polygons by ear clipping (Meisters 1975), all of them at once."""

from dataclasses import replace

import numpy as np

from ..arrays import (
    Flags,
    Floats,
    Ints,
    indices,
    offsets,
    pair_keys,
    ragged_blocks,
    ragged_ranges,
    rows,
    run_starts,
)
from ..hashing import mix
from ..vectors import cross, dot, length, reciprocal, unit
from .diagonals import MANY_REFLEX, SLENDER, STRAIGHT, split_concave
from .edges import add_edges, next_corners
from .mesh import Mesh
from .normals import MeshGeometry
from .transfer import transfer_layers


def triangulate(mesh: Mesh) -> Mesh:
    """Every face as triangles, concave ones included, with every layer carried."""
    return triangulate_faces(mesh, mesh.face_sizes > 3)[0]


def triangulate_faces(mesh: Mesh, chosen: Flags) -> tuple[Mesh, Ints]:
    """The mesh with the faces that (faces,) flags mark cut up, and the (corners,) source of each new corner.

    Vertices and edges keep their numbers, and the diagonals follow them.
    """
    if not chosen.any():
        return mesh, indices(mesh.count("CORNER"))
    return _cut(mesh, chosen, clip_ears(mesh, chosen))


def as_drawn(mesh: Mesh, flips: Flags | None = None) -> Mesh:
    """The mesh cut into its `loop_triangles`, with every layer carried. It is quicker than `triangulate`."""
    if mesh.uniform_size == 3:
        return mesh
    return _cut(mesh, np.ones(mesh.count("FACE"), bool), loop_triangles(mesh, flips))[0]


def _cut(mesh: Mesh, chosen: Flags, triangles: Ints) -> tuple[Mesh, Ints]:
    corners = np.concatenate([np.flatnonzero(~chosen.take(mesh.corner_faces)), triangles.ravel()])
    face_offsets = offsets(np.concatenate([mesh.face_sizes[~chosen], np.full(len(triangles), 3)]))
    corner_verts = mesh.corner_verts.take(corners)
    ahead = corners.take(next_corners(face_offsets))
    diagonals = np.flatnonzero(mesh.next_corners.take(corners) != ahead)
    corner_edges = mesh.corner_edges.take(corners)
    pairs = np.stack([corner_verts.take(diagonals), mesh.corner_verts.take(ahead.take(diagonals))], axis=1)
    edges, corner_edges[diagonals] = add_edges(mesh.edges, pairs)
    cut = replace(
        mesh, face_offsets=face_offsets, corner_verts=corner_verts, edges=edges, corner_edges=corner_edges
    )
    old_edges = indices(len(edges))
    old_edges[len(mesh.edges) :] = -1
    faces = mesh.corner_faces.take(corners.take(face_offsets[:-1]))
    return transfer_layers(mesh, cut, {"EDGE": old_edges, "FACE": faces, "CORNER": corners}), corners


def loop_triangles(mesh: Mesh, flips: Flags | None = None) -> Ints:
    """(triangles, 3) the corners of the triangles that Blender draws.

    A quad is cut from its first corner, unless that would fold it. (quads,) `flips` can choose the other
    diagonal instead. The triangles are not in order of face.
    """
    if mesh.uniform_size == 3:
        return indices(mesh.count("CORNER")).reshape(-1, 3)
    firsts, others = mesh.face_offsets[:-1], mesh.face_sizes > 4
    quads = firsts[mesh.face_sizes == 4]
    if flips is None:
        a, b, c, d = (rows(mesh.positions, mesh.corner_verts.take(quads + n)).astype(float) for n in range(4))
        flips = dot(cross(b - a, c - a), cross(c - a, d - a)) < 0
    cuts = np.array([(0, 1, 2, 0, 2, 3), (0, 1, 3, 1, 2, 3)], np.int32)[flips.view(np.int8)]
    parts = [firsts[mesh.face_sizes == 3, None] + indices(3), (quads[:, None] + cuts).reshape(-1, 3)]
    parts += [clip_ears(mesh, others)] if others.any() else []
    return np.concatenate(parts).astype(np.int32, copy=False)


def clip_ears(mesh: Mesh, chosen: Flags) -> Ints:
    """(triangles, 3) corners that cover the faces that (faces,) flags mark, in order of face."""
    mesh, old_corners = mesh.faces_at(np.flatnonzero(chosen))
    return old_corners.take(clip_outlines(mesh, to_face_planes(mesh)))


def clip_outlines(mesh: Mesh, points: Floats, avoided: Ints | None = None) -> Ints:
    """As `clip_ears` for every face, given the faces' anticlockwise outlines as (corners, 2) points.

    Each round clips every ear that is better shaped than both its neighbours, so a convex polygon takes a
    logarithmic number of rounds and ends in no fan of slivers. Diagonals whose `pair_keys` are among the
    (n,) `avoided` are a last resort.
    """
    sizes, corners = mesh.face_sizes, indices(len(points))
    if sizes.max(initial=0) > MANY_REFLEX:
        sizes, corners = split_concave(points @ np.array([1, 1j]), sizes, mesh.corner_verts, avoided)
    pieces = np.repeat(indices(len(sizes)), sizes)
    triangles = [np.empty((0, 3), np.intp)]
    while len(corners):
        starts = np.flatnonzero(run_starts(pieces))
        sizes = np.diff(starts, append=len(corners))
        polygon = np.repeat(indices(len(starts)), sizes)
        before, after = indices(len(corners)) - 1, indices(len(corners)) + 1
        before[starts], after[starts + sizes - 1] = starts + sizes - 1, starts

        quality = _ear_quality(rows(points, corners), before, after, polygon)
        verts = mesh.corner_verts.take(corners)
        if avoided is not None:
            quality[np.isin(pair_keys(verts[before], verts[after]), avoided)] = -1
        tie_breaks = (mix(verts) >> np.uint64(16)).astype(np.int64)
        ranks = (quality * 1024).astype(np.int64) << 48 | tie_breaks
        clipped = (quality >= 1) & (ranks > ranks[before]) & (ranks > ranks[after]) & (sizes > 4)[polygon]
        best = np.flatnonzero(ranks == np.maximum.reduceat(ranks, starts)[polygon])  # Even with no ear.
        clipped[best[run_starts(polygon[best])]] = True

        ears = np.flatnonzero(clipped)
        triangles.append(corners[np.stack([before[ears], ears, after[ears]], axis=1)])
        left = ~clipped & (sizes > 3)[polygon]
        corners, pieces = corners[left], pieces[left]
    found = np.concatenate(triangles)
    return found[np.argsort(mesh.corner_faces.take(found[:, 0]), kind="stable")]


def to_face_planes(mesh: Mesh) -> Floats:
    """(corners, 2) each face laid in its own plane, anticlockwise."""
    shape = MeshGeometry(mesh, mesh.positions.astype(np.float64))
    normals = shape.face_normals
    right = unit(cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
    points = rows(shape.positions, mesh.corner_verts)
    axes = right, cross(normals, right)
    return np.stack([dot(points, rows(axis, mesh.corner_faces)) for axis in axes], axis=1)


def _cross_2d(a: Floats, b: Floats) -> Floats:
    return a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]


def _ear_quality(points: Floats, before: Ints, after: Ints, polygon: Ints) -> Floats:
    """(corners,) how good an ear each is: from 1 for a sliver to 2 for a regular one.

    A corner that is not convex gets 0. One that is blocked gets a half, as it at least has an area.
    """
    a, b, c = rows(points, before), points, rows(points, after)
    convex = _cross_2d(unit(b - a), unit(c - b)) > STRAIGHT
    squares = dot(b - a, b - a) + dot(c - b, c - b) + dot(a - c, a - c)
    quality = convex * (1 + 2 * np.sqrt(3) * _cross_2d(b - a, c - b) * reciprocal(squares))

    # Only a corner that is not convex can poke into an ear.
    reflex = np.flatnonzero(~convex)
    reflex_counts = np.bincount(polygon[reflex], minlength=polygon[-1] + 1)
    first_reflex = offsets(reflex_counts)
    candidates = np.flatnonzero(convex & (reflex_counts > 0)[polygon])
    if not len(candidates):
        return quality
    lengths = length(c - a), length(a - b), length(b - c)
    margins = [STRAIGHT * side * np.minimum(side, SLENDER * np.minimum.reduce(lengths)) for side in lengths]
    for block in ragged_blocks(reflex_counts[polygon[candidates]]):
        owners = polygon[candidates[block]]
        ears = np.repeat(candidates[block], reflex_counts[owners])
        reflex_point = rows(points, reflex[ragged_ranges(first_reflex[owners], reflex_counts[owners])])
        for start, stop, margin in zip((c, a, b), (a, b, c), margins, strict=True):
            side, offset = rows(stop, ears) - rows(start, ears), reflex_point - rows(start, ears)
            inside = (_cross_2d(side, offset) >= -margin.take(ears)) & (dot(offset, offset) > 0)
            ears, reflex_point = ears[inside], reflex_point[inside]
        quality[ears] = 0.5
    return quality
