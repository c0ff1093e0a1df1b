import bpy
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree

import facetry
from facetry.addon import cli
from facetry.addon.catalogue import ADD_PARTICLES
from facetry.addon.live import handlers
from facetry.addon.live import rebuild as live
from facetry.addon.recipes.plan import Subject
from facetry.addon.recipes.tool import tool_for
from facetry.core.jobs import finish
from facetry.core.particles import simulate
from support import scenes

FEW = {"count": 200, "frame_start": 1, "frame_end": 10, "lifetime": 20}
PRESETS = "FOUNTAIN", "FIRE", "SMOKE", "CLOUD", "SPARKS", "SNOW", "FLOW"


def add(**settings):
    bpy.ops.facetry.add_particles(**{**FEW, **settings})
    return bpy.context.object


def step(obj):
    return obj.facetry.steps[0].add_particles


def shown(frame):
    """The attributes of the scene's one point cloud."""
    bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)
    fields = {
        "FLOAT": ("value", 1),
        "INT": ("value", 1, np.int32),
        "FLOAT_VECTOR": ("vector", 3),
        "FLOAT_COLOR": ("color", 4),
    }
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        if instance.object.type == "POINTCLOUD" and len(instance.object.data.points):
            return {
                a.name: scenes.column(a.data, *fields[a.data_type])
                for a in instance.object.data.attributes
                if a.name[0] != "."
            }
    return {"id": []}


def slide(obj, distance, frames=10):
    for frame in 1, 1 + frames:
        obj.keyframe_insert("location", frame=frame)
        obj.location.x += distance
    bpy.context.scene.frame_set(4)


@pytest.mark.parametrize(
    "settings",
    [{}, {"store_every": 4, "spawn": "HIT", "collider": "Plane", "colour_by": "SPEED", "speed": 2}],
)
def test_the_nodes_play_what_the_library_says_in_any_order(settings):
    bpy.ops.mesh.primitive_plane_add(size=30, location=(0, 0, -1))
    scenes.ball()
    obj = add(turbulence=3, **settings)
    tool = tool_for(ADD_PARTICLES)
    settings = tool.settings_of(obj)
    bake = simulate(settings, finish(tool.read(Subject(obj), settings, 1e9))[0])
    for frame in 24, 1, 7.25, 500, 12.5, -3, 10:
        found, expected = shown(frame), bake.at(frame)
        assert list(found["id"]) == list(expected.id)
        for name, values in vars(expected).items() if len(expected.id) else ():
            np.testing.assert_allclose(found[name], values, atol=2e-4, err_msg=name)
    np.testing.assert_allclose(found["radius"], found["size"] / 2)


def test_with_no_object_it_flies_from_the_cursor_under_the_scenes_gravity_and_frame_rate():
    scene = bpy.context.scene
    scene.cursor.location, scene.gravity, scene.render.fps = (5, 6, 7), (0, 2, 0), 10
    add(frame_end=1, speed=3, spread=0, scatter=0, variation=0)
    np.testing.assert_allclose(shown(11)["position"], [(5, 7, 10)] * 200, atol=1e-4)
    bpy.ops.facetry.rebuild()
    np.testing.assert_allclose(shown(11)["position"], [(5, 7, 10)] * 200, atol=1e-4)


def test_it_plays_without_the_add_on_after_a_purge(tmp_path):
    add()
    before = shown(9)
    bpy.data.orphans_purge(do_recursive=True)
    facetry.unregister()
    scenes.reopen(tmp_path / "farm.blend")
    assert len(before["id"]) and np.array_equal(shown(9)["position"], before["position"])


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("has_emitter", [False, True])
def test_each_preset_is_in_full_flow_at_the_first_frame(preset, has_emitter):
    if has_emitter:
        scenes.ball()
    bpy.context.scene.frame_end = 5
    bpy.ops.facetry.add_particles(preset=preset, count=400)
    kinds = {instance.object.type for instance in bpy.context.evaluated_depsgraph_get().object_instances}
    assert "VOLUME" in kinds if preset in ("SMOKE", "CLOUD") else len(shown(1)["id"]) > 100
    assert bpy.context.object.active_material.name.startswith("Facetry")


def test_a_given_setting_beats_the_preset_even_at_the_default():
    fire = step(add(preset="FIRE", turbulence=0))
    assert fire.turbulence == 0 and fire.gravity == 0
    assert step(add(preset="FIRE")).turbulence > 0, "the last call's value was remembered"


def test_changing_the_preset_loads_it_and_keeps_the_frames():
    obj = add()
    step(obj).preset = "FIRE"
    assert (step(obj).gravity, step(obj).frame_end, obj.active_material.name) == (0, 10, "Facetry Flame")
    assert shown(10)["brightness"].min() > 0


def test_a_rebake_keeps_the_users_additions_and_leaks_nothing():
    obj = add()
    obj.active_material, before = bpy.data.materials.new("Mine"), None
    obj.modifiers.new("Theirs", "SMOOTH")
    for count in 40, 50, 60:
        before, step(obj).count = scenes.census(), count
    assert scenes.census() == before and len(shown(10)["id"]) == 60
    assert obj.active_material.name == "Mine" and obj.modifiers.keys()[1:] == ["Theirs"]
    bpy.ops.facetry.restore_original()
    assert not (bpy.data.meshes or bpy.data.node_groups)


def test_a_duplicate_keeps_its_bake_when_the_other_is_rebaked():
    first = add()
    step(scenes.duplicate(first, linked=True)).count = 10
    bpy.context.scene.frame_set(10)
    clouds = (i.object for i in bpy.context.evaluated_depsgraph_get().object_instances)
    assert sorted(len(cloud.data.points) for cloud in clouds if cloud.type == "POINTCLOUD") == [10, 200]


def test_moving_the_effect_with_its_emitter_counts_once():
    emitter = scenes.ball()
    obj = add(speed=0)
    for moved, expected in ([obj], 10), ([obj, emitter], 10):
        for each in moved:
            each.location.x += 10
        bpy.ops.facetry.rebuild()
        assert shown(10)["position"][:, 0].mean() + obj.location.x == pytest.approx(expected, abs=0.2)


def test_a_deleted_collider_stops_nothing_and_a_deleted_emitter_is_missed():
    bpy.ops.mesh.primitive_plane_add(size=30, location=(0, 0, -2))
    floor, emitter = bpy.context.object, scenes.ball()
    obj = add(collider="Plane", speed=0, lifetime=40)
    floor.users_collection[0].objects.unlink(floor)
    bpy.ops.facetry.rebuild()
    assert shown(30)["position"][:, 2].min() < -3
    emitter.users_collection[0].objects.unlink(emitter)
    with pytest.raises(RuntimeError, match="emitter is gone"):
        bpy.ops.facetry.rebuild()
    assert obj.facetry.steps


def test_a_preset_lasts_as_long_at_any_frame_rate_and_shows_the_emitter_again():
    emitter, bpy.context.scene.render.fps = scenes.ball(), 48
    bpy.ops.facetry.add_particles(preset="CLOUD", count=9, size=0)
    assert step(bpy.context.object).lifetime == 240 and emitter.hide_render
    step(bpy.context.object).preset = "SMOKE"
    assert not emitter.hide_render


@pytest.mark.parametrize(
    "edit",
    [
        lambda obj: setattr(obj.data.splines[0].bezier_points[0], "co", (3, 3, 3)),
        lambda obj: setattr(obj.data, "bevel_depth", 0.3),
        lambda obj: setattr(obj, "delta_location", (1, 0, 0)),
        lambda obj: setattr(obj.animation_data.nla_tracks[0].strips[0], "mute", True),
        lambda obj: (
            bpy.context.scene.keyframe_insert("gravity", frame=1)
            and setattr(bpy.context.scene, "use_gravity", False)
        ),
    ],
)
def test_these_edits_make_a_bake_stale(edit):
    emitter = scenes.zigzag()
    emitter.data.bevel_depth = 0.1
    slide(emitter, 1)
    animation = emitter.animation_data
    animation.nla_tracks.new().strips.new("Slide", 1, animation.action)
    animation.action = None
    obj = add()
    obj.facetry.live = False
    bpy.context.scene.frame_set(8)
    handlers.refresh(obj)
    assert not live.problem_of(obj)
    edit(emitter)
    handlers.refresh(obj)
    assert live.problem_of(obj) == live.STALE


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("frame_end", -5, "before Frame Start"),
        ("count", 10**8, "size limit"),
        ("density", "Nothing", "no vertex group"),
    ],
)
def test_a_refusal_leaves_the_previous_bake(name, value, cause):
    scenes.ball()
    setattr(step(add()), name, value)
    with pytest.raises(RuntimeError, match=cause):
        bpy.ops.facetry.rebuild()
    assert len(shown(10)["id"]) == 200


def test_an_emitter_with_no_area_is_refused():
    for make in scenes.hoop, lambda: scenes.ball().data.transform(scenes.scaling(0)):
        make()
        with pytest.raises(RuntimeError, match="no area"):
            add()


@pytest.mark.parametrize("hidden", [False, True])
def test_an_animated_emitter_is_followed_and_the_users_frame_and_pose_stay(hidden):
    parent = scenes.ball()
    child = scenes.ball("Child")
    child.parent, child.hide_viewport = parent, hidden
    slide(parent, 50)
    parent.location.z = 99  # Posed, and not yet keyed.
    add(source="Child", frame_end=11, speed=0, gravity=0, variation=0)
    assert bpy.context.scene.frame_current == 4 and parent.location.z == 99
    points = shown(11)["position"]
    assert points[:, 0].max() > 49 and np.diff(np.sort(points[:, 0])).max() < 2 and points[:, 2].max() <= 1


def test_a_deforming_emitter_emits_from_its_vertex_group():
    scenes.character()
    add(frame_start=11, frame_end=11, speed=0, density="top", density_range=(0.8, 1))
    heights = shown(11)["position"][:, 2]
    assert heights.min() > 0.8 and 1.9 < heights.max() <= 2


def test_an_animated_force_field_acts():
    bpy.ops.object.effector_add(type="WIND", rotation=(0, np.pi / 2, 0))
    field = bpy.context.object.field
    for frame, field.strength in (10, 0), (11, 24):
        field.keyframe_insert("strength", frame=frame)
    scenes.select()
    add(frame_end=1, speed=0, gravity=0, variation=0)
    assert not shown(10)["velocity"].any()
    np.testing.assert_allclose(shown(15)["velocity"], [(4.5, 0, 0)] * 200, atol=1e-4)


def test_snow_settles_on_terrain():
    bpy.ops.facetry.add_terrain(levels=5)
    land = bpy.context.object
    bpy.ops.mesh.primitive_plane_add(size=10, location=(0, 0, 8))
    add(preset="SNOW", collider=land.name, lifetime=200, variation=0, turbulence=0)
    tree = BVHTree.FromObject(land, bpy.context.evaluated_depsgraph_get())
    assert max(tree.find_nearest(point)[3] for point in shown(190)["position"]) < 1e-3


def test_a_stale_bake_says_so_and_a_change_of_frame_is_no_change():
    emitter = scenes.character()
    slide(emitter, 3)
    obj = add()
    obj.facetry.live = False
    for frame in 2, 9:
        bpy.context.scene.frame_set(frame)
        handlers.refresh(obj)
        assert not live.problem_of(obj)
    emitter.keyframe_insert("scale", frame=3)
    handlers.refresh(obj)
    assert live.problem_of(obj) == live.STALE
    bpy.ops.facetry.rebuild()
    assert not live.problem_of(obj)


def test_instances_have_ids_for_motion_blur():
    scenes.ball("Leaf")
    scenes.select()
    add(display="INSTANCES", instance="Leaf", size=0.5, variation=0)

    def places(frame):
        bpy.context.scene.frame_set(frame)
        instances = bpy.context.evaluated_depsgraph_get().object_instances
        return {tuple(i.persistent_id): i.matrix_world.copy() for i in instances if i.is_instance}

    now, later = places(23), places(24)
    assert later.keys() < now.keys()
    assert all((later[key].translation - now[key].translation).length < 0.5 for key in later)
    assert all(0.14 < matrix.to_scale().x < 0.26 for matrix in now.values())


def test_frozen_particles_stand_still_and_convert_to_cards():
    add(preset="FIRE", freeze=True, frame_end=100, count=1000)
    points = shown(1)["position"]
    assert 100 < len(points) < 200 and np.array_equal(points, shown(77)["position"])
    bpy.ops.facetry.convert_to_mesh()
    data = bpy.context.object.data
    assert len(data.polygons) == 3 * len(points) and data.uv_layers and data.color_attributes.active_color


def test_a_velocity_grid_is_read_and_a_bad_one_refused(tmp_path):
    np.save(tmp_path / "wind.npy", np.zeros((2, 2, 2, 3)) + np.array([0, 3, 0]))
    bpy.ops.object.empty_add(type="CUBE", radius=4)
    add(preset="FLOW", wind=(0, 0, 0), domain="Empty", velocity_grid=str(tmp_path / "wind.npy"), frame_end=1)
    np.testing.assert_allclose(shown(9)["position"][:, 1], -3, atol=1e-3)
    (tmp_path / "wind.npy").write_bytes((tmp_path / "wind.npy").read_bytes()[:-9])
    with pytest.raises(RuntimeError, match="cut short"):
        bpy.ops.facetry.rebuild()


def test_the_command_line_emits_from_a_model(tmp_path):
    scenes.ball(location=(9, 0, 0))
    bpy.ops.wm.stl_export(filepath=str(tmp_path / "in.stl"))
    assert (
        cli.run(
            [
                "particles",
                str(tmp_path / "in.stl"),
                str(tmp_path / "out.blend"),
                "--preset=fire",
                "--count=900",
            ]
        )
        == 0
    )
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    assert shown(50)["position"][:, 0].mean() == pytest.approx(9, abs=0.7)


def test_a_waterfall_springs_from_above_the_cursor_and_runs_down_the_land():
    bpy.ops.mesh.primitive_plane_add(size=40, location=(0, 0, 3), rotation=(0.5, 0, 0))
    land = bpy.context.object
    bpy.context.view_layer.update()
    bpy.ops.facetry.add_particles(preset="WATERFALL", count=200, freeze=True)
    settings = bpy.context.object.facetry.steps[0].add_particles
    points = np.array(
        [land.matrix_world.inverted() @ vertex.co for vertex in bpy.context.object.data.vertices]
    )
    assert settings.collider == land and settings.source.type == "EMPTY" and settings.source.location.z > 3
    assert points[np.abs(points[:, 1]) < 19, 2].min() >= 0 and points[:, 1].min() < -5


def test_a_second_waterfall_has_a_spring_of_its_own_on_the_same_land():
    bpy.ops.mesh.primitive_plane_add(size=40)
    land, springs = bpy.context.object, []
    for x in -5, 5:
        bpy.context.scene.cursor.location.x = x
        bpy.ops.facetry.add_particles(preset="WATERFALL", count=5, frame_end=2)
        settings = bpy.context.object.facetry.steps[0].add_particles
        springs.append((settings.source.location.x, settings.collider))
    assert springs == [(-5, land), (5, land)]
