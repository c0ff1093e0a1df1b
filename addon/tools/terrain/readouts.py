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
        readouts["levels"] = f"{columns} by {rows}, {_metres(np.ptp(corners[:, 0]) / (columns - 1))} apart"
    is_upright = nearest_axes(obj)[2, 2] == 1
    if is_upright and len(data.loops) != 2 * len(data.edges):  # A closed mesh has no one way up.
        heights = f"{_metres(corners[:, 2].min(), corners[:, 2].max())} high"
        readouts |= {"relief": heights, "exaggeration": heights}
    return readouts


def _metres(*lengths: float) -> str:
    """A length or a range, rounded to three figures of the largest, or to whole metres."""
    metres = np.multiply(lengths, bpy.context.scene.unit_settings.scale_length)
    places = max(0, 2 - int(np.floor(np.log10(np.abs(metres).max() or 100))))
    return " to ".join(f"{round(each, places) + 0:,.12g}" for each in metres.tolist()) + " m"
