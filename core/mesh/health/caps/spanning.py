"""Triangles across each rim, on the rim's own vertices."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ....arrays import Flags, Floats, Ints, first_equal, flags, indices, offsets, pair_keys, rows
from ....vectors import cross, extent, length
from ...mesh import Mesh
from ...triangulation import clip_outlines, to_face_planes

_BLURS = (1, 4)
"""Over how many corners each way an outline is averaged, at each attempt to untangle it."""
_ROUNDING = 1e-3
"""A triangle that is thinner than this, for its length, may run either way."""
_MOST_SAMPLES = 60
"""The corners of a rim that take part in the search for the least area, whose time is cubic."""


def span(rims: Mesh, joined: Ints, may_blur: Flags) -> tuple[Ints, Flags]:
    """(triangles, 3) corners that cover each face of `rims`, and (faces,) whether those double an edge.

    `joined` is the (n,) `pair_keys` of the edges that are there already. The outline of a rim that is far
    from planar can cross itself. Where the (faces,) flags allow, it is blurred a little, and if that
    is not enough the rim is spanned in space.
    """
    count, outlines = rims.count("FACE"), to_face_planes(rims)
    triangles = clip_outlines(rims, outlines)
    if (avoids := _doubles_an_edge(rims, triangles, joined)).any():
        triangles = clip_outlines(rims, outlines, joined)
    tangled = may_blur & _turns_over(rims, outlines, triangles)
    for blur in (*_BLURS, 0):
        if not tangled.any():
            break
        part, corners = rims.faces_at(np.flatnonzero(tangled))
        points = _blurred(part, rows(outlines, corners), blur)
        found = clip_outlines(part, points, joined) if blur else _span_in_space(part, joined)
        others = triangles[~tangled.take(rims.corner_faces.take(triangles[:, 0]))]
        triangles, avoids = np.concatenate([others, corners.take(found)]), avoids | tangled
        tangled[tangled] = _turns_over(part, points, found)
    return triangles, _doubles_an_edge(rims, triangles, joined) if avoids.any() else np.zeros(count, bool)


def _doubles_an_edge(rims: Mesh, triangles: Ints, joined: Ints) -> Flags:
    """(faces,) whether any diagonal is among the (n,) `joined` pair keys, or repeats another."""
    starts, stops = triangles.ravel(), np.roll(triangles, -1, axis=1).ravel()
    diagonal = (rims.next_corners.take(starts) != stops) & (starts < stops)
    starts, stops = starts[diagonal], stops[diagonal]
    keys = pair_keys(rims.corner_verts.take(starts), rims.corner_verts.take(stops))
    doubled = np.isin(keys, joined) | (first_equal(keys) != indices(len(keys)))
    return flags(rims.corner_faces.take(starts[doubled]), rims.count("FACE"))


def _turns_over(rims: Mesh, outlines: Floats, triangles: Ints) -> Flags:
    """(faces,) whether any triangle runs clockwise, or is a mere point, among the (corners, 2) points."""
    a, b, c = (outlines @ np.array([1, 1j])).take(triangles.T)
    is_turned = ((b - a).conj() * (c - a)).imag <= -_ROUNDING * (np.abs(b - a) + np.abs(c - a)) ** 2
    return flags(rims.corner_faces.take(triangles[is_turned, 0]), rims.count("FACE"))


def _blurred(rims: Mesh, outlines: Floats, reach: int) -> Floats:
    """(corners, 2) each point as a weighted mean of those within `reach` of it round its face."""
    reaches = np.minimum(reach, rims.face_sizes // 6).take(rims.corner_faces)
    total, ahead, behind = outlines * (reaches + 1)[:, None], outlines, outlines
    for step in range(reach):
        ahead, behind = rims.shifted(ahead, 1), rims.shifted(behind, -1)
        total += (ahead + behind) * np.maximum(reaches - step, 0)[:, None]
    return total / (reaches[:, None] + 1) ** 2


def _span_in_space(rims: Mesh, joined: Ints) -> Ints:
    """(triangles, 3) corners: the least area on a sample of each rim, and ears on the arcs between."""
    triangles, arcs = [], []
    for start, size in zip(rims.face_offsets.tolist(), rims.face_sizes.tolist(), strict=False):
        count = size if size <= _MOST_SAMPLES else min(_MOST_SAMPLES, size // 4)
        bounds = np.arange(count + 1) * size // count
        verts = rims.corner_verts.take(start + bounds[:-1])
        is_taken = np.isin(pair_keys(verts[:, None], verts), joined)
        triangles.append(
            start + bounds.take(_least_area(rows(rims.positions, verts).astype(float), is_taken))
        )
        arcs += [start + np.arange(a, b + 1) % size for a, b in pairwise(bounds) if b > a + 1]
    if arcs:
        corners, starts = np.concatenate(arcs), offsets(np.array([len(arc) for arc in arcs]))
        rest = replace(
            rims,
            face_offsets=starts,
            corner_verts=rims.corner_verts[corners],
            corner_edges=rims.corner_edges[corners],
        )
        turns = 2 * np.pi * indices(len(corners)) / rest.face_sizes.take(rest.corner_faces)
        circles = np.stack([np.cos(turns), np.sin(turns)], axis=1)
        triangles.append(corners.take(clip_outlines(rest, circles, joined)))
    return np.concatenate(triangles)


def _least_area(points: Floats, is_taken: Flags) -> Ints:
    """(n - 2, 3) the triangles of least area on a loop of (n, 3) points, after Barequet and Sharir (1995).

    The diagonals that (n, n) flags mark are a last resort.
    """
    count, penalty = len(points), len(points) * extent(points) ** 2
    costs, apexes = np.zeros((count, count)), np.zeros((count, count), np.intp)
    for gap in range(2, count):
        first = np.arange(count - gap)
        last, between = first + gap, first[:, None] + np.arange(1, gap)
        totals = length(cross(points[between] - points[first, None], (points[last] - points[first])[:, None]))
        totals += costs[first[:, None], between] + costs[between, last[:, None]]
        costs[first, last] = totals.min(axis=1) + penalty * is_taken[first, last]
        apexes[first, last] = first + 1 + totals.argmin(axis=1)
    triangles = [(0, apexes[0, -1], count - 1)]
    for a, b, c in triangles:
        triangles += [(i, apexes[i, j], j) for i, j in ((a, b), (b, c)) if j > i + 1]
    return np.array(triangles)
