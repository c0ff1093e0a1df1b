"""The light from all round, at every texel, from rays at only some.

Rays along shared lines make no grain, but each line throws a faint, sharp image of the scene. So the rays
come in two halves, and only the detail that both halves show is kept.
"""

from collections.abc import Callable

import numpy as np

from ..arrays import Flags, Floats, Ints, rows
from ..jobs import Job, nth
from ..vectors import reciprocal
from .lattice import Lattice

_FIRST_ANCHORS = 6_000
"""The fewest to start with."""
_VISIBLE_DETAIL = 0.004
"""In the square root of light, which is about how it looks."""
_DENOISED_LEVELS = 5
_NOISE_REACH, _NOISE_MARGIN = 4, 4
"""The halves can agree by chance, so noise counts for cells round it, and detail must be well above it."""

Measure = Callable[[Ints], Job[Floats]]
"""Given (n,) ascending texels, (n, 4): their RGB light, and half the difference between its halves."""


def ambient_job(places: Floats, regions: Ints, finest: int, fewest: int, measure: Measure) -> Job[Floats]:
    """(n, 3) at texels with (n, 2) places and (n,) regions.

    It is measured on a coarse lattice of at least `fewest` cells, and then on finer ones wherever the last
    showed detail, down to a spacing of `finest`.
    """
    lattices = [Lattice(places, regions, finest)]
    anchors = [lattices[0].anchors()]
    while len(anchors[-1]) > 3 * max(fewest, _FIRST_ANCHORS) and len(lattices) < 4:
        finer = lattices[-1]
        lattices.append(Lattice(rows(places, anchors[-1]), finer.regions, 2 * finer.spacing))
        anchors.append(anchors[-1].take(lattices[-1].anchors()))
        yield 0.0

    values, is_due = np.zeros((len(anchors[-1]), 4), np.float32), np.ones(len(anchors[-1]), bool)
    for done, (lattice, own) in enumerate(zip(lattices[::-1], anchors[::-1], strict=True)):
        at, due = rows(places, own), np.flatnonzero(is_due)
        if len(due := due.take(own.take(due).argsort())):
            values[due] = yield from nth(measure(own.take(due)), done, len(lattices))
        if lattice is not lattices[0]:
            is_due = _has_detail(values, at, lattice).take(lattice.cells)
            values = lattice.spread(values, at)
    return np.maximum(lattices[0].spread(_denoised(values, at, lattices[0], _DENOISED_LEVELS), at), 0)


def _split(values: Floats, at: Floats, lattice: Lattice) -> tuple[Lattice, Floats, Floats, Floats]:
    """One level of a Laplacian pyramid, from the (cells, 4) values of a lattice at (cells, 2) places.

    Returns a lattice twice as coarse, its means, the (cells, 4) detail that those lack, and (cells, 2) the
    power of that detail and of its noise.
    """
    coarser = Lattice(at, lattice.regions, 2 * lattice.spacing)
    means = coarser.means(values)
    detail = values - coarser.spread(means, coarser.middles)
    powers = np.stack([detail[:, :3].mean(axis=1), detail[:, 3]], axis=1) ** 2
    return coarser, means, detail, powers


def _has_detail(values: Floats, at: Floats, lattice: Lattice) -> Flags:
    """(cells,) whether there is more round each than noise."""
    detail, noise = map(lattice.blurred, _split(values, at, lattice)[3].T)
    return detail - 2 * noise > 4 * _VISIBLE_DETAIL**2 * (values[:, :3].mean(axis=1) + 0.003)


def _denoised(values: Floats, at: Floats, lattice: Lattice, levels: int) -> Floats:
    """(cells, 3) with each level of the pyramid shrunk by its share of noise."""
    if not levels:
        return values[:, :3]
    coarser, means, detail, powers = _split(values, at, lattice)
    power, noise = (coarser.blurred(each) for each in coarser.means(powers).T)
    for _ in range(_NOISE_REACH):
        noise = np.maximum(noise, coarser.blurred(noise))
    gains = 1 - np.minimum(_NOISE_MARGIN * noise * reciprocal(power), 1)[:, None] ** 2
    smooth = _denoised(means, coarser.middles, coarser, levels - 1)
    spread = coarser.spread(np.hstack([smooth, gains]), coarser.middles)
    return spread[:, :3] + detail[:, :3] * spread[:, 3:].clip(0, 1)
