"""An overlay of the angle across each seam of the active patch surface."""

from contextlib import suppress
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.errors import FacetryError
from ...core.surfaces.patches.control import Control
from ...core.surfaces.patches.seam_angles import measure_seams
from ..blender.objects import mesh_of
from ..blender.progress import redraw_sidebars
from ..catalogue import SURFACE
from ..recipes.build_record import BuildRecord
from ..recipes.control_mesh import read_source
from ..recipes.storage import settings_of, subject_of
from .viewport_draw import Canvas

_BANDS = ((0.1, (0.3, 0.9, 0.4)), (5, (1.0, 0.85, 0.2)), (181, (1.0, 0.25, 0.2)))
"""The colour of seams up to each angle, in degrees."""
_MOST_LABELS = 100
_latest: dict[str, tuple[Floats, Floats]] = {}


def measure(surface: bpy.types.Object) -> tuple[Floats, Floats]:
    """(seams,) angles in degrees, and (seams, 9, 3) points along each. They last until the next rebuild."""
    built = BuildRecord.on(mesh_of(surface)).steps
    if built not in _latest:
        settings: Any = settings_of(surface, SURFACE)
        control = Control.of(read_source(None, settings)[0], settings.basis, settings.ends)
        seams = measure_seams(control)
        _latest.clear()
        _latest[built] = seams
    return _latest[built]


def active_surface() -> bpy.types.Object | None:
    surface = subject_of(bpy.context.object)
    return surface if settings_of(surface, SURFACE) else None


def _measure_soon() -> None:
    """Reading a cage can make scratch data, which is not allowed while Blender draws."""
    with suppress(FacetryError):
        if surface := active_surface():
            measure(surface)
            redraw_sidebars()


def draw() -> None:
    if not (surface := active_surface()):
        return
    if BuildRecord.on(mesh_of(surface)).steps not in _latest and not bpy.app.timers.is_registered(
        _measure_soon
    ):
        bpy.app.timers.register(_measure_soon)
    for angles, curves in _latest.values():
        canvas, bands = Canvas(surface.matrix_world), np.searchsorted([most for most, _ in _BANDS], angles)
        for band, (_, colour) in enumerate(_BANDS):
            canvas.lines(curves[bands == band].tolist(), colour)
        for seam in np.argsort(-angles)[: min(_MOST_LABELS, np.count_nonzero(bands))]:
            canvas.label(f"{angles[seam]:.1f}°", [curves[seam, 4]], _BANDS[bands[seam]][1])
