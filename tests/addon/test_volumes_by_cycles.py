"""The shadows of meshes with volumes and of volume objects, with Cycles as the judge."""

import bpy
import numpy as np
import pytest

from facetry.addon.blender.nodes import Graph
from support import scenes
from support.lit_floors import (
    PITCH,
    assert_floors_alike,
    both_bakes,
    both_renders,
    camera_over,
    floors,
    light,
    sheet,
    volume,
    with_nodes,
)


def keep_faces(mesh, kept):
    points, faces = scenes.column(mesh.vertices, "co", 3), [face.vertices[:] for face in mesh.polygons]
    mesh.clear_geometry()
    mesh.from_pydata(points.tolist(), [], faces[kept])


def puff(graph):
    away = graph.vector("DISTANCE", graph.node("TexCoord").outputs["Generated"], (0.3, 0.55, 0.6))
    return graph("VolumeScatter", (0.8, 0.4, 0.2, 1), graph("MapRange", away, 0, 0.4, 3, 0))


def smoke(graph):
    noise = graph("MapRange", graph("TexNoise", Scale=2.0), 0.45, 0.7, 0, 2)
    return graph(
        "AddShader",
        graph("VolumePrincipled", (0.8, 0.4, 0.2, 1), Density=noise),
        graph("Emission", Strength=0),
    )


def ground_mist(graph):
    height = graph.node("SeparateXYZ", graph.node("NewGeometry").outputs["Position"]).outputs["Z"]
    return graph("VolumeAbsorption", (0.8, 0.4, 0.2, 1), graph("MapRange", height, 1, 2.5, 1.5, 0))


def grouped_fog(graph):
    tree = bpy.data.node_groups.new("Fog", "ShaderNodeTree")
    tree.interface.new_socket("Fog", in_out="OUTPUT", socket_type="NodeSocketShader")
    Graph(tree).end("GroupOutput", Graph(tree)("VolumePrincipled", (0.8, 0.4, 0.2, 1), Density=0.4))
    return graph("Group", node_tree=tree)


@pytest.mark.parametrize("kind", ["SUN", "SPOT"])
def test_textured_grouped_and_open_volumes_cast_shadows(kind):
    looks = puff, smoke, ground_mist, grouped_fog, grouped_fog
    for number, look in enumerate(looks):
        box = volume(look, location=(PITCH * number, 0, 2), rotation=(0, 0, 0.5))
        box.scale = 1.2, 0.9, 1.1
        if kind == "SPOT":
            scenes.lamp(kind, (0, 0, 2.5), shadow_soft_size=0, energy=99).location.x = PITCH * number
    keep_faces(box.data, slice(1, 6))
    if kind == "SUN":
        scenes.lamp(location=(0, 0, 1), angle=0)
    bpy.context.scene.cycles.volume_step_rate = 0.2
    ours, theirs = both_bakes(floors(len(looks)), 128)
    assert (theirs.reshape(len(looks), -1).min(axis=1) < 0.6 * theirs.max()).all()
    assert_floors_alike(ours, theirs, ["puff", "smoke", "mist", "grouped", "open"], 0.03)


def test_a_hole_in_a_volume_counts_as_closed_and_a_sheet_holds_none():
    box = volume(grouped_fog, location=(0, 0, 2))
    sheet(location=(PITCH, 0, 1)).data.materials[0] = box.active_material
    scenes.lamp(location=(0, 0, 1), angle=0, energy=np.pi)
    obj = floors(2)
    bpy.ops.facetry.bake_lighting()
    closed = light(obj)
    keep_faces(box.data, slice(4))
    scenes.select(obj := floors(2))
    obj.location.z = 0.1
    bpy.ops.facetry.bake_lighting()
    assert np.allclose(light(obj), closed, atol=1e-3)
    assert np.allclose(np.unique(closed.round(2)), [np.exp(-0.8), 1], atol=0.01)


def test_an_empty_smoke_domain_casts_no_shadow():
    smoke = volume(grouped_fog, location=(0, 0, 2)).modifiers.new("Smoke", "FLUID")
    smoke.show_viewport = smoke.show_render = False  # Mantaflow aborts some builds of Blender as it starts.
    smoke.fluid_type = "DOMAIN"
    scenes.lamp(location=(0, 0, 1), angle=0, energy=np.pi)
    obj = sheet(size=1)
    bpy.ops.facetry.bake_lighting()
    assert np.allclose(light(obj), 1, atol=1e-3)


def test_each_of_a_crowd_casts_its_own_fog():
    def by_chance(graph):
        return graph("VolumeAbsorption", (0, 0, 0, 1), graph.node("ObjectInfo").outputs["Random"])

    box = volume(by_chance, location=(0, 0, 2))
    for number in range(1, 66):
        bpy.context.collection.objects.link(other := box.copy())
        other.location.x = PITCH * number
    scenes.lamp(location=(0, 0, 1), angle=0)
    ours, theirs = both_bakes(floors(66, cuts=1), 16)
    assert np.ptp(theirs) > 0.5 * theirs.max()
    assert_floors_alike(ours, theirs, range(66))


def cloud(look=None, thickness=1.5, **placement):
    """An object whose nodes make a volume that is densest off its middle."""

    def build(graph):
        away = graph.vector("DISTANCE", graph("InputPosition"), (0.3, -0.1, 0.2))
        cube = graph(
            "VolumeCube", graph("MapRange", away, 0, 0.8, thickness, 0), 0, (-1,) * 3, (1.3, 1, 1), 64, 48, 48
        )
        return graph("SetMaterial", cube, Material=material) if look else cube

    material = look and volume(look, **placement).active_material
    return with_nodes(bpy.context.object if look else sheet(**placement), build)


def saved(obj, path):
    """A volume object in its place, from an OpenVDB file of what it made."""
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        if each.object.type == "VOLUME" and each.is_instance and each.parent.original == obj:
            assert each.object.data.grids.save(str(path))
    bpy.context.collection.objects.link(made := bpy.data.objects.new("Cloud", bpy.data.volumes.new("Cloud")))
    made.data.filepath, made.location = str(path), obj.location
    bpy.data.objects.remove(obj)
    return made


def tinted_grid(graph):
    return graph("VolumePrincipled", (0.8, 0.4, 0.2, 1), Density=2, Absorption_Color=(0.9, 0.5, 0, 1))


def eaten_grid(graph):
    noise = graph("TexNoise", graph.node("TexCoord").outputs["Object"], Scale=1.5)
    density = graph.math(
        "MULTIPLY", graph.node("VolumeInfo").outputs["Density"], graph("MapRange", noise, 0.3, 0.7, 0, 3)
    )
    return graph("VolumeAbsorption", (0.8, 0.4, 0.2, 1), density)


@pytest.mark.parametrize("kind", ["SUN", "SPOT"])
def test_volume_objects_cast_shadows(kind, tmp_path):
    cases = [
        "tinted",
        "eaten",
        "file",
        "scaled",
        "in the scene's units",
        "from a mesh",
        "shadowless",
        "missing",
    ]
    places = [{"location": (PITCH * number, 0, 2)} for number in range(len(cases))]
    cloud(tinted_grid, **places[0]).hide_viewport = True
    cloud(eaten_grid, **places[1], rotation=(0, 0.4, 2))
    file = saved(cloud(**places[2]), tmp_path / "cloud.vdb")
    for number in 3, 4, 6, 7:
        bpy.context.collection.objects.link(other := file.copy())
        other.location.x, other.scale, other.visible_shadow = PITCH * number, (-1.5, 1.2, 1.6), number != 6
        other.data = other.data if number == 3 else other.data.copy()
        other.data.render.space = "WORLD" if number == 4 else "OBJECT"
    other.data.filepath = str(tmp_path / "missing.vdb")
    (ball := scenes.ball(**places[5])).hide_render = True
    bpy.ops.object.volume_add(**places[5])
    filling = bpy.context.object.modifiers.new("Fill", "MESH_TO_VOLUME")
    filling.object, filling.voxel_amount = ball, 64
    for number in range(len(cases) if kind == "SPOT" else 1):
        details = {"angle": 0} if kind == "SUN" else {"shadow_soft_size": 0, "energy": 99}
        scenes.lamp(kind, (0, 0, 2.5), **details).location.x = PITCH * number
    obj, before = floors(len(cases)), len(bpy.data.volumes)
    ours, theirs = both_bakes(obj, 128)
    assert len(bpy.data.volumes) == before
    assert (theirs.reshape(len(cases), -1).min(axis=1)[:6] < 0.6 * theirs.max()).all()
    assert_floors_alike(ours, theirs, cases, 0.025)


def test_live_follows_a_volume_and_render_shaded_has_its_shadow_but_not_its_box():
    nodes = cloud(location=(0, 0, 2)).modifiers[0].node_group.nodes
    scenes.lamp(location=(0, 0, 1), angle=0, energy=np.pi)
    obj = sheet(cuts=4)
    bpy.ops.facetry.bake_lighting(domain="POINT", least_squares=False)
    scenes.run_live()
    thin = light(obj)
    nodes["Map Range"].inputs["To Min"].default_value *= 2
    scenes.run_live()
    assert thin.min() < 0.5 and np.allclose(light(obj), thin**2, atol=0.01)
    camera_over(1)
    bpy.context.scene.camera.location.z = 0.5
    ours, theirs = both_renders((24, 24))
    assert np.abs(ours - theirs).mean() < 0.02
