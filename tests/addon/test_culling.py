import bpy
import numpy as np
import pytest
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from support import scenes


def cube(**placement):
    bpy.ops.mesh.primitive_cube_add(**placement)
    return bpy.context.object


def selected_faces(obj):
    return [face.index for face in obj.data.polygons if face.select]


def test_no_face_that_a_ray_reaches_is_culled():
    bpy.ops.mesh.primitive_monkey_add()
    monkey, eye = bpy.context.object, scenes.camera()
    bpy.ops.facetry.cull_hidden()
    tree = BVHTree.FromObject(monkey, bpy.context.evaluated_depsgraph_get())
    targets = np.random.default_rng(0).uniform(-1.3, 1.3, (40_000, 3))
    reached = {tree.ray_cast(eye.location, Vector(target) - eye.location)[2] for target in targets} - {None}
    assert not reached & set(selected_faces(monkey)) and len(reached) + len(selected_faces(monkey)) > 460


def test_a_face_that_any_copy_or_any_frame_shows_is_kept():
    box = cube()
    scenes.camera((0, 0, 20))
    bpy.ops.facetry.cull_hidden()
    assert selected_faces(box) == [0, 1, 2, 3, 4]
    mirror = box.modifiers.new("Mirror", "ARRAY")
    mirror.relative_offset_displace.x = 2
    bpy.ops.facetry.cull_hidden()
    assert selected_faces(box) == [1, 2, 3, 4] and "facetry_face" not in box.data.attributes
    scenes.duplicate(box, linked=True).location.y = 3
    bpy.ops.facetry.cull_hidden()
    assert selected_faces(box) == [1, 2, 4]
    for frame, box.rotation_euler.y in (1, 0), (2, np.pi):
        box.keyframe_insert("rotation_euler", frame=frame)
    bpy.context.scene.frame_end = 2
    for obj in scenes.scene_meshes():
        obj.modifiers.clear()
        obj.location.x = 3
    bpy.ops.facetry.cull_hidden(mode="ANIMATION", action="DELETE")
    assert len(box.data.polygons) == 5


@pytest.mark.parametrize("mode", ["CAMERA", "OUTSIDE"])
def test_a_clear_material_hides_nothing(mode):
    inner, outer = scenes.ball(radius=0.5), cube()
    scenes.camera()
    bpy.ops.facetry.cull_hidden(mode=mode, elements="OBJECTS")
    assert bpy.context.selected_objects == [inner]
    outer.data.materials.append(glass := bpy.data.materials.new("Glass"))
    glass.use_nodes = True
    glass.node_tree.nodes["Principled BSDF"].inputs["Transmission Weight"].default_value = 1
    bpy.ops.facetry.cull_hidden(mode=mode, elements="OBJECTS")
    assert not bpy.context.selected_objects


def test_a_mask_can_be_switched_off_and_a_hidden_parent_is_not_deleted():
    box, parent, lone = cube(), scenes.ball("Parent", radius=0.1), scenes.ball(radius=0.2).name
    box.parent = parent
    scenes.camera()
    bpy.ops.facetry.cull_hidden(elements="OBJECTS", action="DELETE")
    assert lone not in bpy.data.objects and parent.hide_render
    bpy.ops.facetry.cull_hidden(action="MASK")
    assert (len(scenes.evaluated(box).polygons), len(box.data.polygons)) == (3, 6)
    scenes.camera((0, 0, -9))
    bpy.ops.facetry.cull_hidden(action="MASK")
    assert [face.normal.z for face in scenes.evaluated(box).polygons] == [-1]


def test_deleting_never_changes_what_modifiers_make():
    smooth, holed, cutter = cube(location=(-2, 0, 0)), cube(), cube(location=(0, 0, 1), size=1)
    smooth.modifiers.new("Smooth", "SUBSURF")
    holed.modifiers.new("Hole", "BOOLEAN").object = cutter
    scenes.camera()
    before = {tuple(point) for point in scenes.positions(scenes.evaluated(smooth))}
    bpy.ops.facetry.cull_hidden(action="DELETE")
    assert {tuple(point) for point in scenes.positions(scenes.evaluated(smooth))} <= before
    assert [len(obj.data.polygons) for obj in (smooth, holed, cutter)] == [6, 6, 6]


@pytest.mark.parametrize("action", ["MASK", "DELETE"])
@pytest.mark.parametrize("normals", ["smooth", "sharp equator", "custom"])
def test_culling_leaves_the_shading_of_what_is_seen(normals, action):
    def front_normals():
        data = scenes.evaluated(ball)
        return scenes.normals(data).reshape(-1, 3, 3)[[face.normal.z > 0.1 for face in data.polygons]]

    ball = scenes.ball()
    ball.data.shade_smooth()
    points = scenes.positions(ball.data)
    if normals == "custom":
        ball.data.normals_split_custom_set_from_vertices([Vector(p * (1, 2, 3)).normalized() for p in points])
    for edge in ball.data.edges if normals == "sharp equator" else ():
        edge.use_edge_sharp = all(abs(points[end, 2]) < 1e-4 for end in edge.vertices)
    scenes.camera((0, 0, 50))
    before = front_normals()
    bpy.ops.facetry.cull_hidden(action=action)
    np.testing.assert_allclose(front_normals(), before, atol=1e-3)
    is_refused = (normals, action) == ("custom", "MASK") and bpy.app.version < (4, 5)
    left = 80 if is_refused else 40 if normals == "sharp equator" else 60
    assert len(scenes.evaluated(ball).polygons) == left


def test_deleting_faces_keeps_shape_keys_and_where_textures_lie():
    box = cube()
    box.shape_key_add()
    box.shape_key_add(name="Tall").data[1].co.z = 5
    box.data.shape_keys.key_blocks["Tall"].value = 0
    scenes.camera((0, 0, 9))
    bpy.ops.facetry.cull_hidden(action="DELETE")
    assert sorted(point.co.z for point in box.data.shape_keys.key_blocks["Tall"].data) == [1, 1, 1, 5]
    assert (*box.data.texspace_location, *box.data.texspace_size) == (0, 0, 0, 1, 1, 1)


def test_a_face_that_hair_grows_on_is_not_deleted():
    box = cube()
    bpy.ops.object.curves_empty_hair_add()
    scenes.camera()
    bpy.ops.facetry.cull_hidden(action="DELETE")
    assert len(scenes.evaluated(box).polygons) == 6


def test_a_face_that_an_unselected_copy_shows_is_kept():
    shown = cube()
    scenes.camera()
    scenes.duplicate(shown, linked=True).location.z = 500
    bpy.ops.facetry.cull_hidden(only_selected=True)
    assert len(selected_faces(shown)) == 3


@pytest.mark.parametrize("elements", ["OBJECTS", "FACES"])
@pytest.mark.parametrize("sharing", ["object", "collection", "instance"])
def test_culling_deletes_nothing_from_another_scene(sharing, elements):
    scenes.in_view()
    hidden, other, group = (
        scenes.ball("Hidden", radius=0.2),
        bpy.data.scenes.new("Other"),
        bpy.data.collections.new("Props"),
    )
    bpy.context.scene.collection.objects.unlink(hidden)
    bpy.context.scene.collection.children.link(group)
    group.objects.link(hidden)
    if sharing == "instance":
        (holder := bpy.data.objects.new("Holder", None)).instance_collection = group
        other.collection.objects.link(holder)
    elif sharing == "object":
        other.collection.objects.link(hidden)
    else:
        other.collection.children.link(group)
    bpy.ops.facetry.cull_hidden(elements=elements, action="DELETE")
    assert len(hidden.data.polygons) == 80 and not hidden.hide_render
    assert ("Hidden" in group.objects) == (sharing != "object" or elements == "FACES")


@pytest.mark.parametrize(("shell", "left"), [("solid", 0), ("inward", 80), ("round the camera", 80)])
def test_what_is_in_a_room_is_not_enclosed(shell, left):
    ball, box = scenes.ball(), cube(size=9)
    scenes.camera((0, -3 if shell == "round the camera" else -30, 0))
    if shell == "inward":
        box.data.flip_normals()
    bpy.ops.facetry.cull_hidden(mode="OUTSIDE", action="DELETE")
    assert len(ball.data.polygons) == left


def test_a_camera_that_sees_nothing_is_refused():
    box = cube(location=(0, 0, 50))
    scenes.camera((0, 0, 20))
    with pytest.raises(RuntimeError, match="nothing in the camera's view"):
        bpy.ops.facetry.cull_hidden(action="DELETE")
    assert len(box.data.polygons) == 6
