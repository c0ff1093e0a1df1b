"""What a length of 1 in an input stands for."""

import bpy

from ...core.errors import SettingError
from ...core.formats.grid_units import FOOT

LENGTHS = {"MM": 0.001, "CM": 0.01, "M": 1.0, "METRES": 1.0, "IN": FOOT / 12, "FT": FOOT, "FEET": FOOT}
"""In metres."""
GRID_UNITS = {
    **dict.fromkeys(("M", "METRES"), "METRES"),
    **dict.fromkeys(("FT", "FEET"), "FEET"),
    "DEGREES": "DEGREES",
    "FEET_ACROSS": "FEET_ACROSS",
}
"""Those that an .asc or a GeoTIFF can be in, as Import Heightmap names them."""


def check_units(units: str, is_grid: bool) -> None:
    if units and units not in (known := GRID_UNITS if is_grid else LENGTHS):
        raise SettingError(f"--units must be one of {', '.join(known).lower()} for this kind of file")


def set_units(units: str, has_own: bool) -> None:
    """A scene of an unknown unit has no unit system, so that nothing claims a scale for it."""
    settings = bpy.context.scene.unit_settings
    if units:
        settings.system = "IMPERIAL" if units in ("IN", "FT", "FEET") else "METRIC"
        settings.scale_length = LENGTHS[units]
    elif not has_own:
        settings.system = "NONE"


def scale_to_metres() -> None:
    """For the formats that are in metres, whose exporters ignore the scene's unit."""
    scene = bpy.context.scene
    if scene.unit_settings.system == "NONE" or scene.unit_settings.scale_length == 1:
        return
    root = bpy.data.objects.new("Units", None)
    root.scale = (scene.unit_settings.scale_length,) * 3
    for obj in scene.objects:
        if not obj.parent:
            obj.parent = root
            obj.matrix_parent_inverse.identity()
    scene.collection.objects.link(root)
    bpy.context.view_layer.update()
