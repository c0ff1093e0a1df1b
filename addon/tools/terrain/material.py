"""The default material of terrain."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.hashing import fingerprint
from ....core.terrain import cover, sea
from ....core.terrain.climates import CLIMATES
from ....core.terrain.environment import Environment
from ...blender import generated
from ...blender.attributes import read_array, read_attribute
from ...blender.links import will_relink
from ...blender.materials import default_material
from ...recipes.sync import copy_materials
from .shaders import land_shader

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


def plain_look(data: Any, materials: Sequence[Any]) -> tuple[Floats, bool] | None:
    """(points, 4) colours that stand in for a default material of land or water, and whether it is land."""
    if not (isinstance(data, bpy.types.Mesh) and len(materials) == len(data.materials) == 1):
        return None
    if not (materials[0] and data.materials[0]) or materials[0].original != data.materials[0].original:
        return None
    is_land = bool(climate_shown(data))
    if not is_land and _title(materials[0])[:1] not in (["Sea"], ["Water"]):
        return None
    name = cover.COLOUR if is_land else sea.COLOUR
    if data.color_attributes.keys() != [name] or generated.is_edited(materials[0].original):
        return None
    layer, colours = read_attribute(data, name), np.ones((len(data.vertices), 4), np.float32)
    colours[read_array(data, ".corner_vert", "INT") if layer.domain == "CORNER" else ...] = layer.values
    return colours, is_land


def attach_land_material(obj: Any, environment: Environment, is_tile: bool) -> None:
    """Give the land its default material, unless the user has given it one of their own or changed this.

    The textures of tiles are laid out in the world, so that they run on from one to the next.
    """
    materials, climate = obj.data.materials, environment.climate
    own, shown = materials[0] if materials else None, climate_shown(obj.data)
    if materials and not shown:
        return
    up = (0, 0, 1) if is_tile else tuple(environment.turn[2].tolist())
    name, variant = f"{climate.name.title()} Land", fingerprint(climate.colours, up, is_tile)
    if own and own.get(generated.MARK) == f"{name} {variant}":
        return
    if shown == climate.name and generated.is_edited(own):
        return
    # Solid view has no sun to light it.
    colour = [channel**0.5 for channel in (climate.sand if climate.desert > 1 else climate.grass)]
    look = partial(land_shader, climate=climate, up=up, in_world=is_tile)
    if (material := default_material(name, look, colour, variant, obj)) != own:
        will_relink()
        copy_materials([material, *materials[1:]], obj.data)


def remove_land_material(obj: Any, original: Any) -> None:
    """It would be plain without the layers of cover. One that the user has changed stays."""
    materials = obj.data.materials
    if original and len(materials) == 1 and climate_shown(obj.data) and not generated.is_edited(materials[0]):
        copy_materials(original.materials[:1], obj.data)
