"""Telling the wall of a hollow from a part that is only inside out."""

import numpy as np

from ..arrays import Flags, Floats, Ints, rows, sum_by
from ..mesh import Attribute, Mesh, sample_surface
from ..mesh.health.measures import Measures
from ..mesh.normals import MeshGeometry
from ..space.triangles import Triangles
from ..space.winding import axis_crossings
from ..vectors import dot, reciprocal

FRONT = ".facetry front"
"""On each face, the way that it pointed before it was repaired."""
_SAMPLES_A_SHELL, _MOST_SAMPLES = 400, 100_000
_LINING, _MOSTLY = 0.2, 0.7
"""A shell with the first share of a solid's volume lines it, if the second share of it is inside."""


def with_fronts(mesh: Mesh) -> Mesh:
    """The mesh with its `FRONT` layer."""
    normals = MeshGeometry(mesh, mesh.positions).face_normals.astype(np.float32)
    return mesh.with_attributes({FRONT: Attribute("FACE", "FLOAT_VECTOR", normals)})


def wrongly_turned(mesh: Mesh, shells: Ints, is_closed: Flags) -> Flags:
    """(faces,) those of the cavities that Repair turned outwards, from (faces,) shells and (shells,) flags.

    Repair leaves a cavity only if it is clear of everything. But cavities can cross each other, and the inner
    wall of a hollowed figure comes out through its ears.
    """
    shape, count = MeshGeometry(mesh, mesh.positions), len(is_closed)
    volumes = sum_by(shells, Measures.of(mesh).volumes, count)
    is_turned = (
        sum_by(shells, shape.areas * dot(shape.face_normals, mesh.attributes[FRONT].values), count) < 0
    )
    doubtful, hosts = is_closed & (volumes > 0) & is_turned, is_closed & (volumes > 0) & ~is_turned
    if not (doubtful.any() and hosts.any()):
        return np.zeros(len(shells), bool)

    density: Floats = (doubtful * reciprocal(sum_by(shells, shape.areas, count))).take(shells)
    wanted = min(_SAMPLES_A_SHELL * int(doubtful.sum()), _MOST_SAMPLES)
    samples = sample_surface(mesh, wanted, density=Attribute("FACE", "FLOAT", density))
    faces, owners = np.flatnonzero(hosts.take(shells)), shells.take(samples.face)
    walls = Triangles(mesh.positions, rows(mesh.corner_verts.reshape(-1, 3), faces))
    crossings = axis_crossings(walls, samples.position, samples.normal)
    rays, round_them, pairs = crossings.by_shell(shells.take(faces))
    host_volumes = np.zeros(wanted)
    np.maximum.at(
        host_volumes, rays, volumes.take(round_them) * (sum_by(pairs, crossings.signs, len(rays)) != 0)
    )

    totals, inside = np.bincount(owners, minlength=count), sum_by(owners, 1.0 * (host_volumes > 0), count)
    is_lining = (inside > _MOSTLY * totals) & (
        volumes * inside > _LINING * sum_by(owners, host_volumes, count)
    )
    return ((totals > 0) & ((inside == totals) | is_lining)).take(shells)
