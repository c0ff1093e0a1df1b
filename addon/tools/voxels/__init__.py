"""Voxelising, and voxel files."""
