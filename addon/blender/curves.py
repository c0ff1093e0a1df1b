"""Blender's curve objects as Bezier segments, and back."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.surfaces import splines
from ...core.surfaces.splines import knots_of
from . import scratch
from .attributes import get, put, read_positions

_FIELDS = "handle_left", "co", "handle_right"
_RESOLUTION = 32


def read_knots(spline: Any) -> Floats:
    """(3, knots, 3) a Bezier spline's left handles, knots and right handles."""
    return np.stack([get(spline.bezier_points, field, np.float32, (3,)) for field in _FIELDS]).astype(float)


def write_knots(spline: Any, knots: Floats) -> None:
    """Handles that move become free first, or Blender would put them back."""
    moved = (read_knots(spline) != knots.astype(np.float32)).any(axis=(0, 2))
    for point, has_moved in zip(spline.bezier_points, moved, strict=True):
        if has_moved:
            point.handle_left_type = point.handle_right_type = "FREE"
    for field, values in zip(_FIELDS, knots, strict=True):
        put(spline.bezier_points, field, values, np.float32)
    spline.id_data.update_tag()


def new_curve(name: str, chains: Sequence[tuple[Floats, bool]]) -> bpy.types.Curve:
    curve = bpy.data.curves.new(name, "CURVE")
    curve.dimensions = "3D"
    for chain, closed in chains:
        spline, knots = curve.splines.new("BEZIER"), knots_of(chain, closed)
        spline.bezier_points.add(knots.shape[1] - 1)
        spline.use_cyclic_u = closed
        write_knots(spline, knots)
    return curve


def read_segments(curve: Any) -> list[Floats]:
    """Every spline's (degree + 1, 3) Bezier segments."""
    segments = [segment for spline in curve.splines for segment in _chain(spline)]
    if not np.isfinite(np.concatenate([np.zeros((0, 3)), *segments])).all():
        raise InputError("The curve has a NaN or infinite coordinate: move or delete that point")
    return segments


def read_centre_lines(obj: Any) -> list[tuple[Floats, Floats]]:
    """The (n, 3) points and (n,) radii along each spline, with hooks applied. A loop ends where it starts.

    Blender draws any kind of spline as a bare ribbon, whose width is the radius.
    """
    depsgraph, lines = bpy.context.evaluated_depsgraph_get(), []
    evaluated = obj.evaluated_get(depsgraph)
    source = obj.data if obj.data.is_editmode else evaluated.to_curve(depsgraph, apply_modifiers=True)
    with (
        scratch.temporary(bpy.data.curves.new(scratch.NAME, "CURVE")) as curve,
        scratch.holder(curve) as holder,
    ):
        curve.dimensions, curve.extrude = "3D", 1
        for spline in source.splines:
            curve.splines.clear()
            _copy_spline(spline, curve.splines.new(spline.type))
            if len(pairs := read_positions(holder.to_mesh()).reshape(-1, 2, 3).astype(float)) > 1:
                pairs = np.concatenate([pairs, pairs[: int(spline.use_cyclic_u)]])
                widths = np.linalg.norm(pairs[:, 0] - pairs[:, 1], axis=1) / 2
                lines.append((pairs.mean(axis=1), widths))
    evaluated.to_curve_clear()
    return lines


def _copy_spline(spline: Any, copy: Any) -> None:
    is_bezier = spline.type == "BEZIER"
    points, copies = ((each.bezier_points if is_bezier else each.points) for each in (spline, copy))
    copies.add(len(points) - 1)
    for field, size in dict.fromkeys(_FIELDS, 3).items() if is_bezier else [("co", 4)]:
        put(copies, field, get(points, field, np.float32, (size,)), np.float32)
    put(copies, "radius", get(points, "radius", np.float32), np.float32)
    for name in "use_cyclic_u", "use_endpoint_u", "use_bezier_u", "order_u":
        setattr(copy, name, getattr(spline, name))
    copy.resolution_u = _RESOLUTION


def _chain(spline: Any) -> Floats:
    closed = spline.use_cyclic_u
    if spline.type == "BEZIER":
        return splines.chain_of(read_knots(spline), closed)
    weighted = get(spline.points, "co", np.float32, (4,)).astype(float)
    if spline.type != "NURBS":
        return splines.polyline(weighted[:, :3], closed)
    if spline.order_u != 4 or spline.use_bezier_u or np.ptp(weighted[:, 3]):
        raise InputError("Only uniform cubic NURBS with equal weights are B-splines: set its type to Bezier")
    ends: splines.Ends = "CLOSED" if closed else "CLAMPED" if spline.use_endpoint_u else "OPEN"
    return splines.to_bezier(weighted[:, :3], ends)
