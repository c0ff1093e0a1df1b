import bpy
import numpy as np
import pytest

from facetry.addon import cli
from facetry.addon.blender.console import silenced
from facetry.addon.blender.images import read_image
from support import scenes
from support.lit_floors import DIRECT_AT_VERTICES


def colours(obj, name="Col"):
    return scenes.column(obj.data.color_attributes[name].data, "color", 4)


def floor(**placement):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=6, y_subdivisions=6, size=3, **placement)
    return bpy.context.object


def by_cycles(obj):
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.samples, scene.render.bake.target = "CYCLES", 512, "VERTEX_COLORS"
    obj.data.color_attributes.active_color = obj.data.color_attributes.new("Judge", "FLOAT_COLOR", "CORNER")
    with silenced():
        bpy.ops.object.bake(type="DIFFUSE", pass_filter={"DIRECT"})
    return colours(obj, "Judge")


@pytest.mark.parametrize(
    ("kind", "details"),
    [
        ("SUN", {"energy": 2, "color": (1, 0.5, 0.2)}),
        ("POINT", {"energy": 300, "shadow_soft_size": 0}),
        ("POINT", {"energy": 300, "shadow_soft_size": 1}),
        ("SPOT", {"energy": 300, "spot_size": 0.9, "spot_blend": 0.8, "shadow_soft_size": 0}),
        ("SPOT", {"energy": 300, "spot_size": 0.6, "shadow_soft_size": 0.3}),
        ("AREA", {"energy": 90, "shape": "RECTANGLE", "size": 4, "size_y": 1}),
        ("AREA", {"energy": 20, "shape": "DISK", "spread": 1.2}),
    ],
)
def test_direct_light_matches_cycles(kind, details):
    scenes.lamp(kind, **details)
    obj = floor(rotation=(0.2, 0, 0))
    obj.scale = -1, 0.8, 2
    bpy.ops.facetry.bake_lighting(clamp=False, least_squares=False)
    ours, theirs = colours(obj)[:, :3], by_cycles(obj)[:, :3]
    assert theirs.max() > 0.1 and np.abs(ours - theirs).max() < 0.02 * theirs.max()


def test_the_world_is_shaded_as_cycles_shades_it():
    bpy.context.scene.world = world = bpy.data.worlds.new("Sky")
    world.use_nodes = True
    world.node_tree.nodes["Background"].inputs[0].default_value = 0.2, 0.4, 0.8, 1
    scenes.ball(location=(0, 0, 1.2))
    obj = floor()
    bpy.ops.facetry.bake_lighting(samples=256, **DIRECT_AT_VERTICES)
    assert np.abs(colours(obj) - by_cycles(obj))[:, :3].mean() < 0.008 and np.ptp(colours(obj)[:, 2]) > 0.4


def test_painted_colours_are_never_overwritten_unasked():
    scenes.lamp()
    obj = floor()
    obj.data.color_attributes.new("Col", "FLOAT_COLOR", "POINT").data[3].color = 1, 0, 0, 1
    for _ in range(2):  # Before the first bake, and over it.
        with pytest.raises(RuntimeError, match="has been painted"):
            bpy.ops.facetry.bake_lighting(overwrite=False)
        assert colours(obj)[3].tolist() == [1, 0, 0, 1]
        bpy.ops.facetry.bake_lighting(overwrite=True)
        assert np.ptp(colours(obj)[:, :3]) < 1e-6 and obj.data.color_attributes.active_color_name == "Col"
        obj.data.color_attributes["Col"].data[3].color = 1, 0, 0, 1


def test_linked_duplicates_each_get_their_own_light_and_levels_cast_no_shadow():
    scenes.lamp("POINT", (0, 0, 3), energy=100)
    near = floor()
    far = scenes.duplicate(near, linked=True)
    far.location.x = 9
    floor(location=(0, 0, 0.1)).name = "Grid_LOD1"
    scenes.select(near, far)
    bpy.ops.facetry.bake_lighting()
    assert near.data != far.data and colours(near)[:, 0].min() > 2 * colours(far)[:, 0].max() > 0


def test_light_is_replayed_after_an_earlier_step_and_each_channel_is_a_step():
    sun, obj = scenes.lamp(), scenes.ball()
    bpy.ops.facetry.npatch(segments=2)
    bpy.ops.facetry.bake_lighting()
    bpy.ops.facetry.bake_lighting(term="OCCLUSION", channel="ALPHA")
    sun.data.color = 1, 0, 0
    obj.facetry.steps[0].npatch.segments = 3
    assert len(obj.facetry.steps) == 3 and len(colours(obj)) == 80 * 9 * 3
    assert colours(obj).max(axis=0) == pytest.approx((1 / np.pi, 0, 0, 1), abs=0.01)


def test_the_preview_is_unlit_in_gltf_and_gives_the_material_back(tmp_path):
    scenes.lamp(location=(0, 0, 1), energy=np.pi / 2)
    obj = floor()
    skin = scenes.textured(obj, [1, 0.5, 0, 1])
    bpy.ops.facetry.bake_lighting()
    bpy.ops.facetry.preview_lighting()
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "a.glb"))
    bpy.ops.facetry.preview_lighting()
    assert obj.active_material == skin and bpy.data.materials.keys() == ["Skin"]
    assert (
        b"KHR_materials_unlit" in (written := (tmp_path / "a.glb").read_bytes())
        and b"baseColorTexture" in written
    )
    bpy.ops.facetry.bake_lighting(base_colour=True)
    np.testing.assert_allclose(colours(obj)[0], (0.5, 0.108, 0, 1), atol=0.002)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "a.glb"))
    np.testing.assert_allclose(colours(bpy.context.object, 0)[:, :3], 0.5, atol=0.01)


def test_the_command_line_bakes_into_gltf_and_makes_thumbnails(tmp_path):
    scenes.textured(scenes.ball(radius=50), [1, 0, 0, 1])
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "a.glb"))
    assert cli.run(["light", str(tmp_path / "a.glb"), str(tmp_path / "b.glb"), "--term=occlusion"]) == 0
    assert b"COLOR_0" in (tmp_path / "b.glb").read_bytes()
    assert cli.run(["render", str(tmp_path / "a.glb"), f"{tmp_path}/thumbs/", "--supersampling=1"]) == 0
    picture = read_image(tmp_path / "thumbs/a.png")
    assert 0.5 < picture[..., 3].mean() < 0.8 and picture[256, 256, 0] > 0.6 > 2 * picture[256, 256, 1]


def test_normals_that_are_averaged_after_a_bake_are_lit_and_kept():
    scenes.lamp()
    obj = scenes.ball()
    bpy.ops.facetry.bake_lighting()
    faceted = colours(obj)
    bpy.ops.facetry.average_normals()
    bpy.ops.facetry.bake_lighting()
    assert (
        obj.data.has_custom_normals
        and np.abs(colours(obj) - faceted).max() > 0.05
        and len(bpy.data.meshes) == 2
    )


@pytest.mark.parametrize("name", ["material_index", "é" * 40, "UVMap", ""])
def test_a_name_that_cannot_hold_colours_is_refused(name):
    scenes.lamp()
    obj = floor()
    with pytest.raises(RuntimeError, match="choose another Attribute"):
        bpy.ops.facetry.bake_lighting(attribute=name)
    assert not obj.facetry.steps


def test_a_render_is_packed_and_replaces_the_last():
    scenes.in_view()
    for shading in "FLAT", "COMPARE":
        bpy.ops.facetry.render_shaded(shading=shading)
    (image,) = bpy.data.images
    assert image.packed_file and image.size[:] == (3 * 57, 32) and 0.2 < max(image.pixels[:][::4]) < 1
