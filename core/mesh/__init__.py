"""The `Mesh` value, and the changes of topology that every tool shares."""

from .layers import Attribute, Weights
from .mesh import Mesh
from .seams import weld
from .subdivision import subdivide
from .triangulation import triangulate

__all__ = ["Attribute", "Mesh", "Weights", "subdivide", "triangulate", "weld"]
