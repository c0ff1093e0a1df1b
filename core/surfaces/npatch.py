"""N-patches: each face becomes a cubic patch through its own vertices, shaped by their normals.

They are the curved PN triangles of Vlachos, Peters, Boyd and Mitchell (2001), and their counterpart for
quads.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints, blend, flags, rows
from ..errors import SettingError
from ..jobs import Job, finish, portion
from ..limits import DEFAULT_LIMIT, check_size
from ..mesh.layers import NORMALS, Attribute
from ..mesh.mesh import Mesh
from ..mesh.neighbours import Surroundings
from ..mesh.normals import MeshGeometry
from ..mesh.patterns import pattern
from ..mesh.subdivision import EdgeBatch, FaceBatch, Subdivision, check_subdivision
from ..settings.surfaces import NPatchSettings
from ..space import Placement
from ..vectors import dot, length, reciprocal, scaled, transformed, unit
from .bend_limits import clear_of_mirrors
from .bezier import bernstein
from .control_nets import ControlNets, control_nets
from .detail import rates_for, round_rates, segments_for_camera, segments_for_tolerance, tolerance_for
from .patch_errors import PatchErrors
from .patch_rates import edge_rates, rates_for_budget, rates_within
from .pn_nets import boundary_points, normal_basis, position_basis
from .row_patterns import row_pattern
from .sound_rates import sound_rates
from .tube_crossings import uncrossed_rates

_WORTHWHILE = 1 / 2
"""Automatic detail gives up a regular grid only for a result that is this much of its size, or less."""
_COARSEST = 1 / 14
"""It cuts an arc of over 33° however small, so that a barrel in a large scene is rounded too."""
_ATTEMPTS, _FULL = 4, 0.99
"""A budget is spent afresh up to this many times, while mending leaves less than this much of it used."""
_LEAST_BYTES_A_TRIANGLE = 36
_BORDER_TOLERANCE = 1 / 400
"""The automatic tolerance of an edge that two objects share, as a fraction of its length."""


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
    rates = yield from portion(_rates(nets, settings, placement, limit), 0.3, 0.35)
    rates[mesh.edge_face_counts == 0] = 1
    if not uniform:
        check_subdivision(mesh, rates, limit, settings.remedy)
    cut = pattern if settings.detail == "CAMERA" else row_pattern
    subdivision = Subdivision(mesh, rates, cut)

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

    result = yield from portion(subdivision.build(surface), 0.35, 0.8)

    # A twig that passes through itself gives up cuts until it does not. Seams and shared borders keep theirs.
    while (spans := nets.edge_curves.crooked_spans) is not None:
        is_fixed = flags(np.concatenate([nets.shared_borders, *nets.edge_curves.twins[:2]]), len(rates))
        rates = yield from portion(uncrossed_rates(subdivision, result, spans, is_fixed), 0.8, 0.8)
        if np.array_equal(rates, subdivision.rates):
            break
        subdivision = Subdivision(mesh, rates, cut)
        result = yield from portion(subdivision.build(surface), 0.8, 0.8)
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
    if settings and settings.detail == "BUDGET":
        check_budget(settings.triangles, mesh.triangle_count)
    return finish(npatch_job(mesh, settings or NPatchSettings(), placement or Placement(), limit))


def check_budget(budget: int, least: int) -> None:
    if budget < least:
        raise SettingError(
            f"N-Patch only adds triangles, and there are {least:,} already: raise Triangles, or use Simplify"
        )


def check_budget_size(settings: NPatchSettings, limit: float) -> None:
    """Refuse a budget that could never be stored, before any time goes into spending it."""
    count = settings.triangles
    check_size(count * _LEAST_BYTES_A_TRIANGLE, limit, f"{count:,} triangles", settings.remedy)


def patch_errors(nets: ControlNets, settings: NPatchSettings, placement: Placement) -> PatchErrors:
    """The patches in the world. A border that is shared gets a rate that its other object finds too."""
    curves = transformed(nets.rest_curves, placement.to_world)
    fixed, shared = np.zeros(len(curves), np.int32), rows(curves, nets.shared_borders)
    if settings.detail == "AUTO":  # The other object may be uniform.
        rates = np.full(len(shared), settings.segments)
    elif settings.tolerance:
        rates = rates_for(settings, segments_for_tolerance(shared, settings.tolerance / 2))
    else:
        rates = rates_for(settings, _segments_by_shape(shared, _BORDER_TOLERANCE))
    fixed[nets.edge_curves.leaders[nets.shared_borders]] = rates
    return PatchErrors.of(nets.mesh, curves, nets.edge_curves.leaders, fixed)


def _segments_by_shape(curves: Floats, fraction: float) -> Floats:
    """(n,) the segments that keep (n, 4, 3) curves within this fraction of their own lengths."""
    return segments_for_tolerance(curves, fraction) * np.sqrt(reciprocal(length(curves[:, 3] - curves[:, 0])))


def _rates(nets: ControlNets, settings: NPatchSettings, placement: Placement, limit: float) -> Job[Ints]:
    """(edges,) the segments on each. Edges that lie on each other get the same."""
    mesh, leaders, most = nets.mesh, nets.edge_curves.leaders, settings.max_segments
    uniform = np.full(len(leaders), settings.segments, np.int32)
    is_auto = settings.detail == "AUTO"
    # A shape key can curve what is flat at rest.
    if settings.detail == "UNIFORM" or (is_auto and (settings.segments == 1 or len(mesh.shape_keys) > 1)):
        return uniform
    if settings.detail == "CAMERA":
        curves = transformed(nets.rest_curves, placement.to_world)
        required = segments_for_camera(curves, placement.camera, settings.edge_pixels)
        return rates_for(settings, required)[leaders]
    patches = patch_errors(nets, settings, placement)
    if settings.detail == "BUDGET":
        check_budget_size(settings, limit)
        return (yield from _spent(nets, patches, settings))
    tolerance = tolerance_for(settings, transformed(mesh.positions, placement.to_world))
    most = settings.segments if is_auto else most
    worthwhile = _WORTHWHILE * mesh.triangle_count * most**2 if is_auto else np.inf
    if patches.triangles(rates := edge_rates(patches, tolerance, most)) <= worthwhile:
        check_subdivision(mesh, rates[leaders], limit, settings.remedy)
        least = round_rates(_segments_by_shape(nets.rest_curves, _COARSEST), most) if is_auto else 1
        rates = yield from portion(rates_within(patches, tolerance, most, least), 0, 0.8)
    if patches.triangles(rates) > worthwhile:
        return uniform
    return (yield from portion(sound_rates(nets, rates[leaders], patches.fixed > 0, most), 0.8, 1))


def _spent(nets: ControlNets, patches: PatchErrors, settings: NPatchSettings) -> Job[Ints]:
    """(edges,) the rates for a budget. What cannot be spent on one edge without harm goes to the others."""
    leaders, budget = nets.edge_curves.leaders, settings.triangles
    for attempt in range(_ATTEMPTS):
        start, stop = 1 - 0.3**attempt, 1 - 0.3 ** (attempt + 1)
        search = rates_for_budget(patches, budget, settings.max_segments)
        wanted = (yield from portion(search, start, stop))[leaders]
        rates = yield from portion(sound_rates(nets, wanted, patches.fixed > 0, 1), stop, stop)
        if np.array_equal(rates, wanted) or patches.triangles(np.pad(rates, (0, 1))) >= _FULL * budget:
            break
        patches = replace(patches, fixed=np.where(rates < wanted, 1, patches.fixed))
    return rates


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
