"""Every size and number that an export gives is one that its engine takes."""

import re

import numpy as np
import pytest

from facetry.core.terrain import Heightfield
from facetry.core.terrain.engines import ENGINES, Written

SHAPES = (2, 2), (90, 95), (513, 513), (3601, 1801), (8193, 8193), (300, 20_000)
cases = pytest.mark.parametrize("tiles", [1, 2, 3, 7, 11, 33])


def flat(shape, size):
    spacing = size[0] / (shape[1] - 1), size[1] / (shape[0] - 1)
    return Heightfield(np.broadcast_to(np.float32(0), shape), spacing)


def exports(name, tiles):
    """The grid, the tiles' slices by name, and the numbers that are given, for land of many sizes."""
    engine = ENGINES[name]
    for shape in SHAPES:
        for spacing in 0.04, 1, 600:
            size = (shape[1] - 1) * spacing, (shape[0] - 1) * spacing
            fitted = flat(engine.grid_for(flat(shape, size), tiles), size)
            said, _ = engine.advice(Written(fitted, 0, size[0] / 9, tiles, True))
            numbers = {key: float(value) for key, value in reversed(re.findall(r"(\w+) ([\d.e+-]+)", said))}
            yield fitted.heights.shape, dict(engine.tiles(fitted.heights.shape, tiles)), numbers


def sides_of(parts):
    return np.array([[axis.stop - axis.start for axis in part] for part in parts.values()])


@cases
def test_unity_gets_a_power_of_two_plus_one_within_its_limits_in_the_order_of_its_names(tiles):
    for shape, parts, numbers in exports("UNITY", tiles):
        side = numbers["resolution"]
        assert side in [2**power + 1 for power in range(5, 13)] and (sides_of(parts) == side).all()
        assert max(numbers["X"], numbers["Z"]) <= 100_000 and numbers["Y"] <= 10_000
        corners = [(parts[name][1].start, parts[name][0].start) for name in sorted(parts)]
        assert corners == [(x * (side - 1), y * (side - 1)) for x, y in np.ndindex(tiles, tiles)]
        assert shape[0] == tiles * (side - 1) + 1


@cases
def test_unreal_gets_whole_components_in_tiles_that_share_no_row(tiles):
    for (rows, columns), parts, _ in exports("UNREAL", tiles):
        assert rows == columns and len(parts) == tiles**2 and (sides_of(parts) * tiles == rows).all()
        components = [(rows - 1) / (quads * sections) for quads in (63, 127, 255) for sections in (1, 2)]
        assert any(count.is_integer() and count <= max(32, tiles) for count in components)


@pytest.mark.parametrize("tiles", [1, 2, 3, 7, 11, 16])
def test_terrain3d_gets_a_spacing_that_it_does_not_clamp_and_whole_regions(tiles):
    for shape, parts, numbers in exports("GODOT", tiles):
        region = numbers.get("size", 256)
        assert 0.25 <= numbers["spacing"] <= 100 and max(shape) <= min(16 * region, 16_384)
        assert region in (256, 512, 1024)
        assert all(columns.start % region == 0 for _, columns in parts.values())
        assert (
            sum(rows.stop - rows.start for rows, columns in parts.values() if not columns.start) == shape[0]
        )


@pytest.mark.parametrize(("spacing", "side", "told", "scale"), [(0.04, 101, 0.25, 6.25), (600, 601, 100, 1)])
def test_terrain3d_s_land_keeps_its_proportions_and_every_sample(spacing, side, told, scale):
    engine, size = ENGINES["GODOT"], (100 * spacing,) * 2
    shape = engine.grid_for(flat((101, 101), size), 1)
    said, warnings = engine.advice(Written(flat(shape, size), 0, 1, 1, True))
    assert said.endswith(f"{side} by {side}, vertex spacing {told}, import scale {scale}")
    assert len(warnings) == (scale != 1)
