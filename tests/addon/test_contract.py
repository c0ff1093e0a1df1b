"""What every tool promises. A tool is held to it by being registered."""

from functools import partial

import bpy
import numpy as np
import pytest

import facetry
from facetry.addon import cli
from facetry.addon.catalogue import (
    LEVELS,
    OPERATORS,
    STEP_TOOLS,
    TOOLS,
)
from facetry.addon.recipes.tool import StepTool, targets_in
from facetry.core import LimitError
from facetry.core.jobs import finish
from facetry.core.limits import DEFAULT_LIMIT
from support import scenes

SUBJECTS = {
    **dict.fromkeys(["patch_surface", "split_patches", "extend_patches", "make_smooth"], scenes.cage),
    "curve_from_edges": scenes.hoop,
    **dict.fromkeys(["terrain_from_mesh", "grow_strands", "voxelize", "bake_normal_map"], scenes.cage),
    **dict.fromkeys(["smooth_joins", "revolve_curve"], scenes.zigzag),
    "convert_to_mesh": scenes.fur,
    **dict.fromkeys(
        ["draw_lines", "cull_hidden", "render_shaded", "make_backdrop", "add_landscape"], scenes.in_view
    ),
    "bake_lighting": scenes.lit_character,
}
"""What each tool is tried on, if not a rigged character with a hole in it."""
SMALLER = {
    "add_terrain": {"levels": 4},
    "terrain_from_mesh": {"levels": 2},
    "add_particles": {"count": 30, "frame_end": 3, "lifetime": 4},
    "grow_strands": {"count": 30},
    "voxelize": {"resolution": 7},
    "bake_texture": {"size": 16},
    "bake_normal_map": {"size": 16},
    "displace": {"detail": "UNIFORM", "segments": 2},
    "make_backdrop": {"samples": 1},
    "add_landscape": {"levels": 3, "grass": 20},
    "cull_hidden": {"action": "DELETE"},
}
WORLDLY = {"grow_strands", "convert_to_mesh", "voxelize", "make_backdrop"}
"""Their results depend on how the object stands in the scene."""


def over(tools, where=lambda entry: True):
    return pytest.mark.parametrize("entry", list(filter(where, tools)), ids=lambda entry: entry.name)


def takes_meshes(entry):
    return entry.needs_objects and SUBJECTS.get(entry.name) not in (scenes.zigzag, scenes.fur, scenes.in_view)


every_tool, every_change = over(TOOLS), over(TOOLS, lambda entry: entry.changes_data)
every_mesh_tool = over(TOOLS, takes_meshes)
every_mesh_change = over(TOOLS, lambda entry: takes_meshes(entry) and entry.changes_data)


def subject(entry):
    return SUBJECTS.get(entry.name, lambda: scenes.character(with_hole=True))()


def operator(entry):
    return partial(getattr(bpy.ops.facetry, entry.name), **SMALLER.get(entry.name, {}))


def job(entry, limit=DEFAULT_LIMIT):
    objects = targets_in(entry.tool, bpy.context)
    return entry.tool.run(objects, entry.tool.settings_for(objects, SMALLER.get(entry.name, {})), limit)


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
    assert [entry.tool.settings_for(objects, {"preset": name}).preset for name in offered] == list(offered)


@over(OPERATORS, lambda entry: entry.needs_objects)
def test_a_disabled_button_says_what_to_select(entry):
    with pytest.raises(RuntimeError, match="Select "):
        operator(entry)()


@over(TOOLS, lambda entry: entry.changes_data and entry.name != "add_landscape")
def test_the_operator_and_the_command_line_agree(entry, tmp_path):
    inputs = []
    if entry.needs_objects or entry.takes_scene:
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
    assert obj.users_collection and (obj.parent, obj.modifiers.keys()) == (parent, modifiers)
    assert all(scenes.is_valid(data) for data in bpy.data.meshes)
    assert all(block.users for block in [*bpy.data.meshes, *bpy.data.objects])


@over(TOOLS, lambda entry: entry.needs_objects and entry.name not in ("convert_to_mesh", "make_backdrop"))
@pytest.mark.parametrize("size", [1e-3, 1e4])
def test_defaults_scale_to_the_object(entry, size):
    results = []
    for scale in 1, size:
        subject(entry).data.transform(scenes.scaling(scale), shape_keys=True)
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


@every_mesh_tool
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


@over([*STEP_TOOLS, LEVELS], lambda entry: entry.needs_objects)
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
    assert scenes.contents(other) == before


@over(TOOLS, lambda entry: entry.needs_objects and entry.name not in WORLDLY)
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
    assert (posed(), scenes.everything()) == before
    scenes.reopen(tmp_path / "farm.blend")
    facetry.register()
    if bpy.ops.facetry.rebuild.poll():
        bpy.ops.facetry.rebuild()
    assert (posed(), scenes.everything()) == before


@over(OPERATORS)
def test_an_entry_finds_its_tool_and_knows_if_it_is_a_step(entry):
    assert entry.tool.entry is entry and entry.is_step == isinstance(entry.tool, StepTool)
