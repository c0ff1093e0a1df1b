"""An endless sequence of candidate places, in which each keeps its turn whatever happens elsewhere.

Each triangle throws darts at a steady rate of its own, in proportion to its area and its weight. So asking
for more only lets the clock run on, and painting out one part of the land leaves the rest as it was.
"""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, blocks, concatenate_columns, planar, ragged, rows, smoothstep
from ..noise import Waves, uniform
from ..settings.scatter import ScatterSettings
from ..space.viewpoint import Viewpoint
from ..vectors import scaled
from .habitat import Habitat

_STRIDE = 0x9E3779B1
"""Between the ids of neighbouring triangles' darts."""


@dataclass(frozen=True, eq=False)
class Darts:
    positions: Floats
    """(n, 3)"""
    times: Floats
    """(n,) when each was thrown. By a time of 1, a unit of the best ground has had one."""
    triangles: Ints
    ids: Ints
    variants: Ints
    scales: Floats

    def __len__(self) -> int:
        return len(self.times)

    def columns(self) -> list[Floats]:
        return [getattr(self, entry.name) for entry in fields(self)]

    def take(self, chosen: Ints) -> "Darts":
        return Darts(*(rows(column, chosen) for column in self.columns()))

    @classmethod
    def joined(cls, parts: list["Darts"]) -> "Darts":
        positions, *others = concatenate_columns(part.columns() for part in parts)
        return cls(planar(positions), *others)


@dataclass(frozen=True, eq=False)
class Thrower:
    habitat: Habitat
    settings: ScatterSettings
    radii: Floats
    """(variants,) of each item at its usual scale."""
    reach: float
    """How far an item can reach from its foot."""
    viewpoint: Viewpoint | None = None

    @cached_property
    def _attention(self) -> Floats | float:
        """(triangles,) the most that the camera cares for any point of each."""
        if not self.viewpoint:
            return 1.0
        centres, radii = self.habitat.balls
        return self.viewpoint.weights(centres, self.reach, radii)

    @cached_property
    def ceilings(self) -> Floats:
        """(triangles,) no point of each has a greater weight."""
        return self.habitat.peaks * self._attention

    @cached_property
    def rates(self) -> Floats:
        """(triangles,) darts in a unit of time."""
        return (self.habitat.areas * self.ceilings).astype(np.float64)

    @cached_property
    def _phases(self) -> Floats:
        return uniform(self.settings.seed, 0, self.habitat.keys)

    def throw(self, start: float, stop: float) -> Darts:
        """Those between two times that stick."""
        firsts, lasts = (np.ceil(time * self.rates - self._phases).astype(np.intp) for time in (start, stop))
        firsts.clip(0, out=firsts)
        triangles, turns = ragged(firsts, np.maximum(lasts - firsts, 0))
        chunks = list(blocks(len(turns), 2)) or [slice(0)]
        return Darts.joined([self._stuck(triangles[chunk], turns[chunk]) for chunk in chunks])

    def _stuck(self, triangles: Ints, turns: Ints) -> Darts:
        """A dart sticks with the chance of its weight over its triangle's ceiling: rejection sampling."""
        habitat, settings = self.habitat, self.settings
        ids = (rows(habitat.keys, triangles).astype(np.int64) * _STRIDE + turns).astype(np.int32)
        u, v, chance, size, kind = uniform(settings.seed, 1, ids, 5).T
        root = np.sqrt(u)
        shares = 1 - root, root * (1 - v), root * v
        a, b, c = (rows(corner, triangles) for corner in habitat.corners)
        positions = a + scaled(b - a, shares[1]) + scaled(c - a, shares[2])
        weights = sum(
            share * at for share, at in zip(shares, rows(habitat.weights, triangles).T, strict=True)
        )
        if self.viewpoint:
            weights *= self.viewpoint.weights(positions, self.reach)

        # Those in the thick of a clump are the largest.
        vigour = 2 * size - 1
        if settings.clumping:
            clump = np.float32(2 * self.radii.mean() * settings.clump_size)
            thickness = smoothstep(
                Waves.of(settings.seed, 12, 2.5, 0.5).values(positions / (2 * clump)), -0.5, 1.1
            )
            weights *= 1 - np.float32(settings.clumping) * (1 - thickness)
            vigour += np.float32(0.3 * settings.clumping) * (2 * thickness - 1 - vigour)
        darts = Darts(
            positions,
            (turns + rows(self._phases, triangles)) / rows(self.rates, triangles),
            triangles,
            ids,
            np.minimum((kind * len(self.radii)).astype(np.int32), len(self.radii) - 1),
            np.exp(np.float32(np.log1p(settings.variation)) * vigour),
        )
        return darts.take(np.flatnonzero(chance * rows(self.ceilings, triangles) < weights))
