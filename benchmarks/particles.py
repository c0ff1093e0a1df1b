"""Particles beside Blender's legacy particles and a simulation zone, and strands beside legacy hair."""

from functools import partial
from tempfile import TemporaryDirectory

import bpy
import numpy as np
from harness import Case, Way
from models import command, node_tree

from facetry.addon.catalogue import ADD_PARTICLES
from facetry.addon.cli.formats import new_file
from facetry.addon.recipes.tool import tool_for
from facetry.addon.tools.particles.read_scene import read_stage
from facetry.core.jobs import finish
from facetry.core.particles import simulate

FRAMES = 50
JOBS = {
    "turbulence": {"turbulence": 3},
    "gravity and drag": {"drag": 0.2},
    "collisions": {"collider": "Grid", "bounce": 0.5},
}


def _scene(job: str) -> None:
    """A square throws everything up at the first frame. It lands on the wavy grid about half way through."""
    new_file()
    if job == "collisions":
        bpy.ops.mesh.primitive_grid_add(x_subdivisions=128, y_subdivisions=128, size=20, location=(0, 0, -3))
        for vertex in bpy.context.object.data.vertices:
            vertex.co.z = 0.3 * np.sin(vertex.co.x) * np.cos(vertex.co.y)
    bpy.ops.mesh.primitive_plane_add()
    bpy.context.view_layer.update()


def _settings(job: str, count: int) -> dict[str, object]:
    shared = {"frame_start": 1, "frame_end": 1, "lifetime": FRAMES, "variation": 0, "speed": 3, "spread": 0.5}
    return {"count": count, **shared, **JOBS[job]}


def _operator(_: None, job: str, count: int) -> int:
    bpy.ops.facetry.add_particles(**_settings(job, count))
    bpy.context.scene.frame_set(FRAMES)
    return count


def _staged(job: str, count: int) -> tuple[object, object]:
    _scene(job)
    settings = tool_for(ADD_PARTICLES).settings_for((), {"source": "Plane", **_settings(job, count)})
    return settings, finish(read_stage(settings, range(1, 2), "", 1e9))


def _legacy_scene(job: str, count: int) -> None:
    _scene(job)
    bpy.context.object.modifiers.new("Peer", "PARTICLE_SYSTEM")
    system = bpy.context.object.particle_systems[0].settings
    system.count, system.frame_start, system.frame_end, system.lifetime = count, 1, 1, FRAMES
    system.normal_factor, system.factor_random, system.drag_factor = 3, 1, 0.2 * (job == "gravity and drag")
    if job == "turbulence":
        bpy.ops.object.effector_add(type="TURBULENCE")
    if job == "collisions":
        bpy.data.objects["Grid"].modifiers.new("Peer", "COLLISION")
        bpy.data.objects["Grid"].collision.damping_factor = 0.5


def _zone_scene(job: str, count: int) -> None:
    _scene(job)
    tree = node_tree("GeometryNodePoints", "GeometryNodeSetPosition")
    new, link = tree.nodes.new, tree.links.new
    start, stop = new("GeometryNodeSimulationInput"), new("GeometryNodeSimulationOutput")
    start.pair_with_output(stop)
    points = tree.nodes["Points"]
    move = tree.nodes["Set Position"]
    store = new("GeometryNodeStoreNamedAttribute")
    velocity = new("GeometryNodeInputNamedAttribute")
    step = new("ShaderNodeVectorMath")
    scatter = new("ShaderNodeTexWhiteNoise")
    points.inputs["Count"].default_value, step.operation = count, "MULTIPLY_ADD"
    link(new("GeometryNodeInputIndex").outputs[0], scatter.inputs["Vector"])
    link(scatter.outputs["Color"], points.inputs["Position"])
    for node in store, velocity:
        node.data_type, node.inputs["Name"].default_value = "FLOAT_VECTOR", "velocity"
    step.inputs[1].default_value, step.inputs[2].default_value = (0.99,) * 3, (0, 0, -0.017)
    if job == "turbulence":
        link(new("ShaderNodeTexNoise").outputs["Color"], step.inputs[2])
    link(velocity.outputs[0], step.inputs[0])
    link(step.outputs[0], store.inputs["Value"])
    link(velocity.outputs[0], move.inputs["Offset"])
    link(points.outputs[0], start.inputs["Geometry"])
    link(start.outputs["Geometry"], store.inputs[0])
    link(store.outputs[0], move.inputs[0])
    link(move.outputs[0], stop.inputs["Geometry"])
    link(stop.outputs[0], tree.nodes["Group Output"].inputs[0])
    bpy.context.object.modifiers.new("Peer", "NODES").node_group = tree


def _play(_: None, count: int) -> int:
    for frame in range(1, FRAMES + 1):
        bpy.context.scene.frame_set(frame)
    return count


def _case(job: str, count: int) -> Case:
    peers = {"legacy": _legacy_scene} | ({} if job == "collisions" else {"simulation zone": _zone_scene})
    ways = [
        Way("operator", partial(_scene, job), partial(_operator, job=job, count=count)),
        Way("core", partial(_staged, job, count), lambda given: len(simulate(*given, 1e10).particles.birth)),
        *(
            Way(name, partial(scene, job, count), partial(_play, count=count), is_peer=True)
            for name, scene in peers.items()
        ),
    ]
    return Case(f"particles: {job}, {count:,}", ways, "particles")


def _baked(frames: int) -> None:
    _scene("turbulence")
    bpy.ops.facetry.add_particles(count=2000 * frames, frame_start=1, frame_end=frames, lifetime=20)


def _jump(_: None, frames: int) -> int:
    for frame in np.linspace(frames, 25, 10):
        bpy.context.scene.frame_set(int(frame))
    return 10


def _strands(_: None, count: int) -> int:
    bpy.ops.facetry.grow_strands(count=count)
    return len(bpy.context.object.data.curves)


def _legacy_hair(_: None, count: int) -> int:
    bpy.context.object.modifiers.new("Peer", "PARTICLE_SYSTEM")
    system = bpy.context.object.particle_systems[0].settings
    system.type, system.count, system.hair_step = "HAIR", count, 4
    bpy.ops.curves.convert_from_particle_system()
    return len(bpy.context.object.data.curves)


def _command(_: None) -> int:
    with TemporaryDirectory() as folder:
        flags = (
            f"--{name.replace('_', '-')}={value}" for name, value in _settings("turbulence", 200_000).items()
        )
        command("particles", f"{folder}/out.blend", *flags)
    return 200_000


CASES = [
    *(_case(job, 200_000) for job in JOBS),
    _case("turbulence", 20_000),
    Case(
        "particles: ten jumps",
        [Way(f"{n} frames baked", partial(_baked, n), partial(_jump, frames=n)) for n in (50, 500)],
        "jumps",
    ),
    Case("particles: command line", [Way("turbulence, to .blend", lambda: None, _command)], "particles"),
    *(
        Case(
            f"strands: {count:,}",
            [
                Way("operator", partial(_scene, ""), partial(_strands, count=count)),
                Way(
                    "legacy hair, converted",
                    partial(_scene, ""),
                    partial(_legacy_hair, count=count),
                    is_peer=True,
                ),
            ],
            "strands",
        )
        for count in (100_000, 1_000_000)
    ),
]
