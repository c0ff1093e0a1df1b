"""Bouncing, sliding, sticking and dying. Every move is tested as a whole segment, so none tunnels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats, Ints, flags, indices, offsets, planar, rows
from ..settings.particles import ParticleSettings
from ..space.segments import SegmentHits, intersect_segments
from ..space.triangles import Triangles
from ..vectors import dot, length, reciprocal, scaled
from .pool import LOOSE, Pool
from .stage import Body

_MAX_BOUNCES = 4
"""Surfaces that a particle may meet in one step. Then it waits where it is."""
_SKIN = 2e-6
"""The gap left at a surface, as a fraction of the largest coordinate: many times float32's rounding."""
_DEFORMING_TOLERANCE = 0.02
"""How much larger the triangles of a deforming collider count as."""
STILL, MOVING = 0, 1


def as_triangles(bodies: Sequence[Body], frame: float, order: Ints | None = None) -> Triangles:
    """The bodies at one frame, as one set of triangles.

    `order` is the (triangles,) order of an earlier BVH.
    """
    firsts = offsets(np.array([body.points.shape[1] for body in bodies], int))
    verts = [body.triangles + first for body, first in zip(bodies, firsts, strict=False)]
    return Triangles(
        np.concatenate([np.zeros((0, 3)), *(body.at(frame) for body in bodies)]),
        np.concatenate([np.zeros((0, 3), np.int32), *verts]),
        order,
    )


@dataclass(frozen=True, eq=False)
class Impacts:
    """The first collision in the life of some particles."""

    particles: Ints
    """(n,) rows of the pool."""
    frames: Floats
    """(n,) when each happened."""
    positions: Floats
    """(n, 3)"""
    normals: Floats
    """(n, 3) of the surface, on the side that was hit."""


@dataclass(eq=False)
class _Moves:
    """What is left of some particles' step."""

    particles: Ints
    start: Floats
    stop: Floats
    velocity: Floats
    """At the start."""
    final: Floats
    """The velocity at the stop."""
    frames: Floats
    """How long it takes."""

    def select(self, chosen: Ints) -> "_Moves":
        return _Moves(*(rows(values, chosen) for values in vars(self).values()))


class Colliders:
    """Continuous collision detection, against one set of triangles that stand still and one that move."""

    def __init__(self, bodies: Sequence[Body], settings: ParticleSettings, frame_rate: float) -> None:
        self.settings, self.frame_rate = settings, frame_rate
        self.movers = [body for body in bodies if body.frames > 1]
        self.current = [
            as_triangles([body for body in bodies if body.frames == 1], 0),
            as_triangles(self.movers, 0),
        ]
        self.previous, self.interval = self.current[MOVING], (0.0, 1.0)
        self.order = self.previous.bvh.order if len(self.previous.verts) else None
        self.skin = _SKIN * max(float(np.abs(part.points).max(initial=0)) for part in self.current)
        self.tolerance = _DEFORMING_TOLERANCE if any(map(_deforms, self.movers)) else 1e-7
        a, b, _ = self.previous.corners()
        self.skins = self.skin, self.skin + self.tolerance * float(length(b - a).sum()) / max(len(a), 1) / 2
        """Larger triangles leave a lip at each ridge, which a sliding particle must clear."""
        count = settings.count * (1 + settings.brood) if self.movers else 0
        self.stuck_triangles, self.stuck_coordinates = np.zeros(count, np.intp), np.zeros((count, 3))
        """By id: the moving triangle that a particle is stuck to, and its u, v and height on that."""

    def advance_to(self, start: float, stop: float) -> None:
        """Pose the moving colliders for a step between these two frames."""
        self.interval = start, stop
        if self.movers:
            self.previous, self.current[MOVING] = (
                self.current[MOVING],
                as_triangles(self.movers, stop, self.order),
            )

    def resolve(self, before: Pool, after: Pool, frames: Floats) -> list[Impacts]:
        """Correct the pool `after` in place.

        It is where free flight for (particles,) frames led from `before`.
        """
        moves = _Moves(
            indices(len(after)),
            before.position,
            after.position.copy("F"),
            before.velocity,
            after.velocity,
            frames,
        )
        if len(held := np.flatnonzero(before.holder != LOOSE)):
            self._hold(before, after, held)
            moves = moves.select(np.flatnonzero(before.holder == LOOSE))
        impacts: list[Impacts] = []
        for number in range(_MAX_BOUNCES):
            is_first = number == 0 and bool(self.movers)
            elapsed = (
                (before.birth.take(moves.particles) - self.interval[0]) / np.ptp(self.interval)
                if is_first
                else None
            )
            found = self._hits(moves, elapsed)
            rest = [
                self._respond(after, moves.select(hits.segments), hits, part, impacts) for part, hits in found
            ]
            if not rest:
                break
            moves = _Moves(
                *(planar(np.concatenate(f)) for f in zip(*(vars(m).values() for m in rest), strict=True))
            )
            after.position[moves.particles] = moves.stop if number + 1 < _MAX_BOUNCES else moves.start
        return impacts

    def _hold(self, before: Pool, after: Pool, held: Ints) -> None:
        after.position[held], after.velocity[held] = rows(before.position, held), 0
        riders = held[before.holder.take(held) == MOVING]
        if len(riders):
            ids = after.ids.take(riders)
            after.position[riders] = self.current[MOVING].at(
                self.stuck_triangles.take(ids), rows(self.stuck_coordinates, ids)
            )
            after.velocity[riders] = self._velocity(
                self.stuck_triangles.take(ids), rows(self.stuck_coordinates, ids)
            )

    def _velocity(self, triangles: Ints, coordinates: Floats) -> Floats:
        travel = self.current[MOVING].at(triangles, coordinates) - self.previous.at(triangles, coordinates)
        return travel * (self.frame_rate / np.ptp(self.interval))

    def _hits(self, moves: _Moves, elapsed: Floats | None) -> list[tuple[int, SegmentHits]]:
        """The nearest hit of each move, grouped by the set of triangles that it is on.

        Only a particle's first move in a step sees the moving set in motion.
        """
        still = intersect_segments(self.current[STILL], moves.start, moves.stop).nearest()
        found = [still]
        if self.movers:
            sweep: Any = () if elapsed is None else (self.previous, elapsed.clip(0, 1), self.tolerance)
            found.append(intersect_segments(self.current[MOVING], moves.start, moves.stop, *sweep).nearest())
            fractions = np.full((2, len(moves.start)), np.inf)
            for row, hits in zip(fractions, found, strict=True):
                row[hits.segments] = hits.fractions
            winners = fractions.argmin(axis=0)
            found = [hits.select(np.flatnonzero(winners[hits.segments] == n)) for n, hits in enumerate(found)]
        return [(part, hits) for part, hits in enumerate(found) if len(hits.segments)]

    def _respond(
        self, pool: Pool, moves: _Moves, hits: SegmentHits, part: int, impacts: list[Impacts]
    ) -> _Moves:
        """Stop each particle just short of the surface, on its clear path, and bounce or slide it.

        Returns the moves that follow.
        """
        settings, particles, shape = self.settings, moves.particles, self.current[part]
        fall = hits.starts[:, 2] - hits.stops[:, 2]
        reached = np.maximum(hits.fractions - self.skins[part] / np.abs(fall), 0)
        coordinates, unspent = hits.coordinates_at(reached), (1 - reached).astype(np.float32)
        contact = shape.at(hits.triangles, coordinates).astype(np.float32)
        normals = scaled(shape.normals(hits.triangles), np.sign(fall)).astype(np.float32)
        left = moves.frames * unspent
        when = np.minimum(pool.death.take(particles), np.float32(self.interval[1])) - left
        first = np.flatnonzero(~pool.has_hit.take(particles))
        impacts.append(Impacts(particles[first], when[first], rows(contact, first), rows(normals, first)))
        pool.position[particles], pool.jolted[particles], pool.has_hit[particles] = contact, True, True
        if settings.on_hit == "DIE":
            pool.death[particles] = when
            return moves.select(indices(0))

        # From here on, velocities are relative to the surface.
        surface = (
            self._velocity(hits.triangles, coordinates).astype(np.float32)
            if part == MOVING
            else np.float32(0)
        )
        gain = scaled(moves.final - moves.velocity, unspent)
        arriving = moves.final - gain - surface
        leaving = _collision_response(arriving, normals, settings.bounce, settings.friction)
        final = leaving + gain
        sliding = np.flatnonzero(dot(final + leaving, normals) <= 0)  # It would be back within the step.
        leaving[sliding] = _collision_response(
            rows(arriving, sliding), rows(normals, sliding), 0, settings.friction
        )
        final[sliding] = _collision_response(
            rows(arriving + gain, sliding), rows(normals, sliding), 0, settings.friction
        )
        travel = scaled(leaving + final, left / np.float32(2 * self.frame_rate)) + scaled(
            normals, np.maximum(self.skins[part] - np.abs(coordinates[:, 2]), self.skin).astype(np.float32)
        )

        is_held = np.full(len(particles), settings.on_hit == "STICK")
        if settings.friction and not self.movers:
            is_held |= flags(sliding, len(particles)) & (length(final) == 0)
        held = np.flatnonzero(is_held)
        final[held], pool.holder[particles[held]] = 0, part
        if part == MOVING:
            ids = pool.ids.take(particles[held])
            self.stuck_triangles[ids], self.stuck_coordinates[ids] = (
                hits.triangles[held],
                rows(coordinates, held),
            )
        pool.velocity[particles] = final + surface
        following = _Moves(particles, contact, contact + travel, leaving + surface, final + surface, left)
        return following.select(np.flatnonzero(~is_held))


def _deforms(body: Body) -> bool:
    return len(body.points) > 1 or bool(
        np.ptp(length(body.matrices[:, :3, :3].transpose(0, 2, 1)), axis=0).max() > 1e-5
    )


def _collision_response(velocity: Floats, normals: Floats, bounce: float, friction: float) -> Floats:
    """(n, 3) velocities after impact. Coulomb friction follows the impulse, whatever the frame rate."""
    into = dot(velocity, normals)
    sideways, impact = velocity - scaled(normals, into), np.maximum(-into, 0)
    speed = length(sideways)
    kept = np.maximum(speed - friction * (1 + bounce) * impact, 0) * reciprocal(speed)
    return scaled(sideways, kept) + scaled(normals, into + (1 + bounce) * impact)
