"""Branches as the paths of particles, each of which sheds the next (Reeves and Blau 1985)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from ...arrays import Floats, Ints, concatenate_columns, indices, offsets
from ...mesh import Attribute, Mesh
from ...noise import uniform
from ...vectors import cross, scaled, sphere_points, unit

UP = np.array([0.0, 0.0, 1.0])
_GOLDEN_ANGLE = 2.39996
_ASKEW = np.array([0.013, 0.007, 1.0])
"""Nearly up, so that even a trunk has a side."""


class Dice:
    """Random numbers for one plant."""

    def __init__(self, seed: int) -> None:
        self._seed, self._layers = seed, count(200)

    def between(self, low: float, high: float, many: int) -> Floats:
        return low + (high - low) * uniform(self._seed, next(self._layers), indices(many))

    def directions(self, many: int) -> Floats:
        return sphere_points(self.between(-1, 1, many), self.between(0, 2 * np.pi, many))


@dataclass(frozen=True, eq=False)
class Buds:
    """Places along limbs, from which something grows."""

    places: Floats
    """(n, 3)"""
    tangents: Floats
    """(n, 3) the limb's direction there."""
    along: Floats
    """(n,) from 0 at the limb's base to 1 at its tip."""
    lengths: Floats
    """(n,) of the limb."""
    radii: Floats
    """(n,) of the limb there."""

    def __len__(self) -> int:
        return len(self.places)

    def headings(self, angles: Floats | float, dice: Dice, in_ranks: bool = False) -> Floats:
        """(n, 3) at these angles from the limb: in a spiral round it, or in a rank to either side."""
        turns = np.arange(len(self)) * (np.pi if in_ranks else _GOLDEN_ANGLE) + dice.between(
            -0.5, 0.5, len(self)
        )
        side = unit(cross(self.tangents, _ASKEW))
        outwards = scaled(side, np.cos(turns)) + scaled(cross(self.tangents, side), np.sin(turns))
        angles = angles * dice.between(0.85, 1.15, len(self))
        return scaled(self.tangents, np.cos(angles)) + scaled(outwards, np.sin(angles))


@dataclass(frozen=True, eq=False)
class Limbs:
    points: Floats
    """(limbs, joints, 3)"""
    lengths: Floats
    """(limbs,)"""
    radii: Floats
    """(limbs, joints)"""

    @classmethod
    def flown(
        cls,
        starts: Floats,
        headings: Floats,
        lengths: Floats,
        radii: Floats,
        dice: Dice,
        steps: int,
        lift: tuple[float, float] = (0, 0),
        wander: float = 0.3,
    ) -> "Limbs":
        """The paths of particles that fly from (n, 3) starts at a steady speed.

        `lift` is how hard they are pulled upwards at the start and at the end: weight pulls down, and light
        up. `wander` is how hard they are pushed at random.
        """
        points = [starts]
        for pull in np.linspace(*lift, steps):
            push = pull / steps * UP + wander / np.sqrt(steps) * dice.directions(len(starts))
            headings = unit(headings + push)
            points.append(points[-1] + scaled(headings, lengths / steps))
        return cls(np.stack(points, axis=1), lengths, np.outer(radii, np.linspace(1, 0.12, steps + 1)))

    def buds(self, per_metre: float, start: float, dice: Dice) -> Buds:
        """Evenly along each limb, from the share `start` of its length to its tip."""
        counts = np.ceil(per_metre * (1 - start) * self.lengths).astype(np.int32)
        limbs = np.repeat(indices(len(counts)), counts)
        turns = indices(len(limbs)) - offsets(counts)[limbs] + dice.between(0.3, 1, len(limbs))
        along = start + (1 - start) * turns / counts[limbs]
        steps = self.points.shape[1] - 1
        joints = np.minimum((along * steps).astype(np.int32), steps - 1)
        before, after = self.points[limbs, joints], self.points[limbs, joints + 1]
        places = before + scaled(after - before, along * steps - joints)
        return Buds(places, unit(after - before), along, self.lengths[limbs], self.radii[limbs, joints + 1])


@dataclass(frozen=True, eq=False)
class Part:
    positions: Floats
    triangles: Ints
    colours: Floats
    """(vertices, 3)"""
    is_leaf: bool


def wood(limbs: Limbs, sides: int, colour: Sequence[float], dice: Dice) -> Part:
    """A tube round each limb."""
    many, joints, _ = limbs.points.shape
    tangents = unit(np.gradient(limbs.points, axis=1))
    side = unit(cross(tangents, unit(cross(tangents[:, :1], np.array([0.6, 0.64, 0.48])))))
    angles = np.linspace(0, 2 * np.pi, sides, endpoint=False)[:, None]
    rings = side[:, :, None] * np.cos(angles) + cross(tangents, side)[:, :, None] * np.sin(angles)
    positions = (limbs.points[:, :, None] + rings * limbs.radii[..., None, None]).reshape(-1, 3)
    here = indices(len(positions)).reshape(many, joints, sides)
    beside = np.roll(here, -1, axis=2)
    quads = np.stack([here[:, :-1], beside[:, :-1], beside[:, 1:], here[:, 1:]], axis=-1)
    colours = np.outer(dice.between(0.7, 1.3, len(positions)), colour)
    return Part(positions, quads[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3), colours, False)


def leaves(stalks: Floats, blades: Floats, facing: Floats, breadth: float, colours: Floats) -> Part:
    """A kite along each of (n, 3) `blades`, turned towards `facing`, and `breadth` of its length wide."""
    across = cross(blades, unit(facing - scaled(unit(blades), (facing * unit(blades)).sum(axis=1))))
    widest, fold = stalks + 0.42 * blades, 0.15 * cross(unit(across), blades) * breadth
    across *= breadth / 2
    positions = np.stack([stalks, widest + across + fold, stalks + blades, widest - across + fold], axis=1)
    triangles = 4 * indices(len(stalks))[:, None] + np.array([0, 1, 2, 0, 2, 3])
    shades = np.array([0.75, 1.0, 1.2, 1.0])[:, None]
    return Part(
        positions.reshape(-1, 3), triangles.reshape(-1, 3), (colours[:, None] * shades).reshape(-1, 3), True
    )


def assembled(*parts: Part) -> Mesh:
    firsts = offsets(np.array([len(part.positions) for part in parts]))
    positions, triangles, colours, is_leaf = concatenate_columns(
        (part.positions, part.triangles + first, part.colours, np.full(len(part.triangles), part.is_leaf))
        for part, first in zip(parts, firsts, strict=False)
    )
    colours = np.column_stack([colours, np.ones(len(colours))]).astype(np.float32)
    layers = {
        "colour": Attribute("POINT", "FLOAT_COLOR", colours),
        "leaf": Attribute("FACE", "FLOAT", is_leaf.astype(np.float32)),
    }
    return Mesh.from_faces(positions, triangles).with_attributes(layers)
