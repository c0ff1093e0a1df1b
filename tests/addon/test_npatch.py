import math
from dataclasses import replace
from pathlib import Path

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Euler, Matrix, kdtree
from mathutils.bvhtree import BVHTree

from facetry.addon.recipes.storage import recipe_of
from facetry.core.mesh import triangulate
from facetry.core.mesh.triangulation import loop_triangles
from facetry.core.surfaces import NPatchSettings, npatch
from support import scenes, shapes

ops = bpy.ops.facetry


def farthest(points, others):
    tree = kdtree.KDTree(len(others))
    for number, point in enumerate(others):
        tree.insert(point, number)
    tree.balance()
    return max(tree.find(point)[2] for point in points)


def test_drivers_and_animation_keep_working():
    obj = scenes.character()
    watcher = scenes.ball("Watcher")
    scenes.drive(watcher, "empty_display_size", obj.data.shape_keys, 'key_blocks["tall"].value')
    scenes.select(obj)
    for action in ops.npatch, ops.rebuild, ops.restore_original:
        action()
        for frame, size in (1, 1), (11, 2):
            bpy.context.scene.frame_set(frame)
            reach = scenes.positions(scenes.evaluated(obj)).max(axis=0)
            np.testing.assert_allclose(reach, (size, 1, size), rtol=0.05)
        assert watcher.empty_display_size == 1


@pytest.mark.parametrize("segments", [4, 48])
def test_normals_turn_with_the_rig(segments):
    obj = scenes.character()
    ops.npatch(segments=segments)
    at_rest = scenes.normals(scenes.evaluated(obj))
    turn = Euler((0, math.pi / 2, 0))
    for bone in obj.parent.pose.bones:
        bone.matrix = turn.to_matrix().to_4x4() @ bone.matrix
    expected = at_rest @ np.array(turn.to_matrix()).T
    assert np.abs(scenes.normals(scenes.evaluated(obj)) - expected).max() < 0.01


@pytest.mark.parametrize("action", ["rebuild", "apply_recipe"])
def test_a_large_still_result_gets_turning_normals_when_it_may_need_them(action):
    obj = scenes.ball()
    ops.npatch(segments=48)
    obj.modifiers.new("Mirror", "MIRROR").use_mirror_merge = False
    getattr(ops, action)()
    data = scenes.evaluated(obj)
    corners = scenes.positions(data)[scenes.column(data.loops, "vertex_index", dtype=np.int32)]
    assert np.abs(scenes.normals(data) - corners).max() < 0.1


@pytest.mark.parametrize("with_empty", [False, True])
def test_a_mirrored_half_stays_closed_and_smooth(with_empty):
    bpy.ops.mesh.primitive_uv_sphere_add(segments=8, ring_count=6)
    obj = bpy.context.object
    mesh = bmesh.new()
    mesh.from_mesh(obj.data)
    bmesh.ops.delete(mesh, geom=[v for v in mesh.verts if v.co.x < -1e-4])
    mirror = obj.modifiers.new("Mirror", "MIRROR")
    if with_empty:
        bmesh.ops.translate(mesh, verts=mesh.verts, vec=(2, 0, 0))
        mirror.mirror_object = bpy.data.objects.new("Plane", None)
        mirror.mirror_object.location.x = 2
        bpy.context.scene.collection.objects.link(mirror.mirror_object)
    mesh.to_mesh(obj.data)
    ops.npatch()
    whole = scenes.evaluated(obj)
    corners = scenes.positions(whole)[scenes.column(whole.loops, "vertex_index", dtype=np.int32)]
    on_plane = np.abs(corners[:, 0] - 2 * with_empty) < 1e-4
    assert scenes.borders(whole) == 0 and np.abs(scenes.normals(whole)[on_plane, 0]).max() < 0.02


def test_an_edge_split_modifier_says_what_is_sharp():
    bpy.ops.mesh.primitive_cube_add()
    obj = bpy.context.object
    obj.data.shade_smooth()
    obj.modifiers.new("Split", "EDGE_SPLIT")
    ops.npatch()
    assert np.abs(scenes.positions(obj.data)).max() == 1


def smooth_cube(has_custom_normals=False):
    bpy.ops.mesh.primitive_cube_add()
    data = bpy.context.object.data
    data.shade_smooth()
    if has_custom_normals:
        data.normals_split_custom_set_from_vertices([vertex.co.normalized() for vertex in data.vertices])
    return bpy.context.object


@pytest.mark.parametrize("has_custom_normals", [False, True])
@pytest.mark.parametrize("limit", ["ANGLE", "NONE", "WEIGHT", "VGROUP", "weighted normals alone"])
def test_a_box_under_bevel_or_weighted_normal_stays_a_box(limit, has_custom_normals):
    obj = smooth_cube(has_custom_normals)
    obj.data.attributes.new("bevel_weight_edge", "FLOAT", "EDGE").data.foreach_set("value", [0.4] * 12)
    obj.vertex_groups.new(name="Rim").add(range(8), 1, "REPLACE")
    if limit.isupper():
        bevel = obj.modifiers.new("Bevel", "BEVEL")
        bevel.limit_method, bevel.vertex_group = limit, "Rim"
    else:
        obj.modifiers.new("Normals", "WEIGHTED_NORMAL")
    ops.npatch()
    assert np.abs(scenes.positions(obj.data)).max() == pytest.approx(1)


@pytest.mark.parametrize(
    "change", [{"angle_limit": 2}, {"limit_method": "WEIGHT"}, {"affect": "VERTICES"}, {"width": 0}]
)
def test_edges_that_a_bevel_leaves_alone_are_rounded(change):
    obj = smooth_cube()
    bevel = obj.modifiers.new("Bevel", "BEVEL")
    ops.npatch()
    for name, value in change.items():
        setattr(bevel, name, value)
    scenes.run_live()
    assert np.abs(scenes.positions(obj.data)).max() > 1.3


@pytest.mark.parametrize("segments", [2, 3, 5])
def test_an_applied_fillet_has_no_creases(segments):
    bpy.ops.mesh.primitive_cube_add()
    obj = bpy.context.object
    obj.modifiers.new("Bevel", "BEVEL").segments = segments
    bpy.ops.object.modifier_apply(modifier="Bevel")
    ops.npatch()
    assert not any(edge.use_edge_sharp for edge in obj.data.edges)


def test_a_bevelled_cylinder_gets_round_between_its_rims():
    bpy.ops.mesh.primitive_cylinder_add(vertices=16)
    obj = bpy.context.object
    obj.data.shade_smooth()
    obj.modifiers.new("Bevel", "BEVEL")
    ops.npatch(segments=4)
    points = scenes.positions(obj.data)
    widths = np.hypot(*points[np.abs(points[:, 2]) < 0.9, :2].T)
    assert np.abs(points[:, 2]).max() == 1 and np.abs(widths - 1).max() < 0.001


def test_shade_auto_smooth_says_what_is_sharp():
    bpy.ops.mesh.primitive_cylinder_add(vertices=16)
    obj = bpy.context.object
    obj.data.shade_smooth()
    library = bpy.utils.system_resource("DATAFILES", path="assets")
    for path in Path(library).rglob("*.blend"):
        with bpy.data.libraries.load(str(path)) as (found, wanted):
            wanted.node_groups = [name for name in found.node_groups if name == "Smooth by Angle"]
    obj.modifiers.new("Smooth by Angle", "NODES").node_group = bpy.data.node_groups["Smooth by Angle"]
    ops.npatch(segments=4)
    points = scenes.positions(obj.data)
    side = np.abs(points[:, 2]) < 0.9
    assert np.abs(points[:, 2]).max() == 1 and np.hypot(*points[side, :2].T).min() > 0.999


def test_detail_by_camera_follows_a_renamed_camera_and_the_scene():
    bpy.ops.object.camera_add(location=(0, 0, 8))
    near = bpy.context.object
    bpy.ops.object.camera_add(location=(0, 0, 80))
    bpy.context.scene.camera = bpy.context.object
    obj = scenes.ball()
    ops.npatch(detail="CAMERA", camera=near.name)
    close_up = len(obj.data.polygons)
    near.name = "Renamed"
    ops.rebuild()
    assert len(obj.data.polygons) == close_up and scenes.borders(obj.data) == 0
    bpy.data.objects.remove(near)
    ops.rebuild()
    assert len(obj.data.polygons) < close_up / 30


def halves(kind):
    """Two objects, with transforms of their own, that share a border of eight edges."""
    if kind == "cap":
        bpy.ops.mesh.primitive_cylinder_add(vertices=8)
    else:
        bpy.ops.mesh.primitive_uv_sphere_add(segments=8, ring_count=6)
    lower = bpy.context.object
    upper = scenes.duplicate(lower, linked=False)
    for obj in lower, upper:
        scenes.delete_faces(
            obj.data, [f.index for f in obj.data.polygons if (f.center.z > 0.01) == (obj == lower)]
        )
        obj.data.shade_smooth()
    if kind == "normals":
        upper.data.normals_split_custom_set_from_vertices([v.normal for v in upper.data.vertices])
    upper.data.transform(Matrix.Translation((-5, 0, 0)))
    upper.location.x = 5
    scenes.select(lower, upper)
    return lower, upper


def rim(obj):
    mesh = bmesh.new()
    mesh.from_mesh(obj.data)
    return np.array([obj.matrix_world @ vertex.co for vertex in mesh.verts if vertex.is_boundary])


@pytest.mark.parametrize("kind", ["alike", "cap", "normals"])
@pytest.mark.parametrize("together", [True, False])
def test_objects_that_share_a_border_still_meet(kind, together):
    parts = halves(kind)
    for chosen in [parts] if together else zip(parts):
        scenes.select(*chosen)
        ops.npatch()
    assert farthest(*map(rim, parts)) < 1e-5
    assert (np.hypot(*rim(parts[0])[:, :2].T).min() > 0.99) == (kind == "alike")


@pytest.mark.parametrize("detail", ["AUTO", "TOLERANCE", "BUDGET"])
def test_objects_of_unequal_size_and_detail_still_meet(detail):
    lower, upper = halves("alike")
    for vertex in lower.data.vertices:
        vertex.co.z *= 30 if vertex.co.z < -0.9 else 1
    ops.npatch(detail=detail, triangles=2000)
    assert max(farthest(rim(lower), rim(upper)), farthest(rim(upper), rim(lower))) < 1e-5
    assert (len(rim(lower)) == 8) == (detail == "BUDGET")


def triangles(obj):
    return len(obj.data.loop_triangles)


def test_one_budget_is_shared_by_error_in_the_world():
    small, large = scenes.ball("Small"), scenes.ball("Large", location=(9, 0, 0))
    twin, large.scale = scenes.duplicate(large, linked=True), (4, 4, 4)
    twin.scale = large.scale
    bpy.ops.mesh.primitive_cube_add(size=50)
    scenes.select(*(objects := [small, large, twin, cube := bpy.context.object]))
    ops.npatch(triangles=9000)
    counts = list(map(triangles, objects))
    assert 0.98 * 9000 <= sum(counts) <= 9000 and triangles(cube) == 12 and twin.data == large.data
    assert 2.5 < triangles(large) / triangles(small) < 6  # Four times the size takes four times as many.
    scenes.select(small)
    ops.rebuild()
    assert list(map(triangles, objects)) == counts


def test_the_first_click_keeps_duplicates_of_any_size_linked():
    twin = scenes.duplicate(ball := scenes.ball(), linked=True)
    twin.scale = 3, 2, 1
    scenes.select(ball, twin)
    ops.npatch()
    assert twin.data == ball.data


def test_a_budget_below_the_original_is_refused():
    before = triangles(ball := scenes.ball())
    with pytest.raises(RuntimeError, match=f"{before} already: raise Triangles"):
        ops.npatch(triangles=before - 1)
    assert not recipe_of(ball)


def test_the_first_click_leaves_flat_faces_whole_and_segments_cut_them_all():
    bpy.ops.mesh.primitive_cube_add()
    for settings, faces in ({}, 6), ({"segments": 4}, 96), ({"detail": "AUTO", "segments": 4}, 6):
        ops.npatch(**settings)
        assert len(bpy.context.object.data.polygons) == faces


def test_faces_with_no_width_leave_the_shading_alone():
    bpy.ops.mesh.primitive_cylinder_add(vertices=16, depth=8)
    data, mesh = bpy.context.object.data, bmesh.new()
    mesh.from_mesh(data)
    bmesh.ops.inset_individual(mesh, faces=[face for face in mesh.faces if len(face.verts) > 4])
    bmesh.ops.triangulate(mesh, faces=mesh.faces)
    mesh.to_mesh(data)
    data.shade_smooth()
    ops.npatch(segments=4)
    walls = [face for face in data.polygons if face.area > 1e-3 and abs(face.normal.z) < 0.1]
    loops = [data.loops[number] for face in walls for number in face.loop_indices]
    corners = [
        (data.vertices[loop.vertex_index].co, data.corner_normals[loop.index].vector) for loop in loops
    ]
    assert len(corners) == 16 * 2 * 16 * 3
    assert max((normal - place.xy.to_3d()).length for place, normal in corners) < 0.03
    assert min(place.xy.length for place, _ in corners) > 0.999  # Its flats are at 0.981.


def test_displaced_objects_that_share_a_border_still_meet():
    parts = halves("alike")
    ops.displace(detail="UNIFORM")
    assert farthest(*map(rim, parts)) < 1e-5


def test_a_chain_of_levels():
    obj = scenes.character()
    ops.npatch(segments=8)
    ops.make_lods(levels=5)
    levels = [bpy.data.objects[f"Hero_LOD{number}"] for number in range(5)]
    assert levels[0] == obj and len(scenes.scene_meshes()) == 5
    assert [len(level.data.polygons) for level in levels] == [5120, 1280, 320, 80, 20]
    assert all(level.parent == obj.parent and level.data.shape_keys.animation_data.action for level in levels)
    assert [level.visible_get() for level in levels] == [True, False, False, False, False]

    ops.edit_original()
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.subdivide()
    ops.finish_editing()
    assert [len(level.data.polygons) for level in levels] == [20480, 5120, 1280, 320, 80]


def test_making_levels_again_brings_them_up_to_date():
    scenes.ball("Ball_LOD1")
    first = scenes.ball()
    scenes.select(first, scenes.duplicate(first, linked=True))
    ops.make_lods(segments=8, levels=4, group=False)
    assert len({obj.data for obj in bpy.data.objects}) == 5 and not any(
        o.name.endswith(".001") for o in bpy.data.objects
    )
    scenes.select(first)
    ops.npatch(segments=2)
    first.scale = 2, 2, 2
    bpy.ops.object.transform_apply()
    first.modifiers.new("Thick", "SOLIDIFY")
    ops.make_lods(levels=2)
    (coarser,) = (obj for obj in bpy.data.objects if recipe_of(obj) and obj.facetry.finest == first)
    assert scenes.positions(coarser.data).max() == pytest.approx(2) and coarser.modifiers.keys() == ["Thick"]


@pytest.mark.parametrize("size", [2, 0.25])
def test_a_mirror_merges_nothing_new(size):
    bpy.ops.mesh.primitive_monkey_add(size=size)
    obj, mesh = bpy.context.object, bmesh.new()
    mesh.from_mesh(obj.data)
    bmesh.ops.delete(mesh, geom=[v for v in mesh.verts if v.co.x < -1e-4])
    mesh.to_mesh(obj.data)
    obj.data.shade_smooth()
    obj.modifiers.new("Mirror", "MIRROR")
    before = scenes.borders(scenes.evaluated(obj))
    ops.npatch(segments=16)
    assert scenes.borders(scenes.evaluated(obj)) == 16 * before


def test_levels_made_after_a_restore_replace_the_old_ones():
    scenes.ball()
    ops.make_lods(segments=4)
    ops.restore_original()
    ops.make_lods()
    assert bpy.data.objects.keys() == ["Ball", "Ball_LOD0", "Ball_LOD1", "Ball_LOD2"]


def test_levels_by_tolerance_get_coarser():
    scenes.ball()
    ops.npatch(detail="TOLERANCE")
    ops.make_lods()
    counts = [len(bpy.data.objects[f"Ball_LOD{number}"].data.polygons) for number in range(3)]
    assert counts[0] > 2 * counts[1] > 4 * counts[2]


def test_an_oversized_request_leaves_the_object_as_it_was():
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=300, y_subdivisions=300)
    with pytest.raises(RuntimeError, match=r"368,640,000 faces .* lower Segments"):
        ops.npatch(segments=64)
    assert len(bpy.context.object.data.polygons) == 90_000 and not recipe_of(bpy.context.object)


@pytest.mark.parametrize("detail", ["UNIFORM", "TOLERANCE"])
@pytest.mark.parametrize("name", ["Fox.glb", "featuretype.stl", "spot_control_mesh.obj", "fandisk.obj"])
def test_real_solids_come_out_closed(name, detail):
    (obj,) = scenes.imported(name)
    before = scenes.positions(obj.data)
    ops.npatch(segments=3, detail=detail)
    after = scenes.positions(obj.data)
    assert scenes.borders(obj.data) == 0 and scenes.is_valid(obj.data)
    assert farthest(before, after[: len(before)]) < 1e-6


def test_a_real_machined_part_keeps_its_size():
    (obj,) = scenes.imported("featuretype.stl")

    def volume():
        mesh = bmesh.new()
        mesh.from_mesh(obj.data)
        return mesh.calc_volume()

    before = volume()
    ops.npatch()
    assert volume() == pytest.approx(before, rel=1e-3)


def test_a_real_bevelled_box_does_not_balloon():
    truck = scenes.imported("CesiumMilkTruck.glb")
    before = [np.ptp(scenes.positions(obj.data), axis=0) for obj in truck]
    ops.npatch()
    np.testing.assert_allclose(
        [np.ptp(scenes.positions(obj.data), axis=0) for obj in truck], before, rtol=0.015
    )


def test_a_real_non_manifold_mesh_passes_through():
    (obj,) = scenes.imported("beetle.obj")
    ops.npatch(segments=4)
    assert len(obj.data.polygons) == 2053 * 16 and scenes.borders(obj.data) == 296 * 4
    assert scenes.is_valid(obj.data)


def through_gltf(tmp_path):
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "smooth.glb"))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "smooth.glb"))


def test_a_real_character_still_animates_after_gltf(tmp_path):
    def walking_leg():
        rig = next(obj for obj in bpy.data.objects if obj.pose)
        rig.animation_data.action = next(a for a in bpy.data.actions if a.name.startswith("Walking_A"))
        for slot in getattr(rig.animation_data.action, "slots", ()):
            rig.animation_data.action_slot = slot
        for frame in 1, 12:
            bpy.context.scene.frame_set(frame)
            yield scenes.positions(scenes.evaluated(bpy.data.objects["Knight_LegLeft"]))

    scenes.imported("KayKit_Knight.glb")
    for action in [a for a in bpy.data.actions if not a.name.startswith("Walking_A")]:
        bpy.data.actions.remove(action)
    before = list(walking_leg())
    ops.npatch(segments=2)
    through_gltf(tmp_path)
    after = list(walking_leg())
    assert farthest(*before) > 0.05 and len(after[0]) > 2 * len(before[0])
    assert max(map(farthest, before, after)) < 1e-3


def test_real_shape_keys_still_morph_after_gltf(tmp_path):
    def keys():
        data = scenes.scene_meshes()[0].data
        return [scenes.column(key.data, "co", 3) for key in data.shape_keys.key_blocks]

    scenes.imported("MorphStressTest.gltf")
    before = keys()
    ops.npatch(segments=2)
    through_gltf(tmp_path)
    assert len(keys()) == 9 and max(map(farthest, before, keys())) < 1e-4
    assert farthest(keys()[3], keys()[0]) > 0.1 and scenes.scene_meshes()[0].data.shape_keys.animation_data


def test_linked_duplicates_stay_joined_on_the_sides_where_the_first_has_no_neighbour():
    """Three lengths of a gutter, whose curve needs fewer segments than a shared border gets."""
    turns = np.radians(np.arange(-40, 41, 10))
    points = [(np.sin(turn), y, -np.cos(turn)) for y in np.linspace(0, 1, 5) for turn in turns]
    faces = [(n, n + 1, n + 10, n + 9) for n in range(35) if n % 9 < 8]
    (data := bpy.data.meshes.new("Gutter")).from_pydata(points, [], faces)
    data.shade_smooth()
    lengths = [bpy.data.objects.new(name, data) for name in "ABC"]
    for y, obj in enumerate(lengths):
        bpy.context.collection.objects.link(obj)
        obj.location.y = y
    scenes.select(*lengths)
    ops.npatch()
    points = scenes.positions(lengths[0].data)
    near, far = (points[np.abs(points[:, 1] - y) < 1e-4] * (1, 0, 1) for y in (0, 1))
    assert len(near) > 9 and max(farthest(near, far), farthest(far, near)) < 1e-5


@pytest.mark.parametrize(
    ("radius", "seed", "is_triangulated", "settings"),
    [
        (0.03, 2, False, NPatchSettings()),
        *((radius, 0, True, NPatchSettings(detail="UNIFORM", segments=7)) for radius in (0.1, 0.03, 0.005)),
    ],
)
def test_a_crooked_blade_does_not_pass_through_itself(radius, seed, is_triangulated, settings):
    blade = shapes.lathe([(radius * 0.6**z, z) for z in range(5)], 4)
    crooks = np.repeat(np.random.default_rng(seed).normal(size=(5, 3)) * [0.15, 0.15, 0.1], 4, axis=0)
    blade = replace(blade, positions=np.float32(blade.positions * [1 / 8, 1, 1] + crooks))
    blade = triangulate(blade) if is_triangulated else blade
    result = npatch(blade, settings)
    tree = BVHTree.FromPolygons(
        result.positions.tolist(), result.corner_verts[loop_triangles(result)].tolist()
    )
    assert (
        not tree.overlap(tree)
        and result.triangle_count > (8 if is_triangulated else 1) * blade.triangle_count
    )
