"""Writing land as a game engine's heightmap and maps. The caller supplies the codecs that numpy lacks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..formats.heightmaps import write_raw
from ..formats.png import write_png
from ..formats.storage import atomic_output
from ..mesh import Mesh
from ..settings.terrain import HEIGHTMAP_SUFFIXES
from . import Heightfield
from .engines import ENGINES, instructions
from .heightfield import MASKS
from .land import flow_from_heights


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
