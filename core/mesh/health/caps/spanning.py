"""Triangles across each rim, on the rim's own vertices."""

import numpy as np

from ....arrays import Flags, Floats, Ints, first_equal, flags, indices, pair_keys, rows
from ...mesh import Mesh
from ...triangulation import clip_outlines, to_face_planes

_BLURS = (1, 4, 16)
"""Over how many corners each way an outline is averaged, at each attempt to untangle it."""


def span(rims: Mesh, joined: Ints, may_blur: Flags) -> tuple[Ints, Flags]:
    """(triangles, 3) corners that cover each face of `rims`, and (faces,) whether those double an edge.

    `joined` is the (n,) `pair_keys` of the edges that are there already. The outline of a rim that is far from
    planar can cross itself. Where the (faces,) flags allow, it is blurred until it does not, and at last
    replaced by a circle.
    """
    count, outlines = rims.count("FACE"), to_face_planes(rims)
    triangles = clip_outlines(rims, outlines)
    if (avoids := _doubles_an_edge(rims, triangles, joined)).any():
        triangles = clip_outlines(rims, outlines, joined)
    tangled = may_blur & _turns_over(rims, outlines, triangles)
    for blur in (*_BLURS, None):
        if not tangled.any():
            break
        part, corners = rims.faces_at(np.flatnonzero(tangled))
        points = _blurred(part, rows(outlines, corners), blur) if blur else _circles(part)
        found = clip_outlines(part, points, joined)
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
    """(faces,) whether any triangle fails to run anticlockwise among the (corners, 2) points."""
    a, b, c = (outlines @ np.array([1, 1j])).take(triangles.T)
    is_turned = ((b - a).conj() * (c - a)).imag <= 0
    return flags(rims.corner_faces.take(triangles[is_turned, 0]), rims.count("FACE"))


def _blurred(rims: Mesh, outlines: Floats, reach: int) -> Floats:
    """(corners, 2) each point averaged with those within `reach` of it round its face, the nearer the more."""
    reaches = np.minimum(reach, rims.face_sizes // 6).take(rims.corner_faces)
    total, ahead, behind = outlines * (reaches + 1)[:, None], outlines, outlines
    for step in range(reach):
        ahead, behind = rims.shifted(ahead, 1), rims.shifted(behind, -1)
        total += (ahead + behind) * np.maximum(reaches - step, 0)[:, None]
    return total / (reaches[:, None] + 1) ** 2


def _circles(rims: Mesh) -> Floats:
    """(corners, 2) each face as a regular polygon."""
    turns = 2 * np.pi * indices(rims.count("CORNER")) / rims.face_sizes.take(rims.corner_faces)
    return np.stack([np.cos(turns), np.sin(turns)], axis=1)
