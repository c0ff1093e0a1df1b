"""Light with bounces beside Cycles' bake, and how a bake grows with the scene."""

from collections.abc import Callable
from functools import partial

import bpy
import numpy as np
from harness import Case, Way
from models import load, load_scene

from facetry.addon.blender.attributes import read_attribute
from facetry.addon.blender.console import silenced
from facetry.addon.blender.nodes import Graph
from facetry.addon.cli.formats import new_file
from facetry.core.shading.memo import MEMO

PROBES, CONVERGED = 600, 1024
PEERS = {"hall.glb": 512, "LittlestTokyo.glb": 20}
"""The samples that Cycles needs to match our `errors`."""


def daylight() -> None:
    """A blue sky, and the file's sun or a new one. Nothing is remembered of an earlier bake."""
    bpy.context.scene.world = world = bpy.data.worlds.new("Sky")
    graph = Graph.material(world)
    graph.end("OutputWorld", graph("Background", (0.3, 0.4, 0.6, 1)))
    if not bpy.data.lights:
        sun = bpy.data.objects.new("Sun", bpy.data.lights.new("Sun", "SUN"))
        sun.rotation_euler = 0.8, 0.2, 0.6
        bpy.context.collection.objects.link(sun)
    bpy.data.lights[0].energy = 2.5
    bpy.context.view_layer.update()
    MEMO.clear()


def in_daylight(name: str) -> None:
    """Less any cartoon outlines, which shut all the light out in Cycles."""
    bpy.data.batch_remove([obj for obj in load_scene(name) if "outline" in obj.name])
    bpy.context.view_layer.objects.active = bpy.context.selected_objects[0]
    daylight()


def as_one_mesh(name: str) -> None:
    """Cycles loads the scene again for each object, so it is quickest so."""
    in_daylight(name)
    if len(bpy.context.selected_objects) > 1:
        bpy.ops.object.join()


def corner_count() -> int:
    return sum(len(obj.data.loops) for obj in bpy.context.selected_objects)


def ours(_: None = None, **settings: object) -> int:
    bpy.ops.facetry.bake_lighting(**settings)
    return corner_count()


def cycles(_: None = None, *, samples: int, seed: int = 0) -> int:
    scene, layers = bpy.context.scene, bpy.context.object.data.color_attributes
    scene.render.engine, scene.cycles.samples, scene.cycles.seed = "CYCLES", samples, seed
    scene.cycles.use_adaptive_sampling, scene.cycles.transparent_max_bounces = False, 32
    layers.active_color = layers.get("Judge") or layers.new("Judge", "FLOAT_COLOR", "CORNER")
    with silenced():
        bpy.ops.object.bake(type="DIFFUSE", pass_filter={"DIRECT", "INDIRECT"}, target="VERTEX_COLORS")
    return corner_count()


def add_probes() -> None:
    """Select one mesh of specks that no ray meets, each just over the middle of a random selected face.

    A converged bake of a whole model takes too long, and its corners lie in creases, where light has no one
    value.
    """
    faces = [(obj, face) for obj in bpy.context.selected_objects for face in obj.data.polygons]
    chosen = [faces[number] for number in np.random.default_rng(0).permutation(len(faces))[:PROBES]]
    size, corners = float(np.ptp([obj.matrix_world @ face.center for obj, face in chosen], axis=0).max()), []
    for obj, face in chosen:
        normal = (obj.matrix_world.to_3x3().inverted().transposed() @ face.normal).normalized()
        middle, across = (
            obj.matrix_world @ face.center + 1e-3 * size * normal,
            normal.orthogonal().normalized(),
        )
        corners += middle, middle + 1e-4 * size * across, middle + 1e-4 * size * normal.cross(across)
    probes = bpy.data.objects.new("Probes", bpy.data.meshes.new("Probes"))
    probes.data.from_pydata(corners, [], np.arange(len(corners)).reshape(-1, 3).tolist())
    probes.visible_shadow = probes.visible_diffuse = probes.visible_glossy = False
    bpy.context.collection.objects.link(probes)
    bpy.ops.object.select_all(action="DESELECT")
    probes.select_set(True)
    bpy.context.view_layer.objects.active = probes


def brightness(layer: str) -> np.ndarray:
    """About as the eye sees it: the square root of the light."""
    return np.sqrt(read_attribute(bpy.context.object.data, layer).values[:, :3].clip(0, 1))


def _scattered(model: bpy.types.Object, count: int) -> list[bpy.types.Object]:
    """Copies of a model over a square, as close together however many there are."""
    copies = [model.copy() for _ in range(count)]
    places = np.random.default_rng(0).uniform(-1.5, 1.5, (count, 2)) * np.sqrt(count)
    for copy, (x, y) in zip(copies, places, strict=True):
        copy.location = x, y, 1
        bpy.context.collection.objects.link(copy)
    bpy.data.objects.remove(model)
    return copies


def props(count: int) -> None:
    """Of 1,280 triangles each."""
    new_file()
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=4)
    for prop in _scattered(bpy.context.object, count):
        prop.data = prop.data.copy()
        prop.select_set(True)
    daylight()


def cylinder(sides: int) -> None:
    new_file()
    bpy.ops.mesh.primitive_cylinder_add(vertices=sides)
    daylight()


def cube_in_a_forest() -> None:
    _scattered(load("oaktree.gltf"), 3000)
    bpy.ops.mesh.primitive_cube_add()
    daylight()


def errors() -> None:
    """The mean error against Cycles' converged bake, at the probes."""
    for name in PEERS:
        in_daylight(name)
        add_probes()
        cycles(samples=CONVERGED, seed=1)
        converged = brightness("Judge")
        ours()
        print(f"{name}: Facetry {np.abs(brightness('Col') - converged).mean():.4f}", flush=True)
        for samples in 16, 32, 64, 128, 256:
            cycles(samples=samples)
            print(
                f"  Cycles at {samples} samples {np.abs(brightness('Judge') - converged).mean():.4f}",
                flush=True,
            )


def _beside_cycles(name: str, samples: int) -> Case:
    scene, joined, theirs = (
        partial(in_daylight, name),
        partial(as_one_mesh, name),
        partial(cycles, samples=samples),
    )
    ways = [Way("operator", scene, ours), Way(f"Cycles, {samples} samples", joined, theirs, is_peer=True)]
    return Case(f"bounces: {name}", ways, "corners")


def _growth(name: str, scene: Callable[[int], None], *counts: int) -> Case:
    return Case(f"bounces: {name}", [Way(f"{n:,}", partial(scene, n), ours) for n in counts], "corners")


CASES = [
    *(_beside_cycles(name, samples) for name, samples in PEERS.items()),
    _growth("props", props, 30, 300),
    _growth("a cylinder's sides", cylinder, 100, 1000, 10_000),
    Case("bounces: a cube among 3,000 trees", [Way("operator", cube_in_a_forest, ours)], "corners"),
]
