"""Where each item stands."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..mesh import Attribute, Mesh
from ..mesh.points import point_mesh
from ..vectors import cross, scaled

LAYERS = {"rotation": "QUATERNION", "scale": "FLOAT", "variant": "INT", "footprint": "FLOAT", "id": "INT"}
"""The name and type of each field but the position, as an attribute of a mesh of points."""


@dataclass(frozen=True, eq=False)
class Placements:
    position: Floats
    """(n, 3)"""
    rotation: Floats
    """(n, 4) unit quaternions, with W first."""
    scale: Floats
    """(n,)"""
    variant: Ints
    """(n,) which item stands there."""
    footprint: Floats
    """(n,) the radius that it keeps to itself."""
    id: Ints
    """(n,) a number that stays with it when others come and go."""

    def __len__(self) -> int:
        return len(self.position)

    def to_mesh(self) -> Mesh:
        """A vertex for each, with its `LAYERS`."""
        layers = {name: Attribute("POINT", kind, getattr(self, name)) for name, kind in LAYERS.items()}
        return point_mesh(position=self.position).with_attributes(layers)


def orientations(ups: Floats, turns: Floats) -> Floats:
    """(n, 4) quaternions that turn about Z by (n,) angles, and then swing Z onto (n, 3) unit vectors."""
    w = np.sqrt(np.maximum(1 + ups[:, 2], 0) / 2)
    is_inverted = w < 1e-3
    halves = 0.5 / np.maximum(w, np.float32(1e-3))
    x, y = np.where(is_inverted, 1, -ups[:, 1] * halves), ups[:, 0] * halves * ~is_inverted
    cosines, sines = np.cos(turns / 2), np.sin(turns / 2)
    return np.stack([w * cosines, x * cosines + y * sines, y * cosines - x * sines, w * sines], axis=1)


def composed(first: Floats, then: Floats) -> Floats:
    """(n, 4) the quaternions that turn by each of `first`, and `then` by one (4,) more."""
    w, axis = first[:, 0], first[:, 1:]
    vectors = then[0] * axis + scaled(np.broadcast_to(then[1:], axis.shape), w) - cross(axis, then[1:])
    return np.column_stack([then[0] * w - axis @ then[1:], vectors])
