"""Keeping items apart, each by its own radius."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Flags, Floats, Ints, concatenate_columns, flags, planar, rows
from ..space.binning import GENERIC_ROTATION, candidate_pairs
from ..vectors import dot


def first_come(points: Floats, radii: Floats, times: Floats) -> Flags:
    """(n,) the discs or balls that stay, if each in turn stays unless it overlaps one that has.

    That is dart throwing (Cook 1986). It is done in a few rounds, since the earliest of any group of rivals
    is sure to stay (Blelloch, Fineman and Shun 2012).
    """
    stays = np.ones(len(points), bool)
    if not (pairs := list(_overlaps(points, radii, points, radii, is_mutual=True))):
        return stays
    a, b = concatenate_columns(pairs)
    is_swapped = (rows(times, a) > rows(times, b)) | ((rows(times, a) == rows(times, b)) & (a > b))
    earlier, later = np.where(is_swapped, b, a), np.where(is_swapped, a, b)
    while len(earlier):
        is_sure = ~rows(flags(later, len(points)), earlier)
        stays[later[is_sure]] = False
        undecided = np.flatnonzero(rows(stays, earlier) & rows(stays, later))
        earlier, later = rows(earlier, undecided), rows(later, undecided)
    return stays


def clear_of(points: Floats, radii: Floats, others: Floats, other_radii: Floats) -> Flags:
    """(n,) those that overlap none of the others."""
    is_clear = np.ones(len(points), bool)
    for own, _ in _overlaps(points, radii, others, other_radii):
        is_clear[own] = False
    for _, own in _overlaps(others, other_radii, points, radii):
        is_clear[own] = False
    return is_clear


def _overlaps(
    points: Floats, radii: Floats, others: Floats, other_radii: Floats, is_mutual: bool = False
) -> Iterator[tuple[Ints, Ints]]:
    """Blocks of (n, 2 or 3) points, and the others that they overlap and are at least as large as.

    The larger of two looks for the smaller, so that none need look further than its own diameter.
    """
    if not (len(points) and len(others)):
        return
    flatten = GENERIC_ROTATION[:, :2].astype(np.float32) if points.shape[1] == 3 else None
    (x, y), (u, v) = ((each if flatten is None else planar(each @ flatten)).T for each in (points, others))
    for own, other in candidate_pairs(u, v, x - 2 * radii, x + 2 * radii, y - 2 * radii, y + 2 * radii):
        larger, smaller = rows(radii, own), rows(other_radii, other)
        is_asked = (smaller < larger) | ((smaller == larger) & (other < own if is_mutual else True))
        asked = np.flatnonzero(is_asked)
        own, other, reach = rows(own, asked), rows(other, asked), rows(larger + smaller, asked)
        gaps = rows(points, own) - rows(others, other)
        found = np.flatnonzero(dot(gaps, gaps) < reach * reach)
        yield rows(own, found), rows(other, found)
