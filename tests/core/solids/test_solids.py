"""The parts of Make Solid that need no cutter, and its way out when the cutter fails."""

import manifold3d
import numpy as np
import pytest

from facetry.core.arrays import indices
from facetry.core.jobs import finish
from facetry.core.mesh import closest_point, triangulate
from facetry.core.scene import Model
from facetry.core.settings.solids import SolidSettings
from facetry.core.solids import union
from facetry.core.solids.arrangement import Pieces
from facetry.core.solids.solid import make_solid_job
from facetry.core.solids.tidying import parted, snapped
from facetry.core.solids.wrapping import wrap_job
from facetry.core.space.contacts import contacts_job
from facetry.core.space.triangles import Triangles
from support import shapes


def cuts_nothing(points, verts):
    return points[verts], indices(len(verts))


def pieces_of(mesh):
    every = indices(mesh.triangle_count)
    return Pieces(mesh.positions, triangulate(mesh).corner_verts.reshape(-1, 3), every, every)


def judged(points, verts):
    assert not len(finish(contacts_job(Triangles(points, verts), 0))[0])
    solid = manifold3d.Manifold(manifold3d.Mesh(np.ascontiguousarray(points), verts.astype(np.uint32)))
    assert solid.status() == manifold3d.Error.NoError
    return solid


def test_a_sound_solid_comes_back_as_it_was():
    ball = shapes.icosphere(2)
    solid = finish(make_solid_job([Model.of(ball)], SolidSettings(), None))
    assert np.array_equal(solid.mesh.positions[solid.mesh.corner_verts], ball.positions[ball.corner_verts])
    assert (solid.done, solid.wrapped, solid.bodies) == ({}, {}, 1)


@pytest.mark.parametrize("mesh", [shapes.icosphere(2), shapes.moebius(), shapes.tangle(3)], ids=str)
def test_a_wrap_is_a_solid_as_close_as_it_says(mesh):
    mesh = triangulate(mesh)
    wrap, distance = finish(wrap_job(mesh))
    assert judged(wrap.points, wrap.verts).volume() > 0
    assert closest_point(mesh, wrap.points).distance.max() == pytest.approx(distance)
    assert distance < 0.05 * np.ptp(mesh.positions)


def test_parts_that_cannot_be_cut_are_wrapped_and_named(monkeypatch):
    monkeypatch.setattr(union, "_ROUNDS", 2)
    places = {"Near": (0, 0, 0), "Crossing": (0.3, 0.4, 0.2), "Far": (9, 0, 0)}
    models = [Model.of(shapes.cube(at=at), name=name) for name, at in places.items()]
    solid = finish(make_solid_job(models, SolidSettings(), cuts_nothing))

    assert solid.wrapped.keys() == {"Near", "Crossing"}
    bodies = judged(solid.mesh.positions, solid.mesh.corner_verts.reshape(-1, 3)).decompose()
    far, near = sorted(bodies, key=lambda body: body.num_tri())
    side = np.ptp(models[0].mesh.positions[:, 0])
    assert far.num_tri() == 12
    assert near.volume() == pytest.approx(
        2 * side**3 - np.prod(side - np.array(places["Crossing"])), rel=0.05
    )


def test_boxes_that_share_a_corner_are_parted():
    side = np.ptp(shapes.cube().positions[:, 0])
    pieces, is_changed, is_open = parted(
        pieces_of(shapes.merged(shapes.joined(shapes.cube(), shapes.cube(at=[side] * 3)))), 1e-3
    )
    assert 3 <= is_changed.sum() <= 6 and not is_open.any()
    assert len(judged(pieces.points, pieces.verts).decompose()) == 2


def test_a_short_edge_collapses_unless_that_would_pinch_the_solid():
    tip = pieces_of(shapes.lathe([(1, 0), (1e-4, 1)], sides=3))
    waist = pieces_of(shapes.lathe([(1, 0), (1e-4, 1), (1, 2)], sides=3))
    for pieces, lost in (tip, 4), (waist, 0):
        assert (
            len(snapped(pieces, np.ones(len(pieces.verts), bool), 1e-3)[0].verts) == len(pieces.verts) - lost
        )
