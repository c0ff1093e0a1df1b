"""Voxels, Render Shaded and baked light have the colours that Cycles gives the same model."""

import bpy
import numpy as np
import pytest

from facetry.addon.blender.nodes import Graph
from support import corpus, materials, pictures, scenes


def blurred(picture, size=8):
    return picture.reshape(len(picture) // size, size, -1, size, 4).mean(axis=(1, 3))


def colour_errors(ours, theirs, size):
    """In sRGB, over the blocks of pixels that both fill."""
    ours, theirs = blurred(ours, size), blurred(theirs, size)
    both = (ours[..., 3] > 0.99) & (theirs[..., 3] > 0.99)
    return np.abs(pictures.over_grey(ours) - pictures.over_grey(theirs))[both].max(axis=1)


def white_sky():
    for lamp in [obj for obj in bpy.data.objects if obj.type == "LIGHT"]:
        bpy.data.objects.remove(lamp)
    bpy.context.scene.world = world = bpy.data.worlds.new("White")
    graph = Graph.material(world)
    graph.end("OutputWorld", graph("Background", (1, 1, 1, 1)))


def assert_rendered_as_by_cycles(show, caption=""):
    scenes.lamp(location=(1, -3, 4), energy=3)
    bpy.ops.facetry.render_shaded()
    lit = pictures.of_image(bpy.data.images["Facetry Render"])
    white_sky()
    bpy.ops.facetry.render_shaded()
    ours, theirs = pictures.of_image(bpy.data.images["Facetry Render"]), pictures.colours(16, glass=0.8)
    show(theirs, ours, lit, caption=f"{caption}: Cycles, Render Shaded, and that under a sun")
    assert pictures.changed_share(blurred(ours, 4), blurred(theirs, 4), by=0.08) < 0.03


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
    theirs = pictures.colours()
    bpy.ops.facetry.voxelize()
    ours = pictures.colours()
    show(theirs, ours, pictures.photograph(), caption="Cycles, voxels, and those shaded")
    assert (ours[..., 3] > 0.5)[theirs[..., 3] > 0.9].mean() > 0.97
    errors = colour_errors(ours, theirs, 8)
    assert len(errors) and np.median(errors) < 0.08


@pytest.mark.parametrize("base_colour", [False, True])
@corpus.every_model
def test_baked_light(path, base_colour, show):
    """A vertex cannot hold what falls between vertices, so the whole picture's level is what is held."""
    meshes = corpus.opened(path)
    white_sky()
    pictures.aim_camera()
    albedo = pictures.colours()
    bpy.context.scene.world.node_tree.nodes["Background"].inputs["Strength"].default_value = 0.3
    scenes.lamp(location=(1, -3, 4), energy=2)
    bpy.context.scene.cycles.max_bounces = 0
    theirs = pictures.render(16, materials.made(lambda graph: graph("BsdfDiffuse", (1, 1, 1, 1))))
    theirs[..., :3] *= albedo[..., :3] / np.maximum(albedo[..., 3:], 0.01) if base_colour else 1
    scenes.select(*meshes)
    bpy.ops.facetry.bake_lighting(base_colour=base_colour, attribute="Light")
    ours = pictures.render(4, materials.made(lambda graph: graph("VertexColor", layer_name="Light")))
    show(theirs, ours, caption="Cycles, and light at the vertices")
    assert np.median(colour_errors(ours, theirs, 4)) < 0.15
