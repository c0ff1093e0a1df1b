"""The scene's world. Cycles renders a panorama of any that is more than a bare colour."""

import math
from contextlib import ExitStack
from functools import partial
from typing import Any

import bpy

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
            found = survey(partial(cycles.bake_squares, kind="ENVIRONMENT", world=world))
    _surveyed[key] = found
    if len(_surveyed) > _MOST_CACHED:
        del _surveyed[next(iter(_surveyed))]
    return found


def _as_light(graph: Graph, node: Any) -> dict[str, float]:
    if node.type == "TEX_SKY":  # Its sun gives the same light at any size, and must be large enough to find.
        node.sun_size = max(node.sun_size, _SMALLEST_SUN)
    return light_path(node, "Diffuse")
