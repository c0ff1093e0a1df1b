"""The stray marks of a scan."""

from dataclasses import replace

import numpy as np

from facetry.core.mesh import subdivide
from facetry.core.scene import Model, Scenery
from facetry.core.vectors import unit
from facetry.core.visibility import SheetSettings, draw_sheet
from support import shapes
from support.sights import CUBE


def pimpled(mesh, positions):
    """With a few lone vertices raised, on the side that faces up."""
    places = [(x, y, 1) for x in (-0.3, 0, 0.3) for y in (-0.3, 0.3)]
    raised = [np.linalg.norm(positions - place, axis=1).argmin() for place in places]
    positions[raised, 2] += 0.05
    return Scenery([Model.of(replace(mesh, positions=np.float32(positions)))])


def paths(scenery, **settings):
    return draw_sheet(scenery, SheetSettings(view="TOP", **settings)).visible


def test_a_noisy_ball_is_drawn_as_its_outline_unless_specks_are_asked_for():
    ball = subdivide(shapes.icosphere(), 16)
    scan = pimpled(ball, unit(ball.positions))
    radii = np.linalg.norm(paths(scan).points - (148.5, 105), axis=1)
    assert radii.min() > 94 and len(paths(scan, specks=True)) > len(paths(scan)) + 3


def test_the_same_marks_on_a_built_model_are_drawn():
    box = subdivide(CUBE, 50)
    part = pimpled(box, box.positions.copy())
    assert len(paths(part)) == len(paths(part, specks=True)) > 3
