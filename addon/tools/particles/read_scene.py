"""Reading a particle system's emitter, colliders and force fields from the scene, frame by frame."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....core.arrays import Floats, rows
from ....core.errors import InputError, about
from ....core.formats.arrays import read_npy
from ....core.jobs import Job
from ....core.limits import check_size
from ....core.particles import Body, Force, Stage
from ....core.particles.stage import track_of
from ....core.settings.particles import ParticleObjects
from ...blender import scratch
from ...blender.animation import animation_curves, definition, dependencies, is_animated
from ...blender.attributes import read_normals, read_positions
from ...blender.mesh_read import read_mesh, read_triangles
from ...blender.objects import find_collection, find_object, reference
from ...blender.painted import painted, values_at_corners
from ...blender.progress import FIRST_SLICE
from ...blender.scratch_scene import ScratchScene, scratch_scene
from ...catalogue.particles import FORCES
from ...catalogue.terrain import SEA

_SHORE = 0.03
"""Of a terrain's height attribute: nothing grows on the beach or under the sea."""
SURFACES = "MESH", "CURVE", "SURFACE", "FONT"


def emitter_of(named: ParticleObjects) -> bpy.types.Object:
    """Deleting an object only takes it out of the scene, since the recipe still holds it."""
    if not (named.source and find_object(named.source).users_scene):
        raise InputError("Its emitter is gone: choose another in the recipe, or Apply it to keep the result")
    return find_object(named.source)


def colliders_of(named: ParticleObjects) -> list[bpy.types.Object]:
    members = find_collection(named.colliders).all_objects if named.colliders else ()
    chosen = [*([find_object(named.collider)] if named.collider else ()), *members]
    return [obj for obj in dict.fromkeys(chosen) if obj.type in SURFACES and obj.users_scene]


def fields_of(named: ParticleObjects) -> list[Any]:
    objects = (
        find_collection(named.force_fields).all_objects if named.force_fields else bpy.context.scene.objects
    )
    return [obj for obj in objects if obj.field and obj.field.type in FORCES and not obj.hide_render]


def everyone(named: ParticleObjects) -> list[bpy.types.Object]:
    domain = [find_object(named.domain)] if named.domain else []
    return [emitter_of(named), *colliders_of(named), *fields_of(named), *domain]


def watched(named: ParticleObjects) -> list[bpy.types.ID]:
    collections = [find_collection(name) for name in (named.colliders, named.force_fields) if name]
    return [bpy.context.scene, *collections, *dependencies(everyone(named))]


def signature(named: ParticleObjects, density: str) -> Any:
    """What a stage depends on, in a form that is the same at every frame."""
    emitter, grid = emitter_of(named), Path(bpy.path.abspath(named.velocity_grid))
    return (
        [definition(obj) for obj in everyone(named)],
        (frame_rate(), _gravity(range(0, 1000, 7))),
        painted(emitter, density),
        grid.stat().st_mtime if grid.is_file() else None,
    )


def frame_rate() -> float:
    return bpy.context.scene.render.fps / bpy.context.scene.render.fps_base


def _gravity(frames: Sequence[int]) -> Floats:
    scene = bpy.context.scene
    track = np.tile(scene.gravity[:], (len(frames), 1))
    for curve in animation_curves(scene):
        if curve.data_path == "gravity":
            track[:, curve.array_index] = list(map(curve.evaluate, frames))
    return track * scene.use_gravity


def read_stage(
    named: ParticleObjects, frames: range, density: str, limit: float, with_fields: bool = True
) -> Job[Stage]:
    """Objects that nothing animates are evaluated once."""
    obstacles = list(map(reference, colliders_of(named)))
    solids = [*([reference(emitter_of(named))] if named.source else ()), *obstacles]
    fields = [reference(obj) for obj in fields_of(named) if with_fields]
    names = list(dict.fromkeys([*solids, *fields]))
    moving = [name for name in names if len(frames) > 1 and is_animated(find_object(name))]
    with scratch_scene([*names, *filter(None, [named.domain])], frames[0]) as scene:
        bodies = {
            name: _body(scene, name, density * (name == named.source)) for name in dict.fromkeys(solids)
        }
        poses = {name: [_pose(scene, name, name in bodies)] for name in names}
        forces = [_force(scene[name].field) for name in fields]
        domain = _box(scene[named.domain]) if named.domain else None

    waiting, size = list(frames[:0:-1]) if moving else [], 0
    while waiting:
        yield 1 - len(waiting) / len(frames)
        deadline = time.perf_counter() + FIRST_SLICE
        with scratch_scene(moving, waiting[-1]) as scene:
            while waiting and time.perf_counter() < deadline:
                scene.go_to(frame := waiting.pop())
                for name in moving:
                    pose, last = _pose(scene, name, name in bodies), poses[name][-1]
                    if pose.points.shape != last.points.shape:
                        raise InputError(
                            f"'{name}' gains or loses vertices at frame {frame}: use one that only bends"
                        )
                    same = np.array_equal(pose.points, last.points)
                    poses[name].append(replace(pose, points=last.points) if same else pose)
                    size += 0 if same else pose.points.nbytes
                check_size(size, limit, "The deforming meshes", "use lighter ones, or lower Frame End")

    def track(name: str, field: str) -> Floats:
        return track_of([getattr(pose, field) for pose in poses[name]])

    for name, body in bodies.items():
        points = track(name, "points")
        normals = body.normals if len(points) == 1 else None
        bodies[name] = replace(body, points=points, matrices=track(name, "matrix"), normals=normals)
    grid = Path(bpy.path.abspath(named.velocity_grid))
    return Stage(
        bodies.get(named.source) or Body(),
        [bodies[name] for name in obstacles],
        [
            replace(force, strengths=track(name, "strength"), matrices=track(name, "matrix"))
            for name, force in zip(fields, forces, strict=True)
        ],
        domain=domain,
        velocities=read_npy(grid, limit) if named.velocity_grid else None,
        gravity=_gravity(frames),
        frame_rate=frame_rate(),
    )


@dataclass(frozen=True, eq=False)
class _Pose:
    matrix: Floats
    points: Floats
    strength: float


def _pose(scene: ScratchScene, name: str, is_solid: bool) -> _Pose:
    obj, points = scene[name], np.zeros((0, 3), np.float32)
    if is_solid and obj.type in SURFACES and (data := obj.to_mesh()):
        points = read_positions(data)
        obj.to_mesh_clear()
    return _Pose(np.array(obj.matrix_world), points, obj.field.strength if obj.field else 0.0)


def _body(scene: ScratchScene, name: str, density: str) -> Body:
    """All but its motion."""
    obj = scene[name]
    if obj.type not in SURFACES:
        return Body()
    with scratch.mesh_from(obj, scene.depsgraph, bool(density)) as data, about(name):
        mesh, corners = read_mesh(data, layers=False), read_triangles(data)
        mesh.check_finite()
        values = values_at_corners(data, mesh, density, corners, "Density") if density else None
        if values is not None and density == "slope" and any(SEA in child for child in obj.original.children):
            values[values_at_corners(data, mesh, "height", corners, "Density") < _SHORE] = 1
        is_smooth = data.normals_domain != "FACE"
        normals = rows(read_normals(data).values, corners) if is_smooth else None
    return Body(triangles=mesh.corner_verts.take(corners), density=values, normals=normals)


def _force(field: Any) -> Force:
    reach = field.distance_max if field.use_max_distance else np.inf
    return Force(field.type, np.zeros(1), falloff=field.falloff_power, reach=reach, size=field.size or 1.0)


def _box(obj: Any) -> Floats:
    reach = obj.empty_display_size
    corners = np.array([[-reach] * 3, [reach] * 3] if obj.type == "EMPTY" else obj.bound_box)
    box = np.diag([*np.ptp(corners, axis=0) / 2, 1])
    box[:3, 3] = corners.mean(axis=0)
    return np.array(obj.matrix_world) @ box


def span_of(obj: bpy.types.Object | None) -> float:
    """How far across the object is, as presets measure it."""
    is_solid = obj and obj.type in SURFACES
    size = float(max(obj.dimensions[:])) if obj and is_solid else 0.0
    return size or 2.0 / bpy.context.scene.unit_settings.scale_length
