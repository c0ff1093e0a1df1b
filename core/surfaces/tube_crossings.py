"""Finding where a smoothed twig passes through itself, and taking detail away until it does not.

A twig is far thinner than its cells are long, so no bound on its curves is enough: the chords between their
points can cross too. The triangles that come out are tested instead.
"""

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, indices, max_by, offsets, ragged, ragged_blocks, rows, sum_by
from ..jobs import Job
from ..mesh.layers import Attribute
from ..mesh.mesh import Mesh
from ..mesh.subdivision import Subdivision
from ..mesh.triangulation import loop_triangles
from ..scene.intersections import shared_segments
from ..space.bvh import BVH
from ..vectors import cross, dot, length, unit

_SHORTEST = 1e-6
"""Two triangles that meet along less than this, in the frame of their span, only share a corner."""
_SPANS_A_BLOCK = 256


def uncrossed_rates(subdivision: Subdivision, result: Mesh, spans: Ints, is_fixed: Flags) -> Job[Ints]:
    """The subdivision's (edges,) rates, lowered wherever its `result` crosses itself and its parent does not.

    `spans` is (edges,) the span of a tube that each runs along, or -1. A span that crosses loses the cuts
    along it, then those round it, and then those of the faces beside it. The (edges,) `is_fixed` stay.
    """
    mesh, rates = subdivision.parent, subdivision.rates.copy()
    own = mesh.over_faces(np.maximum, spans.take(mesh.corner_edges))
    holders, faces = _with_neighbours(mesh, own)
    numbers = indices(len(own))
    parents = subdivision.interpolate(Attribute("FACE", "INT", numbers))
    is_crossed = yield from _crossed(result, parents, own, holders, faces)
    if not is_crossed.any():
        return rates
    chosen = is_crossed.take(holders)
    is_crossed &= ~(yield from _crossed(mesh, numbers, own, holders[chosen], faces[chosen]))

    for reach in range(3):
        if reach == 0:
            edges = np.flatnonzero(spans >= 0)
            owners = spans.take(edges)
        else:
            chosen = (own.take(faces) == holders) | (reach == 2)
            places, corners = ragged(mesh.face_offsets[faces[chosen]], mesh.face_sizes[faces[chosen]])
            edges, owners = mesh.corner_edges.take(corners), holders[chosen].take(places)
        is_due = is_crossed.take(owners) & (subdivision.rates.take(edges) > 1) & ~is_fixed.take(edges)
        rates[edges[is_due]], is_crossed[owners[is_due]] = 1, False
    return rates


def _members(labels: Ints, wanted: Ints) -> tuple[Ints, Ints]:
    """Pairs of a place in (n,) `wanted`, and the index of an item that has that one of the `labels`."""
    order = np.argsort(labels, kind="stable")
    starts = offsets(np.bincount(labels, minlength=wanted.max(initial=0) + 1))
    places, ranks = ragged(starts.take(wanted), np.diff(starts).take(wanted))
    return places, order.take(ranks)


def _with_neighbours(mesh: Mesh, own: Ints) -> tuple[Ints, Ints]:
    """Sorted pairs of a span and a face that has one of its vertices. `own` is (faces,) spans, or -1."""
    spans = own.take(mesh.corner_faces).astype(np.int64)
    keys = np.unique((spans << 32 | mesh.corner_verts)[spans >= 0])
    places, corners = _members(mesh.corner_verts, keys & 0xFFFFFFFF)
    keys = np.unique(keys.take(places) >> 32 << 32 | mesh.corner_faces.take(corners))
    return keys >> 32, keys & 0xFFFFFFFF


def _crossed(mesh: Mesh, parents: Ints, own: Ints, holders: Ints, faces: Ints) -> Job[Flags]:
    """(spans,) whether a triangle of each passes through another of its own, or of a face beside it.

    `parents` is (mesh's faces,) the face that each was cut from, and the rest are as `_with_neighbours` has.
    """
    near = np.flatnonzero(flags(faces, len(own)).take(parents))
    part = mesh.faces_at(near)[0]
    corners = loop_triangles(part)
    sources = parents.take(near).take(part.corner_faces.take(corners[:, 0]))
    places, triangles = _members(sources, faces)
    verts, holders = part.corner_verts.take(corners), holders.take(places)
    is_own = own.take(sources.take(triangles)) == holders
    sizes = np.bincount(holders, minlength=own.max() + 1)
    is_crossed, starts = np.zeros(len(sizes), bool), offsets(sizes)
    for block in ragged_blocks(np.maximum(sizes, _SPANS_A_BLOCK)):
        some = slice(starts[block.start], starts[block.stop])
        if some.stop > some.start:
            spans, labels = np.unique(holders[some], return_inverse=True)
            crossing = _crossing(mesh.positions, rows(verts, triangles[some]), labels, is_own[some])
            is_crossed[spans.take(crossing)] = True
        yield block.stop / len(sizes)
    return is_crossed


def _crossing(positions: Floats, verts: Ints, spans: Ints, is_own: Flags) -> Ints:
    """The span of each crossing among (n, 3) triangles, which have (n,) spans or only lie beside those."""
    points = _in_span_frames(positions[verts].astype(float), spans, is_own)
    low, high = points.min(axis=1), points.max(axis=1)
    near = np.flatnonzero(((low <= 1.01) & (high >= -1.01)).all(axis=1))
    points, spans, is_own = points[near], spans[near], is_own[near]
    apart = 3.0 * np.column_stack(np.unravel_index(spans, (int(np.cbrt(spans.max() + 1)) + 1,) * 3))
    normals = unit(cross(points[:, 1] - points[:, 0], points[:, 2] - points[:, 0]))
    planes, found = np.column_stack([normals, -dot(normals, points[:, 0])]), [spans[:0]]
    corners = [np.asfortranarray(points[:, n]) for n in range(3)]
    for a, b in BVH(low[near].clip(-1.1, 1.1) + apart, high[near].clip(-1.1, 1.1) + apart).pairs():
        for _ in range(2):  # Each must have a corner on either side of the other's plane.
            plane = rows(planes, b)
            heights = np.stack([dot(rows(corner, a), plane) + plane[:, 3] for corner in corners])
            kept = np.flatnonzero((heights.max(axis=0) > 1e-9) & (heights.min(axis=0) < -1e-9))
            a, b = b.take(kept), a.take(kept)
        ours, theirs = ([rows(corner, each) for corner in corners] for each in (a, b))
        meet, starts, stops = shared_segments(ours, planes[a], theirs, planes[b], np.full(len(a), 1e-9))
        found.append(spans[a[meet & (length(stops - starts) > _SHORTEST) & (is_own[a] | is_own[b])]])
    return np.concatenate(found)


def _in_span_frames(points: Floats, spans: Ints, is_own: Flags) -> Floats:
    """(n, 3, 3) corners, turned and stretched so that each span's own fill a cube from -1 to 1.

    That changes no crossing, and the boxes round a twig's slivers no longer all overlap.
    """
    count, labels = spans.max() + 1, spans[is_own]
    middles = sum_by(labels, points[is_own].mean(axis=1), count) / np.bincount(labels)[:, None]
    points = points - rows(middles, spans)[:, None]
    own = points[is_own]
    moments = sum_by(labels, (own.transpose(0, 2, 1) @ own).reshape(-1, 9), count)
    points = points @ np.linalg.eigh(moments.reshape(-1, 3, 3))[1][spans]
    reaches = np.stack([max_by(labels, axis, count) for axis in np.abs(points[is_own]).max(axis=1).T], axis=1)
    return points / np.maximum(reaches, 1e-6 * reaches.max(axis=1, keepdims=True))[spans, None]
