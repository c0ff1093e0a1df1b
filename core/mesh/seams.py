"""Split seams: borders that lie on each other because an importer split the vertices."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import (
    Flags,
    Floats,
    Ints,
    first_equal,
    flags,
    indices,
    pair_keys,
    planar,
    renumber,
    rows,
    run_starts,
    stable_argsort,
)
from ..graphs import components, restrict_successors
from ..space.coincidence import coincident
from ..tolerances import FLOAT32_STEP, FOLDED, SEAM_GAP
from ..vectors import cross, dot, extent, length, unit
from .layers import NORMALS, SHARP_EDGE, SHARP_FACE, Attribute
from .mesh import Mesh
from .normals import MeshGeometry
from .transfer import merge_edges, transfer_layers

_CREASE = np.cos(np.radians(40))
"""The cosine of a bend that is seen as a crease."""
_WEIGHT_STEPS = 9_600
"""Weights are compared in this many steps, on which halves, thirds, fifths and the like fall exactly."""


@dataclass(frozen=True, eq=False)
class Seams:
    """Border sides that coincide with another side.

    Each is given by its corner, whose number survives welding.
    """

    sides: Ints
    """(n,)"""
    partners: Ints
    """(n,) the side that each lies on."""
    opposed: Flags
    """(n,) whether the two run in opposite directions, as they do in a consistently wound surface."""
    joined: Flags
    """(n,) whether the two are halves of one edge, rather than parts that only touch."""
    tolerance: float
    """The widest gap that was bridged, in the mesh's units."""

    def opposite_corners(self, mesh: Mesh) -> Ints:
        """(corners,) the opposite corners with every seam closed, or -1 where the winding disagrees."""
        opposite = np.where(
            mesh.corner_verts.take(mesh.opposite_corners) != mesh.corner_verts, mesh.opposite_corners, -1
        )
        closing = self.joined & self.opposed
        a, b = self.sides[closing], self.partners[closing]
        opposite[a], opposite[b] = b, a
        return opposite


def weld(mesh: Mesh, reach: float | None = None) -> Mesh:
    """Close the split seams, across gaps up to `reach`. The default allows only for rounding.

    Only borders are joined, so shells that overlap stay apart. So do vertices whose weights,
    shape keys or attributes differ.
    """
    return close_seams(mesh, find_seams(mesh, reach))


def weld_keeping_creases(mesh: Mesh, seams: Seams) -> Mesh:
    """As `close_seams`. Where only the split made an edge look sharp, that is marked."""
    closed = close_seams(mesh, seams)
    if closed is mesh or NORMALS in mesh.attributes:
        return closed
    sides = np.stack([seams.sides, seams.partners])[:, seams.joined]
    faces, normals = mesh.corner_faces.take(sides), MeshGeometry(mesh, mesh.positions).face_normals
    is_bent = (dot(*rows(normals, faces)) < _CREASE) & ~mesh.flagged(SHARP_FACE, "FACE").take(faces[0])
    is_sharp = closed.flagged(SHARP_EDGE, "EDGE") | flags(
        closed.corner_edges.take(sides[0, is_bent]), len(closed.edges)
    )
    return (
        closed.with_attributes({SHARP_EDGE: Attribute("EDGE", "BOOLEAN", is_sharp)})
        if is_bent.any()
        else closed
    )


def find_seams(mesh: Mesh, tolerance: float | None = None, *, on_inner_edges: bool = False) -> Seams:
    """The borders that lie on each other, within a distance that by default allows only for rounding.

    `on_inner_edges` also finds the borders that stand on an edge between two faces, as fins do.
    """
    counts = mesh.edge_face_counts
    borders = np.flatnonzero(rows(counts == 1, mesh.corner_edges)).astype(np.int32)
    if not len(borders):
        return Seams(borders, borders, np.zeros(0, bool), np.zeros(0, bool), 0.0)
    tolerance = seam_gap(mesh) if tolerance is None else tolerance
    position_ids = indices(len(mesh.positions))
    compared = position_ids.copy() if on_inner_edges else border_vertices(mesh)
    position_ids[compared] = rows(compared, coincident(rows(mesh.positions, compared), tolerance))

    # One side stands for each edge between shared positions. Inner edges come first, to lead bundles.
    shared = rows(np.bincount(position_ids) > 1, position_ids)
    inner = np.flatnonzero((counts > 1) & np.logical_or(*rows(shared, mesh.edges).T))
    sides = np.concatenate([rows(mesh.edge_corners[0], inner), borders]) if len(inner) else borders
    starts, stops = (
        rows(position_ids, rows(mesh.corner_verts, sides)),
        rows(position_ids, rows(mesh.next_verts, sides)),
    )
    bundles, rising = first_equal(pair_keys(starts, stops)), starts < stops
    is_border = (indices(len(sides)) >= len(inner)) & (starts != stops)

    a, b = _pair_up(np.flatnonzero(is_border), bundles, rising)
    apart = ~_folded(mesh, sides[a], sides[b], tolerance)
    a, b = a[apart], b[apart]
    partners = bundles.copy()
    partners[a], partners[b] = a, a
    partners = rows(partners, partners)
    following = np.flatnonzero(is_border & (partners != indices(len(sides))))
    partners = partners[following]
    joined = flags(b, len(sides))[following]
    return Seams(sides[following], sides[partners], rising[following] != rising[partners], joined, tolerance)


def border_vertices(mesh: Mesh) -> Ints:
    """(n,) in order, those at the ends of the edges that have one face."""
    return np.flatnonzero(flags(_border_ends(mesh), len(mesh.positions))).astype(np.int32)


def _border_ends(mesh: Mesh) -> Ints:
    return rows(mesh.edges, np.flatnonzero(mesh.edge_face_counts == 1)).T


def seam_gap(mesh: Mesh) -> float:
    """The default tolerance for seams.

    It stays well below the length of border edges, to spare small parts.
    """
    ends = planar(rows(mesh.positions, _border_ends(mesh).ravel()))
    lengths = length(np.subtract(*np.split(ends, 2)))
    lengths = lengths[lengths > 0]
    return min(rounding_tolerance(ends), float(np.quantile(lengths, 0.05)) / 8) if len(lengths) else 0.0


def rounding_tolerance(points: Floats) -> float:
    """How far apart rounding can leave two copies of one of these (n, 3) points."""
    return max(SEAM_GAP * extent(points), 2 * FLOAT32_STEP * float(np.abs(points).max(initial=0)))


def _pair_up(candidates: Ints, bundles: Ints, rising: Flags) -> tuple[Ints, Ints]:
    """Pairs within each bundle of coincident sides.

    Where shells touch, a bundle holds the sides of several. Files list one shell after another, so
    the first side that runs one way belongs with the first that runs back, and so on.
    """
    keys = 2 * bundles[candidates].astype(np.int64) + rising[candidates]
    order = stable_argsort(keys)
    ordered = candidates[order]
    firsts = np.flatnonzero(run_starts(keys[order] >> 1))
    sizes = np.diff(firsts, append=len(ordered))
    bundle = np.repeat(indices(len(firsts)), sizes)
    even = (2 * np.bincount(bundle, rising[ordered], len(firsts)) == sizes) | (sizes == 2)
    half = (sizes // 2)[bundle]
    lower = np.flatnonzero(even[bundle] & (indices(len(ordered)) - firsts[bundle] < half))
    return ordered[lower], ordered[lower + half[lower]]


def _folded(mesh: Mesh, a: Ints, b: Ints, tolerance: float) -> Flags:
    """Whether the faces of two coincident sides lie on each other, as a two-sided card's do."""
    if not len(a):
        return np.zeros(0, bool)
    faces = np.flatnonzero(flags(mesh.corner_faces.take([a, b]), mesh.count("FACE")))
    part, corners = mesh.faces_at(faces)
    sides = restrict_successors(np.stack([a, b]), corners, mesh.count("CORNER"))
    shape, faces = MeshGeometry(part, mesh.positions), part.corner_faces.take(sides)
    inward = cross(rows(shape.face_normals, faces), unit(rows(shape.sides, sides)))
    is_folded = dot(*inward) > np.cos(FOLDED)
    # Faces with no area have no direction, so they are known by being in one place.
    if len(flat := np.flatnonzero(~shape.has_area.take(faces[0]))):
        first, second = rows(part.over_faces(np.add, shape.corner_points), faces[:, flat])
        is_folded[flat] |= length(first - second) <= tolerance
    return is_folded


def close_seams(mesh: Mesh, seams: Seams) -> Mesh:
    """Merge the vertices at the ends of joined sides."""
    sides, partners, opposed = (x[seams.joined] for x in (seams.sides, seams.partners, seams.opposed))
    if not len(sides):
        return mesh
    ends = np.stack([mesh.corner_verts, mesh.next_verts])
    others = np.where(opposed, ends[::-1, partners], ends[:, partners])
    return merge_vertices(mesh, ends[:, sides].ravel(), others.ravel(), seams.tolerance)


def merge_vertices(mesh: Mesh, a: Ints, b: Ints, tolerance: float) -> Mesh:
    """Merge each of the (n,) vertices `a` with its `b`, wherever that loses nothing.

    Corners keep their numbers.
    """
    if (normals := mesh.custom_normals()) is not None:
        mesh = mesh.with_attributes({NORMALS: Attribute("CORNER", "FLOAT_VECTOR", normals)})
    for name, layer in mesh.attributes.items():  # Colours that differ can be kept, on the corners.
        if (
            layer.domain == "POINT"
            and layer.kind.endswith("_COLOR")
            and (layer.values[a] != layer.values[b]).any()
        ):
            mesh = mesh.with_attributes(
                {name: Attribute("CORNER", layer.kind, rows(layer.values, mesh.corner_verts))}
            )
    is_same = _same_data(mesh, a, b, tolerance)
    leaders = components(a[is_same], b[is_same], len(mesh.positions))

    # Merging two vertices of one face or edge would collapse it.
    at_corners, at_ends = leaders.take(mesh.corner_verts), leaders.take(mesh.edges)
    pinched = flags(at_corners[mesh.repeated_corners(at_corners)], len(leaders))
    pinched[at_ends[at_ends[:, 0] == at_ends[:, 1], 0]] = True
    numbers, kept = renumber(np.where(pinched.take(leaders), indices(len(leaders)), leaders))

    merged = replace(
        mesh,
        positions=rows(mesh.positions, kept),
        corner_verts=numbers.take(mesh.corner_verts),
        edges=numbers.take(mesh.edges),
    )
    return merge_edges(transfer_layers(mesh, merged, {"POINT": kept}))


def _same_data(mesh: Mesh, a: Ints, b: Ints, tolerance: float) -> Flags:
    """Whether the vertices `a` and `b` carry the same data."""
    layers = [layer.values for layer in mesh.attributes.values() if layer.domain == "POINT"]
    is_same = np.ones(len(a), bool)
    weights = replace(mesh.weights, values=np.round(mesh.weights.values * _WEIGHT_STEPS))
    for values in [*layers, weights.signatures(len(mesh.positions))]:
        is_same &= (rows(values, a) == rows(values, b)).reshape(len(a), -1).all(axis=1)
    gaps = rows(mesh.positions, a) - rows(mesh.positions, b)
    for key in mesh.shape_keys.values():
        parting = rows(key, a) - rows(key, b) - gaps
        is_same &= dot(parting, parting) <= min(tolerance, SEAM_GAP * extent(key)) ** 2
    return is_same
