"""The fewest segments that keep N-patches within a tolerance, and the best use of a triangle budget."""

from bisect import bisect_right

import numpy as np

from ..arrays import Flags, Ints, indices, max_by, ragged, rows
from ..jobs import Job, nth
from ..vectors import length
from .detail import round_rates
from .patch_errors import PatchErrors
from .row_patterns import triangle_counts

_FINEST = 1e-5
"""A budget is not spent on errors below this fraction of the size, which rounded normals give flat faces."""
_BETWEEN_SAMPLES = 0.95
"""Cells are held to this much of the tolerance, since they can stray further between their samples."""
_MOST_TRIALS = 12
_MOST_SKIPPED, _FULL = 64, 0.995
_NEAR = 1.12
"""The search for a budget's tolerance ends when it has two this close, in tolerance or in triangles."""
_PROGRESS = 0.97
"""A face with a side that cannot be cut finer is left alone, unless its error can fall by this factor."""


def edge_rates(patches: PatchErrors, tolerance: float, most: int) -> Ints:
    """(edges + 1,) the rates that keep the edges alone within tolerance."""
    required = np.sqrt(np.maximum(*length(patches.bending).T) / (8 * tolerance))
    rates = np.ceil(required.clip(1, most + 1)).astype(np.int32)
    cut = np.flatnonzero(rates > 1)
    rates[cut] -= patches.along_edges(cut, rates[cut] - 1) <= tolerance
    return np.pad(np.where(patches.fixed, patches.fixed, round_rates(rates, most)), (0, 1)).astype(np.int32)


def rates_within(patches: PatchErrors, tolerance: float, most: int, least: Ints | int = 1) -> Job[Ints]:
    """(edges + 1,) rates, from (edges,) `least` up to `most`, that keep every patch within tolerance.

    From what the edges need, each face that still strays is cut finer in whichever direction pays best.
    """
    tolerance *= _BETWEEN_SAMPLES
    rates = edge_rates(patches, tolerance, most)
    rates[:-1] = np.where(patches.fixed, patches.fixed, np.maximum(rates[:-1], least))
    ceilings = np.pad(np.where(patches.fixed, patches.fixed, most), (0, 1))
    faces = curved = np.flatnonzero(patches.bulges > tolerance)
    done = 0.0
    while len(faces):
        yield (done := (1 + 2 * done) / 3)
        errors = patches.inside(faces, rates.take(rows(patches.sides, faces)))
        faces, errors = faces[errors > tolerance], errors[errors > tolerance]
        sides = rows(patches.sides, faces)
        now, highest = rates.take(sides), ceilings.take(sides)
        finer = np.maximum(now + 1, now * np.sqrt(errors / tolerance)[:, None] ** 0.75)
        options = np.where(_directions(now), np.minimum(round_rates(finer, most), highest), now)
        flat = options.reshape(-1, 4)
        left = patches.inside(np.tile(faces, len(options)), flat).reshape(options.shape[:2])
        costs = triangle_counts(flat).reshape(left.shape) * np.maximum(left, tolerance)
        # One that gains nothing is a last resort, since it would be as cheap the next time too.
        gains = left < _PROGRESS * errors
        best = np.where(gains.any(axis=0), np.where(gains, costs, np.inf).argmin(axis=0), len(options) - 1)
        goes_on = gains.any(axis=0) | ((now < highest) | (sides < 0)).all(axis=1)
        before = rates.copy()
        np.maximum.at(rates, sides[goes_on], options[best, indices(len(faces))][goes_on])
        faces = curved[(rates != before).take(rows(patches.sides, curved)).any(axis=1)]
    return rates


def _directions(rates: Ints) -> Flags:
    """(4, faces, 4) flags for the sides to cut finer together, given (faces, 4) rates. The last has all."""
    is_side, is_even = rates > 0, indices(4) % 2 == 0
    coarsest = np.where(is_side, rates, np.inf).argmin(axis=1)[:, None] == indices(4)
    finest = rates.argmax(axis=1)[:, None] == indices(4)
    is_quad = is_side[:, 3:]
    return is_side & np.stack(
        [coarsest, np.where(is_quad, is_even, ~coarsest), np.where(is_quad, ~is_even, finest), is_side]
    )


def rates_for_budget(patches: PatchErrors, budget: int, most: int) -> Job[Ints]:
    """(edges + 1,) the rates of least error that make no more triangles than this, or 1 if none do."""
    low, floor = edge_rates(patches, np.inf, most), _FINEST * patches.size
    loose, tight, high = float(patches.bulges.max()), 0.0, None
    if patches.triangles(low) >= budget or loose <= floor:
        return low

    # Find two tolerances, close together, of which one fits the budget and one does not.
    tolerance = _first_guess(patches, budget, most, floor, loose)
    for trial in range(_MOST_TRIALS):
        rates = yield from nth(rates_within(patches, tolerance, most), trial, _MOST_TRIALS)
        count = patches.triangles(rates)
        if count <= budget:
            low, loose = rates, tolerance
        else:
            high, tight = rates, tolerance
        if count == budget or loose <= floor:
            return low
        if high is not None and (
            loose < _NEAR * tight or patches.triangles(high) < _NEAR**0.5 * patches.triangles(low)
        ):
            break
        step = (count / budget) ** 2 * (_NEAR if count > budget else 1 / _NEAR) ** (0.5 + trial / 2)
        tolerance = max(tolerance * step, floor)
        if not tight < tolerance < loose:
            tolerance = (tight * loose) ** 0.5
    return low if high is None else _between(patches, low, np.maximum(low, high), budget)


def _first_guess(patches: PatchErrors, budget: int, most: int, tight: float, loose: float) -> float:
    """Roughly the tolerance at which the edges alone would use up the budget."""
    strays = np.pad(length(patches.bending).mean(axis=1) / 8, (0, 1)).take(patches.sides)
    for _ in range(8):
        middle = (tight * loose) ** 0.5
        rates = np.ceil(np.sqrt(strays / middle).clip(1, most)).astype(np.int32) * (patches.sides >= 0)
        fits = triangle_counts(rates) @ patches.copies <= budget
        tight, loose = (tight, middle) if fits else (middle, loose)
    return _NEAR * loose


def _between(patches: PatchErrors, low: Ints, high: Ints, budget: int) -> Ints:
    """Rates part of the way from `low` to `high`: a segment at a time, where the error is greatest."""
    faces = np.flatnonzero((high > low).take(patches.sides).any(axis=1))
    sides = rows(patches.sides, faces)
    inside = np.repeat(patches.inside(faces, low.take(sides)), 4)
    edges, reached = ragged(low, high - low)
    errors = max_by(sides.ravel() % len(low), inside, len(low))[edges] * (low[edges] / reached) ** 2
    edges = edges[np.argsort(-np.maximum(errors, patches.along_edges(edges, reached)), kind="stable")]

    def after(steps: int) -> Ints:
        return low + np.bincount(edges[:steps], minlength=len(low)).astype(np.int32)

    taken = bisect_right(range(len(edges) + 1), budget, key=lambda n: patches.triangles(after(n))) - 1
    rates = after(taken)

    # On a small mesh the next segment can be too many, where a later one would still fit.
    for edge in edges[taken + 1 : taken + _MOST_SKIPPED]:
        if patches.triangles(rates) >= _FULL * budget:
            break
        rates[edge] += 1
        rates[edge] -= patches.triangles(rates) > budget
    return rates
