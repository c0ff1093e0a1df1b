"""The settings of N-Patch."""

import math
from dataclasses import dataclass

from ..settings import setting
from .detail import DetailSettings


@dataclass(frozen=True, kw_only=True)
class NPatchSettings(DetailSettings):
    strength: float = setting(
        1.0, "How far the faces curve: 0 leaves them flat", low=0.0, high=1.0, unit="FACTOR"
    )
    crease_angle: float = setting(
        math.radians(70),
        "Where the mesh is flat-shaded or split, edges that bend this much or more stay sharp",
        low=0.0,
        high=math.pi,
        unit="ANGLE",
    )
    vertex_group: str = setting(
        "", "Curve only as far as this group's weights allow", refers_to="VERTEX_GROUP", advanced=True
    )
    curve_from: str = setting(
        "SHADING",
        "Where the normals that shape the surface come from",
        choices={
            "SHADING": "The mesh's own shading and custom normals, or Crease Angle if it is all flat",
            "ANGLE": "Crease Angle and the edges marked sharp, however the mesh is shaded",
        },
        advanced=True,
    )
    keep_chamfers: bool = setting(
        True,
        "On a flat-shaded machined part, also keep the edges that bend far more than its curves do",
        advanced=True,
    )
    normals: str = setting(
        "QUADRATIC",
        "How the result's normals vary across each original face",
        choices={
            "QUADRATIC": "Follow the surface through S-bends",
            "LINEAR": "Blend the corners' normals, as the original's smooth shading did",
        },
        advanced=True,
    )
