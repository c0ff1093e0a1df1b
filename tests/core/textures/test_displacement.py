from dataclasses import replace

import numpy as np
import pytest

from facetry.core.mesh import Mesh
from facetry.core.textures import DisplaceSettings, displace
from support import shapes
from support.checks import area_vectors, assert_valid, open_edges, radii, volume


def test_a_thin_plate_bends_and_keeps_its_thickness():
    sheet = shapes.grid(40, 40)
    plate = shapes.joined(
        replace(sheet, positions=sheet.positions + np.float32([0, 0, 0.02])), shapes.flipped(sheet)
    )
    top, bottom = displace(plate).positions[: 2 * 41**2, 2].reshape(2, -1)
    assert np.ptp(top) > 0.05 and np.abs(top - bottom - 0.02).max() < 0.01


def test_a_thin_hoop_is_not_blown_up_or_turned_inside_out():
    hoop = shapes.torus(0.005, 48)
    assert volume(displace(hoop)) == pytest.approx(volume(hoop), rel=0.15)


def test_a_flat_sheet_moves_along_its_normal_at_any_height():
    settings = DisplaceSettings(detail="UNIFORM", scale=1)
    automatic, given = (displace(shapes.grid(), replace(settings, height=h)).positions for h in (0, 0.14))
    np.testing.assert_allclose(automatic, given, atol=1e-6)


def test_a_ball_gets_its_whole_relief():
    settings = DisplaceSettings(detail="UNIFORM", segments=1, scale=0.7)
    automatic, given = (
        displace(shapes.icosphere(3), replace(settings, height=h)).positions for h in (0, 0.098)
    )
    assert radii(automatic - given).max() < 0.1 * np.ptp(radii(given))


@pytest.mark.parametrize("base", ["FLAT", "NPATCH"])
@pytest.mark.parametrize("height", [0, 0.2])
def test_a_t_junction_stays_closed(base, height):
    (a, b, c), *others = shapes.faces_of(ball := shapes.icosphere())
    slit = shapes.with_faces(ball, [*others, [a, 42, c], [42, b, c]], [ball.positions[[a, b]].mean(axis=0)])
    result = displace(slit, DisplaceSettings(base=base, height=height))
    assert_valid(result)
    assert open_edges(result) == 0


def test_a_concave_quad_does_not_fold():
    dart = Mesh.from_faces([(0, 0, 0), (2, -1, 0), (0.3, 0, 0), (2, 1, 0)], [range(4)])
    assert (area_vectors(displace(dart))[:, 2] > 0).all()
