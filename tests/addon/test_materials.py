"""Every tool that reads a material gives the colours that Cycles does."""

import bpy
import numpy as np
import pytest

from facetry.addon.blender.lights import read_lights
from facetry.addon.blender.material_paint import PaintReader
from facetry.addon.blender.nodes import Graph
from facetry.addon.tools.voxels.data import read_cells
from facetry.core.colours import to_linear
from facetry.core.shading.expressions import UNKNOWN
from support import materials, pictures, scenes

SIZE = 48
every_look = pytest.mark.parametrize("look", materials.READ + materials.BAKED)


def sky(colour=(1, 1, 1, 1)):
    bpy.context.scene.world = world = bpy.data.worlds.new("Sky")
    graph = Graph.material(world)
    graph.end("OutputWorld", graph("Background", colour(graph) if callable(colour) else colour))


def sheet(material, cuts=5, size=2, **placement):
    """Under a white sky, a matt sheet shows exactly its colour and its glow."""
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=cuts, y_subdivisions=cuts, size=size, **placement)
    obj = bpy.context.object
    obj.data.materials.append(material)
    colours = np.ones((len(obj.data.vertices), 4), np.float32)
    colours[:, :2] = 0.5 + scenes.positions(obj.data)[:, :2] / size
    obj.data.color_attributes.new("Col", "FLOAT_COLOR", "POINT").data.foreach_set("color", colours.ravel())
    obj.data.color_attributes.default_color_name = "Col"
    return obj


def from_above(width=2, height=SIZE, location=(0, 0, 5), **lens):
    sky()
    camera = scenes.camera(location, **lens or {"type": "ORTHO", "ortho_scale": width})
    camera.rotation_euler = camera.rotation_euler if lens else (0, 0, 0)
    render = bpy.context.scene.render
    render.resolution_x, render.resolution_y, render.resolution_percentage = height, height, 100


def shaded(**settings):
    """Premultiplied and top row first, as the judge's pictures are."""
    bpy.ops.facetry.render_shaded(**{"specular": 0, "supersampling": 4} | settings)
    return pictures.of_image(bpy.data.images["Facetry Render"])


def assert_alike(ours, theirs, share=0.97):
    assert theirs[..., :3].max() > 0.1
    assert (np.abs(ours - theirs).max(axis=-1) < 0.08).mean() >= share
    assert np.abs((ours - theirs).reshape(-1, ours.shape[-1]).mean(axis=0)).max() < 0.012


@every_look
def test_render_shaded(look):
    sheet(material := materials.made(look))
    from_above()
    paint, before = PaintReader().paint(material), scenes.census()
    assert (UNKNOWN in vars(paint).values()) == (look in materials.BAKED)
    ours = shaded()
    bpy.data.images.remove(bpy.data.images["Facetry Render"])
    assert scenes.census() == before
    assert_alike(ours, pictures.render(128), 0.9)


@every_look
def test_voxels(look):
    obj = sheet(materials.made(look), cuts=16)
    from_above()
    theirs = pictures.render(64)[::-1]
    scenes.select(obj)
    bpy.ops.facetry.voxelize(resolution=SIZE)
    voxels = read_cells(bpy.context.object)
    (cells, numbers), ours = voxels.cells(), np.zeros((SIZE, SIZE, 4))
    ours[cells[:, 1] + SIZE // 2, cells[:, 0] + SIZE // 2] = voxels.palette.colours[numbers] / 255
    is_clear, is_solid = theirs[..., 3] < 0.25, theirs[..., 3] > 0.75
    assert (ours[is_clear, 3].sum() + (1 - ours[is_solid, 3]).sum()) / SIZE**2 < 0.02
    errors = np.abs(to_linear(ours[is_solid, :3]) - theirs[is_solid, :3] / theirs[is_solid, 3:]).max(axis=1)
    assert np.quantile(errors, 0.85) < 0.1


@pytest.mark.parametrize("look", [materials.two_images, materials.noise, materials.by_position])
@pytest.mark.parametrize("settings", [{}, {"refine": True}, {"domain": "FACE"}])
def test_baked_light(look, settings):
    obj = sheet(materials.made(look), cuts=SIZE)
    from_above()
    theirs = pictures.render(32)
    scenes.select(obj)
    bpy.ops.facetry.bake_lighting(base_colour=True, attribute="Light", **settings)
    obj.data.materials[0] = materials.made(lambda graph: graph("VertexColor", layer_name="Light"))
    assert_alike(pictures.render(32), theirs, 0.95)


def test_a_bake_that_its_own_material_uses_is_not_multiplied_by_itself():
    def tinted(graph):
        return graph("BsdfDiffuse", graph("Gamma", graph("VertexColor"), 2))

    obj = sheet(materials.made(tinted))
    sky((0.5, 0.5, 0.5, 1))
    for _ in range(2):
        bpy.ops.facetry.bake_lighting(base_colour=True, overwrite=True)
        assert np.allclose(scenes.column(obj.data.attributes["Col"].data, "color", 4)[:, :3], 0.5, atol=1e-3)


@pytest.mark.parametrize("look", [materials.noise, materials.by_position, materials.by_object])
def test_linked_mirrored_and_many_slotted_objects(look):
    first = sheet(materials.made(look), location=(-1, 1, 0))
    first.data.materials.append(materials.made(materials.glowing_waves))
    first.data.materials.append(materials.made(materials.two_images))
    first.data.polygons.foreach_set("material_index", np.arange(25, dtype=np.int32) // 9)
    for place, scale in ((1, 1, 0), (-1, 1, 1)), ((0, -1, 0), (2, 1, 1)):
        bpy.context.collection.objects.link(other := first.copy())
        other.location, other.scale = place, scale
    from_above(4, 2 * SIZE)
    assert_alike(shaded(), pictures.render(64))


def test_generated_coordinates_stay_on_a_mesh_that_is_bent():
    obj = sheet(materials.made(materials.noise))
    obj.shape_key_add()
    key = obj.shape_key_add()
    key.value = 1
    key.data.foreach_set("co", (scenes.positions(obj.data) * (0.5, 0.8, 1) + (0.4, 0, 0)).ravel())
    obj.modifiers.new("Finer", "SUBSURF").render_levels = 1
    obj.modifiers.new("Bent", "SIMPLE_DEFORM").deform_axis = "Z"
    from_above()
    assert_alike(shaded(), pictures.render(64), 0.95)


@pytest.mark.parametrize("look", ["chequers", "islands"])
def test_a_vast_floor_is_sharp_near_the_camera(look):
    def chequers(graph):
        return graph("BsdfDiffuse", graph("TexChecker", graph.node("TexCoord").outputs["Object"], Scale=2.0))

    sheet(materials.made(chequers if look == "chequers" else materials.by_island), cuts=1, size=2000)
    from_above(location=(1, -1.5, 2), lens=40)
    assert_alike(shaded(supersampling=2), pictures.render(64), 0.7)


def test_what_is_behind_shows_through_in_order():
    def pane(colour):
        return materials.made(lambda g: g("MixShader", 0.5, g("BsdfTransparent"), g("Emission", colour)))

    for height, colour in (1, (1, 0, 0, 1)), (3, (0, 0, 1, 1)), (2, (0, 1, 0, 1)), (-1, (1, 1, 1, 1)):
        sheet(pane(colour), location=(0, 0, height))
    sheet(materials.made(materials.bare_colour), size=1)
    from_above()
    bpy.context.scene.world = None
    ours = shaded()
    assert np.allclose(ours[0, 0], (0.1875, 0.3125, 0.5625, 0.9375), atol=0.01)
    assert_alike(ours, pictures.render(256))


def test_a_cut_out_casts_its_own_shape():
    sheet(materials.made(lambda graph: graph("BsdfDiffuse")))
    sheet(materials.made(materials.cut_out), cuts=1, location=(3, 0, 3))
    from_above()
    bpy.context.scene.world, bpy.context.scene.cycles.max_bounces = None, 0
    scenes.lamp(location=(3, 0, 3), angle=0, energy=3)
    theirs = pictures.render(32)
    assert 0.2 < (theirs[..., 0] > 0.2).mean() < 0.8
    assert_alike(shaded(), theirs, 0.9)


def outlined_ball():
    """Red, inside a black hull that looks inwards and culls its backs, as a cartoon's outline is made."""
    for radius, colour in (0.97, (1, 0, 0, 1)), (1, (0, 0, 0, 1)):
        bpy.ops.mesh.primitive_uv_sphere_add(radius=radius)
        paint = materials.made(lambda graph, colour=colour: graph("BsdfDiffuse", colour))
        bpy.context.object.data.materials.append(paint)
    bpy.context.object.data.flip_normals()
    paint.use_backface_culling = True
    bpy.ops.object.select_all(action="SELECT")


def test_an_outline_hull_neither_hides_nor_shades_what_is_in_it():
    outlined_ball()
    bpy.ops.facetry.voxelize(resolution=16, mode="SURFACE")
    voxels = read_cells(bpy.context.object)
    assert (voxels.palette.colours[voxels.colours, 0] == 255).mean() > 0.75
    bpy.ops.facetry.restore_original()
    from_above()
    sky((0, 0, 0, 1))
    scenes.lamp(location=(0, 0, 4), energy=np.pi)
    assert np.allclose(shaded()[SIZE // 2, SIZE // 2], (1, 0, 0, 1), atol=0.03)


def test_an_outline_hull_lets_the_sky_in_and_a_one_sided_room_does_not():
    outlined_ball()
    from_above()
    sky((1, 1, 1, 1))
    assert np.allclose(shaded(occlusion=True)[SIZE // 2, SIZE // 2], (1, 0, 0, 1), atol=0.03)
    bpy.context.view_layer.objects.active = ball = bpy.data.objects["Sphere"]
    scenes.select(ball)
    bpy.ops.facetry.bake_lighting()
    assert scenes.column(ball.data.color_attributes["Col"].data, "color", 4).min() > 0.9
    bpy.data.objects["Sphere.001"].scale = 2, 2, 2
    assert shaded(occlusion=True)[SIZE // 2, SIZE // 2, 0] < 0.03


def test_an_outline_hull_in_the_same_mesh_does_not_darken_a_bake():
    outlined_ball()
    sky((1, 1, 1, 1))
    bpy.ops.object.join()
    bpy.ops.facetry.bake_lighting(domain="POINT")
    mesh = bpy.context.object.data
    is_ball = np.linalg.norm(scenes.column(mesh.vertices, "co", 3), axis=1) < 0.98
    assert scenes.column(mesh.color_attributes["Col"].data, "color", 4)[is_ball].min() > 0.9


def test_a_toon_material_is_taken_as_fully_lit():
    def toon(graph):
        return graph("Emission", graph("ShaderToRGB", graph("BsdfDiffuse", (1, 0, 0, 1))))

    sheet(materials.made(toon))
    bpy.ops.facetry.voxelize(resolution=4)
    voxels = read_cells(bpy.context.object)
    assert voxels.palette.colours[voxels.colours[0], :3].tolist() == [255, 0, 0]


@pytest.mark.parametrize("kind", ["SUN", "AREA"])
def test_a_lamp_takes_the_colour_of_its_nodes(kind):
    graph = Graph.material(scenes.lamp(kind, energy=2).data)
    graph.end("OutputLight", graph("Emission", graph("Invert", 1, (0, 0.5, 0.75, 1)), 3))
    assert np.allclose(read_lights()[0].power, (6, 3, 1.5), rtol=0.01)
