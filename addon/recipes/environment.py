"""The climate, the sea and the way up that a recipe gives its land."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.settings.cover import CoverSettings
from ...core.settings.terrain import LandSettings, TerrainSettings
from ...core.terrain.climates import CLIMATES, UNKNOWN, climate_of
from ...core.terrain.cover import COLOUR
from ...core.terrain.environment import Environment
from ...core.terrain.ground import Globe
from ...core.terrain.land import upright_turn
from .. import catalogue
from ..blender.attributes import read_positions
from ..blender.land import climate_shown
from ..blender.mesh_read import outside_edit_mode
from ..blender.objects import mesh_of
from ..blender.placement import nearest_axes
from .control_mesh import find_source
from .plan import Subject
from .storage import original_of, read_steps, settings_of


def upright_of(obj: bpy.types.Object) -> Floats:
    """The quarter turn that stands the object's mesh up as it stands in the scene. OBJ files need one."""
    up = np.array([0, 0, 1]) if settings_of(obj, catalogue.ADD_TERRAIN) else nearest_axes(obj)[2]
    return upright_turn(up)


def environment_for(subject: Subject, settings: Any) -> Environment:
    """As a step with these settings finds it, after the subject's."""
    return _environment(subject.obj, subject.original, [*(step.settings for step in subject.steps), settings])


def environment_of(obj: bpy.types.Object) -> Environment:
    """As all the steps of its recipe leave it."""
    return _environment(obj, original_of(obj), [step.settings for step in read_steps(obj) if not step.mute])


def _environment(obj: Any, base: Any, steps: Sequence[Any]) -> Environment:
    """The first step that makes land decides the sea. Each can change the climate of those before it."""
    first = next((each for each in steps if isinstance(each, LandSettings)), LandSettings())
    if hasattr(first, "source"):
        obj = find_source(first)
        base = mesh_of(obj)
    shown = climate_shown(base)
    climate = climate_of(first) if isinstance(first, TerrainSettings) else CLIMATES.get(shown or "", UNKNOWN)
    for settings in steps:
        climate = climate.changed_by(settings) if isinstance(settings, CoverSettings) else climate
    if getattr(first, "preset", "") == "PLANET":
        return Environment(climate, first.waterline, Globe((0, 0, 0), first.size / 2))  # type: ignore[attr-defined]
    if not base:
        return Environment(climate, first.waterline)
    has_own_look = (any(base.materials) and not shown) or bool({*base.color_attributes.keys()} - {COLOUR})
    direction = getattr(first, "direction", "AUTO")
    with outside_edit_mode(base) as data:
        is_closed = len(data.loops) == 2 * len(data.edges) > 0
        if data.vertices and (direction == "NORMAL" or (direction == "AUTO" and is_closed)):
            globe = Globe.fitting(read_positions(data))
            return Environment(climate, first.waterline, globe, has_own_look=has_own_look)
    return Environment(climate, first.waterline, None, upright_of(obj), has_own_look)
