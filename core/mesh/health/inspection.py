"""A report on a mesh: its counts, and what is wrong with it and where."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...arrays import Flags, Floats, Ints, first_equal, flags, indices, renumber
from ...graphs import components
from ...jobs import Job, finish, portion
from ...settings.mesh import InspectSettings
from ...settings.verdicts import defects_of, verdicts_of
from ...space.coincidence import coincident
from ...space.triangles import Triangles
from ..influences import most_influences
from ..mesh import Mesh
from ..seams import close_seams, find_seams
from ..triangulation import loop_triangles
from ..winged import WingedMesh
from .bodies import Bodies
from .crossings import burial_job, crossing_job
from .duplicates import duplicate_faces, vertex_identities
from .facing import find_facing
from .holes import find_holes
from .measures import Measures
from .openings import Openings
from .separation import fan_counts, rejoined
from .stitching import seams_to_stitch
from .surroundings import Surroundings
from .thickness import thin_job
from .uv_checks import uv_faults_job
from .winding import Winding, flip_faces

_MAX_VALENCE = 8


@dataclass(frozen=True, eq=False)
class Report:
    """What `inspect` found."""

    figures: dict[str, Any]
    """Plain values, with None where one is undefined. There is a count for each of `KINDS`."""
    places: dict[str, Ints]
    """For each of `KINDS`, the (found,) indices of the elements in question."""

    @property
    def defects(self) -> list[str]:
        """The names of the findings that are faults, and that the mesh has."""
        return defects_of(self.figures)

    @property
    def verdicts(self) -> dict[str, str]:
        """A sentence on how fit the mesh is for each use: "print" and "games"."""
        return verdicts_of(self.figures)


class _Surface:
    """A mesh wound consistently, with its winged edges and its openings."""

    def __init__(self, mesh: Mesh, areas: Floats) -> None:
        self.winged = WingedMesh(mesh)
        if len(self.winged.cut_edges):
            self.winding = Winding.of(mesh, areas)
            self.winged = WingedMesh(flip_faces(mesh, self.winding.is_reversed))
        else:
            self.winding = Winding(self.winged.shells(), np.zeros(len(areas), bool), indices(0))
        self.mesh = self.winged.source
        self.shell_count = int(self.winding.shells.max(initial=-1)) + 1
        self.openings = Openings.of(self.winged, self.winding.shells, areas)


def inspect_job(
    mesh: Mesh, surroundings: Surroundings, settings: InspectSettings, bones: Collection[str]
) -> Job[Report]:
    """`inspect`, as a job. `bones` names the vertex groups that deform the mesh."""
    mesh.check_finite()
    corners = loop_triangles(mesh)
    topology, bodies = yield from portion(_topology_job(mesh, corners, surroundings), 0, 0.3)
    crosses = yield from portion(crossing_job(bodies), 0.3, 0.6)
    is_buried, is_sunk = yield from portion(burial_job(bodies, crosses), 0.6, 0.65)
    is_thin = yield from portion(thin_job(bodies, surroundings.to_world, settings.min_thickness), 0.65, 0.8)
    maps = (each for each in mesh.attributes.values() if (each.domain, each.kind) == ("CORNER", "FLOAT2"))
    uv_map = next(maps, None)
    is_mapped = overlaps = np.zeros(len(corners), bool)
    if uv_map:
        is_mapped, overlaps = yield from portion(uv_faults_job(uv_map.values, corners, bodies.faces), 0.8, 1)

    def faces_of(triangles: Flags) -> Flags:
        return flags(bodies.faces[triangles], mesh.count("FACE"))

    found = {
        "intersecting_faces": faces_of(crosses | is_sunk),
        "buried_shells": faces_of(is_buried.take(bodies.shells)),
        "flat_shells": faces_of(bodies.is_flat.take(bodies.shells)),
        "thin_faces": faces_of(is_thin),
        "missing_uvs": faces_of(bodies.has_area) & ~faces_of(is_mapped),
        "overlapping_uvs": faces_of(overlaps),
    }
    where = {name: np.flatnonzero(faces) for name, faces in found.items()}
    figures = {
        **topology.figures,
        **{name: len(faces) for name, faces in where.items()},
        "buried_shells": int(is_buried.sum()),
        "flat_shells": int(bodies.is_flat.sum()),
        "min_thickness": settings.min_thickness,
        "triangles": len(corners),
        "bones_per_vertex": most_influences(mesh.weights, bones),
        "has_uvs": uv_map is not None,
    }
    return Report(figures, topology.places | where)


def _topology_job(mesh: Mesh, corners: Ints, surroundings: Surroundings) -> Job[tuple[Report, Bodies]]:
    """The part of the report that Repair can change, and the bodies that the (triangles, 3) corners make."""
    measures, vertex_ids = Measures.of(mesh, surroundings.to_world), vertex_identities(mesh)
    yield 0.25
    materials = mesh.material_indices
    position_ids = coincident(mesh.positions, 0) if mesh.shape_keys or mesh.weights.names else vertex_ids
    mesh = Mesh(mesh.positions, mesh.face_offsets, mesh.corner_verts, mesh.edges, mesh.corner_edges)
    surface, counts = _Surface(mesh, measures.areas), mesh.edge_face_counts
    yield 0.6

    # Holes, and which way is out, are questions about the surface with its seams closed.
    seams = seams_to_stitch(mesh)
    closed = close_seams(mesh, seams)
    welded = surface if closed is mesh else _Surface(closed, measures.areas)
    yield 0.8
    openings, winding = welded.openings, welded.winding
    wound = replace(measures, volumes=np.where(winding.is_reversed, -measures.volumes, measures.volumes))
    is_cut = welded.mesh.edge_face_counts.take(openings.caps.corner_edges) > 1
    usable = openings.caps.over_faces(np.add, np.where(is_cut, -1, 1)) > 0
    usable &= ~openings.on_seams(find_seams(welded.mesh)) & ~openings.on_mirrors(surroundings.mirrors)
    holes = find_holes(openings, usable, winding.shells, wound, surroundings)
    facing = find_facing(openings, holes, holes.sure, winding.shells, wound, materials, surroundings)

    def rims(loops: Flags) -> Flags:
        edges = flags(openings.caps.corner_edges[loops.take(openings.caps.corner_faces)], len(closed.edges))
        return flags(mesh.corner_edges[edges.take(closed.corner_edges)], len(counts))

    valences = np.bincount(mesh.edges.ravel(), minlength=len(mesh.positions))
    found = {
        "border_edges": counts == 1,
        "holes": rims(holes.sure),
        "openings": rims(holes.unclear),
        "seam_edges": flags(
            mesh.corner_edges[np.append(seams.sides[seams.joined], seams.partners[seams.joined])], len(counts)
        ),
        "non_manifold_edges": counts > 2,
        "non_manifold_vertices": flags(
            mesh.corner_verts[(fan_counts(welded.winged) > 1).take(closed.corner_verts)], len(valences)
        ),
        "flipped_faces": winding.is_reversed ^ facing.inside_out,
        "inward_faces": facing.unclear,
        "twisted_edges": flags(surface.winding.twisted, len(counts)),
        "degenerate_faces": measures.degenerate,
        "degenerate_edges": measures.collapsed,
        "duplicate_faces": duplicate_faces(mesh, vertex_ids),
        "duplicate_vertices": position_ids != indices(len(vertex_ids)),
        "loose_edges": counts == 0,
        "loose_vertices": valences == 0,
        "poles": _poles(mesh, valences),
    }
    where = {name: np.flatnonzero(elements) for name, elements in found.items()}
    vertices, edges, faces = len(mesh.positions), len(counts), mesh.count("FACE")
    shells, loops = _shell_count(mesh, surface), _loop_count(surface)
    is_manifold = not (len(surface.winged.cut_edges) or (fan_counts(surface.winged) > 1).any())
    euler_of_faces = np.count_nonzero(flags(mesh.corner_verts, vertices)) - np.count_nonzero(counts) + faces
    is_closed = faces and not (closed.edge_face_counts % 2).any() and not len(winding.twisted)
    volume = np.where(facing.for_solids, -wound.volumes, wound.volumes).sum()
    figures = {
        "vertices": vertices,
        "edges": edges,
        "faces": faces,
        "shells": shells,
        "border_loops": loops,
        "open_edges": int(np.count_nonzero(closed.edge_face_counts == 1)),
        "euler": vertices - edges + faces,
        "genus": shells - (int(euler_of_faces) + loops) // 2 if is_manifold and faces else None,
        "area": measures.world_area,
        "volume": float(volume * abs(np.linalg.det(surroundings.to_world[:3, :3]))) if is_closed else None,
        **{name: len(elements) for name, elements in where.items()},
        "holes": holes.count(holes.sure),
        "openings": holes.count(holes.unclear),
        "non_manifold_vertices": int((fan_counts(welded.winged) > 1).sum()),
    }
    welded_ids = position_ids if closed is mesh else coincident(closed.positions, 0)
    triangles = Triangles(closed.positions, welded_ids.take(closed.corner_verts).take(corners))
    faces_of_triangles = mesh.corner_faces.take(corners[:, 0])
    bodies = Bodies.of(triangles, faces_of_triangles, winding, openings, wound, facing)
    return Report(figures, where), bodies


def inspect(mesh: Mesh, to_world: Floats | None = None, settings: InspectSettings | None = None) -> Report:
    """Count and locate everything in `KINDS`. A (4, 4) `to_world` places the mesh in its scene.

    The first UV map is the one that is checked, and every vertex group counts as a bone.
    """
    surroundings = Surroundings() if to_world is None else Surroundings(to_world)
    return finish(inspect_job(mesh, surroundings, settings or InspectSettings(), mesh.weights.names))


def _loop_count(surface: _Surface) -> int:
    """Loops of real border edges. The borders that cutting made are not the mesh's own."""
    winged, caps = surface.winged, surface.openings.caps
    if not len(winged.cut_edges):
        return caps.count("FACE")
    sides = winged.border_loops().sides
    sides = sides[surface.mesh.edge_face_counts[winged.edges.source[sides]] == 1]
    a, b = rejoined(winged).take(winged.edges.start[[sides, sides ^ 1]])
    return len(np.unique(components(a, b, len(winged.vertices)).take(a)))


def _shell_count(mesh: Mesh, surface: _Surface) -> int:
    """The number of shells, counting as one those that share a non-manifold edge."""
    non_manifold = np.flatnonzero((mesh.edge_face_counts > 2).take(mesh.corner_edges))
    shells = surface.winding.shells.take(mesh.corner_faces.take(non_manifold))
    others = shells.take(first_equal(mesh.corner_edges.take(non_manifold)))
    return len(renumber(components(shells, others, surface.shell_count))[1])


def _poles(mesh: Mesh, valences: Ints) -> Ints:
    count = len(valences)
    inner = (valences > 0) & ~flags(mesh.edges[mesh.edge_face_counts != 2].ravel(), count)
    among_quads = ~flags(mesh.corner_verts[np.repeat(mesh.face_sizes != 4, mesh.face_sizes)], count)
    return inner & ((among_quads & (valences != 4)) | (valences > _MAX_VALENCE))
