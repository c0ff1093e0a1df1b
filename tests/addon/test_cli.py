import re
import signal

import bpy
import numpy as np
import pytest

from facetry.addon import cli
from facetry.addon.blender.images import read_image
from facetry.addon.catalogue import COMMANDS
from facetry.addon.cli import formats as files
from facetry.core.formats.png import write_png
from support import scenes

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.obj").write_text(TRIANGLE)

    def command(line):
        capfd.readouterr()
        code = cli.run(line.split())
        printed = capfd.readouterr()
        lines = (printed.err or printed.out).splitlines()
        return code, [
            line for line in lines if not line.startswith("Blender ")
        ]  # Its banner is flushed late.

    return command


def faces_in(path):
    files.open_model(path)
    return sum(len(obj.data.polygons) for obj in scenes.scene_meshes())


@pytest.mark.parametrize("extension", [".obj", ".stl", ".ply", ".glb", ".gltf", ".fbx", ".blend", ".GLB"])
def test_each_format_is_written_and_read(run, tmp_path, extension):
    assert run(f"npatch a.obj b{extension} --segments 2") == (0, [f"b{extension}: 4 faces on 1 object"])
    assert run(f"npatch b{extension} c.obj --segments 3")[0] == 0
    assert faces_in(tmp_path / "c.obj") == (9 if extension == ".blend" else 36)
    assert not list(tmp_path.glob(".facetry*"))


def test_many_inputs_go_to_a_folder_and_a_bad_one_stops_no_other(run, tmp_path):
    (tmp_path / "bad.glb").write_text("not a model")
    (tmp_path / "b.obj").write_text(TRIANGLE)
    code, (line,) = run("npatch a.obj bad.glb b.obj out --format STL --detail uniform --crease-angle 45")
    assert code == 1 and line.startswith("facetry: bad.glb could not be read")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.stl", "b.stl"]


def test_only_the_named_objects_are_smoothed(run, tmp_path):
    scenes.ball("A"), scenes.ball("B")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "two.blend"))
    assert run("npatch two.blend one.blend --object A")[0] == 0
    assert faces_in(tmp_path / "one.blend") == 1280 + 80


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("npatch a.obj a.obj", 2, "inputs are never overwritten"),
        ("npatch a.obj .", 2, "inputs are never overwritten"),
        ("npatch a.obj x/a.obj out", 2, "would be written twice"),
        ("npatch a.obj a.obj b.obj", 2, "must be a folder"),
        ("npatch a.obj b.xyz", 2, "must end in one of"),
        ("npatch a.obj b.obj --segments 65", 2, "Segments must be a whole number from 1 to 64"),
        ("npatch a.obj b.obj --segments many", 2, "invalid int value"),
        ("npatch a.obj b.obj --size-limit nan", 2, "invalid gigabytes value"),
        ("npatch a.obj b.obj --size 1024", 2, "unrecognized arguments: --size"),
        ("polish a.obj b.obj", 2, "invalid choice"),
        ("npatch missing.obj b.obj", 1, "missing.obj: there is no such file"),
        ("npatch a.obj b.obj --object Z", 1, "no object named 'Z'"),
        ("npatch a.obj b.obj --segments 4 --size-limit 1e-7", 1, "lower Segments"),
        ("npatch a.obj a.obj/b.obj", 1, "could not be written"),
        ("rebuild a.obj b.obj", 1, "nothing in it that rebuild can work on"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(run, tmp_path, line, code, message):
    found, (printed,) = run(line)
    assert found == code and message in printed
    assert [path.name for path in tmp_path.iterdir()] == ["a.obj"]
    assert (tmp_path / "a.obj").read_text() == TRIANGLE


def test_a_file_that_an_input_uses_is_not_overwritten(run, tmp_path):
    run("npatch a.obj hero.gltf")
    (tmp_path / "hero.gltf").rename(tmp_path / "low.gltf")
    before = (tmp_path / "hero.bin").read_bytes()
    code, (line,) = run("npatch low.gltf hero.gltf --segments 4")
    assert code == 1 and "hero.bin is never overwritten, as low.gltf uses it" in line
    assert (tmp_path / "hero.bin").read_bytes() == before and not (tmp_path / "hero.gltf").exists()


@pytest.mark.parametrize("extension", [".glb", ".fbx"])
def test_modifiers_and_shape_keys_both_reach_the_file(run, tmp_path, extension):
    scenes.character().modifiers.new("Twice", "ARRAY")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "hero.blend"))
    assert run(f"npatch hero.blend hero{extension} --segments 2")[0] == 0
    assert faces_in(tmp_path / f"hero{extension}") == 2 * 320
    (obj,) = scenes.scene_meshes()
    tall, basis = (scenes.column(obj.data.shape_keys.key_blocks[name].data, "co", 3) for name in ("tall", 0))
    assert abs(tall - basis).max() == pytest.approx(1, abs=0.01) and "top" in obj.vertex_groups


def test_every_level_is_written_and_no_cage_is(run, tmp_path):
    scenes.ball()
    bpy.ops.facetry.make_lods(segments=4)
    bpy.ops.facetry.edit_original()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "chain.blend"))
    assert run("npatch chain.blend chain.obj --segments 5")[0] == 0
    assert faces_in(tmp_path / "chain.obj") == 80 * (25 + 4 + 1)


def test_help_lists_the_settings(run):
    code, lines = run("npatch --help")
    assert code == 0 and "--crease-angle DEGREES" in "\n".join(lines)


def test_an_existing_output_is_replaced_only_when_asked(run, tmp_path):
    (tmp_path / "b.obj").write_text(TRIANGLE)
    code, (line,) = run("npatch a.obj b.obj")
    assert code == 1 and "add --overwrite" in line and (tmp_path / "b.obj").read_text() == TRIANGLE
    assert run("npatch a.obj b.obj --segments 4 --overwrite")[0] == 0 and faces_in(tmp_path / "b.obj") == 16
    assert not list(tmp_path.glob(".facetry*"))


def test_a_file_beside_the_output_is_replaced_only_when_asked(run, tmp_path):
    (tmp_path / "b.bin").write_text("mine")
    code, (line,) = run("npatch a.obj b.gltf")
    assert code == 1 and "b.bin exists already" in line and not (tmp_path / "b.gltf").exists()


@pytest.mark.parametrize("flag", ["", "--overwrite"])
@pytest.mark.parametrize("user", ["crate.obj", "later.obj", "later.blend"])
def test_a_thumbnail_never_replaces_a_texture(run, tmp_path, flag, user):
    write_png(texture := tmp_path / "crate.png", np.ones((2, 2)))
    (tmp_path / "crate.obj").write_text(TRIANGLE)
    if user.endswith(".obj"):
        (tmp_path / user).write_text(f"mtllib wood.mtl\nusemtl wood\n{TRIANGLE}")
        (tmp_path / "wood.mtl").write_text("newmtl wood\nmap_Kd crate.png\n")
    else:
        scenes.textured(scenes.ball(), [1] * 4).node_tree.nodes["Image Texture"].image = bpy.data.images.load(
            str(texture)
        )
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / user))
    before = texture.read_bytes()
    code, (line,) = run(f"render {' '.join(dict.fromkeys(['crate.obj', user]))} . --supersampling 1 {flag}")
    assert code == 1 and "crate.png" in line and texture.read_bytes() == before


def test_a_side_file_never_replaces_an_input(run, tmp_path):
    write_png(heights := tmp_path / "a_normal.png", np.eye(9))
    before = heights.read_bytes()
    code, (line,) = run("export_heightmap a_normal.png a.raw --normal-map --overwrite")
    assert code == 1 and "it is an input" in line
    assert heights.read_bytes() == before and not (tmp_path / "a.raw").exists()


def test_a_blend_file_keeps_its_relative_paths(run, tmp_path):
    write_png(tmp_path / "wood.png", np.ones((2, 2)))
    scenes.textured(scenes.ball(), [1] * 4).node_tree.nodes["Image Texture"].image = bpy.data.images.load(
        str(tmp_path / "wood.png")
    )
    bpy.data.images["wood.png"].filepath_raw = "//wood.png"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "in.blend"), relative_remap=False)
    assert run("npatch in.blend out/")[0] == 0
    files.open_model(tmp_path / "out/in.blend")
    assert bpy.data.images["wood.png"].size[:] == (2, 2) and len(list((tmp_path / "out").iterdir())) == 1


def test_ctrl_c_stops_the_whole_command_with_one_line(run, tmp_path):
    def interrupt(*_):
        bpy.app.handlers.load_post.remove(interrupt)
        signal.raise_signal(signal.SIGINT)

    (tmp_path / "b.obj").write_text(TRIANGLE)
    bpy.app.handlers.load_post.append(bpy.app.handlers.persistent(interrupt))
    code, lines = run("npatch a.obj b.obj out/")
    assert (code, lines) == (130, ["facetry: interrupted"]) and not list((tmp_path / "out").iterdir())


def test_a_baked_texture_is_written_beside_an_obj(run, tmp_path):
    assert run("bake_texture a.obj out/ --size 8")[0] == 0
    files.open_model(tmp_path / "out/a.obj")
    assert [image.size[:] for image in bpy.data.images] == [(8, 8)]


@pytest.mark.parametrize("name", ["b.step", "b.obj"])
@pytest.mark.parametrize("entry", [e for e in COMMANDS if e.makes in ("FILE", "IMAGE")], ids=lambda e: e.name)
def test_no_exporter_writes_under_another_format_s_name(run, tmp_path, entry, name):
    code, (line,) = run(f"{entry.name} a.obj {name}")
    assert code == 2 and f"must end in {entry.extensions[0]}" in line
    bpy.ops.facetry.add_patch()
    if entry.name == "export_vox":
        bpy.ops.facetry.voxelize(resolution=2)
    if entry.name == "export_scatter":
        bpy.ops.facetry.scatter(preset="ROCKS", count=2)
    with pytest.raises(RuntimeError, match=f"must end in {entry.extensions[0]}"):
        getattr(bpy.ops.facetry, entry.name)(filepath=str(tmp_path / name))
    assert [path.name for path in tmp_path.iterdir()] == ["a.obj"]


def test_an_exporter_writes_its_own_format_into_a_folder(run, tmp_path):
    assert run("add_patch a.blend")[0] == run("export_patches a.blend out/")[0] == 0
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["a.bpt"]


@pytest.mark.parametrize(
    ("source", "flag", "system", "length"),
    [
        ("a.obj", "", "NONE", 1),
        ("a.stl", "", "NONE", 1),
        ("a.stl", "--units mm", "METRIC", 0.001),
        ("a.ply", "--units in", "IMPERIAL", 0.0254),
        ("a.glb", "", "METRIC", 1),
        ("a.fbx", "", "METRIC", 1),
    ],
)
def test_a_scene_has_a_unit_only_if_the_file_or_the_user_gives_one(
    run, tmp_path, source, flag, system, length
):
    run(f"average_normals a.obj {source}")
    assert run(f"average_normals {source} b.blend {flag}")[0] == 0
    files.open_model(tmp_path / "b.blend")
    units = bpy.context.scene.unit_settings
    assert (units.system, units.scale_length) == (system, pytest.approx(length))


@pytest.mark.parametrize(
    ("name", "width"), [("b.glb", 0.001), ("b.fbx", 0.001), ("b.usda", 0.001), ("b.stl", 1)]
)
def test_a_format_with_a_unit_gets_the_true_size(run, tmp_path, name, width):
    if name == "b.usda" and not bpy.app.build_options.usd:
        pytest.skip("this Blender has no USD")
    assert run(f"average_normals a.obj {name} --units mm")[0] == 0
    files.open_model(tmp_path / name)
    assert max(scenes.scene_meshes()[0].dimensions) == pytest.approx(width)


def test_units_settle_a_grid_that_does_not_give_them(run, tmp_path):
    (tmp_path / "a.asc").write_text("ncols 2\nnrows 2\nxllcorner 9\nyllcorner 9\ncellsize 0.02\n0 0 0 0")
    assert "metres or in degrees" in run("erode_terrain a.asc b.glb")[1][0]
    assert "--units must be one of" in run("erode_terrain a.obj b.glb --units degrees")[1][0]
    assert run("erode_terrain a.asc b.glb --units m")[0] == 0
    files.open_model(tmp_path / "b.glb")
    assert scenes.scene_meshes()[0].dimensions.x == pytest.approx(0.02)


def save(path):
    if path.suffix == ".glb":
        bpy.ops.export_scene.gltf(filepath=str(path), export_cameras=True)
    else:
        bpy.ops.wm.save_as_mainfile(filepath=str(path))


def covered_share(path):
    return read_image(path)[..., 0].astype(bool).mean()


@pytest.mark.parametrize("name", ["a.glb", "a.blend"])
@pytest.mark.parametrize("fault", ["far", "turned", "clipped"])
def test_a_camera_that_shows_next_to_nothing_is_set_aside(run, tmp_path, name, fault):
    scenes.ball()
    camera = scenes.camera((0, -300 if fault == "far" else -6, 0), clip_end=2 if fault == "clipped" else 1000)
    camera.rotation_euler.z += 2 * (fault == "turned")
    save(tmp_path / name)
    code, (_, warning) = run(f"passes {name} a.exr")
    assert code == 0 and "framed anew" in warning and covered_share(tmp_path / "a_depth.exr") > 0.4
    assert run(f"draw {name} a.svg")[0] == run(f"render {name} a.png --supersampling 1")[0] == 0
    code, _ = run(f"passes {name} b.exr --camera Camera")
    assert covered_share(tmp_path / "b_depth.exr") < 0.001 if fault == "far" else code == 1


@pytest.mark.parametrize("distance", [0.01, 8])
def test_a_camera_that_shows_the_model_is_used_from_inside_it_too(run, tmp_path, distance):
    bpy.ops.mesh.primitive_cube_add()
    scenes.camera((0, -distance, 0))
    save(tmp_path / "a.glb")
    code, (_,) = run("passes a.glb a.exr")
    assert code == 0 and read_image(tmp_path / "a_depth.exr")[540, 960, 0] == pytest.approx(
        7 if distance == 8 else 1.01
    )


@pytest.mark.parametrize("name", ["b.glb", "b.obj", "b.fbx"])
@pytest.mark.parametrize("action", ["", "--action mask"])
@pytest.mark.parametrize(("elements", "faces"), [("faces", 1), ("objects", 6)])
def test_what_is_culled_is_not_written(run, tmp_path, name, action, elements, faces):
    scenes.ball(radius=0.5)
    bpy.ops.mesh.primitive_cube_add()
    scenes.camera((0, -8, 0))
    save(tmp_path / "a.glb")
    assert run(f"cull a.glb {name} --elements {elements} {action}")[0] == 0
    assert faces_in(tmp_path / name) == 2 * faces
    assert "cannot hold a selection" in run("cull a.glb c.glb --action select")[1][0]


@pytest.mark.parametrize("command", ["strands --count 50", "particles --freeze"])
def test_strands_and_frozen_particles_are_written_as_meshes(run, tmp_path, command):
    assert run(f"{command} a.obj b.glb")[0] == 0
    assert faces_in(tmp_path / "b.glb") > 50


@pytest.mark.skipif(not bpy.app.build_options.usd, reason="this Blender has no USD")
def test_grass_is_written_to_usd_as_curves(run, tmp_path):
    assert run("strands a.obj b.usda --count 3")[0] == 0
    assert "int[] curveVertexCounts" in (tmp_path / "b.usda").read_text()


@pytest.mark.parametrize("command", ["particles", "voxelize --form instances"])
def test_a_result_that_the_format_cannot_hold_is_refused_or_else_named(run, tmp_path, command):
    code, (line,) = run(f"{command} a.obj b.glb")
    assert code == 1 and "write a .blend" in line and not (tmp_path / "b.glb").exists()
    assert run(f"{command} a.obj b.blend")[0] == 0
    files.open_model(tmp_path / "b.blend")
    result = bpy.context.object
    scenes.select(result, scenes.ball())
    save(tmp_path / "c.blend")
    code, (_, warning) = run("npatch c.blend c.glb --object Ball")
    assert code == 0 and "was left out" in warning


@pytest.mark.parametrize("name", ["b.glb", "b.ply", "b.obj", "b.fbx", "b.abc", "b.usdc"])
def test_terrain_keeps_its_colours(run, tmp_path, name):
    assert run(f"terrain {name} --levels 5")[0] == 0
    files.open_model(tmp_path / name)
    red, green, blue, _ = scenes.column(scenes.scene_meshes()[0].data.color_attributes[0].data, "color", 4).T
    assert (green > 2 * blue).mean() > 0.1 and (red > 0.7).any()  # Grass and snow.


@pytest.mark.parametrize(("flags", "reaches_out"), [("", False), ("--horizon", True)])
def test_an_exported_sea_ends_with_the_land(run, tmp_path, flags, reaches_out):
    assert run(f"terrain a.ply --preset island --levels 3 {flags}")[0] == 0
    files.open_model(tmp_path / "a.ply")
    assert (scenes.scene_meshes()[0].dimensions.x > 20.01) == reaches_out


@pytest.mark.skipif(bpy.app.version < (4, 5), reason="Older exporters write no attribute nodes")
def test_usd_s_materials_read_the_colours_of_land_and_sea(run, tmp_path):
    assert run("terrain a.usda --preset island --levels 3")[0] == 0
    text = (tmp_path / "a.usda").read_text()
    readers = re.findall(r"diffuseColor.connect = <.*/(\w+)\.outputs", text)
    names = [re.findall(rf'(?s)Shader "{reader}".*?varname = "(\w+)"', text) for reader in readers]
    assert "Land" in names[0] and "Water" in names[1]


def palette_ball():
    bpy.ops.mesh.primitive_uv_sphere_add(segments=8, ring_count=4)
    for corner in bpy.context.object.data.uv_layers[0].data:
        corner.uv = 0.1, 0.1
    return bpy.context.object


@pytest.mark.parametrize("name", ["b.obj", "b.fbx"])
@pytest.mark.parametrize("tool", ["bake_texture --size 16", "project_texture"])
def test_a_format_with_one_uv_map_gets_the_one_that_places_the_texture(run, tmp_path, name, tool):
    palette_ball()
    save(tmp_path / "a.glb")
    assert run(f"{tool} a.glb {name}")[0] == 0
    files.open_model(tmp_path / name)
    assert np.ptp(scenes.column(scenes.scene_meshes()[0].data.uv_layers[0].data, "uv", 2), axis=0).min() > 0.4


def test_textures_on_two_uv_maps_are_refused_by_a_format_with_one(run, tmp_path):
    scenes.textured(palette_ball(), (1, 0, 0, 1))
    save(tmp_path / "a.glb")
    code, (message,) = run("bake_normal_map a.glb b.obj --size 16")
    assert code == 1 and "Baked and UVMap" in message and not (tmp_path / "b.obj").exists()


@pytest.mark.parametrize("line", ["repair a.blend b.stl", "repair a.blend b.glb", "voxelize a.blend b.obj"])
def test_a_cutter_cuts_and_is_no_part_of_the_model(run, tmp_path, line):
    bpy.ops.mesh.primitive_cube_add(scale=(1, 5, 2), location=(1, 0, 0))
    cutter, cutter.hide_render = bpy.context.object, True
    bpy.ops.mesh.primitive_cube_add()
    bpy.context.object.modifiers.new("Cut", "BOOLEAN").object = cutter
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"), copy=True)
    assert run(line)[0] == 0
    files.open_model(tmp_path / line.split()[-1])
    (obj,) = scenes.scene_meshes()
    assert sorted(obj.dimensions) == pytest.approx([1, 2, 2], abs=0.1)


def test_a_camera_that_sees_only_the_floor_is_passed_over(run, tmp_path):
    bpy.ops.mesh.primitive_plane_add(size=200, location=(0, 0, -1))
    scenes.ball()
    scenes.camera((0, -6, 1)).rotation_euler = 1.3, 0, np.pi
    save(tmp_path / "a.glb")
    assert "framed anew" in run("draw a.glb a.svg")[1][-1]
