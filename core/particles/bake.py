"""A simulation's record, laid out so that any moment costs the same to look up."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Ints, indices, rows
from ..colours import ramp
from ..settings.particles import ParticleSettings
from ..vectors import length, scaled
from .pool import Pool

SAMPLE_BYTES = 33
PARTICLE_BYTES = 32


def row_count(settings: ParticleSettings) -> int:
    """The number of frames that a bake stores."""
    return math.floor((settings.last_frame - settings.frame_start) / settings.store_every) + 1


def max_samples(settings: ParticleSettings) -> int:
    """The most samples that a bake can have.

    A particle has one at birth, at death and at each stored frame.
    """
    frames = settings.last_frame - settings.frame_start + settings.store_every
    emitted = settings.count
    if settings.freeze:
        emitted = min(
            emitted, math.ceil(emitted * frames / max(settings.frame_end - settings.frame_start, 1)) + 1
        )
    parent, child = (
        math.ceil(min(n, frames) / settings.store_every) + 2
        for n in (settings.lifetime, settings.spawn_lifetime)
    )
    return row_count(settings) + emitted * (parent + settings.brood * child)


def max_bytes(settings: ParticleSettings) -> int:
    """The most memory that a bake can take."""
    return max_samples(settings) * SAMPLE_BYTES + settings.count * (1 + settings.brood) * PARTICLE_BYTES


@dataclass(frozen=True, eq=False)
class Moment:
    """The particles that are alive at one time, a row for each."""

    id: Ints
    """(n,) a number that a particle keeps for life."""
    position: Floats
    """(n, 3) in scene units."""
    velocity: Floats
    """(n, 3) in scene units a second."""
    age: Floats
    """(n,) in frames."""
    lifetime: Floats
    """(n,) in frames."""
    size: Floats
    """(n,) in scene units."""
    colour: Floats
    """(n, 4) linear RGBA."""
    brightness: Floats
    """(n,)"""


@dataclass(frozen=True, eq=False)
class Particles:
    """What does not change over a life, by id. Times are in frames, and count from Frame Start."""

    birth: Floats
    """(particles,)"""
    death: Floats
    """(particles,) which is before the lifetime is over for one that is killed."""
    lifetime: Floats
    """(particles,)"""
    size: Floats
    """(particles,) in scene units."""
    brightness: Floats
    """(particles,)"""


@dataclass(frozen=True, eq=False)
class Bake:
    """Each stored frame has a row of samples: those alive at it, and those born before the next.

    A sample names its successor, and a particle moves from one to the other. The first samples are
    the table of contents: sample `k` has row `k`'s start for its successor, and its length for its id.
    """

    settings: ParticleSettings
    frame_rate: float
    particles: Particles
    position: Floats
    """(samples, 3) in scene units."""
    velocity: Floats
    """(samples, 3) in scene units a second."""
    id: Ints
    """(samples,) the particle of each."""
    successor: Ints
    """(samples,) the same particle's next sample."""
    jolted: Flags
    """(samples,) whether it collides before its successor, so that no curve may join the two."""

    @property
    def rows(self) -> int:
        """The number of stored frames, which is also the index of the first real sample."""
        return int(self.successor[0])

    @property
    def speed_range(self) -> tuple[float, float]:
        """The speeds that colouring by speed spans, in units a second. The few extremes are left out."""
        speeds = length(self.velocity[self.rows :: max(1, len(self.id) // 50_000)])
        middle = float(np.median(speeds))
        half_range = max(float(np.quantile(np.abs(speeds - middle), 0.95)), 0.01 * middle, 1e-12)
        return middle - half_range, middle + half_range

    def at(self, frame: float) -> Moment:
        """The particles at any frame, whole or not. Between samples each follows a cubic Hermite curve."""
        settings, time = self.settings, np.float32(frame - self.settings.frame_start)
        row = math.floor(time / settings.store_every)
        samples = self.successor[row] + indices(self.id[row]) if 0 <= row < self.rows else indices(0)
        ids = self.id.take(samples)
        samples = samples[(self.particles.birth.take(ids) <= time) & (time < self.particles.death.take(ids))]
        ids, successors = self.id.take(samples), self.successor.take(samples)
        birth, death, lifetime, size, brightness = (
            values.take(ids) for values in vars(self.particles).values()
        )

        start = np.maximum(birth, row * settings.store_every)
        span = np.minimum(death, (row + 1) * settings.store_every) - start
        fraction = (time - start) / span
        p0, p1, v0, v1 = (
            rows(values, at) for values in (self.position, self.velocity) for at in (samples, successors)
        )
        tangent = scaled(scaled(v0, 1 - fraction) - scaled(v1, fraction), span / self.frame_rate)
        bulge = tangent + scaled(p1 - p0, 2 * fraction - 1)
        position = (
            p0
            + scaled(p1 - p0, fraction)
            + scaled(bulge, fraction * (1 - fraction) * ~self.jolted.take(samples))
        )
        velocity, age = v0 + scaled(v1 - v0, fraction), time - birth

        tint = (
            age / lifetime
            if settings.colour_by == "AGE"
            else np.interp(length(velocity), self.speed_range, (0, 1))
        )
        size = size * ramp(settings.size_ramp, age / lifetime)
        return Moment(ids, position, velocity, age, lifetime, size, ramp(settings.colours, tint), brightness)


class Recorder:
    """Writes a bake row by row. Memory that it reserves and never reaches costs nothing."""

    def __init__(self, settings: ParticleSettings) -> None:
        room = max_samples(settings)
        self.position, self.velocity = np.zeros((room, 3), np.float32), np.zeros((room, 3), np.float32)
        self.id = np.zeros(room, np.int32)
        self.successor = np.zeros(room, np.int32)
        self.jolted = np.zeros(room, bool)
        self.used, self.row = row_count(settings), 0
        self.successor[0] = self.used
        self._dead: list[Pool] = []

    def born(self, pool: Pool) -> None:
        """Append a sample for each particle of the pool."""
        span = slice(self.used, self.used + len(pool))
        for axis in range(3):
            self.position[span, axis] = pool.position[:, axis]
            self.velocity[span, axis] = pool.velocity[:, axis]
        self.id[span], pool.sample, self.used = pool.ids, self.used + indices(len(pool)), span.stop

    def died(self, pool: Pool) -> None:
        """Keep these particles until `end_row` writes their last samples."""
        self._dead.append(pool)

    def end_row(self, living: Pool, is_last: bool) -> None:
        """Close the row. The last samples of the dead follow it, and the living begin the next."""
        self.id[self.row] = self.used - self.successor[self.row]
        for pool in self._dead:
            self._follow(pool)
        self._dead, self.row = [], self.row + 1
        if not is_last:
            self.successor[self.row] = self.used
        self._follow(living)

    def _follow(self, pool: Pool) -> None:
        before = pool.sample.astype(np.intp)
        self.born(pool)
        self.successor[before] = pool.sample
        self.jolted[before[pool.jolted]], pool.jolted = True, np.zeros(len(pool), bool)

    def samples(self) -> tuple[Floats, Floats, Ints, Ints, Flags]:
        """The (samples, 3) positions and velocities, and (samples,) ids, successors and `jolted`."""
        end = self.used
        return (
            self.position[:end],
            self.velocity[:end],
            self.id[:end],
            self.successor[:end],
            self.jolted[:end],
        )
