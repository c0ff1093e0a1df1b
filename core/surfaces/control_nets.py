"""From a mesh to its N-patches: one welded surface, a normal at each corner, and a cubic on each edge."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Floats, Ints, indices, rows
from ..jobs import Job, finish, portion
from ..mesh.borders import mismatch, t_junctions
from ..mesh.layers import NORMALS, SHARP_EDGE, SHARP_FACE, Attribute
from ..mesh.mesh import Mesh
from ..mesh.neighbours import Neighbour, Surroundings
from ..mesh.normals import MeshGeometry
from ..mesh.seams import Seams, close_seams, find_seams
from ..mesh.subdivision import takes_a_grid
from ..mesh.triangulation import triangulate_faces
from ..settings.surfaces import NPatchSettings
from ..space import Placement
from ..vectors import length, transformed
from .collapsed_strips import with_collapsed_strips
from .edge_curves import EdgeCurves
from .patch_normals import PatchNormals

_SAME_CURVE = 5e-4
"""Two curves agree if their control points are this near, as a fraction of their length."""


@dataclass(frozen=True, eq=False)
class ControlNets:
    """A mesh's patches, each given by the curves round it."""

    mesh: Mesh
    """Welded, and cut into triangles and convex quads."""
    rest: MeshGeometry
    old_corners: Ints
    """(corners,) the corner of the given mesh that each of its corners is."""
    normals: PatchNormals
    edge_curves: EdgeCurves
    rest_normals: Floats
    """(corners, 3) those that the patches curve to."""
    rest_curves: Floats
    """(edges, 4, 3)"""
    shared_borders: Ints = field(default_factory=lambda: indices(0))
    """(n,) the edges that a neighbour has too."""

    def curves(self, positions: Floats) -> Floats:
        """(edges, 4, 3). The patches are not linear in their normals, so each shape key is curved afresh."""
        if positions is self.mesh.positions:
            return self.rest_curves
        return self.edge_curves.at(positions, rows(self.normals.at(positions), self.old_corners))


def control_nets(
    mesh: Mesh, settings: NPatchSettings, placement: Placement, surroundings: Surroundings
) -> Job[ControlNets]:
    """The patches of a mesh that has faces. A border that a neighbour would curve otherwise is straight."""
    nets = yield from portion(_take_nets(mesh, settings, placement, surroundings.own), 0, 0.9)
    shared, disputed = _compare_borders(nets, settings, surroundings)
    if len(disputed):
        nets.edge_curves.straighten_at_rest(nets.rest, nets.rest_normals, nets.rest_curves, disputed, shared)
    return replace(nets, shared_borders=shared)


def _take_nets(
    mesh: Mesh, settings: NPatchSettings, placement: Placement, own: Neighbour | None
) -> Job[ControlNets]:
    """As `_lone_nets`. A mesh and its neighbours all need these, and whichever comes first makes them."""
    if own is None or not own.is_mesh(mesh):
        return (yield from _lone_nets(mesh, settings, placement))
    nets = own.unclaimed.pop(settings, None) or (yield from _lone_nets(mesh, settings, placement))
    _note_borders(own, settings, nets)
    return nets


def _lone_nets(mesh: Mesh, settings: NPatchSettings, placement: Placement) -> Job[ControlNets]:
    """The patches that a mesh would have if it stood alone."""
    # Make one surface of whatever an importer split, and give each of its corners a normal.
    seams = find_seams(mesh, on_inner_edges=True)
    yield 0.15
    mesh = close_seams(mesh, seams)
    yield 0.3
    seams = with_collapsed_strips(shape := MeshGeometry(mesh, mesh.positions), seams)
    normals = PatchNormals(shape, seams, settings, placement)
    yield 0.6

    # Triangles and convex quads are patches as they stand. Each edge gets one cubic, which both sides use.
    twins = _twin_edges(mesh, seams)
    to_cut = ~takes_a_grid(normals.rest) & (
        settings.detail not in ("UNIFORM", "AUTO") or settings.segments > 1
    )
    mesh, old_corners = triangulate_faces(_with_patch_shading(mesh, normals), to_cut)
    rest = MeshGeometry(mesh, mesh.positions) if to_cut.any() else normals.rest
    rest_normals = rows(normals.at(mesh.positions), old_corners)
    edge_curves = EdgeCurves(mesh, twins, ~rest.has_area, placement.mirrors, _strengths(mesh, settings))
    edge_curves.follow_outline(normals.mesh, *normals.outline())
    edge_curves.follow_outline(normals.mesh, *normals.rims())

    # A T-junction's vertex stays where it is, on the long edge's chord. So only straight edges meet there.
    edge_curves.straighten(t_junctions(mesh, seams.tolerance))
    curves = edge_curves.at_rest(rest, rest_normals, normals.face_weights.take(old_corners))
    return ControlNets(mesh, rest, old_corners, normals, edge_curves, rest_normals, curves)


def _compare_borders(
    nets: ControlNets, settings: NPatchSettings, surroundings: Surroundings
) -> tuple[Ints, Ints]:
    """The (n,) edges that a neighbour has too, and the (m,) of them that it would curve otherwise.

    It finds the same of this mesh. Neither knows the other's weights, or its share of a budget.
    """
    shared, disputed = [indices(0)], [indices(0)]
    for neighbour, edges, borders, gap in surroundings.shared_borders(nets.mesh):
        shared.append(edges)
        if not settings.vertex_group and settings.detail != "BUDGET":
            own = transformed(rows(nets.rest_curves, edges), surroundings.to_world)
            apart = mismatch(own, rows(_border_curves(neighbour, settings), borders))
            edges = edges[apart > 2 * gap + _SAME_CURVE * length(own[:, 3] - own[:, 0])]
        disputed.append(edges)
    return np.concatenate(shared), np.concatenate(disputed)


def _border_curves(neighbour: Neighbour, settings: NPatchSettings) -> Floats:
    """(borders, 4, 3) in the world, as the neighbour would have them if it stood alone."""
    if settings not in neighbour.border_curves:
        nets = finish(_lone_nets(neighbour.mesh, settings, neighbour.placement))
        neighbour.unclaimed[settings] = nets
        _note_borders(neighbour, settings, nets)
    return neighbour.border_curves[settings]


def _note_borders(neighbour: Neighbour, settings: NPatchSettings, nets: ControlNets) -> None:
    curves = rows(nets.rest_curves, nets.normals.mesh.corner_edges.take(neighbour.border_corners))
    neighbour.border_curves[settings] = transformed(curves, neighbour.placement.to_world)


def _twin_edges(mesh: Mesh, seams: Seams) -> tuple[Ints, Ints, Ints]:
    """The seams that welding left open: each edge, the edge it lies on, and if they point apart."""
    edges, leaders = mesh.corner_edges[seams.sides], mesh.corner_edges[seams.partners]
    flipped = seams.opposed ^ mesh.runs_forward[seams.sides] ^ mesh.runs_forward[seams.partners]
    still_open = edges != leaders
    return edges[still_open], leaders[still_open], flipped[still_open].astype(np.int32)


def _with_patch_shading(mesh: Mesh, normals: PatchNormals) -> Mesh:
    """The mesh with flags that agree with the patches' normals, and without its own."""
    sharp = normals.sharp_edges
    changes = {NORMALS: None, SHARP_EDGE: Attribute("EDGE", "BOOLEAN", sharp) if sharp.any() else None}
    if normals.from_angle or normals.custom is not None:
        changes[SHARP_FACE] = None
    return mesh.with_attributes(changes)


def _strengths(mesh: Mesh, settings: NPatchSettings) -> Floats:
    strengths = np.full(len(mesh.positions), settings.strength, np.float32)
    if settings.vertex_group:
        strengths *= mesh.weights.dense(settings.vertex_group, len(strengths))
    return strengths
