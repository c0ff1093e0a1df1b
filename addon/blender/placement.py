"""Where an object stands, and what surrounds it: its camera, mirrors and bones."""

from dataclasses import replace
from itertools import compress, takewhile
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError, SettingError
from ...core.mesh.shading_modifiers import NormalWeights, ShadingModifiers
from ...core.settings.surfaces import DetailSettings
from ...core.space import Bevel, Camera, MirrorPlane, Placement
from ...core.space.boxes import box_round
from ...core.space.placement import nearest_quarter_turn
from ...core.tolerances import SAME_NORMAL
from ...core.vectors import unit
from .attributes import get
from .compat import modifier_input
from .objects import lookup
from .read_cache import cached


def find_camera(name: str) -> bpy.types.Object | None:
    """The camera of that name or, for no name, the scene's own."""
    camera = lookup(name) if name else bpy.context.scene.camera
    if name and (camera is None or camera.type != "CAMERA"):
        raise SettingError(f"There is no camera named '{name}': choose another, or none for the scene's")
    return camera if camera and camera.type == "CAMERA" else None


def camera_for(name: str) -> Camera:
    """For the tools that cannot do without one."""
    camera: Any = find_camera(name)
    if camera is None:
        raise InputError("The scene has no camera: add one")
    if camera.data.type not in ("PERSP", "ORTHO"):
        raise InputError(f"'{camera.name}' is panoramic: use a perspective or an orthographic camera")
    return read_camera(camera)


def read_camera(obj: bpy.types.Object) -> Camera:
    """The camera as it would render the current frame."""
    depsgraph, render = bpy.context.evaluated_depsgraph_get(), bpy.context.scene.render
    camera = obj.evaluated_get(depsgraph)
    width = max(1, render.resolution_x * render.resolution_percentage // 100)
    height = max(1, render.resolution_y * render.resolution_percentage // 100)
    projection = camera.calc_matrix_camera(
        depsgraph, x=width, y=height, scale_x=render.pixel_aspect_x, scale_y=render.pixel_aspect_y
    )
    lens: Any = camera.data
    view = view_from(np.array(camera.matrix_world))
    return Camera(view, np.array(projection), width, height).clipped(lens.clip_start, lens.clip_end)


def view_from(placed: Floats) -> Floats:
    """The (4, 4) view of a camera that has this matrix. Its scale has no effect."""
    placed = placed.copy()
    placed[:3, :3] = unit(placed[:3, :3].T).T
    return np.linalg.inv(placed) if np.linalg.det(placed) else np.eye(4)


def world_matrix(obj: bpy.types.Object) -> Floats:
    depsgraph = cached(bpy.context.evaluated_depsgraph_get, "depsgraph")
    return cached(lambda: np.array(obj.evaluated_get(depsgraph).matrix_world), ("world", obj))


def world_boxes(objects: Any) -> Floats:
    """(objects, 2, 3) the bounding boxes of all in one of Blender's lists."""
    corners = get(objects, "bound_box", np.float32, (8, 3)).astype(float)
    matrices = get(objects, "matrix_world", np.float32, (4, 4))  # By column.
    return box_round(corners @ matrices[:, :3, :3] + matrices[:, 3:, :3])


def scale_matrix(obj: bpy.types.Object) -> Floats:
    """The object's scale alone, rounded, so that moving or turning the object leaves it the same."""
    scales = np.linalg.norm(world_matrix(obj)[:3, :3], axis=0)
    return np.diag([*(float(f"{scale:.4g}") for scale in scales), 1.0])


def nearest_axes(obj: bpy.types.Object) -> Floats:
    """The object's turn and mirroring to the nearest quarter turn, as a (3, 3) matrix of 0, 1 and -1."""
    return nearest_quarter_turn(world_matrix(obj))


def placement_for(obj: bpy.types.Object, settings: DetailSettings) -> Placement:
    """Only as much of the object's place in the scene as this detail depends on."""
    if settings.detail in ("TOLERANCE", "BUDGET") or (settings.detail == "AUTO" and settings.tolerance):
        return Placement(scale_matrix(obj))
    camera = find_camera(settings.camera) if settings.detail == "CAMERA" else None
    return Placement(world_matrix(obj), read_camera(camera)) if camera else Placement()


def camera_sources(settings: DetailSettings) -> list[bpy.types.ID]:
    if settings.detail != "CAMERA":
        return []
    camera = find_camera(settings.camera)
    return [bpy.context.scene, *([camera, camera.data] if camera else [])]


def mirror_modifiers(obj: bpy.types.Object) -> list[Any]:
    return [m for m in obj.modifiers if m.type == "MIRROR" and (m.show_viewport or m.show_render)]


def mirror_planes(obj: bpy.types.Object) -> tuple[MirrorPlane, ...]:
    planes: list[MirrorPlane] = []
    for modifier in mirror_modifiers(obj):
        to_mirror = np.eye(4)
        if modifier.mirror_object:
            to_mirror = np.linalg.pinv(world_matrix(modifier.mirror_object)) @ world_matrix(obj)
        # Blender merges a vertex with its image, which is twice as far away as the plane.
        reach = modifier.merge_threshold / 2
        planes += [MirrorPlane.of(row, reach) for row in compress(to_mirror, modifier.use_axis)]
    return tuple(planes)


def bones_of(obj: bpy.types.Object) -> frozenset[str]:
    """The names of the bones that deform the object."""
    rigs: list[Any] = [m.object for m in obj.modifiers if isinstance(m, bpy.types.ArmatureModifier)]
    rigs += [obj.parent] if obj.parent_type == "ARMATURE" else []
    bones = (bone for rig in rigs if rig and rig.type == "ARMATURE" for bone in rig.data.bones)
    return frozenset(bone.name for bone in bones if bone.use_deform)


def with_modifiers(placement: Placement, obj: bpy.types.Object) -> Placement:
    """With what the object's modifiers say of its shape: where it is mirrored, and which edges are sharp."""
    shown: list[Any] = [modifier for modifier in obj.modifiers if modifier.show_viewport]
    # After subdivision, they are given another mesh's edges.
    shown = list(takewhile(lambda modifier: modifier.type not in ("SUBSURF", "MULTIRES"), shown))
    return replace(
        placement,
        mirrors=mirror_planes(obj),
        shading_angle=shading_angle(obj),
        bevels=tuple(_bevel(m) for m in shown if m.type == "BEVEL" and m.affect == "EDGES" and m.width),
        has_weighted_normals=any(modifier.type == "WEIGHTED_NORMAL" for modifier in shown),
    )


def _bevel(modifier: Any) -> Bevel:
    if modifier.limit_method == "WEIGHT":
        return Bevel(SAME_NORMAL, weights=getattr(modifier, "edge_weight", "bevel_weight_edge"))
    if modifier.limit_method == "VGROUP" and modifier.vertex_group:
        return Bevel(SAME_NORMAL, None, modifier.vertex_group, modifier.invert_vertex_group)
    return Bevel(max(SAME_NORMAL, modifier.angle_limit * (modifier.limit_method == "ANGLE")))


def shading_modifiers(obj: bpy.types.Object) -> ShadingModifiers:
    """What its Mirror and Weighted Normal modifiers do to its normals."""
    shown: list[Any] = [modifier for modifier in obj.modifiers if modifier.show_viewport]
    weights = [
        NormalWeights("AREA" in m.mode, "ANGLE" in m.mode, m.keep_sharp)
        for m in shown
        if m.type == "WEIGHTED_NORMAL"
    ]
    merges = any(modifier.use_mirror_merge for modifier in mirror_modifiers(obj))
    return ShadingModifiers(mirror_planes(obj) if merges else (), weights[-1] if weights else None)


def shading_angle(obj: bpy.types.Object) -> float | None:
    """The angle at which a modifier, such as Shade Auto Smooth adds, makes the object's edges sharp."""
    modifier: Any
    for modifier in obj.modifiers:
        if not modifier.show_viewport:
            continue
        if modifier.type == "EDGE_SPLIT" and modifier.use_edge_angle:
            return modifier.split_angle
        if modifier.type == "NODES" and modifier.node_group:
            nodes = {node.bl_idname for node in modifier.node_group.nodes}
            sockets = [
                s for s in modifier.node_group.interface.items_tree if getattr(s, "subtype", "") == "ANGLE"
            ]
            if sockets and nodes >= {"GeometryNodeSetShadeSmooth", "GeometryNodeInputMeshEdgeAngle"}:
                return modifier_input(modifier, sockets[0].identifier)
    return None
