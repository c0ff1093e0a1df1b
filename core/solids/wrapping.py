"""A closed surface that fits closely round any triangles, for when they cannot be united exactly.

It is a level set of the distance to them, found by marching tetrahedra (Doi and Koide 1991), which cannot
give anything but a manifold that is clear of itself. It is then drawn in as far as it stays so.
"""

from collections.abc import Callable
from itertools import permutations, product

import numpy as np

from ..arrays import Floats, Ints, flags, indices, pair_keys, rows
from ..jobs import Job, portion
from ..mesh import Mesh, MeshBVH
from ..mesh.normals import MeshGeometry
from ..space.contacts import contacts_job
from ..space.triangles import Triangles
from ..vectors import cross, dot, scaled, width
from .arrangement import Pieces
from .boundary import without_voids
from .shells import rounding_margin

Distances = Callable[[Floats], Floats]
"""From (n, 3) points of the grid to the surface, in cells."""

_FEWEST_CELLS, _MOST_CELLS = 10_000, 40_000
"""Over the surface. Between these it gets as many as it has triangles."""
_MOST_CELLS_ACROSS = 1024
_LEVEL = 0.9
"""In cells. It is over half a cell's diagonal, so that no sheet slips between the grid's nodes."""
_CLEAR_OF_NODES = 0.1
"""Vertices keep this fraction of an edge from its ends, so that no triangle is a sliver."""
_PULLS = np.array([0.9, 0.75, 0.5, 0.25, 0.0])
"""How far a vertex is drawn towards the surface, at each attempt."""

_CUBE = np.array(list(product((0, 1), repeat=3)))
_TETRAHEDRA = np.array([np.cumsum([0, *steps]) for steps in permutations((4, 2, 1))])
"""(6, 4) corners of `_CUBE`. They are the paths along its edges to the far corner, so neighbours agree."""
_SECTIONS = {
    1: [[(0, 1), (0, 2), (0, 3)]],
    2: [[(0, 2), (0, 3), (1, 3)], [(0, 2), (1, 3), (1, 2)]],
    3: [[(0, 3), (1, 3), (2, 3)]],
}
"""By how many of a tetrahedron's corners are inside, those coming first: the edges of each triangle."""


def wrap_job(mesh: Mesh) -> Job[tuple[Pieces, float]]:
    """The wrap of a mesh of triangles, whose parents are the nearest of those, and its distance from them."""
    tree, area = MeshBVH(mesh), float(MeshGeometry(mesh, mesh.positions).areas.sum())
    cells = np.clip(mesh.count("FACE"), _FEWEST_CELLS, _MOST_CELLS)
    cell = max(np.sqrt(area / cells), width(mesh.positions) / _MOST_CELLS_ACROSS)
    cell = max(cell, 1000 * rounding_margin(mesh.positions))
    origin = mesh.positions.min(axis=0) - 2.3 * cell

    def distances(nodes: Floats) -> Floats:
        """In cells."""
        return tree.closest_point(origin + cell * nodes).distance / cell

    cubes = yield from portion(_cubes_near(distances, width(mesh.positions) / cell + 5), 0, 0.3)
    points, verts = _marching_tetrahedra(cubes, distances)
    yield 0.6
    every, none = indices(len(verts)), np.zeros(len(verts), bool)
    outer = without_voids(
        Pieces((origin + cell * points).astype(np.float32), verts, every, every), none, none, 0
    )
    used, verts = np.unique(outer.verts, return_inverse=True)
    points, verts = rows(outer.points, used), verts.reshape(-1, 3)
    points = yield from portion(_drawn_in(points, verts, tree.closest_point(points).position), 0.7, 0.9)
    parents = tree.closest_point(rows(points, verts).mean(axis=1)).face
    return Pieces(points, verts, parents, indices(len(verts))), float(
        tree.closest_point(points).distance.max()
    )


def _cubes_near(distances: Distances, across: float) -> Job[Ints]:
    """(n, 3) the cells that the level set could pass through, by descending an octree."""
    depth, cubes = int(across).bit_length(), np.zeros((1, 3), np.int64)
    for level in reversed(range(depth)):
        size = 1 << level
        cubes = (cubes[:, None] + size * _CUBE).reshape(-1, 3)
        cubes = cubes[distances(cubes + size / 2) <= _LEVEL + size * np.sqrt(3) / 2]
        yield 0.5**level
    return cubes


def _marching_tetrahedra(cubes: Ints, distances: Distances) -> tuple[Floats, Ints]:
    """The (vertices, 3) points and (triangles, 3) verts of the level set within (n, 3) cells."""
    shape = cubes.max(axis=0) + 2
    keys, corners = np.unique(
        np.ravel_multi_index(tuple((cubes[:, None] + _CUBE).T), shape).T, return_inverse=True
    )
    nodes = np.stack(np.unravel_index(keys, shape), axis=1).astype(np.float64)
    values = distances(nodes) - _LEVEL
    tetrahedra = corners.reshape(-1, 8)[:, _TETRAHEDRA].reshape(-1, 4)
    tetrahedra = np.take_along_axis(tetrahedra, values.take(tetrahedra).argsort(axis=1), axis=1)
    counts = (values.take(tetrahedra) < 0).sum(axis=1)
    ends = np.concatenate(
        [tetrahedra[counts == n][:, edges].reshape(-1, 2) for n, edges in _SECTIONS.items()]
    )

    _, firsts, verts = np.unique(pair_keys(*ends.T), return_index=True, return_inverse=True)
    inner, outer = rows(ends, firsts).T
    fractions = values.take(inner) / (values.take(inner) - values.take(outer))
    outwards = rows(nodes, outer) - rows(nodes, inner)
    points = rows(nodes, inner) + scaled(outwards, fractions.clip(_CLEAR_OF_NODES, 1 - _CLEAR_OF_NODES))
    verts = verts.reshape(-1, 3)
    a, b, c = (rows(points, column) for column in verts.T)
    is_reversed = dot(cross(b - a, c - a), rows(outwards, verts[:, 0])) < 0
    return points, np.where(is_reversed[:, None], verts[:, ::-1], verts)


def _drawn_in(points: Floats, verts: Ints, targets: Floats) -> Job[Floats]:
    """(vertices, 3) points moved towards their targets, but less wherever that makes triangles touch."""
    attempts, changed = np.zeros(len(points), np.intp), None
    while True:
        moved = (points + scaled(targets - points, _PULLS.take(attempts))).astype(np.float32)
        job = contacts_job(Triangles(moved, verts), rounding_margin(points), changed)
        contacts = np.stack((yield from portion(job, 0.5, 0.5)))
        is_eased = flags(rows(verts, contacts), len(points)) & (attempts < len(_PULLS) - 1)
        if not is_eased.any():
            return moved
        attempts += is_eased
        changed = np.flatnonzero(is_eased.take(verts).any(axis=1))
