"""How much a camera cares about each place, for spending a count where it will be seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats
from ..vectors import length
from .camera import Camera

_MARGIN = 1.15
"""The frame is taken to be this much wider, for shadows that fall into it and for small changes of aim."""


@dataclass(frozen=True, eq=False)
class Viewpoint:
    cameras: Sequence[Camera]
    """One camera at several moments. A place counts as it does when it is best seen."""
    only_in_view: bool = True
    thin_beyond: float = 0.0
    """Past this distance weights fall by its square, which keeps a picture even. Zero for no fall."""

    def weights(self, points: Floats, reach: Floats | float, slack: Floats | float = 0.0) -> Floats:
        """(n,) from 0 to 1, for things of this `reach` at (n, 3) points.

        With `slack`, it is the most that they could have anywhere within that distance of each point.
        """
        best = np.zeros(len(points), np.float32)
        for camera in self.cameras:
            weights = np.ones_like(best)
            if self.thin_beyond:
                distances = np.maximum(_distances(camera, points) - slack, self.thin_beyond)
                weights *= (self.thin_beyond / distances) ** 2
            if self.only_in_view:
                weights *= _in_frame(camera, points, reach + slack)
            np.maximum(best, weights, out=best)
        return best

    def distances(self, points: Floats) -> Floats:
        """(n,) the nearest that the camera comes to each of (n, 3) points."""
        return np.minimum.reduce([_distances(camera, points) for camera in self.cameras])


def _distances(camera: Camera, points: Floats) -> Floats:
    return length(points - np.linalg.inv(camera.view)[:3, 3].astype(points.dtype))


def _in_frame(camera: Camera, points: Floats, radii: Floats | float) -> Flags:
    """(n,) whether balls reach inside all six planes of the frustum (Gribb and Hartmann 2001)."""
    x, y, z, w = camera.projection @ camera.view
    inside = np.ones(len(points), bool)
    for plane in *(_MARGIN * w + side for side in (x, -x, y, -y)), w + z, w - z:
        if size := np.linalg.norm(plane[:3]):
            plane = (plane / size).astype(np.float32)
            inside &= points @ plane[:3] + plane[3] + radii >= 0
    return inside
