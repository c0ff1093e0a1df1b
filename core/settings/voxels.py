"""The settings of voxelising."""

from . import Settings, setting
from .scene import SourceSettings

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
        choices={
            "SOLID": "The inside too",
            "SURFACE": "Only those that a face touches",
            "THIN": "Those whose middle is inside, so that narrow gaps stay open",
        },
    )
    palette_size: int = setting(MOST_COLOURS, "The most colours to keep", low=1, high=MOST_COLOURS)


class FormSettings(Settings):
    form: str = setting(
        "GREEDY",
        "What to make of the cells",
        choices={
            "GREEDY": "As few quads as is quick, for games",
            "WATERTIGHT": "One closed skin with no T-junctions, for printing and modifiers",
            "INSTANCES": "A point for each, which instances a block",
        },
    )
    block: str = setting(
        "",
        "The object to place in each cell, if not a cube",
        refers_to="OBJECT",
        when={"form": ("INSTANCES",)},
    )


class Voxelising(SourceSettings, FormSettings, VoxelSettings):
    palette_image: str = setting(
        "", "An image whose colours to use, in place of the model's own", refers_to="IMAGE"
    )
    keep_rig: bool = setting(
        True,
        "Give the blocks to the sources' armature, and do not freeze its pose",
        when={"form": ("GREEDY", "INSTANCES")},
    )


class VoxFile(FormSettings):
    filepath: str = setting("", "The file to read", label="File", refers_to="FILE")
    voxel_size: float = setting(0.1, "A cell's width", low=1e-6, unit="DISTANCE")


class ScanFile(VoxFile):
    threshold: float = setting(0.5, "Values over this are solid")


class VoxOutput(Settings):
    filepath: str = setting("", "The .vox file to write", label="File", refers_to="FILE")
