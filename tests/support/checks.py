"""Measurements, made without the code that they judge."""

from collections import Counter
from itertools import pairwise

import numpy as np

from .shapes import faces_of


def assert_valid(mesh):
    """What Blender's own validator would ask."""
    assert mesh.positions.dtype == np.float32
    assert {a.dtype for a in (mesh.face_offsets, mesh.corner_verts, mesh.edges, mesh.corner_edges)} == {
        np.dtype(np.int32)
    }
    assert np.isfinite(mesh.positions).all()
    edges = [frozenset(edge) for edge in mesh.edges.tolist()]
    assert len(set(edges)) == len(edges) and all(len(edge) == 2 for edge in edges)
    faces = faces_of(mesh)
    assert all(len(set(face)) == len(face) >= 3 for face in faces)
    sides = [frozenset(side) for face in faces for side in zip(face, face[1:] + face[:1], strict=True)]
    assert sides == [edges[edge] for edge in mesh.corner_edges]
    for layer in mesh.attributes.values():
        assert len(layer.values) == mesh.count(layer.domain)
        assert layer.values.dtype.kind != "f" or np.isfinite(layer.values).all()
    assert all(key.shape == mesh.positions.shape for key in mesh.shape_keys.values())


def open_edges(mesh):
    return int((np.bincount(mesh.corner_edges) == 1).sum())


def cracks(mesh):
    """Sides that no side runs back along, going by position alone."""
    places = np.unique(np.round(mesh.positions, 5) + 0.0, axis=0, return_inverse=True)[1].ravel()
    faces = [places[face].tolist() for face in faces_of(mesh)]
    sides = Counter(side for face in faces for side in zip(face, face[1:] + face[:1], strict=True))
    return sum(abs(count - sides[b, a]) for (a, b), count in list(sides.items()))


def fan_triangles(mesh):
    """(triangles, 3, 3)"""
    fans = [(face[0], b, c) for face in faces_of(mesh) for b, c in pairwise(face[1:])]
    return mesh.positions[np.array(fans)].astype(float)


def area_vectors(mesh):
    a, b, c = fan_triangles(mesh).transpose(1, 0, 2)
    return np.cross(b - a, c - a) / 2


def area(mesh):
    return np.linalg.norm(area_vectors(mesh), axis=1).sum()


def volume(mesh):
    return np.linalg.det(fan_triangles(mesh)).sum() / 6


def radii(points):
    return np.linalg.norm(points, axis=1)


def farthest(points, others):
    """The greatest distance from one of the points to the nearest of the others."""
    return max(radii(others - point).min() for point in points)


def distance_to(mesh, points):
    """From each point to the mesh, for points that lie near it."""
    a, b, c = fan_triangles(mesh).transpose(1, 0, 2)
    normals = area_vectors(mesh) / radii(area_vectors(mesh))[:, None]
    found = []
    for p in points:
        over = np.ones(len(a), bool)
        nearest = np.inf
        for start, stop in (a, b), (b, c), (c, a):
            side, reach = stop - start, p - start
            over &= (np.cross(side, reach) * normals).sum(axis=1) >= 0
            along = np.clip((reach * side).sum(axis=1) / (side * side).sum(axis=1), 0, 1)
            nearest = min(nearest, radii(reach - along[:, None] * side).min())
        found.append(np.abs(((p - a) * normals).sum(axis=1))[over].min(initial=nearest))
    return np.array(found)


def crosses(first, second, depth):
    """(pairs,) whether a side of either (3, 3) triangle goes through the other, by this much all round."""
    return _pierces(first, second, depth) | _pierces(second, first, depth)


def _pierces(first, second, depth):
    normals = np.cross(second[:, 1] - second[:, 0], second[:, 2] - second[:, 0])
    least, found = depth * np.linalg.norm(normals, axis=1), False
    for start, stop in zip(first.swapaxes(0, 1), np.roll(first, 1, 1).swapaxes(0, 1), strict=True):
        heights = np.array([((end - second[:, 0]) * normals).sum(axis=1) for end in (start, stop)])
        across = np.cross((stop - start)[:, None], np.roll(second, 1, 1) - second)
        turns, room = ((second - start[:, None]) * across).sum(axis=2), depth * np.linalg.norm(across, axis=2)
        is_within = (turns > room).all(axis=1) | (turns < -room).all(axis=1)
        found |= is_within & (heights.min(axis=0) < -least) & (heights.max(axis=0) > least)
    return found
