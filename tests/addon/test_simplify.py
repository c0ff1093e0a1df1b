import bmesh
import bpy
import numpy as np
import pytest

from facetry.addon import cli
from support import scenes
from support.checks import farthest

ops = bpy.ops.facetry


def globe(radius=1, subdivisions=4):
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=subdivisions, radius=radius)
    return bpy.context.object


def half(side):
    """Of a ball, open where X is zero."""
    bpy.ops.mesh.primitive_uv_sphere_add(segments=48, ring_count=48)
    mesh, obj = bmesh.new(), bpy.context.object
    mesh.from_mesh(obj.data)
    bmesh.ops.delete(mesh, geom=[vertex for vertex in mesh.verts if side * vertex.co.x < -1e-5])
    mesh.to_mesh(obj.data)
    return obj


def rim(obj):
    points = scenes.positions(obj.data)
    return points[np.abs(points[:, 0]) < 1e-5]


def test_a_budget_is_shared_by_size_in_the_scene_and_each_recipe_stands_alone():
    large, small = globe(), globe()
    large.scale = 4, 4, 4
    twin = scenes.duplicate(small, linked=True)
    scenes.select(large, small, twin)
    ops.simplify(triangles=1000)
    counts = [len(obj.data.polygons) for obj in (large, small, twin)]
    assert 990 < sum(counts) <= 1000 and counts[0] > 4 * counts[1] and small.data == twin.data
    before = scenes.contents(small)
    scenes.select(small)
    ops.rebuild()
    assert scenes.contents(small) == before


def test_a_tolerance_is_in_the_scene():
    obj = globe(subdivisions=5)
    ops.simplify(tolerance=0.02)
    count, obj.scale = len(obj.data.polygons), (4, 4, 4)
    ops.rebuild()
    assert 2.5 < len(obj.data.polygons) / count < 6


def test_two_targets_at_once_are_refused():
    globe()
    with pytest.raises(RuntimeError, match="only one of Ratio and Triangles"):
        ops.simplify(ratio=0.5, triangles=100)


def test_objects_that_share_a_border_still_meet():
    scenes.select(*(parts := [half(1), half(-1)]))
    ops.simplify()
    assert len(rim(parts[0])) == 96 and farthest(*map(rim, parts)) < 1e-6


def test_a_mirrored_half_still_merges():
    (obj := half(1)).modifiers.new("Mirror", "MIRROR")
    ops.simplify(ratio=0.05)
    assert len(rim(obj)) < 40 and not scenes.borders(scenes.evaluated(obj))


def test_shape_keys_keep_their_action_and_drivers():
    obj = scenes.character()
    ops.simplify(ratio=0.6)
    rest = np.ptp(scenes.positions(scenes.evaluated(obj)), axis=0)
    bpy.context.scene.frame_set(11)
    assert np.ptp(scenes.positions(scenes.evaluated(obj)), axis=0) / rest == pytest.approx((2, 1, 2), rel=0.1)


def test_the_command_shares_a_budget(tmp_path):
    globe(), globe(2)
    bpy.ops.wm.obj_export(filepath=str(tmp_path / "in.obj"))
    assert cli.run(["simplify", str(tmp_path / "in.obj"), str(tmp_path / "out.obj"), "--triangles=300"]) == 0
    assert 296 <= (tmp_path / "out.obj").read_text().count("\nf ") <= 300
