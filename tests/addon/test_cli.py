import signal

import bpy
import numpy as np
import pytest

from facetry.addon import cli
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
        ("npatch a.obj b.obj --size-limit 1e-7", 1, "lower Segments"),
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
    code, (line,) = run("npatch low.gltf hero.gltf")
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
    bpy.ops.facetry.make_lods()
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
    assert run("npatch a.obj b.obj --overwrite")[0] == 0 and faces_in(tmp_path / "b.obj") == 16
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
