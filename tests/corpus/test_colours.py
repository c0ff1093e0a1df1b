"""Voxels, Render Shaded and baked light have the colours that Cycles gives the same model."""

import bpy
import numpy as np

from facetry.addon.blender.nodes import Graph
from support import corpus, materials, pictures, scenes


def blurred(picture, size=8):
    return picture.reshape(len(picture) // size, size, -1, size, 4).mean(axis=(1, 3))


def colour_errors(ours, theirs, size):
    """In sRGB, over the blocks of pixels that both mostly fill."""
    ours, theirs = blurred(ours, size), blurred(theirs, size)
    both = (ours[..., 3] > 0.5) & (theirs[..., 3] > 0.5)
    ours, theirs = (pictures.over_grey(each[both] / each[both, 3:]) for each in (ours, theirs))
    return np.abs(ours - theirs).max(axis=1)


def white_sky(strength=1):
    for lamp in [obj for obj in bpy.data.objects if obj.type == "LIGHT"]:
        bpy.data.objects.remove(lamp)
    bpy.context.scene.world = world = bpy.data.worlds.new("White")
    graph = Graph.material(world)
    graph.end("OutputWorld", graph("Background", (1, 1, 1, 1), strength))


def assert_rendered_as_by_cycles(show, caption=""):
    scenes.lamp(location=(1, -3, 4), energy=3)
    bpy.ops.facetry.render_shaded()
    lit = pictures.of_image(bpy.data.images["Facetry Render"])
    white_sky()
    bpy.ops.facetry.render_shaded()
    ours, theirs = pictures.of_image(bpy.data.images["Facetry Render"]), pictures.colours(16, glass=0.8)
    show(theirs, ours, lit, caption=f"{caption}: Cycles, Render Shaded, and that under a sun")
    # Cycles cannot cull one of two faces that lie back to back, so a model of those is judged unculled.
    judges = theirs, pictures.colours(16, glass=0.8, culls_backs=False)
    assert min(pictures.changed_share(blurred(ours, 4), blurred(each, 4), by=0.08) for each in judges) < 0.03


@corpus.every_model
def test_render_shaded(path, show):
    corpus.opened(path)
    pictures.aim_camera()
    assert_rendered_as_by_cycles(show)


@corpus.every_model
def test_render_shaded_in_procedural_colours(path, show):
    for number, obj in enumerate(corpus.opened(path)):
        obj.data.materials.clear()
        obj.data.materials.append(materials.made(materials.by_object if number % 2 else materials.noise))
    pictures.aim_camera()
    assert_rendered_as_by_cycles(show, "procedural")


@corpus.every_model
def test_voxels(path, show):
    corpus.opened(path)
    white_sky()
    pictures.aim_camera()
    theirs, both_sides = pictures.colours(), pictures.colours(culls_backs=False)
    bpy.ops.facetry.voxelize()
    ours = pictures.colours()
    show(theirs, ours, pictures.photograph(), caption="Cycles, voxels, and those shaded")
    assert (ours[..., 3] > 0.5)[theirs[..., 3] > 0.9].mean() > 0.97
    # A block has six sides, so it shows the wall of a room even from behind.
    assert min(np.median(colour_errors(ours, each, 16)) for each in (theirs, both_sides)) < 0.08


@corpus.every_model
def test_baked_light(path, show):
    """Of the largest meshes, at rest and in the whole scene's shadow, as Cycles bakes it to their corners."""
    largest = sorted(corpus.opened(path), key=lambda obj: -len(obj.data.polygons))[:3]
    white = materials.made(lambda graph: graph("BsdfDiffuse", (1, 1, 1, 1)))
    for obj in scenes.scene_meshes():
        obj.modifiers.clear()
        obj.shape_key_clear()
        obj.data = obj.data.copy()
        obj.data.materials.clear()
        obj.data.materials.append(white)
    white_sky(0.3)
    pictures.aim_camera()
    scenes.lamp(location=(1, -3, 4), energy=2)
    scenes.select(*largest)
    bpy.ops.facetry.bake_lighting(bounces=0, least_squares=False)
    for layers in (obj.data.color_attributes for obj in largest):
        layers.active_color = layers.new("Cycles", "FLOAT_COLOR", "CORNER")
    bpy.context.scene.render.engine, bpy.context.scene.cycles.samples = "CYCLES", 16
    bpy.ops.object.bake(type="DIFFUSE", pass_filter={"DIRECT"}, target="VERTEX_COLORS")
    names = "Cycles", "Col"
    looks = (materials.made(lambda graph, name=name: graph("VertexColor", layer_name=name)) for name in names)
    show(*(pictures.render(4, look) for look in looks), caption="Cycles' bake, and ours")
    theirs, ours = (
        np.concatenate([scenes.column(obj.data.attributes[name].data, "color", 4)[:, 0] for obj in largest])
        for name in names
    )
    # In Cycles, two faces that lie back to back shade each other, so ours may be the brighter.
    assert np.median(np.abs(ours - theirs)) < 0.03 and -0.03 < ours.mean() - theirs.mean() < 0.1
