"""A stream round obstacles that move: potential flow, solved at key frames and blended between them."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from ..arrays import Floats
from ..jobs import Job
from ..vectors import length
from .collisions import as_triangles
from .flow import Domain, VelocityGrid, potential_flow
from .stage import Body

_CELLS = 20_000
"""Fewer than for obstacles that stand still, since there are many solves."""
_STRIDE = 2
"""Cells that an obstacle may travel between two keys."""
_SURGE = 0.3
"""How much its velocity may change between two keys, as a fraction of the greatest speed."""


class MovingFlow:
    """The velocity to add to a stream at each frame. Only the keys on either side of it are held."""

    def __init__(
        self, domain: Domain, bodies: Sequence[Body], stream: Callable[[Floats], Floats], frame_rate: float
    ) -> None:
        self.domain, self.bodies, self.stream, self.frame_rate = domain, bodies, stream, frame_rate
        self.keys = self._key_frames()
        self.solved: dict[int, VelocityGrid] = {}

    def grid_at(self, frame: float) -> Job[VelocityGrid]:
        """The flow at a frame, counted from the simulation's first."""
        place = float(np.interp(frame, self.keys, np.arange(len(self.keys))))
        keys = self.keys[int(place) : int(place) + 2]
        self.solved = {key: grid for key, grid in self.solved.items() if key in keys}
        for key in keys:
            if key not in self.solved:
                self.solved[key] = yield from potential_flow(
                    self.domain, as_triangles(self.bodies, key), self.stream, self._velocities(key), _CELLS
                )
        before, after = self.solved[keys[0]].values, self.solved[keys[-1]].values
        return VelocityGrid(self.domain, before + (after - before) * (place % 1))

    def _points(self, frame: int) -> Floats:
        return np.concatenate([body.at(frame) for body in self.bodies])

    def _velocities(self, frame: int) -> Floats:
        """(vertices, 3) in units a second, from this frame to the next."""
        return (self._points(frame + 1) - self._points(frame)) * self.frame_rate

    def _key_frames(self) -> list[int]:
        """Frames between which the obstacles travel little and steadily. While they rest there are none."""
        last = max(body.frames for body in self.bodies) - 1
        reach = _STRIDE * (self.domain.sides.prod() / _CELLS) ** (1 / 3)
        speeds = [length(b - a).max(initial=0) for a, b in pairwise(map(self._points, range(last + 1)))]
        stream_speed = length(self.stream(self.domain.matrix[None, :3, 3].astype(np.float32)))[0]
        surge = _SURGE * max(max(speeds) * self.frame_rate, stream_speed)
        keys, travel, velocities = {0}, 0.0, self._velocities(0)
        for frame, speed in enumerate(speeds, 1):
            travel, now = travel + speed, self._velocities(frame)
            starts_or_stops = bool(speed) != now.any()
            if starts_or_stops or travel > reach or length(now - velocities).max(initial=0) > surge:
                keys |= {frame - 1, frame} if starts_or_stops else {frame}
                travel, velocities = 0.0, now
        return sorted(keys)
