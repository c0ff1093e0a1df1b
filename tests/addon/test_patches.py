import bmesh
import bpy
import numpy as np
import pytest

from facetry.addon import cli
from facetry.addon.blender.curves import read_segments
from facetry.addon.blender.mesh_read import read_mesh
from facetry.addon.blender.mesh_write import write_mesh
from facetry.addon.blender.selection import select_elements
from facetry.addon.live import rebuild as live
from facetry.addon.ui import seam_overlay as seam_angles
from facetry.core.formats import read_patches
from facetry.core.surfaces import bezier
from facetry.core.surfaces.patches.editing import split_patches
from support import cages, scenes
from support.data import public_file

ops = bpy.ops.facetry


def surfaced(**settings):
    cage = scenes.cage()
    ops.patch_surface(**settings)
    return cage, bpy.context.object


def test_a_cage_turns_to_wire_and_its_surface_has_its_uvs_and_materials():
    cage, surface = surfaced(segments=4)
    assert (cage.display_type, cage.hide_render, surface.parent) == ("WIRE", True, cage)
    assert len(surface.data.polygons) == 32 and surface.data.uv_layers.keys() == ["UVMap"]
    assert surface.data.materials.keys() == ["clay"] and "facetry_patch" in cage.data.attributes


def test_materials_follow_the_cage_only_when_it_changes_them():
    cage, surface = surfaced()
    surface.data.materials[0] = bpy.data.materials.new("own")
    ops.rebuild()
    assert surface.data.materials.keys() == ["own"]
    cage.data.materials[0] = bpy.data.materials.new("new")
    ops.rebuild()
    assert surface.data.materials.keys() == ["new"]


def test_the_surface_follows_the_cage_in_edit_mode_and_through_renaming():
    cage, surface = surfaced()
    cage.name = "Renamed"
    ops.edit_original()
    assert bpy.context.edit_object == cage
    next(iter(bmesh.from_edit_mesh(cage.data).verts)).co.z = 9
    surface.facetry.steps[0].patch_surface.segments = 2
    assert scenes.positions(surface.data)[:, 2].max() == 9 and len(surface.data.polygons) == 8


def test_a_rebuild_updates_the_bounds_and_the_layers_that_render():
    cage, surface = surfaced()
    assert surface.dimensions.x == pytest.approx(2)
    cage.data.transform(scenes.scaling(3))
    cage.data.uv_layers.new(name="two").active_render = True
    ops.rebuild()
    assert surface.dimensions.x == pytest.approx(6) and surface.data.uv_layers["two"].active_render


@pytest.mark.parametrize("which", [0, 1], ids=["cage", "surface"])
def test_applying_a_transform_leaves_the_surface_where_it_is(which):
    def in_world():
        bpy.context.view_layer.update()
        return np.array([surface.matrix_world @ vertex.co for vertex in surface.data.vertices])

    pair = _, surface = surfaced()
    pair[which].scale, pair[which].location, pair[which].rotation_euler = (2, 2, 2), (3, 0, 0), (0.4, 0, 0)
    before = in_world()
    scenes.select(pair[which])
    bpy.ops.object.transform_apply()
    ops.rebuild()
    np.testing.assert_allclose(in_world(), before, atol=1e-4)


def test_a_revolved_circle_is_one_sphere():
    bpy.ops.curve.primitive_bezier_circle_add()
    ops.revolve_curve()
    assert len(bpy.context.object.data.polygons) == 8 * 64 and scenes.borders(bpy.context.object.data) == 0


def test_a_mirrored_cage_gives_a_whole_surface():
    ops.add_patch(preset="BALL")
    surface = bpy.context.object
    cage = surface.parent
    scenes.delete_faces(cage.data, [face.index for face in cage.data.polygons if face.center.x < 0])
    cage.modifiers.new("Mirror", "MIRROR")
    ops.rebuild()
    assert len(surface.data.polygons) == 8 * 64 and scenes.borders(surface.data) == 0


def test_copied_patches_are_patches_too():
    ops.add_patch(preset="BALL")
    surface = bpy.context.object
    ops.edit_original()
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.duplicate_move(TRANSFORM_OT_translate={"value": (5, 0, 0)})
    ops.rebuild()
    assert len(surface.data.polygons) == 16 * 64


def test_a_mesh_that_does_not_fit_has_the_spot_selected():
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=4, y_subdivisions=3)
    obj = bpy.context.object
    with pytest.raises(RuntimeError, match=r"3, 6, 9.*selected"):
        ops.patch_surface()
    assert sum(edge.select for edge in obj.data.edges) == 4 and list(bpy.data.objects) == [obj]
    assert bpy.context.id_data != bpy.context.scene  # which would crash Blender 4.2 in the next file
    ops.patch_surface(basis="BSPLINE", segments=2)
    assert len(bpy.context.object.data.polygons) == 8 and not ops.split_patches.poll()


def test_a_cycle_and_a_lost_cage_are_refused():
    cage, surface = surfaced()
    cage.modifiers.new("Wrap", "SHRINKWRAP").target = surface
    with pytest.raises(RuntimeError, match="each depend on the other"):
        ops.rebuild()
    bpy.data.objects.remove(cage)
    surface.facetry.steps[0].patch_surface.segments = 2
    assert "source is gone" in live.problem_of(surface) and len(surface.data.polygons) == 128


def test_later_steps_replay_and_restore_gives_the_cage_back():
    cage, surface = surfaced(segments=2)
    ops.npatch(segments=3)
    surface.facetry.steps[0].patch_surface.segments = 4
    assert len(surface.data.polygons) == 2 * 16 * 9
    ops.restore_original()
    assert list(bpy.data.objects) == [cage] and list(bpy.data.meshes) == [cage.data] and not cage.hide_render


def test_cage_tools_work_on_the_selection_and_the_surface_follows():
    cage, surface = surfaced()
    assert seam_angles.measure(surface)[0].max() > 10
    ops.make_smooth()
    assert seam_angles.measure(surface)[0].max() < 0.01

    ops.edit_original()
    bpy.ops.mesh.select_all(action="DESELECT")
    next(e for e in bmesh.from_edit_mesh(cage.data).edges if all(v.co.x > 0.99 for v in e.verts)).select_set(
        True
    )
    for patches in 3, 4:
        ops.extend_patches()
        assert cage.mode == "EDIT" and len(surface.data.polygons) == patches * 64
    ops.split_patches()
    assert len(surface.data.polygons) == 8 * 64 and seam_angles.measure(surface)[0].max() < 0.01


def test_a_cube_is_made_smooth_and_a_split_keeps_its_generated_uvs():
    bpy.ops.mesh.primitive_cube_add(calc_uvs=False)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.subdivide(number_cuts=2)
    bpy.ops.object.mode_set(mode="OBJECT")
    ops.patch_surface(segments=2)
    surface = bpy.context.object

    def uvs():
        return np.unique(scenes.column(surface.data.uv_layers[0].uv, "vector", 2).round(4), axis=0)

    ops.make_smooth()
    before = uvs()
    assert seam_angles.measure(surface)[0].max() < 1
    assert not any(edge.use_edge_sharp for edge in surface.data.edges)
    surface.facetry.steps[0].patch_surface.segments = 1
    ops.edit_original()
    ops.split_patches()
    np.testing.assert_allclose(uvs(), before, atol=2e-4)


def test_the_selection_outlasts_a_split_that_smoothing_needs():
    cage = cages.star(5, lambda x, y: -0.6 * np.hypot(x, y))
    cage = split_patches(cage, np.ones(len(cage.edges), bool), 0.03)
    bpy.ops.mesh.primitive_plane_add()
    data = bpy.context.object.data
    write_mesh(data, cage)
    select_elements(data, cage, "EDGE", np.flatnonzero(cage.edge_face_counts == 2))
    ops.make_smooth(continuity="C1")
    after, selected = read_mesh(data), scenes.column(data.edges, "select", dtype=bool)
    assert len(after.edges) > len(cage.edges) and selected.sum() > len(cage.edges)
    assert not selected[after.edge_face_counts == 1].any()
    ops.make_smooth(continuity="C1")
    assert np.array_equal(scenes.positions(data), after.positions)


@pytest.mark.parametrize("name", ["teapot.bpt", "teacup.newell"])
def test_files_round_trip(name, tmp_path):
    ops.import_patches(filepath=str(public_file(name)), segments=3)
    nets = read_patches(public_file(name))
    assert len(bpy.context.object.data.polygons) == 9 * len(nets)
    assert all(scenes.is_valid(data) for data in bpy.data.meshes)
    ops.export_patches(filepath=str(tmp_path / "out"))
    assert np.array_equal(np.float32(read_patches(tmp_path / "out.bpt")), np.float32(nets))


def test_a_bad_file_adds_nothing(tmp_path):
    (tmp_path / "cut.bpt").write_text("2\n1 1\n0 0 0\n0 1 0\n1 0 0\n1 1 1\n1 1\n0 0 0\n")
    with pytest.raises(RuntimeError, match=r"cut\.bpt, line 8: the file ends"):
        ops.import_patches(filepath=str(tmp_path / "cut.bpt"))
    assert not bpy.data.objects and not bpy.data.meshes


def test_patch_files_on_the_command_line(tmp_path):
    ring, mesh = str(tmp_path / "ring.bpt"), tmp_path / "ring.obj"
    assert cli.run(["add_patch", ring, "--preset", "ring"]) == 0
    assert cli.run(["patches", ring, str(mesh), "--segments", "2"]) == 0
    assert mesh.read_text().count("\nf ") == 16 * 4


@pytest.mark.parametrize("kind", ["BEZIER", "POLY", "NURBS"])
def test_a_revolved_curve_keeps_its_profile(kind):
    curve = scenes.zigzag()
    if kind != "BEZIER":
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.curve.select_all(action="SELECT")
        for step in ("POLY", kind):
            bpy.ops.curve.spline_type_set(type=step)
        bpy.ops.object.mode_set(mode="OBJECT")
    curve.data.resolution_u = 64
    profile = scenes.positions(curve.evaluated_get(bpy.context.evaluated_depsgraph_get()).to_mesh())
    ops.revolve_curve(segments=4)
    x, y, z = scenes.positions(bpy.context.object.data).T
    np.testing.assert_allclose(np.hypot(x, y), np.interp(z, profile[:, 2], profile[:, 0]), atol=0.01)


@pytest.mark.parametrize("fit", ["THROUGH", "ALONG"])
def test_a_curve_follows_a_chain(fit):
    points = scenes.positions(scenes.hoop().data)
    ops.curve_from_edges(fit=fit)
    (spline,) = bpy.context.object.data.splines
    knots = scenes.column(spline.bezier_points, "co", 3)
    expected = (
        points if fit == "THROUGH" else (4 * points + np.roll(points, 1, 0) + np.roll(points, -1, 0)) / 6
    )
    assert spline.use_cyclic_u and np.linalg.norm(knots[:, None] - expected, axis=2).min(axis=0).max() < 1e-6


@pytest.mark.parametrize(("continuity", "order"), [("C1", 1), ("C2", 2)])
def test_joins_become_smooth_and_the_points_stay(continuity, order):
    curve = scenes.zigzag()
    before = np.array(read_segments(curve.data))
    ops.smooth_joins(continuity=continuity)
    bpy.ops.object.editmode_toggle()
    bpy.ops.object.editmode_toggle()
    chain = np.array(read_segments(curve.data))
    assert np.array_equal(chain[:, ::3], before[:, ::3])
    for _ in range(order):
        chain = bezier.derivative(chain)
        np.testing.assert_allclose(chain[1:, 0], chain[:-1, -1], atol=1e-5)
