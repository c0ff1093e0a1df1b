"""Light that has bounced, or comes from a glowing surface."""

import bpy
import numpy as np
import pytest

from facetry.addon.blender.console import silenced
from facetry.core.shading.bounces import final_gather
from facetry.core.shading.memo import MEMO
from support import scenes
from support.lit_floors import light, set_world, sheet

UPRIGHT = 0, np.pi / 2, 0


def matte(*colour):
    return lambda graph: graph("BsdfDiffuse", (*colour, 1))


def assert_lit_as_in_cycles(obj, tolerance):
    """Returns our light at each vertex."""
    scenes.select(obj)
    bpy.ops.facetry.bake_lighting(clamp=False, domain="POINT", least_squares=False)
    scene, layers = bpy.context.scene, obj.data.color_attributes
    scene.render.engine, scene.cycles.samples, scene.cycles.use_adaptive_sampling = "CYCLES", 512, False
    layers.active_color = layers.new("Judge", "FLOAT_COLOR", "POINT")
    with silenced():
        bpy.ops.object.bake(type="DIFFUSE", pass_filter={"DIRECT", "INDIRECT"}, target="VERTEX_COLORS")
    ours, theirs = light(obj), light(obj, "Judge")
    assert np.abs(ours - theirs).mean() < tolerance * theirs.mean()
    return ours


def test_walls_tint_the_floor_with_their_colour_and_their_picture():
    scenes.lamp("POINT", (0, 0, 1.6), energy=20, shadow_soft_size=0)
    sheet(matte(0.8, 0, 0), location=(-1, 0, 1), rotation=UPRIGHT)
    scenes.textured(pictured := sheet(location=(1, 0, 1), rotation=UPRIGHT), [0, 0.9, 0, 1])
    pictured.data.materials[0] = bpy.data.materials["Skin"]
    sheet(matte(0.7, 0.7, 0.7), location=(0, 0, 2))
    ours = assert_lit_as_in_cycles(sheet(cuts=4, size=1.8), 0.02).reshape(5, 5, 3)
    assert ours[2, 0, 0] > 1.2 * ours[2, 0, 1] and ours[2, -1, 1] > 1.2 * ours[2, -1, 0]


@pytest.mark.parametrize(("size", "strength"), [(0.1, 200), (3, 0.6)])
def test_a_sign_is_the_only_light_and_casts_a_shadow(size, strength):
    sheet(lambda graph: graph("Emission", (1, 0.5, 0.2, 1), strength), size=size, location=(0, 0, 1.5))
    sheet(size=0.5, location=(0.3, 0.05, 0.5))
    ours = assert_lit_as_in_cycles(sheet(cuts=5), 0.04)
    assert ours[:, 0].max() > 0.2 and ours[:, 0].min() < 0.75 * ours[:, 0].max()


def test_a_bake_that_shows_on_a_wall_does_not_darken_the_next():
    scenes.lamp(location=(3, 0, 1), energy=2)
    wall = sheet(
        lambda graph: graph("BsdfDiffuse", graph("VertexColor")), location=(-1, 0, 1), rotation=UPRIGHT
    )
    scenes.select(floor := sheet(), wall)
    bpy.ops.facetry.bake_lighting()
    first = light(floor)
    bpy.ops.facetry.preview_lighting()
    bpy.ops.facetry.rebuild()
    assert np.ptp(first) > 0.05 and np.allclose(light(floor), first, atol=0.02)


def test_objects_share_their_rays_and_a_moved_lamp_needs_no_new_ones(monkeypatch):
    def bake(*objects):
        scenes.select(*objects)
        bpy.ops.facetry.bake_lighting(samples=16)

    traced, trace = [], final_gather.trace
    monkeypatch.setattr(final_gather, "trace", lambda *given: traced.append(1) or trace(*given))
    lamp, balls = (
        scenes.lamp("POINT", (0, 0, 3), energy=30),
        [scenes.ball(location=(3 * x, 0, 0)) for x in range(4)],
    )
    set_world(lambda graph: graph("Background", (0.3, 0.3, 0.3, 1)))
    bake(*balls)
    together, count = light(balls[1]), len(traced)
    assert count < 2 * len(balls)
    scenes.run_live()
    lamp.location.x = 0.5
    scenes.run_live()
    assert len(traced) == count and not np.allclose(light(balls[1]), together, atol=0.005)
    lamp.location.x = 0
    MEMO.clear()
    bake(balls[1])
    assert np.allclose(light(balls[1]), together, atol=1e-4)
