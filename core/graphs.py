"""Connected components and cycles, by pointer doubling."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from .arrays import Flags, Ints, indices, offsets, ragged_ranges, renumber, rows, run_starts

_SHORT_CYCLE = 8

Node = TypeVar("Node")


def roots(parents: Ints) -> Ints:
    """(n,) the root of each item's tree, given (n,) parents among which a root is its own."""
    while not np.array_equal(grandparents := rows(parents, parents), parents):
        parents = grandparents
    return parents


def components(a: Ints, b: Ints, count: int) -> Ints:
    """(count,) the lowest item that each is connected to, through the (links,) pairs `a` and `b`.

    Each round hooks every tree onto a lower neighbour, then flattens the trees by pointer doubling, after
    Shiloach and Vishkin (1982).
    """
    leaders = indices(count)
    while len(a):
        np.minimum.at(leaders, np.maximum(a, b), np.minimum(a, b))
        leaders = roots(leaders)
        a, b = rows(leaders, a), rows(leaders, b)
        apart = np.flatnonzero(a != b)
        a, b = rows(a, apart), rows(b, apart)
    return leaders


def orbits(successors: Ints) -> Ints:
    """(n,) a leader for each item's chain or cycle, given the (n,) successor of each.

    A chain ends at an item whose successor is -1, and that item leads it. A cycle's lowest leads.
    """
    items = indices(len(successors))
    ends = successors < 0
    lowest = np.where(ends, ~items, items)
    jumps = np.where(ends, items, successors).astype(np.intp)
    while not np.array_equal(further := np.minimum(lowest, rows(lowest, jumps)), lowest):
        lowest, jumps = further, rows(jumps, jumps)
    return np.where(lowest < 0, ~lowest, lowest)


def two_colouring(a: Ints, b: Ints, count: int) -> tuple[Ints, Flags]:
    """The (count,) leaders of `components`, and (count,) colours that alternate along a spanning forest."""
    hooks = 2 * indices(count)  # Twice the leader, plus one if the colour is not the leader's.
    differ = np.ones(len(a), np.int32)
    while len(a):
        np.minimum.at(hooks, np.maximum(a, b), 2 * np.minimum(a, b) + differ)
        while not np.array_equal(above := hooks.take(hooks >> 1) ^ (hooks & 1), hooks):
            hooks = above
        a, b = hooks.take(a), hooks.take(b)
        apart = np.flatnonzero(a >> 1 != b >> 1)
        a, b, differ = a[apart] >> 1, b[apart] >> 1, (differ ^ a ^ b)[apart] & 1
    return hooks >> 1, (hooks & 1).astype(bool)


def restrict_successors(successors: Ints, chosen: Ints, count: int) -> Ints:
    """Successors of any shape, renumbered as indices into the (chosen,) subset of `count` items.

    A successor outside the subset becomes -1.
    """
    places = np.full(count + 1, -1, np.int32)
    places[chosen] = indices(len(chosen))
    return rows(places, successors)


def cycles(successors: Ints) -> tuple[Ints, Ints]:
    """The cycles of an (n,) permutation, as (cycles + 1,) offsets into (n,) items.

    Each cycle starts from its lowest item.
    """
    numbers, heads = renumber(orbits(successors))
    jumps, remaining = successors.astype(np.intp), np.ones(len(successors), np.int32)
    jumps[heads], remaining[heads] = heads, 0
    while (further := rows(remaining, jumps)).any():
        remaining, jumps = remaining + further, rows(jumps, jumps)
    sizes = np.bincount(numbers, minlength=len(heads))
    starts, order = offsets(sizes), np.empty(len(successors), np.int32)
    order[rows(starts, numbers) + -remaining % rows(sizes, numbers)] = indices(len(successors))
    return starts, order


def labelled_cycles(successors: Ints, labels: Ints, firsts: Ints) -> tuple[Ints, Ints, Ints]:
    """The cycles of an (n,) permutation that never leaves a label, in order of the (n,) labels.

    `firsts` is (labels,) one item of each label that has any. Returns (labels + 1,) offsets, the (n,) items,
    and the indices into those at which a label's second and later cycles begin. Nearly every label is one
    short cycle, and walking those is many times faster than `cycles`.
    """
    sizes = np.bincount(labels, minlength=len(firsts))
    starts, order = offsets(sizes), np.empty(len(successors), np.int32)
    unsolved = sizes > _SHORT_CYCLE
    for size in np.flatnonzero(np.bincount(sizes)[1 : _SHORT_CYCLE + 1]) + 1:
        owners = np.flatnonzero(sizes == size)
        places, origins = rows(starts, owners).astype(np.intp), rows(firsts, owners)
        cursors = origins
        for step in range(size):
            order[places + step] = cursors
            if step:
                unsolved[owners[cursors == origins]] = True
            cursors = rows(successors, cursors)
    if not unsolved.any():
        return starts, order, indices(0)

    items = np.flatnonzero(rows(unsolved, labels))
    items = items[np.lexsort((items != firsts[labels[items]], labels[items]))]
    bounds, cycle_items = cycles(restrict_successors(rows(successors, items), items, len(successors)))
    places = ragged_ranges(starts[:-1][unsolved], sizes[unsolved])
    order[places] = rows(items, cycle_items)
    heads = rows(places, bounds[:-1])
    return starts, order, heads[~run_starts(rows(labels, rows(order, heads)))]


def reachable(starts: Iterable[Node], neighbours: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """The starts and all that they lead to, once each and breadth first, in a graph of Python objects."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:
        for other in neighbours(node):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found
