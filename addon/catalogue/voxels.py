"""Voxels and their files."""

from ...core.settings import Settings, setting
from ...core.settings.voxels import VoxelSettings
from .entry import Entry
from .shared import SourceSettings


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


VOXELIZE = Entry(
    "voxelize",
    "Voxelize",
    "Turn the selected objects into coloured blocks, on one grid",
    "voxels.voxelize.Voxelize",
    Voxelising,
    makes="MESH",
    icon="MOD_REMESH",
)


class VoxFile(FormSettings):
    filepath: str = setting("", "The file to read", label="File", refers_to="FILE")
    voxel_size: float = setting(0.1, "A cell's width", low=1e-6, unit="DISTANCE")


IMPORT_VOX = Entry(
    "import_vox",
    "Import MagicaVoxel",
    "Add a .vox file's scene, as a light mesh with a palette material",
    "voxels.voxelize.ImportVox",
    VoxFile,
    takes="FILE",
    icon="IMPORT",
    extensions=(".vox",),
)


class ScanFile(VoxFile):
    threshold: float = setting(0.5, "Values over this are solid")


IMPORT_SCAN = Entry(
    "import_scan",
    "Import Scan",
    "Add the cells of a 3D array that are over a threshold, as voxels",
    "voxels.voxelize.ImportScan",
    ScanFile,
    takes="FILE",
    icon="IMPORT",
    extensions=(".npy",),
)


class VoxOutput(Settings):
    filepath: str = setting("", "The .vox file to write", label="File", refers_to="FILE")


EXPORT_VOX = Entry(
    "export_vox",
    "Export MagicaVoxel",
    "Write every cell of the voxels, the hidden ones too",
    "voxels.voxelize.ExportVox",
    VoxOutput,
    makes="FILE",
    icon="EXPORT",
    extensions=(".vox",),
)
