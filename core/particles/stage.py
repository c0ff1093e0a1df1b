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


def track_of(values: Sequence[ArrayLike]) -> Floats:
    """The (frames, ...) track of a value for each frame. It has just one if they are all the same."""
    changes = any(not np.array_equal(value, values[0]) for value in values[1:])
    return np.array(values if changes else values[:1])


def track_at(track: Floats, frame: float) -> Floats:
    """A (frames, ...) track's value at a frame, interpolated linearly.

    Past its end it holds its last value.
    """
    before = min(int(frame), len(track) - 1)
    after = min(before + 1, len(track) - 1)
    return (
        track[before]
        if after == before
        else track[before] + (track[after] - track[before]) * (frame - before)
    )


@dataclass(frozen=True, eq=False)
class Body:
    """An emitter or a collider: a surface or, by default, just a point."""

    points: Floats = field(default_factory=lambda: np.zeros((1, 0, 3)))
    """(frames, vertices, 3) a track, in the body's own space."""
    triangles: Ints = field(default_factory=lambda: np.zeros((0, 3), np.int32))
    """(triangles, 3) vertices."""
    matrices: Floats = field(default_factory=_still)
    """(frames, 4, 4) a track, to the scene's space."""
    density: Floats | None = None
    """(triangles, 3) the value of the Density setting at each corner."""
    normals: Floats | None = None
    """(triangles, 3, 3) for a smooth surface that does not deform."""

    @classmethod
    def of(cls, mesh: Mesh) -> "Body":
        """A mesh that stands still."""
        return cls(mesh.positions[None], triangulate(mesh).corner_verts.reshape(-1, 3))

    @property
    def frames(self) -> int:
        """The length of its longer track, which is 1 if it stands still."""
        return max(len(self.points), len(self.matrices))

    def at(self, frame: float) -> Floats:
        """(vertices, 3) in the scene's space."""
        return transformed(track_at(self.points, frame), track_at(self.matrices, frame))


@dataclass(frozen=True, eq=False)
class Force:
    """A force field."""

    kind: Literal["WIND", "VORTEX", "FORCE", "TURBULENCE", "DRAG"]
    """Wind blows along the force's Z, a vortex turns round it, and a negative FORCE attracts."""
    strengths: Floats
    """(frames,) a track, in units a second squared. For drag it is a rate a second."""
    matrices: Floats = field(default_factory=_still)
    """(frames, 4, 4) a track, from the force's own space to the scene's."""
    falloff: float = 0.0
    """Strength is divided by one plus the distance, to this power."""
    reach: float = np.inf
    """The distance beyond which it has no effect, in scene units."""
    size: float = 1.0
    """The width of turbulence's largest eddies, in scene units."""


@dataclass(frozen=True, eq=False)
class Stage:
    """The scene that a simulation runs in."""

    emitter: Body = field(default_factory=Body)
    colliders: Sequence[Body] = ()
    forces: Sequence[Force] = ()
    gravity: ArrayLike = (0.0, 0.0, -9.81)
    """(3,) or a (frames, 3) track, in units a second squared."""
    frame_rate: float = 24.0
    domain: Floats | None = None
    """(4, 4) from the cube between -1 and 1 to the box that particles die on leaving."""
    velocities: Floats | None = None
    """(x, y, z, 3) a stream that fills the domain, along its axes, with samples on its corners."""
