"""Building a winged-edge mesh from a `Mesh`, cutting it apart wherever it is not a manifold."""

import numpy as np

from ...arrays import Ints, first_equal, flags, indices, rows, run_starts
from ...graphs import labelled_cycles, orbits, restrict_successors
from ..mesh import Mesh
from .tables import Edges, Faces, Vertices


def build_tables(mesh: Mesh) -> tuple[Vertices, Edges, Faces, tuple[Ints, Ints] | None]:
    """The three tables and, if they came as a by-product, `vertex_rings` as (vertices + 1,) and (sides,).

    Everything keeps its number. The copies that cutting makes come after.
    """
    sides, corners, edge_sources = _sides(mesh)
    inner = sides.astype(np.int32)
    ends = mesh.edges.copy() if len(edge_sources) == len(mesh.edges) else rows(mesh.edges, edge_sources)
    at_sides = corners.astype(np.intp)

    def by_side(values: Ints) -> Ints:
        return rows(values, at_sides) if len(values) else np.full(len(corners), -1, np.int32)

    edges = Edges(
        width=2,
        start=ends.ravel(),
        face=by_side(mesh.corner_faces),
        next=by_side(mesh.shifted(inner, 1)),
        previous=by_side(mesh.shifted(inner, -1)),
        source=np.repeat(edge_sources, 2),
        corner=corners,
    )
    _link_borders(edges, len(mesh.positions))

    # Each cycle of sides about a point is a vertex, so where two fans only touch there are two.
    firsts = np.full(len(mesh.positions), -1, np.int32)
    firsts[edges.start] = indices(len(corners))
    starts, rings, extra = labelled_cycles(edges.previous ^ 1, edges.start, firsts)
    sources = np.concatenate([indices(len(firsts)), rows(edges.start, rows(rings, extra))])
    if len(extra):
        bounds = np.union1d(starts, extra)
        owners = rows(edges.start, rows(rings, bounds[:-1]))
        owners[np.searchsorted(bounds, extra)] = len(firsts) + indices(len(extra))
        edges.start[rings] = np.repeat(owners, np.diff(bounds))
    vertices = Vertices(
        position=rows(mesh.positions, sources), side=np.append(firsts, rows(rings, extra)), source=sources
    )
    faces = Faces(side=rows(inner, mesh.face_offsets[:-1]), source=indices(mesh.count("FACE")))
    return vertices, edges, faces, None if len(extra) else (starts, rings)


def _sides(mesh: Mesh) -> tuple[Ints, Ints, Ints]:
    """Each corner's side, each side's corner or -1, and each edge's source.

    Two corners that want one side mean a third face, or a flipped one. Then every face on that edge
    gets a copy of it.
    """
    sides, edge_sources = mesh.corner_edges.astype(np.intp), indices(len(mesh.edges))
    sides += sides
    sides += (~mesh.runs_forward).view(np.uint8)
    corners = np.full(2 * len(mesh.edges), -1, np.int32)
    corners[sides] = indices(len(sides))
    if np.count_nonzero(corners >= 0) < len(sides):
        cut = flags(mesh.corner_edges[corners.take(sides) != indices(len(sides))], len(mesh.edges))
        non_manifold = np.flatnonzero(cut.take(mesh.corner_edges))
        moved = non_manifold[first_equal(mesh.corner_edges[non_manifold]) != indices(len(non_manifold))]
        corners[sides[non_manifold]] = -1
        sides[moved] = 2 * (len(mesh.edges) + indices(len(moved))) + sides[moved] % 2
        edge_sources = np.append(edge_sources, mesh.corner_edges[moved])
        corners = np.append(corners, np.full(2 * len(moved), -1, np.int32))
        corners[sides[non_manifold]] = non_manifold
    return sides, corners, edge_sources


def _link_borders(edges: Edges, vertex_count: int) -> None:
    """A border side goes on to the one at the other end of the fan that it arrives at."""
    borders = np.flatnonzero(edges.corner < 0)
    if not len(borders):
        return
    edges.face[borders] = -1
    near = np.flatnonzero(rows(flags(edges.start[borders], vertex_count), edges.start))
    turns = np.where(edges.face[near] < 0, -1, edges.previous[near] ^ 1)
    fan_ends = rows(near, orbits(restrict_successors(turns, near, len(edges.start))))
    edges.next[borders] = fan_ends[np.searchsorted(near, borders ^ 1)]

    # Loose edges that meet at a vertex are linked round it, in no particular order.
    wires = borders[edges.face[borders ^ 1] < 0]
    wires = wires[np.argsort(edges.start[wires], kind="stable")]
    firsts = np.flatnonzero(run_starts(edges.start[wires]))
    following = np.roll(wires, -1)
    following[firsts - 1] = np.roll(wires[firsts], 1)
    edges.next[wires ^ 1] = following
    edges.previous[edges.next[borders]] = borders
