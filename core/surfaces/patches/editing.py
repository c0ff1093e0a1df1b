"""Changing a Bezier cage's patches: splitting and extending them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...arrays import Flags, Floats, Ints, indices, offsets, pair_keys
from ...errors import ShapeError
from ...graphs import components
from ...mesh.health.winding import flip_faces
from ...mesh.layers import NORMALS
from ...mesh.mesh import Mesh
from ...mesh.transfer import Stencils, transfer_layers
from .. import bezier
from .cages import assemble
from .control import Control
from .generated_uvs import SQUARE, has_uvs, uv_squares, with_uv_squares
from .layout import PATCH, PLACE, Layout, stored_layout
from .recognition import read_layout
from .seams import chosen_seams, edges_along, find_seams, unshared_sides
from .tessellation import patch_topology

_Piece = tuple[int, Floats, Floats]
"""A new patch: an old one, and the matrices that turn its net into the new one's, along u and along v."""


def split_patches(given: Mesh, edges: Flags, position: float = 0.5) -> Mesh:
    """Cut across the edges that (edges,) flags mark, at the parameter `position`, leaving the shape as it is.

    A cut goes on through the neighbours as a loop cut does, since a T-junction would crack.
    """
    cage, layout = read_layout(given)
    # A node for each patch, direction and sense. Those that one cut passes through are connected.
    links = [
        [4 * side.patch + 2 * side.axis + (side.reversed ^ sense) for side in (sides[0], other)]
        for sides in find_seams(cage, layout)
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
    split = _rebuilt(cage, layout, pieces)
    return split if has_uvs(cage) else _with_the_same_uvs(split, cage, len(nets), pieces)


def _with_the_same_uvs(split: Mesh, cage: Mesh, patch_count: int, pieces: Sequence[_Piece]) -> Mesh:
    """The split cage, with each piece given its part of the UVs that were generated for the whole."""
    control, nets, topology = patch_topology(Control.of(cage, "BEZIER"))
    if len(nets) != patch_count:  # The surface has cuts of its own, at T-junctions.
        return split

    def corner_weights(matrix: Floats) -> Floats:
        return bezier.bernstein(1, matrix[[0, -1]] @ np.linspace(0, 1, len(matrix)))

    squares = uv_squares(control, topology)
    parts = [
        np.einsum("ai,bj,ijc->abc", corner_weights(u), corner_weights(v), squares[patch])
        for patch, u, v in pieces
    ]
    return with_uv_squares(split, split.attributes[PATCH].values, np.array(parts))


def extend_patches(given: Mesh, edges: Flags, reach: float = 1.0) -> Mesh:
    """Add a patch beyond each border that (edges,) flags mark, straight on along its tangents.

    `reach` scales those tangents, and at 1 the join is C1.
    """
    cage, layout = read_layout(given)
    pieces = [(patch, np.eye(u + 1), np.eye(v + 1)) for patch, (u, v) in enumerate(layout.degrees)]
    every = find_seams(cage, layout)
    welded = unshared_sides(cage, every)
    for side, *others in chosen_seams(cage, every, edges):
        if not others and side not in welded:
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
    borders = (sides[0] for sides in find_seams(*read_layout(cage)) if len(sides) == 1)
    return edges_along(cage, [side for side in borders if not is_old[side.row].any()])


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

    # A face copies the one at the nearest old corner.
    parents = np.array([patch for patch, _, _ in pieces])
    faces = cage.corner_faces.take(of_corners.nearest.take(child.face_offsets[:-1]))
    edge_sources = _edge_sources(cage, layout, pieces, child)
    plain = cage.with_attributes(dict.fromkeys((PATCH, PLACE, SQUARE, NORMALS)))
    carried = transfer_layers(
        plain, child, {"POINT": of_points, "EDGE": edge_sources, "FACE": faces, "CORNER": of_corners}
    )
    flipped = layout.flipped.take(parents).take(child.attributes[PATCH].values)
    return flip_faces(carried.with_attributes(child.attributes), flipped)


def _edge_sources(cage: Mesh, layout: Layout, pieces: Sequence[_Piece], child: Mesh) -> Ints:
    """(child's edges,) the old edge that each lies along in its patch's net, or -1."""
    old, new = (
        [mesh.corner_verts[net] for net in laid.nets()]
        for mesh, laid in ((cage, layout), (child, stored_layout(child)))
    )
    pairs: dict[int, int] = {}
    for (patch, u, v), net in zip(pieces, new, strict=True):
        for before, after, along, across in (old[patch], net, u, v), (old[patch].T, net.T, v, u):
            # A new point's index in the old net is mixed as its position is.
            places, lines = ((matrix @ indices(len(matrix))).round(9) for matrix in (along, across))
            spans = np.floor((places[:-1] + places[1:]) / 2).astype(int)
            steps = np.flatnonzero((spans >= 0) & (spans < len(places) - 1))[:, None]
            kept = np.flatnonzero((lines % 1 == 0) & (lines >= 0) & (lines < len(lines)))
            old_keys = pair_keys(before[:-1], before[1:])[spans[steps], lines[kept].astype(int)]
            new_keys = pair_keys(after[:-1], after[1:])[steps, kept]
            pairs.update(zip(new_keys.ravel().tolist(), old_keys.ravel().tolist(), strict=True))
    known = dict(zip(pair_keys(*cage.edges.T).tolist(), range(len(cage.edges)), strict=True))
    return np.array([known.get(pairs.get(key), -1) for key in pair_keys(*child.edges.T).tolist()])
