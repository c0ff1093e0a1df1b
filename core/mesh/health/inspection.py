"""A report on a mesh: its counts, and what is wrong with it and where."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...arrays import Flags, Floats, Ints, first_equal, flags, indices, renumber
from ...graphs import components
from ...jobs import Job, finish
from ...settings.findings import KINDS
from ..mesh import Mesh
from ..seams import close_seams, find_seams
from ..winged import WingedMesh
from .duplicates import duplicate_faces, vertex_identities
from .facing import find_facing
from .holes import find_holes
from .measures import Measures
from .openings import Openings
from .separation import fan_counts, rejoined
from .stitching import seams_to_stitch
from .surroundings import Surroundings
from .winding import Winding, flip_faces

_MAX_VALENCE = 8


@dataclass(frozen=True, eq=False)
class Report:
    """What `inspect` found."""

    figures: dict[str, Any]
    """Plain numbers, with None where one is undefined. There is a count for each of `KINDS`."""
    places: dict[str, Ints]
    """For each of `KINDS`, the (found,) indices of the elements in question."""

    @property
    def defects(self) -> list[str]:
        """The names of the findings that are faults, and that the mesh has."""
        return [name for name, kind in KINDS.items() if kind.is_defect and self.figures[name]]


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


def inspect_job(mesh: Mesh, surroundings: Surroundings) -> Job[Report]:
    """`inspect`, as a job."""
    mesh.check_finite()
    measures, vertex_ids = Measures.of(mesh, surroundings.to_world), vertex_identities(mesh)
    yield 0.25
    materials = mesh.material_indices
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
        "duplicate_vertices": vertex_ids != indices(len(vertex_ids)),
        "loose_edges": counts == 0,
        "loose_vertices": valences == 0,
        "poles": _poles(mesh, valences),
    }
    where = {name: np.flatnonzero(found[name]) for name in KINDS}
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
        "euler": vertices - edges + faces,
        "genus": shells - (int(euler_of_faces) + loops) // 2 if is_manifold and faces else None,
        "area": measures.world_area,
        "volume": float(volume * abs(np.linalg.det(surroundings.to_world[:3, :3]))) if is_closed else None,
        **{name: len(elements) for name, elements in where.items()},
        "holes": holes.count(holes.sure),
        "openings": holes.count(holes.unclear),
        "non_manifold_vertices": int((fan_counts(welded.winged) > 1).sum()),
    }
    return Report(figures, where)


def inspect(mesh: Mesh, to_world: Floats | None = None) -> Report:
    """Count and locate everything in `KINDS`. A (4, 4) `to_world` places the mesh in its scene."""
    return finish(inspect_job(mesh, Surroundings() if to_world is None else Surroundings(to_world)))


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
