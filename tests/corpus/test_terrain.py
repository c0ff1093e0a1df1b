"""Heightmaps as GDAL reads them, and the terrain tools on real land and real models."""

import bpy
import numpy as np
import pytest
import rasterio
import rasterio.shutil
from mathutils.kdtree import KDTree
from PIL import Image
from rasterio.transform import from_origin
from rasterio.warp import transform

from facetry.addon.blender.images import read_image
from facetry.core.terrain import Heightfield, TerrainSettings, grow_terrain
from support import corpus, pictures, scenes
from support.data import public_file
from support.landscapes import measures

ops = bpy.ops.facetry
every_heightmap = corpus.files("heightmaps")
pytestmark = pytest.mark.filterwarnings("ignore:::rasterio")


def grid():
    """The active land's heights, with the northern row first."""
    points = scenes.positions(bpy.context.object.data)
    return points[:, 2].reshape(-1, int(np.argmax(np.diff(points[:, 0]) < 0)) + 1)[::-1]


def readable(path, folder):
    """A GeoTIFF is refused, so GDAL converts it as the refusal says to."""
    if path.suffix != ".tif":
        return path
    with pytest.raises(RuntimeError, match="GeoTIFF cannot be read: convert it"):
        ops.import_heightmap(filepath=str(path))
    rasterio.shutil.copy(path, folder / "a.asc", driver="AAIGrid")
    return folder / "a.asc"


def ground_size(raster):
    """The metres between its outermost samples, across its middle, on the ellipsoid."""
    rows, columns = np.array(raster.shape) - 1
    xs, ys = raster.xy([rows / 2, rows / 2, 0, rows], [0, columns, columns / 2, columns / 2])
    crs = raster.crs or "EPSG:4326"
    (longitude,), (latitude,) = transform(crs, "EPSG:4326", xs[2:3], ys[:1])
    x, y = np.array(transform(crs, f"+proj=aeqd +lon_0={longitude} +lat_0={latitude} +ellps=WGS84", xs, ys))
    return np.hypot(x[1::2] - x[::2], y[1::2] - y[::2])


def assert_matches(path):
    with rasterio.open(path) as raster:
        expected, found = raster.read(1, masked=True), grid()
        if path.suffix == ".png":
            found = found / (0.12 * (raster.width - 1)) * 65535
        else:
            assert bpy.context.object.dimensions[:2] == pytest.approx(ground_size(raster), rel=0.005)
    np.testing.assert_allclose(found[~np.ma.getmaskarray(expected)], expected.compressed(), atol=0.02)
    assert expected.min() - 0.02 <= found.min() and found.max() <= expected.max() + 0.02


def photograph():
    pictures.aim_camera()
    return pictures.photograph(4), pictures.clay()


@every_heightmap
def test_an_import_has_the_heights_and_size_that_gdal_reads_and_erodes_in_place(path, show, tmp_path):
    ops.import_heightmap(filepath=str(path := readable(path, tmp_path)))
    before, heights = photograph(), grid()
    assert_matches(path)
    ops.erode_terrain()
    show(*before, *photograph())
    change = (grid() - heights) / np.ptp(heights)
    assert 0.001 < change.std() < 0.1 and 0.7 < np.ptp(grid()) / np.ptp(heights) < 1.15


@every_heightmap
@pytest.mark.parametrize("name", ["b.png", "b.raw", "b.r16", "b.exr"])
def test_an_export_is_the_same_land_the_right_way_up(path, name, tmp_path):
    ops.import_heightmap(filepath=str(readable(path, tmp_path)))
    heights = grid()
    ops.export_heightmap(filepath=str(written := tmp_path / name))
    if name == "b.png":
        with rasterio.open(written) as raster:
            found = raster.read(1)
    elif name == "b.exr":
        found = read_image(written)[::-1, :, 0]
    else:
        found = np.fromfile(written, "<u2")
        found = found.reshape(round(len(found) ** 0.5), -1)[:: -1 if name == "b.raw" else 1]
    if name != "b.exr":
        assert (found.min(), found.max()) == (0, 65535)
        found = heights.min() + found / 65535 * np.ptp(heights)
    steps = np.subtract(heights.shape[::-1], 1) / np.subtract(found.shape[::-1], 1)
    matrix = steps[0], 0, 0.5 - steps[0] / 2, 0, steps[1], 0.5 - steps[1] / 2
    expected = np.array(
        Image.fromarray(heights.copy()).transform(found.shape[::-1], Image.AFFINE, matrix, Image.BILINEAR)
    )
    if name != "b.exr":  # Resampling can miss the highest and lowest samples.
        found = expected.min() + (found - heights.min()) / np.ptp(heights) * np.ptp(expected)
    assert np.abs(found - expected).max() < 1e-3 * np.ptp(heights)


@pytest.mark.parametrize(
    ("crs", "west", "north", "cell"),
    [
        pytest.param("EPSG:4326", 10, 60, 0.02, marks=pytest.mark.quick),
        ("EPSG:32633", 500_000, 5_000_000, 0.02),
        ("EPSG:3857", 800_000, 6_000_000, 30),
        ("EPSG:2263+5703", 1_000_000, 200_000, 3),
    ],
)
@pytest.mark.parametrize("void", [-9999.9, -3.4028234663852886e38, np.nan])
def test_a_grid_that_gdal_writes_is_read_alike(crs, west, north, cell, void, tmp_path):
    with rasterio.open(public_file("srtm_colorado.asc")) as raster:
        heights = raster.read(1)[:40, :50].astype(np.float32) + np.float32(0.25)
    heights[10:20, 5:25] = void
    layout = {"width": 50, "height": 40, "count": 1, "dtype": "float32", "nodata": void}
    place = {"crs": crs, "transform": from_origin(west, north, cell, cell)}
    with rasterio.open(path := tmp_path / "a.asc", "w", driver="AAIGrid", **layout, **place) as raster:
        raster.write(heights, 1)
    ops.import_heightmap(filepath=str(path))
    assert_matches(path)


@pytest.mark.parametrize("columns", [1801, 3601])
def test_a_fine_tile_is_read_alike(columns, tmp_path):
    samples = np.fromfile(public_file("N44W072.hgt"), ">i2").reshape(1201, 1201)
    samples[np.arange(3601) // 3][:, np.arange(columns) // 3].tofile(path := tmp_path / "N59E010.hgt")
    ops.import_heightmap(filepath=str(path), step=12)
    with rasterio.open(path) as raster:
        assert np.array_equal(grid(), raster.read(1)[::12, ::12])
        assert bpy.context.object.dimensions[:2] == pytest.approx(ground_size(raster), rel=0.005)


@every_heightmap
def test_real_land_comes_back_from_terrain_rgb(path, tmp_path):
    with rasterio.open(path) as raster:
        heights = raster.read(1, masked=True)[:256, :256] / (20 if path.suffix == ".png" else 1)
    tenths = np.rint((heights + 10_000) * 10).filled(0).astype(int)
    Image.fromarray(np.uint8(tenths[..., None] >> [16, 8, 0] & 255)).save(tmp_path / "a.png")
    ops.import_heightmap(filepath=str(tmp_path / "a.png"))
    np.testing.assert_allclose(grid()[tenths > 0], heights.compressed(), atol=0.051)
    assert grid().min() > heights.min() - 0.051


def distances(points, others):
    tree = KDTree(len(others))
    for number, point in enumerate(others):
        tree.insert(point, number)
    tree.balance()
    return np.array([tree.find(point)[2] for point in points])


@corpus.every_model
def test_erosion_keeps_a_model_s_shape(path, show):
    meshes = corpus.opened(path)
    pictures.aim_camera(size=192)
    before = pictures.clay()
    ops.erode_terrain()
    show(before, after := pictures.clay())
    assert all(scenes.is_valid(obj.data) for obj in meshes)
    was, now = before[..., 3] > 0.5, after[..., 3] > 0.5
    assert (was & now).sum() > 0.75 * (was | now).sum()


@corpus.every_model
def test_land_passes_through_any_sketch(path, show):
    """It takes the most levels, up to the default, that a quick run has time for."""
    obj = max(corpus.opened(path), key=lambda obj: len(obj.data.polygons))
    scenes.select(obj)
    pictures.aim_camera(size=192)
    before, points = pictures.clay(), scenes.positions(scenes.evaluated(obj))
    used = points[np.unique(scenes.column(obj.data.loops, "vertex_index", dtype=np.int32))]
    ops.terrain_from_mesh(levels=int(np.clip(np.log2(200_000 / len(obj.data.polygons)) // 2, 1, 5)))
    land = bpy.context.object.data
    show(before, pictures.clay())
    assert scenes.is_valid(land)
    size, grown = np.ptp(used, axis=0).max(), scenes.positions(land)
    assert distances(used[:: 1 + len(used) // 2000], grown).max() < 1e-4 * size
    assert (np.ptp(grown, axis=0) < 2.5 * np.ptp(used, axis=0) + 0.25 * size).all()


def test_mountains_measure_as_real_ones_do():
    """New Hampshire's Presidential Range and Colorado's Front Range, each about 130 samples across."""
    east = np.fromfile(public_file("heightmaps/N44W072.hgt"), ">i2").reshape(1201, 1201)[812:941, 780:909]
    west = np.loadtxt(public_file("heightmaps/srtm_colorado.asc"), skiprows=6)
    real = [measures(Heightfield(np.float32(heights), (69, 92.6))) for heights in (east, west)]
    ours = [measures(grow_terrain(TerrainSettings(seed=seed)).resampled(129, 129)) for seed in range(5)]
    for name in real[0]:
        low, high = sorted(each[name] for each in real)
        assert low / 1.4 < np.median([each[name] for each in ours]) < 1.4 * high, name
