"""Bezier cages in which other than four patches meet."""

from dataclasses import replace

import numpy as np

from facetry.core.mesh import Mesh
from facetry.core.surfaces import bezier, cage_from_nets


def patches_on(mesh, degree=3):
    """A flat patch on each face. A triangle's has a collapsed side."""
    order = [0, 3, 1, 2] if mesh.uniform_size == 4 else [0, 0, 1, 2]
    corners = mesh.positions[mesh.corner_verts.reshape(-1, mesh.uniform_size)[:, order]].reshape(-1, 2, 2, 3)
    return cage_from_nets(list(bezier.elevate(bezier.elevate(corners, degree - 1, -3), degree - 1, -2)))


def star(valence, height, kept=None):
    spokes = np.exp(2j * np.pi * np.arange(valence) / valence)
    plan = np.concatenate([[0], spokes, 0.8 * (spokes + np.roll(spokes, -1))])
    quads = [[0, 1 + n, 1 + valence + n, 1 + (n + 1) % valence] for n in range(kept or valence)]
    cage = patches_on(Mesh.from_faces(np.stack([plan.real, plan.imag, 0 * plan.real], axis=1), quads))
    x, y, _ = cage.positions.T
    return replace(cage, positions=np.float32(np.stack([x, y, height(x, y)], axis=1)))


def ell():
    """Three cubes in an L, whose corners have three, four and five faces."""
    plan = [(0, 0), (1, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2), (0, 1)]
    tops = [[0, 1, 4, 7], [1, 2, 3, 4], [7, 4, 5, 6]]
    walls = [[n, (n + 1) % 8, (n + 1) % 8 + 8, n + 8] for n in range(8)]
    faces = [*(top[::-1] for top in tops), *np.add(tops, 8).tolist(), *walls]
    return Mesh.from_faces([(x, y, z) for z in (0, 1) for x, y in plan], faces)
