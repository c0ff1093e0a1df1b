"""The index tricks that stand in for loops."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]
Flags: TypeAlias = NDArray[Any]

BLOCK = 1 << 16
"""Rows to work on at a time, so that temporaries stay in the cache and memory stays bounded."""
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
"""The multiplier of Fibonacci hashing. It is odd, so keys that differ have products that differ."""


def rows(values: Array, index: Ints) -> Array:
    """`values[index]` for (n, ...) values and an index of any shape.

    It is several times faster for short rows.

    Planar values stay planar. The indices are trusted, since checking them doubles the time.
    """
    if values.ndim == 2 and values.strides[0] < values.strides[1]:
        taken = values.T.take(index, axis=1, mode="wrap")
        return taken.T if taken.ndim == 2 else np.moveaxis(taken, 0, -1)
    return values.take(index, axis=0, mode="wrap")


def planar(vectors: Floats) -> Floats:
    """The same (n, 3) vectors with each coordinate contiguous, which lets arithmetic on them use SIMD."""
    return np.asfortranarray(vectors)


def indices(count: int) -> Ints:
    """(count,) the numbers from 0, as int32 on every platform."""
    return np.arange(count, dtype=np.int32)


def flags(chosen: Ints, count: int) -> Flags:
    """(count,) booleans that are True at the chosen indices, which can have any shape."""
    marked = np.zeros(count, bool)
    marked[chosen] = True
    return marked


def offsets(counts: Ints) -> Ints:
    """(n + 1,) the exclusive prefix sum of (n,) counts: where each run starts, and then their total."""
    starts = np.zeros(len(counts) + 1, np.int32)
    np.cumsum(counts, out=starts[1:])
    return starts


def ragged_ranges(starts: Ints, counts: Ints) -> Ints:
    """(total,) `range(start, start + count)` for each of (n,) starts and counts, end to end."""
    laid = offsets(counts)
    return np.repeat(starts - laid[:-1], counts) + indices(laid[-1])


def ragged(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Two (total,) arrays: the range that each value belongs to, and the values of `ragged_ranges`.

    For short ranges this is faster than `np.repeat`.
    """
    stops = np.cumsum(counts, dtype=np.intp)
    total = int(stops[-1]) if len(stops) else 0
    owners = np.bincount(stops, minlength=total + 1)[:total]
    np.cumsum(owners, out=owners)
    values = rows(starts + counts - stops, owners)
    values += np.arange(total)
    return owners, values


def blocks(count: int, cost: int = 1) -> Iterator[slice]:
    """Slices that cover `count` items, each slice about `BLOCK` rows at `cost` rows an item."""
    step = max(1, BLOCK // max(1, cost))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def ragged_blocks(costs: Ints) -> Iterator[slice]:
    """As `blocks`, for items with (n,) costs of their own."""
    cuts = np.flatnonzero(run_starts(np.cumsum(costs, dtype=np.int64) // (4 * BLOCK)))
    return (slice(*ends) for ends in pairwise([*cuts.tolist(), len(costs)]))


def run_starts(keys: Array) -> Flags:
    """(n,) True at the first of each run of equal keys."""
    starts = np.ones(len(keys), bool)
    starts[1:] = keys[1:] != keys[:-1]
    return starts


def run_minima(keys: Array, values: Floats) -> Floats:
    """(n,) the least of the (n,) values in each one's run of equal keys. There must be at least one."""
    starts = np.flatnonzero(run_starts(keys))
    return np.repeat(np.minimum.reduceat(values, starts), np.diff(starts, append=len(keys)))


def stable_argsort(keys: Ints) -> Ints:
    """(n,) the order that sorts integer keys, and keeps equal ones as they were.

    Sorting keys that carry their own index is several times faster, where that fits.
    """
    bits = len(keys).bit_length()
    if keys.itemsize <= 2 or keys.min(initial=0) < 0 or int(keys.max(initial=0)) >> 63 - bits:
        return np.argsort(keys, kind="stable")
    packed = keys.astype(np.int64) << bits | np.arange(len(keys))
    packed.sort()
    return packed & (1 << bits) - 1


def groups(keys: Ints) -> Iterator[Ints]:
    """For each distinct value of (n,) keys, from the lowest, the ascending indices that hold it."""
    order = stable_argsort(keys).astype(np.int32)
    cuts = np.flatnonzero(run_starts(keys[order])).tolist()
    return (order[start:stop] for start, stop in pairwise([*cuts, len(keys)]))


def first_equal(keys: Ints) -> Ints:
    """(n,) for each integer key, the lowest index that holds the same key.

    The first key to reach each slot of a hash table takes it. Those that find another there try again.
    """
    if len(keys) < 2:
        return indices(len(keys))
    stirred, bits = keys.astype(np.uint64), len(keys).bit_length() + 1
    stirred *= GOLDEN
    slots, table = (stirred >> np.uint64(64 - bits)).view(np.int64), np.empty(1 << bits, np.int32)
    table[slots[::-1]] = indices(len(keys))[::-1]
    firsts = rows(table, slots)
    if len(left := np.flatnonzero(rows(stirred, firsts) != stirred)):
        firsts[left] = rows(left, first_equal(rows(stirred, left)))
    return firsts


def pair_keys(a: Ints, b: Ints) -> Ints:
    """(n,) one int64 for each unordered pair of indices, such as the ends of an edge."""
    return np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b)


def renumber(leaders: Ints) -> tuple[Ints, Ints]:
    """Number disjoint sets from 0, given the (n,) item that leads each item's set.

    Returns the (n,) number of each item's set, and the (sets,) leaders.
    """
    heads = np.flatnonzero(leaders == indices(len(leaders))).astype(np.int32)
    numbers = np.empty(len(leaders), np.int32)
    numbers[heads] = indices(len(heads))
    return numbers.take(leaders), heads


def sum_by(labels: Ints, values: Floats, count: int) -> Floats:
    """(count, ...) a segment sum: the total of the (n, ...) values that carry each of the (n,) labels."""
    labels = labels.astype(np.intp, copy=False)
    if values.ndim == 1:
        return np.bincount(labels, values, count).astype(values.dtype, copy=False)
    return np.stack([sum_by(labels, column, count) for column in values.T]).T


def max_by(labels: Ints, values: Array, count: int) -> Array:
    """(count,) the largest of the (n,) values that carry each label, and at least zero."""
    largest = np.zeros(count, values.dtype)
    np.maximum.at(largest, labels, values)
    return largest


def smoothstep(values: Floats, start: float, stop: float) -> Floats:
    """Values of any shape, eased from 0 at `start` to 1 at `stop`. Either can be the greater."""
    t = np.clip((values - np.float32(start)) / np.float32(stop - start), 0, 1)
    return t * t * (3 - 2 * t)


def blend(weights: Floats, values: Floats) -> Floats:
    """Apply one (points, k) table of weights to every (k, channels) block: (blocks, points, channels).

    The sums are float64, so that rounding them to float32 hides the order in which they were taken.
    """
    count, k, channels = values.shape
    points = len(weights)
    if points * k > 8 * count:
        return np.matmul(weights, values.astype(np.float64, copy=False))
    # One large product beats thousands of tiny ones, even though most of its factors are zero.
    expanded = np.zeros((k, channels, points, channels))
    for channel in range(channels):
        expanded[:, channel, :, channel] = weights.T
    flat = values.reshape(count, k * channels).astype(np.float64, copy=False)
    return (flat @ expanded.reshape(k * channels, -1)).reshape(count, points, channels)


def concatenate_columns(parts: Iterable[Sequence[Array]]) -> list[Array]:
    """Join blocks of results, each a tuple of (rows, ...) arrays, into one array for each column."""
    return [np.concatenate(column) for column in zip(*parts, strict=True)]
