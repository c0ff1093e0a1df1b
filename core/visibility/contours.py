"""The part of a triangle where sampled values are positive: its outline, and triangles that fill that.

A point is two barycentric coordinates (s, t), so the triangle's corners are (0, 0), (1, 0) and (0, 1).
"""

from functools import cache

import numpy as np

from ..arrays import (
    Flags,
    Floats,
    Ints,
    concatenate_columns,
    flags,
    indices,
    offsets,
    ragged,
    rows,
    run_starts,
    sum_by,
)
from ..graphs import cycles
from ..mesh.edges import next_corners
from .strokes import Paths, simplified

_SWEEP = np.array([[0.8660791, 0.4999070], [-0.4999070, 0.8660791]])
"""A turn after which no two points of a lattice are level."""
_STRAIGHT = 1e-11
_SPECK = 8
"""A loop of no more points than this is round a single sample."""


@cache
def lattice(steps: int) -> tuple[Floats, Ints]:
    """The (points, 2) samples of a triangle with so many steps a side, and its (3, steps + 1) sides' own.

    Side `k` runs from corner `k` to the next.
    """
    t, s = np.nonzero(np.add.outer(indices(steps + 1), indices(steps + 1)) <= steps)
    sides = [np.flatnonzero(t == 0), np.flatnonzero(s + t == steps), np.flatnonzero(s == 0)[::-1]]
    return np.column_stack([s, t]) / steps, np.array(sides)


@cache
def lattice_cells(steps: int) -> Ints:
    """(steps², 3) the lattice's anticlockwise triangles."""
    s, t = np.rint(lattice(steps)[0] * steps).astype(np.int32).T
    upright = np.flatnonzero(s + t < steps)
    above = upright + steps + 1 - t[upright]
    pairs = np.stack([upright, upright + 1, above], 1), np.stack([upright + 1, above + 1, above], 1)
    return np.concatenate([pairs[0], pairs[1][(s + t)[upright] < steps - 1]])


def outlines(values: Floats, steps: int) -> tuple[Ints, Floats, Ints]:
    """Loops round what is positive in (triangles, points) values on a `lattice`, by marching triangles.

    Returns (loops + 1,) offsets, (n, 2) points and their (n,) triangles. The inside is on the left.
    """
    (points, sides), cells, count = lattice(steps), lattice_cells(steps), values.shape[1]
    is_in = values > 0

    def node(owners: Ints, inner: Ints, outer: Ints) -> Ints:
        """A key for the crossing between two samples, or for a sample if they are the same."""
        return (owners.astype(np.int64) * count + inner) * count + outer

    a, b, c = (is_in[:, column] for column in cells.T)
    owners, cell = np.nonzero((a != b) | (b != c))
    here = rows(cells, cell)
    ahead, inside = np.roll(here, -1, axis=1), is_in[owners[:, None], here]
    leaves, enters = inside & ~np.roll(inside, -1, axis=1), ~inside & np.roll(inside, -1, axis=1)
    starts, stops = [node(owners, here[leaves], ahead[leaves])], [node(owners, ahead[enters], here[enters])]
    first, second = sides[:, :-1].ravel(), sides[:, 1:].ravel()
    owners, step = np.nonzero(is_in[:, first] | is_in[:, second])
    first, second = first[step], second[step]
    starts.append(node(owners, np.where(is_in[owners, first], first, second), first))
    stops.append(node(owners, np.where(is_in[owners, second], second, first), second))

    nodes, following = np.concatenate(starts), np.concatenate(stops)
    order = np.argsort(nodes)
    nodes = nodes[order]
    bounds, order = cycles(np.searchsorted(nodes, following[order]).astype(np.int32))
    owners, inner, outer = np.unravel_index(nodes[order], (len(values), count, count))
    high, low = values[owners, inner].astype(float), values[owners, outer].astype(float)
    shares = (high / np.where(inner == outer, 1, high - low)).clip(1e-6, 1 - 1e-6)
    found = points[inner] + (points[outer] - points[inner]) * shares[:, None]

    # A strip that holds no sample off the sides is the far edge of a repeating texture, bleeding in.
    loops = np.repeat(indices(len(bounds) - 1), np.diff(bounds))
    is_real = flags(loops[~flags(sides, count).take(inner)], len(bounds) - 1)
    is_real |= 2 * np.bincount(loops, inner == outer) > np.diff(bounds)
    return offsets(np.diff(bounds)[is_real]), found[is_real.take(loops)], owners[is_real.take(loops)]


def on_sides(points: Floats) -> Flags:
    """(n, 3) whether each of (n, 2) points lies on each side of its triangle."""
    return np.column_stack([points[:, 1], 1 - points.sum(axis=1), points[:, 0]]) < 1e-9


def filled(bounds: Ints, points: Floats, owners: Ints, tolerance: float) -> tuple[Floats, Ints, Ints]:
    """`outlines`, simplified and filled: (n, 2) points, their (n,) owners and (pieces, 3) indices into them.

    A triangle whose pieces overlap, as when a hole slips outside its outline, is done again more closely.
    """
    loops = np.repeat(indices(len(bounds) - 1), np.diff(bounds))
    found, is_due, count = [], np.ones(owners.max(initial=0) + 1, bool), 0
    for closeness in tolerance, tolerance / 2, tolerance / 4, 1e-9:
        due = np.flatnonzero(is_due.take(owners))
        due = due[_untangled(rows(points, due), loops.take(due), owners.take(due), closeness)]
        places, holders = rows(points, due), owners.take(due)
        following = next_corners(_bounds(loops.take(due)))
        pieces = _triangulated(places @ _SWEEP, following, holders)
        a, b, c = (rows(places, column) for column in pieces.T)
        excess = sum_by(holders[pieces[:, 0]], np.abs(_cross(b - a, c - a)), len(is_due)).astype(float)
        excess -= sum_by(holders, _cross(places, rows(places, following)), len(is_due))
        is_due = (np.abs(excess) > 1e-8) & (closeness > 1e-9)
        found.append((places, holders, count + pieces[~is_due.take(holders[pieces[:, 0]])]))
        count += len(places)
        if not is_due.any():
            break
    places, holders, pieces = concatenate_columns(found)
    used, numbers = np.unique(pieces.ravel(), return_inverse=True)
    return rows(places, used), holders.take(used), numbers.reshape(-1, 3)


def _untangled(points: Floats, loops: Ints, owners: Ints, tolerance: float) -> Flags:
    """(n,) the points that simplifying leaves, and enough more that no segments cross. Specks are dropped."""

    def areas(chosen: Ints) -> Floats:
        ahead = chosen.take(next_corners(_bounds(loops.take(chosen))))
        return sum_by(
            loops.take(chosen), _cross(rows(points, chosen), rows(points, ahead)), loops.max(initial=0) + 1
        )

    is_kept, ends = _kept(points, loops, tolerance), np.searchsorted(loops, loops, "right")
    exact, is_long = areas(indices(len(loops))), np.bincount(loops, minlength=1) > _SPECK
    for finer in tolerance / 3, 1e-9, None:  # A loop that is thinner than the tolerance falls flat.
        is_flat = areas(np.flatnonzero(is_kept)) * exact <= 1e-24
        is_kept &= ~is_flat.take(loops)
        if finer and len(again := np.flatnonzero((is_flat & is_long).take(loops))):
            is_kept[again] = _kept(rows(points, again), loops.take(again), finer)
    while len(kept := np.flatnonzero(is_kept)):
        places, following = rows(points, kept), next_corners(_bounds(loops.take(kept)))
        edges, vertices = _level_pairs(places @ _SWEEP, following, owners.take(kept))[:2]
        edges, others = np.tile(edges, 2), np.append(vertices, np.argsort(following).take(vertices))
        a, b, c, d = (rows(places, n) for n in (edges, following[edges], others, following[others]))
        crosses = _cross(b - a, c - a) * _cross(b - a, d - a) < 0
        crosses &= _cross(d - c, a - c) * _cross(d - c, b - c) < 0
        tangled = np.append(edges[crosses], others[crosses])
        stops = np.minimum(np.append(kept, len(loops))[tangled + 1], ends[kept[tangled]])
        if is_kept[middles := (kept[tangled] + stops) // 2].all():
            break
        is_kept[middles] = True
    return is_kept


def _bounds(labels: Ints) -> Ints:
    """(runs + 1,) offsets of the runs of equal (n,) labels."""
    return np.append(np.flatnonzero(run_starts(labels)), [len(labels)]).astype(np.int32)


def _cross(a: Floats, b: Floats) -> Floats:
    return a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]


def _kept(points: Floats, loops: Ints, tolerance: float) -> Flags:
    """(n,) the points of loops that simplifying leaves. Where one meets a side stays, for the neighbour."""
    following, sides = next_corners(_bounds(loops)), on_sides(points)
    before, after = np.empty_like(sides), rows(sides, following)
    before[following] = sides
    is_pinned = (sides & ~(before & after)).any(axis=1) | run_starts(loops)
    firsts = np.flatnonzero(is_pinned)
    sizes = np.diff(firsts, append=len(points))
    _, members = ragged(firsts, sizes + 1)
    members[offsets(sizes + 1)[1:] - 1] = following.take(firsts + sizes - 1)
    # Each point carries its number along, in a coordinate that is too small to matter.
    tagged = np.column_stack([rows(points, members), members * 2.0**-70])
    left = simplified(Paths(offsets(sizes + 1), tagged), tolerance).points[:, 2] * 2.0**70
    return flags(left.astype(np.intp), len(points))


def _level_pairs(points: Floats, following: Ints, owners: Ints) -> tuple[Ints, Ints, Ints]:
    """Pairs of an edge and a vertex of its owner between its ends in height, and the (n,) ranks by height.

    Edge `n` runs from point `n` to the one that is `following`.
    """
    order = np.lexsort((points[:, 1], owners))
    ranks = np.argsort(order)
    lows, highs = np.sort([ranks, ranks.take(following)], axis=0)
    edges, levels = ragged(lows + 1, highs - lows - 1)
    return edges, order.take(levels), ranks


def _triangulated(points: Floats, following: Ints, owners: Ints) -> Ints:
    """(pieces, 3) triangles that fill loops with holes, after Fournier and Montuno (1984).

    An edge and the vertices that it faces horizontally form a monotone mountain, in which each convex corner
    is an ear.
    """
    if not (count := len(points)):
        return np.zeros((0, 3), np.intp)
    (edges, vertices, ranks), sides = (
        _level_pairs(points, following, owners),
        rows(points, following) - points,
    )
    apart = rows(points, vertices) - rows(points, edges)
    distances = apart[:, 0] - apart[:, 1] * sides[edges, 0] / sides[edges, 1]
    nearest = np.lexsort((np.abs(distances), distances > 0, vertices))
    nearest = nearest[run_starts(2 * vertices[nearest] + (distances[nearest] > 0))]
    edges, vertices, distances = edges[nearest], vertices[nearest], distances[nearest]
    faces_it = (distances > 0) == (sides[edges, 1] < 0)
    # A vertex sees past its own edges only on a side where it is not on the outline.
    previous = np.argsort(following)
    arriving, leaving = rows(sides, previous.take(vertices)), rows(sides, vertices)
    is_left = [way[:, 1] * distances > 0 for way in (arriving, leaving)]
    faces_it &= np.where(_cross(arriving, leaving) > 0, is_left[0] & is_left[1], is_left[0] | is_left[1])

    mountains = np.concatenate([indices(count), indices(count), edges[faces_it]])
    chain = np.concatenate([indices(count), following, vertices[faces_it]])
    order = np.lexsort((ranks.take(chain) * np.where(sides[mountains, 1] > 0, -1, 1), mountains))
    mountains, chain, pieces = mountains[order], chain[order], [np.zeros((0, 3), np.intp)]
    while len(chain) > 2:
        a, b, c = (rows(points, chain[n : len(chain) - 2 + n]) for n in range(3))
        fatness = _cross(b - a, c - b) / np.maximum(((c - a) ** 2).sum(axis=1), 1e-300)
        fatness = np.pad(fatness * (mountains[:-2] == mountains[2:]), 1)
        ears = 1 + np.flatnonzero(
            (fatness[1:-1] > np.maximum(fatness[:-2], _STRAIGHT)) & (fatness[1:-1] >= fatness[2:])
        )
        if not len(ears):
            break
        pieces.append(chain[ears[:, None] + (-1, 0, 1)])
        mountains, chain = np.delete(mountains, ears), np.delete(chain, ears)
        is_open = np.bincount(mountains).take(mountains) > 2
        mountains, chain = mountains[is_open], chain[is_open]
    return np.concatenate(pieces)
