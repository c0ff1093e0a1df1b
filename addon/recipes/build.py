"""Building a recipe's result: read a plan, compute from it alone, then write it all at once."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import bpy
from mathutils import Matrix

from ...core.errors import about
from ...core.hashing import fingerprint
from ...core.jobs import Job, nth, portion
from ...core.limits import check_size
from ...core.mesh import Mesh
from ...core.mesh.normal_space import automatic_along
from ...core.space import MirrorPlane
from ..blender.mesh_read import read_mesh
from ..blender.mesh_write import has_fixed_normals, storable, write_mesh
from ..blender.objects import mirror_planes, vertex_parents_kept
from ..blender.read_cache import scene_unchanged
from . import build_record as stamp
from .build_record import Contents, Stamp
from .maker import Making
from .originals import cages_of, drifted_original, examine, keep_edited, own_mesh, set_original
from .storage import Step, is_made, mesh_of, original_of, read_surroundings, recipe_of, store_steps, stored
from .sync import describing, follow_cage, match_shape_keys
from .tool import Delivery, Objects, Outcome, counted
from .user_edits import Drift


class Order(Protocol):
    """A result that is to be made, whether by a `Plan` or by a `Making`."""

    @property
    def prints(self) -> tuple[str, str]: ...

    def compute(self, limit: float) -> Job[Any]: ...

    def commit(self, sharers: Objects, result: Any) -> list[str]:
        """Give the result to objects that share their data. Returns any warnings."""


@dataclass(frozen=True, eq=False)
class Plan:
    """All that a build needs, with no reference to Blender's data."""

    name: str
    original: Mesh
    steps: Sequence[Step]
    surroundings: Sequence[Any]
    prints: tuple[str, str]
    """Of the original, and of the steps with their surroundings."""
    edited: bool
    """Whether the user has changed the result that this would replace."""
    drift: Drift
    mirrors: Sequence[MirrorPlane]
    deforms: bool
    is_draft: bool = False
    """Whether its source is being dragged, so that every millisecond counts."""
    goods: dict[int, Any] = field(default_factory=dict)
    """What `compute` has made besides the mesh, by step."""

    def compute(self, limit: float) -> Job[Mesh]:
        mesh, count = self.original, len(self.steps) + 1
        with about(self.name):
            for number, step in enumerate(self.steps):
                start, end = number / count, (number + 1) / count
                given: Any = mesh
                if step.tool.rewinds(step.settings):
                    given = mesh, (yield from portion(self._dressed_original(number, limit), start, start))
                mesh = yield from portion(self._step(number, given, limit), start, end)
        job = storable(automatic_along(mesh, self.mirrors), self.deforms, self.is_draft)
        return (yield from portion(job, 1 - 1 / count, 1))

    def commit(self, sharers: Objects, result: Mesh) -> list[str]:
        first = sharers[0]
        warnings = [keep_edited(first)] if self.edited else []
        had_recipe, built = bool(recipe_of(first)), Stamp.on(mesh_of(first))
        if self.drift or not had_recipe:
            set_original(sharers, self.drift)
        for obj in sharers:
            store_steps(obj, self.steps)
            if self.drift.motion is not None and self.steps[0].tool.generates:  # No original took it.
                obj.matrix_basis @= Matrix(self.drift.motion.tolist())
        data, original = own_mesh(sharers), stored(first).original
        if cages_of(first):
            follow_cage(original, data, built)
        match_shape_keys(original, data)

        topology = stamp.topology_print(result)
        weights = stamp.weights_print(result.weights, len(result.positions))
        same = had_recipe and not self.edited and (topology, weights) == (built.topology, built.weights)
        with vertex_parents_kept(() if same else sharers):
            write_mesh(data, result, keep_topology=same)
        describing(Stamp(*self.prints, topology, weights, Contents.of(data, result)), original).put_on(data)
        for number, step in enumerate(self.steps):
            if number in self.goods:
                step.tool.deliver(first, step.settings, self.goods.pop(number))
            step.tool.dress(first, step.settings)
        return warnings

    def _dressed_original(self, before: int, limit: float) -> Job[Mesh]:
        """The original, after those of the earlier steps that leave its shape alone."""
        mesh = self.original
        for number, step in enumerate(self.steps[:before]):
            if step.tool.only_dresses:
                mesh = yield from self._step(number, mesh, limit)
        return mesh

    def _step(self, number: int, mesh: Any, limit: float) -> Job[Mesh]:
        step = self.steps[number]
        made = yield from step.tool.compute(mesh, step.settings, self.surroundings[number], limit)
        if isinstance(made, Delivery):
            self.goods[number] = made.goods
        return made.mesh if isinstance(made, Delivery) else made


def read_plan(
    obj: bpy.types.Object,
    steps: Sequence[Step],
    *,
    check_weights: bool = True,
    read: tuple[list[Any], str] | None = None,
) -> Plan:
    """`read` is what `read_surroundings` has just given, to save asking again."""
    edited, drift = examine(obj, check_weights=check_weights)
    steps = drift.followed_by(steps)
    surroundings, steps_print = read if read and not drift else read_surroundings(obj, steps)
    with drifted_original(obj, drift) as source:
        original = read_mesh(source)
    prints = fingerprint(original), steps_print
    return Plan(
        obj.name, original, steps, surroundings, prints, edited, drift, mirror_planes(obj), deforms(obj)
    )


def deforms(obj: bpy.types.Object) -> bool:
    return bool(obj.modifiers or obj.vertex_groups or mesh_of(obj).shape_keys)


def needs_turning_normals(obj: bpy.types.Object) -> bool:
    return deforms(obj) and has_fixed_normals(mesh_of(obj))


def keeps_topology(obj: bpy.types.Object, result: Mesh) -> bool:
    """Whether the result has the faces, edges and weights that the object's last result had."""
    built = Stamp.on(mesh_of(obj))
    return built.topology == stamp.topology_print(result) and built.weights == stamp.weights_print(
        result.weights, len(result.positions)
    )


def sharing_key(obj: bpy.types.Object, steps_print: str) -> Hashable:
    """Equal for objects that have one mesh and would get one result."""
    original = obj if is_made(obj) else original_of(obj)
    return obj.data, original, steps_print


def compute_all(plans: Sequence[Order], limit: float) -> Job[list[Any]]:
    results: list[Any] = []
    total = 0
    for number, plan in enumerate(plans):
        results.append((yield from nth(plan.compute(limit), number, len(plans))))
        total += results[-1].nbytes if isinstance(results[-1], Mesh) else 0
        check_size(total, limit, f"{number + 1} objects together", "select fewer, or ask for less detail")
    return results


def build(orders: Sequence[tuple[bpy.types.Object, Sequence[Step]]], limit: float) -> Job[Outcome]:
    """Give each object its steps. Objects that share a mesh still do, if their results are the same."""
    plans: dict[Any, Any] = {}
    memory: dict[Any, Any] = {}
    sharers: dict[Any, list[bpy.types.Object]] = {}
    for obj, steps in orders:
        yield 0.0
        with scene_unchanged(memory):
            read = read_surroundings(obj, steps)
            key = sharing_key(obj, read[1]), *(step.settings for step in steps)
            if key not in plans:
                plans[key] = (
                    read_plan(obj, steps, read=read)
                    if steps[0].tool.refinable
                    else Making.of(obj, steps, read[1])
                )
            elif deforms(obj):
                plans[key] = replace(plans[key], deforms=True)
        sharers.setdefault(key, []).append(obj)
    results = yield from compute_all(list(plans.values()), limit)
    yield 1.0
    warnings = []
    for key, result in zip(plans, results, strict=True):
        warnings += plans[key].commit(sharers[key], result)
    faces = sum(result.count("FACE") for result in results if isinstance(result, Mesh))
    done = f"{faces:,} faces on" if faces else "Built"
    return Outcome(f"{done} {counted(len(orders), 'object')}", warnings)
