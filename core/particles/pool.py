"""The living particles."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Ints, planar, rows

LOOSE = -1


@dataclass(eq=False)
class Pool:
    """A row for each particle, with planar vectors. Times are in frames from the simulation's first."""

    ids: Ints
    """(n,)"""
    position: Floats
    """(n, 3) in scene units."""
    velocity: Floats
    """(n, 3) in scene units a second."""
    birth: Floats
    """(n,)"""
    death: Floats
    """(n,)"""
    sample: Ints
    """(n,) its latest sample in the bake."""
    jolted: Flags
    """(n,) whether it has collided since that sample."""
    has_hit: Flags
    """(n,) whether it has ever collided."""
    holder: Ints
    """(n,) the set of colliders that it rests on, or LOOSE."""

    @classmethod
    def newborn(cls, ids: Ints, position: Floats, velocity: Floats, birth: Floats, life: Floats) -> "Pool":
        """Particles in free flight. Positions and velocities are (n, 3), and the rest are (n,)."""
        position, velocity = (planar(values.astype(np.float32)) for values in (position, velocity))
        birth, never = birth.astype(np.float32), np.zeros(len(ids), bool)
        unset = np.full(len(ids), LOOSE, np.int32)
        return cls(ids, position, velocity, birth, birth + life, unset, never, never.copy(), unset.copy())

    def __len__(self) -> int:
        return len(self.ids)

    def __add__(self, other: "Pool") -> "Pool":
        if not (len(self) and len(other)):
            return self if len(self) else other
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Pool(*(planar(np.concatenate(pair)) for pair in pairs))

    def select(self, chosen: Ints) -> "Pool":
        """The particles at these (chosen,) rows."""
        return Pool(*(rows(values, chosen) for values in vars(self).values()))
