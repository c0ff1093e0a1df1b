"""What every tool promises. A tool is held to it by being registered."""

from functools import partial
from itertools import product

import bpy
import numpy as np
import pytest

import facetry
from facetry.addon import cli
from facetry.addon.catalogue import (
    LEVEL,
    OPERATORS,
    STEPS,
    TOOLS,
)
from facetry.addon.live import handlers, rebuild, state
from facetry.addon.recipes.lods import group_of
from facetry.addon.recipes.step import Step
from facetry.addon.recipes.tool import targets_in, tool_for
from facetry.core import LimitError
from facetry.core.formats.png import write_png
from facetry.core.jobs import finish
from facetry.core.limits import DEFAULT_LIMIT
from facetry.core.surfaces.patches.layout import PATCH, PLACE
from support import scenes

SUBJECTS = {
    **dict.fromkeys(["patch_surface", "split_patches", "extend_patches", "make_smooth"], scenes.cage),
    "curve_from_edges": scenes.hoop,
    **dict.fromkeys(
        ["terrain_from_mesh", "grow_strands", "voxelize", "bake_normal_map", "make_solid", "scatter"],
        scenes.cage,
    ),
    **dict.fromkeys(["smooth_joins", "revolve_curve"], scenes.zigzag),
    "convert_to_mesh": scenes.fur,
    **dict.fromkeys(
        ["draw_lines", "cull_hidden", "render_shaded", "make_backdrop", "add_landscape"], scenes.in_view
    ),
    "bake_lighting": scenes.lit_character,
}
"""What each tool is tried on, if not a rigged character with a hole in it."""
GUIDED = "stamp_terrain", "carve_path"
"""They follow another object, so its size and its place count too."""
SMALLER = {
    "add_terrain": {"levels": 4},
    "terrain_from_mesh": {"levels": 2},
    "add_particles": {"count": 30, "frame_end": 3, "lifetime": 4},
    "grow_strands": {"count": 30},
    "scatter": {"preset": "ROCKS", "count": 9, "scale": 0.05, "up": "NORMAL"},
    "voxelize": {"resolution": 7},
    "bake_texture": {"size": 16},
    "bake_normal_map": {"size": 16},
    "bake_maps": {"size": 16},
    "bake_lighting": {"samples": 8},
    "displace": {"detail": "UNIFORM", "segments": 2},
    "make_backdrop": {"samples": 1},
    "add_landscape": {"levels": 3, "grass": 20},
    "cull_hidden": {"action": "DELETE"},
    **{name: {"source": "Guide"} for name in GUIDED},
}
WORLDLY = {"grow_strands", "scatter", "convert_to_mesh", "voxelize", "make_backdrop", "make_solid", *GUIDED}
"""Their results depend on how the object stands in the scene."""


@pytest.fixture(scope="module", autouse=True)
def _a_heightmap(tmp_path_factory):
    write_png(path := tmp_path_factory.mktemp("files") / "hill.png", np.outer(np.hanning(7), np.hanning(9)))
    SMALLER["import_heightmap"] = {"filepath": str(path)}


@pytest.fixture(autouse=True)
def _a_guide(request, empty_scene):
    given = request.node.callspec.params.values()
    if any(getattr(each, "name", "") in GUIDED for each in given):
        scenes.path([(-1, 0, 1), (1, 0.2, 1)], "Guide").data.bevel_depth = 0.4
        scenes.select()


def over(tools, where=lambda entry: True):
    return pytest.mark.parametrize("entry", list(filter(where, tools)), ids=lambda entry: entry.name)


def takes_meshes(entry):
    return entry.takes == "SELECTION" and SUBJECTS.get(entry.name) not in (
        scenes.zigzag,
        scenes.fur,
        scenes.in_view,
    )


every_tool, every_change = over(TOOLS), over(TOOLS, lambda entry: entry.changes_data)
every_mesh_tool = over(TOOLS, takes_meshes)
every_mesh_change = over(TOOLS, lambda entry: takes_meshes(entry) and entry.changes_data)


def subject(entry):
    return SUBJECTS.get(entry.name, lambda: scenes.character(with_hole=True))()


def show_a_level():
    """That step has no operator of its own."""
    bpy.ops.facetry.make_lods(levels=2, group=False)
    bpy.ops.facetry.show_level(level=1)


def operator(entry, **settings):
    if entry is LEVEL:
        return show_a_level
    return partial(getattr(bpy.ops.facetry, entry.name), **SMALLER.get(entry.name, {}), **settings)


def job(entry, limit=DEFAULT_LIMIT):
    objects = targets_in(tool_for(entry), bpy.context)
    return tool_for(entry).run(
        objects, tool_for(entry).settings_for(objects, SMALLER.get(entry.name, {})), limit
    )


@over(OPERATORS)
def test_the_operator_has_the_settings_and_explains_them(entry):
    rna = operator(entry).func.get_rna_type()
    texts = [entry.description]
    for described in entry.settings.describe():
        found = rna.properties[described.name]
        default = tuple(found.default_array) if getattr(found, "is_array", False) else found.default
        assert default == pytest.approx(described.default)
        assert not rna.properties[described.name].is_animatable
        texts += [described.help, *described.choices.values()]
    assert all(text[0].isupper() and not text.endswith(".") for text in texts)


@over(TOOLS, lambda entry: any(described.name == "preset" for described in entry.settings.describe()))
def test_every_preset_that_is_offered_exists(entry):
    (offered,) = (described.choices for described in entry.settings.describe() if described.name == "preset")
    objects = [subject(entry)]
    assert [tool_for(entry).settings_for(objects, {"preset": name}).preset for name in offered] == list(
        offered
    )


@over(OPERATORS, lambda entry: entry.takes == "SELECTION")
def test_a_disabled_button_says_what_to_select(entry):
    with pytest.raises(RuntimeError, match="Select "):
        operator(entry)()


@over(TOOLS, lambda entry: entry.changes_data and entry.name != "add_landscape")
def test_the_operator_and_the_command_line_agree(entry, tmp_path):
    inputs = []
    if entry.takes != "NOTHING":
        subject(entry)
        scenes.reopen(tmp_path / "in.blend")
        inputs.append(str(tmp_path / "in.blend"))
    operator(entry)()
    expected = scenes.everything()
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in SMALLER.get(entry.name, {}).items()]
    assert cli.run([entry.name, *inputs, str(tmp_path / "out.blend"), *flags]) == 0
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    assert scenes.everything() == expected


@every_tool
def test_results_are_valid_and_the_object_is_still_itself(entry):
    obj = subject(entry)
    parent, modifiers = obj.parent, obj.modifiers.keys()
    assert operator(entry)() == {"FINISHED"}
    assert obj.users_collection and ((group_of(obj) or obj).parent, obj.modifiers.keys()) == (
        parent,
        modifiers,
    )
    assert all(scenes.is_valid(data) for data in bpy.data.meshes)
    assert all(block.users for block in [*bpy.data.meshes, *bpy.data.objects])


@over(
    TOOLS,
    lambda entry: (
        entry.takes == "SELECTION"
        and entry.name not in ("convert_to_mesh", "make_backdrop", "scatter", *GUIDED)
    ),
)
@pytest.mark.parametrize("size", [1e-3, 1e4])
def test_defaults_scale_to_the_object(entry, size):
    results = []
    for scale in 1, size:
        # An open cage is ground, where grass has its real size.
        obj = scenes.character() if entry.name == "grow_strands" else subject(entry)
        obj.data.transform(scenes.scaling(scale), shape_keys=True)
        bpy.context.object.data.update_tag()
        bpy.context.view_layer.update()
        operator(entry)()
        results.append(scenes.points_of(bpy.context.object) / scale)
    np.testing.assert_allclose(
        *results, atol=0.05 if "terrain" in entry.name else 1e-4
    )  # Rivers amplify rounding.


@every_change
def test_a_call_is_one_undo_step(entry):
    subject(entry)
    before = scenes.everything()
    bpy.ops.ed.undo_push()
    operator(entry)("EXEC_DEFAULT", True)
    after = scenes.everything()
    bpy.ops.ed.undo()
    assert scenes.everything() == before != after
    bpy.ops.ed.redo()
    assert scenes.everything() == after


@every_tool
def test_cancelling_at_any_moment_changes_nothing(entry):
    scenes.select(subject(entry), subject(entry))
    before, shares = scenes.everything(), []
    for share in (running := job(entry)):
        shares.append(share)
        assert scenes.everything() == before
        if share == 1:
            running.close()
    assert scenes.everything() == before and shares == sorted(shares) and shares[-1] == 1


@over(TOOLS, lambda entry: takes_meshes(entry) and entry.name != "scatter")
def test_a_failure_on_one_object_changes_none(entry):
    good, bad = subject(entry), subject(entry)
    bad.name, bad.data.vertices[3].co.x = "Broken", float("nan")
    scenes.select(good, bad)
    before = repr(scenes.everything())
    with pytest.raises(RuntimeError, match="Broken: Vertex 3 has a NaN") as raised:
        operator(entry)()
    assert "Traceback" not in str(raised.value) and repr(scenes.everything()) == before


@over(TOOLS, lambda entry: entry.changes_data and entry.name not in ("curve_from_edges", "smooth_joins"))
def test_the_limit_is_kept_and_names_a_setting(entry):
    subject(entry)
    before = scenes.everything()
    with pytest.raises(LimitError) as raised:
        finish(job(entry, limit=1000))
    labels = ["Size Limit", *(described.label for described in entry.settings.describe())]
    assert any(label in str(raised.value) for label in labels) and scenes.everything() == before


@over(STEPS.values(), lambda entry: entry.takes == "SELECTION")
def test_a_repeat_or_a_rebuild_gives_the_same_and_leaks_nothing(entry):
    subject(entry)
    operator(entry)()
    first = scenes.everything()
    operator(entry)()
    bpy.ops.facetry.rebuild()
    assert scenes.everything() == first


@every_mesh_change
def test_an_unselected_user_of_the_mesh_is_left_alone(entry):
    other = subject(entry)
    before = scenes.contents(other)
    scenes.duplicate(other, linked=True)
    operator(entry)()
    after = scenes.contents(other)
    for name in PATCH, PLACE:  # A cage's layout is noted on its mesh, and linked cages stay linked.
        after["layers"].pop(name, None)
    assert after == before


@over(TOOLS, lambda entry: entry.takes == "SELECTION" and entry.name not in WORLDLY)
def test_negative_and_uneven_scale_change_nothing(entry):
    results = []
    for scale in (1, 1, 1), (-1, 3, 0.1):
        subject(entry).scale = scale
        operator(entry)()
        results.append(scenes.points_of(bpy.context.object))
    assert np.array_equal(*results)


@every_mesh_tool
def test_edit_mode_changes_are_seen(entry):
    subject(entry)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.transform.translate(value=(0, 0, 50))
    operator(entry)()
    bpy.ops.object.mode_set(mode="OBJECT")
    assert scenes.points_of(bpy.context.object)[:, 2].min() + bpy.context.object.location.z > 40


@over(TOOLS, lambda entry: takes_meshes(entry) and entry.changes_data and entry.name not in WORLDLY)
def test_linked_data_is_refused(entry, tmp_path):
    name = subject(entry).data.name
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.meshes = [name]
    obj = bpy.data.objects.new("Linked", wanted.meshes[0])
    bpy.context.scene.collection.objects.link(obj)
    scenes.select(obj)
    with pytest.raises(RuntimeError, match="'Linked' comes from a library"):
        operator(entry)()


@every_tool
def test_the_file_survives_a_blender_without_the_add_on(entry, tmp_path):
    def posed():
        return [scenes.positions(scenes.evaluated(obj)).tolist() for obj in scenes.scene_meshes()]

    subject(entry)
    operator(entry)()
    bpy.context.scene.frame_set(6)
    before = posed(), scenes.everything()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "farm.blend"))
    facetry.unregister()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "farm.blend"))
    absent = scenes.everything() | {"census": before[1]["census"]}  # Collections hold the originals.
    assert (posed(), absent) == before
    scenes.reopen(tmp_path / "farm.blend")
    facetry.register()
    scenes.reopen(tmp_path / "farm.blend")
    if bpy.ops.facetry.rebuild.poll():
        bpy.ops.facetry.rebuild()
    assert (posed(), scenes.everything()) == before


@over(OPERATORS)
def test_an_entry_finds_its_tool_and_knows_if_it_is_a_step(entry):
    assert tool_for(entry).entry is entry and entry.is_step == isinstance(tool_for(entry), Step)


def _another_value(described, value):
    """Values for a setting that are not the present one, and are quick to build."""
    if described.choices:
        return [choice for choice in described.choices if choice != value]
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [value + 1 if value < described.high else value - 1]
    return [min(value * 1.25 + 0.01, described.high)] if isinstance(value, float) else []


@over(STEPS.values())
def test_live_changes_no_link_and_gives_what_a_rebuild_gives(entry, monkeypatch):
    """What a change of setting does to links, it does before Live's timer, in its own undo step."""
    subject(entry)
    operator(entry)()
    obj = bpy.context.object
    obj.facetry.live = True
    monkeypatch.setattr(handlers, "refresh", lambda obj, change: state.mark_dirty({obj.session_uid: change}))
    holder = getattr(obj.facetry.steps[0], entry.name)
    for described in entry.settings.describe():
        usual = getattr(holder, described.name)
        for value in [*_another_value(described, usual), usual] if not described.is_block else ():
            setattr(holder, described.name, value)
            for name, small in SMALLER.get(entry.name, {}).items() if described.name == "preset" else ():
                setattr(holder, name, small)
            links = scenes.links()
            scenes.run_live()
            assert scenes.links() == links, f"{described.name} = {value}"
            assert "Rebuild" not in rebuild.problem_of(obj), f"{described.name} = {value}"
            if described.choices and not rebuild.problem_of(obj):
                live = scenes.everything()
                bpy.ops.facetry.rebuild()
                assert scenes.everything() == live, f"{described.name} = {value}"


def _pairs():
    """A path stands for a stamp too. It needs level ground, and goes in before the water."""
    steps = [entry for entry in STEPS.values() if entry.name != "stamp_terrain"]
    return [
        (first, entry)
        for first, entry in product(steps, steps)
        if first.makes in ("STEP", "MESH") and entry.makes == "STEP"
        if not (entry.name == "carve_path" and first.name in ("make_backdrop", "add_water"))
    ]


@pytest.mark.parametrize(("first", "entry"), _pairs(), ids=lambda entry: entry.name)
def test_any_step_can_follow_one_that_makes_a_mesh_and_be_muted_or_taken_out(first, entry):
    scenes.lamp()
    subject(first)
    operator(first)()
    obj, before = bpy.context.object, scenes.everything()
    operator(entry)()
    if entry is not first:
        assert obj.facetry.steps.keys() == [first.name, entry.name]
        obj.facetry.live, after = True, scenes.contents(obj)
        obj.facetry.steps[1].mute = True
        assert _shape(scenes.contents(obj)) == _shape(before["meshes"][obj.name])
        obj.facetry.steps[1].mute = False
        assert scenes.contents(obj) == after
        bpy.ops.facetry.remove_step(index=1)
    now, then = scenes.contents(obj), before["meshes"][obj.name]
    assert (_shape(now), now["materials"], scenes.census()) == (
        _shape(then),
        then["materials"],
        before["census"],
    )


def _shape(contents):
    """New topology has no weights of zero, and the black of baked light has noise in its last bits."""
    weights = [{name: weight for name, weight in vertex.items() if weight} for vertex in contents["weights"]]
    colours = {name: np.round(values, 7).tolist() for name, values in contents["colours"].items()}
    layers = contents["layers"] | colours
    return contents | {"materials": None, "weights": weights, "colours": colours, "layers": layers}


# A path would cut down the peak that stands for the user's edit.
@over(STEPS.values(), lambda entry: entry.makes == "STEP" and entry.name != "carve_path")
@pytest.mark.parametrize("first", ["npatch", "project_texture", "bake_lighting", "voxelize", "add_terrain"])
def test_a_new_tool_builds_on_what_the_user_sees(first, entry):
    scenes.lamp()
    scenes.ball()
    operator(STEPS[first])()
    obj = bpy.context.object
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.primitive_cube_add(location=(0, 0, 500), size=20)
    bpy.ops.object.mode_set(mode="OBJECT")
    for action in (
        operator(entry, **{"overwrite": True} if entry.name == "bake_lighting" != first else {}),
        bpy.ops.facetry.rebuild,
    ):
        action()
        assert scenes.positions(obj.data)[:, 2].max() > 400


@over(STEPS.values())
@pytest.mark.parametrize("how", ["append", "link"])
@pytest.mark.parametrize("has_add_on", [True, False])
def test_a_result_arrives_in_another_file_alone_and_stays_as_it_is(entry, how, has_add_on, tmp_path):
    subject(entry)
    operator(entry)()
    obj = bpy.context.object
    name, shape, theirs = obj.name, scenes.points_of(obj), set(bpy.context.scene.objects.keys())
    layers = obj.type == "MESH" and scenes.layers(obj.data)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    if not has_add_on:
        facetry.unregister()
    scenes.bring_in(tmp_path / "library.blend", name, how)
    assert {
        o.name for o in bpy.context.scene.objects if has_add_on or o.visible_get() or not _is_hidden(o)
    } <= theirs
    if has_add_on:
        scenes.run_live()
        obj = bpy.context.scene.objects[name]
        assert np.array_equal(scenes.points_of(obj), shape) and layers == (
            obj.type == "MESH" and scenes.layers(obj.data)
        )


def _is_hidden(obj):
    return all(collection.hide_render for collection in obj.users_collection)


@over(
    STEPS.values(), lambda entry: entry.takes == "SELECTION" and entry.makes == "MESH" and entry is not LEVEL
)
@pytest.mark.parametrize("ending", ["restore", "delete"])
@pytest.mark.parametrize("flags", [("SOLID", False), ("WIRE", True), ("BOUNDS", False)])
def test_a_source_is_shown_as_it_was_once_its_result_is_gone(entry, ending, flags):
    source = subject(entry)
    name, (source.display_type, source.hide_render) = source.name, flags
    operator(entry)()
    assert source.hide_render
    bpy.ops.ed.undo_push()
    (bpy.ops.facetry.restore_original if ending == "restore" else bpy.ops.object.delete)("EXEC_DEFAULT", True)
    for action, is_there in (lambda: None, False), (bpy.ops.ed.undo, True), (bpy.ops.ed.redo, False):
        action()
        source = bpy.data.objects[name]
        assert source.hide_render if is_there else (source.display_type, source.hide_render) == flags
