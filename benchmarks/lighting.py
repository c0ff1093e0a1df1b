"""Vertex light beside Cycles' bake, with each one's error against a converged bake."""

from functools import partial
from tempfile import TemporaryDirectory

import bpy
import numpy as np
from harness import Case, Way
from mathutils import Vector
from mathutils.bvhtree import BVHTree
from models import command, find, load

from facetry.addon.blender import world
from facetry.addon.blender.attributes import read_attribute
from facetry.addon.blender.console import silenced
from facetry.addon.blender.default_scene import add_camera
from facetry.addon.blender.mesh_read import read_mesh
from facetry.addon.blender.nodes import Graph
from facetry.addon.catalogue import BAKE_LIGHTING
from facetry.addon.cli.formats import new_file
from facetry.addon.recipes.plan import Subject
from facetry.addon.recipes.tool import tool_for
from facetry.core.shading import bake_lighting
from facetry.core.shading.memo import MEMO
from facetry.core.shading.occluders import Occluders

LAMPS = (0.4, -0.3, 0.4), (-0.4, -0.2, 0.3), (0, 0.5, 0.2)
AS_CYCLES = {"least_squares": False, "bounces": 0}
OURS = {"lamps": AS_CYCLES, "occlusion": {**AS_CYCLES, "term": "OCCLUSION", "auto_distance": False}}
THEIRS = {"lamps": {"type": "DIFFUSE", "pass_filter": {"DIRECT"}}, "occlusion": {"type": "AO"}}


def _lamps(scale: float, energy: float, radius: float) -> None:
    for place in LAMPS:
        lamp = bpy.data.objects.new("Lamp", bpy.data.lights.new("Lamp", "POINT"))
        lamp.location, lamp.data.energy, lamp.data.shadow_soft_size = Vector(place) * scale, energy, radius
        bpy.context.collection.objects.link(lamp)
    bpy.context.view_layer.update()


def _bunny(segments: int = 1) -> bpy.types.Object:
    obj = load("stanford-bunny.obj")
    if segments > 1:
        bpy.ops.facetry.npatch(segments=segments)
        bpy.ops.facetry.apply_recipe()
    bpy.ops.object.shade_smooth()
    _lamps(1, 3, 0)
    MEMO.clear()
    return obj


def _ours(obj: bpy.types.Object, job: str) -> int:
    bpy.ops.facetry.bake_lighting(**OURS[job])
    return len(obj.data.loops)


def _cycles(obj: bpy.types.Object, job: str, samples: int, seed: int = 0) -> int:
    scene = bpy.context.scene
    scene.render.engine, scene.render.bake.target = "CYCLES", "VERTEX_COLORS"
    scene.cycles.samples, scene.cycles.seed = samples, seed
    obj.data.color_attributes.active_color = obj.data.color_attributes.new("Col", "FLOAT_COLOR", "CORNER")
    with silenced():
        bpy.ops.object.bake(**THEIRS[job])
    return len(obj.data.loops)


def _read(job: str) -> tuple[object, ...]:
    obj, settings = _bunny(), BAKE_LIGHTING.settings(**OURS[job])
    return (
        read_mesh(obj.data),
        tool_for(BAKE_LIGHTING).read(Subject.of(obj), settings, 1e9).surroundings,
        settings,
    )


def _case(job: str, *counts: int) -> Case:
    ways = [
        Way("operator", _bunny, partial(_ours, job=job)),
        Way("core", partial(_read, job), lambda given: bake_lighting(*given).count("CORNER")),
    ]
    peers = [
        Way(f"Cycles, {n} samples", _bunny, partial(_cycles, job=job, samples=n), is_peer=n == counts[0])
        for n in counts
    ]
    return Case(f"light: {job} on the bunny", ways + peers, "corners")


def errors() -> None:
    """The root mean square against Cycles at 256 samples."""
    for job, samples in ("lamps", 16), ("occlusion", 64):
        found = []
        for bake in partial(_cycles, samples=256, seed=1), partial(_cycles, samples=samples), _ours:
            bake(obj := _bunny(), job)
            found.append(read_attribute(obj.data, "Col").values[:, 0].clip(0, 1))
        theirs, ours = (np.sqrt(np.mean((values - found[0]) ** 2)) for values in found[1:])
        print(f"{job}: Facetry {ours:.4f}, Cycles at {samples} samples {theirs:.4f}", flush=True)


def _level(is_joined: bool = True) -> bpy.types.Object:
    """A floor with a hundred pillars, under a world and three lamps that have size."""
    new_file()
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=30, y_subdivisions=30, size=20)
    for x, y in np.random.default_rng(0).uniform(-9, 9, (100, 2)):
        bpy.ops.mesh.primitive_cylinder_add(vertices=9, radius=0.3, location=(x, y, 1))
    bpy.ops.object.select_all(action="SELECT")
    if is_joined:
        bpy.ops.object.join()
    bpy.context.scene.world = bpy.data.worlds.new("World")
    _lamps(12, 500, 0.1)
    bpy.ops.facetry.bake_lighting()
    bpy.data.objects["Lamp"].location.x += 1
    return bpy.context.object


def _under_a_sky() -> bpy.types.Object:
    """With a Sky Texture that has yet to be rendered."""
    obj, graph = _bunny(), Graph.material(sky := bpy.data.worlds.new("Sky"))
    graph.end("OutputWorld", graph("Background", graph("TexSky"), 0.05))
    bpy.context.scene.world = sky
    world._surveyed.clear()
    return obj


def _refine(obj: bpy.types.Object) -> int:
    bpy.ops.facetry.bake_lighting(refine=True)
    return len(obj.data.polygons)


def _relight(_: bpy.types.Object) -> int:
    bpy.ops.facetry.rebuild()
    return sum(len(each.data.loops) for each in bpy.context.selected_objects)


def _rays() -> tuple[np.ndarray, np.ndarray]:
    mesh = read_mesh(_bunny().data)
    return mesh.positions * 1.001, mesh.positions[mesh.corner_verts.reshape(-1, 3).T]


def _our_rays(given: tuple[np.ndarray, np.ndarray]) -> int:
    occluders = Occluders(given[1], np.zeros(3))
    return sum(len(occluders.blocked(given[0].T, np.array(lamp))) for lamp in LAMPS)


def _tree_rays(given: tuple[np.ndarray, np.ndarray]) -> int:
    tree = BVHTree.FromObject(bpy.context.object, bpy.context.evaluated_depsgraph_get())
    points = given[0].tolist()
    return sum(len(list(map(tree.ray_cast, points, (np.array(lamp) - given[0]).tolist()))) for lamp in LAMPS)


def _framed() -> None:
    _bunny()
    add_camera(is_orthographic=False)


def _render(_: None, engine: str) -> int:
    scene = bpy.context.scene
    scene.render.engine = "CYCLES"
    scene.cycles.samples = 4
    scene.cycles.use_denoising = False
    scene.cycles.max_bounces = 0
    with silenced():
        bpy.ops.render.render() if engine == "Cycles" else bpy.ops.facetry.render_shaded()
    return 512**2


def _thumbnail(_: None) -> int:
    with TemporaryDirectory() as folder:
        command("render", find("CesiumMilkTruck.glb"), f"{folder}/a.png")
    return 512**2


CASES = [
    _case("lamps", 16, 1),
    _case("occlusion", 64),
    Case(
        "light: lamps on nine times the bunny",
        [Way("operator", partial(_bunny, 3), partial(_ours, job="lamps"))],
        "corners",
    ),
    Case(
        "light: a sky on the bunny", [Way("operator", _under_a_sky, partial(_ours, job="lamps"))], "corners"
    ),
    Case(
        "light: relighting a level of 5,000 triangles",
        [Way("one object", _level, _relight), Way("101 objects", partial(_level, False), _relight)],
        "corners",
    ),
    Case("light: refining a level of 5,000 triangles", [Way("operator", _level, _refine)], "faces"),
    Case(
        "light: shadow rays",
        [Way("core", _rays, _our_rays), Way("BVHTree", _rays, _tree_rays, is_peer=True)],
        "rays",
    ),
    Case(
        "light: render",
        [
            Way("operator", _framed, partial(_render, engine="Facetry")),
            Way("Cycles, 4 samples", _framed, partial(_render, engine="Cycles"), is_peer=True),
            Way("command line, the truck", lambda: None, _thumbnail),
        ],
        "pixels",
    ),
]
