"""The reader and the writer."""

import bmesh
import bpy
import numpy as np
import pytest

from facetry.addon.blender.mesh_read import read_mesh
from facetry.addon.blender.mesh_write import storable, write_mesh
from facetry.addon.blender.placement import read_camera
from facetry.core.hashing import fingerprint
from facetry.core.jobs import finish
from facetry.core.mesh import Attribute, Mesh, triangulate
from facetry.core.surfaces import npatch
from support import scenes, shapes

KINDS = [item.identifier for item in bpy.types.Attribute.bl_rna.properties["data_type"].enum_items]


def test_a_character_goes_there_and_back():
    obj = scenes.character()
    before, mesh = scenes.contents(obj), read_mesh(obj.data)
    write_mesh(obj.data, npatch(mesh))
    write_mesh(obj.data, mesh)
    after = scenes.contents(obj)
    before["weights"] = [{name: w for name, w in weights.items() if w} for weights in before["weights"]]
    assert after == before and scenes.is_valid(obj.data)
    assert obj.vertex_groups.keys() == ["top", "unused", "bottom"]
    assert obj.data.uv_layers.active.name == "Lightmap" and obj.data.uv_layers["UVMap"].active_render
    assert (
        obj.data.color_attributes.active_color_name == obj.data.color_attributes.default_color_name == "Tint"
    )


@pytest.mark.parametrize("domain", ["POINT", "EDGE", "FACE", "CORNER"])
def test_every_type_of_attribute_is_smoothed_on_every_domain(domain):
    data = scenes.ball().data
    for kind in set(KINDS) - {"STRING"}:
        data.attributes.new(kind, kind, domain)
    mesh = read_mesh(data)
    ones = {n: a.with_values(np.ones_like(a.values)) for n, a in mesh.attributes.items() if n in KINDS}
    write_mesh(data, npatch(mesh.with_attributes(ones)))
    result = read_mesh(data)
    for name in ones:
        layer = result.attributes[name]
        assert (layer.domain, layer.kind) == (domain, name)
        assert (layer.values == 1).mean() == (0.25 if domain == "EDGE" else 1)


def test_text_attributes_are_carried():
    data = scenes.ball().data
    item = data.attributes.new("label", "STRING", "FACE").data[5]
    item.value = word = type(item.value)(*(["door"] if isinstance(item.value, str) else [b"door"]))
    bpy.ops.facetry.npatch(segments=2)
    assert [item.value for item in data.attributes["label"].data].count(word) == 4


def test_edit_mode_is_read_as_it_stands():
    obj = scenes.character()
    obj.active_shape_key_index = 1
    before = scenes.census()
    bpy.ops.object.mode_set(mode="EDIT")
    next(iter(bmesh.from_edit_mesh(obj.data).verts)).co.x = 9
    during = read_mesh(obj.data)
    bpy.ops.object.mode_set(mode="OBJECT")
    assert during.shape_keys["tall"][0, 0] == 9
    assert fingerprint(during) == fingerprint(read_mesh(obj.data)) and scenes.census() == before


@pytest.mark.parametrize(
    "base", [shapes.icosphere(), shapes.flat(shapes.cylinder()), shapes.grid(), triangulate(shapes.torus())]
)
def test_blender_decodes_our_normals(base):
    mesh = npatch(shapes.jittered(base, 0))
    data = bpy.data.meshes.new("smooth")
    write_mesh(data, finish(storable(mesh)))
    assert np.abs(scenes.normals(data) - mesh.custom_normals()).max() < 0.005


def test_blender_decodes_normals_far_from_its_own():
    mesh = shapes.jittered(shapes.grid(9, 9), 0, 0.1)
    wanted = np.random.default_rng(0).normal(size=(100, 3))
    wanted /= np.linalg.norm(wanted, axis=1, keepdims=True)
    data = bpy.data.meshes.new("wild")
    write_mesh(data, finish(storable(shapes.with_normals(mesh, wanted))))
    assert np.abs(scenes.normals(data) - wanted[mesh.corner_verts]).max() < 0.02


@pytest.mark.parametrize(
    "mesh", [Mesh.from_faces([], []), Mesh.from_faces([(0, 0, 0), (1, 0, 0)], [], [(0, 1)])]
)
def test_meshes_without_faces(mesh):
    data = scenes.ball().data
    heat = Attribute("POINT", "FLOAT", np.ones(len(mesh.positions), np.float32))
    write_mesh(data, mesh.with_attributes({"heat": heat}))
    assert read_mesh(data).edges.tolist() == mesh.edges.tolist() and scenes.is_valid(data)


@pytest.mark.parametrize("kind", ["PERSP", "ORTHO"])
def test_the_camera_projects_as_blender_does(kind):
    from bpy_extras.object_utils import world_to_camera_view
    from mathutils import Vector

    bpy.ops.object.camera_add(location=(1, -6, 2), rotation=(1.3, 0.1, 0.2))
    obj = bpy.context.object
    obj.data.type, obj.data.shift_x, obj.scale = kind, 0.2, (2, 2, 2)
    camera = read_camera(obj)
    x, y, _, w = camera.projection @ camera.view @ [0.3, 0.2, 0.5, 1]
    expected = world_to_camera_view(bpy.context.scene, obj, Vector((0.3, 0.2, 0.5)))
    np.testing.assert_allclose([(x / w + 1) / 2, (y / w + 1) / 2], expected[:2], atol=1e-5)
    assert camera.is_orthographic == (kind == "ORTHO")
