"""Voxelising what an armature moves: reading it at rest, and giving the result to the same armature."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ....core.arrays import Floats
from ....core.errors import InputError
from ....core.mesh.layers import Weights
from ....core.scene import Model
from ....core.settings.voxels import Voxelising
from ....core.vectors import transformed
from ....core.voxels.limbs import Skeleton
from ....core.voxels.meshing import rigid_weights
from ...blender import links
from ...blender.animation import animation_curves
from ...blender.evaluated import Shown, instances, read_shown, shape_signature
from ...blender.instancing import all_questions
from ...blender.material_read import paint_layers
from ...blender.mesh_read import read_weights
from ...blender.nodes import own_modifier
from ...blender.objects import reference
from ...blender.placement import nearest_axes, scale_matrix, world_matrix
from ...blender.render_settings import Override, overridden
from ...blender.rest_pose import DEFORMERS
from ...recipes.tool import Objects
from .data import MARK

_MODIFIER = "Facetry Rig"
_HOLDING = "CHILD_OF", "COPY_TRANSFORMS"
_SAMPLED_VERTICES = 1000
"""Weights are slow to read, and the signature is taken at every change of pose."""


class Frame(NamedTuple):
    """(4, 4) matrices into the grid's space, which is square to an armature that carries all the sources."""

    from_scene: Floats = np.eye(4)
    from_parent: Floats = np.eye(4)


def armatures_of(members: Objects, settings: Voxelising) -> list[Any]:
    """Those whose bones move any of these, if they are wanted."""
    if not settings.keep_rig or settings.form == "WATERTIGHT":
        return []
    found = (each for obj in members for each in (_skinning(obj), _holder(obj)[0]))
    return [obj for obj in dict.fromkeys(found) if obj and any(bone.use_deform for bone in obj.data.bones)]


def why_frozen(members: Objects, settings: Voxelising) -> str:
    """What to tell a user who wants a motion kept that cannot be, or nothing."""
    if len(armatures_of(members, settings)) > 1:
        return "Several rigs were frozen in their poses: voxelise each alone to keep it"
    for obj in members if settings.keep_rig and settings.form != "WATERTIGHT" else ():
        for modifier in obj.modifiers:
            is_cage = modifier.type in ("MESH_DEFORM", "SURFACE_DEFORM")
            if modifier.show_render and (is_cage or getattr(modifier, "use_bone_envelopes", False)):
                return (
                    f"'{modifier.name}' of '{obj.name}' was frozen in its pose: only weighted bones are kept"
                )
    return ""


def rig_of(members: Objects, settings: Voxelising) -> "Rig | None":
    armatures = armatures_of(members, settings)
    return Rig(armatures[0], members) if len(armatures) == 1 else None


def _skinning(obj: Any) -> Any:
    """The armature that deforms an object by its vertex groups."""
    modifiers = (m for m in obj.modifiers if m.type == "ARMATURE" and m.show_render and m.use_vertex_groups)
    armatures = (m.object for m in modifiers if m.object and m.object.type == "ARMATURE")
    return next((a for a in armatures if any(g.name in a.data.bones for g in obj.vertex_groups)), None)


def _holder(obj: Any) -> tuple[Any, Any]:
    """The armature and the bone that carry an object, as a hand does a sword."""
    for each in _lineage(obj):
        ties = [(each.parent, each.parent_bone)] * (each.parent_type == "BONE")
        ties += [
            (c.target, c.subtarget)
            for c in each.constraints
            if c.type in _HOLDING and c.enabled and c.influence
        ]
        for target, name in ties:
            if target and target.type == "ARMATURE" and name in target.data.bones:
                return target, target.data.bones[name]
    return None, None


def _lineage(obj: Any, below: Any = None) -> Iterator[Any]:
    while obj and obj != below:
        yield obj
        obj = obj.parent


class Rig:
    """An armature, and the sources of one result. The `bound` ones go where it goes."""

    def __init__(self, armature: Any, members: Objects) -> None:
        self.armature, self.members = armature, list(members)
        self.bound: list[Any] = [
            obj for obj in members if armature in (_skinning(obj), _holder(obj)[0], *_lineage(obj))
        ]
        self.carries_all = len(self.bound) == len(members)
        self.bones = [bone for bone in armature.data.bones if bone.use_deform]

    def signature(self, has_size: bool) -> object:
        """It is the same in every pose, and wherever the armature is if that carries all the sources."""
        with overridden(self._unposed()):
            shapes = shape_signature(self.bound, paint_layers, all_questions)[1]
        lineages = [list(_lineage(obj, self.armature)) for obj in self.bound]
        places = [
            (np.array(o.matrix_basis), np.array(o.matrix_parent_inverse)) for each in lineages for o in each
        ]
        is_carried = self.carries_all and all(each[-1].parent for each in lineages)
        others = [obj for obj in self.members if obj not in self.bound]
        return (
            *(shapes, places, others and shape_signature(others, paint_layers, all_questions)),
            [(self._bone_of(obj), _some_weights(obj)) for obj in self.bound],
            [
                (bone.name, bone.use_deform, bone.head_local[:], bone.tail_local[:])
                for bone in self.armature.data.bones
            ],
            has_size and scale_matrix(self.armature),
            is_carried or world_matrix(self.armature),
        )

    def read(self) -> tuple[Shown, Skeleton, Frame]:
        """The sources at rest with their weights, and the skeleton in the grid's space."""
        skinned = [obj for obj in self.bound if _skinning(obj)]
        with overridden([*self._unposed(), (self.armature.data, "pose_position", "REST")]):
            shown, placed = read_shown(self.members, paint_layers, all_questions), world_matrix(self.armature)
            with closing(instances(skinned)) as listed:
                skins = {(name, len(obj.data.vertices)): _weights(obj) for name, obj, *_ in listed}
        bpy.context.view_layer.update()
        if not np.linalg.det(placed):
            raise InputError(
                f"'{self.armature.name}' has a scale of zero: give it one, or switch Keep Rig off"
            )
        props = {
            reference(part): self._bone_of(obj)
            for obj in self.bound
            for part in (obj, *getattr(obj.instance_collection, "all_objects", ()))
        }

        def weighted(model: Model) -> Model:
            name, count = model.names[0], len(model.mesh.positions)
            weights = skins.get((name, count)) or rigid_weights(
                [props.get(name, "")], np.zeros(count, np.int32)
            )
            return replace(model, mesh=replace(model.mesh, weights=weights))

        parts = (
            [model] if props.keys().isdisjoint(model.names) else map(weighted, model.instances())
            for model in shown.models
        )
        shown.models = [part for each in parts for part in each]
        square = _square(self.armature)
        frame = Frame(square @ np.linalg.inv(placed), square) if self.carries_all else Frame()
        numbers = {bone: number for number, bone in enumerate(self.bones)}
        parents = [
            next((numbers[p] for p in bone.parent_recursive if p in numbers), -1) for bone in self.bones
        ]
        heads = transformed(np.array([bone.head_local for bone in self.bones]), frame.from_scene @ placed)
        return shown, Skeleton(tuple(bone.name for bone in self.bones), heads, np.array(parents)), frame

    def _unposed(self) -> Iterator[Override]:
        """What stops the pose and the animation from shaping the sources."""
        for obj in self.bound:
            is_posed = False
            for modifier in obj.modifiers:
                is_posed |= getattr(modifier, "object", None) == self.armature
                if is_posed and modifier.type in DEFORMERS:
                    yield from ((modifier, name, False) for name in ("show_viewport", "show_render"))
            if keys := getattr(obj.data, "shape_keys", None):
                moving = {curve.data_path for curve in animation_curves(keys)}
                yield from (
                    (key, "mute", True) for key in keys.key_blocks if key.path_from_id("value") in moving
                )

    def _bone_of(self, obj: Any) -> str:
        """The one that is to carry a prop. A bone that does not deform is no use to a vertex group."""
        if not (bone := _holder(obj)[1]):
            return ""
        nearest = min(self.bones, key=lambda other: (other.head_local - bone.head_local).length)
        return next((each for each in (bone, *bone.parent_recursive) if each.use_deform), nearest).name


def _weights(evaluated: Any) -> Weights:
    data = evaluated.to_mesh() if evaluated.data.is_editmode else evaluated.data
    return read_weights(data, tuple(evaluated.vertex_groups.keys()))


def _some_weights(obj: Any) -> object:
    vertices = obj.data.vertices if obj.type == "MESH" and obj.vertex_groups else ()
    some = (vertices[n] for n in range(0, len(vertices), 1 + len(vertices) // _SAMPLED_VERTICES))
    return obj.vertex_groups.keys(), np.array([(g.group, g.weight) for vertex in some for g in vertex.groups])


def _square(armature: Any) -> Floats:
    """(4, 4) from an armature's space to one that has its scale, and the scene's axes to a quarter turn."""
    matrix = scale_matrix(armature)
    matrix[:3, :3] = nearest_axes(armature) @ matrix[:3, :3]
    return matrix


def attach_rig(obj: Any, rig: Rig | None) -> None:
    """Give a result its modifier, and as its parent a rig that carries it all, or take them back."""
    modifier = obj.modifiers.get(_MODIFIER)
    before, armature = getattr(modifier, "object", None), rig and rig.armature
    if rig and rig.carries_all:
        links.point(obj, "parent", armature)
    elif before and obj.parent == before:
        links.point(obj, "parent", None)
    if bool(modifier) != bool(rig):
        links.will_relink()
        modifier = obj.modifiers.new(_MODIFIER, "ARMATURE") if rig else obj.modifiers.remove(modifier)
    if rig:
        links.point(modifier, "object", armature)
        blocks = obj.modifiers.find(getattr(own_modifier(obj, MARK), "name", ""))
        if 0 <= blocks < (place := obj.modifiers.find(_MODIFIER)):  # Instances have no weights.
            obj.modifiers.move(place, blocks)


def align_with_rig(obj: Any, frame: Frame) -> None:
    """Make the grid's space that in which a rig's child has its location."""
    if (modifier := obj.modifiers.get(_MODIFIER)) and obj.parent and obj.parent == modifier.object:
        obj.matrix_parent_inverse = Matrix(np.linalg.inv(frame.from_parent).tolist())
