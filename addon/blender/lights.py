"""The scene's lamps and its world."""

from typing import Any

import bpy
import numpy as np

from ...core.shading import Light
from ...core.vectors import length
from .evaluated import rendered
from .material_read import follow_colour, mean_colour, upstream


def read_lights() -> list[Light]:
    """Those that render, instanced ones included."""
    depsgraph, objects = bpy.context.evaluated_depsgraph_get(), rendered()
    lights = [
        _light(obj.evaluated_get(depsgraph), obj.matrix_world)
        for obj in objects
        if obj.type == "LIGHT" and obj.visible_diffuse
    ]
    if holders := {obj for obj in objects if obj.instance_collection}:
        lights += [
            _light(instance.object, instance.matrix_world)
            for instance in depsgraph.object_instances
            if instance.is_instance
            and instance.object.type == "LIGHT"
            and instance.parent.original in holders
            if not instance.object.hide_render
        ]
    return lights


def _light(obj: Any, placed: Any) -> Light:
    lamp, matrix, details = obj.data, np.array(placed), dict[str, Any]()
    power, area = np.array(lamp.color) * lamp.energy * 2 ** getattr(lamp, "exposure", 0), 1.0
    power *= _emitted(lamp, (1.0, 1.0, 1.0))
    if getattr(lamp, "use_temperature", False):
        power *= lamp.temperature_color
    if lamp.type == "SUN":
        details["radius"] = lamp.angle / 2
        area = np.pi * np.sin(lamp.angle / 2) ** 2 or 1
    elif lamp.type == "AREA":
        sides = lamp.size, lamp.size_y if lamp.shape in ("RECTANGLE", "ELLIPSE") else lamp.size
        details = {"sides": sides, "is_round": lamp.shape in ("DISK", "ELLIPSE"), "cone": lamp.spread}
        area = np.prod(length(matrix[:3, :2].T) * sides) * (np.pi / 4 if details["is_round"] else 1)
    else:
        details = {"radius": lamp.shadow_soft_size, "soft_falloff": lamp.use_soft_falloff}
        details |= {"cone": lamp.spot_size, "blend": lamp.spot_blend} if lamp.type == "SPOT" else {}
        area = 4 * np.pi * lamp.shadow_soft_size**2 or 4
    power *= 1 if getattr(lamp, "normalize", True) else area
    return Light(lamp.type, tuple(power.tolist()), matrix, casts_shadows=lamp.use_shadow, **details)


def read_world() -> tuple[float, ...]:
    world = bpy.context.scene.world
    return _emitted(world, world.color[:]) if world else (0.0, 0.0, 0.0)


def _emitted(block: Any, plain: tuple[float, ...]) -> tuple[float, ...]:
    """What a lamp's or a world's nodes give.

    A picture counts as its mean, and other nodes as the plain colour.
    """
    output = block.node_tree and getattr(block, "use_nodes", True) and block.node_tree.get_output_node("ALL")
    if not output:
        return plain
    shader = next(
        (node for node in upstream(output.inputs["Surface"]) if node.type in ("BACKGROUND", "EMISSION")), None
    )
    if shader is None:
        return 0.0, 0.0, 0.0
    socket, strength = shader.inputs[:2]
    image = next((node.image for node in upstream(socket) if getattr(node, "image", None)), None)
    colour = mean_colour(image) if image else follow_colour(socket, {})
    return tuple(float(strength.default_value * part) for part in (plain if colour is None else colour)[:3])
