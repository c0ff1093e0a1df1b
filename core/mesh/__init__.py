"""The `Mesh` value, its topology, and the changes to it that every tool shares."""

from ..settings.mesh import InspectSettings, NormalSettings, RepairSettings, SimplifySettings
from .dual import dual
from .health.inspection import Report, inspect
from .health.repair import repair
from .layers import Attribute, Weights
from .mesh import Mesh
from .queries import MeshBVH, SurfaceHits, SurfacePoints, closest_point, raycast, sample_surface
from .seams import weld
from .simplification.simplify import simplify
from .smoothing import average_normals
from .subdivision import subdivide
from .triangulation import triangulate
from .winged import WingedMesh

__all__ = [
    "Attribute",
    "InspectSettings",
    "Mesh",
    "MeshBVH",
    "NormalSettings",
    "RepairSettings",
    "Report",
    "SimplifySettings",
    "SurfaceHits",
    "SurfacePoints",
    "Weights",
    "WingedMesh",
    "average_normals",
    "closest_point",
    "dual",
    "inspect",
    "raycast",
    "repair",
    "sample_surface",
    "simplify",
    "subdivide",
    "triangulate",
    "weld",
]
