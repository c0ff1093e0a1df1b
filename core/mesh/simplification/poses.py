"""Poses that show how a mesh bends, made from its own weights and shape keys."""

from collections.abc import Collection

import numpy as np

from ...arrays import Floats, Ints, indices, rows, sum_by
from ...noise import uniform
from ...vectors import scaled, unit
from ..mesh import Mesh

_MOST_MORPHS = 8
_TWISTS = 2
"""Sets of random turns of the joints. Each is used in both directions."""
_BEND = 0.7
"""How far each joint is turned, in radians."""


def morphs(mesh: Mesh) -> list[Floats]:
    """(vertices, 3) for each shape key that moves anything. If there are many, several go into each."""
    basis, *keys = [*mesh.shape_keys.values()] or [mesh.positions]
    moves = [key - basis for key in keys if not np.array_equal(key, basis)]
    return [mesh.positions + sum(moves[n::_MOST_MORPHS]) for n in range(min(len(moves), _MOST_MORPHS))]


def bends(mesh: Mesh, bones: Collection[str]) -> list[Floats]:
    """(vertices, 3) for each of a few poses, in which every joint between these vertex groups is turned.

    They depend on no animation, so the result suits those that are yet to be made.
    """
    weights, count = mesh.weights, len(mesh.positions)
    entries = (
        np.flatnonzero(np.isin(weights.names, list(bones)).take(weights.groups) & (weights.values > 0))
        if weights.names
        else indices(0)
    )
    entries = entries[np.argsort(weights.values[entries], kind="stable")]
    owners = np.full(count, len(weights.names))  # One more bone holds still the vertices that have none.
    owners[weights.vertices[entries]] = weights.groups[entries]
    if not (joints := _skeleton(mesh, owners)):
        return []
    entries = entries[np.isin(weights.groups[entries], owners)]
    vertices, groups, values = weights.vertices[entries], weights.groups[entries], weights.values[entries]
    values = values / sum_by(vertices, values, count).take(vertices)
    points, poses = rows(mesh.positions, vertices), []
    for twist in range(_TWISTS):
        axes = unit(uniform(0, twist, indices(len(joints)), 3) - 0.5)
        for angle in _BEND, -_BEND:
            matrices = np.tile(np.eye(4, dtype=np.float32), (len(weights.names) + 1, 1, 1))
            for (bone, parent, centre), turn in zip(joints, _rotations(axes, angle), strict=True):
                matrices[bone, :3] = np.column_stack([turn, centre - turn @ centre])
                matrices[bone] = matrices[parent] @ matrices[bone]
            own = matrices[groups, :3]
            moves = np.einsum("nij,nj->ni", own[..., :3], points) + own[..., 3] - points
            poses.append(mesh.positions + sum_by(vertices, scaled(moves, values), count))
    return poses


def _skeleton(mesh: Mesh, owners: Ints) -> list[tuple[int, int, Floats]]:
    """Each bone with its parent and the (3,) joint between them, parents first, from each vertex's main bone.

    Bones are neighbours where an edge runs from one to the other. The skeleton is the spanning forest of the
    neighbours with the most such edges, by Prim's algorithm.
    """
    count, pairs = int(owners.max(initial=0)) + 1, owners.take(mesh.edges)
    crossing = np.flatnonzero(pairs[:, 0] != pairs[:, 1])
    keys = (count * pairs[crossing] + pairs[crossing, ::-1]).ravel()
    links = np.bincount(keys, minlength=count**2).reshape(count, count)
    centres = sum_by(keys, mesh.positions[mesh.edges[crossing].ravel()], count**2).reshape(count, count, 3)
    joints, waiting = [], links.any(axis=1)
    strongest, parents = np.zeros(count), np.zeros(count, int)
    while waiting.any():
        bone = int(np.where(waiting, strongest, -1).argmax())
        if strongest[bone]:
            parent = int(parents[bone])
            joints.append(
                (bone, parent, (centres[bone, parent] + centres[parent, bone]) / (2 * strongest[bone]))
            )
        waiting[bone], closer = False, links[bone] > strongest
        strongest[closer], parents[closer] = links[bone, closer], bone
    return joints


def _rotations(axes: Floats, angle: float) -> Floats:
    """(n, 3, 3) turns about (n, 3) unit axes, by Rodrigues' formula."""
    crossing = np.cross(np.eye(3), axes[:, None])
    return np.eye(3) + np.sin(angle) * crossing + (1 - np.cos(angle)) * crossing @ crossing
