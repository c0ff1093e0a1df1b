"""Cameras, planes, and the spatial structures that answer many queries at once."""

from .camera import Camera
from .placement import Bevel, MirrorPlane, Placement

__all__ = ["Bevel", "Camera", "MirrorPlane", "Placement"]
