"""A stream through a box: from a grid of velocities, and steered round obstacles as potential flow."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from ..arrays import Flags, Floats, flags, indices, planar, rows
from ..errors import InputError
from ..graphs import components
from ..jobs import Job, portion
from ..solvers import conjugate_gradients
from ..space.segments import intersect_segments
from ..space.triangles import Triangles
from ..vectors import cross, length, scaled, transformed, unit

_CELLS = 60_000
_MARGINS = np.array([2.4, 1.7, 1.7])
"""A domain's size beside that of what it holds: along the stream, and across."""


@dataclass(frozen=True, eq=False)
class Domain:
    """The box that a flow fills."""

    matrix: Floats
    """(4, 4) from the cube between -1 and 1."""
    inlet: float = 1.0
    """The fraction of a wall's width through which tracers enter."""

    def __post_init__(self) -> None:
        if not np.linalg.cond(self.matrix[:3, :3]) < 1e6:
            raise InputError("The domain is flat: give it a size along all three axes")

    @classmethod
    def enclosing(cls, points: Floats, wind: tuple[float, ...]) -> "Domain":
        """A box along the wind, round (n, 3) points and with room for the flow to pass them."""
        along = unit(np.array(wind if any(wind) else (1.0, 0, 0), float))
        across = unit(cross(np.eye(3)[2 if abs(along[2]) < 0.9 else 0], along))
        axes = np.stack([along, across, cross(along, across)], axis=1)
        low, high = (points @ axes).min(axis=0), (points @ axes).max(axis=0)
        widest = (high - low).max() or 2.0
        matrix = np.eye(4)
        matrix[:3, :3] = axes * _MARGINS * np.maximum(high - low, widest * np.array([1, 0.4, 0.4])) / 2
        matrix[:3, 3] = axes @ (low + high) / 2
        return cls(matrix, 1.15 / _MARGINS[1])

    @cached_property
    def axes(self) -> Floats:
        """(3, 3) a unit vector in each row."""
        return unit(self.matrix[:3, :3].T)

    @cached_property
    def sides(self) -> Floats:
        """(3,) its length along each axis, in scene units."""
        return 2 * length(self.matrix[:3, :3].T)

    def local(self, points: Floats) -> Floats:
        """(n, 3) points of the scene, in the space where the box runs from -1 to 1."""
        return planar(transformed(points, np.linalg.inv(self.matrix)))

    def exit_fractions(self, starts: Floats, stops: Floats) -> Floats:
        """(n,) the fraction along each segment with (n, 3) ends at which it leaves the box, or 1."""
        a, b = self.local(starts), self.local(stops)
        beyond, outward = np.abs(b) - 1, np.sign(b) * (b - a)
        lost = np.divide(beyond, outward, out=np.zeros_like(a), where=(beyond > 0) & (outward > 0))
        return np.maximum(1 - lost.max(axis=1), 0)


@dataclass(frozen=True, eq=False)
class VelocityGrid:
    """A velocity field, sampled on a regular grid over a domain."""

    domain: Domain
    values: Floats
    """(x, y, z, 3) along the domain's axes, from corner to corner."""

    def __post_init__(self) -> None:
        shape = self.values.shape
        if len(shape) != 4 or shape[3] != 3 or min(shape) < 2:
            raise InputError(f"A velocity grid has the shape (x, y, z, 3), two or more each way, not {shape}")
        if not np.isfinite(self.values).all():
            raise InputError("The velocity grid has NaN or infinite values: replace them")

    @cached_property
    def _table(self) -> Floats:
        return planar((self.values.reshape(-1, 3) @ self.domain.axes).astype(np.float32))

    def at(self, points: Floats) -> Floats:
        """(n, 3) the velocity in the scene's space at (n, 3) points, by trilinear interpolation."""
        counts = np.array(self.values.shape[:3])
        places = ((self.domain.local(points).clip(-1, 1) + 1) * ((counts - 1) / 2)).astype(np.float32)
        cells = np.minimum(places.astype(np.int32), counts - 2)
        fractions, strides = (
            (places - cells).astype(np.float32),
            np.array([counts[1] * counts[2], counts[2], 1]),
        )
        firsts = cells @ strides
        values = [rows(self._table, firsts + strides @ corner) for corner in product((0, 1), repeat=3)]
        for axis in 2, 1, 0:
            values = [
                a + scaled(b - a, fractions[:, axis]) for a, b in zip(values[::2], values[1::2], strict=True)
            ]
        return values[0]


def potential_flow(
    domain: Domain,
    obstacles: Triangles,
    stream: Callable[[Floats], Floats],
    velocities: Floats | None = None,
    cells: int = _CELLS,
) -> Job[VelocityGrid]:
    """The velocity to add to a stream so that it goes round the obstacles, and has no divergence.

    `stream` gives (n, 3) velocities at (n, 3) points, and `velocities` are the (vertices, 3) obstacles' own.
    Neighbouring nodes of a lattice are linked unless a triangle cuts the link. On the cut links the stream
    moves as the obstacle does, and a pressure projection carries the rest of that flux round. The pressure
    fades away outside the domain.
    """
    counts = np.maximum(np.rint(domain.sides * (cells / domain.sides.prod()) ** (1 / 3)), 4).astype(int)
    spacing = domain.sides / (counts - 1)
    lattice = np.meshgrid(*((np.arange(-1, n + 1) * 2 / (n - 1) - 1) + 1e-4 for n in counts), indexing="ij")
    nodes = transformed(np.stack(lattice, axis=-1), domain.matrix)
    cuts, stopped = [], []
    for axis in range(3):
        starts, stops = _ends(nodes, axis)
        hits = intersect_segments(obstacles, starts.reshape(-1, 3), stops.reshape(-1, 3)).nearest()
        cuts.append(flags(hits.segments, starts[..., 0].size).reshape(starts.shape[:3]))
        flux = np.zeros(starts.shape[:3], np.float32)
        flux[cuts[-1]] = -stream(((starts + stops) / 2)[cuts[-1]].astype(np.float32)) @ domain.axes[axis]
        if velocities is not None:
            a, b, c = rows(velocities @ domain.axes[axis], rows(obstacles.verts, hits.triangles)).T
            u, v, _ = hits.coordinates_at(hits.fractions).T
            flux[cuts[-1]] += a + u * (b - a) + v * (c - a)
        stopped.append(flux)
        yield 0.05 * (axis + 1)
    conductance = [(~cut / gap).astype(np.float32) for cut, gap in zip(cuts, spacing, strict=True)]
    for axis, links in enumerate(
        conductance
    ):  # Beyond the walls, pressure falls as the square of the distance.
        np.moveaxis(links, axis, 0)[[0, -1]] *= 4 / (counts[axis] + 4)

    def gradient(pressure: Floats) -> list[Floats]:
        padded = np.pad(pressure, 1)
        return [np.subtract(*_ends(padded, axis)) * conductance[axis] for axis in range(3)]

    def outflow(fluxes: list[Floats]) -> Floats:
        x, y, z = (np.diff(flux, axis=axis) / float(spacing[axis]) for axis, flux in enumerate(fluxes))
        return x + y + z

    is_outside = _is_outside(cuts, nodes.shape[:3])  # Inside an obstacle that swells, there is no solution.
    pressure = yield from portion(
        conjugate_gradients(lambda guess: outflow(gradient(guess)), -outflow(stopped) * is_outside), 0.15, 1
    )
    totals, link_counts = np.zeros((2, *counts, 3), np.float32)
    for axis, flux in enumerate(gradient(pressure)):
        for sums, values in (totals, flux), (link_counts, ~cuts[axis] * np.float32(1)):
            sums[..., axis] = np.delete(values, 0, axis) + np.delete(values, -1, axis)
    known = (link_counts > 0) & is_outside[..., None]
    return VelocityGrid(domain, _extrapolated(totals / np.maximum(link_counts, 1), known))


def _is_outside(cuts: list[Flags], shape: tuple[int, ...]) -> Flags:
    """Whether each node is linked to the layer round the lattice."""
    numbers = np.pad(1 + indices(math.prod(n - 2 for n in shape)).reshape([n - 2 for n in shape]), 1)
    a, b = np.concatenate([np.stack(_ends(numbers, axis))[:, ~cut] for axis, cut in enumerate(cuts)], axis=1)
    return (components(a, b, numbers.max() + 1)[1:] == 0).reshape([n - 2 for n in shape])


def _extrapolated(values: Floats, known: Flags) -> Floats:
    """The stream carried a little way into the obstacles, or it would seem to drag along them."""
    for _ in range(2):
        values = values * known
        total, count = (
            sum(np.roll(grid, step, axis) for axis in range(3) for step in (1, -1))
            for grid in (values, known * 1)
        )
        values, known = np.where(known, values, total / np.maximum(count, 1)), known | (count > 0)
    return values


def _ends(padded: Floats, axis: int) -> tuple[Floats, Floats]:
    """The values at the two ends of each link along one axis, of a lattice with a layer round it."""
    low, high = ([end if other == axis else np.s_[1:-1] for other in range(3)] for end in np.s_[:-1, 1:])
    return padded[tuple(low)], padded[tuple(high)]
