"""How a mesh stands in its scene, and what else is there. Furniture is how a room is known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints, indices, rows
from ...space import MirrorPlane
from ...tolerances import SEAM_GAP
from ...vectors import extent, transformed


class ScenePoints:
    """The vertices of several objects in world space, sorted along X to find those in a box quickly."""

    def __init__(self, objects: Sequence[Floats] = ()) -> None:
        self.counts = np.array([len(points) for points in objects], np.int32)
        self.boxes = np.array(
            [[each.min(axis=0), each.max(axis=0)] if len(each) else np.zeros((2, 3)) for each in objects]
        )
        points = np.concatenate([np.empty((0, 3)), *objects])
        order = np.argsort(points[:, 0])
        self._points, self._owners = rows(points, order), np.repeat(indices(len(objects)), self.counts)[order]
        self._x = self._points[:, 0].copy()

    def within(self, low: Floats, high: Floats) -> tuple[Floats, Ints]:
        """The (n, 3) points in a box, and the (n,) object of each."""
        slab = slice(self._x.searchsorted(low[0]), self._x.searchsorted(high[0], "right"))
        points = self._points[slab]
        inside = reduce(np.logical_and, ((points >= low) & (points <= high)).T)
        return points.compress(inside, axis=0), self._owners[slab][inside]


class Neighbours(NamedTuple):
    points: Floats
    """(n, 3) vertices of other objects, in the mesh's own space."""
    owners: Ints
    """(n,) the object of each."""
    counts: Ints
    """(objects,) how many vertices each has in all."""


@dataclass(frozen=True, eq=False)
class Surroundings:
    """By default, a mesh that is alone, in metres and with Z up."""

    to_world: Floats = field(default_factory=lambda: np.eye(4))
    """(4, 4)"""
    scene: Callable[[], ScenePoints] = ScenePoints
    """It is called only if the mesh alone leaves a doubt."""
    owner: int = -1
    """The mesh's own number among the scene's objects."""
    mirrors: Sequence[MirrorPlane] = ()
    unit_length: float = 1.0
    """A unit of the scene, in metres."""
    is_bare: bool = False
    """Whether the mesh is known to have no material, UVs or colours, as one from an STL file has none."""

    @property
    def to_metres(self) -> Floats:
        """(4, 4) `to_world`, for sizes that are known in metres."""
        return np.diag([*[self.unit_length] * 3, 1]) @ self.to_world

    def neighbours(self, low: Floats, high: Floats, *, copies: bool = True) -> Neighbours:
        """What other objects have in and about a box, whose (3,) corners are in the mesh's space.

        Without `copies`, it leaves out objects that have the very same bounds, as a duplicate does.
        """
        scene, linear = self.scene(), self.to_world[:3, :3]
        middle, reach = transformed((low + high) / 2, self.to_world), np.abs(linear) @ (high - low) / 2
        points, owners = scene.within(middle - reach, middle + reach)
        others = owners != self.owner
        if not copies and others.any():
            own = scene.boxes[self.owner]
            others &= (np.abs(scene.boxes - own).max(axis=(1, 2)) > SEAM_GAP * extent(own)).take(owners)
        local = (points[others] - self.to_world[:3, 3]) @ np.linalg.pinv(linear).T
        return Neighbours(local, owners[others], scene.counts)
