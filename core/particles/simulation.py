"""Each step emits the new, moves the living, and removes the dead."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..arrays import Floats, Ints, indices, planar, ragged_ranges, rows
from ..errors import InputError
from ..jobs import Job, finish, portion
from ..limits import DEFAULT_LIMIT, check_size
from ..noise import uniform
from ..settings.particles import ParticleSettings
from ..vectors import dot, scaled
from .bake import Bake, Particles, Recorder, max_bytes, row_count
from .collisions import Colliders, Impacts, as_triangles
from .emitters import Sites, inlet_points, launch, sample_sphere, surface_sites, volume_sites
from .flow import Domain, VelocityGrid, potential_flow
from .forces import Forces
from .moving_flow import MovingFlow
from .pool import Pool
from .stage import Stage

_CARRIED_OVER = 0.25
"""The fraction of a parent's velocity that its offspring start with."""


def simulate(
    settings: ParticleSettings | None = None, stage: Stage | None = None, limit: float = DEFAULT_LIMIT
) -> Bake:
    """Run until the last particle has died. `limit` is the largest bake allowed, in bytes."""
    return finish(simulate_job(settings or ParticleSettings(emit_from="POINT"), stage or Stage(), limit))


def check_bake(settings: ParticleSettings, limit: float) -> None:
    """Refuse settings whose bake could be over `limit` bytes."""
    check_size(max_bytes(settings), limit, "The bake", "lower Count or Lifetime, or raise Store Every")


def simulate_job(
    settings: ParticleSettings, stage: Stage, limit: float, sites: Sites | None = None
) -> Job[Bake]:
    """`simulate`, as a job. Given `sites`, the particles start from those."""
    check_bake(settings, limit)
    world = World(settings, stage)
    unborn = world.emit(sites)
    yield from portion(world.solve_flow(), 0, 0.1)
    recorder, pool, emitted = Recorder(settings), unborn.select(indices(0)), 0
    count, steps = row_count(settings), settings.store_every * settings.substeps
    for row in range(count):
        for start, stop in pairwise(
            (settings.store_every * (row + np.arange(steps + 1) / steps)).astype(np.float32)
        ):
            due = int(np.searchsorted(unborn.birth, stop))
            newborn, emitted = unborn.select(emitted + indices(due - emitted)), due
            recorder.born(newborn)
            if not len(pool := pool + newborn):
                continue
            progress = 0.1 + 0.9 * float(stop) / (count * settings.store_every + 1)
            yield from portion(world.update_flow(float(start + stop) / 2), progress, progress)
            world.colliders.advance_to(float(start), float(stop))
            moved, impacts = world.advance(pool, start, stop)
            if settings.brood:
                offspring = world.offspring(pool, moved, impacts, start, stop)
                recorder.born(offspring)
                moved += world.advance(offspring, start, stop)[0]
            pool = moved
            if len(dead := np.flatnonzero(pool.death <= stop)):
                recorder.died(pool.select(dead))
                world.particles.death[pool.ids.take(dead)] = pool.death.take(dead)
                pool = pool.select(np.flatnonzero(pool.death > stop))
            yield progress
        is_over = row + 1 == count or (emitted == len(unborn) and not len(pool))
        recorder.end_row(pool, is_over)
        if is_over:
            break
    return Bake(settings, stage.frame_rate, world.particles, *recorder.samples())


class World:
    """One simulation's forces and surfaces, and what each particle is born with."""

    def __init__(self, settings: ParticleSettings, stage: Stage) -> None:
        self.settings, self.stage, self.forces = settings, stage, Forces(settings, stage)
        is_upstream = settings.emit_from == "UPSTREAM"
        self.bodies = [
            *stage.colliders,
            *[stage.emitter] * (is_upstream and bool(len(stage.emitter.triangles))),
        ]
        self.colliders = Colliders(self.bodies, settings, stage.frame_rate)
        self.domain = domain_of(settings, stage)
        self.grids = (
            [VelocityGrid(self.domain, stage.velocities)]
            if self.domain and stage.velocities is not None
            else []
        )
        self.flow: list[VelocityGrid] = []
        self.moving_flow: MovingFlow | None = None

        ids = indices(settings.count * (1 + settings.brood))
        life, size, glow = (1 - settings.variation * uniform(settings.seed, 9, ids, 3)).T
        is_child = ids >= settings.count
        life = np.maximum(life, 0.01) * np.where(
            is_child, *np.array([settings.spawn_lifetime, settings.lifetime], np.float32)
        )
        size = size * np.where(
            is_child, *np.array([settings.spawn_size * settings.size, settings.size], np.float32)
        )
        never = np.zeros(len(ids), np.float32)
        self.particles = Particles(never, never.copy(), life, size, glow * np.float32(settings.brightness))

    def solve_flow(self) -> Job[None]:
        """Add the potential flow round the colliders, if the particles are carried by a stream."""
        if not (self.domain and self.bodies and self.settings.motion == "CARRIED"):
            return
        if self.colliders.movers:
            self.moving_flow = MovingFlow(
                self.domain, self.bodies, self.steady_velocity, self.stage.frame_rate
            )
        else:
            obstacles = as_triangles(self.bodies, 0)
            self.flow = [(yield from potential_flow(self.domain, obstacles, self.steady_velocity))]

    def update_flow(self, frame: float) -> Job[None]:
        """Have the potential flow follow the colliders to this frame, if they move."""
        if self.moving_flow:
            self.flow = [(yield from self.moving_flow.grid_at(frame))]

    def steady_velocity(self, points: Floats) -> Floats:
        """(n, 3) the stream's velocity at (n, 3) points, at the first frame and with no turbulence."""
        acceleration, _ = Forces(replace(self.settings, turbulence=0), self.stage).at(points, 0)
        return np.broadcast_to(sum((grid.at(points) for grid in self.grids), acceleration), points.shape)

    def emit(self, sites: Sites | None) -> Pool:
        """Every particle that has no parent, in order of birth."""
        settings, emitter, ids = self.settings, self.stage.emitter, indices(self.settings.count)
        births = np.linspace(0, settings.frame_end - settings.frame_start, settings.count, dtype=np.float32)
        if sites is None and settings.emit_from in ("SURFACE", "VOLUME"):
            sites = (surface_sites if settings.emit_from == "SURFACE" else volume_sites)(emitter, settings)
        position, velocity, normal = launch(emitter, sites, births, settings, self.stage.frame_rate)
        if self.domain and settings.emit_from == "UPSTREAM":
            position = inlet_points(self.domain, self.steady_velocity, settings).astype(np.float32)
        elif self.bodies:  # The emitter may be a collider too.
            position = position + scaled(
                normal, np.where(dot(normal, velocity) < 0, -2, 2) * self.colliders.skin
            )
        if settings.motion == "CARRIED":
            velocity = self.steady_velocity(position.astype(np.float32))
        return self._newborn(ids, position, velocity, births)

    def _newborn(self, ids: Ints, position: Floats, velocity: Floats, births: Floats) -> Pool:
        pool = Pool.newborn(ids, position, velocity, births, self.particles.lifetime.take(ids))
        self.particles.birth[ids], self.particles.death[ids] = pool.birth, pool.death
        return pool

    def advance(self, pool: Pool, start: Floats, stop: Floats) -> tuple[Pool, list[Impacts]]:
        """The pool after a step between two frames, which are scalars, and its first collisions.

        Forces are taken at the middle of the step, which keeps orbits closed and parabolas exact.
        """
        frames = np.minimum(pool.death, stop) - np.maximum(pool.birth, start)
        seconds, middle = frames / np.float32(self.stage.frame_rate), float(start + stop) / 2
        halfway = pool.position + scaled(pool.velocity, seconds / 2)
        acceleration, drag = self.forces.at(halfway, middle)
        stream = sum((grid.at(halfway) for grid in self.grids + self.flow), np.float32(0))
        if self.settings.motion == "CARRIED":
            velocity = np.zeros_like(halfway) + acceleration + stream
            position = pool.position + scaled(velocity, seconds)
        else:
            loss = drag * seconds  # The next line is a Pade approximant of (1 - exp(-loss)) / drag.
            effective_seconds = seconds * (6 + loss) / (6 + loss * (4 + loss))
            slowing = planar((pool.velocity - stream) * np.reshape(drag, (-1, 1)).astype(np.float32))
            velocity = pool.velocity + scaled(acceleration - slowing, effective_seconds)
            position = pool.position + scaled(pool.velocity + velocity, seconds / 2)
        if not np.isfinite(position).all():
            raise InputError("The particles fly off to infinity: lower the forces")
        moved = replace(pool, position=position, velocity=velocity, death=pool.death.copy())
        impacts = self.colliders.resolve(pool, moved, frames) if self.bodies else []
        if self.domain:
            fractions = self.domain.exit_fractions(pool.position, moved.position).astype(np.float32)
            gone = np.flatnonzero(fractions < 1)
            moved.death[gone] = np.minimum(moved.death, np.maximum(pool.birth, start) + frames * fractions)[
                gone
            ]
            moved.position[gone] = (pool.position + scaled(moved.position - pool.position, fractions))[gone]
        return moved, impacts

    def offspring(
        self, before: Pool, after: Pool, impacts: list[Impacts], start: Floats, stop: Floats
    ) -> Pool:
        """The particles spawned between two frames, which are scalars. Ids follow from the parents'."""
        settings, brood = self.settings, self.settings.brood
        is_parent = after.ids < settings.count
        begun = np.maximum(after.birth, start)
        ended = np.minimum(after.death, stop)
        if settings.spawn == "TRAIL":
            rate = brood / self.particles.lifetime.take(after.ids)
            first, last = (
                np.rint((t - after.birth) * rate).clip(0, brood).astype(np.int32) for t in (begun, ended)
            )
            counts = np.maximum(last - first, 0) * is_parent
            parents, numbers = np.repeat(indices(len(after)), counts), ragged_ranges(first, counts)
            births = np.clip(
                after.birth[parents] + (numbers + 0.5) / rate[parents], begun[parents], ended[parents]
            )
            fractions = (births - begun[parents]) / (ended - begun)[parents]
            origins = rows(before.position, parents) + scaled(
                rows(after.position - before.position, parents), fractions
            )
            normals = np.zeros_like(origins)
        else:
            if settings.spawn == "DEATH":
                dying = np.flatnonzero(after.death <= stop)
                impacts = [
                    Impacts(dying, ended[dying], rows(after.position, dying), np.zeros((len(dying), 3)))
                ]
            none = Impacts(indices(0), np.zeros(0), np.zeros((0, 3)), np.zeros((0, 3)))
            events = [
                np.concatenate(field)
                for field in zip(*(vars(i).values() for i in [none, *impacts]), strict=True)
            ]
            chosen = np.repeat(np.flatnonzero(is_parent.take(events[0])), brood)
            parents, births, origins, normals = (rows(values, chosen) for values in events)
            numbers = indices(len(chosen)) % brood
        ids = (settings.count + after.ids.take(parents) * brood + numbers).astype(np.int32)
        parts = (
            _CARRIED_OVER * rows(after.velocity, parents),
            settings.spawn_speed * sample_sphere(settings.seed, 10, ids),
        )
        velocity = np.add(*(part - scaled(normals, 2 * np.minimum(dot(part, normals), 0)) for part in parts))
        return self._newborn(ids, origins, velocity, np.clip(births, start, np.nextafter(stop, start)))


def domain_of(settings: ParticleSettings, stage: Stage) -> Domain | None:
    """The box that a stream fills, or None if there is no stream. By default it surrounds the bodies."""
    if stage.domain is not None:
        return Domain(stage.domain)
    if settings.motion == "THROWN" and settings.emit_from != "UPSTREAM" and stage.velocities is None:
        return None
    emitter = stage.emitter.at(0) if len(stage.emitter.triangles) else stage.emitter.matrices[:1, :3, 3]
    others = [] if len(stage.emitter.triangles) and settings.emit_from == "UPSTREAM" else stage.colliders
    return Domain.enclosing(np.concatenate([emitter, *(body.at(0) for body in others)]), settings.wind)
