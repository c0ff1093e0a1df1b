"""Lakes, rivers and the sea."""

import numpy as np
import pytest

from facetry.core.errors import InputError
from facetry.core.graphs import components
from facetry.core.jobs import finish
from facetry.core.mesh import Mesh, triangulate
from facetry.core.settings.cover import WaterSettings
from facetry.core.terrain import Heightfield, TerrainSettings, grow_terrain
from facetry.core.terrain.environment import Environment

Y, X = np.mgrid[-1:1:97j, -1:1:97j]
LAYOUTS = pytest.mark.parametrize("layout", [lambda mesh: mesh, triangulate], ids=["grid", "triangles"])


def land_of(heights):
    """4 km wide."""
    return Heightfield(np.float32(heights), (4000 / 96,) * 2).to_mesh()


def watered(land, sea=-np.inf, **settings):
    return finish(Environment(sea=sea).water_job(land, WaterSettings(**settings)))


def wet(water):
    return water.attributes["depth"].values > 0


@LAYOUTS
def test_a_lake_fills_its_basin_to_the_notch_in_its_rim(layout):
    bowl = 200 * (X**2 + Y**2)
    bowl[48, 70:] = np.minimum(bowl[48, 70:], 80)
    land, water = watered(layout(land_of(bowl)), rivers=0)
    assert (water.positions[:, 2][wet(water)] == 80).all() and wet(water).sum() == (
        np.float32(bowl) < 80
    ).sum()
    assert np.array_equal(land.positions, land_of(bowl).positions)
    assert not watered(land_of(bowl), rivers=0, lakes=0)[1].count("FACE")


@LAYOUTS
def test_a_river_descends_in_a_bed_and_widens_on_the_way(layout):
    before = layout(land_of(150 * np.abs(X) + 40 * Y))
    land, water = watered(before, width=6, meander=0, rivers=0.1)
    _, y, z = water.positions[wet(water) & (np.abs(water.positions[:, 0]) < 1)].T
    assert len(y) > 50 and (np.diff(z[np.argsort(y)]) >= 0).all()
    north = water.positions[wet(water), 1]
    assert (np.abs(north + 1500) < 300).sum() > 1.3 * (np.abs(north - 1000) < 300).sum() > 0
    cut = (before.positions - land.positions)[:, 2].reshape(97, 97)
    assert cut[5:50, 48].min() > 2 and not cut[:, :25].any()
    banks = land.attributes["cover_mud"].values.reshape(97, 97)
    assert banks[5:50, 48].min() > 0.3 > banks[:, :25].max()


@pytest.mark.parametrize("preset", ["MOUNTAINS", "HILLS"])
def test_streams_do_not_break_into_puddles_and_their_rims_are_buried(preset):
    land, water = watered(grow_terrain(TerrainSettings(preset=preset, levels=7, size=4000)).to_mesh())
    is_wet = wet(water)
    pools = components(*water.edges[is_wet[water.edges].all(axis=1)].T, len(is_wet))[is_wet]
    assert (np.bincount(pools)[pools] >= 10).mean() > 0.95
    rim = np.unique(water.edges[water.edge_face_counts == 1])
    inland = rim[np.abs(water.positions[rim, :2]).max(axis=1) < 1999]
    assert len(inland) > 100 and not is_wet[inland].any() and np.isfinite(land.positions).all()


def test_a_river_winds_on_a_plain():
    plain = land_of(30 * np.abs(X) + 8 * Y)
    straight, winding = (watered(plain, meander=amount, rivers=0.2)[1] for amount in (0, 1))
    assert np.ptp(winding.positions[:, 0]) > 1.5 * np.ptp(straight.positions[:, 0])


def test_a_river_ends_at_the_sea():
    _, water = watered(land_of(150 * np.abs(X) + 40 * Y), sea=0.0, rivers=0.1)
    assert water.positions[wet(water), 2].min() >= 0 and water.positions[:, 1].min() > -300


def test_level_ground_stays_dry_and_no_faces_are_refused():
    assert not watered(land_of(0 * X))[1].count("FACE")
    with pytest.raises(InputError, match="no faces"):
        watered(Mesh.from_faces(np.eye(3), []))


def test_the_sea_reaches_the_horizon_and_pales_over_shallows():
    island = land_of(100 - 200 * np.hypot(X, Y))
    sea, placement = Environment(sea=0.0).sea_round(island, to_horizon=True)
    radii, depths = 2000 * np.hypot(*sea.positions.T[:2]), sea.attributes["depth"].values
    assert placement[0, 0] == pytest.approx(2000) and radii.max() > 400_000
    np.testing.assert_allclose(depths[radii < 2000], radii[radii < 2000] / 10 - 100, atol=0.01)
    green = sea.attributes["Water"].values[:, 1]
    assert green[(depths > 0) & (depths < 3)].min() > 4 * green[depths > 60].max()
    assert np.abs(Environment(sea=0.0).sea_round(island, to_horizon=False)[0].positions).max() == 1
