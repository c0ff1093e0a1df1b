"""The scene's world. Cycles renders a panorama of any that is more than a bare colour."""

import math
from contextlib import ExitStack
from functools import partial
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.mesh import Attribute, Mesh
from ...core.shading.sky import World, survey
from . import cycles
from .lights import bare_emission, nodes_hash
from .nodes import Graph
from .rewiring import light_path, rewired

_BLACK = 0.0, 0.0, 0.0
_SMALLEST_SUN = math.radians(0.54)
_MOST_CACHED = 8
_surveyed: dict[str, World] = {}
"""By the hash of their nodes."""


def world_signature() -> tuple[float, ...] | str:
    """A plain world's colour, or else a hash that changes when its light does. Nothing is rendered."""
    world: Any = bpy.context.scene.world
    if not world or (hasattr(world, "cycles_visibility") and not world.cycles_visibility.diffuse):
        return _BLACK
    return bare_emission(world, world.color[:]) or nodes_hash(world)


def read_world() -> World:
    """As it lights a matt surface, which need not be what the camera sees."""
    if not isinstance(key := world_signature(), str):
        return key
    if not (found := _surveyed.pop(key, None)):
        with ExitStack() as stack:
            world = rewired(stack, bpy.context.scene.world, _as_light)
            if hasattr(world, "cycles"):
                world.cycles.sampling_method, world.cycles_visibility.camera = "NONE", True
            found = survey(partial(_panorama, world))
    _surveyed[key] = found
    if len(_surveyed) > _MOST_CACHED:
        del _surveyed[next(iter(_surveyed))]
    return found


def _as_light(graph: Graph, node: Any) -> dict[str, float]:
    if node.type == "TEX_SKY":  # Its sun gives the same light at any size, and must be large enough to find.
        node.sun_size = max(node.sun_size, _SMALLEST_SUN)
    return light_path(node, "Diffuse")


def _panorama(world: Any, squares: Floats, side: int) -> Floats:
    """See `Panorama`. The Environment pass looks from the origin through each point of a mesh."""
    count, columns = len(squares), math.ceil(math.sqrt(len(squares)))
    lines = -(-count // columns)
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    points = squares[:, :1] + corners @ squares[:, 1:]
    tiles = np.stack(np.divmod(np.arange(count), columns)[::-1], axis=1)
    uvs = ((tiles[:, None] + corners) / (columns, lines)).reshape(-1, 2).astype(np.float32)
    mesh = Mesh.from_faces(points.reshape(-1, 3), np.arange(4 * count).reshape(-1, 4))
    with ExitStack() as stack:
        obj = cycles.subject(stack, mesh.with_attributes({"uv": Attribute("CORNER", "FLOAT2", uvs)}))
        obj.data.materials[0] = cycles.white(stack)
        pixels = cycles.bake(obj, "ENVIRONMENT", (columns * side, lines * side), world=world)
    return pixels.reshape(lines, side, columns, side, 4)[tiles[:, 1], :, tiles[:, 0], :, :3]
