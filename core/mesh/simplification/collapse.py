"""Edge collapses in rounds: thousands at once, of which no two share a point."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...arrays import Flags, Floats, Ints, flags, run_starts
from ...graphs import roots
from .facing import Facing
from .features import BORDER
from .quadrics import Freedom, Quadrics
from .shells import Shells
from .symmetry import Mirror
from .validity import Proposal, doubled_points

_BOLDNESS = 0.35
"""The largest share of the edges that one round considers."""
_EAGERNESS = 0.6
"""The edges that it considers for each triangle that is still to go."""
_LEAST_SHARE = 0.02
"""Of the edges, so that the last few triangles do not take many rounds."""
_LEAP = 30
"""The most that costs may rise across the dearer half of them, so that flat parts go first."""
_RISE, _RISING_ROUNDS = 3.0, 6
"""Under a ceiling, costs rise by this factor a round, and reach it after this many."""
_MATCHING_PASSES = 4
_MOST_STRIKES = 3
_PATIENCE = 6
"""Rounds in a row that may come to nothing."""


class Merges(NamedTuple):
    """What one round did: for each triangle that it removed, the two corners that met."""

    first: Ints
    second: Ints
    places: Floats
    """Where they met, from 0 at the first to 1 at the second."""


@dataclass(eq=False)
class Collapser:
    """A triangle mesh that is being simplified. Points keep their numbers, and fall out of use."""

    quadrics: Quadrics
    triangles: Ints
    """(3, faces) points."""
    ends: Ints
    """(2, edges) points."""
    kinds: Ints
    """(edges,)"""
    facing: Facing
    locked: Flags
    """(points,) those that must stay as they are."""
    fewest: Ints
    """(points,) the faces that each must keep."""
    shells: Shells
    mirror: Mirror | None = None
    handicaps: Floats | None = None
    """(points,) given these, a cost is the mean squared distance times them, not an integral over area."""

    def __post_init__(self) -> None:
        count = len(self.locked)
        self.faces = np.arange(self.triangles.shape[1], dtype=np.intp)
        self.history: list[Merges] = []
        self.sources = np.arange(count)
        """(points,) where each came from, going by the nearer end of every collapse."""
        self.quadrics = replace(self.quadrics, table=self.quadrics.table.copy())
        self.facing = replace(self.facing, points=self.facing.points.copy())
        self.fewest = self.fewest.copy()
        self._parents = np.arange(count)
        self._valences = np.bincount(self.triangles.ravel(), minlength=count)
        self.on_border = flags(self.ends[:, self.kinds == BORDER], count)
        self._strikes = np.zeros(len(self.kinds), np.uint8)
        self._rounds = self._idle_rounds = 0
        self._count_lines()
        self._costs = self._costs_of(self.ends, self.kinds)

    def step(self, target: int, ceiling: float = np.inf) -> bool:
        """Do a round towards this many triangles, at no cost above the ceiling. False when it is over."""
        before = len(self.faces)
        if before <= target or self._idle_rounds >= _PATIENCE:
            return False
        self._rounds += 1
        spare = before - target
        level = self.next_level(target)
        if ceiling < np.inf:  # By a fixed schedule, so that a change in one place makes none elsewhere.
            level = ceiling * _RISE ** min(self._rounds - _RISING_ROUNDS, 0)
        dropped = self.shells.drop(level, self.triangles[0], spare + target // 100)
        if dropped is not None:
            self._keep(~dropped.take(self.triangles[0]), ~dropped.take(self.ends[0]))
        else:
            self._collapse(self._matching(self._candidates(level)), spare)
        self._idle_rounds = self._idle_rounds + 1 if len(self.faces) == before else 0
        self._idle_rounds *= ceiling == np.inf or level == ceiling
        return True

    def homes(self) -> Ints:
        """(points,) the one that each has been merged into."""
        return roots(self._parents)

    def next_level(self, target: int) -> float:
        """The highest cost that a round towards this many triangles would consider."""
        costs = np.concatenate([np.where(self._strikes, np.inf, self._costs), self.shells.costs])
        share = min(
            _BOLDNESS,
            _EAGERNESS * (len(self.faces) - target) / len(costs) + _LEAST_SHARE * 2**self._idle_rounds,
        )
        sample = np.sort(costs[:: 1 + len(costs) // 10_000])
        level = min(
            sample[int(share * len(sample))],
            _LEAP * float(sample[int(share * len(sample) / 2)]) * 4**self._idle_rounds,
        )
        return min(float(level), float(np.finfo(np.float32).max))

    def _candidates(self, level: float) -> Ints:
        """A refused edge sits out rounds at random, and more each time, to give its neighbours a turn."""
        cheap = np.flatnonzero(self._costs <= level)
        lots = _lots(self.ends.take(cheap, axis=1), self._rounds) >> 8
        return cheap[lots & (1 << self._strikes.take(cheap).astype(np.intp)) - 1 == 0]

    def _matching(self, candidates: Ints) -> Ints:
        """(n,) some of the candidates that share no point, with the cheapest first.

        Each pass takes the edges that come first at both their ends. Costs count only to a factor of about
        two, since on a smooth surface few edges are cheaper than all their neighbours.
        """
        if self.mirror:
            candidates = self.mirror.leading(self.ends, candidates)
        octaves = self._costs.take(candidates).view(np.int32).astype(np.int64) >> 22
        order = (
            np.sort((octaves << 16 | _lots(self.ends.take(candidates, axis=1), 0)) << 32 | candidates)
            & 0xFFFFFFFF
        )
        ends = self.ends.take(order, axis=1)
        ends = self.mirror.orbits(ends) if self.mirror else ends
        ranks, matched = np.arange(len(order)), np.zeros(len(order), bool)
        firsts, taken = np.empty(len(self.locked), np.intp), np.zeros(len(self.locked), bool)
        for _ in range(_MATCHING_PASSES):
            firsts[ends.T[::-1].ravel()] = np.repeat(ranks[::-1], 2)
            won = np.flatnonzero((firsts.take(ends) == ranks).all(axis=0))
            matched[ranks.take(won)], taken[ends.take(won, axis=1)] = True, True
            left = np.flatnonzero(~taken.take(ends).any(axis=0))
            ends, ranks = ends.take(left, axis=1), ranks.take(left)
        return order[matched]

    def _collapse(self, edges: Ints, spare: int) -> None:
        """Collapse as many of these (n,) edges as is valid, until the spare triangles are gone."""
        twins = None
        if self.mirror:
            edges, twins = self.mirror.with_twins(self.ends, edges)
        if not len(edges):
            return
        ends = self.ends.take(edges, axis=1)
        freedom = self._freedom(ends, self.kinds.take(edges))
        places, columns = self.quadrics.merged(ends, freedom)
        if self.mirror and twins is not None:
            freedom = self.mirror.agreed(ends, twins, places, freedom)
            places, columns = self.quadrics.merged(ends, freedom)
            self.mirror.balance(columns[:3, 0], twins, ends, freedom.at_end)

        positions = np.concatenate([self.quadrics.positions, columns[:3, 0]], axis=1)
        proposal = Proposal(self.triangles, self.ends, ends, len(self.locked), twins)
        proposal.settle(positions, self.facing, self.faces, self._valences, self.fewest, spare)
        refused, done = edges[proposal.is_refused], np.flatnonzero(proposal.is_standing)
        self._strikes[refused] = np.minimum(self._strikes[refused] + 1, _MOST_STRIKES)

        # The first end of each edge becomes the new point.
        first, second = ends = ends.take(done, axis=1)
        self.quadrics.table[..., first] = columns.take(done, axis=2)
        for totals in self.locked, self.on_border, self._valences, *self.facing.points:
            totals[first] += totals.take(second)
        if self.handicaps is not None:
            self.handicaps[first] = self.handicaps.take(ends).max(axis=0)
        self.fewest[first] = self.fewest.take(ends).min(axis=0)
        numbers = np.arange(len(self.locked), dtype=np.intp)
        numbers[second] = self._parents[second] = first
        self.sources[first] = self.sources.take(np.where(places.take(done) > 0.5, second, first))
        if self.mirror:
            self.mirror.follow(ends, numbers)
        self._renumber(numbers, ends, places.take(done), proposal)

    def _renumber(self, numbers: Ints, ends: Ints, places: Floats, proposal: Proposal) -> None:
        """Apply the new (points,) numbers, drop what has collapsed, and cost the edges that changed."""
        dying = proposal.dying_faces()
        old = self.triangles.take(dying, axis=1)
        is_first, is_second = (flags(end, len(numbers)) for end in ends)
        self.triangles = numbers.take(self.triangles)
        new = self.triangles.take(dying, axis=1)
        self._valences -= np.bincount(new.ravel(), minlength=len(numbers))
        merged = doubled_points(new)
        at_point = np.zeros(len(numbers), np.float32)
        at_point[ends[0]] = places
        first, second = (
            3 * self.faces.take(dying) + (side.take(old) & (new == merged)).argmax(axis=0)
            for side in (is_first, is_second)
        )
        self.history.append(Merges(first, second, at_point.take(merged)))

        has_changed = np.logical_or(*(is_first | is_second).take(self.ends))
        changed = np.flatnonzero(has_changed)
        ends, kinds = _distinct(numbers.take(self.ends.take(changed, axis=1)), self.kinds.take(changed))
        self._keep(~flags(dying, len(self.faces)), ~has_changed)
        self.ends, self.kinds = np.concatenate([self.ends, ends], axis=1), np.concatenate([self.kinds, kinds])
        self._strikes = np.concatenate([self._strikes, np.zeros(len(kinds), np.uint8)])
        self._count_lines()
        self._costs = np.concatenate([self._costs, self._costs_of(ends, kinds)])

    def _keep(self, is_face_kept: Flags, is_edge_kept: Flags) -> None:
        faces, edges = np.flatnonzero(is_face_kept), np.flatnonzero(is_edge_kept)
        self.triangles, self.faces = self.triangles.take(faces, axis=1), self.faces.take(faces)
        self.ends, self.kinds, self._strikes, self._costs = (
            values.take(edges, axis=-1) for values in (self.ends, self.kinds, self._strikes, self._costs)
        )

    def _count_lines(self) -> None:
        lines = self.ends.take(np.flatnonzero(self.kinds), axis=1)
        self._lines = np.minimum(np.bincount(lines.ravel(), minlength=len(self.locked)), 3).astype(np.int8)

    def _freedom(self, ends: Ints, kinds: Ints) -> Freedom:
        """A point moves along the one seam or border that it is on. Where lines end or meet, it is held.

        A border keeps to its own points, so that its corners stay, and it stays in any plane that it is in.
        """
        is_held = self._lines.take(ends) != 2 * (kinds > 0).view(np.int8)
        holds = is_held + 2 * self.on_border.take(ends).view(np.int8) + 4 * self._fixed(ends).view(np.int8)
        low, high = (holds[1] > holds[0]).astype(np.float32), (holds[1] >= holds[0]).astype(np.float32)
        return Freedom(low, high, holds.any(axis=0), is_held.all(axis=0))

    def _fixed(self, ends: Ints) -> Flags:
        return self.locked.take(ends) | self.mirror.holds(ends) if self.mirror else self.locked.take(ends)

    def _costs_of(self, ends: Ints, kinds: Ints) -> Floats:
        costs = self.quadrics.costs(ends, self._freedom(ends, kinds))
        if self.handicaps is not None:
            costs *= self.handicaps.take(ends).max(axis=0)
            costs /= self.quadrics.weights(ends[0]) + self.quadrics.weights(ends[1]) + np.float32(1e-30)
        would_pinch = self.on_border.take(ends).all(axis=0) & (kinds != BORDER)
        costs[would_pinch | self._fixed(ends).all(axis=0)] = np.inf
        return costs


def _distinct(ends: Ints, kinds: Ints) -> tuple[Ints, Ints]:
    """Of (2, n) edges and their (n,) kinds, one between each two points, with the highest kind."""
    low, high = ends.min(axis=0).astype(np.int64), ends.max(axis=0)
    keys = np.sort(((low << 30 | high) << 2 | BORDER - kinds)[low != high])
    keys = keys[run_starts(keys >> 2)]
    return np.stack([keys >> 32, keys >> 2 & (1 << 30) - 1]), BORDER - (keys & 3).astype(np.int8)


def _lots(ends: Ints, draw: int) -> Ints:
    """(n,) 16 bits for each of (2, n) edges that have no pattern. `hashing.mix` is better and much slower."""
    stirred = (40_503 * ends[0] + ends[1] + 7919 * draw).astype(np.uint32) * np.uint32(0x9E3779B1)
    return ((stirred ^ stirred >> np.uint32(15)) * np.uint32(0x85EBCA6B) >> np.uint32(16)).astype(np.int64)
