"""Stamps and paths at their defaults, on real land and with real models."""

import bpy
import numpy as np

from support import corpus, pictures, scenes

ops = bpy.ops.facetry


def heights_under(land, points):
    """By Blender's own ray casts."""
    top = land.bound_box[1][2] + 1
    return np.array([land.ray_cast((x, y, top), (0, 0, -1))[1].z for x, y, _ in points])


@corpus.files("heightmaps")
def test_a_road_keeps_its_grade_and_a_river_descends_on_real_land(path, show):
    ops.import_heightmap(filepath=str(path))
    land = bpy.context.object
    pictures.aim_camera()
    before = pictures.clay()
    road, river = (np.linspace((-0.4, y, 0), (0.4, y + 0.1, 0), 41) * land.dimensions for y in (-0.3, 0.2))
    for points, kind in (road, "ROAD"), (river, "RIVER"):
        scenes.path(points[[0, -1]])
        ops.carve_path(kind=kind)
    show(before, pictures.clay())
    grades = np.diff(heights_under(land, road)) / np.linalg.norm(road[1] - road[0])
    assert np.abs(grades).max() < 1.02 * np.tan(np.radians(10))
    falls = np.diff(heights_under(land, river))
    assert (falls > 0).all() or (falls < 0).all()


@corpus.files("meshes")
def test_any_model_raises_land_to_about_its_own_height_and_lowers_none(path, show):
    model = max(corpus.opened(path), key=lambda obj: len(obj.data.polygons))
    points = scenes.positions(scenes.evaluated(model)) @ np.array(model.matrix_world)[:3, :3].T
    low, spans = points.min(axis=0) + model.matrix_world.translation, np.ptp(points, axis=0)
    bpy.context.scene.cursor.location = low + spans * (0.5, 0.5, 0) - (0, 0, 0.01 * spans.max())
    ops.add_terrain(levels=7, size=4 * spans.max(), relief=0, erosion=0)
    land = bpy.context.object
    pictures.aim_camera(size=192)
    before = pictures.clay()
    ops.stamp_terrain(source=model.name)
    show(before, pictures.clay())
    lifts = scenes.positions(land.data)[:, 2] / (spans[2] + 0.01 * spans.max())
    assert lifts.min() >= 0 and 0.5 < lifts.max() < 1.3
