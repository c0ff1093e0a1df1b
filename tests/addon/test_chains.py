"""What the levels of detail of one object share."""

import bpy
import numpy as np
import pytest

from support import scenes


def chain_of_levels():
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=1)
    bpy.ops.facetry.make_lods(segments=4, group=False)
    return list(bpy.data.objects)


def test_light_and_textures_reach_every_level_of_detail():
    levels = chain_of_levels()
    bpy.ops.facetry.bake_lighting(term="OCCLUSION")
    bpy.ops.facetry.bake_texture(size=8)
    assert len(levels) == 3 and all("Col" in obj.data.attributes and obj.active_material for obj in levels)


def test_levels_follow_a_changed_or_removed_texture_but_keep_their_own_detail():
    levels = chain_of_levels()
    bpy.ops.facetry.bake_texture(target="VERTICES")
    before = [scenes.column(obj.data.attributes["Texture"].data, "color", 4) for obj in levels]
    levels[0].facetry.steps[1].bake_texture.pattern = "WOOD"
    levels[0].facetry.steps[0].npatch.segments = 5
    assert [len(obj.data.polygons) for obj in levels] == [500, 80, 20]
    for obj, marble in zip(levels, before, strict=True):
        wood = scenes.column(obj.data.attributes["Texture"].data, "color", 4)
        assert np.abs(wood.mean(axis=0) - marble.mean(axis=0)).max() > 0.05
    bpy.ops.facetry.remove_step(index=1)
    assert all(obj.facetry.steps.keys() == ["npatch"] for obj in levels)


def test_levels_share_one_projector_even_when_made_again():
    chain_of_levels()
    bpy.ops.facetry.project_texture()
    bpy.ops.facetry.make_lods(group=False)
    (projector,) = (obj for obj in bpy.data.objects if obj.type == "EMPTY")
    levels = [obj for obj in bpy.data.objects if obj != projector]
    before = [scenes.column(obj.data.uv_layers["Projected"].data, "uv", 2) for obj in levels]
    projector.scale *= 2
    bpy.ops.facetry.rebuild()
    for obj, uvs in zip(levels, before, strict=True):
        after = scenes.column(obj.data.uv_layers["Projected"].data, "uv", 2)
        np.testing.assert_allclose(np.ptp(after, axis=0), np.ptp(uvs, axis=0) / 2, atol=1e-4)


def test_a_normal_map_leaves_the_other_levels_alone():
    levels = chain_of_levels()
    bpy.ops.facetry.bake_normal_map(size=8)
    assert [len(obj.data.polygons) for obj in levels] == [20, 80, 20]


@pytest.mark.parametrize("name", ["Prop", "Icosphere_LOD1.001"])
def test_a_duplicate_of_a_level_is_no_level(name):
    levels = chain_of_levels()
    copy = levels[1].copy()
    copy.name = name
    bpy.context.collection.objects.link(copy)
    bpy.ops.facetry.bake_texture(size=8)
    bpy.ops.facetry.make_lods()
    assert bpy.data.objects[name].facetry.steps.keys() == ["npatch"]
