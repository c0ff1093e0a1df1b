"""What a terrain's settings come to in samples and metres, for its panel."""

from typing import Any

import bpy
import numpy as np

from ....core.terrain.heightfield import grid_sides


def land_readouts(obj: Any) -> dict[str, str]:
    """By the setting that each is shown beneath. It reads no array, as it runs at every redraw."""
    if obj.type != "MESH" or not (faces := len(obj.data.polygons)):
        return {}
    corners = np.array(obj.bound_box) * obj.scale
    (width, depth, _), low, high = np.ptp(corners, axis=0), corners[:, 2].min(), corners[:, 2].max()
    if not (sides := grid_sides(len(obj.data.vertices), faces)):
        return {"levels": f"{len(obj.data.vertices):,} samples"}
    columns, rows = sides if depth <= width else sides[::-1]
    heights = f"{_length(low)} to {_length(high)} high"
    return {
        "levels": f"{columns} by {rows}, {_length(width / (columns - 1))} apart",
        "relief": heights,
        "exaggeration": heights,
    }


def _length(length: float) -> str:
    metres = length * bpy.context.scene.unit_settings.scale_length
    return f"{metres:,.0f} m" if abs(metres) >= 100 else f"{metres:.3g} m"
