"""Skies, see-through shadows, linking and unusual lamps, with Cycles as the judge.

Cycles takes a while to start, so each test lays several cases side by side.
"""

from pathlib import Path

import bpy
import numpy as np
import pytest

from facetry.addon.blender import world as world_reading
from facetry.addon.blender.console import silenced
from facetry.addon.blender.default_scene import add_lights
from facetry.addon.blender.nodes import Graph
from support import materials, pictures, scenes

PITCH = 4


def white(graph):
    return graph("BsdfDiffuse", (1, 1, 1, 1))


def sheet(look=white, cuts=1, size=2, **placement):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=cuts, y_subdivisions=cuts, size=size, **placement)
    bpy.context.object.data.materials.append(materials.made(look))
    return bpy.context.object


def floors(count, cuts=4):
    """One mesh of so many small floors in a row along X."""
    made = [sheet(cuts=cuts, size=1.3, location=(PITCH * number, 0, 0)) for number in range(count)]
    scenes.select(*made)
    if count > 1:
        bpy.ops.object.join()
    return bpy.context.object


def set_world(look):
    bpy.context.scene.world = world = bpy.data.worlds.new("Sky")
    graph = Graph.material(world)
    graph.end("OutputWorld", look(graph))
    world.cycles.sampling_method, world.cycles.sample_map_resolution = "MANUAL", 64
    return world


def light(obj, name="Col"):
    """(vertices, 3)"""
    return scenes.column(obj.data.color_attributes[name].data, "color", 4)[:, :3]


def both_bakes(obj, samples=256, **settings):
    """Ours and Cycles', at each vertex."""
    scenes.select(obj)
    bpy.ops.facetry.bake_lighting(clamp=False, domain="POINT", **settings)
    scene, layers = bpy.context.scene, obj.data.color_attributes
    scene.render.engine, scene.cycles.samples, scene.cycles.use_adaptive_sampling = "CYCLES", samples, False
    scene.cycles.max_bounces = scene.cycles.diffuse_bounces = scene.cycles.sample_clamp_indirect = 0
    layers.active_color = layers.new("Judge", "FLOAT_COLOR", "POINT")
    with silenced():
        bpy.ops.object.bake(type="DIFFUSE", pass_filter={"DIRECT"}, target="VERTEX_COLORS")
    return light(obj), light(obj, "Judge")


def assert_floors_alike(ours, theirs, cases, tolerance=0.02):
    """The mean error on each floor, as a share of the brightest light."""
    errors = np.abs(ours - theirs).max(axis=1).reshape(len(cases), -1).mean(axis=1) / theirs.max()
    assert not {case: error for case, error in zip(cases, errors, strict=True) if not error < tolerance}


def both_renders(size=(48, 48), samples=32, **settings):
    scene = bpy.context.scene
    scene.render.resolution_x, scene.render.resolution_y, scene.render.resolution_percentage = *size, 100
    scene.cycles.max_bounces = 0
    bpy.ops.facetry.render_shaded(specular=0, supersampling=3, **settings)
    return pictures.of_image(bpy.data.images["Facetry Render"]), pictures.render(samples)


def camera_over(count):
    """Just above a row of floors, and under whatever shades them."""
    camera = scenes.camera((PITCH * (count - 1) / 2, 0, 0.5), type="ORTHO", ortho_scale=PITCH * count)
    camera.rotation_euler = 0, 0, 0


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


def pane(graph):
    return graph("BsdfPrincipled", Alpha=0.3)


def tinted(graph):
    return graph("BsdfTransparent", (0.9, 0.5, 0.1, 1))


def window(graph):
    is_shadow = graph.node("LightPath").outputs["Is Shadow Ray"]
    return graph("MixShader", is_shadow, graph("BsdfGlass"), graph("BsdfTransparent"))


def one_way(graph):
    is_back = graph.node("NewGeometry").outputs["Backfacing"]
    return graph("MixShader", is_back, graph("BsdfDiffuse"), graph("BsdfTransparent"))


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
    looks = [materials.cut_out, pane, tinted, window, one_way, one_way, holes_for_shadows]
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


def volume(look, **placement):
    bpy.ops.mesh.primitive_cube_add(**placement)
    graph = Graph.material(material := bpy.data.materials.new("Volume"))
    graph.end("OutputMaterial", Volume=look(graph))
    bpy.context.object.data.materials.append(material)
    return bpy.context.object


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
    bpy.ops.facetry.bake_lighting()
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


@pytest.mark.parametrize("look", [holes_by_place, holes_by_property])
def test_each_of_a_crowd_casts_its_own_holes(look):
    leaf = sheet(look, location=(0, 0, 1))
    for number in range(1, 20):
        bpy.context.collection.objects.link(other := leaf.copy())
        other.location.x, other.rotation_euler.z, other.scale.x = (
            PITCH * number,
            number,
            (-1) ** (number // 3),
        )
        other.color[3] = other["fade"] = 1 - number / 40
    scenes.lamp(location=(0, 0, 1), angle=0)
    ours, theirs = both_bakes(floors(20, cuts=2), 4)
    assert np.ptp(theirs) > 0.3 * theirs.max()
    assert_floors_alike(ours, theirs, range(20), 0.01)


def test_an_unlit_model_casts_a_shadow():
    scenes.lamp(location=(0, 0, 1))
    sheet(materials.unlit, size=4, location=(0, 0, 1))
    obj = sheet()
    bpy.ops.facetry.bake_lighting()
    assert not light(obj).any()


def linked(**states):
    collection = bpy.data.collections.new("Linked")
    for state, members in states.items():
        for member in members:
            is_object = isinstance(member, bpy.types.Object)
            (collection.objects if is_object else collection.children).link(member)
            entries = collection.collection_objects if is_object else collection.collection_children
            entries[-1].light_linking.link_state = state
    return collection


def instanced(obj):
    """An empty that shows the object, which leaves the scene."""
    bpy.context.collection.objects.unlink(obj)
    holder = bpy.data.objects.new("Holder", None)
    holder.instance_type, holder.instance_collection = "COLLECTION", linked(INCLUDE=[obj])
    bpy.context.collection.objects.link(holder)
    return holder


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

    looks = [two_sided, one_way, lambda graph: graph.node("TexCoord").outputs["Window"], by_view, by_depth]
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
