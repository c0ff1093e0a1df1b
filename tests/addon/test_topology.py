import json

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Matrix

from facetry.addon import cli
from facetry.addon.tools.mesh import reports, wings
from support import scenes
from support.data import public_file

ops = bpy.ops.facetry


def report():
    ops.inspect_mesh()
    return json.loads(bpy.context.window_manager.facetry_report)[0]


def as_bmesh(obj):
    mesh = bmesh.new()
    mesh.from_mesh(obj.data)
    return mesh


@pytest.mark.parametrize(
    "name", ["beetle.obj", "Fox.glb", "featuretype.stl", "stanford-bunny.obj", "fandisk.obj"]
)
def test_the_report_agrees_with_bmesh(name):
    (obj,) = scenes.imported(name)
    found, mesh = report(), as_bmesh(obj)
    assert found["border_edges"] == sum(edge.is_boundary for edge in mesh.edges)
    assert found["non_manifold_edges"] == sum(len(edge.link_faces) > 2 for edge in mesh.edges)
    assert found["euler"] == len(mesh.verts) - len(mesh.edges) + len(mesh.faces)
    assert found["area"] == pytest.approx(sum(face.calc_area() for face in mesh.faces), rel=1e-4)
    assert found["volume"] in (None, pytest.approx(mesh.calc_volume(), rel=1e-4))


@pytest.mark.parametrize("name", ["Fox.glb", "featuretype.stl", "stanford-bunny.obj"])
def test_real_solids_come_out_closed(name):
    (obj,) = scenes.imported(name)
    ops.repair_mesh()
    mesh = as_bmesh(obj)
    assert all(edge.is_contiguous for edge in mesh.edges) and scenes.is_valid(obj.data)
    assert report()["defects"] == []


def test_a_real_tangle_comes_out_manifold_with_its_area():
    (obj,) = scenes.imported("beetle.obj")
    before = report()["area"]
    ops.repair_mesh()
    mesh = as_bmesh(obj)
    assert all(vertex.is_manifold for vertex in mesh.verts) and scenes.is_valid(obj.data)
    assert all(len(edge.link_faces) <= 2 for edge in mesh.edges)
    assert sum(face.calc_area() for face in mesh.faces) == pytest.approx(before, rel=1e-5)


@pytest.mark.parametrize("name", ["MorphStressTest.gltf", "Fox.glb"])
def test_stitching_leaves_every_corner_as_it_was(name):
    def by_corner(obj):
        found = scenes.contents(obj)
        corners = [vertex for face in found["faces"] for vertex in face[0]]
        keys = {name: [key[vertex] for vertex in corners] for name, key in found["keys"].items()}
        return found["uvs"], [found["weights"][vertex] for vertex in corners], keys

    (obj,) = scenes.imported(name)
    before, normals = by_corner(obj), scenes.normals(obj.data)
    ops.repair_mesh()
    assert by_corner(obj) == before and scenes.borders(obj.data) == 0
    assert np.abs(scenes.normals(obj.data) - normals).max() < 0.02


def test_a_row_selects_its_elements_and_a_repair_refreshes_the_report():
    obj = scenes.character(with_hole=True)
    assert report()["defects"] == ["holes"]
    ops.select_finding(kind="holes")
    chosen = [edge for edge in bmesh.from_edit_mesh(obj.data).edges if edge.select]
    assert len(chosen) == 3 and all(edge.is_boundary for edge in chosen)
    ops.repair_mesh()
    assert obj.mode == "EDIT" and reports.record_of(obj)["defects"] == []
    bpy.ops.mesh.primitive_cube_add()
    assert reports.record_of(obj) is None and report()["shells"] == 2


def _move_a_vertex(obj):
    obj.data.vertices[0].co.x += 0.1


def _move_a_vertex_in_edit_mode(obj):
    bpy.ops.object.mode_set(mode="EDIT")
    next(iter(bmesh.from_edit_mesh(obj.data).verts)).co.x += 0.1


@pytest.mark.parametrize(
    "edit",
    [
        _move_a_vertex,
        _move_a_vertex_in_edit_mode,
        lambda obj: obj.data.polygons[0].flip(),
        lambda obj: bpy.ops.transform.resize(value=(2, 1, 1)),
    ],
)
def test_a_report_goes_with_any_edit_and_stays_through_what_is_none(edit):
    obj = scenes.character(with_hole=True)
    report()
    bpy.ops.transform.translate(value=(1, 2, 3))
    for mode in "EDIT", "OBJECT":
        bpy.ops.object.mode_set(mode=mode)
        assert reports.record_of(obj)["holes"] == 1
    edit(obj)
    assert reports.record_of(obj) is None


def test_eye_sockets_are_left_and_damage_beside_them_is_mended():
    bpy.ops.mesh.primitive_monkey_add()
    obj = bpy.context.object
    assert (report()["defects"], report()["openings"]) == (["intersecting_faces"], 2)  # The eyes are set in.
    fronts = scenes.column(obj.data.polygons, "normal", 3).round(3).tolist()
    scenes.delete_faces(obj.data, [100, 301])
    obj.data.flip_normals()
    ops.repair_mesh()
    assert scenes.borders(obj.data) == 42
    assert sorted(scenes.column(obj.data.polygons, "normal", 3).round(3).tolist()) == sorted(fronts)


@pytest.mark.parametrize(
    "add",
    [
        lambda: scenes.ball(radius=0.95),
        lambda: scenes.ball(radius=0.1),
        lambda: scenes.lamp("POINT", (0, 0, 0.5)),
    ],
    ids=["hull", "furniture", "lamp"],
)
def test_a_shell_round_another_object_may_face_inwards(add):
    inner, shell = add(), scenes.ball("Shell")
    shell.data.flip_normals()
    ops.repair_mesh()
    assert as_bmesh(shell).calc_volume(signed=True) < 0 and report()["inward_faces"] == 80
    inner.location.x = 1.5
    scenes.select(shell)
    assert report()["flipped_faces"] == 80
    ops.repair_mesh()
    assert as_bmesh(shell).calc_volume(signed=True) > 0


def test_a_gap_that_another_object_fills_is_no_hole():
    obj = scenes.ball(location=(3, 1, 2), rotation=(1, 2, 3))
    patch = scenes.duplicate(obj, linked=False)
    scenes.delete_faces(patch.data, set(range(80)) - {7})
    scenes.delete_faces(obj.data, [7, 50])
    scenes.select(obj)
    ops.repair_mesh()
    assert len(obj.data.polygons) == 79 and report()["openings"] == 1


@pytest.mark.parametrize("operator", ["repair_mesh", "close_mesh"])
def test_the_rim_that_a_mirror_modifier_closes_is_no_hole(operator):
    bpy.ops.mesh.primitive_cube_add()
    obj = bpy.context.object
    obj.data.transform(Matrix.Translation((1, 0, 0)))
    scenes.delete_faces(obj.data, [face.index for face in obj.data.polygons if face.normal.x < -0.5])
    assert report()["openings"] == 1
    obj.modifiers.new("Mirror", "MIRROR")
    assert (report()["holes"], report()["openings"]) == (0, 0)
    getattr(ops, operator)()
    assert len(obj.data.polygons) == 5


@pytest.mark.parametrize(
    ("size", "is_painted", "unit", "is_turned"),
    [
        (10, False, 1, True),
        (40, False, 1, True),
        (40, True, 1, False),
        (40, True, 0.001, True),
        (3, False, 1, False),
    ],
)
def test_a_block_in_millimetres_is_known_by_its_bareness_or_the_scenes_unit(
    size, is_painted, unit, is_turned
):
    bpy.ops.mesh.primitive_cube_add(size=size, calc_uvs=is_painted)
    bpy.context.object.data.flip_normals()
    bpy.context.scene.unit_settings.scale_length = unit
    ops.repair_mesh()
    assert (as_bmesh(bpy.context.object).calc_volume(signed=True) > 0) == is_turned


def test_one_step_closes_and_turns_a_room(tmp_path, capfd):
    box, closed = str(public_file("CornellBox.glb")), str(tmp_path / "closed.obj")
    assert cli.run(["repair", box, str(tmp_path / "room.obj")]) == 0
    assert cli.run(["inspect", str(tmp_path / "room.obj"), "--strict"]) == 0
    assert cli.run(["repair", box, str(tmp_path / "capped.obj"), "--cap-open-ends"]) == 0
    assert cli.run(["inspect", str(tmp_path / "capped.obj"), "--closed", "--object", "cornell.box"]) == 1
    assert "faces that point inwards" in capfd.readouterr().err
    assert cli.run(["close", box, closed]) == 0
    assert cli.run(["inspect", closed, "--strict", "--closed", "--object", "cornell.box"]) == 0


def test_multires_detail_is_not_thrown_away():
    obj = scenes.ball()
    bpy.ops.object.multires_subdivide(modifier=obj.modifiers.new("Detail", "MULTIRES").name)
    with pytest.raises(RuntimeError, match="Multires"):
        ops.dual_mesh()


def test_the_dual_agrees_with_the_node():
    (obj,) = scenes.imported("spot_triangulated.obj")
    twin = scenes.duplicate(obj, linked=False)
    tree = bpy.data.node_groups.new("Dual", "GeometryNodeTree")
    for side in "INPUT", "OUTPUT":
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    first, node, last = map(tree.nodes.new, ("NodeGroupInput", "GeometryNodeDualMesh", "NodeGroupOutput"))
    tree.links.new(first.outputs[0], node.inputs[0])
    tree.links.new(node.outputs[0], last.inputs[0])
    twin.modifiers.new("Dual", "NODES").node_group = tree
    scenes.select(obj)
    ops.dual_mesh()
    theirs = scenes.evaluated(twin)
    np.testing.assert_allclose(scenes.positions(obj.data), scenes.positions(theirs), atol=1e-6)
    assert [set(face.vertices) for face in obj.data.polygons] == [
        set(face.vertices) for face in theirs.polygons
    ]


def test_walking_the_wings():
    bpy.ops.mesh.primitive_cube_add(enter_editmode=True)
    obj = bpy.context.object
    mesh = bmesh.from_edit_mesh(obj.data)
    assert not ops.walk_wing.poll()
    bpy.ops.mesh.select_mode(type="EDGE")
    bpy.ops.mesh.select_all(action="DESELECT")
    edge = next(iter(mesh.edges))
    edge.select_set(True)
    mesh.select_history.add(edge)
    record = wings.active_record(obj)
    for loop in edge.link_loops:
        side = "left" if loop.vert == edge.verts[0] else "right"
        assert getattr(record, side) == loop.face
        assert record.wings[f"{side}_next"] == loop.link_loop_next.edge
        assert record.wings[f"{side}_previous"] == loop.link_loop_prev.edge
    ops.walk_wing(wing="RIGHT_NEXT")
    assert (
        [edge for edge in mesh.edges if edge.select]
        == [mesh.select_history.active]
        == [record.wings["right_next"]]
    )


def test_the_command_line_reports_and_gates(tmp_path, capfd):
    fox, mended = str(public_file("Fox.glb")), str(tmp_path / "fox.obj")
    assert cli.run(["inspect", fox]) == 0 and "Split Seams             1,728" in capfd.readouterr().out
    assert cli.run(["inspect", fox, "--strict", "--json"]) == 1
    printed = capfd.readouterr()
    (record,) = json.loads(printed.out)
    assert (record["name"], record["shells"], record["genus"]) == (
        "fox",
        576,
        0,
    ) and "seam_edges" in printed.err
    assert cli.run(["inspect", fox, "--strict", "--allow", "seam_edges"]) == 0
    assert cli.run(["repair", fox, mended, "--no-fill-holes"]) == 0
    assert cli.run(["inspect", mended, "--strict"]) == 1  # Its pose bends a leg into itself.
    assert cli.run(["inspect", mended, "--strict", "--allow", "intersecting_faces"]) == 0


@pytest.mark.parametrize(
    ("name", "options", "verdict"),
    [
        ("fandisk.obj", [], "Closed solid"),
        ("fandisk.obj", ["--min-thickness", "0.01"], "Closed solid"),
        ("fandisk.obj", ["--min-thickness", "2"], "Too thin: under 2 at "),
        ("spot_control_mesh.obj", [], "Not a solid: 8 intersecting faces"),
        ("teapot.obj", [], "Not a solid: 160 open edges, "),
        ("male02.obj", [], "Not a solid: "),
    ],
)
def test_the_verdict_comes_first_and_agrees_with_the_exit_code(name, options, verdict, capfd):
    command = ["inspect", str(public_file(name)), "--strict", "--closed", *options]
    assert cli.run(command) == (verdict != "Closed solid")
    assert capfd.readouterr().out.splitlines()[1].startswith(f"  Print: {verdict}")
    cli.run([*command, "--json"])
    records = json.loads(capfd.readouterr().out)
    assert records[0]["verdicts"]["print"].startswith(verdict)
    assert all(each["printable"] == (each["verdicts"]["print"] == "Closed solid") for each in records)


def test_a_verdict_says_that_it_is_of_the_mesh_beneath_the_modifiers():
    bpy.ops.mesh.primitive_cube_add()
    bpy.context.object.modifiers.new("Rows", "ARRAY")
    assert report()["verdicts"]["print"] == "Closed solid (before modifiers)"


def test_thin_faces_are_selected_and_refreshed_by_the_thickness_of_the_report():
    bpy.ops.mesh.primitive_cube_add()
    obj = bpy.context.object
    obj.scale.z = -0.01
    bpy.context.view_layer.update()
    with pytest.raises(RuntimeError, match="Min Thickness"):
        ops.select_finding(kind="thin_faces")
    ops.inspect_mesh(min_thickness=0.03)
    ops.select_finding(kind="thin_faces")
    assert [abs(face.normal.z) for face in bmesh.from_edit_mesh(obj.data).faces if face.select] == [1, 1]
    bpy.ops.mesh.flip_normals()
    ops.inspect_mesh(min_thickness=0.03)
    ops.repair_mesh()
    assert reports.record_of(obj)["defects"] == ["thin_faces"]


def test_only_bones_that_deform_are_counted():
    (obj,) = scenes.imported("Fox.glb")
    obj.vertex_groups.new(name="Mask").add(range(len(obj.data.vertices)), 1, "REPLACE")
    assert report()["bones_per_vertex"] == 4 and report()["triangles"] == 576
    for bone in obj.find_armature().data.bones[3:]:
        bone.use_deform = False
    assert report()["bones_per_vertex"] == 1


def test_the_active_uv_map_is_checked_and_editing_it_ends_the_report():
    bpy.ops.mesh.primitive_cube_add()
    obj = bpy.context.object
    assert report()["verdicts"]["games"] == "12 triangles, no bones, no missing or overlapping UVs"
    obj.data.uv_layers.active = obj.data.uv_layers.new(name="Second")
    uvs = obj.data.uv_layers.active.uv
    for corner in range(4):
        uvs[corner].vector, uvs[8 + corner].vector = uvs[4 + corner].vector, (0, 0)
    assert reports.record_of(obj) is None
    for kind, faces in ("missing_uvs", [2]), ("overlapping_uvs", [0, 1]):
        ops.select_finding(kind=kind)
        assert [face.index for face in bmesh.from_edit_mesh(obj.data).faces if face.select] == faces
        assert reports.record_of(obj)[kind] == len(faces)


def test_a_flat_shaded_import_still_rounds_after_its_hole_is_filled(tmp_path):
    bpy.ops.mesh.primitive_ico_sphere_add(enter_editmode=True)
    shape = bmesh.from_edit_mesh(bpy.context.object.data)
    shape.faces.remove(next(iter(shape.faces)))
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "ball.glb"))
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "ball.glb"))
    bpy.ops.facetry.repair_mesh()
    bpy.ops.facetry.npatch()
    assert min(vertex.co.length for vertex in bpy.context.object.data.vertices) > 0.98


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT"])
@pytest.mark.parametrize(("slot", "flipped"), [(0, 12), (1, 0)])
def test_inspect_tells_an_outline_from_a_hollow_part_by_its_material(mode, slot, flipped):
    bpy.ops.mesh.primitive_cube_add(size=0.9)
    obj = bpy.context.object
    obj.data.materials.append(None)
    obj.data.materials.append(None)
    obj.active_material_index = slot
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.primitive_cube_add(size=1)
    bpy.ops.mesh.flip_normals()
    bpy.ops.object.material_slot_assign()
    bpy.ops.object.mode_set(mode=mode)
    bpy.ops.facetry.inspect_mesh()
    (report,) = json.loads(bpy.context.window_manager.facetry_report)
    assert report["flipped_faces"] == flipped


def test_a_curved_cap_is_rigged_with_no_more_bones_than_the_mesh():
    obj = scenes.character()
    mesh = as_bmesh(obj)
    bmesh.ops.subdivide_edges(mesh, edges=mesh.edges, cuts=2, use_grid_fill=True, smooth=1)
    bmesh.ops.delete(mesh, geom=[v for v in mesh.verts if v.co.x > 0.8], context="VERTS")
    for vertex in mesh.verts:
        weights = vertex[mesh.verts.layers.deform.active]
        weights.clear()
        weights[0 if vertex.co.z > 0 else 2] = 1
    mesh.to_mesh(obj.data)
    stretched = scenes.positions(obj.data) * np.float32([1, 1, 2])
    obj.data.shape_keys.key_blocks["tall"].data.foreach_set("co", stretched.ravel())
    ops.close_mesh()
    new = obj.data.vertices[len(mesh.verts) :]
    assert len(new) and scenes.is_valid(obj.data) and not scenes.borders(obj.data)
    assert all([each.weight for each in vertex.groups] == [pytest.approx(1, abs=1e-3)] for vertex in new)
    tall = scenes.column(obj.data.shape_keys.key_blocks["tall"].data, "co", 3)
    assert np.abs(tall - scenes.positions(obj.data) * (1, 1, 2)).max() < 0.005
