"""The patch tools on other people's patch files."""

import bmesh
import bpy
import numpy as np
from geomdl import BSpline
from mathutils.bvhtree import BVHTree

from support import corpus, pictures, scenes

ops = bpy.ops.facetry
every_file = corpus.files("patches")


def imported(path, **settings):
    ops.import_patches(filepath=str(path), **settings)
    return bpy.context.object


def gap(points, obj):
    """How far the points are from the object's surface, as a fraction of its size."""
    tree = BVHTree.FromObject(obj, bpy.context.evaluated_depsgraph_get())
    return max(tree.find_nearest(point)[3] for point in points) / obj.dimensions.length


def faults(obj):
    """The edges with over two faces or with faces that disagree, and the borders that lie on another."""
    mesh = bmesh.new()
    mesh.from_mesh(obj.data)
    middles = [np.round((e.verts[0].co + e.verts[1].co)[:], 4) + 0.0 for e in mesh.edges if e.is_boundary]
    unwelded = len(middles) - len({tuple(middle) for middle in middles})
    return unwelded + sum(not (edge.is_boundary or edge.is_contiguous) for edge in mesh.edges)


def widest_crease(obj):
    """In degrees, between the normals that two faces have at one end of an edge that they share."""
    data, normals = obj.data, scenes.normals(obj.data)
    ends = {}
    for face in data.polygons:
        for corner, following in zip(face.loop_indices, np.roll(face.loop_indices, -1), strict=True):
            for end in corner, following:
                ends.setdefault((data.loops[corner].edge_index, data.loops[end].vertex_index), []).append(end)
    a, b = normals[np.array([pair for pair in ends.values() if len(pair) == 2]).T]
    return np.degrees(np.linalg.norm(a - b, axis=1).max())


def points_by_geomdl(path):
    """On each bicubic patch of a .bpt file that Facetry wrote."""
    for numbers in np.array(path.read_text().split()[1:], float).reshape(-1, 50):
        patch = BSpline.Surface()
        patch.degree_u = patch.degree_v = 3
        patch.set_ctrlpts(numbers[2:].reshape(16, 3).tolist(), 4, 4)
        patch.knotvector_u = patch.knotvector_v = [0] * 4 + [1] * 4
        yield from patch.evaluate_list([(u, v) for u in (0.1, 0.45, 0.8) for v in (0.2, 0.55, 0.9)])


@every_file
def test_a_file_becomes_one_sound_surface_and_is_written_back(path, show, tmp_path):
    surface = imported(path)
    pictures.aim_camera()
    show(picture := pictures.clay())
    assert scenes.is_valid(surface.data) and not faults(surface)
    shown = picture[picture[..., 3] > 0.99]
    assert np.mean(shown[:, 0] > 2 * shown[:, 1] + 0.1) < 0.05  # Back faces show only through its openings.
    corners = scenes.column(surface.data.polygons, "loop_total", dtype=np.int32)
    facing = scenes.normals(surface.data) * scenes.column(surface.data.polygons, "normal", 3).repeat(
        corners, 0
    )
    assert facing.sum(axis=1).min() > 0

    ops.export_patches(filepath=str(written := tmp_path / "out.bpt"))
    assert gap(points_by_geomdl(written), surface) < 0.003
    np.testing.assert_allclose(
        scenes.positions(imported(written).data), scenes.positions(surface.data), atol=1e-5
    )


@every_file
def test_the_cage_tools_keep_its_shape(path, show):
    surface = imported(path, segments=16)
    points, faces = scenes.positions(surface.data)[::7], len(surface.data.polygons)
    pictures.aim_camera()
    shots, results = [pictures.clay()], []
    tools = ops.make_smooth, ops.split_patches, ops.extend_patches
    for tool in tools:
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        surface = imported(path, segments=16)
        tool()
        assert tool is not tools[0] or widest_crease(surface) < 1
        pictures.aim_camera()
        shots.append(pictures.clay())
        results.append((gap(points, surface), faults(surface), len(surface.data.polygons) / faces))
    show(*shots, caption="as it is, smoothed, split, extended")
    gaps, broken, growths = zip(*results, strict=True)
    assert gaps[0] < 0.02 and gaps[1] < 0.001 and gaps[2] < 1e-5 and not any(broken)
    assert growths[0] == 1 and growths[1] == 4 and growths[2] > 1
