"""A quick look at a result while a stamp or a path is dragged, which a full build then replaces."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import about
from ...core.jobs import Job, nth
from ...core.mesh import Mesh
from ..blender.attributes import write_attribute
from ..blender.mesh_write import write_positions
from ..recipes import checkpoints
from ..recipes.build_record import BuildRecord, read_contents
from ..recipes.checkpoints import Build
from ..recipes.plan import Plan

UNFINISHED = "preview"
"""In a build record, in place of the steps' hash. Undo or a saved file can bring it back, to be finished."""
_FEWEST_VERTICES = 50_000
"""A full build of less is quick enough."""


def job_for(obj: Any, plan: Plan) -> Job[Mesh] | None:
    """The job that previews this plan, if only local steps have changed since a build that is remembered."""
    data, last = obj.data, checkpoints.closest(plan.keys)
    if not plan.keys or len(last) != len(plan.keys) or len(data.vertices) < _FEWEST_VERTICES:
        return None
    changed = [place for place, key in enumerate(plan.keys) if last[place].key != key]
    if not changed or not changed[0] or data.users > 1 or data.shape_keys or plan.edits.is_whole:
        return None
    numbers = list(plan.inputs)[changed[0] - 1 : changed[-1]]
    is_same_topology = np.array_equal(last[changed[0]].mesh.corner_verts, last[-1].mesh.corner_verts)
    is_shown = len(data.vertices) == len(last[-1].mesh.positions)
    if is_same_topology and is_shown and all(plan.steps[number].tool.is_local for number in numbers):
        return _draft(plan, numbers, last[changed[0] - 1 :])
    return None


def waits_for(under_way: Plan, plan: Plan) -> bool:
    """Whether a build is growing the very land that a newer plan's preview needs, as after opening a file."""
    is_remembered = checkpoints.shared_length(checkpoints.closest(plan.keys), plan.keys) > 1
    return (
        bool(plan.keys)
        and under_way.keys != plan.keys
        and under_way.keys[:2] == plan.keys[:2]
        and not is_remembered
    )


def _draft(plan: Plan, numbers: Sequence[int], last: Build) -> Job[Mesh]:
    """Drafts of these steps, plus what the later ones did last time. `last` starts just before them."""
    mesh = last[0].mesh
    with about(plan.name):
        for done, number in enumerate(numbers):
            step = plan.steps[number]
            mesh = yield from nth(
                step.tool.draft(mesh, step.settings, plan.inputs[number]), done, len(numbers)
            )
    before, after = last[len(numbers)].mesh, last[-1].mesh

    def carried(draft: Array, old: Array, final: Array) -> Array:
        return draft if final is old else final if draft is old else draft + (final - old)

    layers = {
        name: layer.with_values(carried(mesh.attributes[name].values, old.values, layer.values))
        for name, layer in after.attributes.items()
        if name in mesh.attributes
        and (old := before.attributes.get(name))
        and layer.domain == "POINT"
        and layer.kind.startswith("FLOAT")
    }
    positions = carried(mesh.positions, before.positions, after.positions)
    return replace(after, positions=positions).with_attributes(layers)


def show(obj: Any, mesh: Mesh) -> None:
    """Write only what can have changed, which is on the vertices."""
    data = obj.data
    write_positions(data, mesh.positions)
    for name, layer in mesh.attributes.items():
        if layer.domain == "POINT":
            write_attribute(data, name, layer)
    data.update()
    contents = read_contents(data, mesh)
    replace(BuildRecord.on(data), steps=UNFINISHED, contents=contents).save(data)
