"""A terrain's sea, and its rivers and lakes. Each is a child object, so that the land stays a plain grid."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ....core.hashing import fingerprint
from ....core.mesh import Mesh
from ...blender import generated
from ...blender.attributes import carried_names, read_attribute, read_positions
from ...blender.links import may_relink, notify, will_relink
from ...blender.materials import default_material
from ...blender.mesh_write import write_mesh
from ...blender.objects import add_object, is_moved, move_unless_moved, own_data, remove_objects
from ...catalogue.terrain import SEA, WATER
from .shaders import water_shader

_APPLIED, _WRITTEN = "facetry_applied", "facetry_written"
_FORMAT_1_SIZES = 0, 4, 10_242
"""The vertices of a new surface, and of the flat and the round sea that format 1 made."""
_BLUE = 0.015, 0.09, 0.16


@dataclass(frozen=True)
class WaterSurface:
    name: str
    mark: str
    """The property by which it is known among the land's children."""

    def of(self, land: Any) -> list[Any]:
        """Those that follow its recipe."""
        return [child for child in land.children if self.mark in child and not child.get(_APPLIED)]

    def blocks(self, land: bpy.types.Object) -> list[Any]:
        return [block for child in self.of(land) for block in (child, child.data)]

    def attach(self, land: Any, is_round: bool = False) -> None:
        """A new one is empty until it is written."""
        self._remove([child for child in self.of(land) if child[self.mark] != is_round])
        if not any(self.mark in child for child in land.children) and may_relink(f"the {self.name.lower()}"):
            child = add_object(f"{land.name} {self.name}", bpy.data.meshes.new(self.name), land)
            child.parent, child[self.mark] = land, is_round
            child.data.materials.append(None)
        for child in self.of(land):
            materials = own_data([child]).materials
            is_new = not child.data.vertices and materials[:] == [None]
            is_format_1 = (
                materials.keys() == ["Facetry Sea"] and _is_plain(materials[0]) and not _is_edited(child.data)
            )
            if (is_new or is_format_1) and may_relink(f"the {self.name.lower()}"):
                materials[0] = default_material(
                    self.name, partial(water_shader, is_sea=self.mark == SEA), _BLUE
                )

    def write(self, land: bpy.types.Object, mesh: Mesh, matrix: Matrix) -> None:
        """A mesh or a place that the user has changed stays as it is."""
        for child in self.of(land):
            move_unless_moved(child, matrix)
            if _is_edited(child.data):
                notify(f"'{child.name}' has your edits, so it is left as it is: delete it for a new one")
            else:
                write_mesh(child.data, mesh)
                child.data[_WRITTEN] = _contents(child.data)

    def mute(self, land: bpy.types.Object) -> None:
        for child in self.of(land):
            move_unless_moved(child, Matrix.Diagonal((0, 0, 0, 1)))

    def remove(self, land: bpy.types.Object) -> None:
        self._remove(self.of(land))

    def release(self, land: bpy.types.Object) -> None:
        for child in self.of(land):
            child[_APPLIED] = True

    def _remove(self, children: list[Any]) -> None:
        for child in children:
            will_relink(f"the {self.name.lower()} must be replaced")
            has_own_look = any(
                not slot.name.startswith(f"Facetry {self.name}") for slot in child.material_slots
            )
            if has_own_look or child.modifiers or child.children or is_moved(child) or _is_edited(child.data):
                child[_APPLIED] = True
                notify(f"'{child.name}' has your changes, so it stays, and no longer follows the land")
            else:
                generated.mark(child.data)
                remove_objects([child])


THE_SEA, RIVERS_AND_LAKES = WaterSurface("Sea", SEA), WaterSurface("Water", WATER)


def _contents(data: Any) -> str:
    layers = {name: read_attribute(data, name) for name in carried_names(data)}
    return fingerprint(read_positions(data), len(data.loops), layers, bool(data.shape_keys))


def _is_edited(data: Any) -> bool:
    if data.is_editmode:
        return True
    return bool(
        data[_WRITTEN] != _contents(data) if _WRITTEN in data else len(data.vertices) not in _FORMAT_1_SIZES
    )


def _is_plain(material: Any) -> bool:
    """Whether it is one shader of the colour that format 1 gave the sea."""
    nodes = material.node_tree.nodes
    shader = nodes.get("Principled BSDF")
    return len(nodes) == 2 and bool(shader) and bool(np.allclose(shader.inputs[0].default_value[:3], _BLUE))
