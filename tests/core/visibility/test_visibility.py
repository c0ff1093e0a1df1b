from dataclasses import replace

import numpy as np
import pytest

from facetry.core import SettingError
from facetry.core.jobs import finish
from facetry.core.mesh import Attribute, Mesh, subdivide
from facetry.core.scene import Model, Scenery, View, rasterise
from facetry.core.scene.intersections import intersections_job
from facetry.core.scene.polygons import Polygons
from facetry.core.scene.raster import spans
from facetry.core.space import Camera
from facetry.core.visibility import LineSettings, SheetSettings, draw_sheet, enclosed, seen
from facetry.core.visibility.coarse import CoarseVisibility, coarse_visibility
from facetry.core.visibility.features import find_features
from facetry.core.visibility.regions import front_wound, regions_job
from facetry.core.visibility.roberts import visibility_job
from facetry.core.visibility.strokes import Paths, chained, dashed, ordered, simplified
from facetry.core.visibility.warnock import Warnock
from support.sights import CUBE, SQUARE, boxes, cast, jumble, placed, winding

ISO = np.sqrt(2 / 3)
SEEDS = pytest.mark.parametrize("seed", range(9))


def sheet(scenery, view="ISOMETRIC", **settings):
    """At a millimetre to the unit, times ten."""
    return draw_sheet(scenery, SheetSettings(view=view, scale=100, hidden_lines=True, **settings))


def ink(paths):
    return paths.arc_lengths[-1] / 10 if len(paths) else 0


def segments(paths):
    return len(paths.points) - len(paths)


def pixel_centres(view):
    return np.mgrid[: view.camera.height, : view.camera.width][::-1].reshape(2, -1).T + 0.5


@pytest.mark.parametrize("matrix", [placed(), placed(scale=-1), placed((9e3, -7e3, 0))])
@pytest.mark.parametrize("form", ["whole", "subdivided", "split", "inside out"])
def test_an_isometric_cube_is_nine_visible_edges_and_three_hidden(matrix, form):
    mesh = {
        "whole": CUBE,
        "subdivided": subdivide(CUBE, 3),
        "split": Mesh.from_faces(CUBE.positions[CUBE.corner_verts], np.arange(24).reshape(6, 4)),
        "inside out": Mesh.from_faces(CUBE.positions, CUBE.corner_verts.reshape(6, 4)[:, ::-1]),
    }[form]
    drawn = sheet(Scenery([Model.of(mesh, matrix)]))
    assert (segments(drawn.visible), segments(drawn.hidden)) == (9, 3)
    assert (ink(drawn.visible), ink(drawn.hidden)) == pytest.approx((18 * ISO, 6 * ISO), abs=0.02)


def test_a_cubes_front_view_is_one_closed_square():
    drawn = sheet(boxes(placed()), "FRONT")
    assert drawn.visible.sizes.tolist() == [5] and drawn.visible.is_closed.all() and not len(drawn.hidden)
    np.testing.assert_allclose(np.ptp(drawn.visible.points, axis=0), 20)


@pytest.mark.parametrize("view", ["ISOMETRIC", "FRONT", "TOP", "RIGHT"])
@pytest.mark.parametrize("shift", [0, 0.5, 1])
def test_flush_boxes_can_draw_as_one(view, shift):
    """Whether they touch, overlap or coincide."""
    two, one = (
        sheet(boxes(placed((-shift, 0, 0)), placed((shift, 0, 0))), view, merge_parts=True),
        sheet(boxes(placed(scale=(1 + shift, 1, 1))), view),
    )
    assert (ink(two.visible), ink(two.hidden)) == pytest.approx((ink(one.visible), ink(one.hidden)), abs=1e-3)


def test_a_merged_step_flush_with_a_wall_has_no_seam_and_a_change_of_material_has_one():
    step = placed((1.5, 0, -0.5), (0.5, 1, 0.5))
    for material, length in (0, 10), (1, 11):
        scenery = Scenery([Model.of(CUBE), Model.of(CUBE, step, material=material)])
        assert ink(sheet(scenery, "FRONT", merge_parts=True).visible) == pytest.approx(length)


@pytest.mark.parametrize("height", [0, -1])
def test_a_box_in_or_on_a_floor_has_a_line_there(height):
    drawn = sheet(Scenery([Model.of(subdivide(CUBE, 2)), Model.of(SQUARE, placed((0, 0, height), 4))]))
    assert ink(drawn.visible) == pytest.approx(ISO * (32 + 12 + 3 * (1 - height)), abs=0.01)


def joined(mesh, *matrices):
    """Copies of a mesh of quads, as one."""
    points = [mesh.positions @ matrix[:3, :3].T + matrix[:3, 3] for matrix in matrices]
    faces = [mesh.corner_verts.reshape(-1, 4) + n * len(mesh.positions) for n in range(len(matrices))]
    return Mesh.from_faces(np.concatenate(points), np.concatenate(faces))


def unwelded(mesh):
    return Mesh.from_faces(mesh.positions[mesh.corner_verts], np.arange(mesh.count("CORNER")).reshape(-1, 4))


@pytest.mark.parametrize("form", ["objects", "one mesh", "one mesh with split seams"])
def test_each_part_of_a_cabinet_has_its_lines(form):
    """Two sides, a top, a bottom and three drawers, all flush at the front."""
    sides = [placed((x, 0, 0), (0.5, 2, 4)) for x in (-2.5, 2.5)]
    boards = [placed((0, 0, z), (2, 2, 0.5)) for z in (-3.5, 3.5)]
    parts = *sides, *boards, *(placed((0, 0, z), (2, 2, 1)) for z in (-2, 0, 2))
    mesh = joined(unwelded(CUBE) if "seams" in form else CUBE, *parts)
    scenery = boxes(*parts) if form == "objects" else Scenery([Model.of(mesh)])
    assert ink(sheet(scenery, "FRONT").visible) == pytest.approx(28 + 2 * 8 + 4 * 4)
    assert ink(sheet(scenery, "FRONT", merge_parts=True).visible) == pytest.approx(28)


def test_two_tiles_have_a_line_between_them_and_a_t_junction_has_none():
    tiles = Scenery([Model.of(SQUARE, np.array([placed(), placed((2, 0, 0))]))])
    assert ink(sheet(tiles, "TOP").visible) == pytest.approx(14)
    assert ink(sheet(tiles, "TOP", merge_parts=True).visible) == pytest.approx(12)
    floor = joined(SQUARE, placed(), placed((1.5, 0.5, 0), 0.5), placed((1.5, -0.5, 0), 0.5))
    assert ink(sheet(Scenery([Model.of(floor)]), "TOP").visible) == pytest.approx(10)


@pytest.mark.parametrize("merge_parts", [False, True])
@pytest.mark.parametrize("form", ["shared vertices", "own vertices", "split seams"])
@pytest.mark.parametrize("is_round", [False, True])
def test_reversed_twins_change_no_line(is_round, form, merge_parts):
    mesh = subdivide(CUBE, 6) if is_round else CUBE
    points, quads = mesh.positions, mesh.corner_verts.reshape(-1, 4)
    points = points / np.linalg.norm(points, axis=1)[:, None] ** is_round
    twins = np.roll(quads[:, ::-1], is_round, axis=1) + len(points) * (form != "shared vertices")
    doubled = Mesh.from_faces(np.tile(points, (2, 1)), np.concatenate([quads, twins]))
    meshes = Mesh.from_faces(points, quads), unwelded(doubled) if form == "split seams" else doubled
    one, two = (
        sheet(Scenery([Model.of(each, placed(scale=-1))]), merge_parts=merge_parts) for each in meshes
    )
    assert (ink(two.visible), ink(two.hidden)) == pytest.approx((ink(one.visible), ink(one.hidden)), abs=1e-3)
    assert is_round or ink(two.hidden) == pytest.approx(6 * ISO)


@pytest.mark.parametrize("view", ["ISOMETRIC", "FRONT"])
@pytest.mark.parametrize("moved", ["vertices", "object"])
def test_a_house_500_km_away_keeps_its_lines(moved, view):
    """Its door and windows stand an eighth of a metre proud, which float32 holds exactly there."""
    windows = [placed((x, -3, 1), (0.5, 0.125, 0.5)) for x in (-2.5, 2.5)]
    house = joined(CUBE, placed(scale=(4, 3, 2.5)), placed((0, -3, -1), (0.5, 0.125, 1)), *windows)
    away = placed((5e5, 5e5, 0))
    model = Model.of(joined(house, away)) if moved == "vertices" else Model.of(unwelded(house), away)
    here, there = sheet(Scenery([Model.of(house)]), view), sheet(Scenery([model]), view)
    assert (ink(there.visible), ink(there.hidden)) == pytest.approx(
        (ink(here.visible), ink(here.hidden)), rel=0.01
    )


def dented(seed):
    """A ball, dented until its front comes out through its back, with a smaller one in or near it."""
    fine = subdivide(CUBE, 30)
    points = fine.positions / np.linalg.norm(fine.positions, axis=1)[:, None]
    small = Model.of(replace(fine, positions=points.copy()), placed((0.6, 0, 0.3 * seed - 0.5), 0.35))
    points[:, 2] -= 2.3 * (points[:, 2] > 0) * np.exp(-((points[:, :2] - 0.1 * seed) ** 2).sum(axis=1) * 9)
    scenery = Scenery([Model.of(replace(fine, positions=points)), small])
    eye, field = (0.4 * seed, 0.1, 5 * (-1) ** seed), 1 - 0.14 * seed
    if seed == 2:
        return View(scenery, Camera.orthographic(scenery.points, eye, 0.1, 400, 300))
    return View(scenery, Camera.looking_at(eye, (0, 0, 0), field_of_view=field, width=400, height=300))


@pytest.mark.parametrize("seed", range(6))
def test_no_intersection_is_ruled_out_on_a_dense_surface(seed):
    view = dented(seed)
    features = find_features(
        view.scenery, LineSettings(silhouettes=False, crease_angle=np.pi, hidden_lines=True)
    )
    lines = finish(features.seen_in(view, coarse_visibility(view)))
    assert len(lines.starts) == len(finish(intersections_job(view.scenery, view.triangles.sources))[0]) > 20


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("scene", [dented, lambda seed: View(*jumble(seed))], ids=["dense", "coarse"])
def test_what_is_settled_at_a_glance_is_what_warnock_finds(scene, seed):
    view = scene(seed)
    layers, count = coarse_visibility(view), len(view.facing)
    shown, slack = front_wound(view, CoarseVisibility(*np.zeros((2, count), bool)))
    warnock = Warnock(shown, view.size, slack)
    pieces = Polygons.all_of([pieces for pieces, _ in warnock.leaves(np.ones(len(slack), bool))])
    seen_areas, areas = (
        np.bincount(shown.sources[part.owners], part.areas(), count)
        for part in (pieces, warnock.whole(np.arange(len(slack))))
    )
    assert layers.is_hidden[shown.sources].any() and layers.is_unoccluded.any() == (scene is dented)
    assert seen_areas[layers.is_hidden].max() < 1e-3
    np.testing.assert_allclose(seen_areas[layers.is_unoccluded], areas[layers.is_unoccluded], rtol=1e-6)


def test_a_merged_wall_of_bricks_has_no_lines_inside():
    bricks = [placed((2 * x + z % 2, 0, 2 * z)) for x in range(3) for z in range(3)]
    courses = [placed((2 + z % 2, 0, 2 * z), (3, 1, 1)) for z in range(3)]
    inks = [ink(sheet(boxes(*parts), merge_parts=True).hidden) for parts in (bricks, courses)]
    assert inks[0] == pytest.approx(inks[1])


def test_furniture_keeps_its_feet_in_a_room_and_on_a_vast_floor():
    camera, settings = Camera.looking_at((3, -4, 3), (0, 0, 0), near=0.01), SheetSettings()
    alone = ink(draw_sheet(boxes(placed(scale=0.01)), settings, camera).visible)
    for other in Model.of(CUBE, placed((0, 0, 49.99), 50)), Model.of(SQUARE, placed((0, 0, -0.01), 1e4)):
        assert ink(
            draw_sheet(Scenery([Model.of(CUBE, placed(scale=0.01)), other]), settings, camera).visible
        ) == pytest.approx(alone)


def test_a_fine_model_far_from_the_origin_draws_and_culls_as_it_does_there():
    fine = subdivide(CUBE, 20)
    ball = replace(fine, positions=fine.positions / np.linalg.norm(fine.positions, axis=1)[:, None] / 20)
    results = []
    for place in np.zeros(3), np.array([5e3, 5e3, 0]):
        scenery, camera = Scenery([Model.of(ball, placed(place))]), Camera.looking_at(place + 0.3, place)
        results.append(
            (
                draw_sheet(scenery, SheetSettings(), camera).visible.sizes.tolist(),
                seen(View(scenery, camera)).sum(),
            )
        )
    assert results[0] == results[1]


def test_each_kind_of_line_can_be_asked_for():
    grid = subdivide(SQUARE, 2)
    across = (grid.positions[grid.edges][..., 0] == 0).all(axis=1)
    upper = grid.positions[grid.corner_verts].reshape(4, 4, 3)[..., 1].mean(axis=1) > 0
    layers = {
        "freestyle_edge": Attribute("EDGE", "BOOLEAN", across),
        "material_index": Attribute("FACE", "INT", upper.astype(int)),
    }
    scenery = Scenery([replace(Model.of(grid.with_attributes(layers)), materials=np.arange(2))])
    for off, length in (
        ({}, 12),
        ({"marked_edges": False}, 10),
        ({"material_borders": False}, 10),
        ({"borders": False}, 4),
    ):
        assert ink(sheet(scenery, "TOP", **off).visible) == pytest.approx(length)
    assert ink(sheet(boxes(placed()), crease_angle=2).visible) == pytest.approx(12 * ISO)


@SEEDS
def test_roberts_agrees_with_rays(seed):
    scenery, camera = jumble(seed)
    view, shares = View(scenery, camera), np.array([0.13, 0.5, 0.87])[:, None]
    visible, hidden = finish(visibility_job(view, find_features(scenery, LineSettings(hidden_lines=True))))
    for stretches, is_hidden in (visible, False), (hidden, True):
        stretches = stretches[np.linalg.norm((stretches[:, 1] - stretches[:, 0])[:, :2], axis=1) > 0.05]
        points = (stretches[:, :1] * (1 - shares) + stretches[:, 1:] * shares).reshape(-1, 3)
        depths = -points[:, 2] if camera.is_orthographic else 1 / points[:, 2]
        assert len(points) and ((cast(view, points[:, :2])[1] < depths - 1e-6) == is_hidden).all()


@SEEDS
def test_every_change_of_face_in_the_z_buffer_has_a_line(seed):
    scenery, camera = jumble(seed)
    view = View(scenery, camera)
    visible, _ = finish(visibility_job(view, find_features(scenery, LineSettings(crease_angle=0.01))))
    buffer = rasterise(view)
    faces, depths = np.where(buffer.triangles < 0, -1, buffer.triangles // 2), buffer.depths()
    is_cut = (depths > 0) & (depths < 1.2 * camera.depth_range[0])
    rows, columns = np.nonzero((faces[:, 1:] != faces[:, :-1]) & ~is_cut[:, 1:] & ~is_cut[:, :-1])
    a, way = visible[:, 0, :2], visible[:, 1, :2] - visible[:, 0, :2]
    gaps = np.column_stack([columns + 1, rows + 0.5])[:, None] - a
    gaps -= way * ((gaps * way).sum(-1) / (way * way).sum(-1)).clip(0, 1)[..., None]
    assert np.linalg.norm(gaps, axis=-1).min(axis=1).max() < 0.51


@SEEDS
def test_the_z_buffer_agrees_with_rays(seed):
    view = View(*jumble(seed))
    buffer, centres = rasterise(view), pixel_centres(view)[::7]
    triangles, depths = cast(view, centres)
    assert np.array_equal(buffer.triangles.ravel()[::7], triangles)
    np.testing.assert_allclose(buffer.depths().ravel()[::7], np.where(triangles < 0, 0, depths), rtol=1e-4)


def test_the_fill_rule_hits_each_pixel_once():
    grid = subdivide(
        Mesh.from_faces(
            [(0.5, 0.5, 0), (16.5, 0.5, 0), (16.5, 16.5, 0), (0.5, 16.5, 0)], [[0, 1, 2], [0, 2, 3]]
        ),
        8,
    )
    inner = (np.abs(grid.positions[:, :2] - 8.5) < 8).all(axis=1)[:, None]
    for jitter in 0, 0.6:
        points, hits = (
            grid.positions + inner * jitter * np.random.default_rng(0).random(grid.positions.shape),
            np.zeros((20, 20), int),
        )
        for block in spans(points, grid.corner_verts.reshape(-1, 3), 20, 20):
            for _, row, first, count in zip(*block, strict=True):
                hits[row, first : first + count] += 1
        assert (hits[:16, :16] == 1).all() and hits.sum() == 256


@SEEDS
def test_warnock_agrees_with_the_z_buffer(seed):
    view = View(*jumble(seed))
    regions, cells = finish(regions_job(view, view.scenery.materials))
    expected = np.append(view.scenery.materials, [-1])[rasterise(view).triangles.ravel()[::7]]
    assert len(cells) > 4 or seed == 4  # That one has so few triangles in view that one cell will do.
    for label in range(4):
        assert np.array_equal(
            winding(regions.get(label, Paths.none()), pixel_centres(view)[::7]), expected == label
        )


def test_cyclic_overlap_fills_exactly():
    """Four planks, each over the next, seen from above: each shows as two rectangles."""
    plank = Mesh.from_faces([(-3, 1, -1), (3, 1, 1), (3, 2, 1), (-3, 2, -1)], [range(4)])
    quarter = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
    planks = [
        Model.of(subdivide(plank, 5), placed(turn=np.linalg.matrix_power(quarter, n)), material=n)
        for n in range(4)
    ]
    drawn = sheet(Scenery(planks), "TOP", fills=True, shades=1)
    assert len(drawn.fills) == 4
    for _, loops in drawn.fills:
        x, y = loops.points.T
        inner = np.delete(np.arange(len(x)), loops.offsets[1:] - 1)
        assert len(loops) == 2 and segments(loops) <= 10
        assert (x[inner] * y[inner + 1] - x[inner + 1] * y[inner]).sum() / 200 == pytest.approx(5)


@SEEDS
def test_what_is_seen_is_what_warnock_draws(seed):
    view = View(*jumble(seed))
    drawn = finish(regions_job(view, np.arange(len(view.facing))))[0]
    assert set(np.flatnonzero(seen(view))) == set(drawn) >= set(rasterise(view).triangles.ravel()) - {-1}


def test_a_speck_through_a_crack_is_seen_and_a_box_behind_a_wall_is_not():
    walls = [placed((side * 2.000_001, 0, 0), (2, 9, 0.1)) for side in (-1, 1)]
    scenery = boxes(*walls, placed((0, 0.3, -1), 1e-5), placed((2, 0, -1), 0.2), placed((1, 0, 1), 1e-5))
    view = View(scenery, Camera.looking_at((0, 0, 6), (0, 0, 0)))
    assert np.bincount(scenery.owners, seen(view)).astype(bool).tolist() == [True, True, True, False, True]
    assert seen(view, hides=scenery.owners != 1)[scenery.owners == 3].any()


def test_only_what_is_provably_inside_is_enclosed():
    scenery = boxes(placed(), placed(scale=0.3), placed((1, 0, 0), 0.2), placed((0, 0, 1.5), 0.5))
    assert np.bincount(scenery.owners, enclosed(scenery)).tolist() == [0, 12, 2, 2]
    assert not enclosed(scenery, hides=scenery.owners != 0).any()
    lidless = Mesh.from_faces(CUBE.positions, CUBE.corner_verts.reshape(6, 4)[:5])
    assert not enclosed(Scenery([Model.of(lidless), Model.of(CUBE, placed(scale=0.1))])).any()


@pytest.mark.parametrize(("view", "way"), [("THIRD_ANGLE", 1), ("FIRST_ANGLE", -1)])
def test_four_views_line_up_at_a_standard_scale(view, way):
    drawn = draw_sheet(boxes(placed(scale=(2, 1, 0.5))), SheetSettings(view=view))
    rectangles = [
        drawn.visible.points[a:b] for a, b, closed in drawn.visible.spans() if closed and b - a == 4
    ]
    middles = {tuple(np.ptp(points, axis=0).round(2)): points.mean(axis=0) for points in rectangles}
    front, top, right = middles[80, 20], middles[80, 40], middles[40, 20]
    assert drawn.ratio == "1:50" and np.sign(np.round([top - front, right - front], 6)).tolist() == [
        [0, way],
        [way, 0],
    ]
    assert (drawn.visible.points > 10).all() and (drawn.visible.points < np.array(drawn.size) - 10).all()


@pytest.mark.parametrize("view", ["FRONT", "THIRD_ANGLE"])
def test_a_model_of_unknown_unit_fills_the_page_and_has_no_scale(view):
    drawn = draw_sheet(boxes(placed(scale=(7, 3, 2))), SheetSettings(view=view), unit_length=None)
    assert (drawn.scale, drawn.ratio) == (0, "") and "Scale" not in drawn.caption
    assert np.ptp(drawn.visible.points[:, 0]) == pytest.approx(277, abs=0.1)
    with pytest.raises(SettingError, match=r"scene's units.*--units"):
        draw_sheet(boxes(placed()), SheetSettings(view=view, scale=50), unit_length=None)


def test_a_scale_that_cannot_be_is_refused():
    with pytest.raises(SettingError, match="Scale of 20"):
        draw_sheet(boxes(placed()), SheetSettings(view="FRONT", scale=1))
    with pytest.raises(SettingError, match="perspective"):
        draw_sheet(boxes(placed()), SheetSettings(scale=50), Camera.looking_at((5, 5, 5), (0, 0, 0)))


def test_a_shuffled_grid_chains_into_straight_lines_with_little_travel():
    x, y = np.mgrid[:30, 1:30].reshape(2, -1)
    pieces = np.stack([np.stack([x, y], 1), np.stack([x + 1, y], 1)], 1).astype(float)
    pieces = np.random.default_rng(0).permutation(np.concatenate([pieces, pieces[..., ::-1]]))
    paths = ordered(simplified(chained(pieces, 1e-6), 1e-6))
    travel = np.linalg.norm(paths.points[2::2] - paths.points[1:-1:2], axis=1).sum()
    assert paths.sizes.tolist() == [2] * 58 and travel < 120


def test_dashes_run_on_round_corners():
    turns = np.linspace(0, 3, 400)
    arc = Paths(np.array([0, 400]), 24 * np.stack([np.cos(turns), np.sin(turns)], axis=1))
    dashes = dashed(arc, 12, 3)
    assert len(dashes) == 5 and dashes.arc_lengths[-1] == pytest.approx(60, abs=0.01)
    np.testing.assert_allclose(dashes.points[[0, -1]], arc.points[[0, -1]], atol=1e-9)
