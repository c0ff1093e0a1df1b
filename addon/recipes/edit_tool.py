"""Tools that edit a mesh once, as Blender's own do, and keep no recipe."""

from abc import abstractmethod
from collections import Counter
from typing import Any

import bpy

from ...core.errors import InputError, about
from ...core.jobs import Job, finish, nth, portion
from ...core.limits import check_size
from ...core.mesh import Mesh
from ..blender.mesh_read import read_mesh
from ..blender.mesh_write import storable, write_mesh
from ..blender.objects import vertex_parents_kept
from .build import build
from .originals import examine, own_mesh, set_original
from .storage import mesh_of, original_of, read_steps
from .tool import Objects, Outcome, S, Tool
from .user_edits import Drift


def _is_only_dressed(sharers: Objects) -> bool:
    """Then the original is edited and the steps replay, or the next bake would set the edit aside."""
    steps = read_steps(sharers[0])
    return bool(steps) and all(step.tool.only_dresses for step in steps) and not any(examine(sharers[0]))


class Editor(Tool[S]):
    mode_after = ""
    nothing_done = "Nothing changed"

    def read(self, obj: bpy.types.Object) -> Any:
        """Whatever `compute` needs besides the mesh."""

    @abstractmethod
    def compute(self, mesh: Mesh, settings: S, surroundings: Any) -> Job[tuple[Mesh, dict[str, int]]]:
        """The new mesh, or the same one if there is nothing to do, and a count of each thing done."""

    def run(self, objects: Objects, settings: S, limit: float) -> Job[Outcome]:
        sharing: dict[bpy.types.Mesh, list[bpy.types.Object]] = {}
        for obj in objects:
            sharing.setdefault(mesh_of(obj), []).append(obj)
        results, done = {}, Counter[str]()
        for number, (data, sharers) in enumerate(sharing.items()):
            with about(sharers[0].name):
                job = self._result(sharers[0], settings, limit)
                result, counts = yield from nth(job, number, len(sharing))
            done.update(counts)
            if result:
                results[data] = result
        yield 1.0
        for data, result in results.items():
            if _is_only_dressed(sharers := sharing[data]):
                set_original(sharers, Drift())
                write_mesh(original_of(sharers[0]), result)
                finish(build([(obj, read_steps(obj)) for obj in sharers], limit))
                continue
            with vertex_parents_kept(sharers):
                write_mesh(own_mesh(sharers), result)
        return Outcome(
            ", ".join(f"{what[0].upper()}{what[1:]}: {count:,}" for what, count in done.items())
            or self.nothing_done
        )

    def _result(
        self, obj: bpy.types.Object, settings: S, limit: float
    ) -> Job[tuple[Mesh | None, dict[str, int]]]:
        if any(getattr(modifier, "total_levels", 0) for modifier in obj.modifiers):
            raise InputError(
                "new topology would lose its Multires detail: apply or remove that modifier first"
            )
        mesh = read_mesh(original_of(obj) if _is_only_dressed([obj]) else mesh_of(obj))
        check_size(mesh.nbytes, limit, "The result", "raise Size Limit, or work on a part of the mesh")
        result, counts = yield from portion(self.compute(mesh, settings, self.read(obj)), 0, 0.8)
        return None if result is mesh else (yield from portion(storable(result), 0.8, 1)), counts
