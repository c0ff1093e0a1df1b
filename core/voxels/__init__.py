"""Coloured voxels: from surfaces and scans, and back to meshes."""

from .grid import Palette, Voxels
from .meshing import greedy_mesh, watertight_mesh
from .voxelising import VoxelSettings, voxelize

__all__ = ["Palette", "VoxelSettings", "Voxels", "greedy_mesh", "voxelize", "watertight_mesh"]
