"""Terrain and heightmaps."""
