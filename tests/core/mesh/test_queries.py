from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facetry.core import InputError, LimitError
from facetry.core.mesh import Attribute, Mesh, MeshBVH, closest_point, raycast, sample_surface, subdivide
from facetry.core.mesh.triangulation import loop_triangles
from support.data import public_file
from support.shapes import cube, grid, icosphere, jittered, joined, soup, tangle, torus, with_weights

TRIANGLE = Mesh.from_faces([(0, 0, 0), (4, 0, 0), (0, 4, 0)], [[0, 1, 2]])
ELL = Mesh.from_faces([(2, 1, 0), (1, 1, 0), (1, 2, 0), (0, 2, 0), (0, 0, 0), (2, 0, 0)], [range(6)])
DOWN = (0, 0, -1)
SEEDS = st.integers(0, 10**6)


def close(found, expected, within=1e-9):
    np.testing.assert_allclose(found, expected, rtol=0, atol=within)


def moved(mesh, scale=1.0, by=0.0):
    return replace(mesh, positions=np.float32(mesh.positions.astype(float) * scale + by))


def corners_of(mesh):
    return mesh.positions[mesh.corner_verts[loop_triangles(mesh)]].astype(float).transpose(1, 0, 2)


def every_ray(mesh, origins, directions):
    """The first distance, from a linear solve for every ray and triangle."""
    a, b, c = corners_of(mesh)
    units = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    columns = np.stack(np.broadcast_arrays(b - a, c - a, -units[:, None]), axis=-1)
    is_flat = np.abs(np.linalg.det(columns)) < 1e-13
    columns[is_flat] = np.eye(3)
    u, v, t = np.moveaxis(np.linalg.solve(columns, (origins[:, None] - a)[..., None])[..., 0], -1, 0)
    return np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (t >= 0) & ~is_flat, t, np.inf).min(axis=1)


def every_distance(mesh, points):
    """The least distance to any side, or to any plane from over its triangle."""
    a, b, c = corners_of(mesh)
    normals, points = np.cross(b - a, c - a), points[:, None]
    is_over, distances = normals.any(axis=1), []
    for start, stop in (a, b), (b, c), (c, a):
        side, offset = stop - start, points - start
        t = np.clip((offset * side).sum(-1) / np.maximum((side * side).sum(-1), 1e-300), 0, 1)
        distances.append(np.linalg.norm(offset - t[..., None] * side, axis=-1))
        is_over = is_over & ((np.cross(side, offset) * normals).sum(-1) >= 0)
    heights = np.abs(((points - a) * normals).sum(-1)) / np.maximum(np.linalg.norm(normals, axis=1), 1e-300)
    return np.min([*distances, np.where(is_over, heights, np.inf)], axis=(0, 2))


def assert_consistent(mesh, found):
    hit = found.face >= 0
    corners, weights = found.corners[hit], found.weights[hit]
    assert (mesh.corner_faces[corners] == found.face[hit, None]).all() and (weights >= 0).all()
    close(weights.sum(axis=1), 1)
    close(found.interpolate(mesh, mesh.positions.astype(float)), found.position)


def some_mesh(seed):
    return [tangle(seed), jittered(torus(), seed), jittered(icosphere(2), seed, 0.01)][seed % 3]


def test_a_ray_down_onto_a_triangle():
    hits = raycast(TRIANGLE, [(1, 2, 3), (3, 3, 3), (1, 2, -3)], (0, 0, -10))
    assert hits.hit.tolist() == [True, False, False] and hits.face.tolist() == [0, -1, -1]
    assert hits.corners.tolist() == [[0, 1, 2], [-1] * 3, [-1] * 3]
    close(hits.distance, [3, np.inf, np.inf])
    close(hits.position, [(1, 2, 0), (0, 0, 0), (0, 0, 0)])
    close(hits.normal, [(0, 0, 1), (0, 0, 0), (0, 0, 0)])
    close(hits.weights, [(0.25, 0.25, 0.5), (0, 0, 0), (0, 0, 0)])


def test_a_ray_hits_the_first_face_from_either_side():
    hits = raycast(cube(), [(0.2, 0.3, 5), (0.2, 0.3, 0), (0.2, 0.3, 1)], DOWN)
    assert hits.face.tolist() == [5, 4, 5]
    close(hits.distance, [4, 1, 0])
    close(hits.normal[:, 2], [1, -1, 1])


def test_max_distance_is_inclusive_and_can_differ_by_query():
    limits = [3.999, 4, np.inf, 0]
    assert raycast(cube(), [(0, 0, 5)] * 4, (0, 0, -7), limits).hit.tolist() == [False, True, True, False]
    assert closest_point(cube(), [(0, 0, 5)] * 4, limits).hit.tolist() == [False, True, True, False]


def test_the_notch_of_a_concave_face_is_empty():
    assert raycast(ELL, [(1.4, 1.4, 1), (0.5, 1.5, 1)], DOWN).hit.tolist() == [False, True]
    close(closest_point(ELL, (1.25, 1.5, 0)).position, [(1, 1.5, 0)])
    assert sample_surface(ELL, 1000).position[:, :2].min(axis=1).max() <= 1


def test_the_closest_point_in_each_region_round_a_triangle():
    points = [(1, 1, 2), (-3, -4, 0), (6, -1, 0), (-1, 6, 0), (1, -2, 0), (-2, 3, 0), (3, 3, 1)]
    found = closest_point(TRIANGLE, points)
    close(found.position, [(1, 1, 0), (0, 0, 0), (4, 0, 0), (0, 4, 0), (1, 0, 0), (0, 3, 0), (2, 2, 0)])
    close(found.distance**2, [4, 25, 5, 5, 4, 4, 3])


def test_faces_with_no_area_are_near_but_never_hit():
    mesh = Mesh.from_faces([(0, 0, 0), (1, 1, 0), (2, 2, 0), *[(9, 0, 0)] * 3], [[0, 1, 2], [3, 4, 5]])
    found = closest_point(mesh, [(2, 1, 0), (9, 0, 2)])
    close(found.position, [(1.5, 1.5, 0), (9, 0, 0)])
    assert not found.normal.any() and not raycast(mesh, [(1, 1, 1), (9, 0, 1)], DOWN).hit.any()
    close(closest_point(moved(mesh, 0), (3, 4, 0)).distance, [5])


def test_directions_of_any_length_but_zero():
    hits = raycast(cube(), (0, 0, 0), [(0, 0, 0), (0, 0, 1e-320), (3e38, 0, 0)])
    close(hits.distance, [np.inf, 1, 1])


def test_no_faces_and_no_queries():
    for empty in Mesh.from_faces([], []), Mesh.from_faces(np.eye(3), [], [(0, 1)]):
        for found in raycast(empty, (0, 0, 1), DOWN), closest_point(empty, (0, 0, 1)):
            assert found.hit.tolist() == [False] and not found.interpolate(empty, empty.positions).any()
        assert sample_surface(empty, 0).position.shape == (0, 3)
    for found in raycast(cube(), np.zeros((0, 3)), DOWN), closest_point(cube(), []):
        assert found.distance.shape == (0,) and found.weights.shape == (0, 3)


@given(SEEDS, st.sampled_from([1, 40, 600]))
def test_rays_agree_with_trying_every_triangle(seed, count):
    mesh, (origins, directions) = some_mesh(seed), np.random.default_rng(seed).normal(size=(2, count, 3))
    hits = raycast(mesh, origins, directions)
    close(hits.distance, every_ray(mesh, origins, directions))
    close(np.linalg.norm(hits.position - origins, axis=1)[hits.hit], hits.distance[hits.hit])
    assert_consistent(mesh, hits)


@given(SEEDS, st.sampled_from([1, 40, 600]), st.sampled_from([0.01, 1, 5, 30, 1e4]))
def test_closest_points_agree_with_trying_every_triangle(seed, count, spread):
    mesh, points = some_mesh(seed), np.random.default_rng(seed).normal(0, spread, (count, 3))
    bvh, expected = MeshBVH(mesh), every_distance(mesh, points)
    found = bvh.closest_point(points)
    close(found.distance, expected)
    close(np.linalg.norm(found.position - points, axis=1), expected)
    assert_consistent(mesh, found)
    limit = np.median(expected) + 1e-8
    assert (bvh.closest_point(points, limit).hit == (expected <= limit)).all()


@pytest.mark.parametrize("scale, by", [(1, 0), (1, 1e4), (1e-20, 0), (1e20, 1e22)])
@pytest.mark.parametrize("split", [False, True])
def test_no_ray_slips_through_a_vertex_or_an_edge(scale, by, split):
    mesh = moved(jittered(icosphere(3), 0, 0.005), scale, by)
    points = mesh.positions.astype(float)
    targets = np.concatenate([points, *(np.average(points[mesh.edges], 1, (1, w)) for w in (1, 0.37))])
    bvh = MeshBVH(soup(mesh) if split else mesh)
    for origins in by + scale * np.array([0.1, 0.2, -0.1]), by + 3 * (targets - by):
        close(bvh.raycast(origins, targets - origins).position / scale, targets / scale)


def test_rays_along_the_walls_of_boxes_and_at_the_rim_hit():
    mesh = grid(20, 20)
    close(raycast(mesh, mesh.positions + np.array([0, 0, 2]), DOWN).distance, 2)
    close(raycast(subdivide(cube(), 8), [(1, 0.25, 3), (1, 1, 3)], DOWN).distance, 2)


def test_a_ray_in_the_plane_of_slanted_faces_passes_them():
    flat = grid(8, 8)
    slanted = replace(flat, positions=np.float32(flat.positions @ [(1, 0, 1), (0, 1, 2), (0, 0, 0)]))
    origins, directions = np.random.default_rng(0).integers(-9, 9, (2, 500, 2)) @ [(1, 0, 1), (0, 1, 2)]
    assert not raycast(slanted, origins, directions).hit.any()


@pytest.mark.parametrize("far", [1e3, 1e9, 1e30])
def test_queries_from_far_outside(far):
    bvh = MeshBVH(subdivide(cube(), 16))
    hits, found = bvh.raycast((0.3, 0.4, far), DOWN), bvh.closest_point((far, -2 * far, far))
    close(hits.position, [(0.3, 0.4, 1)])
    close(found.position, [(1, -1, 1)], 1e-6)
    np.testing.assert_allclose([*hits.distance, *found.distance], [far - 1, 6**0.5 * (far - 2 / 3)], 1e-6)
    assert not raycast(moved(cube(), 1e-20), (0, 0, far), DOWN, max_distance=1).hit.any()


def test_a_small_part_beside_a_vast_one_and_a_stray_vertex():
    part = moved(icosphere(2), 1e-3)
    stray = Mesh.from_faces([(3e38, 0, 0)], [])
    bvh = MeshBVH(joined(part, moved(grid(1, 1), 1e4, (0, 0, -50)), stray))
    points, directions = np.random.default_rng(0).normal(0, 2e-4, (2, 300, 3))
    close(bvh.raycast(points, directions).distance, raycast(part, points, directions).distance, 1e-8)
    close(bvh.closest_point(points).distance, every_distance(part, points))


def test_an_answer_does_not_depend_on_the_rest_of_the_batch():
    bvh = MeshBVH(joined(*[subdivide(cube(), 4)] * 2))  # Every answer is a tie.
    points, directions = np.random.default_rng(0).integers(-8, 9, (2, 40_000, 3)) / 4
    for query, columns in (bvh.raycast, (points, directions)), (bvh.closest_point, (points,)):
        together, few = query(*columns), query(*(column[::401] for column in columns))
        assert (together.corners[::401] == few.corners).all() and together.face.max() < 96


def test_points_that_are_equally_near_to_every_face():
    mesh = icosphere(4)
    points = np.random.default_rng(0).normal(0, 1e-6, (80, 3))
    close(closest_point(mesh, points).distance, every_distance(mesh, points))


def test_interpolating_each_kind_of_layer():
    mesh = with_weights(TRIANGLE, heat=[0, 1, 0.5]).with_attributes(
        {
            "uv": Attribute("CORNER", "FLOAT2", np.float32([(0, 0), (1, 0), (0, 1)])),
            "id": Attribute("POINT", "INT", np.int32([7, 8, 9])),
            "tone": Attribute("FACE", "FLOAT", np.float32([0.75])),
        }
    )
    hits = raycast(mesh, [(1, 2, 1), (9, 9, 1)], DOWN)
    found = [hits.interpolate(mesh, name).tolist() for name in ("uv", "id", "tone", "heat")]
    assert found == [[[0.25, 0.5], [0, 0]], [9, 0], [0.75, 0], [0.5, 0]]


def test_samples_are_uniform_by_area():
    mesh = joined(grid(1, 1), moved(grid(2, 2), 1, (1, 0, 0)), moved(TRIANGLE, 0))
    points = sample_surface(mesh, 50_000)
    assert_consistent(mesh, points)
    counts = np.histogram2d(*points.position.T[:2], bins=(12, 8), range=((0, 3), (0, 2)))[0]
    assert np.count_nonzero(counts) == 80 and points.face.max() == 4 and (points.normal == (0, 0, 1)).all()
    assert ((counts[counts > 0] - 625) ** 2 / 625).sum() < 125  # Chi-squared, at one in a thousand.


def test_samples_of_a_large_mesh_keep_their_order():
    mesh = grid(160, 160)
    many, few = sample_surface(mesh, 5000), sample_surface(mesh, 50)
    assert (many.face[:50] == few.face).all()
    close(many.position[:1000].mean(axis=0), (80, 80, 0), 5)


def test_density_by_vertex_group_array_or_face():
    mesh = with_weights(grid(1, 1), ramp=[0, 1, 0, 1])
    points = sample_surface(mesh, 40_000, density="ramp")
    close(points.position.mean(axis=0), (2 / 3, 1 / 2, 0), 0.005)
    assert (sample_surface(mesh, 99, density=[0, 1e308, 0, 1e308]).position == points.position[:99]).all()
    faces = sample_surface(grid(3, 1), 40_000, density=Attribute("FACE", "INT", np.array([0, 1, 3]))).face
    assert faces.min() == 1 and abs((faces == 2).mean() - 0.75) < 0.01


def test_more_samples_keep_the_earlier_ones_and_seeds_differ():
    many, few, other = (sample_surface(torus(), *given) for given in ((40_000, 5), (17_000, 5), (17_000, -6)))
    assert len(many.face) == 40_000 and (many.position[:17_000] == few.position).all()
    assert (few.position != other.position).any(axis=1).all()


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda: raycast(cube(), np.zeros((3, 2)), DOWN), r"origins must have the shape .* not \(3, 2\)"),
        (lambda: raycast(cube(), np.zeros((2, 3)), np.ones((5, 3))), "2 origins and 5 directions"),
        (lambda: raycast(cube(), DOWN, [DOWN, (0, np.nan, 0)]), "Row 1 of the directions .* NaN"),
        (lambda: raycast(cube(), DOWN, DOWN, np.nan), "max_distance is negative or NaN"),
        (lambda: closest_point(cube(), DOWN, -1), "max_distance is negative or NaN"),
        (lambda: closest_point(cube(), DOWN, [1, 2]), r"max_distance .* shape \(1,\)"),
        (lambda: closest_point(cube(), (np.inf, 0, 0)), "Row 0 of the points .* infinite"),
        (lambda: closest_point(cube(), (1e200, 0, 0)), "too large"),
        (lambda: closest_point(cube(), [DOWN, (1, 2)]), "one length"),
        (lambda: closest_point(cube(), None), "real numbers"),
        (lambda: MeshBVH(moved(cube(), np.nan)), "Vertex 0 has a NaN"),
        (lambda: sample_surface(cube(), -1), "count"),
        (lambda: sample_surface(cube(), 2.5), "count"),
        (lambda: sample_surface(cube(), 1, seed=2**70), "seed"),
        (lambda: sample_surface(moved(cube(), 0), 1), "no area"),
        (lambda: sample_surface(Mesh.from_faces([], []), 1), "no area"),
        (lambda: sample_surface(cube(), 1, density=np.zeros(8)), "density is zero"),
        (lambda: sample_surface(cube(), 1, density=np.ones(6)), "needs 8 on the POINT"),
        (lambda: sample_surface(cube(), 1, density=np.ones((8, 3))), "one number for each"),
        (lambda: sample_surface(TRIANGLE, 1, density=[1, np.nan, 1]), "nan at element 1"),
        (lambda: sample_surface(TRIANGLE, 1, density=[1, 1, -2]), "-2.0 at element 2"),
        (lambda: sample_surface(cube(), 1, density="moss"), "no attribute or vertex group 'moss'"),
        (lambda: sample_surface(cube(), 1, density=Attribute("EDGE", "FLOAT", np.ones(12))), "EDGE"),
    ],
)
def test_bad_input_is_refused_by_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_too_many_samples_are_refused_before_they_are_allocated():
    with pytest.raises(LimitError, match="ask for fewer"):
        sample_surface(cube(), 10**12)


def read_obj(name):
    lines = [line.split() for line in public_file(name).read_text(errors="replace").splitlines()]
    points = [[float(word) for word in words[1:4]] for words in lines if words[:1] == ["v"]]
    faces = [[int(word.split("/")[0]) - 1 for word in words[1:]] for words in lines if words[:1] == ["f"]]
    return Mesh.from_faces(points, faces)


@pytest.mark.parametrize(
    "name", ["spot_control_mesh.obj", "beetle.obj", "teapot.obj", "fandisk.obj", "stanford-bunny.obj"]
)
def test_blenders_tree_agrees_on_real_models(name):
    pytest.importorskip("bpy")
    from mathutils.bvhtree import BVHTree

    mesh, random = read_obj(name), np.random.default_rng(0)
    triangles = loop_triangles(mesh)
    judge = BVHTree.FromPolygons(mesh.positions.tolist(), mesh.corner_verts[triangles].tolist())
    low, high = mesh.positions.min(axis=0), mesh.positions.max(axis=0)
    points = random.uniform(1.2 * low - 0.2 * high, 1.2 * high - 0.2 * low, (3000, 3)).astype(np.float32)
    directions = random.uniform(low, high, (3000, 3)) - points
    bvh, within = MeshBVH(mesh), 1e-4 * (high - low).max()

    hits, theirs = bvh.raycast(points, directions), list(map(judge.ray_cast, points, directions))
    assert hits.hit.tolist() == [found[0] is not None for found in theirs] and hits.hit.sum() > 500
    positions, normals, indices, distances = zip(*(found for found in theirs if found[0]), strict=True)
    close(hits.position[hits.hit], positions, within)
    close(hits.distance[hits.hit], distances, within)
    close(hits.normal[hits.hit], normals, 1e-3)
    assert (hits.face[hits.hit] == mesh.corner_faces[triangles[list(indices), 0]]).all()

    close(bvh.closest_point(points).distance, [judge.find_nearest(point)[3] for point in points], within)
    assert max(judge.find_nearest(point)[3] for point in sample_surface(mesh, 500).position) < within
