"""Whatever refers to a mesh's vertices or faces by number outlasts every change of its topology."""

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Matrix

from facetry.addon.recipes.bindings import bindings_kept
from facetry.addon.recipes.storage import quietly
from support import scenes
from support.checks import radii
from support.rebuilding import TURN, changes, pose_by_key, shown, slide, split_ball

ops = bpy.ops.facetry


def hook(obj, chosen):
    modifier = obj.modifiers.new("Hook", "HOOK")
    modifier.object = bpy.data.objects.new("Handle", None)
    bpy.context.scene.collection.objects.link(modifier.object)
    modifier.vertex_indices_set(np.flatnonzero(chosen).tolist())
    modifier.object.location.z = 1
    return modifier


def lifted(obj):
    return shown(obj)[:, 2] - scenes.positions(obj.data)[:, 2] > 0.5


def test_a_hook_holds_the_same_part():
    obj = split_ball()
    hook(obj, before := scenes.positions(obj.data)[:, 2] > 0.4)
    for _ in changes(obj):
        heights, held = scenes.positions(obj.data)[:, 2], lifted(obj)
        assert held[heights > 0.6].all() and not held[heights < 0.3].any()
    assert np.array_equal(lifted(obj), before)


@pytest.mark.parametrize("tool", ["repair_mesh", "dual_mesh"])
def test_a_hook_outlasts_a_plain_edit(tool):
    obj = split_ball() if tool == "repair_mesh" else scenes.ball()
    hook(obj, scenes.positions(obj.data)[:, 2] > 0.99)
    getattr(ops, tool)()
    assert lifted(obj).sum() == 1 and scenes.positions(obj.data)[lifted(obj), 2] > 0.9


def test_a_hook_and_a_child_keep_their_very_vertex_under_a_relief_deeper_than_the_faces():
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=6)
    obj, chosen = bpy.context.object, np.arange(0, 10_000, 500)
    hook(obj, np.isin(np.arange(len(obj.data.vertices)), chosen))
    child = bpy.data.objects["Handle"].copy()
    child.parent, child.parent_type, child.parent_vertices = obj, "VERTEX_3", chosen[1:4].tolist()
    for change in lambda: ops.displace(height=0.3), ops.restore_original:
        change()
        assert np.array_equal(np.flatnonzero(lifted(obj)), chosen)
        assert child.parent_vertices[:] == tuple(chosen[1:4])


def test_a_hook_on_a_lid_leaves_the_box_alone():
    bpy.ops.mesh.primitive_cube_add()
    obj, mesh = bpy.context.object, bmesh.new()
    for height in 0, 2:
        bmesh.ops.create_cube(mesh, size=2, matrix=Matrix.Translation((0, 0, height)))
    mesh.verts.new((5, 0, 0))
    mesh.to_mesh(obj.data)
    hook(obj, np.arange(17) >= 8)
    ops.npatch(segments=4)
    assert lifted(obj).sum() == 98 + 1 and not (np.abs(shown(obj)[:, 2] - 1.5) < 0.4).any()


def test_each_level_of_detail_has_its_own_hook():
    obj = split_ball()
    hook(obj, scenes.positions(obj.data)[:, 2] > 0.4)
    ops.make_lods(segments=2)
    for level in scenes.scene_meshes():
        heights = scenes.positions(level.data)[:, 2]
        held = np.isin(np.arange(len(heights)), level.modifiers["Hook"].vertex_indices)
        assert held[heights > 0.6].all() and not held[heights < 0.3].any()


def test_a_hook_is_right_after_undoing_a_live_change():
    obj = scenes.ball()
    ops.npatch()
    before = hook(obj, scenes.positions(obj.data)[:, 0] > 0.3).vertex_indices[:]
    for _ in range(4):  # Until the mesh is the same in two steps, so that undo leaves it as Live has.
        bpy.ops.ed.undo_push()
    with quietly():  # In a window, the change's step is pushed before the timer rebuilds.
        obj.facetry.steps[0].npatch.segments = 7
    bpy.ops.ed.undo_push()
    slide(obj, 7)
    bpy.ops.ed.undo()
    scenes.run_live()
    obj = bpy.data.objects["Ball"]
    assert len(obj.data.polygons) == 80 * 16 and obj.modifiers["Hook"].vertex_indices[:] == before


def bound(obj, kind, target):
    modifier = obj.modifiers.new("Follow", kind)
    setattr(modifier, "target" if kind == "SURFACE_DEFORM" else "object", target)
    if kind == "MESH_DEFORM":
        modifier.precision = 4
    scenes.select(obj)
    (bpy.ops.object.surfacedeform_bind if kind == "SURFACE_DEFORM" else bpy.ops.object.meshdeform_bind)(
        modifier="Follow"
    )
    assert modifier.is_bound


def lag(obj, matrix=TURN):
    """How far it is from where it belongs. Mesh Deform's own weights are a little out."""
    turned = scenes.positions(obj.data) @ np.array(matrix)[:3, :3].T + np.array(matrix)[:3, 3]
    return radii(shown(obj) - turned).max()


SLACK = {"SURFACE_DEFORM": 0.01, "MESH_DEFORM": 0.1}


@pytest.mark.parametrize("kind", SLACK)
@pytest.mark.parametrize("history", ["posed", "edited", "moved", "disabled"])
def test_a_bound_mesh_goes_on_following(kind, history):
    target = scenes.ball("Target", radius=1.6, location=(3, 0, 0))
    obj = split_ball(location=(3, 0, 0))
    bound(obj, kind, target)
    if history == "edited":
        target.data.transform(TURN)
    else:
        pose_by_key(target)
    if history == "moved":
        target.location.y = 4
    target.hide_viewport = history == "disabled"
    census = scenes.census()
    for _ in changes(obj):
        assert lag(obj) < SLACK[kind] * (1 + (history in ("edited", "moved")))
        assert obj.modifiers.keys() == ["Follow"]
    assert scenes.census() == census
    if history != "edited":
        target.data.shape_keys.key_blocks[1].value = 0
        assert lag(obj, Matrix()) < 1e-3


@pytest.mark.parametrize("kind", SLACK)
@pytest.mark.parametrize("is_hidden", [False, True])
def test_what_is_bound_to_it_goes_on_following(kind, is_hidden):
    obj, follower = scenes.ball(radius=1.6), scenes.ball("Follower")
    bound(follower, kind, obj)
    pose_by_key(obj)
    for _ in changes(obj, is_coarse=True):
        follower.hide_viewport = False
        assert lag(follower) < 2 * SLACK[kind]
        follower.hide_viewport = is_hidden
    follower.hide_viewport, obj.data.shape_keys.key_blocks[1].value = False, 0
    assert lag(follower, Matrix()) < 1e-3


def test_a_cage_is_not_made_too_dense_to_bind():
    obj, follower = scenes.ball(radius=1.6), scenes.ball("Follower")
    bound(follower, "MESH_DEFORM", obj)
    scenes.select(obj)
    with pytest.raises(RuntimeError, match="Mesh Deform cage of 'Follower'"):
        ops.npatch(segments=8)
    ops.npatch(segments=1)
    obj.facetry.steps[0].npatch.segments = 8
    assert len(obj.data.polygons) == 80


def test_a_bound_mesh_shows_a_change_that_keeps_its_topology():
    target, obj = scenes.ball("Target", radius=1.6), scenes.ball()
    bound(obj, "SURFACE_DEFORM", target)
    ops.npatch()
    obj.facetry.steps[0].npatch.strength = 0
    assert lag(obj, Matrix()) < 1e-4


def posed_pair(kind="SURFACE_DEFORM"):
    target, follower = scenes.ball("Target", radius=1.6), scenes.ball("Follower")
    bound(follower, kind, target)
    pose_by_key(target)
    scenes.select(target)
    return target, follower


@pytest.mark.parametrize("segments", [4, 12])
def test_a_vertex_over_the_middle_of_a_face_does_not_lose_the_bind(segments):
    _, follower = posed_pair()
    scenes.select(follower)
    ops.npatch(segments=segments)
    assert lag(follower) < 1e-3


def test_a_follower_with_multires_goes_on_following():
    target, follower = posed_pair()
    follower.modifiers.new("Sculpt", "MULTIRES")
    scenes.select(follower)
    bpy.ops.object.multires_subdivide(modifier="Sculpt")
    before = shown(follower)
    scenes.select(target)
    ops.npatch()
    np.testing.assert_allclose(shown(follower), before, atol=1e-3)


@pytest.mark.parametrize("kind", SLACK)
@pytest.mark.parametrize("obstacle", ["no scale", "not a number", "override"])
def test_a_bind_that_cannot_be_renewed_is_kept_and_reported(kind, obstacle, capfd, tmp_path):
    target, follower = posed_pair(kind)
    if obstacle == "override":
        bpy.data.libraries.write(path := str(tmp_path / "library.blend"), {follower})
        bpy.data.objects.remove(follower)
        with bpy.data.libraries.load(path, link=True) as (_, wanted):
            wanted.objects = ["Follower"]
        bpy.context.scene.collection.objects.link(follower := wanted.objects[0].override_create())
        setattr(follower.modifiers[0], "target" if kind == "SURFACE_DEFORM" else "object", target)
    place = follower.data.vertices[0].co.copy()
    if obstacle == "not a number":
        follower.data.vertices[0].co.x = np.nan
    follower.scale = [obstacle != "no scale"] * 3
    bpy.context.view_layer.update()
    ops.npatch(segments=2)
    assert "'Follow' on 'Follower' could not be bound again" in "".join(capfd.readouterr())
    ops.restore_original()
    follower.scale, follower.data.vertices[0].co = (1, 1, 1), place
    assert lag(follower) < SLACK[kind]


def test_a_target_that_blender_refuses_leaves_the_bind_alone():
    target, follower = posed_pair()
    mesh = bmesh.new()
    mesh.from_mesh(target.data)
    with bindings_kept([target]):
        fin = mesh.copy()
        fin.faces.new([*next(iter(fin.edges)).verts, fin.verts.new()])
        fin.to_mesh(target.data)
    assert follower.modifiers["Follow"].is_bound
    mesh.to_mesh(target.data)
    target.data.update()
    assert lag(follower) < 1e-3


def test_a_bind_is_right_after_undoing_live_changes_to_both_objects():
    target, follower = scenes.ball("Target", radius=1.6), scenes.ball("Follower")
    bound(follower, "SURFACE_DEFORM", target)
    warp = target.modifiers.new("Pose", "WARP")
    warp.object_from, warp.object_to = (bpy.data.objects.new(name, None) for name in ("From", "To"))
    warp.falloff_type, warp.object_to.matrix_world = "NONE", TURN
    scenes.select(target, follower)
    ops.npatch()
    for _ in range(4):
        bpy.ops.ed.undo_push()
    for name, segments in ("Target", 2), ("Follower", 3), ("Target", 5):
        with quietly():
            bpy.data.objects[name].facetry.steps[0].npatch.segments = segments
        bpy.ops.ed.undo_push()
        slide(bpy.data.objects[name], segments)
    for step in [bpy.ops.ed.undo] * 3 + [bpy.ops.ed.redo] * 3:
        step()
        scenes.run_live()
        assert lag(bpy.data.objects["Follower"]) < 1e-3


def test_corrective_smooth_is_bound_at_rest_again():
    obj = scenes.ball()
    handle = hook(obj, scenes.positions(obj.data)[:, 2] > 0.4).object
    handle.location.z = 0
    obj.modifiers.new("Smooth", "CORRECTIVE_SMOOTH").rest_source = "BIND"
    bpy.ops.object.correctivesmooth_bind(modifier="Smooth")
    bpy.context.view_layer.update()
    for _ in changes(obj):
        rises = shown(obj)[:, 2] - scenes.positions(obj.data)[:, 2]
        assert handle.location.z == 0 or ((rises > 0.2) & (rises < 0.8)).any()
        handle.location.z = 0
        assert lag(obj, Matrix()) < 1e-3
        handle.location.z = 1


def test_laplacian_deform_is_bound_at_rest_again():
    obj = scenes.ball()
    heights = scenes.positions(obj.data)[:, 2]
    handle = hook(obj, heights > 0.4).object
    handle.location.z = 0
    obj.vertex_groups.new(name="Anchors").add(np.flatnonzero(np.abs(heights) > 0.99).tolist(), 1, "REPLACE")
    obj.modifiers.new("Stretch", "LAPLACIANDEFORM").vertex_group = "Anchors"
    bpy.ops.object.laplaciandeform_bind(modifier="Stretch")
    handle.location.z = 1
    for _ in changes(obj):
        rises = shown(obj)[:, 2] - scenes.positions(obj.data)[:, 2]
        assert np.mean((rises > 0.1) & (rises < 0.9)) > 0.3
        handle.location.z = 0
        assert lag(obj, Matrix()) < 0.01
        handle.location.z = 1


def test_a_baked_simulation_is_reported(capfd):
    obj = scenes.ball()
    obj.modifiers.new("Played", "MESH_CACHE")
    ops.npatch()
    assert "'Played' on 'Ball' was recorded for other vertices" in "".join(capfd.readouterr())


@pytest.mark.parametrize("tool", ["npatch", "displace", "dual_mesh"])
def test_no_vertex_gets_more_bones_than_the_original_had(tool):
    rig = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.scene.collection.objects.link(rig)
    scenes.select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    for number in range(12):
        rig.data.edit_bones.new(str(number)).tail = 0, 0, 1
    bpy.ops.object.mode_set(mode="OBJECT")
    obj = scenes.ball()
    obj.modifiers.new("Rig", "ARMATURE").object = rig
    groups = [obj.vertex_groups.new(name=name) for name in (*rig.data.bones.keys(), "Mask")]
    for vertex in range(42):
        for group, weight in (vertex % 12, 0.7), ((vertex + 5) % 12, 0.3), (12, 0.01):
            groups[group].add([vertex], weight, "REPLACE")
    getattr(ops, tool)()
    for vertex in obj.data.vertices:
        weights = {entry.group: entry.weight for entry in vertex.groups}
        assert weights.pop(12) == pytest.approx(0.01) and len(weights) <= 2
        assert sum(weights.values()) == pytest.approx(1)


def test_undo_restores_shape_keys_with_their_mesh():
    target, follower = posed_pair()
    scenes.select(target, follower)
    ops.npatch()
    bpy.ops.ed.undo_push()
    for name, segments in ("Target", 2), ("Follower", 3), ("Target", 5):
        with quietly():  # In a window, Live builds after the undo step is made.
            bpy.data.objects[name].facetry.steps[0].npatch.segments = segments
        bpy.ops.ed.undo_push()
        slide(bpy.data.objects[name], segments)
    bpy.ops.ed.undo()
    data = bpy.data.objects["Target"].data
    assert {len(key.data) for key in data.shape_keys.key_blocks} == {len(data.vertices)}
