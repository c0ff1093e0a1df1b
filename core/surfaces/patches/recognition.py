"""Recognising the control nets in a plain mesh of quads."""

import numpy as np

from ...arrays import Flags, Ints, flags, groups, indices, renumber
from ...errors import ShapeError
from ...graphs import components
from ...mesh.health.winding import Winding, flip_faces
from ...mesh.mesh import Mesh
from .layout import CELL, PATCH, PLACE, Layout, stored_layout, with_layout


def read_layout(cage: Mesh) -> tuple[Mesh, Layout]:
    """The cage with a layout that fits it: the stored one, or else that of bicubic patches."""
    _check_faces(cage)
    stored_error = None
    if PATCH in cage.attributes and PLACE in cage.attributes:
        try:
            return cage, stored_layout(cage)
        except ShapeError as error:
            stored_error = error
    try:
        cage = _bicubic(cage)
    except ShapeError as error:
        raise stored_error or error from None
    return cage, stored_layout(cage)


def grids(cage: Mesh) -> tuple[Mesh, list[tuple[Ints, tuple[bool, bool]]]]:
    """The cage wound consistently, and for each part its (u, v) corners and which directions are closed.

    The last row of a closed direction is its first again, but with the corners on the far side of the seam.
    """
    _check_faces(cage)
    winding = _winding(cage)
    cage = flip_faces(cage, winding.is_reversed)
    opposite, counts = cage.opposite_corners, np.bincount(cage.corner_verts)
    if (odd := ~_regular(cage) & (counts != 1)).any():
        raise ShapeError(
            "A B-spline needs a plain grid, and this vertex has too many or too few edges",
            "POINT",
            np.flatnonzero(odd),
        )
    border_score = (opposite < 0) + 2 * cage.shifted(opposite < 0, -1)
    found = []
    for corners in groups(winding.shells.take(cage.corner_faces)):
        row = [corners[border_score[corners].argmax()]]
        while (onward := _across(cage, row[-1], 0)) not in (-1, row[0]) and len(row) <= len(corners):
            row.append(onward)
        lines, most = [np.array(row)], len(corners) // len(row)
        while (beyond := _across(cage, lines[-1], 1))[0] not in (-1, row[0]) and len(lines) <= most:
            lines.append(beyond)
        cells = np.stack(lines, axis=1)
        if 4 * cells.size != len(corners):
            raise ShapeError(
                "A B-spline needs a plain grid, and these faces spiral", "FACE", cage.corner_faces[corners]
            )
        net = np.empty((len(row) + 1, len(lines) + 1), np.int32)
        for turn, (i, j) in enumerate(CELL):
            net[i : i + len(row), j : j + len(lines)] = _rotate_corners(cells, turn)
        found.append((net, (bool(onward >= 0), bool(beyond[0] >= 0))))
    return cage, found


def _check_faces(cage: Mesh) -> None:
    cage.check_finite()
    if not cage.count("FACE"):
        raise ShapeError("A cage needs faces, and this mesh has none")
    if (loose := cage.edge_face_counts == 0).any():
        raise ShapeError(
            "These edges belong to no face, and so to no patch: delete them", "EDGE", np.flatnonzero(loose)
        )
    if (loose := ~flags(cage.corner_verts, len(cage.positions))).any():
        raise ShapeError(
            "These vertices belong to no face, and so to no patch: delete them",
            "POINT",
            np.flatnonzero(loose),
        )


def _winding(cage: Mesh) -> Winding:
    if len(others := np.flatnonzero(cage.face_sizes != 4)):
        raise ShapeError(
            f"A cage is made of quads, and {len(others):,} of these faces are not", "FACE", others
        )
    winding = Winding.of(cage, np.ones(cage.count("FACE")))
    if len(winding.twisted):
        raise ShapeError(
            "The mesh meets its own back at these edges: split it there", "EDGE", winding.twisted
        )
    return winding


def _rotate_corners(corners: Ints, turns: int) -> Ints:
    """The corner so many places on, in a mesh of quads."""
    return corners & ~3 | (corners + turns) & 3


def _across(cage: Mesh, corners: Ints, axis: int) -> Ints:
    """From a cell's first corner to that of the next cell along u or v, or -1."""
    opposite = cage.opposite_corners[_rotate_corners(corners, 1 + axis)]
    return np.where((opposite < 0) | (corners < 0), -1, _rotate_corners(opposite, 1 - axis))


def _regular(cage: Mesh) -> Flags:
    """(vertices,) those that a line of edges runs straight through: inside a grid, or along its border."""
    count = len(cage.positions)
    faces = np.bincount(cage.corner_verts, minlength=count)
    edges = np.bincount(cage.edges.ravel(), minlength=count)
    on_rim = flags(cage.edges[cage.edge_face_counts != 2].ravel(), count)
    return np.where(on_rim, (faces == 2) & (edges == 3), (faces == 4) & (edges == 4))


def _bicubic(given: Mesh) -> Mesh:
    against = _winding(given).is_reversed
    cage = flip_faces(given, against)
    corners = indices(cage.count("CORNER"))
    out = 2 * cage.corner_edges + ~cage.runs_forward  # A number for each edge in each direction.
    back = _rotate_corners(corners, 3)
    phases = _phases(cage, out)
    onward, sideways = phases[out], phases[out[back] ^ 1]

    # A patch is the cells that no seam parts. It is walked from the first corner at which both phases are 0.
    inner = np.flatnonzero((sideways != 0) & (cage.opposite_corners >= 0))
    patches, _ = renumber(components(inner >> 2, cage.opposite_corners[inner] >> 2, cage.count("FACE")))
    origins = np.flatnonzero((onward == 0) & (sideways == 0))
    row = origins[np.unique(patches[origins >> 2], return_index=True)[1]]
    places = np.zeros((len(corners), 2), np.int32)
    for j in range(3):
        cells = row
        for i in range(3):
            for turn, step in enumerate(CELL):
                places[_rotate_corners(cells, turn)] = step + (i, j)  # noqa: RUF005
            cells = _across(cage, cells, 0)
        row = _across(cage, row, 1)
    laid = flip_faces(with_layout(cage, patches, places), against)
    return given.with_attributes({name: laid.attributes[name] for name in (PATCH, PLACE)})


def _phases(cage: Mesh, out: Ints) -> Ints:
    """For each edge in each direction, whether it is the first, second or third step across its patch.

    Opposite edges of a quad are alike, so a whole strip of quads has one phase. It is 0 on leaving a
    border or an irregular vertex, and goes up by one through every regular vertex.
    """
    corners = indices(len(out))
    strips, heads = renumber(
        components(
            np.append(out, out ^ 1),
            np.append(out[_rotate_corners(corners, 2)] ^ 1, out[_rotate_corners(corners, 2)]),
            2 * len(cage.edges),
        )
    )
    regular, back = _regular(cage).take(cage.corner_verts), _rotate_corners(corners, 3)
    through = np.flatnonzero(regular & (cage.opposite_corners >= 0))
    arriving, leaving = out[back[through]], out[_rotate_corners(cage.opposite_corners[through], 1)]
    follows: list[list[tuple[int, int, int]]] = [[(int(strips[head ^ 1]), -1, 2)] for head in heads]
    steps = np.unique(np.stack([strips[arriving], strips[leaving]], axis=1), axis=0)
    for before, after in steps.tolist():
        follows[before].append((after, 1, 1))
        follows[after].append((before, 1, -1))

    rims = cage.opposite_corners < 0
    seeds = np.concatenate([out[~regular | rims[back]], out[back[~regular | rims]] ^ 1])
    phases = [-1] * len(heads)
    demands = [(strip, 0) for strip in np.unique(strips[seeds]).tolist()]
    for free in strips[out[np.argsort(cage.corner_verts, kind="stable")]].tolist() + strips.tolist():
        while demands:
            strip, phase = demands.pop()
            if phases[strip] < 0:
                phases[strip] = phase
                demands += [(other, (sign * phase + step) % 3) for other, sign, step in follows[strip]]
            elif phases[strip] != phase:
                raise ShapeError(
                    "Bicubic patches need 3, 6, 9... faces between corners, and across these edges "
                    "there are not: add or remove a loop, or set Basis to B-spline",
                    "EDGE",
                    np.unique(np.flatnonzero(strips == strip) >> 1),
                )
        if phases[free] < 0:  # A closed ring can start anywhere, so it starts at its lowest vertex.
            demands.append((free, 0))
    return np.array(phases).take(strips)
