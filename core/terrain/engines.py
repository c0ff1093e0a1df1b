"""What each game engine takes as a heightmap, and the numbers to type into it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import SettingError
from .heightfield import Heightfield

Shape = tuple[int, ...]
Advice = tuple[str, list[str]]
"""What to type in, and any warnings."""


@dataclass(frozen=True)
class Written:
    """Land in metres, as its files hold it."""

    land: Heightfield
    low: float
    high: float
    """The heights that 0 and 65,535 stand for."""
    tiles: int
    has_true_heights: bool


class Engine(ABC):
    name: str
    extensions: tuple[str, ...]
    tile_name: str
    overlap = 0
    """The rows that neighbouring tiles share."""

    @abstractmethod
    def grid_for(self, land: Heightfield, tiles: int) -> Shape:
        """The (rows, columns) nearest to the land's own that it takes, in this many tiles each way."""

    @abstractmethod
    def advice(self, written: Written) -> Advice:
        """For land that is on the grid that it takes."""

    def texture_shape(self, tile: Shape) -> Shape:
        """The (rows, columns) of the splat map and the colour map for a tile of heights."""
        return tile

    def tile_shape(self, shape: Shape, count: int) -> Shape:
        return tuple((size - self.overlap) // count + self.overlap for size in shape)

    def tiles(self, shape: Shape, count: int) -> Iterator[tuple[str, tuple[slice, slice]]]:
        """Each tile's suffix and its slices of a (rows, columns) grid, counted from the north-west.

        The numbers are padded, as Unity sorts them as text.
        """
        (rows, columns), digits = self.tile_shape(shape, count), len(str(count - 1))
        for south, top in enumerate(range(shape[0], self.overlap, self.overlap - rows)):
            for x, left in enumerate(range(0, shape[1] - self.overlap, columns - self.overlap)):
                numbers = {"x": x, "south": south, "north": count - 1 - south}
                suffix = self.tile_name.format(**numbers, digits=digits) if count > 1 else ""
                yield suffix, (slice(max(top - rows, 0), top), slice(left, left + columns))


class Unity(Engine):
    """Each tile is a Terrain of its own."""

    name, extensions, overlap = "Unity", (".raw",), 1
    tile_name = "_{x:0{digits}}_{north:0{digits}}"
    _CELLS = tuple(2**power for power in range(5, 13))
    _WIDEST, _HIGHEST = 100_000, 10_000

    def grid_for(self, land: Heightfield, tiles: int) -> Shape:
        return (_nearest(self._CELLS, (max(land.heights.shape) - 1) / tiles) * tiles + 1,) * 2

    def texture_shape(self, tile: Shape) -> Shape:
        return tile[0] - 1, tile[1] - 1

    def advice(self, written: Written) -> Advice:
        (width, depth), rise = np.divide(written.land.size, written.tiles), written.high - written.low
        shrink = math.ceil(max(width / self._WIDEST, depth / self._WIDEST, rise / self._HIGHEST))
        size = f"X {width / shrink:.6g}, Y {rise / shrink:.6g}, Z {depth / shrink:.6g}"
        resolution = self.tile_shape(written.land.heights.shape, written.tiles)[0]
        summary = f"In Unity: 16 bits, Windows order, resolution {resolution}, size {size}"
        summary += " a tile" * (written.tiles > 1) + f", at Y {written.low / shrink:.6g}"
        warning = f"Unity's terrain is at most 100 km wide and 10 km high, so the scale is 1:{shrink}"
        warning += ": raise Tiles for its true size" * (rise <= self._HIGHEST)
        return summary, [warning] * (shrink > 1)


class Unreal(Engine):
    """It joins the tiles edge to edge into one picture, which must be of whole components."""

    name, extensions = "Unreal", (".png", ".r16")
    tile_name = "_x{x:0{digits}}_y{south:0{digits}}"
    _RECOMMENDED = 127, 253, 505, 1009, 2017, 4033, 8129
    _COMPONENTS = 63, 126, 127, 254, 255, 510
    """Quads a side: one or two sections of 63, 127 or 255."""
    _MOST_COMPONENTS = 32
    """A side, without World Partition. More tiles than this can need as many components."""
    _STEPS_A_UNIT = 128

    def grid_for(self, land: Heightfield, tiles: int) -> Shape:
        counts = range(1, max(self._MOST_COMPONENTS, tiles) + 1)
        whole = sorted(quads * count + 1 for quads in self._COMPONENTS for count in counts)
        sides = (
            self._RECOMMENDED
            if tiles == 1
            else [side for side in whole if side % tiles == 0 and side > tiles]
        )
        return (_nearest(sides, max(land.heights.shape)),) * 2

    def advice(self, written: Written) -> Advice:
        (x, y), side = written.land.spacing, len(written.land.heights)
        step = 100 * (written.high - written.low) / 65535  # In centimetres.
        scale = f"X {100 * x:.6g}, Y {100 * y:.6g}, Z {step * self._STEPS_A_UNIT:.6g}"
        whole = " in all" * (written.tiles > 1)
        return (
            f"In Unreal: {side} by {side}{whole}, scale {scale}, at Z {100 * written.low + 32768 * step:.6g}",
            [],
        )


class Terrain3D(Engine):
    """Godot's add-on. Its cells are square, and tiles meet edge to edge on the borders of its regions."""

    name, extensions = "Godot", (".exr", ".r16")
    tile_name = "_{x:0{digits}}_{south:0{digits}}"
    _CLOSEST, _FARTHEST = 0.25, 100
    """Its vertex spacing is clamped to these."""
    _REGIONS = 256, 512, 1024
    """Samples a side, from its default up."""
    _REGIONS_FROM_ORIGIN, _MOST_SAMPLES = 16, 16_384
    _MOST_ADDED = 8192
    """The cells a side beyond which land is shrunk, rather than given more samples."""

    def grid_for(self, land: Heightfield, tiles: int) -> Shape:
        longest = max(land.size)
        least = math.ceil(longest / self._FARTHEST) if longest <= self._FARTHEST * self._MOST_ADDED else 1
        side = min(max(round(longest / min(land.spacing)), least) + 1, self._MOST_SAMPLES)
        if tiles > 1:
            whole = range(tiles * self._REGIONS[0], self._MOST_SAMPLES + 1, tiles * self._REGIONS[0])
            sides = [each for each in whole if each // tiles % self._region(each) == 0]
            if not sides:
                raise SettingError(
                    f"Terrain3D takes at most {self._REGIONS_FROM_ORIGIN} tiles each way: lower Tiles"
                )
            side = _nearest([each for each in sides if each > least] or sides, side)
        return tuple(max(round((side - 1) * length / longest), 1) + 1 for length in land.size[::-1])

    def tile_shape(self, shape: Shape, count: int) -> Shape:
        return (max(shape) // count,) * 2

    def advice(self, written: Written) -> Advice:
        rows, columns = shape = written.land.heights.shape
        true = max(written.land.size) / (max(shape) - 1)
        spacing = min(max(true, self._CLOSEST), self._FARTHEST)
        scale, tile = spacing / true, self.tile_shape(shape, written.tiles)[0]
        parts = [f"{columns} by {rows}" + f" in tiles of {tile}" * (written.tiles > 1)]
        if (region := self._region(max(shape))) != self._REGIONS[0]:
            parts.append(f"region size {region}")
        parts.append(f"vertex spacing {spacing:.6g}")
        if written.has_true_heights:
            parts.append(f"import scale {scale:.6g}")
        else:
            parts.append(f"range {written.low * scale:.6g} to {written.high * scale:.6g}")
        warning = (
            f"Terrain3D's vertices are 0.25 to 100 m apart, so the land will be {scale:.3g} times its size"
        )
        return f"In Godot's Terrain3D: {', '.join(parts)}", [warning] * (abs(scale - 1) > 1e-3)

    def _region(self, side: int) -> int:
        """The smallest size of region with which its world holds this many samples."""
        return next(size for size in self._REGIONS if side <= size * self._REGIONS_FROM_ORIGIN)


ENGINES: dict[str, Engine] = {"UNITY": Unity(), "UNREAL": Unreal(), "GODOT": Terrain3D()}


def advice_for(engine: Engine, written: Written) -> Advice:
    """Land that is on a grid of its own is only described, if the engine would not take that."""
    land = written.land
    if written.tiles > 1 or engine.grid_for(land, 1) == land.heights.shape:
        return engine.advice(written)
    (rows, columns), (width, depth) = land.heights.shape, land.size
    return (
        f"{columns} by {rows} samples over {width:.6g} by {depth:.6g} m, "
        f"from {written.low:.6g} to {written.high:.6g} m high",
        [f"{engine.name} does not take this size: Export Heightmap resamples land to one that it does"],
    )


def _nearest(sizes: Sequence[int], wanted: float) -> int:
    return min(sizes, key=lambda size: abs(math.log(size / wanted)))
