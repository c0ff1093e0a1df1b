"""Changing a Bezier cage's patches: splitting, extending, and making their seams smooth."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Flags, Floats, Ints, flags, indices, offsets, pair_keys, rows, sum_by
from ...errors import ShapeError
from ...graphs import components
from ...jobs import finish
from ...mesh.health.winding import flip_faces
from ...mesh.layers import NORMALS
from ...mesh.mesh import Mesh
from ...mesh.transfer import Stencils, transfer_layers
from ...solvers import conjugate_gradients
from ...vectors import length, reciprocal
from .. import bezier
from .cages import assemble
from .layout import PATCH, PLACE, Layout
from .recognition import read_layout

_Piece = tuple[int, Floats, Floats]
"""A new patch: an old one, and the matrices that turn its net into the new one's, along u and along v."""


@dataclass(frozen=True, eq=False)
class _Side:
    patch: int
    axis: int
    """The direction that it runs in: 0 for u."""
    at_end: bool
    """Whether it is the last row across that direction, and not the first."""
    row: Ints
    """(points,) the vertices along it, in the order in which its neighbour has them."""
    inner: Ints
    """(points,) the vertices of the next row in, likewise."""
    reversed: bool
    degree: int
    """The degree of its patch in the direction across it."""


def _seams(cage: Mesh, layout: Layout) -> list[list[_Side]]:
    """The sides on each row of vertices, but for collapsed ones: one at a border, and two at a seam."""
    found = defaultdict(list)
    for patch, corners in enumerate(layout.nets()):
        for axis, net in enumerate([cage.corner_verts[corners].T, cage.corner_verts[corners]]):
            for at_end, (row, inner) in enumerate([net[:2], net[:-3:-1] if len(net) > 2 else net[::-1]]):
                step = 1 if row.tolist() <= row[::-1].tolist() else -1
                if (row != row[0]).any():
                    side = _Side(
                        patch, axis, bool(at_end), row[::step], inner[::step], step < 0, len(net) - 1
                    )
                    found[tuple(side.row.tolist())].append(side)
    return list(found.values())


def _chosen(cage: Mesh, seams: Sequence[list[_Side]], edges: Flags) -> Iterator[list[_Side]]:
    """The seams that have any of these edges."""
    keys = set(pair_keys(*cage.edges[edges].T).tolist())
    return (
        sides for sides in seams if keys.intersection(pair_keys(sides[0].row[:-1], sides[0].row[1:]).tolist())
    )


def split_patches(given: Mesh, edges: Flags, position: float = 0.5) -> Mesh:
    """Cut across the edges that (edges,) flags mark, at the parameter `position`, leaving the shape as it is.

    A cut goes on through the neighbours as a loop cut does, since a T-junction would crack.
    """
    cage, layout = read_layout(given)
    # A node for each patch, direction and sense. Those that one cut passes through are connected.
    links = [
        [4 * side.patch + 2 * side.axis + (side.reversed ^ sense) for side in (sides[0], other)]
        for sides in _seams(cage, layout)
        for other in sides[1:]
        for sense in (False, True)
    ]
    a, b = np.array(links, np.int32).reshape(-1, 2).T
    strips = components(a, b, 4 * len(layout.degrees)).reshape(-1, 2, 2)
    nets = [cage.corner_verts[corners] for corners in layout.nets()]
    keys, crossed = set(pair_keys(*cage.edges[edges].T).tolist()), set()
    for patch, net in enumerate(nets):
        for axis, lines in enumerate([net, net.T]):
            if keys.intersection(pair_keys(lines[:-1], lines[1:]).ravel().tolist()):
                crossed.add(strips[patch, axis].min())
    if not crossed:
        raise ShapeError("Select the edges to cut across, or a face to cut its patch both ways")

    def parts(size: int, forward: int, backward: int) -> Sequence[Floats]:
        if min(forward, backward) not in crossed:
            return [np.eye(size)]
        return bezier.split(
            np.eye(size), 0.5 if forward == backward else position if forward < backward else 1 - position
        )

    pieces = [
        (patch, u, v)
        for patch, net in enumerate(nets)
        for u in parts(net.shape[0], *strips[patch, 0])
        for v in parts(net.shape[1], *strips[patch, 1])
    ]
    return _rebuilt(cage, layout, pieces)


def extend_patches(given: Mesh, edges: Flags, reach: float = 1.0) -> Mesh:
    """Add a patch beyond each border that (edges,) flags mark, straight on along its tangents.

    `reach` scales those tangents, and at 1 the join is C1.
    """
    cage, layout = read_layout(given)
    pieces = [(patch, np.eye(u + 1), np.eye(v + 1)) for patch, (u, v) in enumerate(layout.degrees)]
    for side, *others in _chosen(cage, _seams(cage, layout), edges):
        if not others:
            onward = np.zeros((side.degree + 1, side.degree + 1))
            onward[:, -2] = -reach * np.arange(side.degree + 1)
            onward[:, -1] = 1 - onward[:, -2]
            matrices = np.eye(len(side.row)), onward if side.at_end else onward[::-1, ::-1]
            pieces.append((side.patch, matrices[side.axis], matrices[1 - side.axis]))
    if len(pieces) == len(layout.degrees):
        raise ShapeError("Select edges on an open border of the cage")
    return _rebuilt(cage, layout, pieces)


def far_borders(cage: Mesh, is_old: Flags) -> Flags:
    """(edges,) the far ends of patches that were just added.

    Those are the open sides that have no vertex which the (vertices,) flags mark as old.
    """
    sides = (sides[0].row for sides in _seams(*read_layout(cage)) if len(sides) == 1)
    keys = [pair_keys(row[:-1], row[1:]) for row in sides if not is_old[row].any()]
    return np.isin(pair_keys(*cage.edges.T), np.concatenate(keys) if keys else ())


def _rebuilt(cage: Mesh, layout: Layout, pieces: Sequence[_Piece]) -> Mesh:
    """A cage of these pieces, whose layers are mixed as their points are."""
    old = layout.nets()
    tables = [np.kron(u, v) for _, u, v in pieces]  # (new points, old points)
    nets = [
        (table @ cage.positions[cage.corner_verts[old[patch].ravel()]]).reshape(len(u), len(v), 3)
        for table, (patch, u, v) in zip(tables, pieces, strict=True)
    ]
    child, vertex_points, corner_points = assemble(nets)
    owners, sources, weights = [], [], []
    for first, table, (patch, _, _) in zip(
        offsets(np.array([len(t) for t in tables])), tables, pieces, strict=False
    ):
        new, used = np.nonzero(table)
        owners.append(first + new)
        sources.append(old[patch].ravel()[used])
        weights.append(table[new, used])
    owner, source, weight = map(np.concatenate, (owners, sources, weights))
    order = np.lexsort((-weight, owner))
    stencils = Stencils(offsets(np.bincount(owner)), source[order], weight[order].astype(np.float32))
    of_corners, of_points = stencils.at(corner_points), stencils.at(vertex_points)
    of_points = replace(of_points, sources=cage.corner_verts.take(of_points.sources))

    # A face or an edge copies the one at the nearest old corners.
    nearest = of_corners.nearest
    parents = np.array([patch for patch, _, _ in pieces])
    faces = cage.corner_faces.take(nearest.take(child.face_offsets[:-1]))
    known = dict(zip(pair_keys(*cage.edges.T).tolist(), range(len(cage.edges)), strict=True))
    ends = pair_keys(*of_points.nearest.take(child.edges).T).tolist()
    edge_sources = np.array([known.get(key, -1) for key in ends])
    plain = cage.with_attributes(dict.fromkeys((PATCH, PLACE, NORMALS)))
    carried = transfer_layers(
        plain, child, {"POINT": of_points, "EDGE": edge_sources, "FACE": faces, "CORNER": of_corners}
    )
    flipped = layout.flipped.take(parents).take(child.attributes[PATCH].values)
    return flip_faces(carried.with_attributes(child.attributes), flipped)


def make_smooth(given: Mesh, edges: Flags, continuity: str = "G1") -> Mesh:
    """The cage moved by least squares, so that the seams that (edges,) flags mark are smooth.

    Each point on a seam must lie between the two beside it, in one ratio along the seam: that of the degrees
    for C1, and the present one for G1. Where other than four patches meet that would shrink the corner to
    nothing, so there its neighbours are only brought into one plane.
    """
    cage, layout = read_layout(given)
    every = _seams(cage, layout)
    seams = [sides for sides in _chosen(cage, every, edges) if len(sides) == 2]
    if not seams:
        raise ShapeError("Select edges along a seam between two patches")
    if any(side.degree < 2 for sides in seams for side in sides):
        raise ShapeError("A patch beside that seam has degree 1, and so no points to bend it with")
    points, count = cage.positions.astype(np.float64), len(cage.positions)
    ends = np.array([sides[0].row[[0, -1]] for sides in every])
    on_border = flags(ends[[len(sides) == 1 for sides in every]].ravel(), count)
    irregular = ~on_border & ~np.isin(np.bincount(ends.ravel(), minlength=count), (0, 4))

    triples = np.concatenate([np.stack([a.inner, a.row, b.inner], axis=1) for a, b in seams])
    seam = np.repeat(indices(len(seams)), [len(a.row) for a, _ in seams])
    usable = (triples[:, 0] != triples[:, 1]) & (triples[:, 2] != triples[:, 1])
    stars = np.unique(triples[usable & irregular[triples[:, 1]], 1])
    triples, seam = (values[usable & ~irregular[triples[:, 1]]] for values in (triples, seam))
    by_degree = np.array([b.degree / (a.degree + b.degree) for a, b in seams])[seam]
    ratios = by_degree if continuity == "C1" else _present_ratios(points, triples, seam, len(seams))

    # Each constraint says that a weighted sum of coordinates is zero.
    columns = [3 * triples + axis for axis in range(3)]
    factors = [np.stack([1 - ratios, -np.ones(len(ratios)), ratios], axis=1)] * 3
    for star in stars:
        around = np.unique(cage.edges[(cage.edges == star).any(axis=1)])
        normal = np.linalg.svd(points[around] - points[around].mean(axis=0))[2][-1]
        columns.append(
            3 * np.stack(np.broadcast_arrays(around, star), axis=1).repeat(3, axis=1) + np.tile(indices(3), 2)
        )
        factors.append(np.tile(np.append(normal, -normal), (len(around), 1)))
    moved = _nearest_solution(points.ravel(), columns, factors).reshape(-1, 3).astype(np.float32)
    return replace(
        cage,
        positions=moved,
        shape_keys={k: key + moved - cage.positions for k, key in cage.shape_keys.items()},
    )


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


def _nearest_solution(start: Floats, columns: Sequence[Ints], factors: Sequence[Floats]) -> Floats:
    """The point nearest `start` at which each row's weighted sum is zero, by conjugate gradients."""
    sizes = np.concatenate([np.full(len(block), block.shape[1]) for block in columns])
    constraint = np.repeat(indices(len(sizes)), sizes)
    column, factor = (np.concatenate([block.ravel() for block in blocks]) for blocks in (columns, factors))

    def sums(values: Floats) -> Floats:
        return sum_by(constraint, factor * values[column], len(sizes))

    def move(multipliers: Floats) -> Floats:
        return sum_by(column, factor * multipliers[constraint], len(start))

    tolerance = 1e-11 * np.abs(start).max()
    job = conjugate_gradients(
        lambda multipliers: sums(move(multipliers)), -sums(start), tolerance, 10 * len(sizes)
    )
    return start + move(finish(job))
