"""The normals that a mesh is shown with under its modifiers, which a normal map has to be baked against."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Ints, flags, rows, sum_by
from ..space.placement import MirrorPlane
from ..vectors import scaled, unit
from .layers import NORMALS, SHARP_EDGE, SHARP_FACE, Attribute
from .mesh import Mesh
from .normals import MeshGeometry
from .smoothing import marked_fans, shading_normals


@dataclass(frozen=True)
class NormalWeights:
    """A Weighted Normal modifier."""

    by_area: bool = True
    by_angle: bool = False
    keeps_sharp: bool = False


@dataclass(frozen=True)
class ShadingModifiers:
    """Those that change the normals and leave the faces."""

    mirrors: Sequence[MirrorPlane] = ()
    """The planes at which mirrored halves merge."""
    weights: NormalWeights | None = None

    def applied(self, mesh: Mesh, angle: float | None = None) -> Mesh:
        """The mesh with those normals as its own. `angle` is that of any Smooth by Angle modifier."""
        if not (self.mirrors or self.weights) or not mesh.count("FACE"):
            return mesh
        shape = MeshGeometry(mesh, mesh.positions)
        fans = marked_fans(shape, angle)
        if self.weights:
            labels = fans.labels if self.weights.keeps_sharp else mesh.corner_verts
            weights = shape.corner_angles if self.weights.by_angle else np.ones(len(labels), np.float32)
            if self.weights.by_area:
                weights = weights * (shape.areas / max(shape.areas.max(), 1e-30)).take(mesh.corner_faces)
            totals = sum_by(labels, scaled(shape.flat_normals, weights), int(labels.max()) + 1)
            normals = merged = rows(unit(totals), labels)
        else:
            labels, normals = fans.labels, shading_normals(shape, angle)
            merged = rows(fans.normals(shape), labels)  # Custom normals do not survive a merge.
        for plane in self.mirrors:
            sides = _merging_sides(shape, plane, angle, not self.weights or self.weights.keeps_sharp)
            ends = np.concatenate([sides, mesh.next_corners.take(sides)])
            is_merged = flags(labels.take(ends), int(labels.max()) + 1).take(labels)[:, None]
            merged = np.where(is_merged, unit(merged - np.outer(merged @ plane.normal, plane.normal)), merged)
            normals = np.where(is_merged, merged, normals)
        return mesh.with_attributes(
            {NORMALS: Attribute("CORNER", "FLOAT_VECTOR", normals.astype(np.float32))}
        )


def _merging_sides(shape: MeshGeometry, plane: MirrorPlane, angle: float | None, keeps_sharp: bool) -> Ints:
    """The corners whose edges are shaded smoothly into their mirror images."""
    mesh = shape.mesh
    merges = plane.holds(mesh.positions).take(mesh.edges).all(axis=1) & (mesh.edge_face_counts == 1)
    merges = merges.take(mesh.corner_edges)
    if keeps_sharp:
        merges &= ~mesh.flagged(SHARP_EDGE, "EDGE").take(mesh.corner_edges)
        if angle is None:
            merges &= ~mesh.flagged(SHARP_FACE, "FACE").take(mesh.corner_faces)
        else:
            merges &= np.abs(shape.flat_normals @ plane.normal) <= math.sin(angle / 2)
    return np.flatnonzero(merges)
