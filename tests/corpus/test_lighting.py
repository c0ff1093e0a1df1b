"""Each model, in its own materials, shades the ground under a sunny sky as it does in Cycles."""

import bpy
import numpy as np
from mathutils import Vector

from facetry.addon.blender.console import silenced
from facetry.addon.blender.nodes import Graph
from support import corpus, materials, scenes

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
    # We take no light from a glow, and Cycles' direct light does not come through glass.
    for tree in (material.node_tree for material in bpy.data.materials if material.node_tree):
        for shader in (node for node in tree.nodes if node.type == "BSDF_PRINCIPLED"):
            for socket in shader.inputs["Emission Strength"], shader.inputs["Transmission Weight"]:
                socket.default_value = 0
                for link in socket.links:
                    tree.links.remove(link)
    sunny_sky()
    bpy.ops.facetry.bake_lighting(domain="POINT")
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
