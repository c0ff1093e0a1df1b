"""See-through shadows, with Cycles as the judge."""

import bpy
import numpy as np
import pytest

from facetry.addon.blender.nodes import Graph
from support import materials, scenes
from support.lit_floors import (
    PITCH,
    assert_floors_alike,
    both_bakes,
    both_renders,
    camera_over,
    floors,
    light,
    linked,
    set_world,
    sheet,
)


def pane(graph):
    return graph("BsdfPrincipled", Alpha=0.3)


def tinted(graph):
    return graph("BsdfTransparent", (0.9, 0.5, 0.1, 1))


def window(graph):
    is_shadow = graph.node("LightPath").outputs["Is Shadow Ray"]
    return graph("MixShader", is_shadow, graph("BsdfGlass"), graph("BsdfTransparent"))


def holes_for_shadows(graph):
    holes = graph.node("TexChecker", Scale=3.0).outputs[1]
    share = graph.math("MULTIPLY", holes, graph.node("LightPath").outputs["Is Shadow Ray"])
    return graph("MixShader", share, graph("BsdfDiffuse"), graph("BsdfTransparent"))


def fog_box(shader, **placement):
    bpy.ops.mesh.primitive_cube_add(**placement)
    graph = Graph.material(material := bpy.data.materials.new("Fog"))
    graph.end("OutputMaterial", Volume=graph(shader, (0.8, 0.4, 0.2, 1), Density=0.3))
    bpy.context.object.data.materials.append(material)


def see_through_row():
    looks = [materials.cut_out, pane, tinted, window, materials.one_way, materials.one_way, holes_for_shadows]
    for number, look in enumerate(looks):
        sheet(look, location=(PITCH * number + 0.04, 0.03, 1), rotation=(np.pi * (number == 5), 0, 0))
    for number, shader in enumerate(fogs := ("VolumeAbsorption", "VolumePrincipled"), len(looks)):
        fog_box(shader, location=(PITCH * number, 0, 2))
    return [f"{number} {look.__name__}" for number, look in enumerate(looks)] + list(fogs)


@pytest.mark.parametrize("kind", ["SUN", "SPOT"])
def test_cut_outs_panes_and_fog_let_light_through(kind):
    cases = see_through_row()
    if kind == "SUN":
        scenes.lamp(location=(0, 0, 1), angle=0)
    for number in range(len(cases) * (kind == "SPOT")):  # The last two are in the fog.
        scenes.lamp(kind, (0, 0, 2.5), shadow_soft_size=0, energy=99).location.x = PITCH * number
    ours, theirs = both_bakes(floors(len(cases)), 64)
    assert 0.1 < (theirs[:25, 0] > 0).mean() < 0.9
    assert_floors_alike(ours, theirs, cases, 0.045)


def test_render_shaded_has_the_same_shadows_even_from_what_the_camera_cannot_see():
    cases = [*see_through_row(), "unseen", "shadowless", "unlit"]
    sheet(location=(PITCH * 9, 0, 0.3)).visible_camera = False
    sheet(location=(PITCH * 10, 0, 1)).visible_shadow = False
    for number in range(len(cases)):
        floor = sheet(size=PITCH, location=(PITCH * number, 0, 0))
    sun = scenes.lamp(location=(0, 0, 1), angle=0, energy=3)
    sun.light_linking.receiver_collection = linked(EXCLUDE=[floor])
    camera_over(len(cases))
    ours, theirs = (each.swapaxes(0, 1).reshape(-1, 4) for each in both_renders((24 * len(cases), 12)))
    assert_floors_alike(ours, theirs, cases, 0.04)


def test_the_world_shines_through_a_meshs_own_leaves_and_what_diffuse_rays_miss():
    set_world(lambda graph: graph("Background", (1, 1, 1, 1)))
    sheet(location=(0, 0, 0.5)).visible_diffuse = False
    sheet(location=(PITCH, 0, 0.5)).visible_shadow = False
    scenes.select(
        obj := floors(4),
        sheet(tinted, location=(2 * PITCH, 0, 0.5)),
        sheet(materials.cut_out, location=(3 * PITCH, 0, 0.5)),
    )
    bpy.context.view_layer.objects.active = obj
    bpy.ops.object.join()
    ours, theirs = both_bakes(obj, 512)
    assert_floors_alike(ours[:100], theirs[:100], ["no diffuse", "no shadow", "tinted", "leaves"], 0.04)


def test_glass_lets_light_in_and_live_follows_a_material():
    scenes.lamp(location=(0, 0, 1), energy=np.pi)
    shader = sheet(
        lambda graph: graph("BsdfPrincipled"), size=4, location=(0, 0, 1)
    ).active_material.node_tree.nodes[0]
    obj = sheet()
    bpy.ops.facetry.bake_lighting(bounces=0)
    scenes.run_live()
    assert not light(obj).any()
    shader.inputs["Transmission Weight"].default_value = 1
    scenes.run_live()
    assert np.allclose(light(obj), 0.8, atol=1e-3)


def test_a_crowd_of_instances_with_procedural_holes_all_cast_them():
    def by_place(graph):
        holes = graph.math("GREATER_THAN", graph("SeparateXYZ", graph.node("TexCoord").outputs["UV"]), 0.4)
        tint = graph.node("ObjectInfo").outputs["Random"]
        return graph("BsdfPrincipled", tint, Alpha=graph("Clamp", holes))

    leaf = sheet(by_place, location=(0, 0, 1))
    for number in range(1, 20):
        bpy.context.collection.objects.link(other := leaf.copy())
        other.location.x = PITCH * number
    scenes.lamp(location=(0, 0, 1), angle=0)
    assert_floors_alike(*both_bakes(floors(20, cuts=2), 4), range(20))


def holes_by_place(graph):
    place, info = graph.node("NewGeometry").outputs["Position"], graph.node("ObjectInfo").outputs
    own = graph.vector("ADD", graph.node("TexCoord").outputs["Object"], info["Location"])
    noises = (graph("TexNoise", vector, Scale=0.7) for vector in (place, own, None))
    total = graph.vector("DOT_PRODUCT", graph("CombineXYZ", *noises), (1, 1, 1))
    share = graph.math("MULTIPLY", graph("MapRange", total, 1, 2), info["Alpha"])
    return graph("BsdfPrincipled", Alpha=graph.math("MULTIPLY", share, info["Random"]))


def holes_by_property(graph):
    return graph(
        "BsdfPrincipled",
        Alpha=graph.node("Attribute", attribute_type="OBJECT", attribute_name="fade").outputs[2],
    )


def holes_by_own_direction(graph):
    across = graph("VectorTransform", (1, 0, 0), convert_from="OBJECT", convert_to="WORLD")
    return graph("BsdfPrincipled", Alpha=graph.math("ABSOLUTE", graph("SeparateXYZ", across)))


@pytest.mark.parametrize(
    ("look", "count"), [(holes_by_place, 20), (holes_by_property, 70), (holes_by_own_direction, 70)]
)
def test_each_of_a_crowd_casts_its_own_holes(look, count):
    leaf = sheet(look, location=(0, 0, 1))
    for number in range(1, count):
        bpy.context.collection.objects.link(other := leaf.copy())
        other.location.x, other.rotation_euler.z, other.scale.x = (
            PITCH * number,
            number,
            (-1) ** (number // 3),
        )
        other.color[3] = other["fade"] = 1 - number % 2 / 2
    scenes.lamp(location=(0, 0, 1), angle=0)
    ours, theirs = both_bakes(floors(count, cuts=2), 4)
    assert np.ptp(theirs) > 0.3 * theirs.max()
    assert_floors_alike(ours, theirs, range(count), 0.01)


def test_an_unlit_model_casts_a_shadow():
    scenes.lamp(location=(0, 0, 1))
    sheet(materials.unlit, size=4, location=(0, 0, 1))
    obj = sheet()
    bpy.ops.facetry.bake_lighting()
    assert not light(obj).any()
