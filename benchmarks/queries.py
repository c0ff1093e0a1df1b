"""Ray casts and closest points, beside BVHTree. Each time includes building the tree."""

from collections.abc import Callable
from functools import partial
from typing import Any

import bpy
import numpy as np
from harness import Case, Way
from mathutils.bvhtree import BVHTree
from models import apply, load

from facetry.addon.blender.mesh_read import read_mesh
from facetry.core.arrays import Floats
from facetry.core.mesh import Mesh, closest_point, raycast, sample_surface
from facetry.core.vectors import extent, unit

Queries = Callable[[Mesh, int], list[Floats]]


def _in_box(mesh: Mesh, count: int) -> list[Floats]:
    low, high = mesh.positions.min(axis=0), mesh.positions.max(axis=0)
    return [np.random.default_rng(0).uniform(low, high, (count, 3))]


def _near_surface(mesh: Mesh, count: int) -> list[Floats]:
    """As when measuring how far a simplified mesh strays from its original."""
    noise = np.random.default_rng(0).normal(0, 1e-3 * extent(mesh.positions), (count, 3))
    return [sample_surface(mesh, count).position + noise]


def _from_outside(mesh: Mesh, count: int) -> list[Floats]:
    """From all round the model, towards random points in its box."""
    directions = unit(np.random.default_rng(1).normal(size=(count, 3)))
    return [_in_box(mesh, count)[0] - extent(mesh.positions) * directions, directions]


def _bounces(mesh: Mesh, count: int) -> list[Floats]:
    """Diffuse rays that leave the surface."""
    points = sample_surface(mesh, count)
    directions = unit(points.normal + unit(np.random.default_rng(1).normal(size=(count, 3))))
    return [points.position + 1e-4 * extent(mesh.positions) * points.normal, directions]


def _prepared(model: str, levels: int, queries: Queries, count: int, as_lists: bool) -> tuple[Any, list[Any]]:
    obj = load(model)
    if levels:
        apply(obj, "SUBSURF", levels=levels, use_limit_surface=False)
    bpy.context.view_layer.update()
    columns = queries(read_mesh(obj.data, layers=False), count)
    return obj, [column.tolist() if as_lists else column for column in columns]


def _ours(query: Any, given: tuple[Any, list[Any]]) -> int:
    obj, columns = given
    return len(query(read_mesh(obj.data, layers=False), *columns).hit)


def _peer(method: str, given: tuple[Any, list[Any]]) -> int:
    """It is given lists, which it reads fastest, and its results are dropped as they come."""
    obj, columns = given
    tree = BVHTree.FromObject(obj, bpy.context.evaluated_depsgraph_get())
    return sum(1 for _ in map(getattr(tree, method), *columns))


_MODELS = {
    "Spot": ("spot_triangulated.obj", 0, 10_000),
    "bunny": ("stanford-bunny.obj", 0, 100_000),
    "bunny, subdivided": ("stanford-bunny.obj", 2, 1_000_000),
}
_JOBS = {
    "rays from outside": (_from_outside, raycast, "ray_cast"),
    "bounced rays": (_bounces, raycast, "ray_cast"),
    "closest to points near the surface": (_near_surface, closest_point, "find_nearest"),
    "closest to points in the box": (_in_box, closest_point, "find_nearest"),
}
CASES = [
    Case(
        f"queries: {job}, {name}",
        [
            Way("core", partial(_prepared, model, levels, queries, count, False), partial(_ours, query)),
            Way(
                f"BVHTree.{method}",
                partial(_prepared, model, levels, queries, count, True),
                partial(_peer, method),
                True,
            ),
        ],
        "queries",
    )
    for job, (queries, query, method) in _JOBS.items()
    for name, (model, levels, count) in _MODELS.items()
]
