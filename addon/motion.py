"""What an object depends on, whether any of that is animated, and how it is evaluated at other frames."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np

from ..core.errors import InputError
from . import scratch
from .attributes import get
from .reader import read_mesh
from .scene import find_object
from .versions import curves_of, modifier_inputs

_TIMED = {
    *("WAVE", "BUILD", "EXPLODE", "CLOTH", "SOFT_BODY", "DYNAMIC_PAINT", "FLUID", "MESH_CACHE"),
    *("MESH_SEQUENCE_CACHE", "TRANSFORM_CACHE", "INPUT_SCENE_TIME", "SIMULATION_OUTPUT"),
}
"""The modifiers, constraints and nodes that change with time, with no keyframes."""
_CHANNELS = "location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale"
_FOLLOWED = bpy.types.Object, bpy.types.NodeTree


def _parts(block: Any) -> list[Any]:
    """The block's modifiers, constraints or nodes."""
    if isinstance(block, bpy.types.NodeTree):
        return list(block.nodes)
    if not isinstance(block, bpy.types.Object):
        return []
    bones = block.pose.bones if block.pose else ()
    return [*block.modifiers, *block.constraints, *(each for bone in bones for each in bone.constraints)]


def _values(part: Any) -> dict[str, Any]:
    """The part's own settings and inputs, by name."""
    inherited = bpy.types.Node.bl_rna.properties if isinstance(part, bpy.types.Node) else ()
    names = [
        p.identifier for p in part.bl_rna.properties if not p.is_readonly and p.identifier not in inherited
    ]
    values = {
        name: getattr(part, name)
        for name in names
        if not name.startswith(("open_", "is_", "show_exp", "active"))
    }
    if isinstance(part, bpy.types.Node):
        values |= {socket.identifier: getattr(socket, "default_value", None) for socket in part.inputs}
    return values | (modifier_inputs(part) if isinstance(part, bpy.types.NodesModifier) else {})


def dependencies(objects: Iterable[bpy.types.Object]) -> list[Any]:
    """The objects, and every data-block that has a say in where they are and what shape they have."""
    found: list[Any] = list(dict.fromkeys(objects))
    for block in found:
        pointed: list[Any] = [
            value
            for part in _parts(block)
            for value in _values(part).values()
            if isinstance(value, _FOLLOWED)
        ]
        drivers = block.animation_data.drivers if getattr(block, "animation_data", None) else ()
        pointed += [
            t.id for curve in drivers for variable in curve.driver.variables for t in variable.targets
        ]
        pointed += [getattr(block, name, None) for name in ("parent", "data", "shape_keys")]
        found += [
            other
            for other in dict.fromkeys(pointed)
            if isinstance(other, bpy.types.ID) and other not in found
        ]
    return found


def _curves(block: Any) -> list[Any]:
    animation = getattr(block, "animation_data", None)
    if not animation:
        return []
    actions = [animation.action, *(strip.action for track in animation.nla_tracks for strip in track.strips)]
    return [*animation.drivers, *(curve for action in actions if action for curve in curves_of(action))]


def is_animated(obj: bpy.types.Object) -> bool:
    blocks = dependencies([obj])
    if falling := [
        b
        for b in blocks
        if getattr(b, "rigid_body", None) and b.rigid_body.type == "ACTIVE" and not b.rigid_body.kinematic
    ]:
        raise InputError(
            f"'{falling[0].name}' is a rigid body: use Object > Rigid Body > Bake to Keyframes first"
        )
    return any(_curves(block) or any(part.type in _TIMED for part in _parts(block)) for block in blocks)


def definition(obj: bpy.types.Object) -> Any:
    """Plain values that are the same at every frame, and change if the object's shape or motion does."""
    return [_definition(block) for block in dependencies([obj])]


def _definition(block: Any) -> Any:
    curves = _curves(block)
    paths, places = {curve.data_path for curve in curves}, []
    animated = {path.rpartition(".")[2].strip('["]') for path in paths}
    held = [_values(part) for part in _parts(block)]
    if isinstance(block, bpy.types.Object):
        for holder in block, *(block.pose.bones if block.pose else ()):
            places += [getattr(holder, name) for name in _CHANNELS if holder.path_from_id(name) not in paths]
        held += [
            {"parenting": np.array(block.matrix_parent_inverse)},
            _values(block.field) if block.field and block.field.type != "NONE" else {},
        ]
    elif isinstance(block, bpy.types.Key):
        held += [{"value": key.value, "mute": key.mute} for key in block.key_blocks]
    keys = [
        (
            curve.data_path,
            curve.mute,
            curve.extrapolation,
            curve.driver and curve.driver.expression,
            len(curve.modifiers),
            [
                get(curve.keyframe_points, field, np.float32, (2,))
                for field in ("co", "handle_left", "handle_right")
            ],
            get(curve.keyframe_points, "interpolation", np.int32),
        )
        for curve in curves
    ]
    plain = [_plain(value) for values in held for name, value in values.items() if name not in animated]
    return (
        keys,
        plain,
        list(map(np.array, places)),
        read_mesh(block, layers=False) if isinstance(block, bpy.types.Mesh) else None,
    )


def _plain(value: Any) -> Any:
    if isinstance(value, bpy.types.bpy_struct | set):
        return None
    return np.array(value) if hasattr(value, "__len__") and not isinstance(value, str) else value


class Rehearsal:
    """Some objects in a scene of their own, where the frame can change and the user's does not."""

    def __init__(self, scene: Any, stand_ins: dict[str, bpy.types.Object]) -> None:
        self._scene, self._stand_ins = scene, stand_ins

    def go_to(self, frame: int) -> None:
        self._scene.frame_set(frame)

    @property
    def depsgraph(self) -> bpy.types.Depsgraph:
        return self._scene.view_layers[0].depsgraph

    def __getitem__(self, name: str) -> Any:
        """The object of that name, evaluated."""
        return self._stand_ins[name].evaluated_get(self.depsgraph)


@contextmanager
def rehearsal(names: Sequence[str], frame: int, without_last_modifier: bool = False) -> Iterator[Rehearsal]:
    """Blender does not evaluate an object that is disabled in viewports, so a copy stands in for it."""
    with ExitStack() as stack:
        scene: Any = stack.enter_context(scratch.temporary(bpy.data.scenes.new(scratch.NAME)))
        scene.render.fps, scene.render.fps_base = (
            bpy.context.scene.render.fps,
            bpy.context.scene.render.fps_base,
        )
        stand_ins = {}
        for name in dict.fromkeys(names):
            obj: Any = find_object(name)
            if obj.hide_viewport or without_last_modifier:
                obj = stack.enter_context(scratch.temporary(obj.copy()))
                obj.hide_viewport = False
                if without_last_modifier:
                    obj.modifiers.remove(obj.modifiers[-1])
            scene.collection.objects.link(obj)
            stand_ins[name] = obj
        scene.frame_set(frame)
        yield Rehearsal(scene, stand_ins)
