"""What surrounds a mesh, as far as the tools that refine it care."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np

from ..arrays import Flags, Floats
from ..vectors import unit
from .camera import Camera


@dataclass(frozen=True, eq=False)
class MirrorPlane:
    """A plane, in the mesh's own space, across which the mesh will be mirrored."""

    normal: Floats
    """(3,) of unit length."""
    offset: float = 0.0
    """The plane's distance from the origin along the normal, in the mesh's units."""
    reach: float = 1e-4
    """Points within this distance of the plane are on it."""

    @classmethod
    def of(cls, equation: Floats, reach: float) -> "MirrorPlane":
        """Where a (4,) row gives zero. It is rounded, so that noise in a matrix leaves it the same."""
        row = np.round(equation / (np.linalg.norm(equation[:3]) or 1), 6) + 0.0
        return cls(unit(row[:3]), float(-row[3]), reach)

    def holds(self, points: Floats) -> Flags:
        """(n,) whether each of (n, 3) points is on the plane."""
        return np.abs(points @ self.normal - self.offset) <= self.reach


@dataclass(frozen=True)
class Bevel:
    """The edges that a modifier will bevel: those that meet all of these limits."""

    angle: float
    """In radians: the least that they bend."""
    weights: str | None = None
    """An edge attribute that is above zero on them."""
    vertex_group: str | None = None
    """One that has both of their ends."""
    inverts_group: bool = False


@dataclass(frozen=True, eq=False)
class Placement:
    """A mesh's transform, camera and mirror planes."""

    to_world: Floats = field(default_factory=lambda: np.eye(4))
    """(4, 4) from the mesh's space to the one in which tolerances and cameras are given."""
    camera: Camera | None = None
    mirrors: tuple[MirrorPlane, ...] = ()
    shading_angle: float | None = None
    """In radians: edges that bend more will be shaded as sharp, though the mesh does not mark them."""
    bevels: tuple[Bevel, ...] = ()
    has_weighted_normals: bool = False
    """Whether a modifier will shade its large faces as flat, whatever shading the mesh has."""


def mirror_images(planes: Sequence[MirrorPlane], matrix: Floats) -> list[Floats]:
    """(4, 4) for each copy that these planes make of a mesh, in the space that `matrix` takes it to."""
    copies = [np.eye(4)]
    for plane in planes:
        reflection = np.eye(4)
        reflection[:3] -= 2 * np.outer(plane.normal, [*plane.normal, -plane.offset])
        copies += [reflection @ copy for copy in copies]
    return [matrix @ copy @ np.linalg.pinv(matrix) for copy in copies[1:]]


def nearest_quarter_turn(matrix: Floats) -> Floats:
    """The (3, 3) matrix of 0, 1 and -1 that turns and mirrors most like a (4, 4) one."""
    axes = unit(matrix[:3, :3].T).T
    order = max(permutations(range(3)), key=lambda order: np.abs(axes[range(3), order]).sum())
    turn = np.zeros((3, 3), np.float32)
    turn[range(3), order] = np.where(axes[range(3), order] < 0, -1, 1)
    return turn
