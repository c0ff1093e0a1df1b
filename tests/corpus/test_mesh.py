"""Inspect, Repair, Dual and Average Normals, judged by BMesh and Cycles."""

import json
import random
from math import radians

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Vector
from mathutils.bvhtree import BVHTree
from mathutils.kdtree import KDTree

from facetry.addon.blender.mesh_read import read_mesh
from facetry.core.mesh import inspect
from support import corpus, pictures, scenes
from support.checks import crosses

ops = bpy.ops.facetry
SIZE = 128
OUTSIDE = (0.8, -1.2, 0.7), (-1.1, 0.7, 0.4), (0.3, 0.9, -1.2)
SCANS = {"stanford-bunny.obj", "bunny_holes.ply"}
"""They were published with holes. Every other file looks as its author meant it to."""


def distinct(objects):
    return list({obj.data: obj for obj in objects}.values())


def as_bmesh(obj):
    mesh = bmesh.new()
    mesh.from_mesh(obj.data)
    return mesh


def is_manifold(obj):
    mesh = as_bmesh(obj)
    return all(vertex.is_manifold for vertex in mesh.verts)


def most_faces_on_an_edge(obj):
    """Cycles shades wrongly round an edge with more than two, so parting them changes the picture."""
    return np.bincount(scenes.column(obj.data.loops, "edge_index", 1, np.int32)).max()


def reports():
    ops.inspect_mesh()
    return {record["name"]: record for record in json.loads(bpy.context.window_manager.facetry_report)}


def cameras(path):
    """From three sides and, for a scene, both ways from its middle."""
    found = [pictures.aim_camera(back, SIZE) for back in OUTSIDE]
    if path.parent.name == "scenes":
        corners = np.array(
            [obj.matrix_world @ Vector(c) for obj in scenes.scene_meshes() for c in obj.bound_box]
        )
        low, high = corners.min(axis=0), corners.max(axis=0)
        for back in (1, 0.8, 0.3), (-1, -0.8, -0.3):
            reach = float((high - low).max())
            found.append(scenes.camera(back, lens=14, clip_start=reach / 1e3, clip_end=2 * reach))
            found[-1].location = low + (high - low) * (0.52, 0.47, 0.6)
    return found


def culled(views):
    for bpy.context.scene.camera in views:
        bpy.context.view_layer.update()
        yield pictures.clay(culls_backs=True)


def shape_of(obj):
    return scenes.positions(obj.data).tobytes(), scenes.column(
        obj.data.loops, "vertex_index", 1, np.int32
    ).tobytes()


def triangles_of(obj):
    """The (n, 3, 3) corners of those with an area, and the UVs, weights and shape keys at each corner."""
    data = obj.data
    verts, points = scenes.column(data.loops, "vertex_index", 1, np.int32), scenes.positions(data)
    keys = [scenes.column(key.data, "co", 3) - points for key in getattr(data.shape_keys, "key_blocks", ())]
    weights = np.zeros((len(points), len(obj.vertex_groups)), np.float32)
    for vertex in data.vertices if obj.vertex_groups else ():
        weights[vertex.index, [each.group for each in vertex.groups]] = [
            each.weight for each in vertex.groups
        ]
    uvs = [scenes.column(layer.uv, "vector", 2) for layer in data.uv_layers]
    corners = scenes.column(data.loop_triangles, "loops", 3, np.int32)
    corners = corners[scenes.column(data.loop_triangles, "area") > 0]
    return points[verts[corners]], np.hstack([*uvs, np.hstack([weights, *keys])[verts]])[corners]


def survivors(before, after):
    """Of a sample of triangles, whether each is still in place. If so, it must have the data that it had."""
    (points, values), tree = after, KDTree(len(after[0]))
    for number, centre in enumerate(points.mean(axis=1).tolist()):
        tree.insert(centre, number)
    tree.balance()
    rounding, step = 2e-5 * np.ptp(points.reshape(-1, 3), axis=0).max(), 1 + len(before[0]) // 300
    for old_points, old_values in zip(before[0][::step], before[1][::step], strict=True):
        found = []
        for _, number, _ in tree.find_range(old_points.mean(axis=0), rounding):
            gaps = np.linalg.norm(old_points[:, None] - points[number], axis=2)
            found += [values[number][gaps.argmin(axis=1)]] * int(gaps.min(axis=1).max() < 2 * rounding)
        assert not found or any(np.allclose(old_values, new, atol=2e-4) for new in found)
        yield bool(found)


@corpus.every_model
def test_inspect_counts_what_bmesh_counts(path):
    meshes = corpus.opened(path)
    found = reports()
    for obj in distinct(meshes):
        mesh, report = as_bmesh(obj), found[obj.name]
        faces_on = np.array([len(edge.link_faces) for edge in mesh.edges])
        expected = {
            "vertices": len(mesh.verts),
            "edges": len(mesh.edges),
            "faces": len(mesh.faces),
            "border_edges": (faces_on == 1).sum(),
            "non_manifold_edges": (faces_on > 2).sum(),
            "loose_edges": (faces_on == 0).sum(),
            "loose_vertices": sum(not vertex.link_edges for vertex in mesh.verts),
            "duplicate_vertices": len(mesh.verts) - len({vertex.co[:] for vertex in mesh.verts}),
            "shells": len(shells_of(mesh)),
        }
        assert {name: report[name] for name in expected} == expected
        if any(edge.is_manifold and not edge.is_contiguous for edge in mesh.edges):
            assert report["flipped_faces"] or report["twisted_edges"]
        mesh.transform(obj.matrix_world.to_3x3().to_4x4())
        assert report["area"] == pytest.approx(sum(face.calc_area() for face in mesh.faces), rel=1e-3)
        if report["volume"] is not None and not (report["flipped_faces"] or report["inward_faces"]):
            assert report["volume"] == pytest.approx(
                mesh.calc_volume(), rel=1e-3, abs=1e-4 * report["area"] ** 1.5
            )


@corpus.every_model
def test_inspect_finds_the_crossings_that_blender_finds(path):
    """Blender also reports triangles that only touch, so its pairs count if a side plainly goes through."""
    for obj in distinct(corpus.opened(path)):
        data, found = obj.data, set(inspect(read_mesh(obj.data, layers=False)).places["intersecting_faces"])
        verts = scenes.column(data.loop_triangles, "vertices", 3, np.int32)
        faces, points = (
            scenes.column(data.loop_triangles, "polygon_index", 1, np.int32),
            scenes.positions(data),
        )
        corners, size = points[verts].astype(float), np.abs(points).max()

        # Apart, since Blender passes over some pairs that share a vertex. Larger, since its epsilon is fixed.
        apart = (corners * 2.0 ** np.round(np.log2(1000 / size))).reshape(-1, 3).tolist()
        tree = BVHTree.FromPolygons(apart, np.arange(len(apart)).reshape(-1, 3).tolist(), all_triangles=True)
        pairs = np.array(tree.overlap(tree), int).reshape(-1, 2)
        pairs = pairs[faces[pairs[:, 0]] != faces[pairs[:, 1]]]
        first, second = corners[pairs.T]
        assert set(faces[pairs[crosses(first, second, 2e-5 * size)]].ravel()) <= found

        lows, highs = corners.min(axis=1), corners.max(axis=1)
        for face in found - set(faces[pairs].ravel()):  # Blender misses some, so try them by brute force.
            own = np.flatnonzero(faces == face)
            ours, near = np.nonzero(((lows <= highs[own, None]) & (highs >= lows[own, None])).all(axis=2))
            assert crosses(corners[own[ours]], corners[near], 1e-12 * size).any()


def shells_of(mesh):
    waiting, shells = set(mesh.faces), []
    while waiting:
        shells.append(shell := [waiting.pop()])
        for face in shell:
            beside = {other for edge in face.edges for other in edge.link_faces} & waiting
            waiting -= beside
            shell += beside
    return shells


@corpus.every_model
def test_repair_keeps_the_look_and_the_data_and_is_done_in_one_go(path, show):
    meshes = distinct(corpus.opened(path))
    for rig in bpy.data.armatures:  # In a pose, a seam shades smoothly only once it is stitched.
        rig.pose_position = "REST"
    views, is_sound = cameras(path), path.name not in SCANS and max(map(most_faces_on_an_edge, meshes)) <= 2
    before, samples = list(culled(views)), list(map(triangles_of, meshes))
    ops.repair_mesh()
    after = list(culled(views))
    changes = [pictures.changed_share(*pair) for pair in zip(before, after, strict=True)]
    worst = int(np.argmax(changes))
    show(before[0], after[0], before[worst], after[worst], caption=f"{changes[worst]:.2%}")

    if path.name in SCANS:
        mesh = as_bmesh(meshes[0])
        (solid,) = shells_of(mesh)
        assert all(edge.is_contiguous for face in solid for edge in face.edges)
        lost = np.vstack(before)[..., 3] - np.vstack(after)[..., 3]
        assert lost.clip(0).sum() < 1  # Stray fins take less than a pixel from the outlines.
        assert len(mesh.verts) == len({vertex.co[:] for vertex in mesh.verts})
        assert all(len(face.verts) == 3 for face in solid)
    assert pictures.changed_share(np.vstack(before), np.vstack(after)) < (
        0.001 if is_sound else 0.03 if path.name in SCANS else 0.01
    )

    kept = []
    for obj, sample in zip(meshes, samples, strict=True):
        assert scenes.is_valid(obj.data)
        assert most_faces_on_an_edge(obj) <= 2
        kept += survivors(sample, triangles_of(obj))
    assert np.mean(kept) > 0.99

    shapes = list(map(shape_of, meshes))
    ops.repair_mesh()
    assert shapes == list(map(shape_of, meshes))
    assert not any(report["holes"] or report["flipped_faces"] for report in reports().values())


@corpus.every_model
def test_repair_mends_a_damaged_copy(path, show):
    """Of the faces away from borders, one in a hundred is deleted and one in twenty flipped."""
    meshes, views = distinct(corpus.opened(path)), [pictures.aim_camera(size=SIZE)]
    ops.repair_mesh()
    for obj in meshes:  # BMesh would scramble custom normals, which is no damage that anything can undo.
        with bpy.context.temp_override(object=obj):
            bpy.ops.mesh.customdata_custom_splitnormals_clear()
        obj.data.shade_flat()
    (sound,), borders, luck = culled(views), sum(scenes.borders(obj.data) for obj in meshes), random.Random(0)
    for obj in meshes:
        mesh = as_bmesh(obj)
        inner = [face for face in mesh.faces if not any(vertex.is_boundary for vertex in face.verts)]
        chosen = luck.sample(inner, -(-len(inner) // 17))
        bmesh.ops.reverse_faces(mesh, faces=chosen[len(chosen) // 6 :])
        bmesh.ops.delete(mesh, geom=chosen[: len(chosen) // 6], context="FACES")
        mesh.to_mesh(obj.data)
        obj.data.update()
    (damaged,), opened = culled(views), sum(scenes.borders(obj.data) for obj in meshes) - borders
    ops.repair_mesh()
    (mended,), left = culled(views), sum(scenes.borders(obj.data) for obj in meshes) - borders
    show(sound, damaged, mended, caption=f"{left} of {opened} edges left open")
    assert left <= (0.15 * opened if borders else 0)
    assert pictures.changed_share(sound, mended) <= 0.002 + pictures.changed_share(sound, damaged) / 4


@corpus.every_model
def test_closing_leaves_no_opening_and_nothing_inwards(path, show):
    meshes = distinct(corpus.opened(path))
    pictures.aim_camera(OUTSIDE[2], SIZE)
    before = pictures.clay()
    ops.close_mesh()
    show(before, pictures.clay())
    assert all(scenes.is_valid(obj.data) for obj in meshes)
    found = reports().values()
    left = {name: sum(report[name] for report in found) for name in ("holes", "openings", "inward_faces")}
    assert not any(left.values()), left
    for mesh in map(as_bmesh, meshes):
        assert all(edge.is_contiguous or len(edge.link_faces) < 2 for edge in mesh.edges)
        if all(edge.is_contiguous for edge in mesh.edges):
            assert mesh.calc_volume(signed=True) > -1e-4 * sum(face.calc_area() for face in mesh.faces) ** 1.5


@corpus.every_model
def test_a_solid_in_millimetres_is_turned_back(path):
    """Each file that is one closed shell is made 50 units long, and flipped."""
    obj, *others = corpus.opened(path)
    ops.repair_mesh()
    if others or path.parent.name == "scenes" or scenes.borders(obj.data):
        return
    bpy.data.batch_remove([*bpy.data.cameras, *bpy.data.lights])  # They would end up inside it.
    obj.scale *= 50 / max(obj.dimensions)
    obj.data.flip_normals()
    bpy.context.view_layer.update()
    ops.repair_mesh()
    assert as_bmesh(obj).calc_volume(signed=True) > 0


def uv_spans(data):
    """(faces,) the diagonal of each one's box in the first UV map."""
    uvs, starts = (
        scenes.column(data.uv_layers[0].uv, "vector", 2),
        scenes.column(data.polygons, "loop_start", 1, np.int32),
    )
    return np.linalg.norm(np.maximum.reduceat(uvs, starts) - np.minimum.reduceat(uvs, starts), axis=1)


@corpus.every_model
def test_the_dual_has_a_vertex_on_each_face_and_smears_no_texture(path, show):
    meshes = distinct(corpus.opened(path))
    pictures.aim_camera(size=2 * SIZE)
    before = pictures.photograph(2)
    centres = [scenes.column(obj.data.polygons, "center", 3) for obj in meshes]
    closed = [not scenes.borders(obj.data) and is_manifold(obj) for obj in meshes]
    counts = [(len(obj.data.polygons), len(obj.data.edges), len(obj.data.vertices)) for obj in meshes]
    spans = [uv_spans(obj.data).max() if obj.data.uv_layers else None for obj in meshes]
    ops.dual_mesh()
    show(before, pictures.photograph(2))
    for obj, middles, is_closed, swapped, span in zip(meshes, centres, closed, counts, spans, strict=True):
        data = obj.data
        assert scenes.is_valid(data)
        size = np.ptp(middles, axis=0).max() + np.abs(middles).max()
        np.testing.assert_allclose(scenes.positions(data)[: len(middles)], middles, atol=1e-4 * size)
        if is_closed:
            assert (len(data.vertices), len(data.edges), len(data.polygons)) == swapped
            assert not scenes.borders(data)
        if span is not None:  # A face of the dual lies within the faces round one vertex.
            assert uv_spans(data).max() <= 2 * span + 1e-4


@corpus.every_model
def test_averaged_normals_are_those_of_bmesh_where_the_surface_is_smooth(path, show):
    meshes = distinct(corpus.opened(path))
    pictures.aim_camera(size=2 * SIZE)
    before, shapes = pictures.clay(), list(map(shape_of, meshes))
    ops.average_normals()
    show(before, pictures.clay())
    assert shapes == list(map(shape_of, meshes))
    for obj in meshes:
        mesh, normals = as_bmesh(obj), scenes.normals(obj.data)
        sizes = scenes.column(obj.data.polygons, "loop_total", 1, np.int32)
        areas = np.repeat(scenes.column(obj.data.polygons, "area") / sizes, sizes)
        facing = (normals * np.repeat(scenes.column(obj.data.polygons, "normal", 3), sizes, axis=0)).sum(
            axis=1
        )
        assert areas[facing < 0].sum() < 1e-3 * areas.sum()

        # Welding a copy shows what the normals across seams should be. Two-sided faces would merge in it.
        points = scenes.positions(obj.data)
        faces = len(mesh.faces)
        bmesh.ops.remove_doubles(mesh, verts=mesh.verts, dist=1e-7 * np.ptp(points, axis=0).max())
        if len(mesh.faces) < faces:
            mesh = as_bmesh(obj)
        mesh.normal_update()
        for number, loop in enumerate(loop for face in mesh.faces for loop in face.loops):
            loop.index = number
        errors = [
            np.linalg.norm(normals[loop.index] - vertex.normal)
            for vertex in list(mesh.verts)[:: 1 + len(mesh.verts) // 2000]
            if vertex.is_manifold
            and all(face.calc_area() for face in vertex.link_faces)
            and all(edge.is_contiguous and edge.calc_face_angle() < radians(55) for edge in vertex.link_edges)
            for loop in vertex.link_loops
        ]
        assert np.count_nonzero(np.array(errors) > 0.03) <= 0.005 * len(errors), obj.name
