"""Projected and baked textures, displacement and backdrops."""
