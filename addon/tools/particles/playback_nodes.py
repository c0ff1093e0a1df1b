"""The node group that plays a bake. It does what `Bake.at` does, and needs no add-on.

The object's own mesh has a vertex for each particle. The samples are in an object that is in no scene.
"""

from typing import Any

import bpy
import numpy as np

from ....core.mesh.points import point_mesh
from ....core.particles import Bake, Moment, ParticleSettings
from ...blender import generated
from ...blender.compat import set_choice
from ...blender.links import will_relink
from ...blender.mesh_write import write_mesh
from ...blender.nodes import MATERIAL, OBJECT, STORE, Graph, Socket, attach_modifier, held_by, hold, own_tree

MARK = "facetry_particles"
_VOXELS_A_PARTICLE = 7


def samples_of(obj: bpy.types.Object) -> Any:
    return held_by(own_tree(obj, MARK), STORE)


def attach_player(obj: bpy.types.Object, instance: bpy.types.Object | None) -> None:
    tree, name = attach_modifier(obj, MARK, "Facetry Particles"), f"{obj.name} Bake"
    if not (old := samples_of(obj)) or _is_read_elsewhere(old, tree):
        will_relink()
        data = generated.mark(samples_of(obj).data.copy() if samples_of(obj) else bpy.data.meshes.new(name))
        samples = generated.mark(bpy.data.objects.new(name, data))
        samples.hide_render, samples.display_type, data.name = True, "BOUNDS", name
        hold(tree, STORE, samples)
    hold(tree, OBJECT, instance)
    hold(tree, MATERIAL, obj.material_slots[0].material)


def _is_read_elsewhere(samples: bpy.types.Object, tree: Any) -> bool:
    return any(
        other != tree and other.users and held_by(other, STORE) == samples for other in bpy.data.node_groups
    )


def write_player(
    obj: bpy.types.Object, result: Bake | Moment, settings: ParticleSettings, instance_size: float
) -> None:
    """The size is that of the object to instance, or zero for a ball."""
    graph, layers = Graph.modifier(own_tree(obj, MARK)), {"position": np.zeros((0, 3), np.float32)}
    if isinstance(result, Bake):
        layers = {name: getattr(result, name) for name in ("position", "velocity", "id", "successor")}
        layers |= {"jolted": result.jolted} if result.jolted.any() else {}
        points = _alive(graph, result, graph("GroupInput"), graph.held(STORE))
    else:
        points = graph("MeshToPoints", graph("GroupInput"))
    write_mesh(samples_of(obj).data, point_mesh(**layers))
    shown = _shown(graph, points, settings, instance_size)
    if not (instance_size and settings.display == "INSTANCES"):
        shown = graph("SetMaterial", shown, Material=graph.held(MATERIAL))
    graph.end("GroupOutput", shown)


def _alive(graph: Graph, bake: Bake, particles: Socket, samples: Socket) -> Socket:
    math, vector, sample, settings = graph.math, graph.vector, graph.sample, bake.settings
    time = math("SUBTRACT", graph.node("InputSceneTime").outputs["Frame"], settings.frame_start)
    row = math("FLOOR", math("DIVIDE", time, settings.store_every))
    is_baked = math("COMPARE", row, (bake.rows - 1) / 2, bake.rows / 2)
    points = graph(
        "Points", graph("Switch", is_baked, 0, sample(samples, "id", "INT", row), input_type="INT")
    )

    # Math nodes work in floats, which cannot count past 16 million. Accumulating does it in integers.
    steps = graph(
        "Switch", graph("InputIndex"), sample(samples, "successor", "INT", row), 1, input_type="INT"
    )
    points = graph.store(points, "sample", "INT", graph("AccumulateField", steps, data_type="INT"))
    here = graph.named("sample", "INT")
    points = graph.store(points, "id", "INT", sample(samples, "id", "INT", here))
    birth, death, lifetime, size, brightness = (
        sample(particles, name, "FLOAT", graph.named("id", "INT")) for name in vars(bake.particles)
    )
    is_absent = math(
        "MAXIMUM", math("LESS_THAN", time, birth), math("SUBTRACT", 1, math("LESS_THAN", time, death))
    )
    points = graph("DeleteGeometry", points, is_absent)

    stored = math("MULTIPLY", row, settings.store_every)
    start = math("MAXIMUM", birth, stored)
    span = math("SUBTRACT", math("MINIMUM", death, math("ADD", stored, settings.store_every)), start)
    fraction = math("DIVIDE", math("SUBTRACT", time, start), span)
    there = sample(samples, "successor", "INT", here)
    p0, p1, v0, v1 = (
        sample(samples, name, "FLOAT_VECTOR", at) for name in ("position", "velocity") for at in (here, there)
    )

    def between(a: Socket, b: Socket) -> Socket:
        return graph("Mix", fraction, a, b, data_type="VECTOR")

    tangent = vector("SCALE", between(v0, vector("SCALE", v1, -1)), math("DIVIDE", span, bake.frame_rate))
    bulge = vector("MULTIPLY_ADD", vector("SUBTRACT", p1, p0), math("MULTIPLY_ADD", fraction, 2, -1), tangent)
    weight = math("MULTIPLY", fraction, math("SUBTRACT", 1, fraction))
    weight = graph("Switch", sample(samples, "jolted", "BOOLEAN", here), weight, 0, input_type="FLOAT")
    points = graph("SetPosition", points, Position=vector("MULTIPLY_ADD", bulge, weight, between(p0, p1)))
    points = graph.store(points, "velocity", "FLOAT_VECTOR", between(v0, v1))
    values = {"age": math("SUBTRACT", time, birth), "lifetime": lifetime, "brightness": brightness}
    for name, value in values.items():
        points = graph.store(points, name, "FLOAT", value)

    tint = life = math("DIVIDE", graph.named("age"), graph.named("lifetime"))
    if settings.colour_by == "SPEED":
        tint = graph("MapRange", vector("LENGTH", graph.named("velocity", "FLOAT_VECTOR")), *bake.speed_range)
    points = graph.store(
        points, "size", "FLOAT", math("MULTIPLY", size, _ramp(graph, settings.size_ramp, life, "FLOAT"))
    )
    points = graph.store(points, "colour", "FLOAT_COLOR", _ramp(graph, settings.colours, tint, "RGBA"))
    return graph("RemoveAttribute", points, Name="sample")


def _ramp(graph: Graph, stops: Any, fraction: Socket, kind: str) -> Socket:
    value = stops[0]
    for number, stop in enumerate(stops[1:]):
        value = graph(
            "Mix", graph.math("MULTIPLY_ADD", fraction, len(stops) - 1, -number), value, stop, data_type=kind
        )
    return value


def _shown(graph: Graph, points: Socket, settings: ParticleSettings, instance_size: float) -> Socket:
    radius = graph.math("DIVIDE", graph.named("size"), 2)
    if settings.display == "POINTS":
        return graph("SetPointRadius", points, Radius=radius)
    if settings.display == "VOLUME":
        node = graph.node("PointsToVolume", points, Radius=radius, Density=1 / max(settings.size, 1e-9))
        set_choice(node, "resolution_mode", "VOXEL_SIZE", "Size")
        node.inputs["Voxel Size"].default_value = (
            settings.size * max(settings.size_ramp) / _VOXELS_A_PARTICLE or 1
        )
        return node.outputs[0]
    if instance_size:
        shape, radius = graph.held(OBJECT), graph.math("DIVIDE", graph.named("size"), instance_size)
        shape.node.inputs["As Instance"].default_value = True
    else:
        shape = graph("SetShadeSmooth", graph("MeshIcoSphere", 1.0, 2))
    turn = graph("AlignRotationToVector", Vector=graph.named("velocity", "FLOAT_VECTOR"))
    return graph("InstanceOnPoints", points, Instance=shape, Rotation=turn, Scale=radius)
