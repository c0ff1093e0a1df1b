"""Keeping groomed Curves on their surface.

Their anchors are attributes of their own, so they stay true whichever of the hair and the mesh undo restores.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.mesh import Attribute, Mesh
from ...core.mesh.anchors import Anchors, anchored
from ...core.vectors import transformed
from .attributes import get, read_positions, read_present, write_attribute
from .mesh_read import read_geometry
from .objects import mesh_of

_ANCHORS = ".facetry_root", ".facetry_foot", ".facetry_home"


@contextmanager
def curves_kept(surfaces: Sequence[bpy.types.Object], hair: Sequence[Any]) -> Iterator[None]:
    """Around rewriting the one mesh of the objects that these Curves objects are on."""
    groomed = {obj.data: obj for obj in hair}
    old = read_geometry(mesh_of(surfaces[0])) if groomed else None
    yield
    if old and not _is_same(old, new := read_geometry(mesh_of(surfaces[0]))):
        for data, obj in groomed.items():
            _move(data, np.array(data.surface.matrix_world.inverted_safe() @ obj.matrix_world), old, new)


def _is_same(old: Mesh, new: Mesh) -> bool:
    return np.array_equal(old.positions, new.positions) and np.array_equal(old.corner_verts, new.corner_verts)


def _move(data: Any, to_surface: Floats, old: Mesh, new: Mesh) -> None:
    starts = get(data.curve_offset_data, "value", np.int32)
    roots = transformed(read_positions(data)[starts[:-1]], to_surface)
    if not np.isfinite(roots).all():
        return
    stored = [layer.values for layer in read_present(data, *_ANCHORS).values()]
    before = anchored(roots, old, Anchors(*stored) if len(stored) == len(_ANCHORS) else None)
    after = before.on(new)
    moves = np.repeat((after.roots - roots) @ np.linalg.pinv(to_surface[:3, :3]).T, np.diff(starts), axis=0)
    for name, layer in read_present(data, "position", "handle_left", "handle_right").items():
        write_attribute(data, name, Attribute("POINT", "FLOAT_VECTOR", layer.values + moves))
    is_home = after.is_home
    for name, values in zip(_ANCHORS, (after.roots, after.feet, after.homes), strict=True):
        if not is_home:
            write_attribute(data, name, Attribute("CURVE", "FLOAT_VECTOR", values))
        elif name in data.attributes:
            data.attributes.remove(data.attributes[name])
    data.update_tag()
