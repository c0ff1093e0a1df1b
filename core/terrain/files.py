"""Heightmap files of every kind, as `Heightfield`s. The caller supplies the codecs that numpy lacks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..errors import InputError, SettingError, about
from ..formats.asc import read_asc
from ..formats.height_pictures import decode_heights, tile_width
from ..formats.heightmaps import is_void, read_hgt, read_raw, without_voids, write_raw
from ..formats.png import write_png
from ..formats.storage import atomic_output
from ..mesh import Mesh
from ..settings.terrain import HEIGHTMAP_SUFFIXES, HeightmapImport
from . import Heightfield
from .engines import ENGINES, instructions
from .heightfield import MASKS, check_points
from .land import flow_from_heights

_USUAL_HEIGHT = 0.12
"""Of a map that does not say, as a share of its width."""
_FLAT = 0.005
"""Land that is lower than this share of its width looks level."""


def import_land(
    path: Path, settings: HeightmapImport, metres: float, read_image: Callable[[Path], Floats], limit: float
) -> tuple[Heightfield, list[str]]:
    """`read_land` at the settings' Step, for a scene whose unit is this many metres."""
    in_metres = replace(settings, size=settings.size * metres, height=settings.height * metres)
    land, warnings = read_land(path, in_metres, read_image)
    if min(land.heights.shape) <= settings.step:
        raise SettingError(f"Step must be below {min(land.heights.shape)}, the map's shorter side")
    land = land.resampled(*((size - 1) // settings.step + 1 for size in land.heights.shape))
    check_points(land.heights.size, limit, "raise Step")
    return Heightfield(land.heights / metres, (land.spacing[0] / metres, land.spacing[1] / metres)), warnings


def read_land(
    path: Path, settings: HeightmapImport, read_image: Callable[[Path], Floats]
) -> tuple[Heightfield, list[str]]:
    """The land in metres, and any warnings. The Size and Height in the settings are in metres too."""
    suffix, size, height = path.suffix.lower(), settings.size, settings.height
    spacing, in_metres, warnings = None, True, []
    if suffix in (".hgt", ".asc"):
        land = read_hgt(path) if suffix == ".hgt" else read_asc(path, settings.units)
        heights, spacing = land.heights, land.spacing
    elif suffix in (".raw", ".r16"):
        heights, in_metres = read_raw(path, settings.columns), False
    elif suffix == ".exr":
        samples = read_image(path)[..., 0]
        voids = is_void(samples)
        heights = without_voids(path, np.where(voids, 0, samples), voids)
        is_level = np.ptp(heights) < _FLAT * (size or heights.shape[1] - 1)
        if not height and is_level and 0 <= heights.min() < heights.max() <= 1:
            in_metres, warnings = False, [f"{path.name} runs from 0 to 1, so it gives no heights: set Height"]
    elif suffix == ".png":
        pixels = read_image(path)
        with about(path):
            samples, voids, in_metres = decode_heights(pixels, settings.encoding)
        heights = without_voids(path, samples, voids)
        if in_metres and (width := tile_width(path)):
            spacing = (width / heights.shape[1],) * 2
    elif suffix in (".tif", ".tiff"):
        raise InputError(f"{path}: GeoTIFF cannot be read: convert it with gdal_translate -of AAIGrid")
    else:
        raise InputError(f"{path}: the name must end in .png, .exr, .raw, .r16, .hgt or .asc")

    cells, spread = heights.shape[1] - 1, float(np.ptp(heights))
    if spacing:
        rise = size / (cells * spacing[0]) if size else 1.0
        spacing = spacing[0] * rise, spacing[1] * rise
    else:
        rise, width = 1.0, size or cells
        if in_metres and not (size or height):
            # At a metre a sample, real mountains would be a bed of nails.
            if np.abs(np.diff(heights)).mean() > 1:
                width = max(width, spread / _USUAL_HEIGHT)
            warnings.append(f"{path.name} gives heights but no width: set Size for true slopes")
        spacing = width / cells, width / cells
    if not in_metres:
        rise = height or _USUAL_HEIGHT * cells * spacing[0]
    elif height:
        rise = height / (spread or 1)
    return Heightfield(heights * np.float32(rise), spacing), warnings


def write_land(
    land: Heightfield,
    path: Path,
    write_exr: Callable[[Path, Floats], None],
    engine: str = "",
    tiles: int = 1,
    masks: bool = False,
    normal_map: bool = False,
    span: Sequence[float] = (),
) -> tuple[str, list[str]]:
    """Write it on the grid that it has. All the files appear together, or none does.

    `span` is the range of heights that it shares with the other tiles of its world. Returns what to type
    into the engine, and any warnings.
    """
    suffix = path.suffix.lower()
    engine = engine or HEIGHTMAP_SUFFIXES[suffix]
    ends = float(land.heights.min()), float(land.heights.max()), *span
    low, spread = min(ends), max(ends) - min(ends) or 1.0
    warnings = []
    if span and (min(ends), max(ends)) != (min(span), max(span)):
        warnings.append("This tile is beyond its world's range of heights, so it has a scale of its own")
    pictures = {f"_{name}": land.mask(name) for name in MASKS[1:] if masks}
    if masks and not pictures["_flow"].any():
        pictures["_flow"] = flow_from_heights(land)
        warnings.append("The sediment mask is black, as this land is not eroded")
    if normal_map:  # Green is north, which is down the picture in Unreal.
        scale = np.array([0.5, -0.5 if engine == "UNREAL" else 0.5, 0.5], np.float32)
        pictures["_normal"] = land.normals() * scale + np.float32(0.5)
    with atomic_output(path) as folder:
        for tile, part in ENGINES[engine].tiles(land.heights.shape, tiles):
            values = land.heights[part] if suffix == ".exr" else (land.heights[part] - low) / spread
            write = {".png": write_png, ".exr": write_exr}.get(suffix, write_raw)
            write(folder / f"{path.stem}{tile}{path.suffix}", values)
            for kind, picture in pictures.items():
                write_png(folder / f"{path.stem}{kind}{tile}.png", picture[part])
    return instructions(engine, land, low, low + spread, tiles, suffix == ".exr"), warnings


def heights_of(mesh: Mesh, scale: Floats, axes: Floats) -> Heightfield:
    """A mesh's heights, after a (3,) scale and a (3, 3) quarter turn. One that is no grid is sampled."""
    mesh.check_finite()
    mesh = replace(mesh, positions=mesh.positions * scale.astype("f4"))
    if axes[2, 2] and (grid := Heightfield.of_grid(mesh)):
        return grid.turned(axes)
    side = 2 ** max(8, round(len(mesh.positions) ** 0.5).bit_length() - 1) + 1
    return Heightfield.seen_from_above(replace(mesh, positions=mesh.positions @ axes.T), side)
