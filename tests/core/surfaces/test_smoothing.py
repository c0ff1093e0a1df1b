"""Make Smooth where other than four patches meet, judged by finite differences on geomdl's surfaces."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from geomdl import BSpline

from facetry.core import InputError
from facetry.core.mesh import Attribute, subdivide
from facetry.core.surfaces import bezier, cage_from_nets, nets_of, patch_surface
from facetry.core.surfaces.patches.editing import split_patches
from facetry.core.surfaces.patches.smoothing import make_smooth
from support import shapes
from support.cages import ell, patches_on, star
from support.checks import area_vectors, assert_valid, open_edges, radii, volume

ALONG, STEP = np.linspace(0.002, 0.998, 15), 1e-6
GRID = np.mgrid[0:1:9j, 0:1:9j].reshape(2, -1)


def creases(cage):
    """For each seam, by its middle: the widest angle in degrees between the normals on its two sides."""
    normals = defaultdict(list)
    for net in nets_of(cage):
        for turns in range(4):
            points, patch = np.rot90(net, turns), BSpline.Surface()
            if not np.ptp(points[0], axis=0).any():
                continue
            m, n = points.shape[:2]
            patch.degree_u, patch.degree_v = m - 1, n - 1
            patch.set_ctrlpts(points.reshape(-1, 3).tolist(), m, n)
            patch.knotvector_u, patch.knotvector_v = [0] * m + [1] * m, [0] * n + [1] * n
            on, inside, onward = (
                np.array(patch.evaluate_list([(u, t + v) for t in ALONG.tolist()]))
                for u, v in ((0, 0), (STEP, 0), (0, STEP))
            )
            normals[tuple(on[len(on) // 2].round(4) + 0)].append(np.cross(inside - on, onward - on))
    pairs = {key: (sides[0], sides[1][::-1]) for key, sides in normals.items() if len(sides) == 2}
    return {
        key: np.degrees(np.arctan2(radii(np.cross(a, b)), np.abs((a * b).sum(axis=1)))).max()
        for key, (a, b) in pairs.items()
    }


def everything(cage):
    return np.ones(len(cage.edges), bool)


def stretched(mesh, *factors):
    return replace(mesh, positions=mesh.positions * np.float32(factors))


CAGES = {
    "cube": lambda: subdivide(shapes.cube(), 3),
    "quadratic cube": lambda: patches_on(shapes.cube(), 2),
    "open box": lambda: patches_on(shapes.holed(shapes.cube(), 0)),
    "plank": lambda: patches_on(stretched(shapes.cube(), 10, 1, 0.1)),
    "five on a cone": lambda: star(5, lambda x, y: -0.6 * np.hypot(x, y)),
    "six on a saddle": lambda: star(6, lambda x, y: 0.4 * (x * x - y * y) + 0.2 * x**3),
    "L": lambda: patches_on(ell()),
    "crumpled L": lambda: shapes.jittered(patches_on(ell()), 0, 0.08),
    "triangles": lambda: patches_on(shapes.icosphere(0)),
}


@pytest.mark.parametrize(
    ("name", "continuity"), [*((name, "G1") for name in CAGES), ("L", "C1"), ("five on a cone", "C1")]
)
def test_no_crease_is_left_and_a_second_call_changes_nothing(name, continuity):
    cage = CAGES[name]()
    smooth = make_smooth(cage, everything(cage), continuity)
    angles = creases(smooth)
    assert len(angles) >= 5 and max(angles.values()) < 1
    assert open_edges(smooth) == open_edges(cage) and np.array_equal(smooth.edges, cage.edges)
    moves = bezier.patch_points(np.subtract(nets_of(smooth), nets_of(cage)), *GRID)
    assert np.linalg.norm(moves, axis=2).max() < 0.2 * np.linalg.norm(np.ptp(cage.positions, axis=0))
    assert np.array_equal(make_smooth(smooth, everything(smooth), continuity).positions, smooth.positions)


def test_a_cube_becomes_a_convex_ball_of_about_its_size():
    cage = CAGES["cube"]()
    smooth = make_smooth(cage, everything(cage))
    ball = patch_surface(smooth)
    assert np.ptp(radii(ball.positions)) < 0.05 and volume(ball) > 6 and "sharp_edge" not in ball.attributes
    assert bezier.patch_curvatures(nets_of(smooth), *GRID)[0].min() > 0


@pytest.mark.parametrize("cage", [star(5, lambda x, y: 0.3 * x), star(6, lambda x, y: 0.3 * x, kept=3)])
def test_a_flat_fan_is_smooth_already(cage):
    assert np.array_equal(make_smooth(cage, everything(cage)).positions, cage.positions)


def test_only_the_chosen_seams_are_smoothed():
    cage = CAGES["cube"]()
    x, y, _ = cage.positions.T
    smooth = make_smooth(cage, ((x == 1) & (y == 1))[cage.edges].all(axis=1))
    assert sorted(angle < 1 for angle in creases(smooth).values()) == [False] * 11 + [True]
    assert np.array_equal(smooth.positions[x + y < 1.1], cage.positions[x + y < 1.1])


@pytest.mark.parametrize("continuity", ["G1", "C1"])
def test_a_flat_border_stays_in_its_plane(continuity):
    box = patches_on(shapes.holed(shapes.cube(), 0))
    rim = np.unique(box.edges[box.edge_face_counts == 1])
    axis = np.ptp(box.positions[rim], axis=0).argmin()
    flared = replace(box, positions=box.positions * (1 + 0.3 * box.positions[:, [axis]]))
    smooth = make_smooth(flared, everything(flared), continuity)
    assert max(creases(smooth).values()) < 1
    np.testing.assert_allclose(smooth.positions[rim, axis], flared.positions[rim, axis], atol=1e-6)


def test_patches_are_split_where_they_must_be_and_keep_their_layers():
    cage = CAGES["five on a cone"]()
    cage = split_patches(cage, everything(cage), 0.03)
    layers = {
        "uv": Attribute("CORNER", "FLOAT2", cage.positions[cage.corner_verts, :2]),
        "rim": Attribute("EDGE", "BOOLEAN", cage.edge_face_counts == 1),
    }
    cage = replace(cage.with_attributes(layers), shape_keys={"up": cage.positions + np.float32((0, 0, 1))})
    smooth = make_smooth(cage, everything(cage), "C1")
    assert_valid(smooth)
    assert len(nets_of(smooth)) > len(nets_of(cage)) and max(creases(smooth).values()) < 1
    assert smooth.attributes.keys() == cage.attributes.keys() - {"facetry_uv_square"}
    assert np.array_equal(smooth.attributes["rim"].values, smooth.edge_face_counts == 1)
    np.testing.assert_allclose(smooth.shape_keys["up"] - (0, 0, 1), smooth.positions, atol=1e-5)
    uvs = np.pad(smooth.attributes["uv"].values, ((0, 0), (0, 1))).reshape(-1, 4, 3)
    areas = np.cross(uvs[:, 2] - uvs[:, 0], uvs[:, 3] - uvs[:, 1])[:, 2] / 2
    assert np.abs(areas).sum() == pytest.approx(np.abs(area_vectors(cage)[:, 2]).sum(), rel=1e-4)
    assert np.array_equal(make_smooth(smooth, everything(smooth), "C1").positions, smooth.positions)


def test_two_patches_round_a_vertex_are_refused():
    net = np.stack([*np.mgrid[:4, :4], np.pad(np.ones((2, 2)), 1)], axis=-1)
    pillow = cage_from_nets([net, net * (1, 1, -1)])
    with pytest.raises(InputError, match="Only two patches meet") as raised:
        make_smooth(pillow, everything(pillow))
    assert len(raised.value.elements) == 12
