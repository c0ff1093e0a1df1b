"""What an object depends on, whether any of that is animated, and doing a job at every frame."""

from collections.abc import Callable, Iterable
from typing import Any

import bpy
import numpy as np

from ...core.errors import InputError
from ...core.graphs import reachable
from ...core.jobs import Job, T, nth
from .attributes import get
from .compat import curves_of
from .curves import read_knots
from .mesh_read import read_mesh
from .rna import plain, values_of

_TIMED = {
    *("WAVE", "BUILD", "EXPLODE", "CLOTH", "SOFT_BODY", "DYNAMIC_PAINT", "FLUID", "MESH_CACHE"),
    *("MESH_SEQUENCE_CACHE", "TRANSFORM_CACHE", "INPUT_SCENE_TIME", "SIMULATION_OUTPUT"),
}
"""The modifiers, constraints and nodes that change with time, with no keyframes."""
_CHANNELS = (
    *("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale"),
    "empty_display_size",
    *("delta_location", "delta_rotation_euler", "delta_scale", "matrix_parent_inverse"),
)
_FOLLOWED = bpy.types.Object, bpy.types.NodeTree, bpy.types.Texture


def _parts(block: Any) -> list[Any]:
    """The block's modifiers, constraints or nodes."""
    if isinstance(block, bpy.types.NodeTree):
        return list(block.nodes)
    if not isinstance(block, bpy.types.Object):
        return []
    bones = block.pose.bones if block.pose else ()
    return [*block.modifiers, *block.constraints, *(each for bone in bones for each in bone.constraints)]


def pointed_at(block: Any) -> list[Any]:
    """The data-blocks that its modifiers, constraints or nodes name."""
    values = (value for part in _parts(block) for value in values_of(part).values())
    return [value for value in values if isinstance(value, bpy.types.ID)]


def dependencies(
    objects: Iterable[bpy.types.Object], also: Callable[[Any], list[Any]] = lambda obj: []
) -> list[Any]:
    """The objects, and every data-block that has a say in where they are and what shape they have.

    `also` gives any others that an object depends on.
    """

    def inputs_of(block: Any) -> list[Any]:
        pointed: list[Any] = [value for value in pointed_at(block) if isinstance(value, _FOLLOWED)]
        drivers = block.animation_data.drivers if getattr(block, "animation_data", None) else ()
        variables = (variable for curve in drivers for variable in curve.driver.variables)
        pointed += [target.id for variable in variables for target in variable.targets]
        pointed += [getattr(block, name, None) for name in ("parent", "data", "shape_keys")]
        pointed += also(block) if isinstance(block, bpy.types.Object) else []
        return [other for other in pointed if isinstance(other, bpy.types.ID)]

    return reachable(objects, inputs_of)


def animation_curves(block: Any) -> list[Any]:
    animation = getattr(block, "animation_data", None)
    if not animation:
        return []
    actions = [animation.action, *(strip.action for track in animation.nla_tracks for strip in track.strips)]
    return [*animation.drivers, *(curve for action in actions if action for curve in curves_of(action))]


def is_animated(obj: bpy.types.Object) -> bool:
    blocks = dependencies([obj])
    for block in blocks:
        if (body := getattr(block, "rigid_body", None)) and body.type == "ACTIVE" and not body.kinematic:
            raise InputError(
                f"'{block.name}' is a rigid body: use Object > Rigid Body > Bake to Keyframes first"
            )
    return any(
        animation_curves(block) or any(part.type in _TIMED for part in _parts(block)) for block in blocks
    )


def definition(obj: bpy.types.Object, shapes: bool = True) -> Any:
    """Plain values that are the same at every frame, and change if the object's shape or motion does."""
    return [
        _definition(block) for block in dependencies([obj]) if shapes or isinstance(block, bpy.types.Object)
    ]


def _definition(block: Any) -> Any:
    curves, animation = animation_curves(block), getattr(block, "animation_data", None)
    paths = {curve.data_path for curve in curves}
    animated = {path.rpartition(".")[2].strip('["]') for path in paths}
    tracks = animation.nla_tracks if animation else ()
    parts = [*_parts(block), *tracks, *(strip for track in tracks for strip in track.strips)]
    parts += [modifier for curve in curves for modifier in curve.modifiers]
    shape: list[Any] = []
    if isinstance(block, bpy.types.Object):
        holders: list[Any] = [block, *(block.pose.bones if block.pose else ())]
        shape = [
            np.array(getattr(h, name, 0))
            for h in holders
            for name in _CHANNELS
            if not (hasattr(h, name) and h.path_from_id(name) in paths)
        ]
        parts += [block.field] if block.field and block.field.type != "NONE" else []
    elif isinstance(block, bpy.types.Mesh):
        shape = [read_mesh(block, layers=False)]
    elif isinstance(block, bpy.types.Curve):
        parts += [block, *block.splines]
        shape = [(read_knots(spline), get(spline.points, "co", np.float32, (4,))) for spline in block.splines]
    elif isinstance(block, bpy.types.Lattice):
        shape = [get(block.points, "co_deform", np.float32, (3,))]
    elif isinstance(block, bpy.types.Armature):
        shape = [block.pose_position, get(block.bones, "matrix_local", np.float32, (16,))]
    elif isinstance(block, bpy.types.Key | bpy.types.Texture):
        parts += getattr(block, "key_blocks", [block])
    settings = [
        plain(value) for part in parts for name, value in values_of(part).items() if name not in animated
    ]
    return list(map(_keyframes, curves)), settings, shape


def _keyframes(curve: Any) -> Any:
    points = [
        get(curve.keyframe_points, name, np.float32, (2,)) for name in ("co", "handle_left", "handle_right")
    ]
    ways = curve.extrapolation, get(curve.keyframe_points, "interpolation", np.int32)
    return curve.data_path, curve.mute, curve.driver and curve.driver.expression, ways, points


def over_frames(is_animation: bool, job_at: Callable[[int], Job[T]]) -> Job[list[T]]:
    """At the current frame, or at each of the scene's range. The scene is left at the frame that it had."""
    scene, results = bpy.context.scene, []
    now, subframe = scene.frame_current, scene.frame_subframe
    frames = range(scene.frame_start, scene.frame_end + 1, scene.frame_step) if is_animation else [now]
    try:
        for number, frame in enumerate(frames):
            if is_animation:
                scene.frame_set(frame)
            results.append((yield from nth(job_at(frame), number, len(frames))))
    finally:
        if is_animation:
            scene.frame_set(now, subframe=subframe)
    return results


def modifier_inputs() -> set[bpy.types.Object]:
    """The objects that some other's modifier reads, directly or through a collection."""
    read = set[Any]()
    for obj in (obj for obj in bpy.data.objects if obj.modifiers):
        for value in (value for block in dependencies([obj]) for value in pointed_at(block) if value != obj):
            read.update(value.all_objects if isinstance(value, bpy.types.Collection) else [value])
    return read
