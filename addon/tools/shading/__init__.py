"""Vertex light and the software renderer."""
