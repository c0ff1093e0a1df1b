"""The settings of voxelising."""

from . import Settings, setting

MOST_COLOURS = 255

MOST_CELLS = 4096


class VoxelSettings(Settings):
    resolution: int = setting(64, "Cells along the longest side", low=1, high=MOST_CELLS, slider_high=256)
    cell_size: float = setting(
        0.0,
        "A cell's width, if not by Resolution",
        label="Voxel Size",
        low=0,
        unit="DISTANCE",
        zero_is_automatic=True,
    )
    mode: str = setting(
        "SOLID",
        "Which cells to fill",
        choices={"SOLID": "The inside too", "SURFACE": "Only those that a face touches"},
    )
    palette_size: int = setting(MOST_COLOURS, "The most colours to keep", low=1, high=MOST_COLOURS)
