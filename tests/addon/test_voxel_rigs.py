"""Voxels that keep their sources' armature."""

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Matrix

from facetry.addon.live import rebuild
from facetry.addon.recipes.storage import recipe_of
from facetry.addon.tools.voxels.data import read_cells
from support import scenes

ops = bpy.ops.facetry


def box(low, high):
    bpy.ops.mesh.primitive_cube_add(size=1)
    bpy.context.object.data.transform(Matrix.LocRotScale(np.add(low, high) / 2, None, np.subtract(high, low)))
    return bpy.context.object


def walker():
    """Two legs that nearly touch, one of them kicking, and a shoe on a bone that does not deform."""
    bpy.ops.object.armature_add(enter_editmode=True)
    rig = bpy.context.object
    hips = rig.data.edit_bones[0]
    hips.name, hips.head, hips.tail = "hips", (0, 0, 2), (0, 0, 3)
    for name, x, z, parent in (
        ("left", -0.25, 2, "hips"),
        ("right", 0.25, 2, "hips"),
        ("slot", -0.25, 0, "left"),
    ):
        bone = rig.data.edit_bones.new(name)
        bone.head, bone.tail, bone.parent = (x, 0, z), (x, 0, z - 1), rig.data.edit_bones[parent]
        bone.use_deform = name != "slot"
    bpy.ops.object.mode_set(mode="OBJECT")
    parts = {
        "hips": box((-0.5, -0.25, 2), (0.5, 0.25, 3)),
        "left": box((-0.5, -0.25, 0), (-0.02, 0.25, 2)),
        "right": box((0.02, -0.25, 0), (0.5, 0.25, 2)),
    }
    for name, obj in parts.items():
        obj.vertex_groups.new(name=name).add(range(8), 1, "REPLACE")
        obj.parent = obj.modifiers.new("Rig", "ARMATURE").object = rig
    shoe = box((-0.5, -0.75, 0), (-0.1, -0.25, 0.25))
    shoe.parent, shoe.parent_type, shoe.parent_bone = rig, "BONE", "slot"
    shoe.matrix_parent_inverse = (
        rig.data.bones["slot"].matrix_local @ Matrix.Translation((0, 1, 0))
    ).inverted()
    kick(rig, 1.2)
    scenes.select(*(sources := [*parts.values(), shoe]))
    return rig, sources


def kick(rig, angle):
    rig.pose.bones["left"].rotation_quaternion = Matrix.Rotation(angle, 3, "X").to_quaternion()
    bpy.context.view_layer.update()


def bounds(*objects):
    points = []
    for obj in objects:
        matrix = np.array(obj.matrix_world)
        points.append(scenes.positions(scenes.evaluated(obj)) @ matrix[:3, :3].T + matrix[:3, 3])
    return np.concatenate(points).min(axis=0).tolist() + np.concatenate(points).max(axis=0).tolist()


def side_lengths(data):
    a, b = scenes.positions(data)[scenes.column(data.edges, "vertices", 2, np.int32).T]
    return np.linalg.norm(a - b, axis=1)


@pytest.mark.parametrize("mode", ["SOLID", "THIN", "SURFACE"])
def test_limbs_are_rigid_and_closed_and_go_where_their_sources_do(mode):
    rig, sources = walker()
    rig.matrix_world = Matrix.Translation((5, 1, 0)) @ Matrix.Rotation(2, 4, "Z") @ Matrix.Scale(0.5, 4)
    ops.voxelize(resolution=24, mode=mode)
    obj = bpy.context.object
    assert obj.parent == rig and obj.vertex_groups.keys() == ["hips", "left", "right"]
    assert np.ptp(scenes.positions(obj.data)[:, 2]) == pytest.approx(1.5, abs=0.01)
    for angle in 1.2, -0.8:
        assert bounds(obj) == pytest.approx(bounds(*sources), abs=0.08)
        assert side_lengths(scenes.evaluated(obj)) == pytest.approx(side_lengths(obj.data), abs=1e-5)
        kick(rig, angle - 2)
    mesh = bmesh.new()
    mesh.from_mesh(obj.data)
    for group in range(3):
        faces = [
            face for face in mesh.faces if obj.data.vertices[face.verts[0].index].groups[0].group == group
        ]
        assert np.sum([face.calc_area() * face.normal for face in faces], axis=0) == pytest.approx(
            [0] * 3, abs=1e-4
        )


def test_posing_and_moving_the_rig_rebuild_nothing_and_new_weights_do():
    rig, (hips, *_) = walker()
    ops.voxelize(resolution=12)
    obj = bpy.context.object
    scenes.run_live()
    built = recipe_of(obj).built
    kick(rig, 0.3)
    rig.location, rig.rotation_euler = (3.3, 0.1, 7), (2, 0.2, 1)
    scenes.run_live()
    assert recipe_of(obj).built == built and not rebuild.problem_of(obj)
    assert rig.pose.bones["left"].rotation_quaternion.angle == pytest.approx(0.3, abs=1e-4)
    links = scenes.links()
    hips.vertex_groups[0].name = "right"
    hips.data.update()
    scenes.run_live()
    assert obj.vertex_groups.keys() == ["left", "right"] and scenes.links() == links


def test_an_unkeyed_pose_is_kept():
    rig, _ = walker()
    rig.pose.bones["left"].keyframe_insert("rotation_quaternion")
    bpy.context.view_layer.update()
    kick(rig, 0.3)
    ops.voxelize(resolution=8)
    scenes.run_live()
    assert rig.pose.bones["left"].rotation_quaternion.angle == pytest.approx(0.3, abs=1e-4)
    assert rig.data.pose_position == "POSE"


@pytest.mark.parametrize("change", [{"keep_rig": False}, {"form": "WATERTIGHT"}])
def test_without_the_rig_the_pose_is_frozen(change):
    rig, sources = walker()
    rig.location.x = 4
    ops.voxelize(resolution=24)
    obj = bpy.context.object
    ops.voxelize(resolution=24, **change)
    assert not (obj.parent or obj.modifiers or obj.vertex_groups)
    assert bounds(obj) == pytest.approx(bounds(*sources), abs=0.15)
    ops.voxelize(resolution=24, keep_rig=True, form="GREEDY")
    kick(rig, -1)
    assert bounds(obj) == pytest.approx(bounds(*sources), abs=0.15)


def test_instanced_blocks_move_too():
    rig, _ = walker()
    ops.voxelize(resolution=12)
    ops.voxelize(resolution=12, form="INSTANCES")
    kick(rig, np.pi / 2)
    places = [
        i.matrix_world.translation[:]
        for i in bpy.context.evaluated_depsgraph_get().object_instances
        if i.is_instance
    ]
    assert len(places) == len(read_cells(bpy.context.object)) and np.ptp(places, axis=0)[1] > 1.8


def test_envelopes_are_frozen_with_a_warning(capfd):
    _, sources = walker()
    skinned = next(obj for obj in sources if obj.modifiers)
    skinned.modifiers[0].use_vertex_groups, skinned.modifiers[0].use_bone_envelopes = False, True
    ops.voxelize(resolution=8)
    assert "only weighted bones are kept" in capfd.readouterr().out


def test_scenery_stays_still_and_two_rigs_are_frozen(capfd):
    rig, sources = walker()
    scenes.select(*sources, floor := box((1, -1, -0.5), (2, 1, 0)))
    ops.voxelize(resolution=24)
    obj = bpy.context.object
    kick(rig, -1.4)
    assert not obj.parent and bounds(obj) == pytest.approx(bounds(*sources, floor), abs=0.2)
    scenes.select(*sources, *walker()[1])
    ops.voxelize(resolution=8)
    assert not bpy.context.object.modifiers and "Several rigs" in capfd.readouterr().out


def test_it_reaches_gltf_animated(tmp_path):
    rig, sources = walker()
    for frame, angle in (1, 0), (9, 1.2):
        kick(rig, angle)
        rig.pose.bones["left"].keyframe_insert("rotation_quaternion", frame=frame)
    bpy.context.scene.frame_set(9)
    expected = bounds(*sources)
    ops.voxelize(resolution=24)
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "a.glb"), use_renderable=True)
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "a.glb"))
    bpy.context.scene.frame_set(9)
    (obj,) = (obj for obj in bpy.data.objects if obj.modifiers)
    assert bounds(obj) == pytest.approx(expected, abs=0.15)
