"""Bake Lighting into an image, and exporting what the unlit preview shows."""

import json

import bpy
import numpy as np
import pytest

import facetry
from facetry.addon import cli
from facetry.addon.blender.lightmaps import COLOURED, lightmap_of
from facetry.addon.blender.material_read import is_preview, read_picture
from facetry.addon.catalogue import BAKE_LIGHTING
from facetry.addon.live import rebuild
from facetry.addon.recipes.tool import tool_for
from facetry.core.limits import DEFAULT_LIMIT
from support import materials, pictures, scenes

QUICK = {"target": "IMAGE", "size": 32, "samples": 2, "bounces": 0}


def bake(*context, **settings):
    bpy.ops.facetry.bake_lighting(*context, **QUICK | settings)


def yard():
    """A plain crate on a textured floor."""
    scenes.lamp(energy=2)
    bpy.ops.mesh.primitive_plane_add(size=6)
    scenes.textured(floor := bpy.context.object, [1, 0.5, 0.25, 1])
    bpy.ops.mesh.primitive_cube_add(location=(0, 0, 1))
    scenes.select(floor, crate := bpy.context.object)
    return floor, crate


def light_on(obj, face):
    """The lightmap's pixel at the middle of a face."""
    image, uvs = lightmap_of(obj), scenes.column(obj.data.uv_layers["Lightmap"].data, "uv", 2)
    column, row = (uvs[list(obj.data.polygons[face].loop_indices)].mean(axis=0) * image.size[0]).astype(int)
    return np.reshape(image.pixels[:], (*image.size, 4))[row, column, 0]


def gltf_of(path):
    contents = path.read_bytes()
    return json.loads(contents[20 : 20 + int.from_bytes(contents[12:16], "little")])


def test_the_selection_shares_one_image_on_a_second_uv_map():
    floor, crate = yard()
    own = scenes.contents(floor)
    crate.data.uv_layers.remove(crate.data.uv_layers[0])
    bake(clamp=False)
    assert lightmap_of(floor) == lightmap_of(crate) and lightmap_of(floor).packed_file
    assert floor.data.uv_layers.keys() == crate.data.uv_layers.keys() == ["UVMap", "Lightmap"]
    now = scenes.contents(floor)
    assert (now["uvs"]["UVMap"], now["materials"], now["colours"]) == (own["uvs"]["UVMap"], ["Skin"], {})
    assert floor.data.uv_layers["UVMap"].active_render
    assert light_on(crate, 5) == pytest.approx(2 / np.pi * 4 / np.sqrt(21), rel=0.01)


@pytest.mark.parametrize("term", ["LIGHT", "OCCLUSION"])
def test_undo_a_repeat_and_a_blender_without_the_add_on(term, tmp_path):
    yard()
    before = scenes.everything()
    bpy.ops.ed.undo_push()
    bake("EXEC_DEFAULT", True, term=term)
    after = scenes.everything()
    bpy.ops.ed.undo()
    assert scenes.everything() == before != after
    bpy.ops.ed.redo()
    assert scenes.everything() == after
    bake(term=term)
    assert scenes.everything() == after
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    facetry.unregister()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    assert scenes.everything() | {"census": after["census"]} == after
    facetry.register()
    scenes.reopen(tmp_path / "a.blend")
    bpy.ops.facetry.rebuild()
    assert scenes.everything() == after


@pytest.mark.parametrize("term", ["LIGHT", "OCCLUSION"])
@pytest.mark.parametrize("way", ["restore", "remove"])
def test_taking_it_out_leaves_nothing_behind(term, way):
    objects = yard()
    before = scenes.everything()
    bake(term=term)
    bpy.ops.facetry.preview_lighting()
    for obj in objects:
        scenes.select(obj)
        bpy.ops.facetry.restore_original() if way == "restore" else bpy.ops.facetry.remove_step(index=0)
    assert scenes.everything() == before


def test_cancelling_changes_nothing():
    objects, tool = list(yard()), tool_for(BAKE_LIGHTING)
    before, shares = scenes.everything(), []
    for share in (running := tool.run(objects, tool.settings_for(objects, QUICK), DEFAULT_LIMIT)):
        shares.append(share)
        if share > 0.45:
            running.close()
    assert scenes.everything() == before and shares == sorted(shares)
    bake()
    assert light_on(objects[1], 5) > 0.5


def test_live_follows_a_lamp_and_a_setting_for_the_whole_atlas():
    floor, crate = yard()
    bake()
    bpy.ops.facetry.preview_lighting()
    floor.facetry.live = crate.facetry.live = True
    bright, links = light_on(crate, 5), scenes.links()
    bpy.data.lights[0].energy = 0.5
    bpy.context.view_layer.update()
    scenes.run_live()
    assert light_on(crate, 5) < 0.6 * bright and scenes.links() == links
    floor.facetry.steps[0].bake_lighting.size = 48
    scenes.run_live()
    assert lightmap_of(crate).size[0] == floor.data[COLOURED].size[0] == 48
    assert not rebuild.problem_of(floor) and not rebuild.problem_of(crate)
    floor.facetry.steps[0].bake_lighting.target = "VERTEX"
    scenes.run_live()
    assert bpy.data.images.keys() == ["Skin"] and "Col" in crate.data.color_attributes
    assert is_preview(floor.active_material) and is_preview(crate.active_material)


def test_linked_duplicates_each_get_their_own_place():
    floor, crate = yard()
    twin = scenes.duplicate(crate, linked=True)
    twin.location.z = -3
    scenes.select(floor, crate, twin)
    bake()
    assert light_on(twin, 5) < 0.01 < 0.5 < light_on(crate, 5)


def test_objects_with_one_texture_hold_one_copy_of_it():
    yard()
    first, second = (read_picture(bpy.data.images["Skin"]) for _ in range(2))
    bpy.data.images["Skin"].pixels[0] = 0
    assert first.pixels is second.pixels and read_picture(bpy.data.images["Skin"]).pixels[0, 0, 0] == 0


def test_paint_on_the_lightmap_is_kept():
    floor, _ = yard()
    bake()
    (painted := lightmap_of(floor)).pixels[0] = 0.123
    bake(size=48)
    assert painted.name == "Lightmap (edited)" and painted.size[0] == 32 and lightmap_of(floor).size[0] == 48


def test_an_applied_lightmap_can_be_previewed_and_is_not_baked_over():
    floor, _ = yard()
    bake()
    bpy.ops.facetry.apply_recipe()
    applied, pixels = lightmap_of(floor), scenes.pixels(lightmap_of(floor))
    bpy.ops.facetry.preview_lighting()
    assert floor.active_material.node_tree.nodes["Lightmap"].image == applied
    bake(size=48)
    assert scenes.pixels(applied) == pixels and floor.data.uv_layers.keys() == ["UVMap", "Lightmap"]
    assert floor.active_material.node_tree.nodes["Lightmap"].image.size[0] == 48


def test_the_command_writes_light_beside_a_model_and_occlusion_into_gltf(tmp_path, capsys):
    yard()
    scenes.reopen(source := tmp_path / "in.blend")
    flags = [f"--{name}={value}" for name, value in QUICK.items()]
    assert cli.run(["light", str(source), str(tmp_path / "lit.glb"), *flags]) == 0
    assert cli.run(["light", str(source), str(tmp_path / "ao.glb"), *flags, "--term=occlusion"]) == 0
    assert [path.name for path in tmp_path.glob("*.png")] == ["lit_Lightmap.png"]
    lit, occluded = gltf_of(tmp_path / "lit.glb"), gltf_of(tmp_path / "ao.glb")
    assert all("TEXCOORD_1" in mesh["primitives"][0]["attributes"] for mesh in lit["meshes"])
    assert [each["occlusionTexture"]["texCoord"] for each in occluded["materials"]] == [1, 1]
    assert cli.run(["light", str(source), str(tmp_path / "lit.obj"), *flags]) != 0
    assert "cannot hold a lightmap's UV map" in capsys.readouterr().err


def test_the_preview_of_occlusion_exports_it_too(tmp_path):
    yard()
    bake(term="OCCLUSION")
    bpy.ops.facetry.preview_lighting()
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "a.glb"))
    assert [each["occlusionTexture"]["texCoord"] for each in gltf_of(tmp_path / "a.glb")["materials"]] == [
        1,
        1,
    ]


def leaf(graph):
    return graph("BsdfPrincipled", (0.2, 0.8, 0.1, 1), Alpha=0.5)


def sign(graph):
    return graph("BsdfPrincipled", (0, 0, 0, 1), Emission_Color=(0.8, 0.1, 0.4, 1), Emission_Strength=1)


def painted(graph):
    return graph("BsdfPrincipled", graph("VertexColor", layer_name="Paint"))


@pytest.mark.parametrize("settings", [{"target": "VERTEX"}, {}, {"clamp": False}], ids=str)
def test_the_preview_keeps_each_look_and_gltf_gets_it(settings, tmp_path):
    def looks():
        scenes.camera((0, 0, 5), type="ORTHO", ortho_scale=8).rotation_euler = 0, 0, 0
        render = bpy.context.scene.render
        render.resolution_x, render.resolution_y, render.resolution_percentage = 32, 8, 100
        return pictures.photograph(16).reshape(8, 4, 8, 4)[2:6, :, 2:6].mean(axis=(0, 2))

    for number, look in enumerate([leaf, sign, painted, None]):
        bpy.ops.mesh.primitive_plane_add(size=1.9, location=(2 * number - 3, 0, 0))
        card = bpy.context.object
        card.data.materials.append(materials.made(look)) if look else scenes.textured(card, [1, 0, 1, 1])
        if look is painted:
            layer = card.data.color_attributes.new("Paint", "FLOAT_COLOR", "CORNER")
            layer.data.foreach_set("color", [0.9, 0.3, 0.1, 1] * 4)
    sun = scenes.lamp(location=(0, 0, 4), energy=np.pi, color=(0.5, 0.5, 0.25))
    scenes.select(*scenes.scene_meshes())
    bake(**settings)
    bpy.ops.facetry.preview_lighting()
    bpy.data.objects.remove(sun)
    expected = [[0.05, 0.2, 0.0125, 0.5], [0.8, 0.1, 0.4, 1], [0.45, 0.15, 0.025, 1], [0.5, 0, 0.25, 1]]
    np.testing.assert_allclose(looks(), expected, atol=0.02)
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "a.glb"))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "a.glb"))
    np.testing.assert_allclose(looks(), expected, atol=0.02)
