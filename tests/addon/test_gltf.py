"""What Blender's own glTF exporter writes at its defaults, and what the command line does."""

import json
import struct

import bpy
import numpy as np
import pytest

import facetry
from facetry.addon import cli
from support import scenes
from support.data import public_file

ops = bpy.ops.facetry


@pytest.fixture(autouse=True)
def no_hook_fails(capfd):
    """The exporter catches what a hook raises, logs it and goes on."""
    yield
    assert "Extension hook" not in "".join(capfd.readouterr())


def blender_s_own(path, **options):
    bpy.ops.export_scene.gltf(filepath=str(path), **options)


def command_line(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(blend := path.with_suffix(".blend")))
    assert cli.run(["rebuild", str(blend), str(path)]) == 0


either_way = pytest.mark.parametrize("export", [blender_s_own, command_line])


def document(path):
    contents = path.read_bytes()
    return json.loads(contents[20 : 20 + struct.unpack("<I", contents[12:16])[0]])


def meshes_in(path):
    return sorted(node["name"] for node in document(path).get("nodes", ()) if "mesh" in node)


def boxes(names, frame):
    bpy.context.scene.frame_set(frame)
    objects = (bpy.data.objects[name] for name in names)
    placed = (np.array([obj.matrix_world @ v.co for v in obj.data.vertices]) for obj in objects)
    return [(points.min(axis=0), points.max(axis=0)) for points in placed]


def patch():
    ops.add_patch()
    return bpy.context.object.parent


def sketch():
    source = scenes.cage()
    ops.terrain_from_mesh(levels=1, sea="ON")
    return source


def voxels():
    source = scenes.ball()
    ops.voxelize(resolution=4)
    return source


@either_way
@pytest.mark.parametrize("make", [patch, sketch, voxels])
@pytest.mark.parametrize("moves", [False, True])
def test_results_and_children_arrive_in_place_without_their_sources(export, make, moves, tmp_path):
    source = make()
    scenes.ball("Child", location=(0, 2, 1)).parent = source
    source.rotation_euler, source.scale = (0.3, 0, 1), (2, 2, 2)
    for frame in (1, 9)[: 1 + moves]:
        source.location.x = frame
        if moves:
            source.keyframe_insert("location", frame=frame)
    bpy.context.scene.frame_set(1)
    names = sorted(obj.name for obj in scenes.scene_meshes() if obj != source)
    following = [name for name in names if "Voxels" not in name]
    expected = [boxes(following, frame) for frame in (9, 1)]
    export(path := tmp_path / "a.glb")
    assert meshes_in(path) == names
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.import_scene.gltf(filepath=str(path))
    np.testing.assert_allclose([boxes(following, frame) for frame in (9, 1)], expected, atol=1e-4)


@either_way
def test_every_level_is_written_and_no_original_is(export, tmp_path):
    scenes.ball()
    ops.make_lods(segments=4)
    ops.edit_original()
    export(tmp_path / "a.glb")
    assert meshes_in(tmp_path / "a.glb") == ["Ball_LOD0", "Ball_LOD1", "Ball_LOD2"]


def test_a_level_0_that_was_deleted_is_not_written(tmp_path):
    scenes.ball()
    ops.make_lods(levels=2)
    bpy.ops.object.delete()
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "a.glb"))
    assert meshes_in(tmp_path / "a.glb") == ["Ball_LOD1"]


@either_way
def test_a_rigged_source_with_a_child_leaves_no_skin_or_morph_behind(export, tmp_path):
    hero = scenes.character()
    ops.voxelize(resolution=4)
    scenes.ball("Hat").parent = hero
    export(path := tmp_path / "a.glb")
    assert meshes_in(path) == ["Hat", "Hero Voxels"] and "animations" not in document(path)
    assert [node["name"] for node in document(path)["nodes"] if "skin" in node] == ["Hero Voxels"]


@either_way
def test_a_source_s_instances_are_left_out_too(export, tmp_path):
    ball, group = scenes.ball(), bpy.data.collections.new("Props")
    ball.users_collection[0].objects.unlink(ball)
    group.objects.link(ball)
    bpy.ops.object.collection_instance_add(collection="Props")
    ops.voxelize(resolution=4)
    export(tmp_path / "a.glb")
    assert meshes_in(tmp_path / "a.glb") == ["Props Voxels"]


def test_a_script_that_loads_the_factory_settings_still_gets_no_source(tmp_path):
    if facetry.__name__ != "facetry":
        pytest.skip("the factory settings would disable an extension")
    bpy.ops.wm.read_factory_settings(use_empty=True)
    voxels()
    blender_s_own(tmp_path / "a.glb")
    assert meshes_in(tmp_path / "a.glb") == ["Ball Voxels"]


def test_a_source_is_written_when_it_is_asked_for_and_the_scene_never_changes(tmp_path):
    source, result, path = voxels(), bpy.context.object, tmp_path / "a.glb"
    before = scenes.everything()
    for chosen, expected in ([source], ["Ball"]), ([source, result], ["Ball Voxels"]):
        scenes.select(*chosen)
        blender_s_own(path, use_selection=True)
        assert meshes_in(path) == expected
    assert scenes.everything() == before
    source.hide_render = False
    blender_s_own(path)
    assert meshes_in(path) == ["Ball", "Ball Voxels"]


@pytest.mark.parametrize(("preset", "is_y_up"), [("ISLAND", True), ("PLANET", False)])
def test_land_is_matt_and_water_glossy_and_both_have_their_colours(preset, is_y_up, tmp_path):
    def colours_by_place(data):
        layer, points = data.color_attributes[0], scenes.positions(data)
        if layer.domain == "CORNER":
            points = points[scenes.column(data.loops, "vertex_index", dtype=np.int32)]
        return points, scenes.column(layer.data, "color", 4)

    ops.add_terrain(preset=preset, levels=5)
    ops.add_water(rivers=1)
    own = {obj.name: colours_by_place(obj.data) for obj in scenes.scene_meshes() if obj.data.polygons}
    blender_s_own(tmp_path / "a.glb", export_yup=is_y_up)
    bpy.data.batch_remove(bpy.data.objects)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "a.glb"))
    assert len(own) >= 2 + is_y_up
    for name, (points, colours) in own.items():
        copy = bpy.data.objects[name].data
        places, found = colours_by_place(copy)
        places = places if is_y_up else places[:, [0, 2, 1]] * (1, 1, -1)
        at = dict(zip(map(tuple, points.tolist()), colours, strict=True))
        np.testing.assert_allclose(found, [at[tuple(place)] for place in places.tolist()], atol=0.01)
        inputs = copy.materials[0].node_tree.nodes["Principled BSDF"].inputs
        finish = inputs["Roughness"].default_value, inputs["Specular IOR Level"].default_value
        assert finish == pytest.approx((0.9, 0) if name == preset.title() else (0.1, 0.5))


@pytest.mark.parametrize("name", ["a.glb", "a.gltf"])
def test_animations_keep_their_order_through_a_command(name, tmp_path):
    path = tmp_path / name
    assert cli.run(["npatch", str(public_file("Fox.glb")), str(path)]) == 0
    clips = (document(path) if name == "a.glb" else json.loads(path.read_bytes()))["animations"]
    assert [clip["name"].partition("_")[0] for clip in clips] == ["Survey", "Walk", "Run"]
    assert bpy.ops.import_scene.gltf(filepath=str(path)) == {"FINISHED"}
