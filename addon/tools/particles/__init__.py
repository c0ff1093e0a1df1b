"""Particles and strands."""
