"""Selecting an object, and a mesh's elements by number."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Flags, Ints, flags
from ...core.errors import ShapeError
from ...core.mesh import Attribute, Mesh
from ...core.mesh.layers import Domain
from .attributes import read_array, read_attribute, write_attribute
from .mesh_read import read_mesh
from .objects import mesh_of

_NAMES: dict[Domain, str] = {"POINT": "vert", "EDGE": "edge", "FACE": "poly"}


def chosen_edges(data: bpy.types.Mesh) -> Flags:
    """The selected edges, or else those at selected vertices, or else all. For Object Mode."""
    edges, ends = (
        read_attribute(data, name).values if name in data.attributes else np.zeros(count, bool)
        for name, count in ((".select_edge", len(data.edges)), (".select_vert", len(data.vertices)))
    )
    if not edges.any():
        edges = np.logical_or(*ends.take(read_array(data, ".edge_verts", "INT32_2D").T))
    return edges if edges.any() else ~edges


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
    # In Blender 4.2, reading `context.tool_settings` leaves a pointer that dangles once another file opens.
    tools: Any = bpy.context.scene.tool_settings
    if not keep_mode:
        tools.mesh_select_mode = [other == domain for other in _NAMES]
    data.update()


@contextmanager
def showing_the_spot(objects: Sequence[bpy.types.Object]) -> Iterator[None]:
    """Select whatever a refusal complains of, unless modifiers have renumbered it."""
    try:
        yield
    except ShapeError as error:
        obj = next((obj for obj in objects if str(error).startswith(f"{obj.name}: ")), None)
        if obj and len(error.elements) and not obj.modifiers and not mesh_of(obj).library:
            select_elements(mesh_of(obj), read_mesh(mesh_of(obj), layers=False), error.domain, error.elements)
            error.args = (f"{error} (selected, to see in Edit Mode)",)
        raise


def select_only(obj: bpy.types.Object) -> None:
    obj.select_set(True)  # This also brings the view layer's list up to date, without evaluating anything.
    for other in list(bpy.context.view_layer.objects.selected):
        other.select_set(other == obj)
    bpy.context.view_layer.objects.active = obj
