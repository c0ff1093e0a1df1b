"""Reducing colours to a palette of ones that are really there."""

import heapq

import numpy as np

from .arrays import Floats, Ints, blocks

_SENSITIVITY = np.array([0.8, 1.0, 0.6], np.float32)
"""How much the eye makes of a step in each channel of sRGB, roughly."""
_SAMPLE = 6000


def distinct(colours: Ints) -> tuple[Ints, Ints, Ints]:
    """The (k, 3) different colours among (n, 3) bytes, the (n,) index of each among them, and (k,) counts."""
    packed = colours.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
    codes, counts = np.unique(packed, return_counts=True)
    numbers = np.empty(1 << 24, np.int32)  # Only the pages that are used are ever touched.
    numbers[codes] = np.arange(len(codes))
    return (codes[:, None] >> np.array([16, 8, 0]) & 255).astype(np.uint8), numbers.take(packed), counts


def median_cut(colours: Ints, counts: Ints, size: int) -> Ints:
    """(at most size, 3) a palette from (n, 3) distinct colours with (n,) counts, after Heckbert (1982).

    The box with the most error is cut again and again, at its mean rather than its median.
    """
    if len(colours) <= size:
        return colours
    totals = np.cumsum(np.sqrt(counts))  # A small detail in a colour of its own still counts.
    picks, weights = np.unique(
        np.searchsorted(totals, (np.arange(_SAMPLE) + 0.5) / _SAMPLE * totals[-1]), return_counts=True
    )
    places = colours[picks] * _SENSITIVITY

    def box(members: Ints) -> tuple[float, int, Ints, Floats, int]:
        offsets = places[members] - weights[members] @ places[members] / weights[members].sum()
        errors = weights[members] @ offsets**2
        return -float(errors.sum()), int(members[0]), members, offsets, int(errors.argmax())

    heap = [box(np.arange(len(picks)))]
    while len(heap) < size and len(heap[0][2]) > 1:
        _, _, members, offsets, axis = heapq.heappop(heap)
        for half in offsets[:, axis] > 0, offsets[:, axis] <= 0:
            heapq.heappush(heap, box(members[half]))
    middles = [members[(offsets**2).sum(axis=1).argmin()] for _, _, members, offsets, _ in heap]
    return colours[np.sort(picks[middles])]


def nearest(colours: Ints, palette: Ints) -> Ints:
    """(n,) the index of the nearest of a (k, 3) palette to each of (n, 3) colours. Both are sRGB bytes."""
    places, found = (palette * _SENSITIVITY).astype(float), np.empty(len(colours), np.uint8)
    table = np.vstack([-2 * places.T, (places**2).sum(axis=1)])
    for block in blocks(len(colours), 64):
        points = np.column_stack([colours[block] * _SENSITIVITY, np.ones(block.stop - block.start)])
        found[block] = (points @ table).argmin(axis=1)
    return found
