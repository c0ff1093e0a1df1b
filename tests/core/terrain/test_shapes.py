"""What the land looks like, as far as numbers can tell."""

from dataclasses import replace

import numpy as np
import pytest

from facetry.core.graphs import components
from facetry.core.jobs import finish
from facetry.core.mesh import triangulate
from facetry.core.terrain import (
    ErosionSettings,
    Heightfield,
    SketchSettings,
    TerrainSettings,
    grow_terrain,
    terrain_from_mesh,
)
from facetry.core.terrain.drainage import Grid
from facetry.core.terrain.land import refine_job
from facetry.core.terrain.planet import planet_job
from facetry.core.terrain.sediment import fan_fill
from facetry.core.terrain.stages import Stage
from support.landscapes import axis_to_diagonal_power, measures


def hill(side):
    x = np.linspace(-10, 10, side)
    return Heightfield(
        np.float32(5 * np.exp(-(x**2 + x[:, None] ** 2) / 20)), (20 / (side - 1),) * 2
    ).to_mesh(False)


def heights_of(mesh):
    x, y, z = mesh.positions.T
    return z[np.lexsort((x.round(3), y.round(3)))].reshape(round(len(z) ** 0.5), -1)


ROUTES = {
    "preset": lambda: grow_terrain(TerrainSettings(levels=8)).heights,
    "sketch": lambda: heights_of(terrain_from_mesh(hill(16), SketchSettings(levels=4))),
    "grid": lambda: heights_of(finish(refine_job(hill(257), ErosionSettings(), 1e9))),
    "triangles": lambda: heights_of(finish(refine_job(triangulate(hill(200)), ErosionSettings(), 1e9))),
}


@pytest.mark.parametrize("route", ROUTES)
def test_valleys_run_in_every_direction(route):
    assert 0.7 < axis_to_diagonal_power(ROUTES[route]()) < 1.5


@pytest.mark.parametrize("seed", range(3))
def test_mountains_have_broad_floors_and_cliffs_and_no_cone_in_the_middle(seed):
    land = grow_terrain(TerrainSettings(levels=8, seed=seed))
    slopes = 90 * land.mask("slope")
    assert 15 < np.median(slopes) < 28 and (slopes < 8).mean() > 0.12 and (slopes > 50).mean() > 0.02
    x = np.linspace(-1, 1, 257)
    assert np.corrcoef(np.hypot(x, x[:, None]).ravel(), land.heights.ravel())[0, 1] > -0.6
    assert 0.05 < measures(land.resampled(129, 129))["channels"] < 0.1


def test_cliffs_add_ledges_to_steep_rock_alone():
    settings = TerrainSettings(levels=8)
    plain, rocky = (grow_terrain(replace(settings, cliffs=cliffs)) for cliffs in (0, 1))
    change, slopes = np.abs(rocky.heights - plain.heights), 90 * plain.mask("slope")
    assert change[slopes > 45].mean() > 20 * change[slopes < 10].mean()
    assert (rocky.mask("slope") > 0.65).mean() > 1.5 * (plain.mask("slope") > 0.65).mean()


def test_a_gully_spreads_a_cone_over_the_plain():
    y, x = np.mgrid[0:1:129j, -0.5:0.5:129j]
    heights = np.float32(
        (0.4 + 3 * np.abs(x)) * np.maximum(y - 0.5, 0) * (np.abs(x) < 0.1) + 0.01 * y
    ).ravel()
    grid = Grid((129, 129), (1 / 128,) * 2, wraps=False)
    stage = Stage(grid, heights, y.ravel() == 0, np.ones_like(heights), np.copy)
    depths = fan_fill(stage, grid, heights, stage.descent(heights, 0, 0)[0]).reshape(129, 129)
    assert depths[60, 64] > depths[56, 64] > 0 and depths[60, 64] > max(depths[60, 44], depths[60, 84])
    assert not depths[:30].any() and not depths[:, :20].any()


def test_dunes_fork_and_bend():
    falling = np.diff(grow_terrain(TerrainSettings(preset="DUNES", levels=8, wind=0)).heights) < -0.03
    crests = falling[:, 1:] & ~falling[:, :-1]
    assert np.ptp(np.quantile(crests.sum(axis=1), [0.1, 0.9])) >= 3
    assert (crests[12:] & falling[:-12, 1:]).sum() < 0.5 * crests.sum()


@pytest.mark.parametrize("seed", range(3))
def test_a_planet_has_a_few_continents_and_more_plains_than_mountains(seed):
    planet = finish(planet_job(TerrainSettings(preset="PLANET", levels=7, seed=seed), 1e9))
    altitudes = np.linalg.norm(planet.positions, axis=1) - 10
    is_land = altitudes > 0
    masses = components(*planet.edges[is_land[planet.edges].all(axis=1)].T, len(altitudes))[is_land]
    assert 0.28 < is_land.mean() < 0.42 and np.sort(np.bincount(masses))[-6:].sum() > 0.85 * is_land.sum()
    assert np.median(altitudes[is_land]) < 0.25 * altitudes.max()
