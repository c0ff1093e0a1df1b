"""The other meshes that a mesh may share borders with, as a head does with a body."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Floats, Ints, groups, indices, rows
from ..hashing import fingerprint
from ..space import Placement
from ..space.boxes import near_any
from ..vectors import transformed
from .borders import border_segments, overlaps, segment_boxes
from .mesh import Mesh
from .seams import Seams, find_seams, rounding_tolerance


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
    def seams(self) -> Seams:
        return find_seams(self.mesh)

    @cached_property
    def border_corners(self) -> Ints:
        """(borders,) the corners whose sides are open once it is welded."""
        mesh, seams = self.mesh, self.seams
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
    def boxes(self) -> Floats:
        """(2, 3, borders) the low and high corners of the borders' bounding boxes."""
        return segment_boxes(self.borders, 0)

    def borders_within(self, low: Floats, high: Floats) -> Ints:
        """(n,) those whose bounding boxes meet the one with these (3,) corners."""
        lows, highs = self.boxes
        return np.flatnonzero(((highs >= low[:, None]) & (lows <= high[:, None])).all(axis=0))


@dataclass(frozen=True, eq=False)
class Surroundings:
    """Where a mesh stands among its neighbours."""

    to_world: Floats = field(default_factory=lambda: np.eye(4))
    neighbours: tuple[Neighbour, ...] = ()
    own: Neighbour | None = None
    """The mesh itself, as those know it."""

    def seams_of(self, mesh: Mesh) -> Seams:
        """As `find_seams`, which the neighbours may have run on the same faces already."""
        parts = "positions", "face_offsets", "corner_verts", "edges", "corner_edges"
        if self.own and all(np.array_equal(getattr(mesh, n), getattr(self.own.mesh, n)) for n in parts):
            return self.own.seams
        return find_seams(mesh)

    def shared_borders(self, mesh: Mesh) -> Iterator[tuple[Neighbour, Ints, Ints, float]]:
        """For a welded mesh: each neighbour that it meets, and where.

        That is (n,) edges of the mesh, the (n,) `borders` that they lie along, and how far rounding can
        have parted them.
        """
        edges, segments = border_segments(mesh)
        if not (len(edges) and self.neighbours):
            return
        segments = transformed(segments, self.to_world)
        boxes = segment_boxes(segments, gap := rounding_tolerance(segments.reshape(-1, 3)))
        box = boxes[0].min(axis=1), boxes[1].max(axis=1)
        near = [(neighbour, neighbour.borders_within(*box)) for neighbour in self.neighbours]
        owners = np.repeat(indices(len(near)), [len(some) for _, some in near])
        theirs = np.concatenate([neighbour.boxes.take(some, axis=2) for neighbour, some in near], axis=2)
        if not len(close := near_any(theirs, boxes)):
            return
        owners, borders = owners.take(close), np.concatenate([some for _, some in near]).take(close)
        theirs = np.concatenate(
            [rows(self.neighbours[owners[run[0]]].borders, borders.take(run)) for run in groups(owners)]
        )
        own, others = overlaps(segments, theirs, gap)
        owners, others = owners.take(others), borders.take(others)
        for pairs in groups(owners):
            neighbour = self.neighbours[owners[pairs[0]]]
            yield neighbour, edges.take(own[pairs]), others[pairs], max(gap, neighbour.gap)
