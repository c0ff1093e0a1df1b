"""Curves and patches, with geomdl as the judge."""

import numpy as np
import pytest
from geomdl import BSpline
from hypothesis import given
from hypothesis import strategies as st

from facetry.core import InputError
from facetry.core.surfaces import bezier, splines

T = np.linspace(0, 1, 7)
seeds, degrees = st.integers(0, 10**6), st.integers(1, 6)


def judged_curve(control, degree, knots=None):
    curve = BSpline.Curve(normalize_kv=False)
    curve.degree, curve.ctrlpts = degree, control.tolist()
    curve.knotvector = knots or [0] * (degree + 1) + [1] * (degree + 1)
    return curve


@given(seeds, degrees)
def test_curves(seed, degree):
    control = np.random.default_rng(seed).normal(size=(3, degree + 1, 3))
    point, first, second = np.array([judged_curve(control[1], degree).derivatives(t, 2) for t in T]).swapaxes(
        0, 1
    )
    np.testing.assert_allclose(bezier.points(control, T)[1], point, atol=1e-12)
    np.testing.assert_allclose(bezier.points(bezier.derivative(control), T)[1], first, atol=1e-11)
    expected = np.linalg.norm(np.cross(first, second), axis=1) / np.linalg.norm(first, axis=1) ** 3
    np.testing.assert_allclose(bezier.curvature(control, T)[1], expected, atol=1e-9)


def test_a_parabola_bends_towards_its_focus():
    parabola = bezier.from_power([(0, 0), (1, 0), (0, 1)])
    assert bezier.curvature(parabola, 0) == pytest.approx(2) and bezier.normals(parabola, 0).tolist() == [
        [0, 1]
    ]


@given(seeds, degrees, degrees)
def test_patches(seed, m, n):
    nets = np.random.default_rng(seed).normal(size=(2, m + 1, n + 1, 3))
    surface = BSpline.Surface()
    surface.degree_u, surface.degree_v = m, n
    surface.set_ctrlpts(nets[1].reshape(-1, 3).tolist(), m + 1, n + 1)
    surface.knotvector_u, surface.knotvector_v = ([0] * (d + 1) + [1] * (d + 1) for d in (m, n))
    table = np.array([surface.derivatives(u, v, 1) for u, v in zip(T, T[::-1] ** 2, strict=True)])
    normals = np.cross(table[:, 1, 0], table[:, 0, 1])
    np.testing.assert_allclose(bezier.patch_points(nets, T, T[::-1] ** 2)[1], table[:, 0, 0], atol=1e-12)
    found = bezier.patch_normals(nets, T, T[::-1] ** 2)[1]
    np.testing.assert_allclose(found, normals / np.linalg.norm(normals, axis=1)[:, None], atol=1e-9)


def test_the_curvatures_of_a_paraboloid():
    power = np.zeros((3, 3, 3))
    power[1, 0, 0] = power[0, 1, 1] = 1
    power[2, 0, 2], power[0, 2, 2] = 1, 3  # z = x^2 + 3 y^2
    net = bezier.from_power(bezier.from_power(power, -3), -2)
    np.testing.assert_allclose(bezier.patch_curvatures(net, 0, 0), [[12], [4]])


def test_the_normal_at_a_collapsed_edge_is_its_limit():
    cone = np.array([[(0, 0, 1), (0, 0, 1)], [(1, 0, 0), (0, 1, 0)]])
    np.testing.assert_allclose(bezier.patch_normals(cone, 0, T), np.full((7, 3), 3**-0.5), atol=1e-6)


@given(seeds, degrees, st.floats(0.1, 0.9), st.sampled_from([-2, -3]))
def test_splitting_elevating_and_power_form_keep_the_shape(seed, degree, t, axis):
    net = np.random.default_rng(seed).normal(size=(degree + 1, degree + 1, 3))
    before, after = bezier.split(net, t, axis)
    np.testing.assert_allclose(bezier.points(before, T, axis), bezier.points(net, t * T, axis), atol=1e-12)
    np.testing.assert_allclose(
        bezier.points(after, T, axis), bezier.points(net, t + (1 - t) * T, axis), atol=1e-12
    )
    np.testing.assert_allclose(
        bezier.points(bezier.elevate(net, 2, axis), T, axis), bezier.points(net, T, axis), atol=1e-12
    )
    power = bezier.to_power(net, axis)
    np.testing.assert_allclose(
        bezier.apply_matrix(T[:, None] ** np.arange(degree + 1), power, axis),
        bezier.points(net, T, axis),
        atol=1e-10,
    )
    np.testing.assert_allclose(bezier.from_power(power, axis), net, atol=1e-10)


@given(seeds, st.integers(4, 9), st.sampled_from(["OPEN", "CLAMPED", "CLOSED"]))
def test_b_splines(seed, count, ends):
    control = np.random.default_rng(seed).normal(size=(2, count, 3))
    judged = control[1, np.arange(-1, count + 2) % count] if ends == "CLOSED" else control[1]
    segments = len(judged) - 3
    knots = np.arange(-3, segments + 4) / segments
    curve = judged_curve(judged, 3, list(knots.clip(0, 1) if ends == "CLAMPED" else knots))
    expected = np.array([curve.derivatives(t, 2) for t in T])
    for order in range(3):
        np.testing.assert_allclose(splines.points(control, T, ends, order)[1], expected[:, order], atol=1e-8)
    np.testing.assert_allclose(
        splines.from_bezier(splines.to_bezier(control, ends), ends), control, atol=1e-9
    )


@given(seeds, st.integers(3, 12), st.booleans())
def test_a_curve_through_points_is_c2(seed, count, closed):
    knots = np.random.default_rng(seed).normal(size=(count, 3))
    chain = splines.through(knots, closed)
    assert np.array_equal(chain[:, 0], knots[: len(chain)])
    for _ in range(3):
        np.testing.assert_allclose(
            np.roll(chain[:, -1], 1, axis=0)[1 - closed :], chain[1 - closed :, 0], atol=1e-9
        )
        chain = bezier.derivative(chain)


@given(seeds, st.booleans())
def test_smoothed_handles_are_in_line_and_smooth_ones_stay(seed, equal):
    left, knots, right = np.random.default_rng(seed).normal(size=(3, 20, 3))
    a, b = splines.smooth_handles(left, knots, right, equal)
    np.testing.assert_allclose(np.cross(knots - a, b - knots), 0, atol=1e-9)
    assert (((knots - a) * (b - knots)).sum(axis=1) > 0).all()
    np.testing.assert_allclose(splines.smooth_handles(a, knots, b, equal), (a, b), atol=1e-9)


def test_too_few_points_are_refused():
    with pytest.raises(InputError, match="needs 4 points, and this has 3"):
        splines.to_bezier(np.eye(3))


@pytest.mark.parametrize("closed", [False, True])
def test_a_chain_comes_back_from_its_knots(closed):
    chain = splines.through(np.random.default_rng(0).random((5, 3)), closed)
    assert np.allclose(splines.chain_of(splines.knots_of(chain, closed), closed), chain)
