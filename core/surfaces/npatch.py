"""N-patches: each face becomes a cubic patch through its own vertices, shaped by their normals.

They are the curved PN triangles of Vlachos, Peters, Boyd and Mitchell (2001), and their counterpart for
quads.
"""

import numpy as np

from ..arrays import Floats, Ints, blend, blocks, indices, max_by, rows
from ..jobs import Job, finish, portion
from ..limits import DEFAULT_LIMIT
from ..mesh.layers import NORMALS, Attribute
from ..mesh.mesh import Mesh
from ..mesh.neighbours import Surroundings
from ..mesh.normals import MeshGeometry
from ..mesh.subdivision import EdgeBatch, FaceBatch, Subdivision, check_subdivision
from ..settings.surfaces import NPatchSettings
from ..space import Placement
from ..vectors import cross, dot, scaled, transformed, unit
from .bend_limits import clear_of_mirrors
from .bezier import bernstein
from .control_nets import control_nets
from .detail import (
    rates_for,
    segments_for_camera,
    segments_for_patches,
    segments_for_tolerance,
    tolerance_for,
)
from .pn_nets import CURVATURE_STENCILS, boundary_points, normal_basis, position_basis


def npatch_job(
    mesh: Mesh,
    settings: NPatchSettings,
    placement: Placement,
    limit: float,
    surroundings: Surroundings | None = None,
) -> Job[Mesh]:
    """`npatch`, as a job. The borders that it shares with its `surroundings` stay closed."""
    mesh.check_finite()
    if not mesh.count("FACE"):
        return mesh
    uniform = settings.detail == "UNIFORM"
    if uniform:
        check_subdivision(mesh, np.full(len(mesh.edges), settings.segments), limit, settings.remedy)

    nets = yield from portion(control_nets(mesh, settings, placement, surroundings or Surroundings()), 0, 0.3)
    mesh = nets.mesh

    # Rates belong to edges too, so there are no T-junctions.
    rates = _rates(mesh, nets.rest_curves, nets.edge_curves.twins, settings, placement)
    if not uniform:
        check_subdivision(mesh, rates, limit, settings.remedy)
    subdivision = Subdivision(mesh, rates)

    def surface(positions: Floats) -> Floats:
        curves = nets.curves(positions)
        points = subdivision.at_vertices(
            positions,
            lambda batch: blend(bernstein(3, batch.weights[:, 1]), rows(curves, batch.edges)),
            lambda batch: blend(
                position_basis(batch.pattern.inner_weights), boundary_points(mesh, curves, batch.corners)
            ),
        )
        return clear_of_mirrors(subdivision, points, placement.mirrors)

    result = yield from portion(subdivision.build(surface), 0.35, 0.85)
    yield 0.85
    curved_to = nets.rest_normals if settings.normals == "QUADRATIC" else None
    shading = _shading(subdivision, nets.rest, rows(nets.normals.shading, nets.old_corners), curved_to)
    return result.with_attributes({NORMALS: shading})


def npatch(
    mesh: Mesh,
    settings: NPatchSettings | None = None,
    placement: Placement | None = None,
    limit: float = DEFAULT_LIMIT,
) -> Mesh:
    """A rounder mesh through the same vertices, with every layer carried and with custom normals.

    `limit` is the largest result allowed, in bytes.
    """
    return finish(npatch_job(mesh, settings or NPatchSettings(), placement or Placement(), limit))


def _rates(
    mesh: Mesh, curves: Floats, twins: tuple[Ints, Ints, Ints], settings: NPatchSettings, placement: Placement
) -> Ints:
    if settings.detail == "UNIFORM":
        rates = np.full(len(curves), settings.segments, np.int32)
    else:
        curves = transformed(curves, placement.to_world)
        if settings.detail == "CAMERA":
            required = segments_for_camera(curves, placement.camera, settings.edge_pixels)
        else:
            tolerance = tolerance_for(settings, transformed(mesh.positions, placement.to_world))
            required = np.maximum(
                segments_for_tolerance(curves, tolerance), _interior_rates(mesh, curves, tolerance)
            )
        edges, leaders, _ = twins
        np.maximum.at(required, leaders, required[edges])
        required[edges] = required[leaders]
        rates = rates_for(settings, required)
    rates[mesh.edge_face_counts == 0] = 1
    return rates


def _interior_rates(mesh: Mesh, curves: Floats, tolerance: float) -> Floats:
    """(edges,) the segments that keep the insides of the patches beside each edge within tolerance."""
    required = np.zeros(mesh.count("CORNER"))
    for sides, stencils in CURVATURE_STENCILS.items():
        corners = mesh.face_offsets[:-1][mesh.face_sizes == sides, None] + indices(sides)
        for block in blocks(len(corners), 32):
            ring = boundary_points(mesh, curves, corners[block])
            leaving = ring[:, 1::3] - ring[:, 0::3]
            arriving = np.roll(ring[:, 2::3], 1, axis=1) - ring[:, 0::3]
            required[corners[block]] = segments_for_patches(
                ring, unit(cross(leaving, arriving)), stencils, tolerance
            )
    return max_by(mesh.corner_edges, required, len(curves))


def _shading(
    subdivision: Subdivision, shape: MeshGeometry, normals: Floats, curved_to: Floats | None
) -> Attribute:
    """The result's normals: on its vertices if no two corners at a vertex differ, else on its corners.

    They blend the (corners, 3) `normals`. Given those that shaped the surface, they follow its S-bends too.
    """
    mesh, quadratic = subdivision.parent, curved_to is not None
    normals[dot(normals, normals) == 0] = 0, 0, 1
    ring = normals[:, None]
    if curved_to is not None:
        # A side's middle normal is its ends' mean, mirrored in the plane that bisects it.
        along, mean = shape.directions, normals + rows(normals, mesh.next_corners)
        leans = dot(curved_to + rows(curved_to, mesh.next_corners), along)
        ring = np.stack([normals, unit(mean - scaled(along, 2 * leans))], axis=1)

    ring = np.ascontiguousarray(ring)  # Or each batch would copy all of it.

    def mixed(weights: Floats, corners: Ints) -> Floats:
        basis = normal_basis(weights) if quadratic else weights
        return unit(blend(basis, rows(ring, corners).reshape(len(corners), -1, 3)).astype(np.float32))

    at_vertices = np.tile(np.array([0, 0, 1], np.float32), (len(mesh.positions), 1))
    at_vertices[mesh.corner_verts] = normals
    if not np.array_equal(rows(at_vertices, mesh.corner_verts), normals):
        values = subdivision.at_corners(normals, lambda batch: mixed(batch.pattern.weights, batch.corners))
        return Attribute("CORNER", "FLOAT_VECTOR", values)

    def along_edges(batch: EdgeBatch) -> Floats:
        corners = mesh.edge_corners[0].take(batch.edges)
        ends = np.stack([corners, mesh.next_corners.take(corners)], axis=1)
        weights = np.pad(batch.weights, ((0, 0), (0, 1)))  # As the first side of a triangle.
        values = mixed(weights, np.pad(ends, ((0, 0), (0, 1))))
        return np.where(mesh.runs_forward.take(corners)[:, None, None], values, values[:, ::-1])

    def inside_faces(batch: FaceBatch) -> Floats:
        return mixed(batch.pattern.inner_weights, batch.corners)

    return Attribute(
        "POINT", "FLOAT_VECTOR", subdivision.at_vertices(unit(at_vertices), along_edges, inside_faces)
    )
