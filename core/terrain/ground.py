"""Land of any layout, as cover and water see it: a height at each point, and a map to draw them on."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, indices, offsets, ragged, rows, stable_argsort, sum_by
from ..mesh import Mesh
from ..mesh.normals import MeshGeometry
from ..vectors import dot, length, unit, width
from .drainage import FlowGraph, Grid, MeshGraph
from .heightfield import Heightfield, fill_voids, resample
from .lattice import Lattice

_MAP_CELLS = 512
"""The most that a map has along a side."""
_ROUTING_CELLS = 400
"""The same for the grid on which a heightfield's water is routed."""
_SMALLEST, _LARGEST = 4000, 32_000
"""Land of another size is drawn as a scale model of land that is this many metres wide."""
_PLANET = 12_000
_UP = np.array([0, 0, 1], np.float32)


@dataclass(frozen=True)
class Globe:
    """The ball from which a planet's heights are measured."""

    centre: tuple[float, ...]
    radius: float

    @classmethod
    def fitting(cls, points: Floats) -> "Globe":
        """For (n, 3) points that lie all round it."""
        centre = points.mean(axis=0)
        return cls(tuple(centre.tolist()), float(length(points - centre).mean()))


@dataclass(frozen=True, eq=False)
class Network:
    """The nodes that water is routed between. Each is the lowest of the points that it stands for."""

    graph: FlowGraph
    points: Ints
    """(nodes,)"""
    border: Flags
    """(nodes,) where the land ends."""
    owners: Ints
    """(points,) the node that stands for each."""


def metre_of(size: float, is_round: bool) -> float:
    """The length that stands for a metre in nature, on land of this width."""
    return size / (_PLANET if is_round else min(max(size, _SMALLEST), _LARGEST))


class Ground(ABC):
    """A map is a (rows, columns) grid over the land: its plan, or a planet's latitudes and longitudes."""

    heights: Floats
    """(points,)"""
    size: float
    """The longer side, or a planet's diameter."""
    spacing: float
    """The usual distance between neighbours."""
    map_shape: tuple[int, int]
    globe: Globe | None = None

    @staticmethod
    def of(mesh: Mesh, globe: Globe | None = None) -> "Ground":
        """The quickest kind that suits the mesh."""
        land = None if globe else Heightfield.of_grid(mesh)
        if land:
            return GridGround(land, mesh.positions[[0, -1]].mean(axis=0))
        return MeshGround(mesh, globe)

    @property
    def metre(self) -> float:
        """The length that stands for a metre in nature."""
        return metre_of(self.size, bool(self.globe))

    @abstractmethod
    def network(self) -> Network:
        """What its water flows along."""

    @abstractmethod
    def slopes(self) -> Floats:
        """(points,) from 0 where it is level to 1 where it is upright."""

    @abstractmethod
    def neighbours(self, points: Ints) -> tuple[Ints, Ints]:
        """For each neighbour of these (n,) points: the (pairs,) index of its owner among them, and itself."""

    @abstractmethod
    def plan(self, points: Ints) -> Floats:
        """(n, 3) where these (n,) points would be at height zero."""

    @abstractmethod
    def to_map(self, values: Floats) -> Floats:
        """A map of (points,) values."""

    @abstractmethod
    def from_map(self, grid: Floats) -> Floats:
        """(points,) the values of a map of any resolution."""

    def ups(self, points: Ints) -> Floats:
        """(n, 3) the unit vectors along which these (n,) points rise."""
        if self.globe:
            return unit(self.plan(points) - np.array(self.globe.centre, np.float32))
        return np.tile(_UP, (len(points), 1))


class GridGround(Ground):
    """A heightfield, whose (3,) middle is in this place."""

    def __init__(self, land: Heightfield, middle: Floats | float = 0.0) -> None:
        self.land, self.heights, self.size = land, land.heights.ravel(), max(land.size)
        self.spacing = max(land.spacing)
        self._corner = ((middle - np.array([*land.size, 0]) / 2) * (1, 1, 0)).astype(np.float32)
        down, across = (side - 1 for side in land.heights.shape)
        stride = -(-max(down, across) // _MAP_CELLS)
        self.map_shape = -(-down // stride) + 1, -(-across // stride) + 1

    def network(self) -> Network:
        heights, (east, north) = self.land.heights, self.land.spacing
        stride = -(-(max(heights.shape) - 1) // _ROUTING_CELLS)
        row, column = (indices(side) for side in heights.shape)
        points = row[::stride, None] * len(column) + column[::stride]
        for y, x in np.ndindex(stride, stride):
            other = np.minimum(row[::stride, None] + y, row[-1]) * len(column)
            other = other + np.minimum(column[::stride] + x, column[-1])
            points = np.where(heights.take(other) < heights.take(points), other, points)
        border = np.ones(points.shape, bool)
        border[1:-1, 1:-1] = False
        owners = row[:, None] // stride * points.shape[1] + column // stride
        graph = Grid(points.shape, (east * stride, north * stride), wraps=False)
        return Network(graph, points.ravel(), border.ravel(), owners.ravel())

    def slopes(self) -> Floats:
        return replace(self.land, masks={}).mask("slope").ravel()

    def neighbours(self, points: Ints) -> tuple[Ints, Ints]:
        down, across = self.land.heights.shape
        north, east = np.array([[-1, 1, 0, 0], [0, 0, -1, 1]], np.int32)[..., None]
        row, column = np.divmod(points, across)
        found = (row + north).clip(0, down - 1) * across + (column + east).clip(0, across - 1)
        return np.tile(np.arange(len(points)), 4), found.ravel()

    def plan(self, points: Ints) -> Floats:
        row, column = np.divmod(points, self.land.heights.shape[1])
        steps = np.stack([column, row, 0 * row]).astype(np.float32).T
        return steps * np.array([*self.land.spacing, 0], np.float32) + self._corner

    def to_map(self, values: Floats) -> Floats:
        return resample(values.reshape(self.land.heights.shape), self.map_shape)

    def from_map(self, grid: Floats) -> Floats:
        return resample(grid, self.land.heights.shape).ravel()


class MeshGround(Ground):
    """Any mesh, which is level land unless it has a globe."""

    def __init__(self, mesh: Mesh, globe: Globe | None = None) -> None:
        self.mesh, self.globe, count = mesh, globe, len(mesh.positions)
        if globe:
            outward = mesh.positions - np.array(globe.centre, np.float32)
            self.heights, self.size = length(outward) - np.float32(globe.radius), 2 * globe.radius or 1.0
            self._plan = np.array(globe.centre, np.float32) + unit(outward) * np.float32(globe.radius)
            x, y, z = outward.T
            self._places = np.arctan2(y, x) / (2 * np.pi) + 0.5, np.arctan2(z, np.hypot(x, y)) / np.pi + 0.5
            sides, area = np.array([0.5, 1]) * np.pi * self.size, np.pi * self.size**2
        else:
            self.heights, self._plan = mesh.positions[:, 2].copy(), mesh.positions * (1 - _UP)
            self.size = width(self._plan) or 1.0
            x, y, _ = mesh.positions.T
            sides = np.maximum([np.ptp(y), np.ptp(x)], 1e-3 * self.size)
            self._places, area = ((x - x.min()) / sides[1], (y - y.min()) / sides[0]), sides.prod()
        self.spacing = float(np.sqrt(area / count))
        down, across = np.ceil(sides / max(1.5 * self.spacing, sides.max() / _MAP_CELLS)).astype(int).tolist()
        self.map_shape = down + 1, across + 1

    @cached_property
    def _edges(self) -> Ints:
        return self.mesh.edges[self.mesh.edge_face_counts > 0]

    def network(self) -> Network:
        mesh, (a, b) = self.mesh, self._edges.T
        lengths = length(rows(self._plan, a) - rows(self._plan, b)).clip(1e-3 * self.spacing)
        shares = (MeshGeometry(mesh, self._plan).areas / mesh.face_sizes).astype(np.float32)
        areas = sum_by(mesh.corner_verts, shares.take(mesh.corner_faces), len(self.heights))
        border = flags(mesh.edges[mesh.edge_face_counts == 1], len(areas)) | (areas == 0)
        return Network(
            MeshGraph(self._edges, lengths, areas), indices(len(areas)), border, indices(len(areas))
        )

    def slopes(self) -> Floats:
        mesh, count = self.mesh, len(self.heights)
        normals = unit(sum_by(mesh.corner_verts, MeshGeometry(mesh, mesh.positions).flat_normals, count))
        return np.arccos(np.abs(dot(normals, self.ups(np.arange(count)))).clip(0, 1)) * np.float32(2 / np.pi)

    @cached_property
    def _adjacency(self) -> tuple[Ints, Ints]:
        ends = self._edges.ravel()
        starts = offsets(np.bincount(ends, minlength=len(self.heights)))
        return starts, ends.take(stable_argsort(ends) ^ 1)

    def neighbours(self, points: Ints) -> tuple[Ints, Ints]:
        starts, others = self._adjacency
        owners, places = ragged(starts[points], starts[points + 1] - starts[points])
        return owners, others.take(places)

    def plan(self, points: Ints) -> Floats:
        return rows(self._plan, points)

    @cached_property
    def _samples(self) -> tuple[Ints, Floats]:
        """The (points,) nearest sample of a map to each point, and a map of how many points each has."""
        nearest = _over_map(self.map_shape).nearest(*self._places).astype(np.intp)
        counts = np.bincount(nearest, minlength=self.map_shape[0] * self.map_shape[1])
        return nearest, counts.astype(np.float32).reshape(self.map_shape)

    def to_map(self, values: Floats) -> Floats:
        nearest, counts = self._samples
        sums = sum_by(nearest, values, counts.size).reshape(counts.shape)
        return fill_voids(sums / counts.clip(1), counts == 0)

    def from_map(self, grid: Floats) -> Floats:
        return _over_map(grid.shape).bilinear(*self._places, grid)[0]


def _over_map(shape: tuple[int, ...]) -> Lattice:
    """The samples of a map, from 0 to 1 each way."""
    return Lattice(np.zeros(2), 1 / np.subtract(shape[::-1], 1), (shape[0], shape[1]))
