"""What particles start from, are pushed by and run into. Any of it can move.

A track holds a value for each frame from the simulation's first, or a single one for all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Ints
from ..mesh import Mesh
from ..mesh.triangulation import triangulate
from ..vectors import transformed


def _still() -> Floats:
    return np.eye(4)[None]


def track_at(track: Floats, frame: float) -> Floats:
    """`frame` counts from the simulation's first. A track holds its last value."""
    before = min(int(frame), len(track) - 1)
    after = min(before + 1, len(track) - 1)
    return (
        track[before]
        if after == before
        else track[before] + (track[after] - track[before]) * (frame - before)
    )


@dataclass(frozen=True, eq=False)
class Body:
    """A surface or, by default, just a place."""

    points: Floats = field(default_factory=lambda: np.zeros((1, 0, 3)))
    """A track of (vertices, 3), in the body's own space."""
    triangles: Ints = field(default_factory=lambda: np.zeros((0, 3), np.int32))
    matrices: Floats = field(default_factory=_still)
    """A track of (4, 4), to the scene's space."""
    density: Floats | None = None
    """(triangles, 3) the value of the Density setting at each corner."""
    normals: Floats | None = None
    """(triangles, 3, 3) for a smooth surface that does not deform."""

    @classmethod
    def of(cls, mesh: Mesh) -> "Body":
        return cls(mesh.positions[None], triangulate(mesh).corner_verts.reshape(-1, 3))

    @property
    def frames(self) -> int:
        return max(len(self.points), len(self.matrices))

    def at(self, frame: float) -> Floats:
        """(vertices, 3) in the scene's space."""
        return transformed(track_at(self.points, frame), track_at(self.matrices, frame))


@dataclass(frozen=True, eq=False)
class Force:
    kind: Literal["WIND", "VORTEX", "FORCE", "TURBULENCE", "DRAG"]
    """Wind blows along the force's Z, a vortex turns round it, and a negative FORCE attracts."""
    strengths: Floats
    """A track."""
    matrices: Floats = field(default_factory=_still)
    falloff: float = 0.0
    """Strength is divided by one plus the distance, to this power."""
    reach: float = np.inf
    size: float = 1.0
    """Of turbulence's largest swirls."""


@dataclass(frozen=True, eq=False)
class Stage:
    emitter: Body = field(default_factory=Body)
    colliders: Sequence[Body] = ()
    forces: Sequence[Force] = ()
    gravity: ArrayLike = (0.0, 0.0, -9.81)
    """A vector, or a track of them."""
    frame_rate: float = 24.0
    domain: Floats | None = None
    """(4, 4) from the cube between -1 and 1 to the box that particles die on leaving."""
    velocities: Floats | None = None
    """(x, y, z, 3) a stream that fills the domain, along its axes, with samples on its corners."""
