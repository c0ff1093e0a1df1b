"""The scene's lamps and its world."""

from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np

from ...core.hashing import fingerprint
from ...core.mesh import Attribute, Mesh
from ...core.mesh.layers import SHARP_FACE
from ...core.shading import Light
from ...core.vectors import length
from . import cycles, scratch
from .evaluated import rendered
from .material_read import material_inputs, material_signature, output_node, source_of

_measured: dict[str, tuple[float, ...]] = {}
"""What Cycles found, by the hash of a world's or a lamp's nodes."""
_PROBE_SIZE = 1e-3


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
    """What a lamp's or a world's nodes give. All but a bare colour is for Cycles to measure."""
    if not (output := output_node(block)):
        return plain
    if not (source := source_of(output.inputs["Surface"])):
        return 0.0, 0.0, 0.0
    if source.node.type in ("BACKGROUND", "EMISSION") and not any(map(source_of, source.node.inputs)):
        colour, strength = (socket.default_value for socket in source.node.inputs[:2])
        return tuple(strength * part for part in colour[:3])
    key = fingerprint(list(map(material_signature, material_inputs([block.node_tree]))))
    if key not in _measured:
        _measured[key] = _measure(block.original)
    return _measured[key]


def _measure(block: Any) -> tuple[float, ...]:
    """The mean light on a small white octahedron under a world, or on a flat one beneath a lamp."""
    is_world = isinstance(block, bpy.types.World)
    signs = np.indices((2, 2, 2)).reshape(3, 8).T
    faces = np.arange(3) + 3 * signs
    faces = np.where(signs.sum(axis=1, keepdims=True) % 2, faces[:, ::-1], faces)
    points = _PROBE_SIZE * np.concatenate([np.eye(3), -np.eye(3)]) * (1, 1, 1 if is_world else 1e-3)
    uvs = (np.arange(8)[:, None, None] * np.array([1, 0]) + [[0.1, 0.1], [0.9, 0.1], [0.5, 0.9]]) / (8, 1)
    probe = Mesh.from_faces(points, faces).with_attributes(
        {
            "uv": Attribute("CORNER", "FLOAT2", uvs.reshape(-1, 2)),
            SHARP_FACE: Attribute("FACE", "BOOLEAN", np.ones(8, bool)),
        }
    )
    with ExitStack() as stack:
        obj = cycles.subject(stack, probe)
        obj.data.materials[0] = cycles.white(stack)
        if is_world:
            light = cycles.bake(obj, "DIFFUSE", (8, 1), 4096, block)[0]
        else:
            lamp = stack.enter_context(scratch.temporary(block.copy()))
            lamp.animation_data_clear()
            lamp.type = "POINT"
            lamp = lamp.type_recast()
            lamp.energy, lamp.color, lamp.shadow_soft_size = 4 * np.pi**2, (1, 1, 1), 0
            for name, value in ("exposure", 0), ("use_temperature", False), ("normalize", True):
                if hasattr(lamp, name):
                    setattr(lamp, name, value)
            holder = stack.enter_context(scratch.holder(lamp))
            holder.location.z = 1
            light = cycles.bake(obj, "DIFFUSE", (8, 1), 16, others=[holder])[0, ::2]
    return tuple(light[:, :3].mean(axis=0).tolist())
