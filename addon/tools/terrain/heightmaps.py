"""Heightmap files of every kind, as `Heightfield`s."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ....core.errors import InputError
from ....core.formats.heightmaps import read_asc, read_hgt, read_raw, without_voids, write_raw
from ....core.formats.png import write_png
from ....core.formats.storage import atomic_output
from ....core.terrain import Heightfield
from ....core.terrain.engines import ENGINES, instructions
from ....core.terrain.heightfield import MASKS
from ....core.terrain.land import flow_from_heights
from ...blender.images import read_image, write_exr
from ...catalogue.terrain import HEIGHTMAP_SUFFIXES
from ...recipes.tool import Outcome

_USUAL_HEIGHT = 0.12
"""Of a map that does not say, as a share of its width."""


def read_land(path: Path, size: float, height: float, columns: int) -> Heightfield:
    """A `size` or `height` of zero means the file's own, or else a usual one."""
    suffix = path.suffix.lower()
    if suffix in (".hgt", ".asc"):
        land = (read_hgt if suffix == ".hgt" else read_asc)(path)
    elif suffix in (".raw", ".r16"):
        land = Heightfield(read_raw(path, columns), (1, 1))
    elif suffix in (".png", ".exr"):
        greys = read_image(path)[..., 0]
        land = Heightfield(without_voids(path, np.nan_to_num(greys), ~np.isfinite(greys)), (1, 1))
    else:
        raise InputError(f"{path}: the name must end in .png, .exr, .raw, .r16, .hgt or .asc")
    scale = size / land.size[0] if size else 1.0
    if suffix in (".png", ".raw", ".r16"):
        rise = height or _USUAL_HEIGHT * land.size[0] * scale
    else:
        rise = height / (float(np.ptp(land.heights)) or 1) if height else 1.0 if suffix == ".exr" else scale
    return Heightfield(land.heights * np.float32(rise), (land.spacing[0] * scale, land.spacing[1] * scale))


def write_land(
    land: Heightfield,
    path: Path,
    engine: str = "",
    tiles: int = 1,
    masks: bool = False,
    normal_map: bool = False,
    span: Sequence[float] = (),
) -> Outcome:
    """Write it on the grid that it has. All the files appear together, or none does.

    `span` is the range of heights that it shares with the other tiles of its world.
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
    return Outcome(instructions(engine, land, low, low + spread, tiles, suffix == ".exr"), warnings)
