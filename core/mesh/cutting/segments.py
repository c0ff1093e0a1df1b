"""Making segments into edges of a triangulation. They may cross each other, and overlap."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints, first_equal, flags, indices, ragged, rows
from ...hashing import mix
from ...jobs import Job
from ..edges import rotate_corners
from .triangulation import CUT, FREE, Triangulation

_TURN = 6
"""Two segments that cross can undo each other's flips. So after so many rounds, half rest for as many."""
_MOST_ROUNDS = 400


@dataclass(frozen=True, eq=False)
class Chords:
    """Segments that each lie in one triangle."""

    parents: Ints
    """(n,) that triangle."""
    ends: Floats
    """(n, 2, 3) barycentric weights."""

    def select(self, chosen: Ints) -> "Chords":
        """The chords at these (chosen,) indices."""
        return Chords(self.parents[chosen], self.ends[chosen])


def cut_along(net: Triangulation, chords: Chords) -> Job[None]:
    """Add the chords as edges that no flip removes. Their parents must have area."""
    nodes = yield from _insert_points(net, np.repeat(chords.parents, 2), chords.ends.reshape(-1, 3))
    yield from _join(net, chords.parents, *nodes.reshape(-1, 2).T)
    net.make_delaunay(np.arange(len(net.mesh.positions), net.node_count))


def _insert_points(net: Triangulation, parents: Ints, weights: Floats) -> Job[Ints]:
    """(n,) the node of each point. A round adds one to each triangle, at random, so there are few rounds."""
    nodes, places = np.full(len(parents), -1, np.int32), net.place(parents, weights)
    waiting = np.argsort(mix(indices(len(parents))))
    while len(waiting):
        yield 0.5 * (1 - len(waiting) / len(parents))
        triangles, local = net.locate(parents[waiting], weights[waiting])
        corners, each = 3 * triangles[:, None] + indices(3), indices(len(waiting))
        offsets = places[waiting, None] - net.places[corners]
        sides = net.places[rotate_corners(corners, 1)] - net.places[corners]
        fractions = np.clip((offsets / sides).real, 0, 1)
        gaps = np.abs(offsets - fractions * sides)
        nearest_corner, nearest_side = np.abs(offsets).argmin(axis=1), gaps.argmin(axis=1)
        is_at_node = np.abs(offsets[each, nearest_corner]) < net.tolerance
        is_on_side = ~is_at_node & (gaps[each, nearest_side] < net.tolerance / 2)
        nodes[waiting[is_at_node]] = net.nodes[corners[each, nearest_corner][is_at_node]]

        before, rest = net.node_count, np.flatnonzero(~is_at_node)
        rest = rest[first_equal(triangles[rest]) == indices(len(rest))]
        inside, beside = rest[~is_on_side[rest]], rest[is_on_side[rest]]
        nodes[waiting[inside]] = net.split_triangles(triangles[inside], local[inside])
        at = beside, nearest_side[beside]
        nodes[waiting[beside]] = net.split_sides(corners[at], fractions[at])
        net.make_delaunay(np.arange(before, net.node_count))
        waiting = waiting[nodes[waiting] < 0]
    return nodes


def _join(net: Triangulation, parents: Ints, starts: Ints, stops: Ints) -> Job[None]:
    """Join (n,) pairs of nodes, working from each end in turn.

    The first edge in the way is flipped if it can be. It is split if that fails from both ends.
    """
    count, was_stuck = len(parents), np.zeros(len(parents), bool)
    for number in range(_MOST_ROUNDS):
        if not (is_left := starts != stops).any():
            return
        yield 1 - 0.5 * is_left.sum() / count
        parents, starts, stops, was_stuck = (each[is_left] for each in (parents, stops, starts, was_stuck))
        starts, blocked, sides, fractions = _advance(net, parents, starts, stops)
        if turn := number // _TURN:
            is_awake = mix(indices(len(parents)), np.full(len(parents), turn))[blocked] >> np.uint64(63) > 0
            blocked, sides, fractions = blocked[is_awake], sides[is_awake], fractions[is_awake]

        free = np.flatnonzero(net.lines[sides] == FREE)
        twins = net.twins(sides[free])
        is_convex = net.can_flip(net.quadrilaterals(sides[free], twins))
        flipped, twins = free[is_convex], twins[is_convex]
        net.flip(sides[flipped], twins)

        is_stuck = ~flags(flipped, len(sides))
        is_changed = flags(np.append(sides[flipped], twins) // 3, len(net.parents))[sides // 3]
        split = np.flatnonzero(is_stuck & ~is_changed & (was_stuck[blocked] | (net.lines[sides] != FREE)))
        nodes = net.split_sides(sides[split], fractions[split])
        split, nodes = split[nodes >= 0], nodes[nodes >= 0]
        _fix(net, rotate_corners(sides[split], 1))
        starts[blocked[split]] = nodes
        was_stuck[blocked] = is_stuck


def _advance(net: Triangulation, parents: Ints, starts: Ints, stops: Ints) -> tuple[Ints, Ints, Ints, Floats]:
    """Fix the edge that leaves each start along its segment, if there is one.

    Returns the (n,) starts of what is left, and the (blocked,) segments that have a side in their way, with
    those sides and the fractions along them.
    """
    targets = np.zeros(len(parents), complex)
    owners, corners = _corners_at(net, parents, stops)
    targets[owners] = net.places[corners]
    owners, corners = _corners_at(net, parents, starts)
    way = targets[owners] - net.places[corners]
    # The other two corners of each triangle round the start, in a frame whose X axis is the segment.
    others = np.stack([rotate_corners(corners, 1), rotate_corners(corners, 2)])
    right, left = seen = (net.places[others] - net.places[corners]) * np.exp(-1j * np.angle(way))
    is_in_line = (np.abs(seen.imag) < net.tolerance) & (seen.real > 0) & (seen.real < np.abs(way))
    hands, steps = np.nonzero(is_in_line | (net.nodes[others] == stops[owners]))
    is_first = first_equal(owners[steps]) == indices(len(steps))
    hands, steps = hands[is_first], steps[is_first]
    _fix(net, np.where(hands, others[1, steps], corners[steps]))

    # An edge that passes both ends within the tolerance serves as well as the segment would.
    is_across = (right.imag < 0) & (left.imag > 0) & ((left - right).imag > 2 * net.tolerance)
    blocked = np.flatnonzero(is_across & ~flags(owners[steps], len(parents))[owners])
    starts = np.where(flags(owners[blocked], len(parents)), starts, stops)
    starts[owners[steps]] = net.nodes[others[hands, steps]]
    return starts, owners[blocked], others[0, blocked], right.imag[blocked] / (right - left).imag[blocked]


def _fix(net: Triangulation, sides: Ints) -> None:
    found, _ = net.along(sides)
    net.lines[found[net.lines[found] == FREE]] = CUT


def _corners_at(net: Triangulation, parents: Ints, nodes: Ints) -> tuple[Ints, Ints]:
    """The corners at (n,) nodes in (n,) parents: which of those each is at, and the (found,) corners."""
    near = np.flatnonzero(flags(nodes, net.node_count).take(net.nodes))
    keys = net.nodes[near].astype(np.int64) << 32 | net.parents[near // 3]
    order, wanted = np.argsort(keys), nodes.astype(np.int64) << 32 | parents
    first, last = (np.searchsorted(keys[order], wanted, side) for side in ("left", "right"))
    owners, ranks = ragged(first, last - first)
    return owners, rows(near[order], ranks)
