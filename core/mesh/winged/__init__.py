"""The winged-edge mesh of Baumgart (1972), held in arrays."""

from .euler import WingedMesh

__all__ = ["WingedMesh"]
