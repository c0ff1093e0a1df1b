"""Each model, in its own materials, shades the ground under a sunny sky as it does in Cycles.

Scenes bounce light as they do there too.
"""

import bpy
import numpy as np
import pytest
from mathutils import Vector

from facetry.addon.blender.console import silenced
from facetry.addon.blender.nodes import Graph
from support import corpus, data, materials, scenes
from support.lit_floors import DIRECT_AT_VERTICES

SIDE = 48


def sunny_sky():
    """Blue above and dim below, with a sun whose edge is soft enough for Cycles to sample well."""
    bpy.context.scene.world = world = bpy.data.worlds.new("Sunny")
    graph = Graph.material(world)
    way = graph.node("TexCoord").outputs["Generated"]
    sun = graph("MapRange", graph.vector("DISTANCE", way, (-0.48, -0.36, 0.8)), 0, 0.045, 1, 0)
    height = graph.math("MAXIMUM", graph.vector("DOT_PRODUCT", way, (0, 0, 1)), 0.1)
    colour = graph.vector(
        "MULTIPLY_ADD", sun, (1000, 900, 700), graph.vector("SCALE", (0.2, 0.3, 0.6), height)
    )
    graph.end("OutputWorld", graph("Background", colour))
    world.cycles.sampling_method, world.cycles.sample_map_resolution = "MANUAL", 512


def ground_under(meshes):
    corners = np.array([obj.matrix_world @ Vector(corner) for obj in meshes for corner in obj.bound_box])
    low, high = corners.min(axis=0), corners.max(axis=0)
    size = float((high - low).max())
    place = (*((low + high) / 2)[:2] + 0.2 * size, low[2] - 0.05 * size)
    bpy.ops.mesh.primitive_grid_add(
        x_subdivisions=SIDE - 1, y_subdivisions=SIDE - 1, size=1.6 * size, location=place
    )
    bpy.context.object.data.materials.append(materials.made(lambda graph: graph("BsdfDiffuse", (1, 1, 1, 1))))
    return bpy.context.object


@corpus.every_model
def test_shadows_under_a_sky(path, show):
    ground, scene = ground_under(corpus.opened(path)), bpy.context.scene
    bpy.data.batch_remove(bpy.data.lights)
    # With no bounces we take no light from a glow, and Cycles' direct light does not come through glass.
    for tree in (material.node_tree for material in bpy.data.materials if material.node_tree):
        for shader in (node for node in tree.nodes if node.type == "BSDF_PRINCIPLED"):
            for socket in shader.inputs["Emission Strength"], shader.inputs["Transmission Weight"]:
                socket.default_value = 0
                for link in socket.links:
                    tree.links.remove(link)
    sunny_sky()
    bpy.ops.facetry.bake_lighting(domain="POINT", **DIRECT_AT_VERTICES)
    layers = ground.data.color_attributes
    layers.active_color = layers.new("Cycles", "FLOAT_COLOR", "POINT")
    scene.render.engine, scene.cycles.samples, scene.cycles.transparent_max_bounces = "CYCLES", 64, 64
    scene.cycles.max_bounces = 0
    with silenced():
        bpy.ops.object.bake(type="DIFFUSE", pass_filter={"DIRECT"}, target="VERTEX_COLORS")
    theirs, ours = (
        scenes.column(layers[name].data, "color", 4).reshape(SIDE, SIDE, 4) for name in ("Cycles", "Col")
    )
    show(*(each.repeat(3, axis=0).repeat(3, axis=1) for each in (theirs, ours)), caption="Cycles, ours")
    assert np.ptp(theirs[..., 0]) > 0.2
    assert np.abs(ours - theirs).mean() < 0.02 and abs((ours - theirs).mean()) < 0.005


@pytest.mark.parametrize(
    ("name", "height"), [("hall.glb", 0.3), ("sampleroom.gltf", 0.4), ("LittlestTokyo.glb", 0.3)]
)
def test_bounces_on_a_sheet_through_a_scene(name, height):
    meshes = corpus.opened(data.FOLDER / "scenes" / name)
    bpy.data.batch_remove([obj for obj in meshes if "outline" in obj.name])  # They are solid in Cycles.
    bpy.data.batch_remove(bpy.data.lights)
    meshes = [obj for obj in bpy.context.scene.objects if obj.type == "MESH"]
    corners = np.array([obj.matrix_world @ Vector(corner) for obj in meshes for corner in obj.bound_box])
    low, size = corners.min(axis=0), np.ptp(corners, axis=0)
    bpy.ops.mesh.primitive_grid_add(
        x_subdivisions=19, y_subdivisions=19, size=0.8, location=low + size * (0.5, 0.5, height)
    )
    sheet, scene = bpy.context.object, bpy.context.scene
    sheet.scale, sheet.rotation_euler.x = size, np.pi  # It faces down, so nearly all its light has bounced.
    sheet.visible_shadow = sheet.visible_diffuse = sheet.visible_glossy = False
    sunny_sky()
    bpy.ops.facetry.bake_lighting(domain="POINT", least_squares=False, clamp=False)
    layers = sheet.data.color_attributes
    layers.active_color = layers.new("Cycles", "FLOAT_COLOR", "POINT")
    scene.render.engine, scene.cycles.samples, scene.cycles.sample_clamp_indirect = "CYCLES", 512, 0
    scene.cycles.use_adaptive_sampling = False
    with silenced():
        bpy.ops.object.bake(type="DIFFUSE", pass_filter={"DIRECT", "INDIRECT"}, target="VERTEX_COLORS")
    theirs, ours = (scenes.column(layers[layer].data, "color", 4)[:, :3] for layer in ("Cycles", "Col"))
    print("FIG", theirs.mean(0), ours.mean(0), np.abs(np.sqrt(ours) - np.sqrt(theirs)).mean())
    assert ours.mean(axis=0) == pytest.approx(theirs.mean(axis=0), rel=0.1)
    assert np.abs(np.sqrt(ours) - np.sqrt(theirs)).mean() < 0.025
