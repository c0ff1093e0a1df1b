"""The area and volume that each face accounts for."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Flags, Floats, blocks, flags, indices
from ...tolerances import FLOAT32_STEP
from ...vectors import dot, length
from ..mesh import Mesh
from ..normals import MeshGeometry


@dataclass(frozen=True, eq=False)
class Measures:
    """The sizes of a mesh's faces, and which faces and edges have none."""

    areas: Floats
    """(faces,) in the mesh's units."""
    world_area: float
    """Of all the faces."""
    middle: Floats
    """(3,) a point among the vertices."""
    volumes: Floats
    """(faces,) the signed volume of the cone from `middle` to each.

    A closed shell's add up to its own.
    """
    degenerate: Flags
    """(faces,) those with no area, at rest and in every shape key."""
    collapsed: Flags
    """(edges,) those with no length, likewise."""

    @classmethod
    def of(cls, mesh: Mesh, to_world: Floats | None = None) -> "Measures":
        """Measure a mesh. A (4, 4) `to_world` is for `world_area` alone."""
        rest = _measure(mesh, mesh.positions, to_world)
        degenerate, collapsed = rest.degenerate, rest.collapsed
        for key in mesh.shape_keys.values():
            if degenerate.any() or collapsed.any():
                posed = _measure(mesh, key, None)
                degenerate, collapsed = degenerate & posed.degenerate, collapsed & posed.collapsed
        return replace(rest, degenerate=degenerate, collapsed=collapsed)


def _measure(mesh: Mesh, positions: Floats, to_world: Floats | None) -> Measures:
    count = mesh.count("FACE")
    areas, volumes, degenerate, short = np.empty(count), np.empty(count), np.empty(count, bool), []
    some = positions[:: max(1, len(positions) // 100)]
    middle = np.median(some, axis=0) if len(some) else np.zeros(3)
    linear = np.eye(3) if to_world is None else to_world[:3, :3]
    cofactors = np.cross(linear[[1, 2, 0]], linear[[2, 0, 1]])  # What a matrix does to area vectors.
    world_area = 0.0
    for faces in blocks(count, 8):
        part = MeshGeometry(mesh.face_range(faces), positions)
        vectors = part.area_vectors.astype(np.float64)
        centres = part.mesh.over_faces(np.add, part.corner_points - middle)
        areas[faces] = length(vectors)
        world_area += float((areas[faces] if to_world is None else length((cofactors @ vectors.T).T)).sum())
        volumes[faces] = dot(vectors, centres) / (3 * part.mesh.face_sizes)
        degenerate[faces] = ~part.has_area
        short.append(part.mesh.corner_edges[part.side_lengths <= FLOAT32_STEP * length(part.corner_points)])
    collapsed = flags(np.concatenate(short) if short else indices(0), len(mesh.edges))
    return Measures(areas, world_area, middle, volumes, degenerate, collapsed)
