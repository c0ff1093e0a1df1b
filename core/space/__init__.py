"""Cameras, planes, and the spatial structures that answer many queries at once."""

from .camera import Camera
from .placement import MirrorPlane, Placement

__all__ = ["Camera", "MirrorPlane", "Placement"]
