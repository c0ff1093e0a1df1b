"""What a terrain's settings come to in samples and metres, for its panel."""

from typing import Any

import bpy
import numpy as np

from ...blender.placement import nearest_axes


def land_readouts(obj: Any) -> dict[str, str]:
    """By the setting that each is shown beneath. It reads no array, as it runs at every redraw."""
    data = obj.data
    if obj.type != "MESH" or data.is_editmode or not data.polygons:
        return {}
    corners, points = np.array(obj.bound_box) * obj.scale, len(data.vertices)
    columns = max(data.polygons[0].vertices) - 1  # If it is a grid, numbered row by row.
    rows, rest = divmod(points, columns)
    readouts = {"levels": f"{points:,} samples"}
    if not rest and len(data.polygons) == (rows - 1) * (columns - 1):
        readouts["levels"] = f"{columns} by {rows}, {_length(np.ptp(corners[:, 0]) / (columns - 1))} apart"
    is_upright = nearest_axes(obj)[2, 2] == 1
    if is_upright and len(data.loops) != 2 * len(data.edges):  # A closed mesh has no one way up.
        heights = f"{_length(corners[:, 2].min())} to {_length(corners[:, 2].max())} high"
        readouts |= {"relief": heights, "exaggeration": heights}
    return readouts


def _length(length: float) -> str:
    metres = length * bpy.context.scene.unit_settings.scale_length
    return f"{metres:,.0f} m" if abs(metres) >= 100 else f"{metres:.3g} m"
