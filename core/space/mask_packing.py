"""Packing shapes of any outline into a square, so that small ones fill the holes in large ones.

The square's cells are the bits of one Python integer, row after row. Shifting it tries every place at once.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Flags, Ints
from ..jobs import Job

_FEW_CELLS = 30
"""A shape with no more cells than this gains nothing from being turned upside down."""


def pack_masks_job(masks: Sequence[Flags]) -> Job[tuple[Ints, Ints, int]]:
    """Place (rows, columns) masks, largest first, each as low as it will go. The square grows as it must.

    Returns the (n, 2) column and row of each, the (n,) quarter turns of `np.rot90`, and the square's side.
    """
    areas = np.array([np.count_nonzero(mask) for mask in masks])
    side = max(int(np.sqrt(areas.sum() / 0.92)), *(max(mask.shape) for mask in masks))
    places, turns = np.zeros((len(masks), 2), int), np.zeros(len(masks), int)
    stride, taken = side + side // 8 + 1, 0
    row_starts = _bits(np.ones((stride, 1), bool), stride)
    order = np.argsort(-(areas + [mask.size for mask in masks]), kind="stable")
    for done, number in enumerate(order.tolist()):
        shapes = [np.rot90(masks[number], turn) for turn in range(4 if areas[number] > _FEW_CELLS else 2)]
        spread, fits = {1: taken}, list[tuple[int, int, int]]()
        blocked = [_blocked(spread, shape, stride) for shape in shapes]
        while not fits:
            for turn, (rows, columns) in enumerate(shape.shape for shape in shapes):
                starts = row_starts >> stride * (stride - 1 - side + rows)
                inside = (starts << side - columns + 1) - starts
                if free := inside ^ (inside & blocked[turn]):
                    place = (free ^ (free - 1)).bit_length() - 1
                    fits.append((place + rows * stride, place, turn))
            side += not fits
            if side == stride:
                cells, stride = _cells(taken, stride), stride + stride // 4 + 1
                taken, row_starts = _bits(cells, stride), _bits(np.ones((stride, 1), bool), stride)
                blocked = [_blocked({1: taken}, shape, stride) for shape in shapes]
        _, place, turns[number] = min(fits)
        places[number] = place % stride, place // stride
        taken |= _bits(shapes[turns[number]], stride) << place
        if not done % 32:
            yield done / len(masks)
    return places, turns, side


def _bits(mask: Flags, stride: int) -> int:
    padded = np.zeros((len(mask), stride), bool)
    padded[:, : mask.shape[1]] = mask
    return int.from_bytes(np.packbits(padded, bitorder="little").tobytes(), "little")


def _cells(bits: int, stride: int) -> Flags:
    octets = np.frombuffer(bits.to_bytes(stride**2 // 8 + 1, "little"), np.uint8)
    return np.unpackbits(octets, count=stride**2, bitorder="little").reshape(stride, stride).astype(bool)


def _blocked(spread: dict[int, int], mask: Flags, stride: int) -> int:
    """The places at which a mask would cover a taken cell.

    `spread` holds, by its length, the places at which a run of cells would. It is added to.
    """

    def for_run(length: int) -> int:
        if length not in spread:
            half = 1 << (length - 1).bit_length() - 1
            spread[length] = for_run(half) | for_run(half) >> length - half
        return spread[length]

    padded = np.zeros((len(mask), mask.shape[1] + 2), bool)
    padded[:, 1:-1] = mask
    rows, ends = np.nonzero(padded[:, 1:] != padded[:, :-1])
    starts, lengths, blocked = rows[::2] * stride + ends[::2], ends[1::2] - ends[::2], 0
    for start, length in zip(starts.tolist(), lengths.tolist(), strict=True):
        blocked |= for_run(length) >> start
    return blocked
