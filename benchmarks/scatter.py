"""Scatter beside Distribute Points on Faces in Poisson mode, with Instance on Points."""

from functools import partial

import bpy
import numpy as np
from harness import Case, Way
from models import node_tree

from facetry.addon.blender.mesh_read import read_mesh
from facetry.addon.cli.formats import new_file
from facetry.core.scatter import Surface, scatter, scatter_preset

SIZE, COVER = 4000, 0.15
"""The land's side, and the share of it that the items' footprints cover."""


def _radius(count: int) -> float:
    return SIZE * np.sqrt(COVER / np.pi / count)


def _scene(count: int) -> bpy.types.Object:
    new_file()
    bpy.ops.mesh.primitive_cone_add(radius1=_radius(count), depth=4 * _radius(count))
    bpy.ops.facetry.add_terrain(preset="HILLS", levels=10, size=SIZE, erosion=0)
    bpy.context.evaluated_depsgraph_get()
    return bpy.context.object


def _operator(_: object, **settings: object) -> int:
    """Until Blender has evaluated every instance."""
    bpy.ops.facetry.scatter(**settings)
    bpy.context.evaluated_depsgraph_get()
    return len(bpy.context.object.data.vertices)


def _core(surface: Surface, count: int) -> int:
    sizes = np.array([(1, 4)]) * _radius(count)
    return len(scatter(surface, sizes, scatter_preset("CUSTOM", amount="COUNT", count=count)))


def _poisson_tree(count: int) -> bpy.types.NodeTree:
    """Its darts are as many as leave about `count` that are two radii apart."""
    _scene(count)
    tree = node_tree("GeometryNodeDistributePointsOnFaces", "GeometryNodeInstanceOnPoints")
    darts, cone = tree.nodes["Distribute Points on Faces"], tree.nodes.new("GeometryNodeObjectInfo")
    darts.distribute_method = "POISSON"
    darts.inputs["Distance Min"].default_value = 2 * _radius(count)
    darts.inputs["Density Max"].default_value = count / SIZE**2 / (1 - 2 * COVER)
    cone.inputs["Object"].default_value = bpy.data.objects["Cone"]
    tree.links.new(cone.outputs["Geometry"], tree.nodes["Instance on Points"].inputs["Instance"])
    return tree


def _nodes(tree: bpy.types.NodeTree) -> int:
    bpy.context.object.modifiers.new("Peer", "NODES").node_group = tree
    evaluated = bpy.context.object.evaluated_get(bpy.context.evaluated_depsgraph_get())
    geometry = evaluated.evaluated_geometry()
    return len(geometry.instances_pointcloud().points)


def _case(count: int) -> Case:
    cones = {"item": "Cone", "count": count, "viewport": "FULL"}
    plain = {"clumping": 0, "variation": 0, "habitat": "ANY"}
    ways = [
        Way("operator", partial(_scene, count), partial(_operator, **cones)),
        Way("operator, even and with no rules", partial(_scene, count), partial(_operator, **cones, **plain)),
        Way("core", lambda: Surface.of(read_mesh(_scene(count).data)), partial(_core, count=count)),
        Way("nodes", partial(_poisson_tree, count), _nodes, is_peer=True),
    ]
    return Case(f"scatter: {count:,} on 1025 a side", ways, "instances")


def _small_render() -> None:
    new_file()
    bpy.context.scene.render.resolution_percentage = 1


def _landscape(_: None) -> int:
    bpy.ops.facetry.add_landscape()
    return 1


CASES = [
    *map(_case, (100_000, 1_000_000, 4_000_000)),
    Case("scatter: a landscape, with a tiny backdrop", [Way("operator", _small_render, _landscape)], "scene"),
]
