"""The first half of a build: reading all that a recipe needs, and computing from that alone."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ...core.errors import about
from ...core.hashing import fingerprint
from ...core.jobs import Job, nth, portion
from ...core.limits import check_size
from ...core.mesh import Mesh
from ...core.mesh.influences import limit_influences
from ...core.mesh.layers import NORMALS
from ...core.mesh.normal_space import clear_normals_on_mirrors
from ...core.space import MirrorPlane
from ..blender.mesh_read import read_once
from ..blender.mesh_write import storable
from ..blender.objects import has_multires, mesh_of
from ..blender.placement import bones_of, mirror_planes
from ..blender.properties import in_effect
from ..blender.read_cache import assume, cached
from . import checkpoints
from .build_record import BuildRecord, hash_topology, hash_weights
from .checkpoints import Checkpoint
from .originals import followed_original
from .storage import StoredStep, cages_of, kind_of, original_of, read_steps, recipe_of
from .user_edits import UserEdits

NOTHING = Mesh.from_faces([], [])
Stage = tuple[Mesh, dict[int, Any]]
"""A mesh, and the extras of the steps that made it, by their places."""


@dataclass(frozen=True)
class Subject:
    """What a step is to work on."""

    obj: bpy.types.Object | None = None
    """None until a generator's first result has been computed."""
    original: bpy.types.Mesh | None = None
    steps: tuple[StoredStep, ...] = ()
    """The steps so far."""
    members: tuple[bpy.types.Object, ...] = ()
    """The sources of a first result, which no collection lists yet."""
    has_later_steps: bool = False
    edits: UserEdits = field(default_factory=UserEdits, compare=False)
    starts_over: bool = False
    """Whether the edited result is to be the original of a new recipe."""

    @classmethod
    def of(cls, obj: bpy.types.Object, as_seen: bool = False, is_quick: bool = False) -> "Subject":
        """With `as_seen`, a result that the user has edited is taken as it is, in place of its recipe."""
        steps = read_steps(obj)
        key = obj.data, getattr(recipe_of(obj), "original", None), bool(steps)
        edits = cached(lambda: UserEdits.of(obj, is_quick), key)
        if as_seen and edits.is_edited:
            return cls(obj, mesh_of(obj), starts_over=True)
        if kind_of(obj) and edits.motion is not None:  # It is to get its transform back.
            assume(("world", obj), np.array(obj.matrix_world) @ edits.motion)
        return cls(obj, original_of(obj), tuple(edits.followed_by(steps)), edits=edits)

    def before(self, number: int, steps: Sequence[StoredStep]) -> "Subject":
        """As one of these steps sees it."""
        earlier = tuple(step for step in steps[:number] if not step.mute)
        return replace(self, steps=earlier, has_later_steps=number + 1 < len(steps))


@dataclass(frozen=True, eq=False)
class Result:
    mesh: Mesh
    extras: dict[int, Any]
    """By the step's place in the recipe."""
    is_layers_only: bool
    """Whether it is the original with other attributes, so that nothing else need be written."""

    @cached_property
    def hashes(self) -> tuple[str, str]:
        """Of its topology and of its weights."""
        return hash_topology(self.mesh), hash_weights(self.mesh.weights, len(self.mesh.positions))


@dataclass
class _Reading:
    """Inputs that take a job to read. It runs once, however often they are asked for."""

    job: Job[Any] | None
    inputs: Any = None

    def result(self) -> Job[Any]:
        job, self.job = self.job, None
        if job:
            self.inputs = yield from job
        return self.inputs


@dataclass(frozen=True, eq=False)
class Plan:
    """All that a build needs, with no reference to Blender's data."""

    name: str
    steps: Sequence[StoredStep]
    inputs: dict[int, Any]
    """For each step that is not muted, by its place: its inputs."""
    original: Mesh = NOTHING
    original_hash: str = ""
    steps_hash: str = ""
    edits: UserEdits = field(default_factory=UserEdits)
    starts_over: bool = False
    has_original_shape: bool = False
    """Whether the object's mesh is still its original, but for attributes."""
    can_copy_original: bool = False
    """Whether it can be made so again."""
    mirrors: Sequence[MirrorPlane] = ()
    deforms: bool = False
    bones: frozenset[str] = frozenset()
    is_draft: bool = False
    """Whether its source is being dragged, so that every millisecond counts."""
    keys: Sequence[str] = ()
    """Those of its checkpoints, if it has a local or a slow step to keep them for."""

    def compute(self, limit: float) -> Job[Result]:
        extras: dict[int, Any] = {}
        with about(self.name):
            replay = self._resume if self.keys else self._replay
            mesh = yield from portion(replay(list(self.inputs), extras, limit), 0, 0.9)
        if (self.has_original_shape or self.can_copy_original) and _is_same_shape(mesh, self.original):
            return Result(mesh, extras, True)
        mesh = limit_influences(mesh, self.original, self.bones)
        job = storable(clear_normals_on_mirrors(mesh, self.mirrors), self.deforms, self.is_draft)
        return Result((yield from portion(job, 0.9, 0.99)), extras, False)

    def mesh_before(self, number: int, limit: float) -> Job[Mesh]:
        """What the step in this place is given."""
        with about(self.name):
            return (yield from self._replay([n for n in self.inputs if n < number], {}, limit))

    def low_and_high(self, limit: float, with_high: bool = True) -> Job[tuple[Stage, Stage]]:
        """The coarser and the finer mesh that its steps offer a bake."""
        numbers, extras = list(self.inputs), dict[int, Any]()
        mesh = yield from portion(self._replay(numbers, extras, limit), 0, 0.9)
        return (yield from portion(self._low_and_high(numbers, (mesh, extras), limit, with_high), 0.9, 1))

    def _low_and_high(
        self, numbers: list[int], made: Stage, limit: float, with_high: bool = True
    ) -> Job[tuple[Stage, Stage]]:
        """One is what these steps have `made`, and the other is what they make without the `detail_steps`."""
        left_out = [numbers[place] for place in detail_steps([self.steps[n] for n in numbers])]
        is_reduced = any(self.steps[n].tool.reduces for n in left_out)
        if not left_out or (is_reduced and not with_high):
            return made, made
        extras = {} if is_reduced else dict(made[1])
        other = (yield from self._replay([n for n in numbers if n not in left_out], extras, limit)), extras
        return (made, other) if is_reduced else (other, made)

    def _replay(self, numbers: list[int], extras: dict[int, Any], limit: float) -> Job[Mesh]:
        mesh = self.original
        first = max((k for k, n in enumerate(numbers) if self.steps[n].tool.replays_earlier), default=0)
        for done, number in enumerate(numbers[first:]):
            job = self._step(number, mesh, numbers[: first + done], extras, limit)
            mesh = yield from nth(job, done, len(numbers) - first)
        return mesh

    def _resume(self, numbers: list[int], extras: dict[int, Any], limit: float) -> Job[Mesh]:
        """As `_replay`, from the last checkpoint that still holds."""
        known = checkpoints.closest(self.keys)
        build = [
            Checkpoint(self.keys[0], self.original),
            *known[1 : checkpoints.shared_length(known, self.keys)],
        ]
        extras.update(zip(numbers, (checkpoint.extras for checkpoint in build[1:]), strict=False))
        first = len(build) - 1
        for done, number in enumerate(numbers[first:]):
            job = self._step(number, build[-1].mesh, numbers[: first + done], extras, limit)
            mesh = yield from nth(job, done, len(numbers) - first)
            build.append(Checkpoint(self.keys[len(build)], mesh, extras[number]))
        checkpoints.remember(build)
        return build[-1].mesh

    def _step(
        self, number: int, mesh: Mesh, earlier: list[int], extras: dict[int, Any], limit: float
    ) -> Job[Mesh]:
        tool, settings, start = self.steps[number].tool, self.steps[number].settings, 0.0
        inputs = self.inputs[number]
        if isinstance(inputs, _Reading):
            inputs = yield from portion(inputs.result(), 0, start := 0.2)
        inputs = tool.informed(inputs, [extras.get(n) for n in earlier])
        if tool.bakes_detail(settings):
            job = self._low_and_high(earlier, (mesh, extras), limit)
            (mesh, own), (detail, _) = yield from portion(job, start, start)
            extras.update(own)
            inputs = tool.with_detail(inputs, detail)
        made = yield from portion(tool.compute(mesh, settings, inputs, limit), start, 1)
        mesh, extras[number] = made if isinstance(made, tuple) else (made, None)
        extras.update(zip(earlier, tool.earlier_extras(extras[number]), strict=False))
        return mesh


def reshapes(step: StoredStep) -> bool:
    """Whether it changes the shape that it is given."""
    return step.tool.entry.makes == "STEP" and not step.tool.keeps_geometry


def detail_steps(steps: Sequence[StoredStep]) -> list[int]:
    """The places of the last steps that all refine or all reduce. A bake makes up for what they change."""
    found: list[int] = []
    for place, step in enumerate(steps):
        if step.tool.replays_earlier:
            found = []
        elif reshapes(step):
            found = [*(n for n in found if steps[n].tool.reduces == step.tool.reduces), place]
    return found


def _is_same_shape(mesh: Mesh, original: Mesh) -> bool:
    parts = "positions", "corner_verts", "edges", "weights", "shape_keys"
    has_same_normals = mesh.attributes.get(NORMALS) is original.attributes.get(NORMALS)
    return has_same_normals and all(getattr(mesh, part) is getattr(original, part) for part in parts)


def hash_steps(subject: Subject, steps: Sequence[StoredStep]) -> str:
    """It changes when a setting that is in effect does, or anything that the steps read."""
    return fingerprint(_descriptions(subject, steps))


def _descriptions(subject: Subject, steps: Sequence[StoredStep]) -> list[tuple[str, Any, Any]]:
    return [
        (
            step.tool.name,
            in_effect(step.settings),
            step.tool.signature(subject.before(n, steps), step.settings),
        )
        for n, step in enumerate(steps)
        if not step.mute
    ]


def checkpoint_keys(subject: Subject, steps: Sequence[StoredStep]) -> list[str]:
    """One for each step, or none: if they are quick, or if one replays the others or changes their extras."""
    shown = [step for step in steps if not step.mute]
    looks_back = any(step.tool.replays_earlier or step.tool.bakes_detail(step.settings) for step in shown)
    if looks_back or not any(step.tool.is_local or step.tool.is_slow(step.settings) for step in shown):
        return []
    return list(map(fingerprint, _descriptions(subject, steps)))


def read_inputs(subject: Subject, steps: Sequence[StoredStep], limit: float) -> dict[int, Any]:
    def read(seen: Subject, step: StoredStep) -> Any:
        inputs = cached(lambda: step.tool.read(seen, step.settings, limit), (seen, step.tool, step.settings))
        return _Reading(inputs) if isinstance(inputs, Generator) else inputs

    return {n: read(subject.before(n, steps), step) for n, step in enumerate(steps) if not step.mute}


def assume_inputs(subject: Subject, steps: Sequence[StoredStep], number: int, inputs: Any) -> None:
    """Have `read_inputs` give these for the step in this place."""
    assume((subject.before(number, steps), steps[number].tool, steps[number].settings), inputs)


def read_plan(subject: Subject, steps: Sequence[StoredStep], limit: float, steps_hash: str = "") -> Plan:
    """Call it within `scene_unchanged`, so that nothing is read twice. Give the hash if it is known."""
    obj, edits, key = subject.obj, subject.edits, ("original", subject.obj.data, subject.original)
    with followed_original(obj, subject.original, edits) as source:
        subject, has_original = replace(subject, original=source), bool(source)
        original = cached(lambda: read_once(source), key) if source else NOTHING
        steps_hash, inputs = steps_hash or hash_steps(subject, steps), read_inputs(subject, steps, limit)
        keys = checkpoint_keys(subject, steps)
    original_hash = cached(lambda: fingerprint(original), ("hash", key)) if has_original else ""
    record = BuildRecord.on(obj.data)
    is_unchanged = (
        record.layers_only and not edits.is_edited and (edits.is_whole or record.original == original_hash)
    )
    return Plan(
        *(obj.name, steps, inputs, original, original_hash, steps_hash, edits, subject.starts_over),
        has_original_shape=subject.starts_over or not recipe_of(obj) or is_unchanged,
        can_copy_original=has_original and not (cages_of(obj) or has_multires(obj)),
        mirrors=mirror_planes(obj),
        deforms=deforms(obj),
        bones=bones_of(obj),
        keys=keys and [original_hash, *keys],
    )


def deforms(obj: Any) -> bool:
    return obj.type == "MESH" and bool(obj.modifiers or obj.vertex_groups or obj.data.shape_keys)


def compute_all(plans: Sequence[Plan], limit: float) -> Job[list[Result]]:
    results, total = [], 0
    for number, plan in enumerate(plans):
        results.append((yield from nth(plan.compute(limit), number, len(plans))))
        total += results[-1].mesh.nbytes
        what = f"{number + 1} objects together" if number else "The result"
        check_size(total, limit, what, "select fewer, ask for less detail, or raise Size Limit")
    return results
