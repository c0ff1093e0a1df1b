"""Rows of floors that Facetry and Cycles both light.

Cycles takes a while to start, so a test lays several cases side by side.
"""

import bpy
import numpy as np

from facetry.addon.blender.console import silenced
from facetry.addon.blender.nodes import Graph, blank_tree
from support import materials, pictures, scenes

PITCH = 4
DIRECT_AT_VERTICES = {"bounces": 0, "least_squares": False}
"""What Cycles' direct pass measures."""


def white(graph):
    return graph("BsdfDiffuse", (1, 1, 1, 1))


def sheet(look=white, cuts=1, size=2, **placement):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=cuts, y_subdivisions=cuts, size=size, **placement)
    bpy.context.object.data.materials.append(materials.made(look))
    return bpy.context.object


def floors(count, cuts=4):
    """One mesh of so many small floors in a row along X."""
    made = [sheet(cuts=cuts, size=1.3, location=(PITCH * number, 0, 0)) for number in range(count)]
    scenes.select(*made)
    if count > 1:
        bpy.ops.object.join()
    return bpy.context.object


def set_world(look):
    bpy.context.scene.world = world = bpy.data.worlds.new("Sky")
    graph = Graph.material(world)
    graph.end("OutputWorld", look(graph))
    world.cycles.sampling_method, world.cycles.sample_map_resolution = "MANUAL", 64
    return world


def light(obj, name="Col"):
    """(vertices, 3)"""
    return scenes.column(obj.data.color_attributes[name].data, "color", 4)[:, :3]


def both_bakes(obj, samples=256, /, **settings):
    """Ours and Cycles', at each vertex and with no bounces."""
    scenes.select(obj)
    bpy.ops.facetry.bake_lighting(clamp=False, domain="POINT", **DIRECT_AT_VERTICES, **settings)
    scene, layers = bpy.context.scene, obj.data.color_attributes
    scene.render.engine, scene.cycles.samples, scene.cycles.use_adaptive_sampling = "CYCLES", samples, False
    scene.cycles.max_bounces = scene.cycles.diffuse_bounces = scene.cycles.sample_clamp_indirect = 0
    if hasattr(scene.cycles, "volume_biased"):  # Otherwise it takes seconds to prepare each volume.
        scene.cycles.volume_biased = True
    layers.active_color = layers.new("Judge", "FLOAT_COLOR", "POINT")
    with silenced():
        bpy.ops.object.bake(type="DIFFUSE", pass_filter={"DIRECT"}, target="VERTEX_COLORS")
    return light(obj), light(obj, "Judge")


def assert_floors_alike(ours, theirs, cases, tolerance=0.02):
    """The mean error on each floor, as a share of the brightest light."""
    errors = np.abs(ours - theirs).max(axis=1).reshape(len(cases), -1).mean(axis=1) / theirs.max()
    assert not {case: error for case, error in zip(cases, errors, strict=True) if not error < tolerance}


def both_renders(size=(48, 48), samples=32, **settings):
    scene = bpy.context.scene
    scene.render.resolution_x, scene.render.resolution_y, scene.render.resolution_percentage = *size, 100
    scene.cycles.max_bounces = 0
    bpy.ops.facetry.render_shaded(specular=0, supersampling=3, **settings)
    return pictures.of_image(bpy.data.images["Facetry Render"]), pictures.render(samples)


def camera_over(count):
    """Just above a row of floors, and under whatever shades them."""
    camera = scenes.camera((PITCH * (count - 1) / 2, 0, 0.5), type="ORTHO", ortho_scale=PITCH * count)
    camera.rotation_euler = 0, 0, 0


def volume(look, **placement):
    bpy.ops.mesh.primitive_cube_add(**placement)
    graph = Graph.material(material := bpy.data.materials.new("Volume"))
    graph.end("OutputMaterial", Volume=look(graph))
    bpy.context.object.data.materials.append(material)
    return bpy.context.object


def linked(**states):
    collection = bpy.data.collections.new("Linked")
    for state, members in states.items():
        for member in members:
            is_object = isinstance(member, bpy.types.Object)
            (collection.objects if is_object else collection.children).link(member)
            entries = collection.collection_objects if is_object else collection.collection_children
            entries[-1].light_linking.link_state = state
    return collection


def instanced(obj):
    """An empty that shows the object, which leaves the scene."""
    bpy.context.collection.objects.unlink(obj)
    holder = bpy.data.objects.new("Holder", None)
    holder.instance_type, holder.instance_collection = "COLLECTION", linked(INCLUDE=[obj])
    bpy.context.collection.objects.link(holder)
    return holder


def with_nodes(obj, build):
    """Give it a Geometry Nodes modifier that puts out what is built."""
    graph = Graph(blank_tree("Nodes"))
    graph.end("GroupOutput", build(graph))
    obj.modifiers.new("Nodes", "NODES").node_group = graph.tree
    return obj
