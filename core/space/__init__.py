"""Where things are: cameras, planes and nearness."""

from .camera import Camera
from .placement import MirrorPlane, Placement

__all__ = ["Camera", "MirrorPlane", "Placement"]
