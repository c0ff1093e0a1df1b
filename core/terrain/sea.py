"""The sea as a mesh that knows its depth, and the colour of water."""

import numpy as np

from ..arrays import Floats
from ..mesh import Attribute, Mesh, weld
from ..mesh.patterns import grid_topology
from ..vectors import sphere_points
from .ground import Ground
from .heightfield import resample

COLOUR = "Water"
_OCEAN = 0.006, 0.032, 0.075
_SHALLOWS = np.array([3, 6, 3.3], np.float32)
"""Sunlight comes back from a shallow bed with so much more of each colour."""
_SHELF = 13
"""The depth, in metres, over which water takes on its deep colour."""
_DEEP = 5 * _SHELF
_PLANET_DEPTH = 4
"""A planet's sea counts as so much deeper, since surf cannot be seen from space."""
_CELLS = 256
_RINGS = 0.15, 1.0, 8.0, 100.0
"""How far the sea's outer rows are from the land's border, in widths of the land."""
_DIP = 5e-4
"""The slope with which the open sea falls away, so that those of two islands are never in one plane."""


def water_layers(
    depths: Floats,
    metre: float,
    colour: tuple[float, ...],
    rapids: Floats | None = None,
    presence: Floats | float = 1.0,
) -> dict[str, Attribute]:
    """What water's material reads, for (points,) depths in metres and gradients of its flow."""
    shallowness = np.exp(-np.abs(depths) / np.float32(_SHELF))[:, None]
    colours = np.empty((len(depths), 4), np.float32)
    colours[:, :3] = np.array(colour, np.float32) * (
        1 + (_SHALLOWS - 1) * shallowness * (1 if rapids is None else 0.1)
    )
    colours[:, 3] = presence
    layers = {"depth": depths, "metre": np.full_like(depths, metre)} | (
        {} if rapids is None else {"rapids": rapids}
    )
    floats = {name: Attribute("POINT", "FLOAT", values.astype(np.float32)) for name, values in layers.items()}
    return {**floats, COLOUR: Attribute("POINT", "FLOAT_COLOR", colours.clip(0, 1))}


def sea_of(ground: Ground, level: float, to_horizon: bool) -> Mesh:
    """A level sea at height 0 that covers the land from -1 to 1 each way, or else a ball of radius 1."""
    depths = (level - ground.to_map(ground.heights)) / np.float32(ground.metre)
    depths *= _PLANET_DEPTH if ground.globe else 1
    shrink = max(1, (max(depths.shape) - 1) / _CELLS)
    depths = resample(depths, tuple(max(3, round((side - 1) / shrink) + 1) for side in depths.shape))
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in depths.shape)
    if to_horizon and not ground.globe:
        rings = 1 + 2 * np.array(_RINGS, np.float32)
        y, x = (np.concatenate([-rings[::-1], steps, rings]) for steps in (y, x))
        depths = np.pad(depths, len(rings), constant_values=max(depths.max(), _DEEP))
    x, y = (steps.ravel() for steps in np.meshgrid(x, y))
    if ground.globe:
        positions = sphere_points(np.sin(np.pi / 2 * y), np.pi * x)
    else:
        beyond = (np.maximum(np.abs(x), np.abs(y)) - 1).clip(0)
        positions = np.stack([x, y, -_DIP * ground.size / 2 * beyond], axis=1)
    corner_verts, corner_edges, edges = grid_topology(*depths.shape[::-1])
    face_offsets = np.arange(0, corner_verts.size + 1, 4, dtype=np.int32)
    layers = water_layers(depths.ravel(), ground.metre, _OCEAN)
    sea = Mesh(
        positions.astype(np.float32), face_offsets, corner_verts.ravel(), edges, corner_edges.ravel(), layers
    )
    return weld(sea) if ground.globe else sea


def deepened(sea: Mesh) -> Mesh:
    """The same surface with no shallows and no surf, which suits it wherever it is put."""
    metres = sea.attributes["metre"].values
    return sea.with_attributes(water_layers(np.full_like(metres, _DEEP), float(metres[0]), _OCEAN))
