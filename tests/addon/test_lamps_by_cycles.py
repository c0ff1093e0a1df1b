"""Skies, linking and unusual lamps, with Cycles as the judge."""

from pathlib import Path

import bpy
import numpy as np
import pytest

from facetry.addon.blender import world as world_reading
from facetry.addon.blender.default_scene import add_lights
from facetry.addon.blender.nodes import Graph
from support import pictures, scenes
from support.lit_floors import (
    PITCH,
    assert_floors_alike,
    both_bakes,
    both_renders,
    floors,
    instanced,
    light,
    linked,
    set_world,
    sheet,
)


def sky_texture(graph):
    return graph("Background", graph("TexSky", sun_elevation=0.7, sun_rotation=1.0), 0.02)


def studio_picture(graph):
    """Blender's own, turned about, and with a plain backdrop that only the camera sees."""
    path = next(Path(bpy.utils.system_resource("DATAFILES")).glob("studiolights/world/sunrise.exr"))
    place = graph("Mapping", graph.node("TexCoord").outputs["Generated"], Rotation=(0.5, 0, 2))
    picture = graph("Background", graph("TexEnvironment", place, image=bpy.data.images.load(str(path))), 0.3)
    return graph("MixShader", graph("LightPath"), picture, graph("Background", (1, 0, 1, 1)))


@pytest.mark.parametrize(("look", "samples"), [(sky_texture, 64), (studio_picture, 1024)])
def test_a_sky_lights_by_direction_and_its_sun_casts_a_shadow(look, samples):
    set_world(look).cycles.sample_map_resolution = 512
    ball = scenes.ball(location=(0, 0, 1.1))
    ball.data.shade_smooth()
    scenes.select(ball, sheet(cuts=6, size=5))
    bpy.ops.object.join()
    ours, theirs = both_bakes(bpy.context.object, samples)
    assert np.ptp(theirs[42:, 0]) > 0.4 * theirs[42:, 0].max() > 0.05
    assert np.abs(ours - theirs).mean() < 0.02 * theirs.max()
    assert ours.mean(axis=0) == pytest.approx(theirs.mean(axis=0), rel=0.03)


def test_render_shaded_has_the_skys_sun_and_its_blue_shade():
    set_world(sky_texture)
    sheet(size=6)
    scenes.ball(location=(0, 0, 2))
    scenes.camera()
    add_lights()  # As the command line does.
    assert not bpy.data.lights
    ours, theirs = both_renders(occlusion=True)
    assert pictures.changed_share(ours, theirs) < 0.05
    bpy.ops.facetry.render_shaded(specular=0, supersampling=3)
    assert pictures.changed_share(pictures.of_image(bpy.data.images["Facetry Render"]), theirs, 0.2) < 0.08


def test_live_renders_the_world_again_only_when_it_changes():
    world = set_world(lambda graph: graph("Background", (1, 0.5, 0, 1), graph.math("ADD", 0.25, 0.25)))
    sun, obj, before = scenes.lamp(energy=0), sheet(), scenes.census()
    bpy.ops.facetry.bake_lighting()
    assert (
        np.allclose(light(obj), (0.5, 0.25, 0), atol=1e-4) and scenes.census()["scenes"] == before["scenes"]
    )
    known = world_reading.read_world()
    for owner, name, value, expected in [
        (sun.data, "energy", 1e-3, 0.5),
        (world.node_tree.nodes["Math"].inputs[0], "default_value", 0.5, 0.75),
        (world.cycles_visibility, "diffuse", False, 0),
    ]:
        scenes.run_live()
        setattr(owner, name, value)
        world.update_tag()
        scenes.run_live()
        assert light(obj)[0, 0] == pytest.approx(expected, abs=1e-3)
        assert (world_reading.read_world() is known) == (owner == sun.data)


def test_linked_instanced_and_node_lamps():
    cases = [
        *(
            "receives",
            "not listed",
            "excluded",
            "blocks",
            "does not block",
            "instancer excluded",
            "member casts none",
        ),
        *("on vertices", "by nodes", "in a collection", "hidden instancer", "no diffuse"),
        *("blackbody", "for Cycles alone", "for EEVEE alone"),
    ]
    obj = floors(len(cases), cuts=2)

    def spot(case, **details):
        lamp = scenes.lamp("SPOT", (0, 0, 2), energy=50, spot_size=1.4, shadow_soft_size=0, **details)
        lamp.location.x = PITCH * cases.index(case)
        return lamp

    def roof(case):
        return sheet(location=(PITCH * cases.index(case), 0, 1))

    spot("receives").light_linking.receiver_collection = linked(INCLUDE=[linked(INCLUDE=[obj])])
    spot("not listed").light_linking.receiver_collection = linked(INCLUDE=[blocker := roof("blocks")])
    spot("excluded").light_linking.receiver_collection = linked(EXCLUDE=[obj])
    roof("does not block")
    for case in "blocks", "does not block":
        spot(case).light_linking.blocker_collection = linked(INCLUDE=[blocker])
    holder = instanced(roof("instancer excluded"))
    spot("instancer excluded").light_linking.blocker_collection = linked(EXCLUDE=[holder])
    instanced(member := roof("member casts none"))
    member.visible_shadow = False
    spot("member casts none")

    points = sheet(size=0.5)
    points.instance_type, points.show_instancer_for_render = "VERTS", False
    spot("on vertices", color=(0.2,) * 3).parent = points
    source, tree = spot("by nodes"), bpy.data.node_groups.new("Lamps", "GeometryNodeTree")
    source.hide_render = True
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    graph = Graph(tree)
    graph.end(
        "GroupOutput", graph.node("ObjectInfo", source, True, transform_space="RELATIVE").outputs["Geometry"]
    )
    sheet().modifiers.new("Lamps", "NODES").node_group = tree
    instanced(spot("in a collection"))
    instanced(spot("hidden instancer")).hide_set(True)

    spot("no diffuse").visible_diffuse = False
    spot("for EEVEE alone", diffuse_factor=0.3)
    graph = Graph.material(spot("blackbody").data)
    graph.end("OutputLight", graph("Emission", graph("Blackbody", 2500), 0.5))
    graph = Graph.material(spot("for Cycles alone").data)
    graph.end("OutputLight", graph("Emission", (1, 0, 0, 1)))
    graph.end("OutputLight", graph("Emission", (0, 1, 0, 1)), target="CYCLES")
    ours, theirs = both_bakes(obj, 256)
    assert_floors_alike(ours, theirs, cases)


def test_a_portal_gives_no_light():
    scenes.lamp("AREA", (0, 0, 1), energy=20).data.cycles.is_portal = True
    set_world(lambda graph: graph("Background", (0.5, 0.5, 0.5, 1)))
    bpy.context.scene.cycles.use_light_tree = False  # With a portal, it can crash the baker of Blender 5.2.
    ours, theirs = both_bakes(sheet())
    assert ours == pytest.approx(theirs, abs=0.02)


def ies(graph):
    text = bpy.data.texts.new("Downlight")
    text.write("IESNA:LM-63-1995\nTILT=NONE\n1 -1 1 4 1 1 2 0 0 0\n1 1 10\n0 20 40 90\n0\n90 20 60 0\n")
    return graph("Emission", Strength=graph("TexIES", ies=text, Strength=0.3))


def gobo(graph):
    return graph(
        "Emission",
        graph.vector("MULTIPLY_ADD", graph.node("TexCoord").outputs["UV"], (1, 0.5, 0), (0, 0, 0.5)),
    )


def linear_falloff(graph):
    return graph("Emission", (1, 0.5, 0, 1), graph.node("LightFalloff", 1, 2).outputs["Linear"])


@pytest.mark.parametrize(
    ("kind", "look"), [("POINT", ies), ("AREA", ies), ("SPOT", gobo), ("POINT", linear_falloff)]
)
def test_a_lamps_nodes_shape_its_light(kind, look):
    size = {"size": 0.01} if kind == "AREA" else {"shadow_soft_size": 0}
    graph = Graph.material(scenes.lamp(kind, (1, 0.5, 2), energy=50, **size).data)
    graph.end("OutputLight", look(graph))
    ours, theirs = both_bakes(sheet(cuts=10, size=5), 4)
    assert np.abs(ours - theirs).max() < 0.04 * theirs.max()


def stained_glass(graph):
    squares = graph("TexChecker", graph.node("TexCoord").outputs["UV"], (1, 1, 1, 1), (0.1, 0.3, 0, 1), 2.0)
    return graph(
        "Emission", graph.vector("MULTIPLY", squares, gobo(graph).node.inputs[0].links[0].from_socket)
    )


@pytest.mark.parametrize(
    ("look", "spread", "shape"),
    [
        (stained_glass, np.pi, "RECTANGLE"),
        (stained_glass, 0.7, "ELLIPSE"),
        (stained_glass, 0, "RECTANGLE"),
        (lambda graph: graph("Emission", graph.node("TexNoise", Scale=1.0).outputs[1]), 0.1, "DISK"),
        (linear_falloff, 0.1, "SQUARE"),
    ],
)
def test_an_area_lamp_shows_its_picture_and_a_narrow_one_casts_sharp_shadows(look, spread, shape):
    lamp = scenes.lamp("AREA", (0.3, 0.2, 1.5), energy=50, shape=shape, size=3, size_y=2, spread=spread)
    lamp.scale = -0.9, 1.2, 2
    graph = Graph.material(lamp.data)
    graph.end("OutputLight", look(graph))
    sheet(size=0.7, location=(0.5, 0.3, 0.7))
    sheet(size=9, location=(0, 0, 3))
    ours, theirs = both_bakes(sheet(cuts=10, size=4), 256)
    assert np.abs(ours - theirs).mean() < 0.04 * theirs.mean()


@pytest.mark.parametrize("angle", [1.0, 3.0])
def test_a_wide_sun(angle):
    scenes.lamp(angle=angle, energy=3)
    ball = scenes.ball(location=(0, 0, 1.1))
    ball.data.shade_smooth()
    scenes.select(ball, sheet(cuts=6, size=5))
    bpy.ops.object.join()
    ours, theirs = both_bakes(bpy.context.object, 512)
    assert np.abs(ours - theirs).mean() < 0.02 * theirs.max()
    assert ours.mean() == pytest.approx(theirs.mean(), rel=0.02)


def by_direction(graph):
    towards = graph.node("NewGeometry").outputs["Position"]
    return graph("Emission", graph("TexChecker", towards, (1, 0.1, 0, 1), (0, 0.3, 1, 1), 2.5))


@pytest.mark.parametrize(
    ("look", "angle"),
    [
        (stained_glass, 1.2),
        (gobo, 0.15),
        (by_direction, 0),
        (by_direction, 1.2),
        (lambda graph: graph("Emission", graph("Blackbody", 2500)), 0.01),
    ],
)
def test_a_suns_picture_lies_across_its_disc_and_colours_the_edges_of_shadows(look, angle):
    sun = scenes.lamp(location=(1, -0.5, 4), angle=angle, energy=3)
    sun.rotation_euler.rotate_axis("Z", 0.6)
    graph = Graph.material(sun.data)
    graph.end("OutputLight", look(graph))
    sheet(size=1.5, location=(0.3, 0, 1.5 if angle > 1 else 4))
    ours, theirs = both_bakes(sheet(cuts=12, size=4), 512, samples=256)
    assert np.abs(ours - theirs).mean() < 0.015 * theirs.mean()
    assert np.abs(ours - theirs).max() < 0.06 * theirs.max()
