"""Finding the pose that a deformer was bound in, from what it does to shapes of our choosing."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats
from ..vectors import extent, length, transformed
from .correspondence import carried_pose
from .mesh import Mesh

_SAME_POSE = 1e-3
"""As a fraction of a mesh's size."""
_MISPLACED = 0.1
"""As a fraction of a cage's size: more than Mesh Deform's own weights are ever out by."""
_MOST_EQUATIONS = 4000

Probe = Callable[[Floats, Floats | None], Floats]
"""From the (vertices, 3) points that a deformer is given, and its target's, to those that it gives."""


@dataclass(frozen=True, eq=False)
class Pose:
    """The shape that an object had for a bind: the one at rest or the present one, or a change to that."""

    is_rest: bool
    change: tuple[Mesh, Floats] | None = None
    """That shape, and the (vertices, 3) points that it had instead."""

    def of(self, points: Floats) -> Floats:
        """(vertices, 3) given that shape's points as they are now."""
        return carried_pose(*self.change, points) if self.change else points


@dataclass(frozen=True, eq=False)
class Bind:
    """How a deformer was bound, in terms that outlast the topology of its object and of its target."""

    own: Pose
    target: Pose = Pose(True)
    placement: Floats = field(default_factory=lambda: np.eye(4))
    """(4, 4) from the target's space to the object's."""


def own_bind(probe: Probe, points: Floats) -> Bind:
    """For a deformer with no target. If it moves the present (vertices, 3) points, it was bound at rest."""
    return Bind(Pose(not _is_same(probe(points, None), points)))


def surface_bind(probe: Probe, rest: Mesh, target_rest: Mesh, target_now: Mesh) -> Bind | None:
    """A bound vertex is placed by the target alone, so a bind holds for any pose in which both are seen."""
    # A target that has shrunk to a point takes every vertex there, through the matrix that the bind stored.
    size = extent(target_rest.positions)
    origin, *axes = (
        probe(rest.positions, np.tile(point, (len(target_rest.positions), 1)))
        for point in size * np.eye(4, 3, -1)
    )
    bound = length(axes[0] - origin).argmax()
    if np.array_equal(axes[0], origin):
        return None
    placement = np.eye(4)
    placement[:3] = np.column_stack([*((axis - origin)[bound] / size for axis in axes), origin[bound]])
    if _is_same(probe(rest.positions, target_rest.positions), rest.positions):
        return Bind(Pose(True), Pose(True), placement)
    return Bind(Pose(True, (rest, probe(rest.positions, target_now.positions))), Pose(False), placement)


def cage_bind(
    probe: Probe, placement: Floats, rest: Mesh, now: Mesh, cage_rest: Mesh, cage_now: Mesh
) -> Bind | None:
    """A vertex moves by a weighted sum of the cage's moves since the bind, which can be solved for.

    `placement` is the (4, 4) from the cage's space to the object's, as they stand now.
    """
    cage, size, to_cage = cage_rest.positions, extent(cage_rest.positions), np.linalg.pinv(placement)
    some = np.s_[:: len(rest.positions) // _MOST_EQUATIONS + 1]

    def moves(points: Floats) -> Floats:
        return (probe(rest.positions, points) - rest.positions)[some] @ to_cage[:3, :3].T

    # Moving three of the cage's vertices, each along its own axis, shows the weights of all three.
    present = moves(cage)
    columns = [
        moves(cage + size * np.eye(len(cage), 3, -first)) - present for first in range(0, len(cage), 3)
    ]
    weights = np.concatenate(columns, axis=1)[:, : len(cage)] / size
    if not (weights.any() and np.isfinite(weights).all()):
        return None
    bound = cage - np.linalg.lstsq(weights, present, rcond=1e-4)[0]
    is_posed = not _is_same(cage_now.positions, cage) and _is_same(
        weights @ bound, weights @ cage_now.positions
    )
    is_known = is_posed or _is_same(weights @ bound, weights @ cage)

    # The weights also say where in the cage each vertex was, in case either object has been moved since.
    inside = weights.sum(axis=1) > 0.9
    points = (now if is_posed else rest).positions[some][inside]
    errors = (weights @ bound)[inside] - transformed(points, to_cage)
    if inside.any() and length(errors).mean() > _MISPLACED * size:
        homogeneous = np.column_stack([points, np.ones(len(points))])
        to_cage[:3] += np.linalg.lstsq(homogeneous, errors, rcond=1e-4)[0].T
    cage_pose = Pose(not is_posed, None if is_known else (cage_rest, bound))
    return Bind(Pose(not is_posed), cage_pose, np.linalg.pinv(to_cage))


def _is_same(a: Floats, b: Floats) -> bool:
    return a.shape == b.shape and length(a - b).max(initial=0) <= _SAME_POSE * extent(b)
