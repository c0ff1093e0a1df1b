"""The `Mesh` value, its topology, and the changes to it that every tool shares."""

from ..settings.mesh import NormalSettings, RepairSettings
from .dual import dual
from .health.inspection import Report, inspect
from .health.repair import repair
from .layers import Attribute, Weights
from .mesh import Mesh
from .seams import weld
from .smoothing import average_normals
from .subdivision import subdivide
from .triangulation import triangulate
from .winged import WingedMesh

__all__ = [
    "Attribute",
    "Mesh",
    "NormalSettings",
    "RepairSettings",
    "Report",
    "Weights",
    "WingedMesh",
    "average_normals",
    "dual",
    "inspect",
    "repair",
    "subdivide",
    "triangulate",
    "weld",
]
