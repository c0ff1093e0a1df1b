"""Materials that tell instances apart, or depend on the camera, with Cycles as the judge."""

import bpy
import numpy as np
import pytest

from facetry.addon.tools.voxels.data import read_cells
from support import materials, scenes
from support.lit_floors import (
    PITCH,
    assert_floors_alike,
    both_bakes,
    both_renders,
    floors,
    instanced,
    set_world,
    sheet,
    volume,
    with_nodes,
)


def test_render_shaded_gives_materials_the_cameras_point_of_view():
    def two_sided(graph):
        is_back = graph.node("NewGeometry").outputs["Backfacing"]
        return graph("CombineXYZ", is_back, 0.5, graph.math("SUBTRACT", 1, is_back))

    def by_view(graph):
        facing = graph.node("LayerWeight", 0.4).outputs
        return graph("CombineXYZ", facing[0], facing[1], graph("Fresnel", 2.0))

    def by_depth(graph):
        normal = graph.node("NewGeometry").outputs["Normal"]
        normal = graph("VectorTransform", normal, convert_from="WORLD", convert_to="CAMERA")
        depth = graph.math("DIVIDE", graph.node("CameraData").outputs["View Z Depth"], 20)
        return graph.vector("MULTIPLY_ADD", normal, (0.4,) * 3, depth)

    looks = [
        two_sided,
        materials.one_way,
        lambda graph: graph.node("TexCoord").outputs["Window"],
        by_view,
        by_depth,
    ]
    for number, look in enumerate(looks):
        obj = sheet(look, size=1.8, location=(2 * number - 4, 0, 0), rotation=(1.0, 0, 0))
        for height, turn, mirror in (2, np.pi + 0.3, 1), (-2, 0.4, -1):
            bpy.context.collection.objects.link(other := obj.copy())
            other.location.z, other.rotation_euler.x, other.scale.x = height, turn, mirror
    for obj in bpy.data.objects:  # So that they do not light each other.
        obj.visible_diffuse = False
    scenes.camera((0, -10, 9), lens=42)
    ours, theirs = both_renders((96, 64))
    assert np.abs(ours - theirs)[..., 3].mean() < 0.02
    is_smooth = np.abs(np.gradient(theirs, axis=(0, 1))).max(axis=(0, 3)) < 0.05  # The pixel filters differ.
    assert (theirs[is_smooth, 3] > 0.99).sum() > 1000 and np.abs(ours - theirs)[is_smooth].max() < 0.04


def reads(name, kind="INSTANCER"):
    return lambda graph: graph("Emission", graph("Attribute", attribute_name=name, attribute_type=kind))


def by_chance(graph):
    info = graph.node("ObjectInfo").outputs
    noise = graph.node("TexWhiteNoise", W=info["Random"], noise_dimensions="1D").outputs["Color"]
    return graph("Emission", graph.vector("MULTIPLY", noise, info["Color"]))


def scattered(look, row, depth=1):
    """Four tiles in a row, each with a colour `tint`. They are nested so deep."""

    def build(graph):
        tiles = graph("SetMaterial", graph("MeshGrid", 0.9, 0.9, 2, 2), Material=materials.made(look))
        for step in [(1, 0, 0)] if depth == 1 else [(1, 0, 0), (2, 0, 0)]:
            tiles = graph("InstanceOnPoints", graph("MeshLine", 4 // depth, Offset=step), Instance=tiles)
            colour = graph("RandomValue", data_type="FLOAT_VECTOR", Seed=row)
            name = "tint" if step[0] == 1 else "outer"
            tiles = graph(
                "StoreNamedAttribute",
                tiles,
                Name=name,
                Value=colour,
                data_type="FLOAT_VECTOR",
                domain="INSTANCE",
            )
        return tiles

    return with_nodes(sheet(location=(0, row, 0)), build)


def on_vertices(look, row):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=3, y_subdivisions=1, size=3, location=(1.5, row, 0))
    holder = bpy.context.object
    for vertex in holder.data.vertices:
        vertex.co.y = 0 if vertex.co.y < 0 else 99
    holder.instance_type, holder.show_instancer_for_render = "VERTS", False
    sheet(look, size=0.9).parent = holder
    return holder


def tiles_of_every_kind():
    """Gives how many rows."""
    scattered(reads("tint"), 0)
    scattered(reads("tint"), 1, depth=2).scale.y = -1
    scattered(reads("outer"), 2, depth=2).hide_viewport = True
    scattered(reads("own"), 3)["own"] = 0.2, 0.9, 0.4
    scattered(by_chance, 4).color = 1, 0.5, 1, 1
    scattered(by_chance, 5).hide_viewport = True
    instanced(scattered(reads("tint"), 5)).location.y = 1
    on_vertices(reads("own"), 7)["own"] = 0.6
    on_vertices(by_chance, 8)
    scattered(reads("color", "OBJECT"), 9).color = 0.1, 0.7, 0.3, 1
    scattered(reads("tint"), 10).modifiers[0].show_viewport = False
    return 11


def test_instances_have_their_instancers_attributes_and_cycles_random_numbers():
    rows = tiles_of_every_kind()
    scenes.camera((1.5, (rows - 1) / 2, 5), type="ORTHO", ortho_scale=rows).rotation_euler = 0, 0, 0
    set_world(lambda graph: graph("Background", (0.1, 0.1, 0.1, 1)))
    ours, theirs = (each[2::5, 2::5] for each in both_renders((20, 5 * rows), 4))
    assert theirs[..., 3].min() > 0.99 and len(np.unique(theirs[..., 0].round(2))) > 15
    assert np.abs(ours - theirs).max(axis=(1, 2))[::-1].round(2).tolist() == pytest.approx(
        [0] * rows, abs=0.02
    )


def test_attributes_that_nodes_cannot_reach_are_refused_only_if_a_material_reads_them():
    scenes.camera(), scenes.lamp()
    bpy.context.scene.render.resolution_percentage = 1
    holder = on_vertices(reads("own"), 0)
    scattered(reads("own"), 0).parent = holder
    bpy.ops.facetry.render_shaded()
    scattered(reads("tint"), 0).parent = holder
    with pytest.raises(RuntimeError, match=r"Grid: the attribute 'tint'.*scatter it with Geometry Nodes"):
        bpy.ops.facetry.render_shaded()
    scenes.select(sheet())
    assert bpy.ops.facetry.bake_lighting() == {"FINISHED"}


def test_voxels_follow_an_instancers_attribute():
    obj = scattered(reads("own"), 0)
    obj["own"] = 1.0, 0.0, 0.0
    bpy.ops.facetry.voxelize(resolution=8)
    result = bpy.context.object
    for colour in [255, 0, 0], [0, 255, 0]:
        scenes.run_live()
        voxels = read_cells(result)
        assert (voxels.palette.colours[voxels.cells()[1], :3] == colour).all()
        obj["own"] = 0.0, 1.0, 0.0
        obj.update_tag()


def test_an_instancers_attribute_fades_each_shadow():
    def faded(graph):
        return graph(
            "BsdfPrincipled",
            Alpha=graph.node("Attribute", attribute_name="tint", attribute_type="INSTANCER").outputs[2],
        )

    leaves = scattered(faded, 0, depth=2)
    leaves.location.z, leaves.scale = 1, (PITCH, PITCH, 1)
    scenes.lamp(location=(0, 0, 1), angle=0)
    ours, theirs = both_bakes(floors(4), 4)
    assert np.ptp(theirs) > 0.05 * theirs.max()
    assert_floors_alike(ours, theirs, range(4), 0.005)


@pytest.mark.parametrize("is_baked", [False, True])
def test_a_volume_has_the_colour_of_its_nodes(is_baked):
    def red(graph):
        colour = graph("Invert", 1, (0, 1, 1, 1)) if is_baked else (1, 0, 0, 1)
        return graph("VolumePrincipled", colour)

    volume(red)
    bpy.ops.facetry.voxelize(resolution=4)
    voxels = read_cells(bpy.context.object)
    assert voxels.palette.colours[voxels.cells()[1], :3].tolist() == [[255, 0, 0]] * 64
