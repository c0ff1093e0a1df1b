"""Smooth curves from chains of vertices, and smoothing the joins of a curve."""

import bpy
import numpy as np

from ....core.errors import InputError, about
from ....core.jobs import Job
from ....core.mesh.chains import chains
from ....core.settings.surfaces import CurveFit, JoinContinuity
from ....core.surfaces import splines
from ....core.surfaces.splines import fitted_chain, knots_of
from ...blender.attributes import get
from ...blender.curves import new_curve, read_knots, write_knots
from ...blender.mesh_read import read_mesh
from ...blender.objects import add_object, mesh_of
from ...blender.selection import chosen_edges, select_only
from ...recipes.tool import Objects, Outcome, Tool, counted


class CurveFromEdges(Tool[CurveFit]):
    def run(self, objects: Objects, settings: CurveFit, limit: float) -> Job[Outcome]:
        found = []
        for obj in objects:
            with about(obj.name):
                mesh = read_mesh(mesh_of(obj), layers=False)
                mesh.check_finite()
                if not (runs := chains(mesh.edges[chosen_edges(mesh_of(obj))])):
                    raise InputError("It has no edges for a curve to follow")
                found.append(
                    [
                        (fitted_chain(mesh.positions[run], closed, settings.fit == "THROUGH"), closed)
                        for run, closed in runs
                    ]
                )
        yield 1.0
        for obj, fitted in zip(objects, found, strict=True):
            curve = add_object(f"{obj.name} Curve", new_curve(f"{obj.name} Curve", fitted))
            curve.matrix_world = obj.matrix_world
            select_only(curve)
        count = sum(map(len, found))
        return Outcome(counted(count, "curve"))


class SmoothJoins(Tool[JoinContinuity]):
    mode_after = ""

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        return [obj for obj in selected if obj.type == "CURVE"]

    def poll(self, objects: Objects) -> str:
        return super().poll(objects) if objects else "Select a Bezier curve"

    def run(self, objects: Objects, settings: JoinContinuity, limit: float) -> Job[Outcome]:
        curves = dict.fromkeys(obj.data for obj in objects if isinstance(obj.data, bpy.types.Curve))
        if any(curve.shape_keys for curve in curves):
            raise InputError("A curve with shape keys would not show the change: remove them first")
        found = [spline for curve in curves for spline in curve.splines if len(spline.bezier_points) > 2]
        if not found:
            raise InputError("There is no Bezier spline with a join: set the spline's type to Bezier")
        marks = [get(spline.bezier_points, "select_control_point", np.bool_) for spline in found]
        whole = not any(chosen.any() for chosen in marks)
        yield 1.0
        for spline, chosen in zip(found, marks, strict=True):
            knots, closed, chosen = read_knots(spline), spline.use_cyclic_u, chosen | whole
            if settings.continuity == "C2" and chosen.any():
                knots = knots_of(splines.through(knots[1], closed), closed)
            else:
                chosen[[0, -1]] &= closed
                left, points, right = knots[:, chosen]
                knots[0, chosen], knots[2, chosen] = splines.smooth_handles(
                    left, points, right, settings.continuity == "C1"
                )
            write_knots(spline, knots)
        return Outcome(f"Smoothed {counted(len(found), 'spline')}")
