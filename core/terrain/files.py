"""Writing land as a game engine's heightmap and maps. The caller supplies the codecs that numpy lacks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..colours import to_srgb
from ..formats.heightmaps import write_raw
from ..formats.png import write_png
from ..formats.storage import atomic_output
from ..jobs import Job
from ..mesh import Mesh
from ..settings.terrain import HeightmapExport
from . import Heightfield
from .climates import CLIMATES, Climate
from .cover import ATTRIBUTES, LAYERS, Cover, colours_of, cover_of
from .engines import ENGINES, Advice, Written, advice_for
from .heightfield import ERODED, MASKS, resample
from .land import flow_from_heights
from .splat import in_whole_steps, splat_map


def write_land(
    land: Heightfield,
    path: Path,
    write_exr: Callable[[Path, Floats], None],
    settings: HeightmapExport,
    span: Sequence[float] = (),
    climate: Climate = CLIMATES["ALPINE"],
) -> Job[Advice]:
    """Write it on the grid that it has. All the files appear together, or none does.

    `span` is the range of heights that it shares with the other tiles of its world.
    """
    suffix = path.suffix.lower()
    engine = ENGINES[settings.engine_for(suffix)]
    ends = float(land.heights.min()), float(land.heights.max()), *span
    low, spread = min(ends), max(ends) - min(ends) or 1.0
    warnings = []
    if span and (min(ends), max(ends)) != (min(span), max(span)):
        warnings.append("This tile is beyond its world's range of heights, so it has a scale of its own")
    pictures = {name: land.mask(name) for name in MASKS[1:] if settings.masks}
    if settings.masks and not pictures["flow"].any():
        pictures["flow"] = flow_from_heights(land)
        warnings.append("The sediment mask is black, as this land is not eroded")
    if settings.normal_map:  # Green is north, which is down the picture in Unreal.
        scale = np.array([0.5, -0.5 if engine is ENGINES["UNREAL"] else 0.5, 0.5], np.float32)
        pictures["normal"] = land.normals() * scale + np.float32(0.5)
    cover = cover_of(land, climate) if settings.needs_cover else {}

    tiles = list(engine.tiles(land.heights.shape, settings.tiles))
    with atomic_output(path) as folder:
        for number, (tile, part) in enumerate(tiles):
            heights = land.heights[part]
            write = {".png": write_png, ".exr": write_exr}.get(suffix, write_raw)
            write(
                folder / f"{path.stem}{tile}{path.suffix}",
                heights if suffix == ".exr" else (heights - low) / spread,
            )
            for kind, picture in pictures.items():
                yield number / len(tiles)
                write_png(folder / f"{path.stem}_{kind}{tile}.png", picture[part])
            shape = engine.texture_shape(heights.shape)
            own = {name: resample(weights[part], shape) for name, weights in cover.items()}
            for kind, picture in _textures(own, settings, climate):
                yield number / len(tiles)
                write_png(folder / f"{path.stem}_{kind}{tile}.png", picture, depth=8)
            yield (number + 1) / len(tiles)
    summary, more = advice_for(engine, Written(land, low, low + spread, settings.tiles, suffix == ".exr"))
    return summary, [*warnings, *more]


def _textures(cover: Cover, settings: HeightmapExport, climate: Climate) -> Iterator[tuple[str, Floats]]:
    """The name and the pixels of each picture of the cover that is asked for."""
    if settings.splat_map:
        yield "splat", splat_map(cover)
    if settings.layer_maps:
        yield from zip(cover, in_whole_steps(list(cover.values())), strict=True)
    if settings.colour_map:
        yield "colour", to_srgb(colours_of(cover, climate)[..., :3])


def heights_of(mesh: Mesh, scale: Floats, axes: Floats, with_cover: bool = False) -> Heightfield:
    """A mesh's heights, after a (3,) scale and a (3, 3) quarter turn. One that is no grid is sampled."""
    mesh.check_finite()
    mesh = replace(mesh, positions=mesh.positions * scale.astype("f4"))
    names = {**{name: name for name in ERODED}, **{ATTRIBUTES[name]: name for name in LAYERS if with_cover}}
    if axes[2, 2] and (grid := Heightfield.of_grid(mesh, list(names))):
        land = grid.turned(axes)
    else:
        side = 2 ** max(8, round(len(mesh.positions) ** 0.5).bit_length() - 1) + 1
        land = Heightfield.seen_from_above(
            replace(mesh, positions=mesh.positions @ axes.T), side, list(names)
        )
    return replace(land, masks={names[name]: mask for name, mask in land.masks.items()})
