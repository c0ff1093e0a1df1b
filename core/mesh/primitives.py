"""Meshes to start from."""

import numpy as np

from .mesh import Mesh


def icosahedron(radius: float) -> Mesh:
    turns = 2 * np.pi * np.arange(10) / 10
    belt = np.stack([2 * np.cos(turns), 2 * np.sin(turns), (-1.0) ** np.arange(10)], axis=1) / np.sqrt(5)
    faces = [
        face for i in range(10) for face in ([i, (i + 1) % 10, (i + 2) % 10], [i, (i + 2) % 10, 10 + i % 2])
    ]
    return Mesh.from_faces(
        radius * np.array([*belt, (0, 0, 1), (0, 0, -1)]),
        [f[::-1] if n % 4 > 1 else f for n, f in enumerate(faces)],
    )
