"""Telling Facetry's land and water from other meshes, by their marks and default materials."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.scatter.habitat import MASKS
from ...core.terrain import cover, sea
from ...core.terrain.climates import CLIMATES
from ..catalogue.terrain import SEA, WATER
from . import generated
from .attributes import read_array, read_attribute, read_present

_FORMAT_1 = {
    "Green": "ALPINE",
    "Hills": "TEMPERATE",
    "Coast": "TROPICAL",
    "Mesa": "CANYON",
    "World": "WORLD",
}
_CLIMATES = {name.title(): name for name in CLIMATES} | _FORMAT_1
"""By the first word of a material's name."""


def _title(material: Any) -> list[str]:
    """The words that a default material is known by. Format 1 knew them by name alone."""
    name = material.name.removeprefix("Facetry ") if material and material.name.startswith("Facetry ") else ""
    return str(material.get(generated.MARK, name) if material else "").split()[:2]


def climate_shown(data: Any) -> str | None:
    """The name of the climate, for a mesh whose first material is a default one of land."""
    title = _title(data.materials[0] if data and data.materials else None)
    return _CLIMATES.get(title[0]) if title[1:] == ["Land"] else None


def is_default_look(material: Any) -> bool:
    """Whether it is a default material of land or water, as Facetry made it."""
    title = _title(material)
    is_ours = title[1:] == ["Land"] or title[:1] in (["Sea"], ["Water"])
    return is_ours and not generated.is_edited(material.original)


def plain_look(data: Any, materials: Sequence[Any]) -> tuple[Floats, bool] | None:
    """(points, 4) colours that stand in for a default material of land or water, and whether it is land."""
    if not (isinstance(data, bpy.types.Mesh) and len(materials) == len(data.materials) == 1):
        return None
    if not (materials[0] and data.materials[0]) or materials[0].original != data.materials[0].original:
        return None
    is_land = bool(climate_shown(data))
    name = cover.COLOUR if is_land else sea.COLOUR
    if data.color_attributes.keys() != [name] or not is_default_look(materials[0]):
        return None
    layer, colours = read_attribute(data, name), np.ones((len(data.vertices), 4), np.float32)
    colours[read_array(data, ".corner_vert", "INT") if layer.domain == "CORNER" else ...] = layer.values
    return colours, is_land


def is_water(obj: Any) -> bool:
    return SEA in obj or WATER in obj


def masks_of(data: Any) -> dict[str, Floats]:
    """(vertices,) for each of a terrain's masks that the mesh has."""
    layers = read_present(data, *MASKS).items()
    return {name: layer.values for name, layer in layers if (layer.domain, layer.kind) == ("POINT", "FLOAT")}
