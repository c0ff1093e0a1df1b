import json
from urllib.parse import unquote

import bpy
import numpy as np
import pytest
from bpy_extras.node_shader_utils import PrincipledBSDFWrapper

from facetry.addon import cli
from facetry.addon.blender.console import silenced
from facetry.addon.blender.images import read_image, read_pixels
from facetry.addon.blender.material_maps import images_in
from facetry.addon.blender.material_read import read_picture
from facetry.addon.blender.mesh_read import read_mesh
from facetry.addon.blender.nodes import Graph
from facetry.addon.blender.placement import shading_modifiers
from facetry.addon.cli.formats import open_model
from facetry.addon.live import handlers, rebuild, state
from support import materials, pictures, scenes

COLOURS = (1, 0, 0, 1), (0, 1, 0, 1), (0, 0, 1, 1)


def plain(colour=COLOURS[0], **inputs):
    return materials.made(lambda graph: graph("BsdfPrincipled", colour, **inputs))


def ball(material=None, segments=16, **details):
    bpy.ops.mesh.primitive_uv_sphere_add(segments=segments, ring_count=segments // 2, **details)
    bpy.ops.object.shade_smooth()
    bpy.context.object.data.materials.append(material or plain())
    return bpy.context.object


def three_parts():
    parts = [
        ball(plain(colour), radius=1 + n / 2, location=(4 * n, 0, 0)) for n, colour in enumerate(COLOURS)
    ]
    scenes.select(*parts)
    bpy.ops.facetry.simplify(ratio=0.3)
    return parts


def baked_parts():
    parts = three_parts()
    bpy.ops.facetry.bake_maps(size=48, occlusion=False, curvature=False)
    return parts


def shown(obj, name="Base Colour"):
    """The colours in the middles of its triangles."""
    uvs = scenes.column(obj.data.uv_layers.active.data, "uv", 2)
    middles = uvs[scenes.column(obj.data.loop_triangles, "loops", 3, np.int32)].mean(axis=1)
    return read_picture(images_in(obj.active_material)[name]).at(middles, nearest=True)


def keep_their_colours(parts):
    return all(
        np.abs(shown(part) - colour).mean() < 0.01 for part, colour in zip(parts, COLOURS, strict=False)
    )


def materials_of(objects):
    return {slot.material for obj in objects for slot in obj.material_slots}


def test_simplified_parts_share_one_material_and_get_their_own_back():
    parts = three_parts()
    before, census = list(map(scenes.contents, parts)), scenes.census()
    bpy.ops.facetry.bake_maps(size=48)
    assert len(materials_of(parts)) == 1 and keep_their_colours(parts)
    for part in parts:
        scenes.select(part)
        bpy.ops.facetry.remove_step(index=1)
    assert (list(map(scenes.contents, parts)), scenes.census()) == (before, census)


@pytest.mark.parametrize("way", ["setting", "call", "all", "live", "size"])
def test_a_change_to_one_part_bakes_the_whole_atlas_again(way, monkeypatch):
    parts = baked_parts()
    before, links = scenes.contents(parts[2])["uvs"], scenes.links()
    for part in parts:
        part.facetry.live = True
    scenes.select(*parts if way == "all" else parts[:1])
    if way == "live":
        monkeypatch.setattr(
            handlers, "refresh", lambda obj, change: state.mark_dirty({obj.session_uid: change})
        )
    if way in ("call", "all"):
        bpy.ops.facetry.simplify(ratio=0.1)
    elif way == "size":
        parts[1].facetry.steps[1].bake_maps.size = 160
    else:
        parts[0].facetry.steps[0].simplify.ratio = 0.1
    if way == "live":
        scenes.run_live()
    assert (
        scenes.contents(parts[2])["uvs"] != before and keep_their_colours(parts) and scenes.links() == links
    )
    result = scenes.everything()
    bpy.ops.facetry.rebuild()
    assert scenes.everything() == result


def test_live_waits_while_a_partner_could_not_follow():
    parts = baked_parts()
    parts[1].data.vertices[0].co.z += 0.1
    parts[0].facetry.steps[0].simplify.ratio = 0.1
    assert "shares its maps" in rebuild.problem_of(parts[0]) and keep_their_colours(parts)


def test_a_part_that_is_applied_or_muted_keeps_its_look_while_the_others_change():
    parts = baked_parts()
    parts[1].facetry.steps[1].mute = True
    assert parts[1].active_material != parts[0].active_material and keep_their_colours(parts[:1])
    parts[1].facetry.steps[1].mute = False
    assert len(materials_of(parts)) == 1 and keep_their_colours(parts)
    scenes.select(parts[2])
    bpy.ops.facetry.apply_recipe()
    parts[0].facetry.steps[0].simplify.ratio = 0.1
    assert len(materials_of(parts[:2])) == 1 and keep_their_colours(parts)
    assert len(parts[0].data.polygons) < 30


def test_an_edited_part_keeps_the_old_maps_when_a_tool_applies_its_bake():
    parts = baked_parts()
    parts[1].data.vertices[0].co.z += 0.1
    bpy.ops.facetry.simplify(ratio=0.2)
    assert keep_their_colours(parts) and len(materials_of(parts)) == 2


def test_instances_stay_linked_and_a_part_with_no_size_is_no_obstacle():
    parts = three_parts()
    twin, parts[2].scale = scenes.duplicate(parts[0], linked=True), (0, 0, 0)
    scenes.select(*parts, twin)
    bpy.ops.facetry.bake_maps(size=48, occlusion=False)
    parts[1].facetry.steps[0].simplify.ratio = 0.1
    assert twin.data == parts[0].data and keep_their_colours(parts[:2])


def test_voxels_are_baked_with_the_palette_that_they_are_about_to_get():
    ball(materials.made(materials.two_images))
    bpy.ops.facetry.voxelize(resolution=4)
    bpy.ops.facetry.bake_maps(size=48, occlusion=False)
    bpy.ops.facetry.voxelize(resolution=5)
    first = shown(bpy.context.object)
    bpy.ops.facetry.rebuild()
    assert np.array_equal(shown(bpy.context.object), first)


def test_paint_on_a_map_is_kept():
    parts = baked_parts()
    image = images_in(parts[0].active_material)["Base Colour"]
    image.pixels[:3] = 1, 1, 1
    bpy.ops.facetry.rebuild()
    assert images_in(parts[0].active_material)["Base Colour"] == image
    bpy.ops.facetry.simplify(ratio=0.1)
    assert image.name.endswith("(edited)") and image.pixels[:3] == (1, 1, 1) and keep_their_colours(parts)


def test_simplifying_after_a_bake_keeps_the_material_and_the_uvs():
    parts = [ball(plain(colour), 24, location=(4 * n, 0, 0)) for n, colour in enumerate(COLOURS)]
    scenes.select(*parts)
    bpy.ops.facetry.bake_maps(size=96, occlusion=False)
    bpy.ops.facetry.simplify(ratio=0.4)
    assert parts[0].facetry.steps.keys() == ["bake_maps", "simplify"] and len(parts[0].data.polygons) < 220
    assert len(materials_of(parts)) == 1 and keep_their_colours(parts)


@pytest.mark.parametrize("bakes_first", [True, False])
def test_levels_of_detail_share_the_material_and_follow_a_new_bake(bakes_first):
    parts = [ball(plain(colour), 32, location=(4 * n, 0, 0)) for n, colour in enumerate(COLOURS[:2])]
    scenes.select(*parts)
    bpy.ops.facetry.simplify(ratio=0.5)
    calls = [
        lambda: bpy.ops.facetry.bake_maps(size=96, occlusion=False),
        lambda: bpy.ops.facetry.make_lods(levels=2),
    ]
    for call in calls[:: 1 if bakes_first else -1]:
        call()
    scenes.select(parts[0])
    bpy.ops.facetry.simplify(ratio=0.4)
    levels = [bpy.data.objects[part.name.replace("LOD0", "LOD1")] for part in parts]
    assert (
        len(materials_of([*parts, *levels])) == 1 and keep_their_colours(parts) and keep_their_colours(levels)
    )
    assert len(levels[1].data.polygons) < len(parts[1].data.polygons) / 3


def test_an_earlier_texture_is_baked_as_it_now_is_and_all_slots_come_back():
    obj = ball()
    obj.data.materials.append(plain(COLOURS[1]))
    obj.material_slots[1].link, obj.material_slots[1].material = "OBJECT", plain(COLOURS[2])
    obj.data.polygons[5].material_index = 1
    before = scenes.contents(obj)
    tints = dict.fromkeys(["first_colour", "middle_colour", "last_colour"], (1, 1, 0))
    bpy.ops.facetry.bake_texture(size=16, custom_colours=True, **tints)
    bpy.ops.facetry.bake_maps(size=32)
    bpy.ops.facetry.bake_texture(size=16, custom_colours=True, **dict.fromkeys(tints, (0, 1, 1)))
    assert len(obj.material_slots) == 1
    assert obj.active_material.diffuse_color[:] == pytest.approx((0, 1, 1, 1), abs=1e-3)
    bpy.ops.facetry.restore_original()
    assert scenes.contents(obj) == before and obj.material_slots[1].link == "OBJECT"


def test_a_texture_after_the_bake_follows_a_new_bake():
    own = plain()
    obj = ball(own)
    bpy.ops.facetry.bake_maps(size=32, occlusion=False)
    bpy.ops.facetry.bake_texture(size=16)
    graph, shader = Graph(own.node_tree), own.node_tree.nodes["Principled BSDF"]
    shader.inputs["Metallic"].default_value = 1
    for name in "Base Color", "Roughness":
        graph.tree.links.new(graph("TexCoord"), shader.inputs[name])
    bpy.ops.facetry.rebuild()
    inputs = obj.active_material.node_tree.nodes["Principled BSDF"].inputs
    assert inputs["Metallic"].default_value == 1 and inputs["Roughness"].is_linked
    assert inputs["Base Color"].links[0].from_node.name == "bake_texture"
    obj.facetry.steps[1].mute = True
    assert inputs["Base Color"].links[0].from_node.name == "Base Colour"
    bpy.ops.facetry.remove_step(index=1)
    assert obj.active_material.name == "Sphere Baked"


@pytest.mark.parametrize("green", ["UP", "DOWN"])
def test_a_normal_map_after_the_bake_combines_with_the_new_bake(green):
    obj = ball(segments=32)
    bpy.ops.facetry.simplify(triangles=200)
    bpy.ops.facetry.bake_maps(size=64, uvs="FRESH", green=green, occlusion=False)
    bpy.ops.facetry.bake_normal_map(size=64, origin="SOLID", height=1e-6, uvs="OWN", green=green)
    obj.facetry.steps[0].simplify.triangles = 40
    baked, combined = (read_picture(bpy.data.images[f"Sphere{name} Normal"]) for name in (" Baked", ""))
    assert len(obj.data.polygons) == 40 and np.abs(baked.pixels - combined.pixels).mean() < 0.005


def halves():
    """A ball in two objects, one with a normal map, and a simple ball that is active."""
    ripples = bpy.data.images.new("Ripples", 64, 64, is_data=True)
    x, y = np.meshgrid(*[0.15 * np.sin(np.arange(64) * np.pi / 8)] * 2)
    ripples.pixels = np.stack([0.5 + x, 0.5 + y, 1 + 0 * x, 1 + 0 * x], axis=2).ravel().tolist()
    ripples.pack()
    rippled = materials.made(
        lambda graph: graph(
            "BsdfPrincipled", COLOURS[1], Normal=graph("NormalMap", 1.0, graph("TexImage", image=ripples))
        )
    )
    top, bottom = ball(rippled, 32), ball(plain(Metallic=1.0), 32)
    for half, sign in (top, -1), (bottom, 1):
        scenes.delete_faces(
            half.data, [face.index for face in half.data.polygons if face.center.z * sign > 0]
        )
    low = ball(segments=10, rotation=(0.3, 0.2, 0))
    low.data.materials.clear()
    scenes.select(low, top, bottom)
    return low, top, bottom


def by_cycles(low, sources, size, **options):
    judge = bpy.data.images.new("Judge", size, size, is_data=True)
    low.active_material = materials.made(lambda graph: graph("BsdfDiffuse", graph("TexImage", image=judge)))
    nodes = low.active_material.node_tree.nodes
    nodes.active = nodes["Image Texture"]
    nodes.active.select = True
    low.active_material.node_tree.links.remove(nodes.active.outputs[0].links[0])
    bpy.context.scene.render.engine, bpy.context.scene.cycles.samples = "CYCLES", 1
    scenes.select(low, *sources)
    with silenced():
        bpy.ops.object.bake(use_selected_to_active=True, cage_extrusion=0.2, **options)
    return read_picture(judge).pixels[..., :3]


@pytest.mark.parametrize("tool", ["bake_maps", "bake_normal_map"])
def test_normals_from_several_selected_meshes_are_cycles_own(tool):
    low, *sources = halves()
    before = list(map(scenes.contents, sources))
    getattr(bpy.ops.facetry, tool)(size=96)
    first = scenes.everything()
    getattr(bpy.ops.facetry, tool)(size=96)
    bpy.ops.facetry.rebuild()
    assert list(map(scenes.contents, sources)) == before and scenes.everything() == first
    ours = read_picture(next(image for image in bpy.data.images if image.name.endswith("Normal"))).pixels
    errors = np.abs(ours[..., :3] - by_cycles(low, sources, 96, type="NORMAL"))[16:-16]
    assert errors.mean() < 0.008 and ours[56:80, :, 0].std() > 0.08


def test_a_rigged_source_is_read_at_rest_as_its_target_is():
    low = scenes.character()
    high = scenes.duplicate(low, linked=False)
    low.parent.pose.bones[0].location = 9, 0, 0
    scenes.select(low)
    bpy.ops.facetry.bake_maps(size=16, source=high.name, occlusion=False)
    assert "Normal" not in images_in(low.active_material) and high.modifiers[0].show_viewport


def test_a_normal_map_after_simplify_is_of_the_shape_before_it():
    obj = ball(segments=32)
    pictures.aim_camera(size=48)
    fine = pictures.normals()
    scenes.select(obj)
    bpy.ops.facetry.simplify(triangles=100)
    bpy.ops.facetry.bake_normal_map(size=128)
    inside = (mapped := pictures.normals())[..., 3] * fine[..., 3] > 0.99
    assert len(obj.data.polygons) <= 100 and obj.facetry.steps[1].bake_normal_map.origin == "RECIPE"
    assert np.abs(mapped - fine)[inside].mean() < 0.01


def worst_crease(tool, prepare):
    """The most that the normals jump between pixels, on a coarse ball that is baked from a fine one."""
    high, low = ball(segments=48), ball(segments=8)
    pictures.aim_camera(back=(0, -1, 0), size=64)
    prepare(low)
    scenes.select(low, high)
    getattr(bpy.ops.facetry, tool)(size=128)
    high.hide_render = True
    return np.abs(np.diff(pictures.normals()[18:46, 18:46], axis=1)).max()


def mirrored(low):
    scenes.delete_faces(low.data, [face.index for face in low.data.polygons if face.center.x < 0])
    low.modifiers.new("Mirror", "MIRROR")


@pytest.mark.parametrize("tool", ["bake_maps", "bake_normal_map"])
def test_the_normal_map_fits_across_a_mirror_modifier(tool):
    assert worst_crease(tool, mirrored) < 0.04


def test_a_flat_shaded_target_shows_no_facets_and_gets_them_back():
    assert worst_crease("bake_maps", lambda low: low.data.shade_flat()) < 0.04
    bpy.ops.facetry.restore_original()
    assert not any(face.use_smooth for face in bpy.context.object.data.polygons)


@pytest.mark.parametrize("mode", [None, "FACE_AREA", "CORNER_ANGLE", "FACE_AREA_WITH_ANGLE"])
@pytest.mark.parametrize("keeps_sharp", [False, True])
def test_a_bake_expects_the_normals_that_the_modifiers_give(mode, keeps_sharp):
    bpy.ops.mesh.primitive_monkey_add()
    obj = bpy.context.object
    bpy.ops.object.shade_smooth()
    obj.data.set_sharp_from_angle(angle=1.0)
    mirrored(obj)
    if mode:
        modifier = obj.modifiers.new("Weighted", "WEIGHTED_NORMAL")
        modifier.mode, modifier.keep_sharp = mode, keeps_sharp
    ours = shading_modifiers(obj).applied(read_mesh(obj.data)).custom_normals()
    theirs = scenes.column(scenes.evaluated(obj).corner_normals, "vector", 3)[: len(ours)]
    assert np.quantile(np.abs(ours - theirs).max(axis=1), 0.99) < 0.01


def test_what_only_cycles_can_read_is_baked_too():
    def look(graph):
        noise = graph("TexNoise", Scale=2.0, Detail=0.0)
        bump = graph("Bump", Height=noise, Distance=0.3)
        return graph("BsdfPrincipled", graph("ValToRGB", noise), Roughness=noise, Normal=bump)

    obj = ball(materials.made(look))
    pictures.aim_camera(size=48)
    colours, normals = pictures.colours(), pictures.normals()
    scenes.select(obj)
    bpy.ops.facetry.bake_maps(size=192, occlusion=False, curvature=False)
    assert np.abs(pictures.colours() - colours).mean() < 0.004
    assert np.abs(pictures.normals() - normals).mean() < 0.006 and shown(obj, "Normal")[:, 0].std() > 0.03
    assert np.abs(shown(obj, "Roughness")[:, 0] - shown(obj)[:, 0]).max() < 0.02


def test_gltf_gets_one_material_with_every_map(tmp_path):
    glowing = plain(Emission_Color=COLOURS[1], Emission_Strength=4.0, Roughness=0.1)
    parts = [ball(glowing), ball(plain(COLOURS[2], Alpha=0.0, Metallic=1.0), location=(0, 3, 0))]
    scenes.select(*parts, ball(plain(Transmission_Weight=1.0), location=(2, 0, 0)), ball(location=(0, 0, 2)))
    bpy.ops.facetry.simplify(ratio=0.3)
    bpy.ops.facetry.bake_maps(size=64)
    with silenced():
        bpy.ops.export_scene.gltf(filepath=str(tmp_path / "a.gltf"), export_format="GLTF_SEPARATE")
    (material,) = json.loads((tmp_path / "a.gltf").read_text())["materials"]
    surface, extensions = material["pbrMetallicRoughness"], material["extensions"]
    assert {"normalTexture", "emissiveTexture"} < material.keys() and "baseColorTexture" in surface
    assert material["occlusionTexture"]["index"] == surface["metallicRoughnessTexture"]["index"]
    assert (
        material["alphaMode"] == "MASK" and "transmissionTexture" in extensions["KHR_materials_transmission"]
    )
    assert extensions["KHR_materials_emissive_strength"]["emissiveStrength"] == pytest.approx(4)


def rough_and_metal_parts():
    parts = [ball(plain(Roughness=0.2, Metallic=1.0)), ball(plain(Roughness=0.8), location=(2, 0, 0))]
    scenes.select(*parts)
    bpy.ops.facetry.simplify(ratio=0.3)
    return parts


def test_gltf_packs_occlusion_roughness_and_metal_into_their_channels(tmp_path):
    parts = rough_and_metal_parts()
    bpy.ops.facetry.bake_maps(size=32)
    with silenced():
        bpy.ops.export_scene.gltf(filepath=str(tmp_path / "a.gltf"), export_format="GLTF_SEPARATE")
    file, images = json.loads((tmp_path / "a.gltf").read_text()), images_in(parts[0].active_material)
    texture = file["textures"][file["materials"][0]["occlusionTexture"]["index"]]
    packed = read_image(tmp_path / unquote(file["images"][texture["source"]]["uri"]))
    for channel, name in enumerate(["Occlusion", "Roughness", "Metallic"]):
        assert np.abs(packed[..., channel] - read_pixels(images[name])[..., 0]).max() < 0.005


@pytest.mark.parametrize("by_command", [False, True])
def test_an_fbx_carries_roughness_metal_and_normals(by_command, tmp_path):
    rough_and_metal_parts()
    source, target = str(tmp_path / "a.blend"), str(tmp_path / "a.fbx")
    with silenced():
        if by_command:
            bpy.ops.wm.save_as_mainfile(filepath=source)
            assert cli.run(["bake_maps", source, target, "--size", "32", "--green", "down"]) == 0
        else:
            bpy.ops.facetry.bake_maps(size=32)
            bpy.ops.export_scene.fbx(filepath=target, path_mode="COPY", embed_textures=True)
    open_model(tmp_path / "a.fbx")
    (material,) = materials_of(bpy.data.objects)
    found = PrincipledBSDFWrapper(material)
    for texture, extremes in (found.roughness_texture, (0.2, 0.8)), (found.metallic_texture, (0, 1)):
        values = read_pixels(texture.image)[..., :3]
        assert (values.min(), values.max()) == pytest.approx(extremes, abs=0.01)
    assert found.normalmap_texture.image.size[:] == (32, 32)


def test_vertex_colours_go_into_the_map_and_are_not_applied_twice():
    obj = ball()
    obj.data.materials.clear()
    tints = obj.data.color_attributes.new("Tint", "FLOAT_COLOR", "POINT")
    tints.data.foreach_set("color", np.insert(scenes.positions(obj.data) / 2 + 0.5, 3, 1, axis=1).ravel())
    obj.data.color_attributes.active_color_name = obj.data.color_attributes.default_color_name = "Tint"
    bpy.ops.facetry.bake_maps(size=64)
    heights = scenes.positions(obj.data)[scenes.column(obj.data.loop_triangles, "vertices", 3, np.int32), 2]
    assert np.abs(shown(obj)[:, 2] - heights.mean(axis=1) / 2 - 0.5).max() < 0.04
    assert not obj.data.color_attributes


@pytest.mark.parametrize("high", ["high.glb", "high.blend", "Sphere"])
def test_the_command_takes_its_detail_from_a_file_or_an_object_and_leaves_that_out(
    high, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    detail = ball(plain(COLOURS[1]), 32)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "high.blend"))
    with silenced():
        bpy.ops.export_scene.gltf(filepath=str(tmp_path / "high.glb"))
    ball(segments=8).name = "Low"
    if high != detail.name:
        bpy.data.objects.remove(detail)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "low.blend"))
    assert cli.run(["bake_maps", "low.blend", "out.gltf", "--source", high, "--size=32"]) == 0
    found = json.loads((tmp_path / "out.gltf").read_text())
    assert [node["name"] for node in found["nodes"]] == ["Low"] and "normalTexture" in found["materials"][0]
    assert found["materials"][0]["pbrMetallicRoughness"]["baseColorFactor"] == [0, 1, 0, 1]
    assert (
        cli.run(["bake_maps", "low.blend", "high.glb", "--source=high.glb", "--size=8", "--overwrite"]) == 1
    )
