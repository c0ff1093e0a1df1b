from dataclasses import replace

import numpy as np
import pytest

from facetry.core import InputError, LimitError, SettingError
from facetry.core.mesh import Mesh, subdivide
from facetry.core.particles import (
    Body,
    Force,
    ParticleSettings,
    Stage,
    grow_strands,
    particle_preset,
    simulate,
    strand_preset,
)
from facetry.core.particles.bake import max_samples
from facetry.core.particles.blades import blades, cards
from facetry.core.particles.forces import turbulence
from facetry.core.surfaces import NPatchSettings, npatch

QUADS = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
CUBE = Mesh.from_faces([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], QUADS)


def square(half=1.0, z=0.0):
    return Body.of(
        Mesh.from_faces([(-half, -half, z), (half, -half, z), (half, half, z), (-half, half, z)], [range(4)])
    )


def ball():
    mesh = subdivide(CUBE, 8)
    return Body.of(replace(mesh, positions=mesh.positions / np.linalg.norm(mesh.positions, axis=1)[:, None]))


def moving(body, step, frames=80):
    matrices = np.tile(np.eye(4), (frames, 1, 1))
    matrices[:, :3, 3] = np.arange(frames)[:, None] * step
    return replace(body, matrices=matrices)


def burst(**changes):
    return ParticleSettings(**{"count": 300, "frame_end": 1, "emit_from": "POINT", "variation": 0, **changes})


@pytest.mark.parametrize(("rate", "every", "substeps"), [(24, 1, 1), (60, 1, 3), (30, 7, 1)])
def test_free_flight_is_the_parabola_at_any_moment(rate, every, substeps):
    bake = simulate(
        burst(frame_end=9, spread=0, speed=5, store_every=every, substeps=substeps), Stage(frame_rate=rate)
    )
    for frame in 1, 3.25, 20, 36.9:
        now = bake.at(frame)
        seconds = now.age / rate
        assert (
            len(now.id) == ((np.linspace(1, 9, 300) <= frame) & (np.linspace(1, 9, 300) + 36 > frame)).sum()
        )
        np.testing.assert_allclose(now.position[:, 2], 5 * seconds - 9.81 / 2 * seconds**2, atol=2e-4)
        np.testing.assert_allclose(now.velocity[:, 2], 5 - 9.81 * seconds, atol=2e-4)


@pytest.mark.parametrize("drag", [0.5, 500])
def test_drag_leads_to_the_terminal_speed(drag):
    now = simulate(burst(speed=0, drag=drag)).at(25)
    np.testing.assert_allclose(now.velocity[:, 2], -9.81 / drag * (1 - np.exp(-drag)), rtol=1e-3)


def test_count_is_the_total_and_the_bake_runs_until_the_last_dies():
    bake = simulate(burst(count=1000, frame_start=500, frame_end=520, lifetime=10, variation=0.5))
    assert set(np.concatenate([bake.at(frame).id for frame in range(490, 540)])) == set(range(1000))
    assert len(bake.at(524).id) and not len(bake.at(530).id) and not len(bake.at(499.9).id)
    assert 5 <= bake.particles.lifetime.min() < 5.1 and 9.9 < bake.particles.lifetime.max() <= 10


def test_ramps_follow_the_life_and_the_seed_changes_the_rest():
    settings = burst(
        lifetime=8,
        size=2,
        size_ramp=(0.0, 1.0, 0.5),
        first_colour=(1.0, 0.0, 0.0, 1.0),
        middle_colour=(0.0, 0.0, 1.0, 0.0),
    )
    bake = simulate(settings)
    assert [bake.at(frame).size[0] for frame in (1, 3, 5, 7)] == [0, 1, 2, 1.5]
    assert bake.at(3).colour[0].tolist() == [0.5, 0, 0.5, 0.5]
    assert np.array_equal(bake.position, simulate(settings).position)
    assert not np.array_equal(bake.position, simulate(replace(settings, seed=1)).position)


def test_a_surface_emits_by_area_and_density():
    body = Body.of(
        Mesh.from_faces(
            [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (3, 0, 1), (0, 1, 1)], [[0, 1, 2], [3, 4, 5]]
        )
    )
    settings = burst(count=40_000, emit_from="SURFACE", lifetime=1)
    points = simulate(settings, Stage(body)).at(1).position
    assert (points[:, 2] > 0.5).mean() == pytest.approx(0.75, abs=0.01)
    np.testing.assert_allclose(points[points[:, 2] < 0.5].mean(axis=0), (1 / 3, 1 / 3, 0), atol=0.01)
    points = simulate(settings, Stage(replace(body, density=np.array([[0, 1, 0], [0, 0, 0]])))).at(1).position
    np.testing.assert_allclose(points.mean(axis=0), (0.5, 0.25, 0), atol=0.01)


def test_a_volume_is_filled_evenly():
    radii = np.linalg.norm(
        simulate(burst(count=20_000, emit_from="VOLUME"), Stage(ball())).at(1).position, axis=1
    )
    assert radii.max() < 1 and (radii < 0.5).mean() == pytest.approx(1 / 8, abs=0.015)


def test_normals_point_outwards_under_a_mirror():
    body = replace(ball(), matrices=np.diag([-1.0, 1, 1, 1])[None])
    now = simulate(burst(emit_from="SURFACE", aim="NORMAL", spread=0, speed=1), Stage(body)).at(1)
    assert ((now.position * now.velocity).sum(axis=1) > 0.95).all()


def test_a_fast_emitter_leaves_no_puffs():
    bake = simulate(
        burst(count=401, frame_end=5, speed=0, gravity=0, store_every=3), Stage(moving(Body(), (10, 0, 0)))
    )
    np.testing.assert_allclose(bake.at(5).position[:, 0], np.linspace(0, 40, 401), atol=1e-4)
    assert len(bake.at(2.5).id) == 151


def test_turbulence_has_no_divergence():
    points, step = np.random.default_rng(0).random((500, 3), np.float32), np.eye(3, dtype=np.float32) / 1000
    slopes = [
        (turbulence(points + h, 1, 1, 3) - turbulence(points - h, 1, 1, 3))[:, n] * 500
        for n, h in enumerate(step)
    ]
    assert np.abs(sum(slopes)).max() < 0.01 * np.abs(slopes).mean()


def test_placed_forces_push_as_they_are_aimed():
    def velocity(kind, strengths=(2.0,), **details):
        # Its Z is the scene's X.
        matrix = np.array([[[0, 0, 1, 0], [1, 0, 0, -1], [0, 1, 0, 0], [0, 0, 0, 1.0]]])
        stage = Stage(forces=[Force(kind, np.array(strengths), matrix, **details)], frame_rate=100)
        return simulate(burst(count=1, speed=0, gravity=0), stage).at(2).velocity[0] * 100

    np.testing.assert_allclose(
        [velocity(kind) for kind in ("WIND", "FORCE", "VORTEX")], 2 * np.eye(3), atol=1e-5
    )
    assert velocity("WIND", falloff=2)[0] == pytest.approx(0.5) and not velocity("WIND", reach=0.9).any()
    assert velocity("WIND", (0.0, 8.0))[0] == pytest.approx(4)


def test_an_orbit_stays_closed():
    place = np.eye(4)[None].copy()
    place[0, 0, 3] = 1
    settings = burst(count=1, speed=2, spread=0, gravity=0, lifetime=1000)
    bake = simulate(settings, Stage(forces=[Force("FORCE", np.array([-4.0]), place)]))
    assert np.linalg.norm(bake.at(999).position - (1, 0, 0)) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("speed", [3, 3000])
@pytest.mark.parametrize(("bounce", "friction"), [(1, 0), (0, 0), (0.4, 0.5)])
@pytest.mark.parametrize("shape", [Body.of(CUBE), Body.of(npatch(CUBE, NPatchSettings(segments=5))), ball()])
def test_nothing_escapes_a_closed_shape(shape, speed, bounce, friction):
    bake = simulate(
        burst(speed=speed, spread=3.14, bounce=bounce, friction=friction, lifetime=20),
        Stage(colliders=[shape]),
    )
    assert all(
        np.abs(bake.at(frame).position).max() <= np.abs(shape.points).max() for frame in np.arange(1, 20, 0.7)
    )


def test_a_bounce_keeps_its_share_of_the_height():
    bake = simulate(burst(count=1, speed=0, bounce=0.5, lifetime=99), Stage(colliders=[square(z=-4)]))
    heights = [bake.at(frame).position[0, 2] for frame in np.arange(24, 99, 0.25)]
    assert max(heights) == pytest.approx(-3, abs=0.03) and heights[-1] == pytest.approx(-4, abs=1e-3)
    assert not bake.at(98).velocity.any()


@pytest.mark.parametrize("rate", [24, 96])
def test_friction_stops_a_slide_where_coulomb_says(rate):
    sideways = Body(matrices=np.array([[[0, 0, 1, 0], [1, 0, 0, 0], [0, 1, 0, 1e-3], [0, 0, 0, 1.0]]]))
    settings = burst(count=1, aim="AXIS", spread=0, speed=5, bounce=0, friction=0.5, lifetime=3 * rate)
    now = simulate(settings, Stage(sideways, [square(9)], frame_rate=rate)).at(2 * rate)
    assert now.position[0, 0] == pytest.approx(25 / 9.81, rel=0.03)


def test_a_fast_collider_sweeps_particles_before_it():
    stage = Stage(square(), [moving(square(5, z=-1), (0, 0, 3))])
    for on_hit in "BOUNCE", "STICK":
        bake = simulate(burst(emit_from="SURFACE", speed=0, on_hit=on_hit, bounce=0), stage)
        np.testing.assert_allclose(bake.at(11).position[:, 2], 29, atol=0.01)
        np.testing.assert_allclose(bake.at(11).velocity[:, 2], 72, atol=0.5)


def test_nothing_escapes_a_tumbling_box():
    turns = np.arange(60) * 0.15
    matrices = np.tile(np.eye(4), (60, 1, 1))
    matrices[:, 1, 1] = matrices[:, 2, 2] = np.cos(turns)
    matrices[:, 2, 1], matrices[:, 1, 2] = np.sin(turns), -np.sin(turns)
    bake = simulate(
        burst(spread=3, lifetime=50), Stage(colliders=[replace(Body.of(CUBE), matrices=matrices)])
    )
    assert np.abs(bake.at(50).position @ matrices[49, :3, :3]).max() <= 1


def test_nothing_escapes_a_wobbling_ball():
    shape = ball()
    waves = 1 + 0.2 * np.sin(np.arange(60)[:, None, None] / 2 + 3 * shape.points[..., :1])
    bake = simulate(
        burst(spread=3, lifetime=50), Stage(colliders=[replace(shape, points=shape.points * waves)])
    )
    assert np.linalg.norm(bake.at(50).position, axis=1).max() < 1.2


def test_an_emitter_can_be_its_own_collider():
    floor = square(50)
    assert (
        simulate(burst(emit_from="SURFACE", speed=1), Stage(floor, [floor])).at(30).position[:, 2].min() >= 0
    )


def test_a_splash_dies_where_it_lands_and_leaves_spray_above():
    settings = burst(count=10, speed=0, on_hit="DIE", spawn="HIT", spawn_count=7)
    bake = simulate(settings, Stage(colliders=[square(9, z=-9.81 / 8)]))
    np.testing.assert_allclose(bake.particles.death[:10], 12, atol=0.01)
    assert sorted(bake.at(13.1).id) == list(range(10, 80)) and bake.at(13.1).position[:, 2].min() > -9.81 / 8


@pytest.mark.parametrize("spawn", ["TRAIL", "DEATH"])
@pytest.mark.parametrize("every", [1, 4])
def test_every_offspring_is_born_on_its_parent(spawn, every):
    settings = burst(
        count=5,
        frame_end=4,
        spawn=spawn,
        spawn_count=9,
        gravity=0,
        spread=0,
        speed=24,
        store_every=every,
        variation=0.0,
        spawn_speed=0,
    )
    bake = simulate(settings)
    assert (bake.particles.death > bake.particles.birth).all() and len(bake.id) <= max_samples(settings)
    now = bake.at(42 if spawn == "DEATH" else 20)
    children = now.id >= 5
    flown = (bake.particles.birth[now.id] - bake.particles.birth[(now.id - 5) // 9] + now.age / 4)[children]
    assert children.any() and np.allclose(now.position[children, 2], flown, atol=1e-3)


def test_flow_round_a_ball_is_half_as_fast_again_at_its_side():
    bake = simulate(
        particle_preset("FLOW", count=2000, frame_end=1, wind=(1.0, 0.0, 0.0), lifetime=300.0), Stage(ball())
    )
    points, speeds = bake.position[bake.rows :], np.linalg.norm(bake.velocity[bake.rows :], axis=1)
    radii = np.linalg.norm(points, axis=1)
    assert radii.min() > 0.97 and np.abs(points).max() < 2.41
    assert np.median(speeds[(radii < 1.05) & (np.abs(points[:, 0]) < 0.2)]) == pytest.approx(1.45, abs=0.2)
    assert (bake.particles.death < 200).mean() > 0.998


def streamed_past(path, wind):
    """Tracers in a fixed box, round a ball whose middle follows the (frames, 3) path."""
    matrices = np.tile(np.eye(4), (len(path), 1, 1))
    matrices[:, :3, 3] = path
    settings = particle_preset("FLOW", count=6000, frame_end=60, wind=(wind, 0.0, 0.0), lifetime=60.0)
    return simulate(settings, Stage(replace(ball(), matrices=matrices), domain=np.diag([3.0, 3, 2, 1])))


def test_a_stream_goes_round_an_obstacle_where_it_now_is():
    now = streamed_past(np.linspace((0, -1.5, 0), (0, 1.5, 0), 4), 4.0).at(50)
    left, beside = (
        now.velocity[np.linalg.norm(now.position - spot, axis=1) < 0.4, 0]
        for spot in ((-1.3, -1.5, 0), (-1.3, 1.5, 0))
    )
    assert np.median(left) == pytest.approx(4, rel=0.07) and np.median(beside) < 3


def test_an_obstacle_that_drifts_with_the_stream_does_not_disturb_it():
    now = streamed_past(np.outer(np.arange(200) / 24 - 1.5, (1, 0, 0)), 1.0).at(48)
    assert np.abs(now.velocity - (1, 0, 0)).max() < 0.02


def test_a_grid_carries_tracers_round_in_circles():
    x, y, _ = np.meshgrid(*[np.linspace(-1, 1, 5)] * 3, indexing="ij")
    stage = Stage(square(0.5), domain=np.eye(4), velocities=np.stack([-y, x, 0 * x], axis=-1) * np.pi)
    bake = simulate(burst(emit_from="SURFACE", motion="CARRIED"), stage)
    np.testing.assert_allclose(bake.at(25).position, -bake.at(1).position, atol=0.015)


def test_refusals_name_the_cause():
    with pytest.raises(SettingError, match="before Frame Start"):
        burst(frame_start=5)
    with pytest.raises(InputError, match="no area"):
        simulate(burst(emit_from="SURFACE"), Stage(square(0)))
    with pytest.raises(InputError, match="no volume"):
        simulate(burst(emit_from="VOLUME"), Stage(square()))
    with pytest.raises(LimitError, match="Count"):
        simulate(burst(count=10**8))
    with pytest.raises(InputError, match=r"\(x, y, z, 3\)"):
        simulate(burst(), Stage(velocities=np.zeros((4, 4))))


def test_strands_stand_on_the_surface_and_are_as_long_as_asked():
    strands = grow_strands(
        strand_preset("FUR", count=500, length=0.3, variation=0.0, clumping=0.0, fit_features=0.0),
        Stage(ball()),
    )
    paths = strands.positions.reshape(500, 5, 3)
    np.testing.assert_allclose(np.linalg.norm(paths[:, 0], axis=1), 1, atol=0.02)
    np.testing.assert_allclose(np.linalg.norm(np.diff(paths, axis=1), axis=2).sum(axis=1), 0.3, rtol=1e-4)
    assert (np.diff(strands.radii.reshape(500, 5)) < 0).all()


def test_fur_lies_as_it_is_combed_and_is_short_where_the_body_is_thin():
    body = ball()
    points = np.concatenate([body.at(0), 0.2 * body.at(0) + (3, 0, 0)])
    both = Mesh.from_faces(points, [*body.triangles, *body.triangles + len(points) // 2])
    fur = strand_preset("FUR", count=2000, length=0.1, variation=0.0, comb_direction=(0, 1, 0))
    paths = grow_strands(fur, Stage(Body.of(both))).positions.reshape(-1, 5, 3)
    spans, is_thin = paths[:, -1] - paths[:, 0], paths[:, 0, 0] > 2
    lengths = np.linalg.norm(spans, axis=1)
    assert lengths[is_thin].max() < 0.045 and np.median(lengths[~is_thin]) > 0.09
    assert np.median(spans[:, 1] / lengths) > 0.6
    assert np.linalg.norm(paths[~is_thin], axis=2).min() > 0.97


def test_full_clumping_brings_tips_together_and_leaves_roots():
    loose, tight = (
        grow_strands(strand_preset(count=2000, clumping=c, clump_size=0.5), Stage(square())).positions
        for c in (0.0, 1.0)
    )
    assert np.array_equal(loose[::5], tight[::5]) and len(np.unique(tight[4::5].round(3), axis=0)) < 80


def test_hair_drapes_outside_the_head():
    points = grow_strands(strand_preset("HAIR", count=300, clumping=0.0), Stage(ball())).positions
    assert np.linalg.norm(points, axis=1).min() > 0.97 and points[:, 2].min() < -1.5


def test_blades_and_cards_have_their_own_edges_right():
    strands = grow_strands(strand_preset("STREAMLINES", count=6, segments=9), Stage(Body.of(CUBE)))
    for mesh in blades(strands, 1e9), cards(np.eye(3), np.ones(3), np.ones((3, 4)), 1e9):
        sides = np.stack([mesh.corner_verts, mesh.next_verts], axis=1)
        assert np.array_equal(np.sort(mesh.edges[mesh.corner_edges]), np.sort(sides))
        assert mesh.attributes["UVMap"].values.min() == 0 and mesh.attributes["UVMap"].values.max() == 1
