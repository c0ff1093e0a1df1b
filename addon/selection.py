"""Selecting a mesh's elements by number."""

from typing import Any

import bpy
import numpy as np

from ..core.arrays import Flags, Ints, flags
from ..core.mesh import Attribute, Mesh
from ..core.mesh.layers import Domain
from .attributes import read_attribute, write_attribute

_NAMES: dict[Domain, str] = {"POINT": "vert", "EDGE": "edge", "FACE": "poly"}


def chosen_edges(data: bpy.types.Mesh) -> Flags:
    """The selected edges or, if there are none, all of them. For Object Mode."""
    selected = read_attribute(data, ".select_edge").values if ".select_edge" in data.attributes else None
    return selected if selected is not None and selected.any() else np.ones(len(data.edges), bool)


def select_elements(
    data: bpy.types.Mesh, mesh: Mesh, domain: Domain, elements: Ints, *, keep_mode: bool = False
) -> None:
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
    tools: Any = bpy.context.tool_settings
    if not keep_mode:
        tools.mesh_select_mode = [other == domain for other in _NAMES]
    data.update()
