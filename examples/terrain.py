"""Every preset at 4 km, from the air and from eye level, under AgX."""

from pathlib import Path
from typing import NamedTuple

import bpy
import numpy as np
import scenery
import studio
from mathutils import Vector

TILE, COLUMNS = (600, 338), 3


class View(NamedTuple):
    place: tuple[float, ...]
    """With no height, it is at eye level."""
    target: tuple[float, float, float]
    lens: float
    on_shore: bool = False


class Shoot(NamedTuple):
    sun: tuple[float, float]
    far: View
    near: View
    has_rivers: bool = False


SHOOTS = {
    "MOUNTAINS": Shoot(
        (24, 222),
        View((-1400, 1700, 760), (450, -100, 150), 32),
        View((-560, 1050), (990, 480, 110), 26, True),
        True,
    ),
    "ISLAND": Shoot(
        (27, 110),
        View((1500, -2500, 640), (0, 0, 20), 34),
        View((430, -1060), (-700, -1300, 20), 22, True),
        True,
    ),
    "MESA": Shoot(
        (19, 172), View((900, -1450, 430), (-600, 0, 50), 32), View((250, -900), (-600, -300, 150), 30)
    ),
    "HILLS": Shoot(
        (18, 265),
        View((620, -1150, 380), (250, 100, 70), 30),
        View((-100, 450), (-900, 1400, 110), 26, True),
        True,
    ),
    "DUNES": Shoot(
        (14, 285), View((600, -1800, 400), (0, -300, 0), 34), View((-207, -1465), (600, 900, -120), 30)
    ),
    "PLANET": Shoot(
        (25, 150), View((0, -9000, 1500), (0, 0, 0), 40), View((1500, -2700, -1500), (900, -1300, 0), 24)
    ),
}


def make(picture: Path) -> None:
    """The first preset is made last, so that its scene is the one that is left open."""
    pairs = [_photographs(preset, picture) for preset in reversed(SHOOTS)][::-1]
    starts = range(0, len(pairs), COLUMNS)
    rows = [np.hstack(row) for start in starts for row in zip(*pairs[start : start + COLUMNS], strict=True)]
    pixels = np.vstack(rows[::-1])
    sheet = bpy.data.images.new("Sheet", *pixels.shape[1::-1])
    sheet.pixels.foreach_set(pixels.ravel())
    sheet.file_format = "JPEG" if picture.suffix == ".jpg" else "PNG"
    sheet.save(filepath=str(picture), quality=88)


def _photographs(preset: str, picture: Path) -> list[np.ndarray]:
    """The (rows, columns, 4) pixels of its two views."""
    shoot, views = SHOOTS[preset], []
    studio.new_scene()
    bpy.ops.facetry.add_terrain(preset=preset, size=scenery.SIZE, levels=scenery.LEVELS)
    land = bpy.context.object
    if shoot.has_rivers:
        bpy.ops.facetry.add_water()
    scenery.add_sun(*shoot.sun)
    if preset == "PLANET":
        bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=6, radius=0.513 * scenery.SIZE)
        scenery.fill_with_air(bpy.context.object, (0.1, 0.25, 0.7), scenery.SIZE / 2)
    else:
        scenery.add_sky(*shoot.sun)
    for number, (place, target, lens, on_shore) in enumerate((shoot.far, shoot.near)):
        eye = Vector(place) if len(place) == 3 else scenery.eye_level(land, *place, Vector(target), on_shore)
        scenery.look(eye, Vector(target), lens)
        path = picture.with_name(f"{picture.stem}_{preset.lower()}_{number}.png")
        studio.render(path, TILE, "AgX")
        image = bpy.data.images.load(str(path.resolve()))
        views.append(np.array(image.pixels[:], np.float32).reshape(-1, image.size[0], 4))
    return views
