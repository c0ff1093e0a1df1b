"""Files that released versions saved. Each was made in Blender 4.2, and is never saved again."""

from pathlib import Path

import bpy
import pytest

from facetry.addon.recipes.storage import read_steps
from support import scenes

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize(
    ("name", "settings", "faces"),
    [
        ("Cube", {"segments": 3, "strength": 0.5}, 54),
        ("Vase", {"segments": 3}, 144),
        ("Island", {"preset": "ISLAND", "levels": 4, "seed": 7}, 256),
        ("Plane Terrain", {"levels": 3, "seed": 2}, 64),
    ],
)
def test_a_recipe_of_format_1_keeps_its_settings_and_rebuilds(name, settings, faces):
    bpy.ops.wm.open_mainfile(filepath=str(STORED / "format_1.blend"))
    obj, meshes = bpy.data.objects[name], len(bpy.data.meshes)
    (step,) = read_steps(obj)
    assert {key: getattr(step.settings, key) for key in settings} == settings
    with bpy.context.temp_override(selected_objects=[obj], active_object=obj):
        assert bpy.ops.facetry.rebuild() == {"FINISHED"}
    assert len(obj.data.polygons) == faces
    assert len(bpy.data.meshes) == meshes, "the stored result was taken for a user's edit"


def test_every_kind_of_result_of_format_1_opens_unedited_and_follows_a_change():
    bpy.ops.wm.open_mainfile(filepath=str(STORED / "format_1_everything.blend"))
    results = [obj for obj in bpy.data.objects if read_steps(obj)]
    assert len(results) == 13
    for obj in results:
        scenes.select(obj)
        bpy.ops.facetry.rebuild()
    assert not [name for names in scenes.census().values() for name in names if "(edited)" in name]
    fire, blocks = bpy.data.objects["add_particles"], bpy.data.objects["voxelize"]
    fire.facetry.steps[0].add_particles.count, blocks.facetry.steps[0].voxelize.resolution = 77, 1
    assert (len(fire.data.vertices), len(blocks.data.polygons)) == (77, 6)
