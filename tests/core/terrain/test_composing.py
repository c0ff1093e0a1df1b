"""Stamps, paths and terraces, on land of 128 m with a vertex every metre."""

from itertools import product
from math import radians

import numpy as np
import pytest

from facetry.core.errors import InputError
from facetry.core.jobs import finish
from facetry.core.limits import DEFAULT_LIMIT
from facetry.core.mesh import Mesh
from facetry.core.settings.composing import PathSettings, StampSettings
from facetry.core.terrain import (
    ErosionSettings,
    Heightfield,
    SketchSettings,
    TerrainSettings,
    grow_terrain,
    terrain_from_mesh,
)
from facetry.core.terrain.land import refine_job
from facetry.core.terrain.paths import Path, carve_job, least_earthwork
from facetry.core.terrain.site import Site, mask_of
from facetry.core.terrain.stamps import Heightmap, Shape, stamp_job

Y, X = np.mgrid[-64:65, -64:65].astype(np.float32)
LEVEL, HILLY = 0 * X, 6 * np.sin(X / 9) + 3 * np.cos(Y / 7) + 0.05 * X
MIDDLE = 64
PLAIN = {"roughness": 0.0, "erosion": 0.0}


def land(heights):
    return Heightfield(heights, (1.0, 1.0)).to_mesh()


def grid(mesh, mask=""):
    return (mask_of(mesh, mask) if mask else mesh.positions[:, 2]).reshape(X.shape)


def slab(height, up=(0, 0, 1)):
    """A square of 20 m about the middle, which stands on a plane through (0, 0, height)."""
    corners = [(x, y, height - (up[0] * x + up[1] * y) / up[2]) for x, y in product((-10, 10), repeat=2)]
    return Shape(np.array(corners, float), np.array([[0, 2, 3], [0, 3, 1]]), np.array(up, float))


def stamped(heights, stamp, **settings):
    return finish(stamp_job(Site.of(land(heights)), stamp, StampSettings(**settings)))


def carved(mesh, points, radii=1.0, sea=-np.inf, **settings):
    path = Path(np.array(points, float), np.ones(len(points)) * radii)
    return finish(carve_job(Site.of(mesh), [path], PathSettings(**settings), sea))


ACROSS = (-60, 0, 0), (60, 0, 0)


@pytest.mark.parametrize(("mode", "height"), [("RAISE", 8), ("LOWER", -8), ("FLATTEN", 8), ("FLATTEN", -8)])
def test_land_meets_a_stamp_and_eases_back_over_its_falloff(mode, height):
    shares = grid(stamped(LEVEL, slab(height), mode=mode, falloff=20.0, **PLAIN)) / height
    reach = np.maximum(np.abs(X), np.abs(Y))
    assert shares[reach <= 10] == pytest.approx(1, abs=1e-5) and not shares[reach > 33].any()
    falls = -np.diff(shares[MIDDLE, MIDDLE:])
    assert falls.min() > -1e-6 and falls.max() == pytest.approx(1.5 / 20, rel=0.05)  # A smoothstep's.


def test_a_stamp_that_misses_the_land_gives_the_same_mesh():
    site, far = Site.of(land(LEVEL)), Shape(slab(8).points + 500, slab(8).triangles, slab(8).up)
    for stamp, mode in (slab(-8), "RAISE"), (slab(8), "LOWER"), (far, "RAISE"), (far, "FLATTEN"):
        assert finish(stamp_job(site, stamp, StampSettings(mode=mode))) is site.mesh


def test_a_tilted_plot_is_a_ramp_and_strength_goes_part_of_the_way():
    ramp = stamped(HILLY, slab(2, up=(-0.1, 0, 1)), mode="FLATTEN")
    on_plot = grid(ramp, "plot") == 1
    assert on_plot.sum() >= 21**2 and grid(ramp)[on_plot] == pytest.approx(2 + 0.1 * X[on_plot], abs=0.05)
    assert grid(stamped(LEVEL, slab(8), strength=0.25, **PLAIN)).max() == pytest.approx(2)


def test_erosion_cuts_into_a_stamp_and_digs_no_moat_round_it():
    smooth, worn = (grid(stamped(LEVEL, slab(15), roughness=0.0, erosion=amount)) for amount in (0.0, 0.5))
    assert (smooth - worn).max() > 1 and worn.min() == 0 and not worn[smooth == 0].any()


def test_a_heightmap_is_added_with_its_border_at_no_height():
    pixels = np.full((5, 5), 0.5, np.float32)
    pixels[2, 1], pixels[2, 3] = 1, 0
    stamp = Heightmap(pixels, np.array([-20.0, -20]), 40 * np.eye(2), 12.0)
    lifts = grid(stamped(HILLY, stamp, falloff=5.0, **PLAIN)) - HILLY
    assert lifts[MIDDLE, [44, 54, 64, 74, 84]] == pytest.approx([0, 6, 0, -6, 0], abs=1e-4)


def test_a_stamp_with_no_footprint_is_refused():
    wall = Shape(np.array([[0, 0, 0], [9, 0, 0], [0, 0, 9.0]]), np.array([[0, 1, 2]]), np.array([0, 0, 1.0]))
    with pytest.raises(InputError, match="covers no ground"):
        stamped(LEVEL, wall)


def test_the_least_earthwork_over_a_spike_and_a_ditch():
    """With d of fill on either side, a spike costs 16 d² + (9 - d)², and a ditch 8 d² + 2 (9 - d)²."""
    spike = least_earthwork(np.array([0, 10.0, 0]), 1.0, np.ones(3))
    ditch = least_earthwork(np.array([10.0, 0, 10]), 1.0, np.ones(3))
    assert spike == pytest.approx(9 / 17 + np.array([0, 1, 0]))
    assert ditch == pytest.approx(9 / 5 + np.array([1, 0, 1]))
    gentle = np.sin(np.arange(50) / 3)
    assert least_earthwork(gentle, 1.0, np.ones(50)) == pytest.approx(gentle)


@pytest.mark.parametrize("degrees", [6, 10])
def test_a_road_keeps_its_grade_and_is_level_across_its_width(degrees):
    road = carved(land(HILLY), ACROSS, width=7.0, grade=radians(degrees))
    surface, ground = (heights[MIDDLE - 3 : MIDDLE + 4, 4:-4] for heights in (grid(road), HILLY))
    assert np.ptp(surface, axis=0).max() < 1e-4
    assert np.abs(np.diff(surface[3])).max() <= np.tan(radians(degrees)) + 1e-4
    assert (surface - ground).max() > 0.3 and (surface - ground).min() < -1
    assert surface[3, [0, -1]] == pytest.approx(ground[3, [0, -1]], abs=0.01)
    assert grid(road, "road")[:, MIDDLE].sum() == pytest.approx(7, abs=0.01)
    assert np.array_equal(grid(road)[np.abs(Y) > 40], HILLY[np.abs(Y) > 40])


def test_a_road_takes_its_curve_s_heights_and_radii():
    road = carved(land(LEVEL), [(-60, 0, -6), (60, 0, 6)], radii=[1, 3], width=5.0, heights="CURVE")
    assert grid(road)[MIDDLE, 4:-4] == pytest.approx(X[MIDDLE, 4:-4] / 10, abs=1e-3)
    assert grid(road, "road")[:, [34, 64, 94]].sum(axis=0) == pytest.approx([7.5, 10, 12.5], abs=0.3)


def test_a_loop_closes_and_roads_cross_at_one_height():
    ring = [(40 * np.cos(turn), 40 * np.sin(turn), 0) for turn in np.arange(65) % 64 * np.pi / 32]
    first = carved(land(HILLY), ring, width=5.0)
    heights = grid(first)[grid(first, "road") == 1]
    turns = np.arctan2(Y, X)[grid(first, "road") == 1]
    assert np.abs(np.diff(heights[np.argsort(turns % (2 * np.pi) - 1)][[-1, 0]])) < 0.3
    both = carved(first, [(0, -60, 0), (0, 60, 0)], width=5.0, grade=radians(30))
    assert grid(both)[[24, 104], MIDDLE] == pytest.approx(grid(first)[[24, 104], MIDDLE], abs=0.2)


def test_a_road_crosses_the_sea_on_a_causeway():
    assert grid(carved(land(HILLY), ACROSS, sea=0.0))[MIDDLE, 4:-4].min() > 0


@pytest.mark.parametrize("way", [1, -1])
def test_a_river_bed_only_descends_whichever_way_it_is_drawn(way):
    river = carved(land(HILLY), [(-50, 0, 0), (64, 0, 0)][::way], kind="RIVER")
    bed = grid(river)[MIDDLE, 14:]
    assert (np.diff(bed) > 0).all() and (grid(river) <= HILLY).all()
    assert (grid(river, "river")[MIDDLE, 14:] == 1).all()


def test_a_path_off_the_land_or_of_no_length_gives_the_same_mesh():
    mesh = land(HILLY)
    for points in [(200, 0, 0), (300, 0, 0)], [(0, 0, 0), (0, 0, 5)], [(0, 0, 0)]:
        assert carved(mesh, points) is mesh


@pytest.mark.parametrize("scale", [2.0**-10, 2.0**13])
def test_the_defaults_scale_with_the_land(scale):
    def composed(scale):
        mesh = Heightfield(HILLY * np.float32(scale), (scale, scale)).to_mesh()
        stamp = Shape(slab(15).points * scale, slab(15).triangles, slab(15).up)
        mesh = finish(stamp_job(Site.of(mesh), stamp, StampSettings(erosion=0.0)))
        river = carved(mesh, np.array([(30, -60, 0), (40, 60, 0)]) * scale, kind="RIVER")
        return grid(carved(river, np.array(ACROSS) * scale)) / scale

    assert np.abs(composed(scale) - composed(1.0)).max() < 0.01


def test_erosion_afterwards_leaves_roads_and_plots_alone():
    built = carved(stamped(HILLY, slab(2), mode="FLATTEN"), ACROSS, width=5.0)
    worn = finish(refine_job(built, ErosionSettings(), DEFAULT_LIMIT))
    change, is_built = np.abs(grid(worn) - grid(built)), grid(worn, "road") + grid(worn, "plot") >= 1
    assert is_built.sum() > 800 and change[is_built].max() < 1e-4 and change.max() > 0.5


def _terraced_preset(count):
    return grow_terrain(TerrainSettings(preset="HILLS", levels=7, terraces=count)).heights


def _terraced_grid(count):
    return grid(finish(refine_job(land(HILLY), ErosionSettings(terraces=count), DEFAULT_LIMIT)))


def _terraced_sketch(count):
    ramp = Mesh.from_faces([(0, 0, 0), (9, 0, 0), (9, 9, 3), (0, 9, 3)], [(0, 1, 2, 3)])
    return terrain_from_mesh(ramp, SketchSettings(levels=6, terraces=count)).positions[:, 2]


@pytest.mark.parametrize("heights_of", [_terraced_preset, _terraced_grid, _terraced_sketch])
def test_terraces_outlast_erosion(heights_of):
    """Treads gather most of the ground into a few narrow bands of height."""
    plain, stepped = (np.sort(np.histogram(heights_of(count), 50)[0])[-10:].sum() for count in (0, 4))
    assert stepped > 1.2 * plain
