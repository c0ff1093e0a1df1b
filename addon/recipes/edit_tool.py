"""Tools that edit a mesh once, as Blender's own do, and keep no recipe."""

from abc import abstractmethod
from collections import Counter
from typing import Generic, cast

import bpy

from ...core.errors import FacetryError, about
from ...core.jobs import Job, finish, nth, portion
from ...core.limits import check_size
from ...core.mesh import Mesh
from ...core.mesh.influences import limit_influences
from ..blender.mesh_read import read_geometry, read_mesh
from ..blender.mesh_write import storable, write_mesh
from ..blender.objects import has_multires, mesh_of, own_data, sharing
from ..blender.placement import bones_of
from .bindings import bindings_kept
from .build import build, check_sculpt
from .build_record import hash_topology
from .originals import set_original
from .step import Inputs
from .storage import peek, read_steps
from .tool import Objects, Outcome, S, Tool
from .user_edits import UserEdits


class EditTool(Tool[S], Generic[S, Inputs]):
    mode_after = ""
    nothing_done = "Nothing changed"

    def read(self, obj: bpy.types.Object) -> Inputs:
        """Whatever `compute` needs besides the mesh."""
        return cast(Inputs, None)

    @abstractmethod
    def compute(self, mesh: Mesh, settings: S, inputs: Inputs) -> Job[tuple[Mesh, dict[str, int]]]:
        """The new mesh, or the same one if there is nothing to do, and a count of each thing done."""

    def run(self, objects: Objects, settings: S, limit: float) -> Job[Outcome]:
        groups, edited, done = sharing(objects), [], Counter[str]()
        for number, sharers in enumerate(groups):
            original = _original_to_edit(sharers)
            with about(sharers[0].name):
                job = self._edited(read_mesh(original or mesh_of(sharers[0])), settings, sharers[0], limit)
                result, counts = yield from nth(job, number, len(groups))
            done.update(counts)
            if result:
                check_sculpt(sharers, result)
                edited.append((sharers, result, original))
        yield 1.0
        warnings: list[str] = []
        for sharers, result, original in edited:
            data = set_original(sharers, original) if original else own_data(sharers)
            with bindings_kept(() if original else sharers):
                write_mesh(data, result, hash_topology(result) == hash_topology(read_geometry(data)))
            try:
                if original:
                    warnings += finish(build(sharers, lambda subject: subject.steps, limit)).warnings
            except FacetryError as error:
                warnings.append(f"The original was edited, but its steps could not be replayed: {error}")
        summary = ", ".join(f"{what[0].upper()}{what[1:]}: {count:,}" for what, count in done.items())
        return Outcome(summary or self.nothing_done, warnings)

    def _edited(
        self, mesh: Mesh, settings: S, obj: bpy.types.Object, limit: float
    ) -> Job[tuple[Mesh | None, dict[str, int]]]:
        check_size(mesh.nbytes, limit, "The result", "raise Size Limit, or work on a part of the mesh")
        bones = bones_of(obj)
        result, counts = yield from portion(self.compute(mesh, settings, self.read(obj)), 0, 0.8)
        result = limit_influences(result, mesh, bones)
        return None if result is mesh else (yield from portion(storable(result), 0.8, 1)), counts


def _original_to_edit(sharers: Objects) -> bpy.types.Mesh | None:
    """Where a recipe only adds layers and materials, the edit goes beneath it, and its steps replay."""
    steps = read_steps(sharers[0])
    if not (steps and all(step.tool.keeps_geometry for step in steps)) or any(map(has_multires, sharers)):
        return None
    edits, original = UserEdits.of(sharers[0]), peek(sharers[0], "original")
    is_alike = all(peek(obj, "original") == original for obj in sharers)
    return original if is_alike and not (edits.is_edited or edits.is_whole) else None
