"""Replacing some of a model's triangles with the pieces that are left of them."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import (
    Floats,
    Ints,
    flags,
    indices,
    offsets,
    ragged,
)
from ..mesh import Mesh
from ..mesh.edges import find_edges
from ..mesh.transfer import transfer_layers
from ..scene import Model
from .contours import on_sides


@dataclass(frozen=True, eq=False)
class Cut:
    """Some of a model's triangles, and what is left of each."""

    model: Model
    triangles: Ints
    patterns: Ints
    """(triangles,) the one that each is cut to."""
    points: Floats
    """(points, 2) barycentric coordinates."""
    owners: Ints
    """(points,) the pattern of each."""
    pieces: Ints
    """(pieces, 3) points."""

    @classmethod
    def none(cls, model: Model) -> "Cut":
        """One that changes nothing."""
        return cls(model, indices(0), indices(0), np.zeros((0, 2)), indices(0), np.zeros((0, 3), np.intp))

    def without(self, triangles: Ints) -> "Cut":
        """With nothing left of these (n,) other triangles."""
        empty = np.full(len(triangles), max(self.patterns.max(initial=0), self.owners.max(initial=0)) + 1)
        return replace(
            self, triangles=np.append(self.triangles, triangles), patterns=np.append(self.patterns, empty)
        )

    @property
    def added(self) -> int:
        """How many triangles it adds to the scene."""
        counts = np.bincount(self.owners[self.pieces[:, 0]], minlength=self.patterns.max(initial=0) + 1)
        return int(counts.take(self.patterns).sum()) * len(self.model.matrices)

    def applied(self) -> tuple[Model, Ints]:
        """The model as it is cut, and the (triangles,) old one that each of its own lies in."""
        model, mesh = self.model, self.model.mesh
        if not len(self.triangles):
            return model, indices(len(model.corners))
        # The other triangles of a face that is cut get a pattern that is the whole triangle.
        is_gone = flags(model.faces.take(self.triangles), mesh.count("FACE"))
        triangles, whole = np.flatnonzero(is_gone.take(model.faces)), self.patterns.max() + 1
        patterns = np.full(len(triangles), whole)
        patterns[np.searchsorted(triangles, self.triangles)] = self.patterns
        points, owners = np.vstack([self.points, np.eye(3)[:, 1:]]), np.append(self.owners, [whole] * 3)
        pieces = np.vstack([self.pieces, len(self.points) + indices(3)])

        def copies(labels: Ints) -> tuple[Ints, Ints]:
            """For each triangle, all the items that have its pattern: the triangle's number, and the item."""
            starts = offsets(np.bincount(labels, minlength=whole + 1))
            holders, places = ragged(starts.take(patterns), np.diff(starts).take(patterns))
            return holders, np.argsort(labels, kind="stable").take(places)

        holders, point = copies(owners)
        corners = mesh.positions.astype(float)[mesh.corner_verts[model.corners[triangles[holders]]]]
        places = corners[:, 0] + np.einsum("nk,nkd->nd", points[point], corners[:, 1:] - corners[:, :1])
        piece_holders, piece = copies(owners[pieces[:, 0]])
        keys, pieces = holders * len(points) + point, pieces[piece]
        verts = np.searchsorted(keys, piece_holders[:, None] * len(points) + pieces).astype(np.int32)
        sources, starts = triangles.take(piece_holders), 3 * indices(len(verts) + 1)
        edges, corner_edges = find_edges(starts, verts.ravel(), np.zeros((0, 2), np.int32))
        # A side that lies along an old edge keeps its marks.
        ends = on_sides(points)[pieces]
        at, corner, side = np.nonzero(ends & np.roll(ends, -1, axis=1))
        old_edges = np.full(len(edges), -1)
        old_edges[corner_edges[3 * at + corner]] = model.triangle_edges[1][sources[at], side]
        old_edges[old_edges >= len(mesh.edges)] = -1

        marks = {name: layer for name, layer in mesh.attributes.items() if layer.domain in ("EDGE", "FACE")}
        bare = replace(mesh, attributes=marks)
        rest = replace(model, mesh=bare).without_faces(is_gone)
        cut = Mesh(places.astype(np.float32), starts, verts.ravel(), edges, corner_edges)
        cut = transfer_layers(bare, cut, {"EDGE": old_edges, "FACE": model.faces.take(sources)})
        new_corners = rest.mesh.count("CORNER") + indices(verts.size).reshape(-1, 3)
        joined = replace(model, mesh=_joined(rest.mesh, cut), corners=np.vstack([rest.corners, new_corners]))
        return joined, np.append(np.flatnonzero(~is_gone.take(model.faces)), sources)


def _joined(a: Mesh, b: Mesh) -> Mesh:
    """With the attributes of the second, which the first must have too."""
    return Mesh(
        np.concatenate([a.positions, b.positions]),
        np.append(a.face_offsets[:-1], a.count("CORNER") + b.face_offsets),
        np.append(a.corner_verts, len(a.positions) + b.corner_verts),
        np.concatenate([a.edges, len(a.positions) + b.edges]),
        np.append(a.corner_edges, len(a.edges) + b.corner_edges),
        {
            name: layer.with_values(np.concatenate([a.attributes[name].values, layer.values]))
            for name, layer in b.attributes.items()
        },
    )
