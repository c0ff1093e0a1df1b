"""Heightmap files of every kind, as land. The caller supplies the codecs that numpy lacks."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..errors import InputError, SettingError, about
from ..formats.asc import read_asc
from ..formats.geotiff import read_geotiff
from ..formats.height_pictures import decode_heights, tile_width
from ..formats.heightmaps import is_void, read_hgt, read_raw, without_voids
from ..settings.terrain import HeightmapImport
from .heightfield import Heightfield, check_points, resample

_USUAL_HEIGHT = 0.12
"""Of a map that does not say, as a share of its width."""
_FLAT = 0.005
"""Land that is lower than this share of its width looks level."""


@dataclass(frozen=True, eq=False)
class Survey:
    """All that a file says of its land, which is enough to build that again without the file."""

    heights: Floats
    """(rows, columns) float32, with the southern row first."""
    width: float
    depth: float
    has_true_size: bool
    """Whether the width and depth are in metres. Otherwise they count the file's cells."""
    has_true_heights: bool
    """Whether the heights claim to be in metres. Otherwise they run from 0 for black to 1 for white."""
    unit: float = 1.0
    """The metres in a length of 1, in the scene that it was read for."""

    def land(self, settings: HeightmapImport) -> tuple[Heightfield, list[str]]:
        """The land in the scene's units, at the settings' Size, Height and Exaggeration, and any warnings."""
        size, height, name = (
            settings.size * self.unit,
            settings.height * self.unit,
            Path(settings.filepath).name,
        )
        (rows, columns), low, high = self.heights.shape, float(self.heights.min()), float(self.heights.max())
        width, is_true, warnings = size or self.width, self.has_true_heights, []
        if is_true and not (self.has_true_size or height):
            if 0 <= low < high <= 1 and high - low < _FLAT * width:
                is_true, warnings = False, [f"{name} runs from 0 to 1, so it gives no heights: set Height"]
            elif not size:
                # At a metre a sample, real mountains would be a bed of nails.
                if np.abs(np.diff(self.heights)).mean() > width / (columns - 1):
                    width = max(width, (high - low) / _USUAL_HEIGHT)
                warnings = [f"{name} gives heights but no width: set Size for true slopes"]
        if not is_true:
            rise = height or _USUAL_HEIGHT * width
        elif height:
            rise = height / (high - low or 1)
        else:
            rise = width / self.width if self.has_true_size else 1.0
        depth = self.depth * width / self.width
        heights = self.heights * np.float32(rise * settings.exaggeration / self.unit)
        return Heightfield(
            heights, (width / (columns - 1) / self.unit, depth / (rows - 1) / self.unit)
        ), warnings


def read_survey(
    path: Path, settings: HeightmapImport, unit: float, read_image: Callable[[Path], Floats], limit: float
) -> Survey:
    """The file at the settings' Step, for a scene whose unit is this many metres."""
    heights, spacing, has_true_heights = _read(path, settings, read_image)
    (rows, columns), (east, north) = heights.shape, spacing or (1, 1)
    if min(rows, columns) <= settings.step:
        raise SettingError(f"Step must be below {min(rows, columns)}, the map's shorter side")
    shape = (rows - 1) // settings.step + 1, (columns - 1) // settings.step + 1
    check_points(shape[0] * shape[1], limit, "raise Step")
    kept = np.ascontiguousarray(resample(heights, shape), np.float32)
    return Survey(kept, (columns - 1) * east, (rows - 1) * north, bool(spacing), has_true_heights, unit)


def _read(
    path: Path, settings: HeightmapImport, read_image: Callable[[Path], Floats]
) -> tuple[Floats, tuple[float, float] | None, bool]:
    """The (rows, columns) heights, the metres between them if it says, and whether they are in metres."""
    suffix = path.suffix.lower()
    if suffix in (".tif", ".tiff"):
        return read_geotiff(path, read_image, settings.units, settings.encoding)
    if suffix in (".hgt", ".asc"):
        land = read_hgt(path) if suffix == ".hgt" else read_asc(path, settings.units)
        return land.heights, land.spacing, True
    if suffix in (".raw", ".r16"):
        return read_raw(path, settings.columns), None, False
    if suffix == ".exr":
        samples = read_image(path)[..., 0]
        voids = is_void(samples)
        return without_voids(path, np.where(voids, 0, samples), voids), None, True
    if suffix == ".png":
        pixels = read_image(path)
        with about(path):
            samples, voids, in_metres = decode_heights(pixels, settings.encoding)
        cell = in_metres and (tile_width(path) or 0) / samples.shape[1]
        return without_voids(path, samples, voids), (cell, cell) if cell else None, in_metres
    raise InputError(f"{path}: the name must end in .tif, .png, .exr, .raw, .r16, .hgt or .asc")
