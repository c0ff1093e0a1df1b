"""What every tool promises. A tool is held to it by being registered."""

import bpy
import numpy as np
import pytest

import facetry
from facetry.addon import cli
from facetry.addon.tool import targets_in
from facetry.addon.tools import HELPERS, LEVELS, RECIPE_TOOLS, STEP_TOOLS, TOOLS
from facetry.core import LimitError
from facetry.core.jobs import finish
from facetry.core.limits import DEFAULT_LIMIT
from support import scenes

every_tool = pytest.mark.parametrize("tool", TOOLS, ids=lambda tool: tool.name)
every_change = pytest.mark.parametrize(
    "tool", [tool for tool in TOOLS if tool.changes_data], ids=lambda tool: tool.name
)
every_recipe = pytest.mark.parametrize("tool", [*STEP_TOOLS, LEVELS], ids=lambda tool: tool.name)


def operator(tool):
    return getattr(bpy.ops.facetry, tool.name)


def job(tool, limit=DEFAULT_LIMIT):
    return tool.run(targets_in(tool, bpy.context), tool.settings(), limit)


@pytest.mark.parametrize("tool", [*TOOLS, *RECIPE_TOOLS, *HELPERS], ids=lambda tool: tool.name)
def test_the_operator_has_the_settings_and_explains_them(tool):
    rna = operator(tool).get_rna_type()
    texts = [tool.description]
    for described in tool.settings.describe():
        assert rna.properties[described.name].default == pytest.approx(described.default)
        assert not rna.properties[described.name].is_animatable
        texts += [described.help, *described.choices.values()]
    assert all(text[0].isupper() and not text.endswith(".") for text in texts)


@pytest.mark.parametrize("tool", [*TOOLS, *RECIPE_TOOLS, *HELPERS], ids=lambda tool: tool.name)
def test_a_disabled_button_says_what_to_select(tool):
    with pytest.raises(RuntimeError, match="Select "):
        operator(tool)()


@every_change
def test_the_operator_and_the_command_line_agree(tool, tmp_path):
    scenes.character(with_hole=True)
    scenes.reopen(tmp_path / "in.blend")
    operator(tool)()
    expected = scenes.everything()
    assert cli.run([tool.name, str(tmp_path / "in.blend"), str(tmp_path / "out.blend")]) == 0
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    assert scenes.everything() == expected


@every_tool
def test_results_are_valid_and_the_object_is_still_itself(tool):
    obj = scenes.character(with_hole=True)
    assert operator(tool)() == {"FINISHED"}
    assert bpy.context.object == obj and obj.parent.name == "Rig" and obj.modifiers.keys() == ["Rig"]
    assert all(scenes.is_valid(data) for data in bpy.data.meshes)
    assert all(block.users for block in [*bpy.data.meshes, *bpy.data.objects])


@every_tool
@pytest.mark.parametrize("size", [1e-3, 1e4])
def test_defaults_scale_to_the_object(tool, size):
    results = []
    for radius in 1, size:
        obj = scenes.ball(radius=radius)
        operator(tool)()
        results.append(scenes.positions(obj.data) / radius)
    np.testing.assert_allclose(*results, atol=1e-4)


@every_change
def test_a_call_is_one_undo_step(tool):
    scenes.character(with_hole=True)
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
    scenes.select(scenes.character(with_hole=True), scenes.ball())
    before, shares = scenes.everything(), []
    for share in (running := job(tool)):
        shares.append(share)
        assert scenes.everything() == before
        if share == 1:
            running.close()
    assert scenes.everything() == before and shares == sorted(shares) and shares[-1] == 1


@every_tool
def test_a_failure_on_one_object_changes_none(tool):
    good, bad = scenes.character(with_hole=True), scenes.ball("Broken")
    bad.data.vertices[3].co.x = float("nan")
    scenes.select(good, bad)
    before = repr(scenes.everything())
    with pytest.raises(RuntimeError, match="Broken: Vertex 3 has a NaN") as raised:
        operator(tool)()
    assert "Traceback" not in str(raised.value) and repr(scenes.everything()) == before


@every_change
def test_the_limit_is_kept_and_names_a_setting(tool):
    scenes.ball()
    before = scenes.everything()
    with pytest.raises(LimitError) as raised:
        finish(job(tool, limit=1000))
    assert any(
        label in str(raised.value) for label in ["Size Limit", *(d.label for d in tool.settings.describe())]
    )
    assert scenes.everything() == before


@every_recipe
def test_a_repeat_or_a_rebuild_gives_the_same_and_leaks_nothing(tool):
    scenes.character(with_hole=True)
    operator(tool)()
    first = scenes.everything()
    operator(tool)()
    bpy.ops.facetry.rebuild()
    assert scenes.everything() == first


@every_change
def test_an_unselected_user_of_the_mesh_is_left_alone(tool):
    other = scenes.character(with_hole=True)
    before = scenes.contents(other)
    obj = scenes.duplicate(other, linked=True)
    operator(tool)()
    assert scenes.contents(other) == before != scenes.contents(obj)


@every_tool
def test_negative_and_uneven_scale_change_nothing(tool):
    plain = scenes.ball()
    operator(tool)()
    scaled = scenes.ball()
    scaled.scale = -1, 3, 0.1
    operator(tool)()
    assert scenes.contents(scaled) == scenes.contents(plain)


@every_tool
def test_edit_mode_changes_are_seen(tool):
    obj = scenes.ball()
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.vertices_smooth(factor=1)
    operator(tool)()
    bpy.ops.object.mode_set(mode="OBJECT")
    assert np.abs(scenes.positions(obj.data)).max() < 0.95


@every_change
def test_linked_data_is_refused(tool, tmp_path):
    scenes.ball()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.meshes = ["Ball"]
    obj = bpy.data.objects.new("Linked", wanted.meshes[0])
    bpy.context.scene.collection.objects.link(obj)
    scenes.select(obj)
    with pytest.raises(RuntimeError, match="'Linked' comes from a library"):
        operator(tool)()


@every_tool
def test_the_file_survives_a_blender_without_the_add_on(tool, tmp_path):
    scenes.character(with_hole=True)
    operator(tool)()
    bpy.context.scene.frame_set(6)
    posed, before = scenes.positions(scenes.evaluated(bpy.context.object)), scenes.everything()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "farm.blend"))
    facetry.unregister()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "farm.blend"))
    assert np.array_equal(scenes.positions(scenes.evaluated(bpy.context.object)), posed)
    scenes.reopen(tmp_path / "farm.blend")
    facetry.register()
    if bpy.ops.facetry.rebuild.poll():
        bpy.ops.facetry.rebuild()
    assert scenes.everything() == before
