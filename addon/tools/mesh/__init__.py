"""Inspecting and repairing meshes."""
