"""What each game engine wants of a heightmap."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .heightfield import Heightfield


@dataclass(frozen=True)
class Engine:
    """The files, sizes and tile names that one engine imports."""

    extensions: tuple[str, ...]
    sides: tuple[int, ...]
    """The square sizes that it takes. With none, it takes any."""
    tile_name: str

    def fitted(self, land: Heightfield, tiles: int) -> Heightfield:
        """The land on the grid nearest to its own that cuts into this many tiles each way."""
        width, depth = land.size
        cells = np.array([depth, width]) / min(land.spacing) / tiles
        if self.sides:
            wanted = (max(land.heights.shape) - 1) / tiles
            cells[:] = min(self.sides, key=lambda side: abs(np.log((side - 1) / wanted))) - 1
        rows, columns = (np.rint(cells).clip(1).astype(int) * tiles + 1).tolist()
        return land.resampled(rows, columns)

    def tiles(self, shape: tuple[int, ...], count: int) -> Iterator[tuple[str, tuple[slice, slice]]]:
        """Each tile's suffix and its slices of a (rows, columns) grid. Neighbours share their border."""
        rows, columns = ((size - 1) // count for size in shape)
        for y, x in np.ndindex(count, count):
            suffix = self.tile_name.format(x=x, north=y, south=count - 1 - y) if count > 1 else ""
            yield suffix, (slice(y * rows, (y + 1) * rows + 1), slice(x * columns, (x + 1) * columns + 1))


ENGINES = {
    "UNITY": Engine((".raw",), tuple(2**power + 1 for power in range(5, 13)), "_{x}_{north}"),
    "UNREAL": Engine((".png", ".r16"), (127, 253, 505, 1009, 2017, 4033, 8129), "_x{x}_y{south}"),
    "GODOT": Engine((".exr", ".r16"), (), "_{x}_{south}"),
}


def instructions(
    engine: str, land: Heightfield, low: float, high: float, tiles: int, has_true_heights: bool
) -> str:
    """The numbers to type in, for fitted land in metres whose file runs from `low` to `high`."""
    (width, depth), (rows, columns) = land.size, ((size - 1) // tiles + 1 for size in land.heights.shape)
    if engine == "UNITY":
        size = f"X {width / tiles:.6g}, Y {high - low:.6g}, Z {depth / tiles:.6g}"
        return f"In Unity: 16 bits, Windows order, resolution {columns}, size {size}, at Y {low:.6g}"
    if engine == "UNREAL":
        scale = (
            f"X {100 * land.spacing[0]:.6g}, Y {100 * land.spacing[1]:.6g}, Z {(high - low) * 100 / 512:.6g}"
        )
        return f"In Unreal: {columns} by {rows}, scale {scale}, at Z {50 * (low + high):.6g}"
    heights = "import scale 1" if has_true_heights else f"range {low:.6g} to {high:.6g}"
    return f"In Godot's Terrain3D: {columns} by {rows}, vertex spacing {land.spacing[0]:.6g}, {heights}"
