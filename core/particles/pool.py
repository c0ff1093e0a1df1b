"""The living particles."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Ints, planar, rows

LOOSE = -1


@dataclass(eq=False)
class Pool:
    """A row for each, with every coordinate contiguous. Times count from the simulation's first frame."""

    ids: Ints
    position: Floats
    velocity: Floats
    birth: Floats
    death: Floats
    sample: Ints
    """Its latest place in the bake."""
    jolted: Flags
    """Whether it has met a collider since then."""
    has_hit: Flags
    holder: Ints
    """The collider that it rests on, or LOOSE."""

    @classmethod
    def newborn(cls, ids: Ints, position: Floats, velocity: Floats, birth: Floats, life: Floats) -> "Pool":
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
        return Pool(*(rows(values, chosen) for values in vars(self).values()))
