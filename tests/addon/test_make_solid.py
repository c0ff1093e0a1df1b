"""Make Solid, held to manifold3d, to Blender's test for crossings, and to volumes that are known by hand."""

import math

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Euler
from mathutils.bvhtree import BVHTree

from facetry.addon import cli
from facetry.addon.blender.cutting import cut_triangles
from facetry.addon.blender.evaluated import read_shown
from facetry.core.jobs import finish
from facetry.core.settings.solids import SolidSettings
from facetry.core.solids.solid import make_solid_job
from support import scenes
from support.solids import check_solid


def box(location=(0, 0, 0), size=1, inwards=False):
    bpy.ops.mesh.primitive_cube_add(size=1, location=location)
    obj = bpy.context.object
    obj.scale = np.broadcast_to(size, 3)
    if inwards:
        obj.data.flip_normals()
    return obj


def ball(location=(0, 0, 0), radius=1, top=np.inf):
    bpy.ops.mesh.primitive_uv_sphere_add(segments=16, ring_count=12, radius=radius, location=location)
    mesh = bmesh.new()
    mesh.from_mesh(bpy.context.object.data)
    above = [face for face in mesh.faces if face.calc_center_median().z > top]
    bmesh.ops.delete(mesh, geom=above, context="FACES")
    mesh.to_mesh(bpy.context.object.data)
    return bpy.context.object


def added(points, faces):
    obj = bpy.data.objects.new("Added", bpy.data.meshes.new("Added"))
    obj.data.from_pydata(points, [], faces)
    bpy.context.collection.objects.link(obj)
    return obj


def solid_of_all(**settings):
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.facetry.make_solid(**settings)
    return check_solid(bpy.context.object)


def slabs_round_a_room():
    for axis in np.eye(3):
        box(axis, 2.2 - 2 * axis), box(-axis, 2.2 - 2 * axis)


BOXES = {
    "overlapping": (lambda: (box(), box((0.5, 0.5, 0.5))), 1.875, 1),
    "flush": (lambda: (box(), box((0.5, 0, 0))), 1.5, 1),
    "side by side": (lambda: (box(), box((1, 0, 0))), 2, 1),
    "one on another": (lambda: (box(), box((0, 0, 0.75), 0.5)), 1.125, 1),
    "along an edge": (lambda: (box(), box((1, 1, 0))), 2, 1),
    "the same twice": (lambda: (box(), box()), 1, 1),
    "apart": (lambda: (box(), box((1.01, 0, 0))), 2, 2),
    "buried": (lambda: (box(), box(size=0.5)), 1, 1),
    "inside out": (lambda: box(inwards=True), 1, 1),
    "mirrored": (lambda: box(size=(-1, 1, 1)), 1, 1),
    "hollow": (lambda: (box(), box(size=0.5, inwards=True)), 0.875, 1),
    "a rattle": (lambda: (box(), box(size=0.5, inwards=True), box(size=0.1)), 0.876, 2),
    "a rod through a hollow": (
        lambda: (box(), box(size=0.5, inwards=True), box(size=(0.1, 0.1, 2))),
        0.89,
        1,
    ),
    "crossing hollows": (
        lambda: (box(), box((-0.1, 0, 0), 0.5, inwards=True), box((0.1, 0.05, 0.05), 0.5, inwards=True)),
        1 - 0.25 + 0.3 * 0.45**2,
        1,
    ),
    "an inside-out knob": (lambda: (box(), box((0.4, 0, 0), 0.25, inwards=True)), 1 + 0.025 / 16, 1),
    "a room of slabs": (slabs_round_a_room, 2.2**3 - 1.8**3, 1),
    "bricks": (lambda: [box((x + z % 2 / 2, 0, z)) for x in range(3) for z in range(3)], 9, 1),
}


@pytest.mark.parametrize("turn", [(0, 0, 0), (0.3, 0.5, 0.7)], ids=["square", "turned"])
@pytest.mark.parametrize("name", BOXES)
def test_boxes_unite_to_their_known_volume(name, turn):
    """Once they are turned, rounding leaves faces that should touch a hair apart, or a hair through."""
    make, volume, bodies = BOXES[name]
    make()
    bpy.context.view_layer.update()
    for obj in bpy.data.objects:
        obj.matrix_world = Euler(turn).to_matrix().to_4x4() @ obj.matrix_world
    solid = solid_of_all()
    assert solid.volume() == pytest.approx(volume, rel=2e-4)
    assert len(solid.decompose()) == bodies


@pytest.mark.parametrize(("place", "size"), [(0, 1e-4), (0, 1e4), (5e5, 4)])
def test_any_size_and_place(place, size):
    box((place, 0, 0), size), box((place + size / 2, size / 2, size / 2), size)
    assert solid_of_all().volume() == pytest.approx(1.875 * size**3, rel=1e-5)
    solid = bpy.context.object
    assert scenes.positions(solid.data)[:, 0].min() + solid.location.x == pytest.approx(place - size / 2)


def test_a_hollowed_figure_stays_hollow_though_its_inner_wall_comes_through_a_fin():
    figure = ball()
    figure.data.vertices[20].co *= 2.5
    figure.modifiers.new("Wall", "SOLIDIFY").thickness = 0.2
    figure.data.vertices[70].co *= -0.85
    assert 1 < solid_of_all().volume() < 2.8


def test_a_part_with_hairline_cracks_is_filled():
    mesh = bmesh.new()
    mesh.from_mesh(box().data)
    bmesh.ops.split_edges(mesh, edges=mesh.edges[:])
    bmesh.ops.subdivide_edges(mesh, edges=mesh.faces[:][0].edges[:], cuts=2)
    for vertex, step in zip(mesh.verts, np.random.default_rng(0).uniform(-3e-4, 3e-4, (99, 3)), strict=False):
        vertex.co = np.add(vertex.co, step)
    mesh.to_mesh(bpy.context.object.data)
    assert solid_of_all().volume() == pytest.approx(1, rel=2e-3)


def test_a_speck_gets_no_wall_beyond_its_size():
    box(size=(100, 100, 1))
    bpy.ops.mesh.primitive_plane_add(size=0.01, location=(0, 0, 0.505), rotation=(math.pi, 0, 0))
    assert solid_of_all().bounding_box()[5] < 0.52


def test_a_boolean_s_cutter_is_left_out():
    block, cutter = box(), box((0.5, 0, 0), 0.5)
    block.modifiers.new("Cut", "BOOLEAN").object = cutter
    assert solid_of_all().volume() == pytest.approx(1 - 0.0625)


def test_cavities_can_be_filled():
    box(), box(size=0.5, inwards=True), box(size=0.1)
    assert solid_of_all(keep_cavities=False).volume() == pytest.approx(1)


@pytest.mark.parametrize(("thickness", "expected"), [(0, 0.01), (0.25, 0.25)])
def test_a_sheet_is_thickened_behind_its_front(thickness, expected):
    bpy.ops.mesh.primitive_plane_add()
    assert solid_of_all(thickness=thickness).bounding_box() == pytest.approx((-1, -1, -expected, 1, 1, 0))


def test_a_card_with_a_back_is_one_sheet():
    added([(0, 0, 0), (2, 0, 0), (2, 2, 0), (0, 2, 0)] * 2, [(0, 1, 2, 3), (7, 6, 5, 4)])
    assert solid_of_all().volume() == pytest.approx(0.04)


def test_a_back_does_not_show_through_a_surface_that_is_nearer_than_the_thickness():
    box(size=(1, 1, 0.01))
    bpy.ops.mesh.primitive_plane_add(size=0.5, location=(0, 0, 0.01))
    assert solid_of_all(thickness=0.1).bounding_box()[2] == pytest.approx(-0.005)


@pytest.mark.parametrize(
    ("top", "open_parts", "is_full"),
    [(0.8, "AUTO", True), (0, "AUTO", False), (0, "CAP", True), (0.8, "THICKEN", False)],
)
def test_a_vase_is_capped_and_a_bowl_is_thickened_unless_asked(top, open_parts, is_full):
    ball(top=top)
    assert (solid_of_all(open_parts=open_parts).volume() > 1) == is_full


def test_a_vase_is_not_capped_over_what_it_shows():
    ball(top=0.7), ball((0, 0, 0.2), 0.4)
    assert solid_of_all().volume() < 0.5


def test_a_moebius_strip_and_a_heap_of_triangles_become_solids():
    turns = np.repeat(np.linspace(0, 2 * math.pi, 24, endpoint=False), 2)
    across = np.tile([-0.3, 0.3], 24)
    radii = 1 + across * np.cos(turns / 2)
    points = np.stack([radii * np.cos(turns), radii * np.sin(turns), across * np.sin(turns / 2)], axis=1)
    added(points, [*((n, n + 1, n + 3, n + 2) for n in range(0, 46, 2)), (46, 47, 0, 1)])
    added(np.random.default_rng(0).random((30, 3)), np.arange(30).reshape(-1, 3).tolist())
    assert solid_of_all().volume() > 0.03


def test_the_outer_surface_keeps_its_place_uvs_colours_and_materials():
    parts = ball(), ball((0.7, 0.2, 0.1), 0.6)
    for number, obj in enumerate(parts):
        obj.data.materials.append(bpy.data.materials.new(f"Paint {number}"))
        obj.data.uv_layers[0].name = f"Map {number}"
        places = scenes.positions(obj.data) + obj.location[:]
        corners = scenes.column(obj.data.loops, "vertex_index").astype(int).ravel()
        obj.data.uv_layers[0].uv.foreach_set("vector", (places[corners, :2] + number).ravel())
    colours = parts[1].data.color_attributes.new("Tint", "FLOAT_COLOR", "POINT")
    colours.data.foreach_set("color", np.tile([1, 0, 0, 1], len(colours.data)))
    parts[1].data.color_attributes.default_color_name = "Tint"
    solid_of_all()

    data = bpy.context.object.data
    assert sorted(material.name for material in data.materials) == ["Paint 0", "Paint 1"]
    uvs = next(layer for layer in data.uv_layers if layer.active_render).uv
    trees = [BVHTree.FromObject(obj, bpy.context.evaluated_depsgraph_get()) for obj in parts]
    for face in data.polygons:
        number = int(data.materials[face.material_index].name[-1])
        assert trees[number].find_nearest(face.center - parts[number].location)[3] < 1e-6
        for corner, vertex in zip(face.loop_indices, face.vertices, strict=True):
            assert np.allclose(uvs[corner].vector, np.add(data.vertices[vertex].co[:2], number), atol=1e-5)
            assert np.allclose(data.color_attributes["Tint"].data[corner].color[:2], (1, 1 - number))


def test_only_what_is_in_contact_is_cut():
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=5)
    box((0, 0, 1), 0.2)
    given = []

    def cutter(points, verts):
        given.append(len(verts))
        return cut_triangles(points, verts)

    finish(make_solid_job(read_shown(list(bpy.data.objects)).models, SolidSettings(), cutter))
    assert 0 < sum(given) < 100


def test_a_linked_source_is_used_but_not_opened_for_editing(tmp_path):
    bpy.data.libraries.write(str(tmp_path / "library.blend"), {box()})
    bpy.data.objects.remove(bpy.context.object)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (offered, taken):
        taken.objects = offered.objects
    bpy.context.collection.objects.link(*taken.objects)
    assert solid_of_all().volume() == 1
    with pytest.raises(RuntimeError, match="comes from a library"):
        bpy.ops.facetry.edit_original()


def test_what_has_no_area_is_refused():
    added([(0, 0, 0), (1, 0, 0), (2, 0, 0)], [(0, 1, 2)]).select_set(True)
    with pytest.raises(RuntimeError, match="no surface"):
        bpy.ops.facetry.make_solid()


def test_the_command_writes_an_stl_that_is_a_closed_solid(tmp_path):
    bpy.ops.mesh.primitive_monkey_add()
    box((0, 0, -1)), box((1, 1, -1))
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "in.glb"))
    assert cli.run(["inspect", str(tmp_path / "in.glb"), "--strict", "--closed"]) == 1
    assert cli.run(["solid", str(tmp_path / "in.glb"), str(tmp_path / "out.stl")]) == 0
    assert cli.run(["inspect", str(tmp_path / "out.stl"), "--strict", "--closed"]) == 0
    check_solid(*scenes.scene_meshes())
