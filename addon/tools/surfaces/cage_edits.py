"""Splitting, extending and smoothing the patches of a Bezier cage."""

import bpy
import numpy as np

from ....core.arrays import Flags
from ....core.jobs import Job
from ....core.mesh import Attribute, Mesh
from ....core.mesh.seams import rounding_tolerance
from ....core.settings.surfaces import Continuity, Cut, Extension
from ....core.space.coincidence import coincident
from ....core.surfaces.patches.control import Control
from ....core.surfaces.patches.editing import extend_patches, far_borders, split_patches
from ....core.surfaces.patches.smoothing import smooth_job
from ....core.surfaces.patches.tessellation import patch_topology
from ... import catalogue
from ...blender.mesh_read import read_mesh
from ...blender.objects import mesh_of
from ...blender.selection import chosen_edges, select_elements, showing_the_spot
from ...live.handlers import refresh
from ...recipes.edit_tool import EditTool
from ...recipes.storage import results_of, settings_of, source_of
from ...recipes.tool import Objects, Outcome, S

_Edit = Job[tuple[Mesh, dict[str, int]]]


class CageEdit(EditTool[S, Flags]):
    """It works on the selected edges, or on all of them if none is."""

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        return list(
            dict.fromkeys(source_of(obj, ["MESH"]) or obj for obj in super().targets(selected, active))
        )

    def poll(self, objects: Objects) -> str:
        surfaces = (settings_of(surface, catalogue.SURFACE) for obj in objects for surface in results_of(obj))
        if any(settings and settings.basis != "BEZIER" for settings in surfaces):
            return "Select a Bezier cage: a B-spline's takes ordinary loop cuts and extrusions"
        return super().poll(objects)

    def selection(self, before: Mesh, edges: Flags, after: Mesh) -> Flags:
        """The edges to leave selected. `edges` are the ones of `after` that a tool would now work on."""
        return np.zeros(len(after.edges), bool)

    def summary(self, cage: Mesh) -> str:
        return f"{len(Control.of(cage, 'BEZIER').corners):,} patches"

    def read(self, obj: bpy.types.Object) -> Flags:
        return chosen_edges(mesh_of(obj))

    def run(self, objects: Objects, settings: S, limit: float) -> Job[Outcome]:
        before = [read_mesh(mesh_of(cage), layers=False) for cage in objects]
        with showing_the_spot(objects):
            yield from super().run(objects, settings, limit)
        for cage, old in zip(objects, before, strict=True):
            new = read_mesh(mesh_of(cage))
            edges = np.flatnonzero(self.selection(old, self.read(cage), new))
            select_elements(mesh_of(cage), new, "EDGE", edges, keep_mode=True)
            for surface in results_of(cage):
                refresh(surface)
        return Outcome(self.summary(new))


class SplitPatches(CageEdit[Cut]):
    def compute(self, mesh: Mesh, settings: Cut, inputs: Flags) -> _Edit:
        yield 0.0
        return split_patches(mesh, inputs, settings.position), {}


class ExtendPatches(CageEdit[Extension]):
    def compute(self, mesh: Mesh, settings: Extension, inputs: Flags) -> _Edit:
        yield 0.0
        return extend_patches(mesh, inputs, settings.reach), {}

    def selection(self, before: Mesh, edges: Flags, after: Mesh) -> Flags:
        """The new far borders, ready to be dragged or extended again."""
        count = len(before.positions)
        places = coincident(
            np.concatenate([before.positions, after.positions]), rounding_tolerance(before.positions)
        )
        return far_borders(after, places[count:] < count)


class MakeSmooth(CageEdit[Continuity]):
    def compute(self, mesh: Mesh, settings: Continuity, inputs: Flags) -> _Edit:
        """A part's selection goes along as a layer, in case patches are split."""
        marked = {} if inputs.all() else {".select_edge": Attribute("EDGE", "BOOLEAN", inputs)}
        return (yield from smooth_job(mesh.with_attributes(marked), inputs, settings.continuity)), {}

    def selection(self, before: Mesh, edges: Flags, after: Mesh) -> Flags:
        return edges

    def summary(self, cage: Mesh) -> str:
        _, nets, topology = patch_topology(Control.of(cage, "BEZIER"))
        return f"The sharpest seam is now {np.degrees(np.nan_to_num(topology.seam_angles(nets)).max()):.1f}°"
