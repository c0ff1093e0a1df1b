"""The node group that plays a bake. It does what `Bake.at` does, and needs no add-on.

The object's own mesh has a vertex for each particle. The samples are in an object that is in no scene.
"""

from typing import Any

import bpy
import numpy as np

from ....core.mesh import Attribute
from ....core.particles import Bake, Moment, ParticleSettings
from ...blender.attributes import write_attribute
from ...blender.compat import set_choice
from ...blender.nodes import Graph, Socket, own_modifier, set_own_modifier
from ...blender.scratch import release

MARK = "facetry_particles"
_KINDS = {
    ("f", 1): "FLOAT",
    ("f", 3): "FLOAT_VECTOR",
    ("f", 4): "FLOAT_COLOR",
    ("i", 1): "INT",
    ("b", 1): "BOOLEAN",
}
_VOXELS_A_PARTICLE = 7


def point_mesh(name: str, **layers: Any) -> bpy.types.Mesh:
    data = bpy.data.meshes.new(name)
    data.vertices.add(len(next(iter(layers.values()))))
    for label, values in layers.items():
        kind = _KINDS[values.dtype.kind, values.shape[1] if values.ndim == 2 else 1]
        write_attribute(data, label, Attribute("POINT", kind, values))
    return data


def own_data(name: str, result: Bake | Moment) -> bpy.types.Mesh:
    return point_mesh(name, **vars(result.particles if isinstance(result, Bake) else result))


def samples_of(obj: bpy.types.Object) -> bpy.types.Object | None:
    modifier = own_modifier(obj, MARK)
    node = modifier and modifier.node_group.nodes.get("Bake")
    return node.inputs[0].default_value if node else None


def remove_player(obj: bpy.types.Object, successor: Any = None) -> None:
    samples = samples_of(obj)
    data = samples and samples.data
    set_own_modifier(obj, MARK, successor)
    release(samples, data)


def set_player(
    obj: bpy.types.Object, result: Bake | Moment, settings: ParticleSettings, instance: Any
) -> None:
    graph, samples = Graph.modifier("Facetry Particles"), None
    own = graph("GroupInput")
    if isinstance(result, Bake):
        layers = {name: getattr(result, name) for name in ("position", "velocity", "id", "successor")}
        layers |= {"jolted": result.jolted} if result.jolted.any() else {}
        samples = bpy.data.objects.new("Bake", point_mesh("Bake", **layers))
        samples.hide_render = samples.hide_select = True  # For when it is appended.
        samples.display_type = "BOUNDS"
        points = _alive(
            graph, result, own, graph.node("ObjectInfo", samples, name="Bake").outputs["Geometry"]
        )
    else:
        points = graph("MeshToPoints", own)
    shown = _shown(graph, points, settings, instance)
    if not (instance and settings.display == "INSTANCES"):
        shown = graph("SetMaterial", shown, Material=obj.active_material)
    remove_player(obj, graph.end("GroupOutput", shown))
    if samples:
        samples.name = samples.data.name = f"{obj.name} Bake"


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
    share = math("DIVIDE", math("SUBTRACT", time, start), span)
    there = sample(samples, "successor", "INT", here)
    p0, p1, v0, v1 = (
        sample(samples, name, "FLOAT_VECTOR", at) for name in ("position", "velocity") for at in (here, there)
    )

    def between(a: Socket, b: Socket) -> Socket:
        return graph("Mix", share, a, b, data_type="VECTOR")

    tangent = vector("SCALE", between(v0, vector("SCALE", v1, -1)), math("DIVIDE", span, bake.frame_rate))
    bulge = vector("MULTIPLY_ADD", vector("SUBTRACT", p1, p0), math("MULTIPLY_ADD", share, 2, -1), tangent)
    weight = math("MULTIPLY", share, math("SUBTRACT", 1, share))
    weight = graph("Switch", sample(samples, "jolted", "BOOLEAN", here), weight, 0, input_type="FLOAT")
    points = graph("SetPosition", points, Position=vector("MULTIPLY_ADD", bulge, weight, between(p0, p1)))
    points = graph.store(points, "velocity", "FLOAT_VECTOR", between(v0, v1))
    for name, value in (
        ("age", math("SUBTRACT", time, birth)),
        ("lifetime", lifetime),
        ("brightness", brightness),
    ):
        points = graph.store(points, name, "FLOAT", value)

    tint = life = math("DIVIDE", graph.named("age"), graph.named("lifetime"))
    if settings.colour_by == "SPEED":
        tint = graph("MapRange", vector("LENGTH", graph.named("velocity", "FLOAT_VECTOR")), *bake.speed_range)
    points = graph.store(
        points, "size", "FLOAT", math("MULTIPLY", size, _ramp(graph, settings.size_ramp, life, "FLOAT"))
    )
    points = graph.store(points, "colour", "FLOAT_COLOR", _ramp(graph, settings.colours, tint, "RGBA"))
    return graph("RemoveAttribute", points, Name="sample")


def _ramp(graph: Graph, stops: Any, share: Socket, kind: str) -> Socket:
    value = stops[0]
    for number, stop in enumerate(stops[1:]):
        value = graph(
            "Mix", graph.math("MULTIPLY_ADD", share, len(stops) - 1, -number), value, stop, data_type=kind
        )
    return value


def _shown(graph: Graph, points: Socket, settings: ParticleSettings, instance: Any) -> Socket:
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
    if instance:
        shape = graph.node("ObjectInfo", instance, True).outputs["Geometry"]
        radius = graph.math(
            "DIVIDE", graph.named("size"), max(np.ptp(instance.bound_box, axis=0).max(), 1e-9)
        )
    else:
        shape = graph("SetShadeSmooth", graph("MeshIcoSphere", 1.0, 2))
    turn = graph("AlignRotationToVector", Vector=graph.named("velocity", "FLOAT_VECTOR"))
    return graph("InstanceOnPoints", points, Instance=shape, Rotation=turn, Scale=radius)
