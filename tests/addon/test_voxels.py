import bpy
import numpy as np
import pytest

from facetry.addon import cli
from facetry.addon.blender.material_read import read_picture
from facetry.addon.tools.voxels.data import read_cells
from facetry.core.formats import read_vox
from support import pictures, scenes, vox
from support.data import public_file


def used_colours(obj):
    voxels = read_cells(obj)
    return {tuple(colour) for colour in voxels.palette.colours[voxels.colours, :3].tolist()}


def coloured_cube(colour, **placement):
    bpy.ops.mesh.primitive_cube_add(**placement)
    bpy.context.object.data.materials.append(material := bpy.data.materials.new("Paint"))
    material.use_nodes = True
    material.node_tree.nodes["Principled BSDF"].inputs[0].default_value = *colour, 1
    return bpy.context.object


@pytest.mark.parametrize("form", ["GREEDY", "WATERTIGHT", "INSTANCES"])
def test_objects_share_a_grid_and_every_form_keeps_its_cells(form, tmp_path):
    red, grey = (
        coloured_cube((1, 0, 0), location=(5, 0, 0)),
        coloured_cube((0.2, 0.2, 0.2), location=(9, 0, 0)),
    )
    scenes.select(red, grey)
    bpy.ops.facetry.voxelize(resolution=12, form=form)
    obj = bpy.context.object
    assert (
        used_colours(obj) == {(255, 0, 0), (124, 124, 124)} and scenes.is_valid(obj.data) and red.hide_render
    )
    points = scenes.positions(obj.data) + obj.location
    assert (points.min(axis=0) + points.max(axis=0)).tolist() == pytest.approx([14, 0, 0])
    bpy.ops.facetry.apply_recipe()
    scenes.reopen(tmp_path / "a.blend")
    bpy.ops.facetry.export_vox(filepath=str(tmp_path / "a.vox"))
    assert len(vox.read(tmp_path / "a.vox")[0]) == 128
    assert sum(i.is_instance for i in bpy.context.evaluated_depsgraph_get().object_instances) == 128 * (
        form == "INSTANCES"
    )


def test_a_rebuild_follows_its_sources_and_restoring_leaves_only_what_the_user_changed():
    cube = coloured_cube((1, 0, 0))
    before = scenes.census()
    bpy.ops.facetry.voxelize(resolution=4)
    cube.active_material.node_tree.nodes["Principled BSDF"].inputs[0].default_value = 0, 0, 1, 1
    shader = bpy.context.object.active_material.node_tree.nodes["Principled BSDF"]
    shader.inputs["Roughness"].default_value = 0.125
    bpy.ops.facetry.rebuild()
    material = bpy.context.object.active_material
    assert material.node_tree.nodes["Principled BSDF"].inputs["Roughness"].default_value == 0.125
    assert scenes.colour_source(material).image.pixels[:3] == (0, 0, 1)
    assert used_colours(bpy.context.object) == {(0, 0, 255)} and len(bpy.data.images) == 1
    bpy.ops.facetry.restore_original()
    kept = {"materials": ["Facetry Voxels (edited)", "Paint"], "images": ["Palette"]}
    assert scenes.census() == before | kept and not cube.hide_render


def test_colours_keep_to_a_palette_image():
    image = bpy.data.images.new("Two", 2, 1)
    image.pixels = 0, 0, 1, 1, 0.8, 0.2, 0.2, 1
    coloured_cube((1, 0, 0))
    bpy.ops.facetry.voxelize(resolution=2, palette_image="Two")
    assert used_colours(bpy.context.object) == {(204, 51, 51)}


def test_the_truck_goes_to_vox_and_on_to_gltf_in_its_own_colours(tmp_path):
    assert cli.run(["voxelize", str(public_file("CesiumMilkTruck.glb")), str(tmp_path / "a.vox")]) == 0
    assert cli.run(["import_vox", str(tmp_path / "a.vox"), str(tmp_path / "a.glb")]) == 0
    expected = used_colours(bpy.context.object)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "a.glb"))
    obj = bpy.context.object
    texture = scenes.colour_source(obj.active_material)
    texels = read_picture(texture.image).pixels[
        0, (256 * scenes.column(obj.data.uv_layers[0].data, "uv", 2)[:, 0]).astype(int), :3
    ]
    shown = set(map(tuple, np.rint(255 * texels).tolist()))
    assert (
        texture.interpolation == "Closest"
        and len(shown) > 30
        and shown <= expected
        and any(g > 1.3 * max(r, b) > 40 for r, g, b in shown)
    )


def test_the_command_line_writes_the_blocks_without_their_source(tmp_path):
    scenes.ball()
    bpy.ops.wm.stl_export(filepath=str(tmp_path / "in.stl"))
    assert cli.run(["voxelize", str(tmp_path / "in.stl"), str(tmp_path / "out.obj"), "--resolution=1"]) == 0
    assert (tmp_path / "out.obj").read_text().count("\nf ") == 6


def test_metal_and_emission_reach_the_material(tmp_path):
    finishes = (
        (b"MATL", 1, {"_type": "_metal", "_metal": "0.5"}),
        (b"MATL", 2, {"_type": "_emit", "_emit": "1", "_flux": "2"}),
    )
    (tmp_path / "a.vox").write_bytes(
        vox.file_of((b"SIZE", 1, 1, 1), (b"XYZI", 1, bytes([0, 0, 0, 1])), *finishes)
    )
    bpy.ops.facetry.import_vox(filepath=str(tmp_path / "a.vox"))
    inputs = bpy.context.object.active_material.node_tree.nodes["Principled BSDF"].inputs
    assert inputs["Metallic"].is_linked and inputs["Emission Strength"].default_value == 3


def test_what_is_behind_glass_shows_and_the_glass_is_exported(tmp_path):
    cells, glass = bytes([0, 0, 0, 1, 0, 1, 0, 2]), (b"MATL", 1, {"_type": "_glass", "_trans": "1"})
    colours = b"RGBA", bytes([0, 0, 0, 255, 255, 0, 0, 255]).ljust(1024, b"\0")
    (tmp_path / "a.vox").write_bytes(vox.file_of((b"SIZE", 1, 2, 1), (b"XYZI", 2, cells), colours, glass))
    bpy.ops.facetry.import_vox(filepath=str(tmp_path / "a.vox"))
    assert len(bpy.context.object.data.polygons) == 11
    pictures.aim_camera((0, -1, 0), 8)
    assert pictures.colours(64)[2:6, 2:6].mean(axis=(0, 1)) == pytest.approx((0.85, 0, 0, 1), abs=0.03)
    bpy.ops.facetry.export_vox(filepath=str(tmp_path / "b.vox"))
    assert read_vox(tmp_path / "b.vox")[0].palette.transparencies[:2].tolist() == [1, 0]


def test_a_separate_mask_cuts_out_and_many_sources_come_back():
    bpy.ops.mesh.primitive_plane_add()
    bpy.context.object.data.materials.append(coloured_cube((1, 0, 0), size=0.1).active_material)
    tree, mask = bpy.context.object.active_material.node_tree, bpy.data.images.new("Mask", 2, 1)
    mask.pixels = 0, 0, 0, 1, 1, 1, 1, 1
    (node := tree.nodes.new("ShaderNodeTexImage")).image = mask
    tree.links.new(node.outputs[0], tree.nodes["Principled BSDF"].inputs["Alpha"])
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.facetry.voxelize(resolution=8)
    assert 32 <= len(read_cells(bpy.context.object)) <= 34
    bpy.ops.facetry.restore_original()
    assert not any(obj.hide_render for obj in bpy.data.objects)


def test_a_scan_imports(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(27).reshape(3, 3, 3))
    bpy.ops.facetry.import_scan(filepath=str(tmp_path / "a.npy"), threshold=17.5, voxel_size=2)
    assert np.ptp(scenes.positions(bpy.context.object.data), axis=0).tolist() == [2, 6, 6]
