"""Selecting a mesh's elements by number."""

import bpy
import numpy as np

from ..core.arrays import Ints, flags
from ..core.mesh import Attribute, Mesh
from ..core.mesh.layers import Domain
from .attributes import write_attribute

_NAMES: dict[Domain, str] = {"POINT": "vert", "EDGE": "edge", "FACE": "poly"}


def select_elements(data: bpy.types.Mesh, mesh: Mesh, domain: Domain, elements: Ints) -> None:
    """Select just these, in Object Mode, and set the select mode that shows them. Nothing stays hidden."""
    chosen = {other: np.zeros(mesh.count(other), bool) for other in _NAMES}
    chosen[domain] = flags(elements, mesh.count(domain))
    if domain == "FACE":
        chosen["EDGE"][mesh.corner_edges[chosen["FACE"].take(mesh.corner_faces)]] = True
    chosen["POINT"][mesh.edges[chosen["EDGE"]]] = True
    for other, name in _NAMES.items():
        write_attribute(data, f".select_{name}", Attribute(other, "BOOLEAN", chosen[other]))
        if f".hide_{name}" in data.attributes:
            data.attributes.remove(data.attributes[f".hide_{name}"])
    bpy.context.tool_settings.mesh_select_mode[:] = [other == domain for other in _NAMES]
    data.update()
