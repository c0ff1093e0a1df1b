"""Choosing how many segments each edge of a curved surface gets."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..arrays import Floats, Ints
from ..errors import InputError
from ..settings.surfaces import DetailSettings, NPatchSettings
from ..space import Camera
from ..tolerances import AUTOMATIC_TOLERANCE
from ..vectors import extent, length, project_to_plane, unit

D = TypeVar("D", bound=DetailSettings)

_RATE_STEPS = np.array([1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40, 48, 56, 64], np.int32)
"""Adaptive rates round up to one of these, so that many faces share each pattern."""


def tolerance_for(settings: DetailSettings, points: Floats) -> float:
    """The distance that Tolerance gives or, if that is zero, one that suits the size of (n, 3) points."""
    return settings.tolerance or AUTOMATIC_TOLERANCE * extent(points) or 1.0


def coarser(settings: D, points: Floats) -> D | None:
    """The settings for about a quarter of the faces on (n, 3) points, or None if these are the coarsest."""
    if settings.detail == "TOLERANCE":
        return replace(settings, tolerance=4 * tolerance_for(settings, points))
    if isinstance(settings, NPatchSettings) and settings.detail == "BUDGET":
        return replace(settings, triangles=settings.triangles // 4) if settings.triangles >= 4 else None
    if settings.detail == "CAMERA":
        return replace(settings, edge_pixels=2 * settings.edge_pixels)
    if settings.detail == "AUTO":
        settings = replace(settings, tolerance=4 * tolerance_for(settings, points))
    return replace(settings, segments=settings.segments // 2) if settings.segments > 1 else None


def rates_for(settings: DetailSettings, required: Floats) -> Ints:
    """(edges,) whole numbers of segments, at least the (edges,) required as far as Max Segments allows."""
    return round_rates(required, settings.max_segments)


def round_rates(required: Floats, most: int) -> Ints:
    """Segments of any shape, rounded up to the usual steps but no further than `most`."""
    steps = np.searchsorted(_RATE_STEPS, required).clip(max=len(_RATE_STEPS) - 1)
    return _RATE_STEPS[steps].clip(max=most)


def segments_for_tolerance(curves: Floats, tolerance: float) -> Floats:
    """(curves,) the segments that keep (curves, degree + 1, 3) Bezier curves within `tolerance`.

    A chord over 1/n of a curve strays at most |B''| / 8n^2, and the second differences of the control points
    bound B''. Their part along the chord only moves points along the curve.
    """
    degree = curves.shape[1] - 1
    chords = unit(curves[:, -1] - curves[:, 0])[:, None]
    bending = length(project_to_plane(np.diff(curves, 2, axis=1), chords)).max(axis=1, initial=0)
    return np.sqrt(degree * (degree - 1) * bending / (8 * tolerance))


def segments_for_camera(curves: Floats, camera: Camera | None, edge_pixels: float) -> Floats:
    """(curves,) the segments that look `edge_pixels` long, on (curves, degree + 1, 3) Bezier curves."""
    if camera is None:
        raise InputError("Detail by camera needs a camera: add one to the scene, or choose another Detail")
    scales = camera.pixels_per_unit(curves.reshape(-1, 3)).reshape(curves.shape[:2]).max(axis=1)
    return length(np.diff(curves, axis=1)).sum(axis=1) * scales / edge_pixels


def quad_stencils(net: Floats) -> tuple[Floats, Floats]:
    """The stencils for `segments_for_patches`, given a square net as (rows, rows, points) weights."""
    degree, points = len(net) - 1, net.shape[-1]
    along = [degree * (degree - 1) * np.diff(net, 2, axis=axis).reshape(-1, points) for axis in (0, 1)]
    twist = degree**2 * np.diff(np.diff(net, axis=0), axis=1).reshape(-1, points)
    return np.array(along * 2), np.array([twist] * 4)


def segments_for_patches(
    points: Floats, normals: Floats, stencils: tuple[Floats, Floats], tolerance: float
) -> Floats:
    """(patches, sides) the segments that keep the insides of patches within tolerance.

    The two (sides, rows, points) stencils bound the second derivatives of a patch with these (patches,
    points, 3) control points: along each side, and the twist. A cell strays by those over the rate
    squared, times 1/6 for a triangle and 1/8 in each direction of a quad. Only their part along one of
    the (patches, n, 3) normals takes a point off the surface.
    """
    heights = normals @ (points - points[:, :1]).transpose(0, 2, 1)
    along, twist = (np.abs(np.tensordot(s, heights, (2, 2))).max(axis=(1, 3), initial=0) for s in stencils)
    return np.sqrt((along + twist).T / (tolerance * (6 if len(along) == 3 else 4)))
