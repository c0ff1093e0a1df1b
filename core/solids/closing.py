"""From any triangles to closed shells, which may still pass through each other."""

from collections import Counter

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, indices, sum_by
from ..jobs import Job, portion
from ..mesh import Attribute, Mesh, RepairSettings, WingedMesh, triangulate
from ..mesh.health.duplicates import back_faces
from ..mesh.health.measures import Measures
from ..mesh.health.repair import repair_job
from ..mesh.health.stitching import stitch
from ..mesh.health.surroundings import Surroundings
from ..mesh.health.winding import flip_faces
from ..mesh.normals import MeshGeometry
from ..mesh.transfer import without_faces
from ..settings.solids import SolidSettings
from ..space.triangles import Triangles
from ..vectors import width
from .cavities import FRONT, with_fronts, wrongly_turned
from .joining import concatenate, split
from .sheets import OpenShells
from .thickening import thicken_job

WAS_CLOSED, IS_CAVITY = ".facetry was closed", ".facetry cavity"
"""Flags on the faces of the shells that had no borders, and of those among them that face inwards."""
IS_BACK = ".facetry back"
"""Flags on the vertices that thickening has added."""
_THICKNESS = 1 / 200
"""Of the model's longest side: half a millimetre on a print of ten centimetres."""
_CRACK, _LEFT_OPEN = 1 / 500, 0.1
"""The widest crack, beside that side, and the share of a part's borders that stitching may leave."""
_SHELL = ".facetry shell"


def close_job(mesh: Mesh, settings: SolidSettings, done: Counter[str]) -> Job[Mesh]:
    """Repair a mesh, cap its containers and thicken its sheets. What was done is counted into `done`."""
    mesh = with_fronts(without_faces(mesh, back_faces(mesh), loose=True))
    mesh = yield from portion(_repaired(mesh, RepairSettings(remove_loose=True), done), 0, 0.3)
    mesh = yield from portion(_without_cracks(mesh, done), 0.3, 0.4)
    found = OpenShells(mesh)
    is_open = found.is_open.take(found.shells)
    mesh = mesh.with_attributes({WAS_CLOSED: Attribute("FACE", "BOOLEAN", ~is_open)})
    is_sheet = np.zeros_like(is_open)
    if settings.open_parts != "CAP" and is_open.any():
        is_sheet = is_open if settings.open_parts == "THICKEN" else found.sheets().take(found.shells)
        mesh = flip_faces(mesh, is_sheet & found.backwards().take(found.shells))
    yield 0.5

    sheets, rest = split(mesh, is_sheet)
    capping = RepairSettings(cap_open_ends=True, turn_rooms=True, remove_loose=True)
    rest = yield from portion(_repaired(rest, capping, done), 0.5, 0.7)
    found = OpenShells(rest)
    rest = flip_faces(rest, wrongly_turned(rest, found.shells, ~found.is_open))
    layers = {IS_CAVITY: Attribute("FACE", "BOOLEAN", _faces_inwards(rest, found)), FRONT: None}
    rest = rest.with_attributes(layers)
    uncapped, solids = split(rest, found.is_open.take(found.shells))
    if not settings.keep_cavities:
        solids = without_faces(solids, solids.flagged(IS_CAVITY, "FACE"), loose=True)
    sheets = concatenate([sheets, uncapped])
    if not sheets.count("FACE"):
        return solids

    shells = WingedMesh(sheets).shells()
    done["sheets thickened"] = int(shells.max()) + 1
    sheets = sheets.with_attributes(
        {IS_CAVITY: Attribute("FACE", "BOOLEAN", np.zeros(sheets.count("FACE"), bool))}
    )
    others = Triangles(mesh.positions, mesh.corner_verts.reshape(-1, 3))
    job = thicken_job(sheets, settings.thickness or _usual_thickness(sheets, shells, mesh), others)
    mesh = concatenate([solids, (yield from portion(job, 0.7, 1))])
    is_back = indices(len(mesh.positions)) >= len(solids.positions) + len(sheets.positions)
    return mesh.with_attributes({IS_BACK: Attribute("POINT", "BOOLEAN", is_back)})


def _usual_thickness(sheets: Mesh, shells: Ints, whole: Mesh) -> Floats:
    """(vertices,) for sheets with these (faces,) shells. A speck gets no wall beyond its own size."""
    labels, count = np.zeros(len(sheets.positions), np.int32), int(shells.max()) + 1
    labels[sheets.corner_verts] = shells.take(sheets.corner_faces)
    lows, highs = np.full((count, 3), np.inf), np.full((count, 3), -np.inf)
    np.minimum.at(lows, labels, sheets.positions)
    np.maximum.at(highs, labels, sheets.positions)
    sizes = (highs - lows).max(axis=1)
    return np.minimum(_THICKNESS * width(whole.positions), sizes.take(labels))


def _without_cracks(mesh: Mesh, done: Counter[str]) -> Job[Mesh]:
    """Stitch across wider gaps than Repair does, but only where that closes a part, as with a CAD export."""
    found = OpenShells(mesh)
    if not found.is_open.any():
        return mesh
    marks = {_SHELL: Attribute("FACE", "INT", found.shells)}
    opened = split(mesh.with_attributes(marks), found.is_open.take(found.shells))[0]
    trial = triangulate((yield from stitch(opened, _CRACK * width(mesh.positions)))[0])
    shells, sources = WingedMesh(trial).shells(), trial.attributes[_SHELL].values
    joined = np.zeros(len(found.is_open), np.int32)
    joined[sources] = shells
    before = sum_by(joined.take(found.shells), _border_lengths(mesh), len(shells))
    is_closed = (sum_by(shells, _border_lengths(trial), len(shells)) < _LEFT_OPEN * before).take(shells)
    if not is_closed.any():
        return mesh
    done["cracked parts closed"] = len(np.unique(shells[is_closed]))
    whole = without_faces(mesh, flags(sources[is_closed], len(joined)).take(found.shells), loose=True)
    mended = yield from portion(
        _repaired(split(trial, is_closed)[0], RepairSettings(remove_loose=True), done), 1, 1
    )
    return concatenate([whole, mended.with_attributes({_SHELL: None})])


def _border_lengths(mesh: Mesh) -> Floats:
    """(faces,)"""
    is_border = mesh.edge_face_counts.take(mesh.corner_edges) == 1
    return mesh.over_faces(np.add, MeshGeometry(mesh, mesh.positions).side_lengths * is_border)


def _repaired(mesh: Mesh, settings: RepairSettings, done: Counter[str]) -> Job[Mesh]:
    if not mesh.count("FACE"):
        return mesh
    mesh, counts = yield from repair_job(mesh, settings, Surroundings())
    done["openings capped"] += counts.get("holes filled", 0)
    winged = WingedMesh(triangulate(mesh))  # It cuts a one-sided surface open, which Repair leaves.
    return winged.to_mesh() if len(winged.cut_edges) else winged.source


def _faces_inwards(mesh: Mesh, found: OpenShells) -> Flags:
    """(faces,) those of the shells whose volume is negative."""
    return (sum_by(found.shells, Measures.of(mesh).volumes, len(found.is_open)) < 0).take(found.shells)
