"""What covers the land, and where."""

from dataclasses import replace

import numpy as np
import pytest

from facetry.core.jobs import finish
from facetry.core.mesh import triangulate
from facetry.core.settings.cover import CoverSettings
from facetry.core.terrain import Heightfield, TerrainSettings, grow_terrain
from facetry.core.terrain.climates import CLIMATES, UNKNOWN, climate_of
from facetry.core.terrain.cover import ATTRIBUTES, colours_of, cover_of, uncovered
from facetry.core.terrain.environment import Environment
from facetry.core.terrain.ground import Globe
from facetry.core.terrain.planet import planet_job

ALPINE = CLIMATES["ALPINE"]


@pytest.fixture(scope="module")
def land():
    return grow_terrain(TerrainSettings(levels=7, size=4000))


@pytest.mark.parametrize("name", CLIMATES)
def test_the_layers_share_out_every_point(land, name):
    weights = np.array(list(cover_of(land, CLIMATES[name], sea=30).values()))
    assert weights.min() >= 0
    np.testing.assert_allclose(weights.sum(axis=0), 1, atol=1e-5)


def test_snow_lies_in_hollows_and_on_gentle_slopes(land):
    snow, z = cover_of(land)["snow"][1:-1, 1:-1], land.heights
    bends = z[2:, 1:-1] + z[:-2, 1:-1] + z[1:-1, 2:] + z[1:-1, :-2] - 4 * z[1:-1, 1:-1]
    is_high, slopes = land.mask("height")[1:-1, 1:-1] > 0.45, 90 * land.mask("slope")[1:-1, 1:-1]
    assert snow[is_high & (bends > 15)].mean() > 2 * snow[is_high & (bends < -15)].mean()
    assert snow[is_high & (slopes < 35)].mean() > 2 * snow[is_high & (slopes > 58)].mean()


def test_rock_is_steep_and_scree_lies_below_it(land):
    cover, slopes = cover_of(land), 90 * land.mask("slope")
    rock, scree, grass = (np.average(slopes, weights=cover[name]) for name in ("rock", "scree", "grass"))
    assert rock > scree > grass and rock > 42


@pytest.mark.parametrize(("layer", "line"), [("snow", "snow_line"), ("forest", "tree_line")])
def test_a_line_moves_its_layer_up_the_land(land, layer, line):
    low, high = (cover_of(land, ALPINE.changed_by(CoverSettings(**{line: at})))[layer] for at in (0.2, 0.7))
    height = land.mask("height")
    assert np.average(height, weights=high) > np.average(height, weights=low) + 0.04


def test_a_colour_changes_its_own_layer_alone(land):
    cover, blue = cover_of(land), ALPINE.changed_by(CoverSettings(grass_colour=(0, 0, 1)))
    change = colours_of(cover, blue) - colours_of(cover, ALPINE)
    np.testing.assert_allclose(change[..., 2], cover["grass"] * (1 - ALPINE.grass[2]), atol=1e-5)


def test_gentle_land_of_no_known_kind_has_no_snow(land):
    assert cover_of(land, UNKNOWN)["snow"].max() == 1
    assert not cover_of(Heightfield(land.heights / 10, land.spacing), UNKNOWN)["snow"].any()


def test_dunes_are_all_sand():
    settings = TerrainSettings(preset="DUNES", levels=7)
    assert cover_of(grow_terrain(settings), climate_of(settings))["sand"].min() == 1


def test_a_model_of_the_land_has_the_same_cover(land):
    model = replace(land, heights=land.heights / 256, spacing=(land.spacing[0] / 256,) * 2)
    np.testing.assert_allclose(colours_of(cover_of(model)), colours_of(cover_of(land)), atol=1e-3)


def test_any_mesh_is_covered_as_its_grid_is_and_can_be_bared_again(land):
    grid = land.to_mesh()
    quads, triangles = (Environment().cover(mesh) for mesh in (grid, triangulate(grid)))
    for name in "grass", "rock", "snow":
        weights = (mesh.attributes[ATTRIBUTES[name]].values for mesh in (quads, triangles))
        assert np.corrcoef(*weights)[0, 1] > 0.8
    assert uncovered(quads).attributes.keys() == grid.attributes.keys()


def test_a_planet_has_ice_at_its_poles_and_forest_at_its_equator():
    planet = finish(planet_job(TerrainSettings(preset="PLANET", levels=6, erosion=0), 1e9))
    layers = Environment(CLIMATES["WORLD"], -np.inf, Globe((0, 0, 0), 10)).cover(planet).attributes
    sines = np.abs(planet.positions[:, 2]) / 10
    assert layers["cover_snow"].values[sines > 0.98].mean() > 0.9
    assert layers["cover_forest"].values[sines < 0.15].mean() > 0.3
