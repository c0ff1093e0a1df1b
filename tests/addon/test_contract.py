"""What every tool promises. A tool is held to it by being registered."""

from functools import partial

import bpy
import numpy as np
import pytest

import facetry
from facetry.addon import cli
from facetry.addon.tool import targets_in
from facetry.addon.tools import EXPORTERS, HELPERS, IMPORTERS, LEVELS, RECIPE_TOOLS, STEP_TOOLS, TOOLS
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
ALL = [*TOOLS, *RECIPE_TOOLS, *HELPERS, *IMPORTERS, *EXPORTERS]


def over(tools, where=lambda tool: True):
    return pytest.mark.parametrize("tool", list(filter(where, tools)), ids=lambda tool: tool.name)


def takes_meshes(tool):
    return tool.needs_objects and SUBJECTS.get(tool.name) not in (scenes.zigzag, scenes.fur, scenes.in_view)


every_tool, every_change = over(TOOLS), over(TOOLS, lambda tool: tool.changes_data)
every_mesh_tool = over(TOOLS, takes_meshes)
every_mesh_change = over(TOOLS, lambda tool: takes_meshes(tool) and tool.changes_data)


def subject(tool):
    return SUBJECTS.get(tool.name, lambda: scenes.character(with_hole=True))()


def operator(tool):
    return partial(getattr(bpy.ops.facetry, tool.name), **SMALLER.get(tool.name, {}))


def job(tool, limit=DEFAULT_LIMIT):
    objects = targets_in(tool, bpy.context)
    return tool.run(objects, tool.settings_for(objects, SMALLER.get(tool.name, {})), limit)


@over(ALL)
def test_the_operator_has_the_settings_and_explains_them(tool):
    rna = operator(tool).func.get_rna_type()
    texts = [tool.description]
    for described in tool.settings.describe():
        found = rna.properties[described.name]
        default = tuple(found.default_array) if getattr(found, "is_array", False) else found.default
        assert default == pytest.approx(described.default)
        assert not rna.properties[described.name].is_animatable
        texts += [described.help, *described.choices.values()]
    assert all(text[0].isupper() and not text.endswith(".") for text in texts)


@over(ALL, lambda tool: tool.needs_objects)
def test_a_disabled_button_says_what_to_select(tool):
    with pytest.raises(RuntimeError, match="Select "):
        operator(tool)()


@over(TOOLS, lambda tool: tool.changes_data and tool.name != "add_landscape")
def test_the_operator_and_the_command_line_agree(tool, tmp_path):
    inputs = []
    if tool.needs_objects or tool.takes_scene:
        subject(tool)
        scenes.reopen(tmp_path / "in.blend")
        inputs.append(str(tmp_path / "in.blend"))
    operator(tool)()
    expected = scenes.everything()
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in SMALLER.get(tool.name, {}).items()]
    assert cli.run([tool.name, *inputs, str(tmp_path / "out.blend"), *flags]) == 0
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    assert scenes.everything() == expected


@every_tool
def test_results_are_valid_and_the_object_is_still_itself(tool):
    obj = subject(tool)
    parent, modifiers = obj.parent, obj.modifiers.keys()
    assert operator(tool)() == {"FINISHED"}
    assert obj.users_collection and (obj.parent, obj.modifiers.keys()) == (parent, modifiers)
    assert all(scenes.is_valid(data) for data in bpy.data.meshes)
    assert all(block.users for block in [*bpy.data.meshes, *bpy.data.objects])


@over(TOOLS, lambda tool: tool.needs_objects and tool.name not in ("convert_to_mesh", "make_backdrop"))
@pytest.mark.parametrize("size", [1e-3, 1e4])
def test_defaults_scale_to_the_object(tool, size):
    results = []
    for scale in 1, size:
        subject(tool).data.transform(scenes.scaling(scale), shape_keys=True)
        bpy.context.object.data.update_tag()
        bpy.context.view_layer.update()
        operator(tool)()
        results.append(scenes.points_of(bpy.context.object) / scale)
    np.testing.assert_allclose(
        *results, atol=0.05 if "terrain" in tool.name else 1e-4
    )  # Rivers amplify rounding.


@every_change
def test_a_call_is_one_undo_step(tool):
    subject(tool)
    before = scenes.everything()
    bpy.ops.ed.undo_push()
    operator(tool)("EXEC_DEFAULT", True)
    after = scenes.everything()
    bpy.ops.ed.undo()
    assert scenes.everything() == before != after
    bpy.ops.ed.redo()
    assert scenes.everything() == after


@every_tool
def test_cancelling_at_any_moment_changes_nothing(tool):
    scenes.select(subject(tool), subject(tool))
    before, shares = scenes.everything(), []
    for share in (running := job(tool)):
        shares.append(share)
        assert scenes.everything() == before
        if share == 1:
            running.close()
    assert scenes.everything() == before and shares == sorted(shares) and shares[-1] == 1


@every_mesh_tool
def test_a_failure_on_one_object_changes_none(tool):
    good, bad = subject(tool), subject(tool)
    bad.name, bad.data.vertices[3].co.x = "Broken", float("nan")
    scenes.select(good, bad)
    before = repr(scenes.everything())
    with pytest.raises(RuntimeError, match="Broken: Vertex 3 has a NaN") as raised:
        operator(tool)()
    assert "Traceback" not in str(raised.value) and repr(scenes.everything()) == before


@over(TOOLS, lambda tool: tool.changes_data and tool.name not in ("curve_from_edges", "smooth_joins"))
def test_the_limit_is_kept_and_names_a_setting(tool):
    subject(tool)
    before = scenes.everything()
    with pytest.raises(LimitError) as raised:
        finish(job(tool, limit=1000))
    labels = ["Size Limit", *(described.label for described in tool.settings.describe())]
    assert any(label in str(raised.value) for label in labels) and scenes.everything() == before


@over([*STEP_TOOLS, LEVELS], lambda tool: tool.needs_objects)
def test_a_repeat_or_a_rebuild_gives_the_same_and_leaks_nothing(tool):
    subject(tool)
    operator(tool)()
    first = scenes.everything()
    operator(tool)()
    bpy.ops.facetry.rebuild()
    assert scenes.everything() == first


@every_mesh_change
def test_an_unselected_user_of_the_mesh_is_left_alone(tool):
    other = subject(tool)
    before = scenes.contents(other)
    scenes.duplicate(other, linked=True)
    operator(tool)()
    assert scenes.contents(other) == before


@over(TOOLS, lambda tool: tool.needs_objects and tool.name not in WORLDLY)
def test_negative_and_uneven_scale_change_nothing(tool):
    results = []
    for scale in (1, 1, 1), (-1, 3, 0.1):
        subject(tool).scale = scale
        operator(tool)()
        results.append(scenes.points_of(bpy.context.object))
    assert np.array_equal(*results)


@every_mesh_tool
def test_edit_mode_changes_are_seen(tool):
    subject(tool)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.transform.translate(value=(0, 0, 50))
    operator(tool)()
    bpy.ops.object.mode_set(mode="OBJECT")
    assert scenes.points_of(bpy.context.object)[:, 2].min() + bpy.context.object.location.z > 40


@over(TOOLS, lambda tool: takes_meshes(tool) and tool.changes_data and tool.name not in WORLDLY)
def test_linked_data_is_refused(tool, tmp_path):
    name = subject(tool).data.name
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.meshes = [name]
    obj = bpy.data.objects.new("Linked", wanted.meshes[0])
    bpy.context.scene.collection.objects.link(obj)
    scenes.select(obj)
    with pytest.raises(RuntimeError, match="'Linked' comes from a library"):
        operator(tool)()


@every_tool
def test_the_file_survives_a_blender_without_the_add_on(tool, tmp_path):
    def posed():
        return [scenes.positions(scenes.evaluated(obj)).tolist() for obj in scenes.scene_meshes()]

    subject(tool)
    operator(tool)()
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
