"""The other meshes that a mesh may share borders with, as a head does with a body."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Floats, Ints, groups, indices, rows
from ..hashing import fingerprint
from ..space import Placement
from ..vectors import transformed, width
from .borders import border_segments, overlaps
from .mesh import Mesh
from .seams import find_seams, rounding_tolerance

_MARGIN = 1e-2
"""By which a bounding box is grown, as a fraction of its size."""


@dataclass(frozen=True, eq=False)
class Neighbour:
    """A mesh as it was before any refinement. One of these serves every mesh that it is near."""

    mesh: Mesh
    placement: Placement = field(default_factory=Placement)
    """Its `to_world` is its whole transform."""
    border_curves: dict[Hashable, Floats] = field(default_factory=dict)
    """What a tool has made of its `borders`, by the tool's settings, for the next mesh that asks."""
    unclaimed: dict[Hashable, Any] = field(default_factory=dict)
    """All that the tool worked out on the way, until this mesh's own turn comes."""

    def is_mesh(self, mesh: Mesh) -> bool:
        """Whether it is this very mesh, with every layer."""
        return mesh.nbytes == self.mesh.nbytes and fingerprint(mesh) == fingerprint(self.mesh)

    def moved(self, to_world: Floats) -> "Neighbour":
        """The same mesh under another (4, 4) transform."""
        other = Neighbour(self.mesh, replace(self.placement, to_world=to_world))
        vars(other)["border_corners"] = self.border_corners
        return other

    @cached_property
    def border_corners(self) -> Ints:
        """(borders,) the corners whose sides are open once it is welded."""
        mesh, seams = self.mesh, find_seams(self.mesh)
        is_open = (mesh.edge_face_counts == 1).take(mesh.corner_edges)
        is_open[seams.sides[seams.joined]] = is_open[seams.partners[seams.joined]] = False
        return np.flatnonzero(is_open)

    @cached_property
    def borders(self) -> Floats:
        """(borders, 2, 3) the ends of those sides, in the world."""
        ends = rows(self.mesh.edges, self.mesh.corner_edges.take(self.border_corners))
        return transformed(rows(self.mesh.positions, ends).astype(np.float64), self.placement.to_world)

    @cached_property
    def gap(self) -> float:
        """How far rounding can have moved its borders."""
        return rounding_tolerance(self.borders.reshape(-1, 3))

    @cached_property
    def _boxes(self) -> tuple[Floats, Floats]:
        """The (3, borders) low and high corners of the borders' bounding boxes."""
        starts, stops = np.ascontiguousarray(self.borders.transpose(1, 2, 0))
        return np.minimum(starts, stops), np.maximum(starts, stops)

    def borders_within(self, low: Floats, high: Floats) -> Ints:
        """(n,) those whose bounding boxes meet the one with these (3,) corners."""
        lows, highs = self._boxes
        return np.flatnonzero(((highs >= low[:, None]) & (lows <= high[:, None])).all(axis=0))


@dataclass(frozen=True, eq=False)
class Surroundings:
    """Where a mesh stands among its neighbours."""

    to_world: Floats = field(default_factory=lambda: np.eye(4))
    neighbours: tuple[Neighbour, ...] = ()
    own: Neighbour | None = None
    """The mesh itself, as those know it."""

    def shared_borders(self, mesh: Mesh) -> Iterator[tuple[Neighbour, Ints, Ints, float]]:
        """For a welded mesh: each neighbour that it meets, and where.

        That is (n,) edges of the mesh, the (n,) `borders` that they lie along, and how far rounding can
        have parted them.
        """
        edges, segments = border_segments(mesh)
        if not (len(edges) and self.neighbours):
            return
        segments = transformed(segments, self.to_world)
        points = segments.reshape(-1, 3)
        gap, margin = rounding_tolerance(points), _MARGIN * width(points)
        box = points.min(axis=0) - margin, points.max(axis=0) + margin
        near = [neighbour.borders_within(*box) for neighbour in self.neighbours]
        theirs = [
            rows(neighbour.borders, some) for neighbour, some in zip(self.neighbours, near, strict=True)
        ]
        own, others = overlaps(segments, np.concatenate(theirs), gap)
        owners = np.repeat(indices(len(near)), list(map(len, near))).take(others)
        others = np.concatenate(near).take(others)
        for pairs in groups(owners):
            neighbour = self.neighbours[owners[pairs[0]]]
            yield neighbour, edges.take(own[pairs]), others[pairs], max(gap, neighbour.gap)
