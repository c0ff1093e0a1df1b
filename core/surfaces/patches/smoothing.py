"""Making the seams of a Bezier cage smooth.

Where four patches meet, a seam is smooth if each point on it lies between the two beside it, in one ratio.
That is linear, and is solved exactly. At an extraordinary vertex it would shrink the corner to nothing, so
the seams that end there are bent until their angles close. Patches with too few points for that are split.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from ...arrays import Flags, Floats, Ints, flags, indices, pair_keys, ragged, rows, sum_by
from ...errors import ShapeError
from ...graphs import components
from ...jobs import Job, finish, portion
from ...mesh.layers import Attribute
from ...mesh.mesh import Mesh
from ...solvers import conjugate_gradients
from ...tolerances import FLOAT32_STEP, SAME_NORMAL
from ...vectors import dot, length, reciprocal, scaled, unit
from .creases import Creases, Triples, close_creases
from .editing import split_patches
from .recognition import read_layout
from .seams import Side, chosen_seams, edges_along, find_seams, unshared_sides

_SMOOTH = 0.8 * SAME_NORMAL
"""The widest angle that may be left. The margin is for what lies between the samples."""
_FOLDED = np.radians(30)
"""A crease that stays this wide is a pleat, which more patches would not take out."""
_FLAT = 1e-3
"""Radians by which a border may leave a line or a plane, and still be held to it."""
_ATTEMPTS = 5
_LEFT_ALONE = "facetry_left_alone"
_STRAIGHT = np.cos(np.radians(45))
"""Three patches on a border are the inside of an L if their seams carry on this straight into it."""


def make_smooth(given: Mesh, edges: Flags, continuity: str = "G1") -> Mesh:
    """The cage moved a little, so that the seams that (edges,) flags mark are smooth."""
    return finish(smooth_job(given, edges, continuity))


def smooth_job(cage: Mesh, edges: Flags, continuity: str) -> Job[Mesh]:
    """`make_smooth`, as a job. Patches that have too few points to close a crease are split."""
    for attempt in range(_ATTEMPTS):
        cage, layout = read_layout(cage)
        every = find_seams(cage, layout)
        seams = [sides for sides in chosen_seams(cage, every, edges) if len(sides) == 2]
        _check_seams(cage, every, seams, edges)
        start = cage.positions.astype(np.float64)
        extraordinary = _extraordinary_ends(cage, every, seams)
        irregular = list(compress(seams, extraordinary[:, 0] | extraordinary[:, 1]))
        job = _smoothed(cage, irregular, _triples(start, seams, extraordinary, continuity))
        points = yield from portion(job, 1 - 0.5**attempt, 1 - 0.5 ** (attempt + 1))

        if not (creased := _creased(points, irregular, _SMOOTH)):
            return _moved(cage, points)
        if folded := _creased(points, creased, _FOLDED):
            crumpled = np.concatenate([_across(sides).ravel() for sides in folded])
            cage = _moved(cage, _relaxed(cage, start, crumpled, 2**attempt))
        else:
            cage, edges = _split(_moved(cage, points), every, seams, creased)
    raise ShapeError(
        "The patches are too crumpled to be made smooth: spread their points out, or select fewer seams"
    )


def _check_seams(cage: Mesh, every: Sequence[list[Side]], seams: Sequence[list[Side]], edges: Flags) -> None:
    beside = flags(
        np.concatenate([indices(0), *(_across(sides).ravel() for sides in seams)]), len(cage.positions)
    )
    affected = edges | beside[cage.edges].any(axis=1)
    if (unshared := affected & edges_along(cage, unshared_sides(cage, every))).any():
        raise ShapeError(
            "The patches at these edges do not share their vertices, and would come apart: "
            "select only seams that do not touch them",
            "EDGE",
            np.flatnonzero(unshared),
        )
    if not seams:
        raise ShapeError("Select edges along a seam between two patches")
    if any(side.degree < 2 for sides in seams for side in sides):
        raise ShapeError("A patch beside that seam has degree 1, and so no points to bend it with")


def _split(
    cage: Mesh, every: Sequence[list[Side]], seams: Sequence[list[Side]], creased: Sequence[list[Side]]
) -> tuple[Mesh, Flags]:
    """The cage cut across the creased seams, and the (edges,) to smooth: the seams' halves, and the cuts."""
    sides, chosen, crossed = (edges_along(cage, [s[0] for s in group]) for group in (every, seams, creased))
    marked = cage.with_attributes({_LEFT_ALONE: Attribute("EDGE", "BOOLEAN", sides & ~chosen)})
    split = split_patches(marked, crossed)
    return split.with_attributes({_LEFT_ALONE: None}), ~split.attributes[_LEFT_ALONE].values


def _smoothed(cage: Mesh, irregular: Sequence[list[Side]], triples: Triples) -> Job[Floats]:
    """(vertices, 3) points at which the triples hold, and the irregular seams are as smooth as they get."""
    points = yield from portion(_nearest_solution(cage.positions.astype(np.float64), triples), 0, 0.1)
    if not _creased(points, irregular, _SMOOTH):
        return points
    job = close_creases(points, Creases.of(irregular, 4), triples, _freedom(cage))
    points = yield from portion(job, 0.1, 0.9)
    return (yield from portion(_nearest_solution(points, triples), 0.9, 1))


def _freedom(cage: Mesh) -> Floats:
    """(vertices, 3, 3) projections that keep a straight border on its line, and a flat one in its plane.

    A border may lie on a mirror or a floor. Each vertex on it moves in the span of the four edges round it.
    """
    borders, count = cage.edges[cage.edge_face_counts == 1], len(cage.positions)
    heads, tails = np.concatenate([borders, borders[:, ::-1]]).T
    along = unit(cage.positions[tails].astype(np.float64) - cage.positions[heads])
    scatter = sum_by(heads, (along[:, :, None] * along[:, None]).reshape(-1, 9), count)
    on_border = flags(heads, count)
    spreads, axes = np.linalg.eigh(sum_by(heads, scatter[tails], count)[on_border].reshape(-1, 3, 3))
    freedom = np.tile(np.eye(3), (count, 1, 1))
    freedom[on_border] = (axes * (spreads > _FLAT**2)[:, None]) @ axes.swapaxes(1, 2)
    return freedom


def _relaxed(cage: Mesh, points: Floats, chosen: Ints, passes: int) -> Floats:
    """The (vertices, 3) points, with the chosen ones drawn towards their neighbours unless on a border.

    A corner that starts crumpled can close into a pleat, and from an evener start it does not.
    """
    count, (heads, tails) = len(points), np.concatenate([cage.edges, cage.edges[:, ::-1]]).T
    is_free = flags(chosen, count) & ~flags(cage.edges[cage.edge_face_counts != 2].ravel(), count)
    rates = 0.5 * is_free / np.bincount(heads)
    for _ in range(passes):
        points = points + scaled(sum_by(heads, points[tails] - points[heads], count), rates)
    return points


def _moved(cage: Mesh, points: Floats) -> Mesh:
    positions = points.astype(np.float32)
    keys = {name: key + (positions - cage.positions) for name, key in cage.shape_keys.items()}
    return replace(cage, positions=positions, shape_keys=keys)


def _creased(points: Floats, seams: Sequence[list[Side]], least: float) -> list[list[Side]]:
    """The seams that bend by over `least` radians, once the (vertices, 3) points are stored in a cage."""
    angles = np.abs(Creases.of(seams, 12).angles(points.astype(np.float32))).max(axis=1) if seams else ()
    return [sides for sides, angle in zip(seams, angles, strict=True) if angle > least]


def _extraordinary_ends(cage: Mesh, every: Sequence[list[Side]], seams: Sequence[list[Side]]) -> Flags:
    """(seams, 2) the ends at which the rows of control points cannot all run straight on.

    Patches that only touch at a vertex are in different fans round it, which are judged apart.
    """
    corners: dict[tuple[int, int], int] = {}

    def fan_members(found: Sequence[list[Side]], which: int) -> Ints:
        ends = ((sides[which].patch, int(sides[0].row[end])) for sides in found for end in (0, -1))
        return np.array([corners.setdefault(end, len(corners)) for end in ends], np.int32)

    first, last = fan_members(every, 0), fan_members(every, -1)
    fans = components(first, last, len(corners))
    count, fan = len(fans), fans[first]
    is_seam = np.repeat([len(sides) == 2 for sides in every], 2)
    a, middle, b = np.concatenate([_across(sides)[[0, -1]] for sides in every]).T
    points = cage.positions
    is_straight = dot(unit(points[middle] - points[a]), unit(points[b] - points[middle])) > _STRAIGHT

    valences, is_open = np.bincount(fan[is_seam], minlength=count), flags(fan[~is_seam], count)
    is_pole = ~flags(fan[(a != middle) | (b != middle)], count)
    has_collapsed_side = flags(fan[is_seam & ((a == middle) != (b == middle))], count)
    is_inner_corner = (valences == 2) & ~flags(fan[is_seam & ~is_straight], count)
    is_regular = np.where(is_open, (valences < 2) | is_inner_corner, valences == 4) & ~has_collapsed_side

    chosen = fans[fan_members(seams, 0)]
    is_doublet = (~is_open & ~is_pole & (valences == 2))[chosen].reshape(-1, 2).any(axis=1)
    if is_doublet.any():
        raise ShapeError(
            "Only two patches meet where these seams end, so one would fold over: select the other seams",
            "EDGE",
            np.flatnonzero(edges_along(cage, [sides[0] for sides in compress(seams, is_doublet)])),
        )
    return ~(is_regular | is_pole)[chosen].reshape(-1, 2)


def _across(sides: Sequence[Side]) -> Ints:
    """(points, 3) each vertex on a seam, between the two beside it."""
    return np.array([sides[0].inner, sides[0].row, sides[-1].inner]).T


def _triples(points: Floats, seams: Sequence[list[Side]], extraordinary: Flags, continuity: str) -> Triples:
    """The linear constraints: in the ratio of the degrees for C1, and in the present one for G1.

    A seam with an extraordinary end has none for G1. For C1 it has those that leave that corner free.
    """
    vertices = np.concatenate([_across(sides) for sides in seams])
    sizes = np.array([len(a.row) for a, _ in seams])
    seam, places = ragged(0 * sizes, sizes)
    if continuity == "C1":
        is_free = (extraordinary[seam] & (np.stack([places, sizes[seam] - 1 - places], axis=1) < 2)).any(
            axis=1
        )
    else:
        is_free = extraordinary[seam, 0] | extraordinary[seam, 1]
    usable = ~is_free & (vertices[:, 0] != vertices[:, 1]) & (vertices[:, 2] != vertices[:, 1])
    vertices, seam = vertices[usable], seam[usable]
    if continuity == "C1" or not len(seam):
        return Triples(vertices, np.array([b.degree / (a.degree + b.degree) for a, b in seams])[seam])
    return Triples(vertices, _present_ratios(points, vertices, seam, len(seams)))


def _present_ratios(points: Floats, triples: Ints, seam: Ints, count: int) -> Floats:
    """How far along each triple its middle is, on average over the run of seams that must agree."""
    a, middle, b = rows(points, triples.T)
    _, firsts, same = np.unique(
        np.column_stack([triples[:, 1], pair_keys(triples[:, 0], triples[:, 2])]),
        axis=0,
        return_index=True,
        return_inverse=True,
    )
    twins = firsts[same.ravel()]
    senses = triples[:, 0] != triples[twins, 0]
    runs = components(
        np.append(2 * seam, 2 * seam + 1),
        np.append(2 * seam[twins] + senses, 2 * seam[twins] + ~senses),
        2 * count,
    )
    near, far = length(middle - a), length(b - middle)
    arms = np.append(near * (near + far), far * (near + far))
    both = sum_by(runs[np.append(2 * seam, 2 * seam + 1)], arms, 2 * count)
    mine, other = both[runs[2 * seam]], both[runs[2 * seam + 1]]
    return np.clip(mine * reciprocal(mine + other), 0.02, 0.98)


def _nearest_solution(points: Floats, triples: Triples) -> Job[Floats]:
    """The (vertices, 3) points, moved by the least sum of squares that makes the triples hold."""
    size, residuals = np.abs(points).max(), triples.residuals(points)
    if np.abs(residuals).max(initial=0) <= 4 * FLOAT32_STEP * size:
        return points
    multipliers = yield from conjugate_gradients(
        lambda guess: triples.residuals(triples.moves(guess, len(points))),
        -residuals,
        1e-11 * size,
        10 * residuals.size,
    )
    return points + triples.moves(multipliers, len(points))
