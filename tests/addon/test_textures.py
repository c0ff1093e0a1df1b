import bpy
import numpy as np
import pytest

from facetry.addon import cli
from facetry.addon.blender.console import silenced
from facetry.addon.blender.images import read_image, write_exr
from facetry.addon.blender.material_read import read_picture
from facetry.addon.blender.mesh_read import read_mesh
from facetry.core.textures.tangent_space import tangents
from support import materials, pictures, scenes


def sphere(**details):
    bpy.ops.mesh.primitive_uv_sphere_add(**details)
    bpy.ops.object.shade_smooth()
    return bpy.context.object


def picture(path):
    scene = bpy.context.scene
    scene.render.filepath = str(path)
    with silenced():
        bpy.ops.render.render(write_still=True)
    return read_image(path)[..., :3]


def test_tangents_are_blenders():
    bpy.ops.mesh.primitive_monkey_add()
    bpy.ops.object.shade_smooth()
    data = bpy.context.object.data
    data.calc_tangents()
    mesh = read_mesh(data)
    ways, signs = tangents(mesh, scenes.normals(data), mesh.attributes["UVMap"].values)
    agreement = (ways * scenes.column(data.loops, "tangent", 3)).sum(axis=1)
    assert (
        np.quantile(agreement, 0.05) > np.cos(np.radians(4))
        and (signs == scenes.column(data.loops, "bitangent_sign")).mean() > 0.99
    )


@pytest.mark.parametrize("green", ["UP", "DOWN"])
def test_a_normal_map_from_a_detailed_mesh_is_cycles_own(green):
    fine = sphere()
    bpy.ops.facetry.displace(detail="UNIFORM", segments=3, scale=1.5)
    coarse = sphere(segments=16, ring_count=8)
    scenes.select(coarse, fine)
    bpy.ops.facetry.bake_normal_map(size=96, green=green)
    ours, nodes = (
        read_picture(bpy.data.images[f"{coarse.name} Normal"]).pixels,
        coarse.active_material.node_tree.nodes,
    )
    nodes.remove(nodes["Normal Map"])
    nodes.active = nodes.new("ShaderNodeTexImage")
    nodes.active.image = judge = bpy.data.images.new("Judge", 96, 96, is_data=True)
    nodes.active.select = True
    bpy.context.scene.render.engine, bpy.context.scene.cycles.samples = "CYCLES", 1
    with silenced():
        bpy.ops.object.bake(
            type="NORMAL",
            use_selected_to_active=True,
            cage_extrusion=0.2,
            normal_g="POS_Y" if green == "UP" else "NEG_Y",
        )
    errors = np.abs(ours - read_picture(judge).pixels)[8:-8, :, :3]
    assert errors.mean() < 0.004 and np.quantile(errors, 0.99) < 0.03 < ours[..., 1].std()


def test_smoothing_lends_its_shading_to_its_original_and_gives_it_back():
    obj = scenes.character()
    before = scenes.contents(obj)
    bpy.ops.facetry.npatch()
    bpy.ops.facetry.bake_normal_map(size=64)
    assert (
        scenes.contents(obj)["keys"] == before["keys"]
        and read_picture(bpy.data.images[0]).pixels[..., 0].std() > 0.02
    )
    bpy.ops.facetry.remove_step(index=1)
    assert (
        len(obj.data.polygons) == 80 * 16
        and scenes.contents(obj)["materials"] == before["materials"]
        and not bpy.data.images
    )


def test_a_bake_unwraps_and_is_packed_and_leaves_a_shared_material_alone(tmp_path):
    other, obj = scenes.ball("Other"), scenes.ball(calc_uvs=False)
    for each in other, obj:
        each.data.materials.append(bpy.data.materials.get("Shared") or bpy.data.materials.new("Shared"))
    bpy.ops.facetry.bake_texture(pattern="WOOD", size=32)
    obj.facetry.steps[0].bake_texture.size = 48
    scenes.reopen(tmp_path / "a.blend")
    wood, plain = (scenes.colour_source(bpy.data.objects[name].active_material) for name in ("Ball", "Other"))
    pixels, uv_map = read_picture(wood.image).pixels, wood.inputs[0].links[0].from_node.uv_map
    assert pixels.shape == (48, 48, 4) and uv_map in bpy.data.meshes["Ball"].uv_layers and not plain
    assert bpy.data.images.keys() == ["Ball Wood"] and (pixels[..., 0] > pixels[..., 2]).all()
    bpy.ops.facetry.bake_texture(target="VERTICES")
    obj = bpy.context.object
    assert scenes.colour_source(obj.active_material).layer_name in obj.data.color_attributes


def authored_ball(through_a_bump=False):
    """With a normal map of ripples, twice as strong as its picture."""
    bpy.ops.mesh.primitive_uv_sphere_add()
    bpy.ops.object.shade_smooth()
    image, waves = bpy.data.images.new("Ripples", 128, 128, is_data=True), np.sin(np.arange(128) * np.pi / 8)
    x, y = np.meshgrid(0.1 * waves, 0.15 * waves)
    image.pixels = np.stack([0.5 + x, 0.5 + y, 1 + 0 * x, 1 + 0 * x], axis=2).ravel().tolist()
    image.pack()

    def look(graph):
        normal = graph("NormalMap", 2.0, graph("TexImage", image=image))
        return graph("BsdfPrincipled", Normal=graph("Bump", Normal=normal) if through_a_bump else normal)

    bpy.context.object.data.materials.append(materials.made(look))
    pictures.aim_camera(size=64)
    return bpy.context.object


@pytest.mark.parametrize("settings", [{}, {"uvs": "FRESH"}, {"green": "DOWN"}, {"image": "Ripples"}])
def test_a_normal_map_keeps_the_relief_that_the_material_had(settings):
    authored_ball()
    authored = pictures.normals()
    bpy.ops.facetry.bake_normal_map(size=512, height=1e-6, combine=False, **settings)
    bare = pictures.normals()
    bpy.ops.facetry.bake_normal_map(size=512, height=1e-6, **settings)
    assert np.abs(authored - bare).mean() > 10 * np.abs(authored - pictures.normals()).mean()
    height = 0.2 if "image" in settings else 0.03
    bpy.ops.facetry.bake_normal_map(size=512, height=height, combine=False, **settings)
    added = pictures.normals() - bare
    bpy.ops.facetry.bake_normal_map(size=512, height=height, **settings)
    assert np.abs(pictures.normals() - authored - added).mean() < 0.4 * np.abs(added).mean()


def test_a_bump_node_stays_after_the_baked_map_and_the_authored_one_is_followed():
    obj = authored_ball(through_a_bump=True)
    bpy.ops.facetry.bake_normal_map(size=32)
    nodes, before = obj.active_material.node_tree.nodes, scenes.pixels(bpy.data.images["Sphere Normal"])
    assert nodes["Principled BSDF"].inputs["Normal"].links[0].from_node == nodes["Bump"]
    assert nodes["Bump"].inputs["Normal"].links[0].from_node.label == "Facetry Normal"
    nodes["Normal Map"].inputs["Strength"].default_value = 0.5
    scenes.run_live()
    assert scenes.pixels(bpy.data.images["Sphere Normal"]) != before


def test_normals_that_cannot_be_read_are_not_dropped_unasked():
    obj = scenes.ball()
    obj.data.materials.append(materials.made(lambda graph: graph("BsdfPrincipled", Normal=graph("TexNoise"))))
    with pytest.raises(RuntimeError, match="switch off Combine"):
        bpy.ops.facetry.bake_normal_map(size=16)
    assert bpy.ops.facetry.bake_normal_map(size=16, combine=False) == {"FINISHED"}


@pytest.mark.parametrize("scale", [(0.15, 0.15), (1, 0.03)])
def test_the_uvs_of_a_palette_are_passed_over(scale):
    bpy.ops.mesh.primitive_uv_sphere_add()
    uvs = bpy.context.object.data.uv_layers
    uvs[0].data.foreach_set("uv", (scenes.column(uvs[0].data, "uv", 2) * scale).ravel())
    bpy.ops.facetry.bake_texture(size=16)
    assert bpy.context.object.data.uv_layers.keys() == ["UVMap", "Baked"]


def test_lending_shading_keeps_the_earlier_textures():
    bpy.ops.mesh.primitive_cube_add()
    obj = bpy.context.object
    bpy.ops.facetry.project_texture(pattern="BRICKS")
    bpy.ops.facetry.displace(image="Facetry Bricks", detail="UNIFORM")
    bpy.ops.facetry.bake_normal_map(size=64)
    assert len(obj.data.polygons) == 6 and obj.data.uv_layers.keys() == ["UVMap", "Projected", "Baked"]
    bpy.ops.facetry.restore_original()
    assert not (obj.children or len(obj.material_slots) or len(bpy.data.images))


def test_painting_and_material_changes_outlast_other_steps_and_applying_makes_them_the_users():
    obj = scenes.ball()
    bpy.ops.facetry.bake_texture(size=16)
    image = bpy.data.images[0]
    (
        image.pixels[:3],
        obj.active_material.node_tree.nodes["Principled BSDF"].inputs["Metallic"].default_value,
    ) = (1, 0, 0), 1
    bpy.ops.facetry.bake_normal_map(size=16)
    bpy.ops.facetry.remove_step(index=1)
    assert obj.active_material.node_tree.nodes["Principled BSDF"].inputs["Metallic"].default_value == 1
    assert scenes.colour_source(obj.active_material).image.pixels[:3] == (1, 0, 0)
    obj.facetry.steps[0].bake_texture.seed = 1
    assert bpy.data.images[:] == [image] and image.pixels[:3] == (1, 0, 0)
    bpy.ops.facetry.rebuild()
    assert image.name.endswith("(edited)") and image.pixels[:3] == (1, 0, 0)
    bpy.ops.facetry.apply_recipe()
    applied = obj.active_material
    bpy.ops.facetry.bake_normal_map(size=16)
    bpy.ops.facetry.restore_original()
    assert obj.active_material == applied


def test_a_projection_follows_its_empty():
    bpy.ops.mesh.primitive_plane_add(location=(4, 0, 0))
    obj = bpy.context.object
    bpy.ops.facetry.project_texture(projection="PLANAR")
    before = scenes.column(obj.data.uv_layers["Projected"].data, "uv", 2)
    obj.children[0].location.x = 1
    bpy.ops.facetry.rebuild()
    assert (scenes.column(obj.data.uv_layers["Projected"].data, "uv", 2) - before).round(5).tolist() == [
        [-0.5, 0]
    ] * 4


@pytest.mark.parametrize("tool", ["project_texture", "displace", "bake_normal_map"])
def test_a_missing_image_is_named(tool):
    scenes.ball()
    image = bpy.data.images.new("Lost", 1, 1)
    image.source, image.filepath = "FILE", "/nowhere/lost.png"
    with pytest.raises(RuntimeError, match=r"'Lost' is missing, at /nowhere/lost\.png"):
        getattr(bpy.ops.facetry, tool)(image="Lost")


def test_the_command_line_displaces_by_a_file(tmp_path):
    bpy.ops.mesh.primitive_plane_add()
    bpy.ops.wm.obj_export(filepath=str(tmp_path / "in.obj"))
    write_exr(tmp_path / "h.exr", np.ones((4, 4)))
    assert (
        cli.run(
            [
                "displace",
                str(tmp_path / "in.obj"),
                str(tmp_path / "out.obj"),
                "--image",
                str(tmp_path / "h.exr"),
                "--height=2",
            ]
        )
        == 0
    )
    assert (tmp_path / "out.obj").read_text().count("1.000000 1.000000 ") == 4


@pytest.mark.parametrize("lens", [{"shift_x": 0.1}, {"type": "ORTHO"}])
def test_from_the_camera_a_backdrop_looks_the_same(lens, tmp_path):
    scene = bpy.context.scene
    scenes.camera(**lens)
    scenes.lamp(energy=6)
    bpy.ops.mesh.primitive_monkey_add(location=(0.5, 0, 0))
    monkey = bpy.context.object
    scene.world = bpy.data.worlds.new("Sky")
    (
        scene.render.engine,
        scene.cycles.samples,
        scene.cycles.use_denoising,
        scene.render.resolution_percentage,
    ) = "CYCLES", 16, False, 8
    before, census = picture(tmp_path / "a.png"), scenes.census()
    bpy.ops.facetry.make_backdrop(sharpness=2)
    assert (
        monkey.hide_render and not scene.render.film_transparent and scene.render.resolution_percentage == 8
    )
    errors = np.abs(picture(tmp_path / "b.png") - before)
    assert errors.mean() < 0.004 and errors.max() < 0.3 < np.ptp(before)
    bpy.ops.facetry.restore_original()
    assert not monkey.hide_render and scenes.census() == census


@pytest.mark.parametrize(
    "other", [{"radius": 0.3, "location": (0, 0, 1), "segments": 8}, {"location": (3, 0, 0)}]
)
def test_two_parts_of_a_model_each_get_a_normal_map_and_no_pattern_unasked(other):
    parts = sphere(), sphere(**other)
    scenes.select(*parts)
    bpy.ops.facetry.bake_normal_map(size=16)
    for part in parts:
        pixels = np.reshape(bpy.data.images[f"{part.name} Normal"].pixels, (-1, 4))
        assert np.abs(pixels[:, :2] - 0.5).mean() < 0.01
    bpy.ops.facetry.bake_normal_map(size=16, pattern="WOOD")
    assert [part.facetry.steps[0].bake_normal_map.origin for part in parts] == ["SOLID", "SOLID"]


def test_a_detailed_version_that_stands_aside_is_refused():
    scenes.select(sphere(segments=12), sphere(location=(3, 0, 0)))
    with pytest.raises(RuntimeError, match="nowhere near"):
        bpy.ops.facetry.bake_normal_map(size=16)
