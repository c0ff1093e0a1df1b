"""Simplify beside the Decimate modifier and meshoptimizer: their times, and their errors at one count."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import bpy
import numpy as np
from harness import Case, Way
from models import apply, load, load_scene

from facetry.addon.blender.attributes import read_attribute, write_attribute
from facetry.addon.blender.mesh_read import read_evaluated, read_mesh, read_shape_keys
from facetry.addon.blender.objects import triangle_count
from facetry.core.mesh import Attribute, Mesh, closest_point, sample_surface, simplify
from facetry.core.vectors import extent

RATIO = 0.25
_SCANS = "stanford-bunny.obj", "nefertiti.obj"
_CHARACTERS = "Soldier.glb", "KayKit_Knight.glb", "Fox.glb", "Horse.glb"


def _scan(name: str, levels: int = 0) -> list[bpy.types.Object]:
    obj = load(name)
    if levels:
        apply(obj, "SUBSURF", levels=levels, use_limit_surface=False)
        apply(obj, "TRIANGULATE")
    return [obj]


def _decimate(obj: Any, ratio: float) -> None:
    """Beneath any rig. It cannot keep shape keys, so they go through it as attributes."""
    keys, shown = read_shape_keys(obj.data), [m for m in obj.modifiers if m.show_viewport]
    for name, key in keys.items():
        moves = key - next(iter(keys.values()))
        write_attribute(obj.data, f"key {name}", Attribute("POINT", "FLOAT_VECTOR", moves))
    if keys:
        obj.shape_key_clear()
    for modifier in shown:
        modifier.show_viewport = False
    apply(obj, "DECIMATE", ratio=ratio)
    for modifier in shown:
        modifier.show_viewport = True
    for name in keys:
        key = read_attribute(obj.data, "position").values + read_attribute(obj.data, f"key {name}").values
        obj.shape_key_add(name=name, from_mix=False).points.foreach_set("co", key.ravel())


def _meshoptimizer(mesh: Mesh, ratio: float) -> Mesh:
    import meshoptimizer

    corners = mesh.corner_verts.astype(np.uint32)
    kept, wanted = np.empty_like(corners), 3 * round(ratio * mesh.triangle_count)
    count = meshoptimizer.simplify(kept, corners, mesh.positions, target_index_count=wanted, target_error=1.0)
    return Mesh.from_faces(mesh.positions, kept[:count].reshape(-1, 3))


def _counted(work: Callable[[Any], object]) -> Callable[[Any], int]:
    def run(subject: Any) -> int:
        count = (
            subject.triangle_count
            if isinstance(subject, Mesh)
            else sum(triangle_count(o.data) for o in subject)
        )
        work(subject)
        return count

    return run


def _decimate_all(objects: list[Any]) -> None:
    """With one evaluation for them all, which Blender spreads over the cores."""
    for obj in objects:
        obj.modifiers.clear()
        obj.modifiers.new("Peer", "DECIMATE").ratio = RATIO
    depsgraph = bpy.context.evaluated_depsgraph_get()
    for obj, data in [
        (obj, bpy.data.meshes.new_from_object(obj.evaluated_get(depsgraph))) for obj in objects
    ]:
        obj.data = data
        obj.modifiers.clear()


def _case(name: str, prepare: Callable[[], list[Any]], is_scan: bool = True) -> Case:
    ways = [Way("operator", prepare, _counted(lambda _: bpy.ops.facetry.simplify(ratio=RATIO)))]
    if is_scan:
        ways += [
            Way("core", lambda: read_mesh(prepare()[0].data), _counted(simplify)),
            Way(
                "meshoptimizer (C++), positions only",
                lambda: read_mesh(prepare()[0].data),
                _counted(partial(_meshoptimizer, ratio=RATIO)),
            ),
        ]
    return Case(
        f"Simplify {name}",
        [*ways, Way("Decimate", prepare, _counted(_decimate_all), is_peer=True)],
        "triangles",
    )


CASES = [
    _case("the bunny", partial(_scan, "stanford-bunny.obj")),
    _case("Nefertiti", partial(_scan, "nefertiti.obj")),
    _case("the bunny, subdivided", partial(_scan, "stanford-bunny.obj", 1)),
    _case("Nefertiti, subdivided twice", partial(_scan, "nefertiti.obj", 2)),
    *(
        _case(name, partial(load_scene, name), False)
        for name in ("Soldier.glb", "FlightHelmet.gltf", "LittlestTokyo.glb", "ferrari.glb")
    ),
]


def _error(old: Mesh, new: Mesh) -> np.ndarray:
    """Mean squared distances to the new surface: from the old vertices, and from all over the old faces."""
    vertices = old.positions[:: 1 + len(old.positions) // 20_000]
    samples = sample_surface(old, 5000).position
    return (
        np.array([np.mean(closest_point(new, points).distance ** 2) for points in (vertices, samples)])
        / extent(old.positions) ** 2
    )


def _poses(obj: Any) -> Iterator[Mesh]:
    """At four frames of each of its rig's first few actions, or with each of its shape keys."""
    if rig := obj.find_armature():
        rig.animation_data_create().use_nla = False
        for action in sorted(bpy.data.actions, key=lambda action: action.name)[:6]:
            rig.animation_data.action = action
            for frame in np.linspace(*action.frame_range, 4, endpoint=False):
                bpy.context.scene.frame_set(int(frame))
                yield read_evaluated(obj)
    else:
        mesh = read_mesh(obj.data)
        yield from (
            replace(mesh, positions=key) for key in [*mesh.shape_keys.values()][1:] or [mesh.positions]
        )


def errors() -> None:
    """Root mean square errors in millionths of the model's size, over its poses if it has any."""
    print("\n| Model | Way | Triangles | From vertices | From faces |\n| --- | --- | --: | --: | --: |")
    for name in *_SCANS, *_CHARACTERS:
        for ratio in RATIO, 0.05 if name in _SCANS else 0.5:
            obj = load(name)
            source, sources = read_mesh(obj.data), list(_poses(obj))
            _decimate(obj, ratio)
            results = {"Decimate": list(_poses(obj))}
            obj = load(name)
            bpy.ops.facetry.simplify(triangles=results["Decimate"][0].triangle_count)
            results["Simplify"] = list(_poses(obj))
            if len(sources) == 1:
                results["meshoptimizer"] = [_meshoptimizer(source, ratio)]
            for way, meshes in results.items():
                found = 1e6 * np.sqrt(np.mean(list(map(_error, sources, meshes)), axis=0))
                print(
                    f"| {name} | {way} | {meshes[0].triangle_count:,} | {found[0]:,.0f} | {found[1]:,.0f} |"
                )
