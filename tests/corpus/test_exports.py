"""What a command writes is valid glTF, and looks as the scene did when it is imported again."""

import bpy
import pytest

from facetry.addon import cli
from facetry.addon.blender.images import read_image
from facetry.addon.cli.formats import open_model
from support import corpus, gltf, pictures, scenes
from support.data import public_file


def run(*arguments):
    assert cli.run(list(map(str, arguments))) == 0


def photograph():
    """A picture, and a function that takes another from the same place, whatever file is open by then."""
    bpy.context.scene.frame_set(1)
    camera = pictures.aim_camera()
    place, lens = camera.matrix_world.copy(), camera.data
    details = {name: getattr(lens, name) for name in ("type", "ortho_scale", "clip_start", "clip_end")}

    def again():
        bpy.context.scene.frame_set(1)
        pictures.aim_camera()
        scenes.camera(**details).matrix_world = place
        return pictures.photograph()

    return pictures.photograph(), again


def difference(*pair, block=4):
    """Over blocks of pixels, since Cycles' noise on leaves and coincident faces follows their order."""
    side = pictures.SIZE // block
    return pictures.changed_share(
        *(each.reshape(side, block, side, block, 4).mean(axis=(1, 3)) for each in pair)
    )


@corpus.every_model
def test_a_model_passes_through_a_command_unchanged(path, show, tmp_path):
    corpus.opened(path)
    before, again = photograph()
    run("cull", path, written := tmp_path / "a.glb", "--mode", "outside", "--elements", "objects")
    corpus.opened(written)
    show(before, after := again())
    assert gltf.errors_in(written) == []
    assert difference(before, after) < 0.02


RESULTS = [
    *(f"add_terrain --preset {name} --levels 8 --no-horizon" for name in ("mountains", "island", "mesa")),
    "add_terrain --preset planet --levels 8",
    "add_patch",
    "import_patches teapot.bpt",
    "import_vox chr_bro.vox",
    "import_heightmap srtm_colorado.asc",
    "erode_terrain srtm_colorado.asc",
    "terrain_from_mesh emerald.obj",
    "npatch Soldier.glb",
    "make_lods Duck.glb",
    "voxelize Duck.glb",
    "voxelize Fox.glb",
    "repair teapot.obj",
    "dual spot_control_mesh.obj",
    "displace Duck.glb",
    "bake_texture teapot.obj",
    "bake_normal_map Duck.glb",
    "project_texture Duck.glb",
    "draw_lines featuretype.stl",
    "grow_strands Duck.glb, convert_to_mesh",
    "add_particles --freeze, convert_to_mesh",
    "add_landscape --levels 6 --grass 3000, convert_to_mesh",
    "cull_hidden Duck.glb --action delete",
]


@pytest.mark.parametrize(
    "commands", [pytest.param(line, marks=[pytest.mark.quick] * (line == "add_patch")) for line in RESULTS]
)
def test_each_kind_of_result_arrives(commands, show, tmp_path):
    """From the command line, and from File > Export at its defaults."""
    earlier = []
    for command in commands.split(", "):
        tool, *words = command.split()
        inputs = earlier or [public_file(word) for word in words if "." in word]
        flags, earlier = [word for word in words if "." not in word], [tmp_path / f"{tool}.blend"]
        run(tool, *inputs, *earlier, *flags)
    run(tool, *inputs, tmp_path / "command.glb", *flags)
    open_model(*earlier)
    playing = {obj.animation_data.action for obj in bpy.data.objects if obj.animation_data}
    bpy.data.batch_remove(set(bpy.data.actions) - playing)  # The exporter reorders them, and the first plays.
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "menu.glb"))
    for level in (obj for obj in bpy.data.objects if "_LOD" in obj.name):  # A file shows them all at once.
        level.hide_render = False
    before, again = photograph()
    found = []
    for name in "command.glb", "menu.glb":
        corpus.opened(tmp_path / name)
        found.append(again())
    show(before, *found)
    assert gltf.errors_in(tmp_path / "command.glb") == gltf.errors_in(tmp_path / "menu.glb") == []
    is_land = "terrain" in tool or "heightmap" in tool  # Its material has detail between the vertices.
    assert max(difference(before, each, block=8 if is_land else 1) for each in found) < 0.02


@corpus.every_model
def test_the_view_of_a_command_shows_the_model(path, tmp_path):
    run("passes", path, tmp_path / "a.exr")
    covered = read_image(tmp_path / "a_depth.exr")[..., 0] > 0
    assert max(covered.any(axis=0).mean(), covered.any(axis=1).mean()) > 0.3


@pytest.mark.parametrize("name", ["Duck.glb"])
def test_baked_light_arrives_as_vertex_colours(name, show, tmp_path):
    for suffix in ".blend", ".glb":
        run("light", public_file(name), tmp_path / f"a{suffix}", "--term", "occlusion")
    corpus.opened(tmp_path / "a.blend")
    bpy.ops.facetry.preview_lighting()
    before, again = photograph()
    scenes.reopen(tmp_path / "b.blend")
    run("rebuild", tmp_path / "b.blend", tmp_path / "unlit.glb")
    corpus.opened(tmp_path / "unlit.glb")
    show(before, after := again())
    assert gltf.errors_in(tmp_path / "a.glb") == gltf.errors_in(tmp_path / "unlit.glb") == []
    assert pictures.changed_share(before, after) < 0.02
