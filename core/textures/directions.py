"""Directions to displace along that vary slowly through space, whatever the surface does.

Moving each point along its own normal turns a part inside out once the relief is deeper than the part is
thick. A move that is a gentle function of position cannot, since it takes near points nearly the same way.
"""

from itertools import product

import numpy as np

from ..arrays import Floats, Ints, blocks, sum_by
from ..mesh import Mesh, sample_surface
from ..mesh.normals import MeshGeometry
from ..vectors import dot, reciprocal, scaled, width

_SAMPLES_A_CELL, _MOST_SAMPLES = 60, 200_000
_MOST_CELLS = 1 << 16
"""Along a side, which keeps a cell's number within 64 bits."""
_THROUGH_THIN_PARTS = np.array([0.48, 0.58, 0.66])
"""Both sides of a thin part move towards this. No wall that is built on the axes lies along it."""
_CELL_CORNERS = np.array(list(product((0, 1), repeat=3)))
_STRIDES = np.array([1 << 40, 1 << 20, 1])


def smooth_directions(mesh: Mesh, points: Floats, reach: float) -> Floats:
    """(n, 3) at (n, 3) points on the mesh: the mean of its normals within about `reach`.

    That is the normal itself where the surface is flat. Where the normals cancel, as a plate's two sides do,
    their covariance takes over, and the plate bends as a whole.
    """
    area = float(MeshGeometry(mesh, mesh.positions).areas.sum(dtype=np.float64))
    if not area:
        return np.zeros_like(points)
    cell = max(reach, np.sqrt(_SAMPLES_A_CELL * area / _MOST_SAMPLES), width(mesh.positions) / _MOST_CELLS)
    samples = sample_surface(mesh, int(_SAMPLES_A_CELL * (area / cell**2 + 1)))
    origin, normals = mesh.positions.min(axis=0) - 1.5 * cell, samples.normal
    moments = np.column_stack(
        [np.ones(len(normals)), normals, scaled(normals, normals @ _THROUGH_THIN_PARTS)]
    )

    # Each node of a sparse grid sums the eight cells round it.
    cells, owners = np.unique(_cell_keys((samples.position - origin) / cell), return_inverse=True)
    nodes, around = np.unique((cells[:, None] + _CELL_CORNERS @ _STRIDES).ravel(), return_inverse=True)
    sums = sum_by(around, sum_by(owners, moments, len(cells)).repeat(8, axis=0), len(nodes))
    means, products = sums[:, 1:4] / sums[:, :1], sums[:, 4:] / sums[:, :1]
    at_nodes = means + products - scaled(means, dot(means, _THROUGH_THIN_PARTS))
    table = np.pad(np.column_stack([at_nodes, np.ones(len(nodes))]), ((0, 1), (0, 0))).astype(np.float32)

    directions = np.empty_like(points)
    for block in blocks(len(points), 8):
        places = (points[block] - origin) / np.float32(cell)
        cells, owners = np.unique(_cell_keys(places), return_inverse=True)
        wanted = cells[:, None] + _CELL_CORNERS @ _STRIDES
        found = np.searchsorted(nodes, wanted)
        corners = table.T[:, np.where(nodes.take(found, mode="clip") == wanted, found, len(nodes)).T]
        mixed = np.ascontiguousarray(corners).take(owners, axis=2)  # (4, 8, points)
        for fractions in np.ascontiguousarray((places - np.floor(places)).T, np.float32):
            low, high = np.split(mixed, 2, axis=1)
            mixed = low + (high - low) * fractions
        directions[block] = (mixed[:3, 0] * reciprocal(mixed[3, 0])).T  # Over the nodes that exist.
    return directions


def _cell_keys(places: Floats) -> Ints:
    """(n,) the cell that each of (n, 3) places is in, where a cell is one unit wide."""
    return dot(np.floor(places).astype(np.int64), _STRIDES)
