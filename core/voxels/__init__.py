"""Coloured voxels: from surfaces and scans, and back to meshes."""

from ..settings.voxels import VoxelSettings
from .grid import Palette, Voxels
from .meshing import greedy_mesh, watertight_mesh
from .voxelising import voxelize

__all__ = ["Palette", "VoxelSettings", "Voxels", "greedy_mesh", "voxelize", "watertight_mesh"]
