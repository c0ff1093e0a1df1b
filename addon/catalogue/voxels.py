"""Voxels and their files."""

from ...core.settings.voxels import ScanFile, Voxelising, VoxFile, VoxOutput
from .entry import Entry

VOXELIZE = Entry(
    "voxelize",
    "Voxelize",
    "Turn the selected objects into coloured blocks, on one grid",
    "voxels.voxelize.Voxelize",
    Voxelising,
    makes="MESH",
    icon="MOD_REMESH",
)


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
