"""Baumgart's winged-edge mesh, held in arrays."""

from .euler import WingedMesh

__all__ = ["WingedMesh"]
