"""How each plant grows. Lengths are in metres, angles in radians, and colours are linear albedos."""

from dataclasses import replace

import numpy as np

from ...arrays import Floats
from ...mesh import Mesh
from ...noise import Waves
from ...vectors import length, scaled, unit
from .growth import UP, Buds, Dice, Limbs, Part, assembled, leaves, wood

_BARK, _PALE_BARK = (0.075, 0.055, 0.04), (0.5, 0.48, 0.42)
_SUNK = 0.6
"""How far a trunk goes on below its foot, so that it stands on a slope."""


def spruce(dice: Dice, height: float, girth: float, bare: float) -> Mesh:
    """`girth` is the crown's radius and `bare` the trunk's length below it, as shares of the height."""
    trunk = _trunk(dice, height, 0.013 * height, 0.04)
    buds = trunk.buds(11, bare + _SUNK / height, dice)
    below_top = (1 - buds.along) / (1 - bare)
    profile = below_top**0.85 * np.interp(below_top, (0.8, 1), (1, 0.72))
    lengths = (1.25 * girth * height * profile + 0.25) * dice.between(0.6, 1.15, len(buds))
    headings = buds.headings(np.interp(below_top, (0, 0.3, 1), (0.75, 1.4, 1.85)), dice)
    boughs = Limbs.flown(buds.places, headings, lengths, 0.011 * lengths, dice, 4, (-0.7, 1.5), 0.15)

    buds = boughs.buds(9, 0.12, dice)
    lengths = (0.32 * buds.lengths * (1.04 - buds.along) + 0.16) * dice.between(0.7, 1.2, len(buds))
    headings = buds.headings(0.9, dice, in_ranks=True)
    twigs = Limbs.flown(buds.places, headings, lengths, 0 * lengths, dice, 2, (-0.7, -1.8), 0.35)

    sprays = [_sprays(each.buds(many, 0.1, dice), dice) for each, many in ((twigs, 12), (boughs, 8))]
    leader = _sprays(trunk.buds(25, 0.96, dice), dice)
    return assembled(wood(trunk, 8, _BARK, dice), wood(boughs, 3, _BARK, dice), *sprays, leader)


def _sprays(buds: Buds, dice: Dice) -> Part:
    """Shoots that are thick with needles. The newest, at the tips, are the palest."""
    blades = scaled(buds.headings(0.55, dice), dice.between(0.26, 0.44, len(buds)))
    colours = _mottled(buds, (0.042, 0.078, 0.03), dice) * (0.7 + 0.65 * buds.along**2)[:, None]
    return leaves(buds.places, blades, 0.5 * UP + dice.directions(len(buds)), 0.27, colours)


def oak(dice: Dice, height: float, girth: float) -> Mesh:
    """`girth` is the crown's radius, as a share of the height."""
    trunk = _trunk(dice, 0.62 * height, 0.027 * height, 0.2)
    buds = trunk.buds(42 / height, 0.26, dice)
    reach = np.interp(buds.along, (0.26, 0.55, 1), (0.8 * girth, 0.9 * girth, 0.3)) * height
    angles = np.interp(buds.along, (0.26, 0.6, 1), (1.5, 1.05, 0.4))
    limbs = _branches(buds, angles, reach, dice, 6, (0.0, 0.6), 0.6)
    buds = limbs.buds(30 / height, 0.28, dice)
    boughs = _branches(buds, 0.95, (0.19 - 0.08 * buds.along) * height, dice, 3, (0.1, 0.3), 0.6)
    twigs = _branches(boughs.buds(55 / height, 0.25, dice), 0.9, 0.065 * height, dice, 2, (0, 0), 0.6)
    foliage = _foliage(
        twigs.buds(400 / height, 0.2, dice), 0.078 * np.sqrt(height), (0.062, 0.115, 0.022), dice
    )
    bark = [wood(each, sides, _BARK, dice) for each, sides in ((trunk, 10), (limbs, 6), (boughs, 3))]
    return assembled(*bark, foliage)


def birch(dice: Dice, height: float) -> Mesh:
    trunk = _trunk(dice, 0.92 * height, 0.011 * height, 0.15)
    buds = trunk.buds(3.2, 0.25, dice)
    reach = np.interp(buds.along, (0.25, 0.5, 1), (0.2, 0.24, 0.06)) * height
    limbs = _branches(buds, 0.75, reach, dice, 5, (0.5, -0.7), 0.35)
    boughs = _branches(limbs.buds(3.5, 0.25, dice), 0.8, 0.06 * height, dice, 2, (0, -1), 0.4)
    twigs = _branches(boughs.buds(3, 0.3, dice), 0.7, 0.05 * height, dice, 2, (-2, -4), 0.3)
    foliage = _foliage(twigs.buds(18, 0.05, dice), 0.22, (0.1, 0.155, 0.028), dice)
    return assembled(wood(trunk, 8, _PALE_BARK, dice), wood(limbs, 4, _BARK, dice), foliage)


def shrub(dice: Dice, height: float, spread: float) -> Mesh:
    """`spread` is the widest angle of its stems from the upright."""
    many = 18
    headings = unit(
        UP + scaled(dice.directions(many) * (1, 1, 0), np.tan(spread * dice.between(0.4, 1, many)))
    )
    lengths = 0.85 * height * dice.between(0.6, 1.05, many)
    stems = Limbs.flown(
        0.1 * (headings - 2 * UP), headings, lengths, 0.012 * lengths, dice, 4, (0.1, 0.2), 0.5
    )
    twigs = _branches(stems.buds(26 / height, 0.2, dice), 0.9, 0.26 * height, dice, 2, (0, 0.2), 0.5)
    foliage = _foliage(
        twigs.buds(95 / height, 0.15, dice), 0.075 * np.sqrt(height), (0.058, 0.105, 0.024), dice
    )
    return assembled(wood(stems, 4, _BARK, dice), foliage)


def _trunk(dice: Dice, height: float, radius: float, wander: float) -> Limbs:
    """It flares at its foot."""
    lengths, radii = np.array([height + _SUNK]), np.array([radius])
    trunk = Limbs.flown(-_SUNK * UP[None], UP[None], lengths, radii, dice, 12, (1, 1), wander)
    return replace(trunk, radii=trunk.radii * np.interp(np.arange(13), (0, 1, 2), (1.6, 1.1, 1)))


def _branches(
    buds: Buds,
    angles: Floats | float,
    lengths: Floats | float,
    dice: Dice,
    steps: int,
    lift: tuple[float, float],
    wander: float,
) -> Limbs:
    lengths = lengths * dice.between(0.65, 1.2, len(buds))
    radii = np.minimum(0.8 * buds.radii, 0.024 * lengths)
    return Limbs.flown(buds.places, buds.headings(angles, dice), lengths, radii, dice, steps, lift, wander)


def _foliage(buds: Buds, size: float, colour: tuple[float, ...], dice: Dice) -> Part:
    """Leaves turn to the light, which is up and out of the crown."""
    outwards = buds.places - buds.places.mean(axis=0)
    depths = length(outwards / outwards.std(axis=0)) / 2.2
    facing = 0.7 * UP + 0.6 * unit(outwards) + 0.75 * dice.directions(len(buds))
    blades = scaled(unit(buds.headings(1.0, dice) - 0.35 * UP), size * dice.between(0.7, 1.25, len(buds)))
    stalks = buds.places + 0.8 * size * dice.directions(len(buds))
    colours = _mottled(buds, colour, dice) * (0.65 + 0.45 * depths.clip(0, 1))[:, None]
    return leaves(stalks, blades, facing, 0.68, colours)


def _mottled(buds: Buds, colour: tuple[float, ...], dice: Dice) -> Floats:
    """(n, 3) each leaf has a shade of its own, and whole boughs are yellower or bluer."""
    patches = Waves.of(3, 12, 1.5, 0.5).values(buds.places / buds.places.std(axis=0).mean())
    return np.outer(dice.between(0.8, 1.2, len(buds)), colour) * np.exp(np.outer(patches, (0.16, 0.08, 0.02)))
