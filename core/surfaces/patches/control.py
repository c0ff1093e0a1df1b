"""A cage's data as Bezier nets of one degree, whichever way the cage is read."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints, rows
from ...errors import ShapeError
from ...mesh.mesh import Mesh
from .. import bezier, splines
from .recognition import grids, read_layout


@dataclass(frozen=True, eq=False)
class Control:
    """A cage, and the linear map from values on it to the control nets of its patches."""

    cage: Mesh
    nets: Callable[[Floats], Floats]
    """From (corners, channels) on the cage to (patches, rows, rows, channels), wound as its faces are."""
    corners: Ints
    """(patches, 2, 2) the cage's corner that is nearest to each corner of each patch."""

    @property
    def points(self) -> Floats:
        """(patches, rows, rows, 3) the Bezier nets of the cage's positions."""
        return self.nets(rows(self.cage.positions, self.cage.corner_verts))

    @classmethod
    def of(cls, cage: Mesh, basis: str, ends: splines.Ends = "CLAMPED") -> "Control":
        """Read a cage as Bezier patches if `basis` is BEZIER, and otherwise as a uniform cubic B-spline."""
        return _bezier(cage) if basis == "BEZIER" else _bspline(cage, ends)


def _bezier(given: Mesh) -> Control:
    cage, layout = read_layout(given)
    degree, batches = int(layout.degrees.max()), list(layout.by_degree())

    def wound(found: Floats) -> Floats:
        found[layout.flipped] = found[layout.flipped].swapaxes(1, 2)
        return found

    def nets(values: Floats) -> Floats:
        found = np.empty((len(layout.degrees), degree + 1, degree + 1, values.shape[1]))
        for patches, corners in batches:
            across, along = degree + 1 - np.array(corners.shape[1:])
            found[patches] = bezier.elevate(bezier.elevate(rows(values, corners), across, -3), along, -2)
        return wound(found)

    ends = np.empty((len(layout.degrees), 2, 2), np.int32)
    for patches, corners in batches:
        ends[patches] = corners[:, [0, -1]][:, :, [0, -1]]
    return Control(cage, nets, wound(ends))


def _bspline(given: Mesh, ends: splines.Ends) -> Control:
    cage, parts = grids(given)
    tables = []
    for net, closed in parts:
        if min(size + is_closed for size, is_closed in zip(net.shape, closed, strict=True)) < 4:
            message = "A cubic B-spline needs at least 4 by 4 vertices: subdivide these faces"
            raise ShapeError(message, "FACE", np.unique(cage.corner_faces[net]))
        tables.append(
            [
                splines.spans(size - c, "CLOSED" if c else ends)
                for size, c in zip(net.shape, closed, strict=True)
            ]
        )

    def along(values: Floats, windows: Ints, weights: Floats) -> Floats:
        """The first axis goes to just before the last, as (segments, 4). UVs carry on past a seam."""
        laps, places = np.divmod(windows, len(values) - 1) if windows.min() < 0 else (0 * windows, windows)
        governing = values[places] + np.multiply.outer(laps, values[-1] - values[0])
        return np.einsum("sbk,sk...c->...sbc", weights, governing)

    def nets(values: Floats) -> Floats:
        found = [
            along(along(rows(values, net), *u), *v) for (net, _), (u, v) in zip(parts, tables, strict=True)
        ]
        return np.concatenate([part.swapaxes(1, 2).reshape(-1, 4, 4, values.shape[1]) for part in found])

    nearest = [
        net[u[0][:, None, 1:3, None], v[0][None, :, None, 1:3]].reshape(-1, 2, 2)
        for (net, _), (u, v) in zip(parts, tables, strict=True)
    ]
    return Control(cage, nets, np.concatenate(nearest))
