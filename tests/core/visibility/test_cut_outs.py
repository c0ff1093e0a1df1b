"""Faces that alpha cuts out."""

import numpy as np
import pytest

from facetry.core.errors import LimitError
from facetry.core.jobs import finish
from facetry.core.mesh import Attribute, subdivide
from facetry.core.scene import Model, Scenery, View
from facetry.core.settings.visibility import SheetSettings
from facetry.core.shading import Paint
from facetry.core.shading.expressions import apply, attribute
from facetry.core.space import Camera
from facetry.core.visibility import draw_sheet
from facetry.core.visibility.alpha_test import alpha_tested_job
from facetry.core.visibility.contours import filled, lattice, outlines
from facetry.core.visibility.cut_outs import cut_out_job
from support import shapes
from support.sights import SQUARE, placed


def mapped(mesh):
    return mesh.with_attributes({"uv": Attribute("CORNER", "FLOAT2", mesh.positions[mesh.corner_verts, :2])})


def alpha(function):
    return Paint(transparency=apply(lambda uv: 1 - function(uv[:, :1], uv[:, 1:2]), attribute("uv")[0]))


RING = alpha(lambda u, v: (0.5 + 20 * (0.2 - np.abs(np.hypot(u, v) - 0.6))).clip(0, 1))
"""Solid between the radii 0.4 and 0.8."""


def cut(scenery, paint, pixels=400, **options):
    view = View(scenery, Camera.orthographic(scenery.points, (0, 0, 1)), (pixels, pixels))
    return finish(cut_out_job(view, [paint], 1, **options))


@pytest.mark.parametrize("tolerance", [1e-9, 0.8 / 64])
def test_pieces_tile_what_is_positive(tolerance):
    waves = np.random.default_rng(0).normal(size=(40, 2, 6)) * 12
    values = np.sin(lattice(64)[0] @ waves + np.arange(6)).sum(axis=2) + np.linspace(-3, 3, 40)[:, None]
    bounds, rim, rim_owners = outlines(values, 64)
    points, owners, pieces = filled(bounds, rim, rim_owners, tolerance)
    areas = np.linalg.det(points[pieces[:, 1:]] - points[pieces[:, :1]])
    shares = np.bincount(owners[pieces[:, 0]], areas, 40)
    assert (areas > 0).all() and shares == pytest.approx((values > 0).mean(axis=1), abs=0.04)
    sides = np.stack([pieces, np.roll(pieces, 1, axis=1)], axis=2).reshape(-1, 2)
    assert len(np.unique(sides, axis=0)) == len(sides)  # None lies on another.


@pytest.mark.parametrize("cuts", [1, 3, 10])
def test_a_ring_is_drawn_as_two_circles_however_its_card_is_divided(cuts):
    card = Model.of(mapped(shapes.jittered(subdivide(SQUARE, cuts), 0, 0.02)))
    sheet = draw_sheet(Scenery([card]), SheetSettings(view="TOP", fills=True, shades=1), paints=[RING])
    radii = np.linalg.norm(sheet.visible.points - sheet.visible.points.mean(axis=0), axis=1)
    assert len(sheet.visible) == 2 and sheet.visible.is_closed.all() and len(sheet.fills[0][1]) == 2
    assert sheet.visible.arc_lengths[-1] == pytest.approx(2 * np.pi * 1.2 * 95, rel=0.04) and radii.max() < 90


def test_instances_and_mirror_images_are_cut_alike_and_keep_their_facing():
    scenery = Scenery([Model.of(mapped(SQUARE), np.array([placed(scale=(-1, 1, 1)), placed((2, 0, 0))]))])
    result, sources = cut(scenery, RING)
    assert np.bincount(sources, result.areas) == pytest.approx([0.24 * np.pi] * 4, rel=0.02)
    assert np.array_equal(result.owners, scenery.owners[sources]) and (result.planes[:, 2] > 0.99).all()


def test_what_is_opaque_or_evenly_tinted_is_left_whole():
    scenery = Scenery([Model.of(mapped(SQUARE))])
    assert cut(scenery, Paint(transparency=(0.7,)))[0] is scenery
    for level in 1, 0.3, 0.01:
        assert cut(scenery, alpha(lambda u, v, level=level: level * (0.9 + 0.1 * u)))[0].areas.sum() == 4


LACE = alpha(lambda u, v: 0.5 + np.sin(97 * u) * np.sin(89 * v) / 2)


def stack(count):
    return Model.of(mapped(SQUARE), np.array([placed((0, 0, z / count)) for z in range(count)]))


def test_too_many_intricate_cards_are_refused_and_never_drawn_whole():
    with pytest.raises(LimitError, match="turn off Cut-Outs"):
        cut(Scenery([stack(300)]), LACE, 200)
    whole = draw_sheet(Scenery([stack(300)]), SheetSettings(view="TOP", cut_outs=False), paints=[LACE])
    assert len(whole.visible) == 1


def test_many_cards_behind_a_wall_are_not_traced():
    wall = Model.of(SQUARE, placed((0, 0, 2), scale=(1.1, 1.1, 1)), material=1)
    scenery = Scenery([stack(300), wall, Model.of(mapped(SQUARE), placed((0, 0, 3)))])
    view = View(scenery, Camera.orthographic(scenery.points, (0, 0, 1)), (200, 200))
    result, sources = finish(cut_out_job(view, [LACE, Paint()], 1, keeps_hidden=False))
    assert sources.min() == 600 and result.areas[sources >= 602].sum() == pytest.approx(2, rel=0.25)


def test_a_far_instance_is_traced_less_closely_than_a_near_one():
    scenery = Scenery([Model.of(mapped(SQUARE), np.array([placed(), placed((2, 0, 0), scale=(0.1,) * 3)]))])
    near, far = np.bincount(cut(scenery, RING)[1] // 2)
    assert 2 < far < near / 2


@pytest.mark.parametrize("pixels", [1, 2, 4, 8])
def test_a_card_too_small_to_trace_keeps_its_coverage(pixels):
    leaves = alpha(lambda u, v: 1.0 * (np.sin(23 * u) * np.sin(19 * v) > 0.4))
    u, v = np.meshgrid(*[np.linspace(-1, 1, 300)] * 2)
    expected = 4 * np.mean(np.sin(23 * u) * np.sin(19 * v) > 0.4)
    assert cut(Scenery([Model.of(mapped(SQUARE))]), leaves, pixels)[0].areas.sum() == pytest.approx(
        expected, rel=0.4
    )


def test_a_z_buffer_shows_what_is_behind_the_holes():
    scenery = Scenery([Model.of(mapped(SQUARE), placed((0, 0, 1))), Model.of(SQUARE, material=1)])
    view = View(scenery, Camera.orthographic(scenery.points, (0, 0, 1)), (100, 100))
    shown = finish(alpha_tested_job(view, [RING, Paint()])).triangles
    row, column = np.nonzero(shown >= 0)
    radii = np.hypot(*view.in_scene(np.column_stack([column + 0.5, row + 0.5, 0 * row]))[:, :2].T)
    is_clear_cut = np.abs(np.abs(radii - 0.6) - 0.2) > 0.002
    assert np.array_equal((shown[row, column] < 2)[is_clear_cut], (np.abs(radii - 0.6) < 0.2)[is_clear_cut])


def test_the_far_edge_of_a_repeating_texture_leaves_no_strip():
    result, _ = cut(Scenery([Model.of(mapped(SQUARE))]), alpha(lambda u, v: 1.0 * ((u + 1) % 2 < 1)))
    assert result.points[:, 0].max() == pytest.approx(0, abs=0.01)
