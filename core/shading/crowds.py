"""Sorting many instances into a few groups. The first of each group stands for the rest."""

import numpy as np

from ..arrays import Floats, Ints, groups, indices
from ..vectors import length


def in_turn(places: Floats, most: int) -> list[Ints]:
    """The indices of each group of (n, 3) places, dealt out as cards are."""
    return list(groups(indices(len(places)) % most))


def by_place(places: Floats, most: int) -> list[Ints]:
    """The indices of each cluster of (n, 3) places, from its middle out. It is after Gonzalez (1985)."""
    if len(places) <= most:
        return in_turn(places, most)
    gaps, nearest = np.full(len(places), np.inf), np.zeros(len(places), np.int32)
    for number in range(most):
        distances = length(places - places[gaps.argmax()])
        nearest[distances < gaps], gaps = number, np.minimum(distances, gaps)
    return [own[length(places[own] - places[own].mean(axis=0)).argsort()] for own in groups(nearest)]
