"""Giving sheets a back and a rim. Their fronts stay where they are."""

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, indices, rows, sum_by
from ..jobs import Job
from ..mesh import Mesh
from ..mesh.layers import NORMALS
from ..mesh.normals import MeshGeometry
from ..mesh.transfer import transfer_layers
from ..space.segments import intersect_segments
from ..space.triangles import Triangles
from ..vectors import cross, dot, length, reciprocal, scaled, unit

_MITRE = 2.0
"""At a crease a vertex moves further than the thickness, by at most this factor."""
_SHARE_OF_A_GAP = 0.7
"""A back goes this far towards a surface that it would come out of. Two that face away then still meet."""
_THINNEST = 0.02
"""Of the thickness asked for."""
_SMOOTHING_ROUNDS = 40


def thicken_job(sheets: Mesh, thickness: Floats | float, others: Triangles) -> Job[Mesh]:
    """Closed shells from a manifold mesh of triangles. The vertices of the backs follow those of the fronts.

    `thickness` is (vertices,) or one for all. A back stops short of any of `others` that it would
    show through, and those include the sheets.
    """
    shape = MeshGeometry(sheets, sheets.positions.astype(np.float64))
    steps = scaled(_inward_steps(shape), np.broadcast_to(thickness, len(sheets.positions)))
    yield 0.2
    steps = scaled(steps, np.maximum(_free_fractions(shape.positions, steps, others), _THINNEST))
    yield 0.5
    return _with_backs(sheets, shape.positions + _unfolded(shape, steps, _THINNEST * thickness))


def _inward_steps(shape: MeshGeometry) -> Floats:
    """(vertices, 3) against each one's normal, and long enough to sink its faces by about one unit."""
    verts, count = shape.mesh.corner_verts, len(shape.positions)
    total = sum_by(verts, scaled(shape.flat_normals, shape.corner_angles), count)
    agreement = length(total) * reciprocal(sum_by(verts, shape.corner_angles, count))
    return scaled(unit(total), -1 / np.maximum(agreement, 1 / _MITRE))


def _free_fractions(points: Floats, steps: Floats, others: Triangles) -> Floats:
    """(vertices,) how much of each step can be taken before it nears the back of another surface."""
    hits = intersect_segments(others, points + _THINNEST * steps, points + steps / _SHARE_OF_A_GAP)
    leaving = hits.stops[:, 2] > 0
    fractions = np.ones(len(points))
    np.minimum.at(fractions, hits.segments[leaving], hits.fractions[leaving])
    return fractions


def _unfolded(shape: MeshGeometry, steps: Floats, shortest: Floats | float) -> Floats:
    """The (vertices, 3) steps, smoothed and shortened where a sheet curves too tightly for its back."""
    mesh, count = shape.mesh, len(steps)
    triangles, steps = mesh.corner_verts.reshape(-1, 3), steps.copy()
    near = indices(len(triangles))
    for _ in range(_SMOOTHING_ROUNDS):
        verts, normals = rows(triangles, near), rows(shape.face_normals, near)
        a, b, c = (rows(shape.positions, column) + rows(steps, column) for column in verts.T)
        is_folded = flags(verts[dot(cross(b - a, c - a), normals) < 0], count)
        if not is_folded.any():
            break
        near = np.flatnonzero(is_folded.take(triangles).any(axis=1))
        verts, normals = rows(triangles, near), rows(shape.face_normals, near)
        totals = sum_by(verts.ravel(), np.repeat(rows(steps, verts).sum(axis=1), 3, axis=0), count)
        means = scaled(totals, reciprocal(3.0 * np.bincount(verts.ravel(), minlength=count)))
        # A step must stay behind each of its faces. Where the mean would not, the old one shrinks.
        surfaces = dot(unit(rows(means, verts)), normals[:, None]) > -0.1
        moved = np.where(flags(verts[surfaces], count)[:, None], 0.8 * steps, 0.97 * means)
        is_folded &= length(moved) > shortest
        steps[is_folded] = moved[is_folded]
    return steps


def _with_backs(sheets: Mesh, backs: Floats) -> Mesh:
    """Each back and rim has the layers of the front beside it."""
    count, fronts = len(backs), indices(sheets.count("CORNER")).reshape(-1, 3)
    starts = np.flatnonzero(sheets.opposite_corners < 0)
    stops = sheets.next_corners.take(starts)
    rims = np.stack([stops, starts, starts, stops, starts, stops], axis=1).reshape(-1, 3)
    corners = np.concatenate([fronts, fronts[:, ::-1], rims])
    is_behind: Flags = np.concatenate(
        [np.zeros_like(fronts), np.ones_like(fronts), np.tile([(0, 0, 1), (0, 1, 1)], (len(starts), 1))]
    )
    verts: Ints = sheets.corner_verts.take(corners) + count * is_behind
    bare = Mesh.from_faces(np.concatenate([sheets.positions, backs]), verts)
    layers = {name: None for name, layer in sheets.attributes.items() if layer.domain in ("POINT", "EDGE")}
    closed = transfer_layers(
        sheets.with_attributes(layers), bare, {"CORNER": corners.ravel(), "FACE": corners[:, 0] // 3}
    )
    if normals := closed.attributes.get(NORMALS):
        normals.values[fronts.size : 2 * fronts.size] *= -1
        normals.values[2 * fronts.size :] = MeshGeometry(bare, bare.positions).flat_normals[2 * fronts.size :]
    return closed
