"""Meshes whose answers are known."""

from dataclasses import replace
from itertools import combinations, pairwise, product

import numpy as np

from facetry.core.mesh import Attribute, Mesh, Weights
from facetry.core.mesh.transfer import transfer_layers


def faces_of(mesh):
    return [mesh.corner_verts[a:b].tolist() for a, b in pairwise(mesh.face_offsets)]


def cube(size=1.0, at=(0, 0, 0)):
    points = np.array(list(product((-size, size), repeat=3))) + at
    return Mesh.from_faces(
        points, [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
    )


def icosphere(halvings=1):
    golden = (1 + 5**0.5) / 2
    points = [np.roll([0, a, b * golden], k) for a in (-1, 1) for b in (-1, 1) for k in range(3)]
    faces = [
        list(face) if np.linalg.det([points[v] for v in face]) > 0 else list(face[::-1])
        for face in combinations(range(12), 3)
        if all(np.linalg.norm(points[a] - points[b]) < 2.1 for a, b in combinations(face, 2))
    ]
    mesh = Mesh.from_faces(points, faces)
    for _ in range(halvings):
        corners, middles = mesh.corner_verts.reshape(-1, 3).T, mesh.corner_edges.reshape(-1, 3).T
        (a, b, c), (ab, bc, ca) = corners, middles + len(mesh.positions)
        points = mesh.positions / np.linalg.norm(mesh.positions, axis=1, keepdims=True)
        faces = np.concatenate(
            [np.stack(f, 1) for f in [(a, ab, ca), (ab, b, bc), (ca, bc, c), (ab, bc, ca)]]
        )
        mesh = Mesh.from_faces(np.concatenate([points, points[mesh.edges].mean(axis=1)]), faces)
    return replace(mesh, positions=mesh.positions / np.linalg.norm(mesh.positions, axis=1, keepdims=True))


def lathe(profile, sides=8, closed=False):
    """(radius, height) pairs from the bottom up, turned about Z. An open profile gets n-gon caps."""
    turns = 2 * np.pi * np.arange(sides) / sides
    points = [(r * np.cos(t), r * np.sin(t), z) for r, z in profile for t in turns]
    at = np.arange(len(points)).reshape(-1, sides)
    faces = [
        [low[i], low[(i + 1) % sides], high[(i + 1) % sides], high[i]]
        for low, high in pairwise([*at, at[0]] if closed else at)
        for i in range(sides)
    ]
    return Mesh.from_faces(points, faces if closed else [*faces, at[0][::-1], at[-1]])


def cylinder(sides=8, height=1.0):
    return lathe([(1, -height), (1, height)], sides)


def cone(sides=16):
    turns = 2 * np.pi * np.arange(sides) / sides
    points = [*zip(np.cos(turns), np.sin(turns), np.zeros(sides), strict=True), (0, 0, 2)]
    return Mesh.from_faces(points, [*([i, (i + 1) % sides, sides] for i in range(sides)), range(sides)[::-1]])


def torus(tube=0.4, sides=10, tube_sides=6):
    turns = 2 * np.pi * np.arange(tube_sides) / tube_sides
    return lathe([(1 + tube * np.cos(t), tube * np.sin(t)) for t in turns], sides, closed=True)


def grid(columns=3, rows=3):
    y, x = np.indices((rows + 1, columns + 1))
    at = np.arange(x.size).reshape(x.shape)
    faces = np.stack([at[:-1, :-1], at[:-1, 1:], at[1:, 1:], at[1:, :-1]], -1).reshape(-1, 4)
    return Mesh.from_faces(np.stack([x, y, 0 * x], -1).reshape(-1, 3), faces)


def joined(*meshes):
    starts = np.cumsum([0] + [len(mesh.positions) for mesh in meshes])
    faces = [
        [v + s for v in face] for mesh, s in zip(meshes, starts, strict=False) for face in faces_of(mesh)
    ]
    return Mesh.from_faces(np.concatenate([mesh.positions for mesh in meshes]), faces)


def soup(mesh):
    """Every face on its own vertices, as an importer leaves a flat-shaded model."""
    faces = [range(a, b) for a, b in pairwise(mesh.face_offsets)]
    split = Mesh.from_faces(mesh.positions[mesh.corner_verts], faces)
    return transfer_layers(mesh, split, {"POINT": mesh.corner_verts, "EDGE": mesh.corner_edges})


def flat(mesh):
    return mesh.with_attributes(
        {"sharp_face": Attribute("FACE", "BOOLEAN", np.ones(mesh.count("FACE"), bool))}
    )


def with_normals(mesh, normals, domain="POINT"):
    return mesh.with_attributes({"custom_normal": Attribute(domain, "FLOAT_VECTOR", np.float32(normals))})


def with_weights(mesh, **columns):
    table = np.float32(list(columns.values()))
    groups, vertices = np.nonzero(table)
    return replace(
        mesh, weights=Weights(tuple(columns), np.int32(vertices), np.int32(groups), table[groups, vertices])
    )


def jittered(mesh, seed, amount=0.05):
    noise = np.random.default_rng(seed).normal(0, amount, mesh.positions.shape)
    return replace(mesh, positions=np.float32(mesh.positions + noise))


def tangle(seed, vertices=9, faces=12):
    """Faces on random vertices, some of them in one place: non-manifold, degenerate, anything."""
    random = np.random.default_rng(seed)
    chosen = {}
    for size in random.choice([3, 3, 4, 5], faces):
        face = random.choice(vertices, size, replace=False)
        chosen[frozenset(face)] = face
    return Mesh.from_faces(random.integers(0, 3, (vertices + 1, 3)), list(chosen.values()))


def with_faces(mesh, faces, points=()):
    return Mesh.from_faces([*mesh.positions, *points], faces)


def holed(mesh, *missing):
    return with_faces(mesh, [face for number, face in enumerate(faces_of(mesh)) if number not in missing])


def flipped(mesh, *turned):
    """With none named, every face."""
    faces = faces_of(mesh)
    return with_faces(
        mesh, [face[::-1] if n in turned or not turned else face for n, face in enumerate(faces)]
    )


def merged(mesh):
    """With one vertex in each place, as the STL importer leaves a model."""
    points, numbers = np.unique(mesh.positions, axis=0, return_inverse=True)
    return Mesh.from_faces(points, [numbers.ravel()[face] for face in faces_of(mesh)])


def moebius(steps=9):
    turns = 2 * np.pi * np.arange(steps) / steps
    points = [
        ((2 + w * np.cos(t / 2)) * np.cos(t), (2 + w * np.cos(t / 2)) * np.sin(t), w * np.sin(t / 2))
        for t in turns
        for w in (-0.5, 0.5)
    ]
    faces = [[2 * i, 2 * i + 1, 2 * i + 3, 2 * i + 2] for i in range(steps - 1)]
    return Mesh.from_faces(points, [*faces, [2 * steps - 2, 2 * steps - 1, 0, 1]])
