"""The default material of terrain."""

from functools import partial
from typing import Any

from ....core.hashing import fingerprint
from ....core.terrain.environment import Environment
from ...blender import generated
from ...blender.land import climate_shown
from ...blender.links import will_relink
from ...blender.materials import default_material
from ...recipes.sync import copy_materials
from .shaders import land_shader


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
