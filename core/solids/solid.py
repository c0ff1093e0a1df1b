"""Any triangles as one solid: closed, manifold, facing outwards, and nowhere passing through itself."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, flags, indices, rows, sum_by
from ..errors import ShapeError
from ..jobs import Job, portion
from ..limits import DEFAULT_LIMIT, check_size
from ..mesh import Attribute, Mesh
from ..mesh.health.measures import Measures
from ..mesh.layers import NORMALS
from ..mesh.normals import mark_split_normals_sharp
from ..mesh.transfer import Stencils, transfer_layers
from ..scene import Model
from ..settings.solids import SolidSettings
from ..space.closest import closest_on_triangles
from ..space.triangles import Triangles
from ..vectors import unit
from .arrangement import Cutter, Pieces
from .closing import IS_BACK, IS_CAVITY, WAS_CLOSED, close_job
from .joining import PART, concatenate, join, split
from .shells import Shells, shell_labels
from .union import unite_job
from .wrapping import wrap_job

_WRAPPING_ROUNDS = 2
_BYTES_A_TRIANGLE = 1000
_NO_SURFACE = "There is no surface to make a solid of: select meshes whose faces have some area"


@dataclass(frozen=True, eq=False)
class Solid:
    """The result, and how it came about."""

    mesh: Mesh
    origin: Floats
    """(3,) the place of the mesh's origin in the scene."""
    materials: Ints
    """(slots,) the scene's number for the material in each of the mesh's slots."""
    bodies: int
    """How many loose pieces it would print as."""
    done: dict[str, int]
    """A count of each thing that was done."""
    wrapped: dict[str, float]
    """By name, each object that had to be wrapped in part, and the furthest that its wrap lies from it."""


def make_solid_job(
    models: Sequence[Model], settings: SolidSettings, cutter: Cutter, limit: float = DEFAULT_LIMIT
) -> Job[Solid]:
    """The solid of some models. `limit` is the most memory that it may be expected to take, in bytes."""
    count = sum(len(model.corners) * len(model.matrices) for model in models)
    check_size(
        count * _BYTES_A_TRIANGLE,
        limit,
        f"A solid of {count:,} triangles",
        "raise Size Limit, or simplify them first",
    )
    if not count:
        raise ShapeError(_NO_SURFACE)
    (mesh, origin), done = join(models), Counter[str]()
    yield 0.02
    mesh = yield from portion(close_job(mesh, settings, done), 0.02, 0.2)
    mesh, wrapped = yield from portion(_united(mesh, settings, cutter), 0.2, 0.95)
    if not mesh.count("FACE"):
        raise ShapeError(_NO_SURFACE)

    materials, slots = np.unique(mesh.material_indices, return_inverse=True)
    layer = Attribute("FACE", "INT", slots.astype(np.int32))
    mesh = mesh.with_attributes({"material_index": layer, **dict.fromkeys((PART, WAS_CLOSED, IS_CAVITY))})
    bodies = np.count_nonzero(
        sum_by(shell_labels(mesh.corner_verts.reshape(-1, 3)), Measures.of(mesh).volumes, 0) > 0
    )
    names = [name for model in models for name in model.names]
    by_name = {names[part]: distance for part, distance in wrapped.items()}
    return Solid(mark_split_normals_sharp(mesh), origin, materials, int(bodies), dict(+done), by_name)


def _united(mesh: Mesh, settings: SolidSettings, cutter: Cutter) -> Job[tuple[Mesh, dict[int, float]]]:
    """The union of closed shells. Those that cannot be cut are wrapped and tried again, and at last all are.

    Also gives how far the wraps of each `PART` lie from it.
    """
    wrapped = dict[int, float]()
    for number in range(_WRAPPING_ROUNDS + 1 if mesh.count("FACE") else 0):
        start, middle, stop = (1 - rest / 8**number for rest in (1, 0.2, 0.125))
        pieces, faults = yield from portion(_unite(mesh, settings, cutter), start, middle)
        if not len(faults):
            return _with_layers(pieces, mesh), wrapped
        shells = shell_labels(mesh.corner_verts.reshape(-1, 3))
        failed, sound = split(mesh, np.isin(shells, shells.take(faults)) | (number == _WRAPPING_ROUNDS))
        pieces, distance = yield from portion(wrap_job(failed), middle, stop)
        for part in np.unique(failed.attributes[PART].values).tolist():
            wrapped[part] = wrapped.get(part, 0) + distance
        mesh = concatenate([sound, _with_layers(pieces, failed)])
    return mesh, wrapped


def _unite(mesh: Mesh, settings: SolidSettings, cutter: Cutter) -> Job[tuple[Pieces, Ints]]:
    labels, triangles = (
        shell_labels(mesh.corner_verts.reshape(-1, 3)),
        Triangles(mesh.positions, mesh.corner_verts.reshape(-1, 3)),
    )
    shells = Shells(triangles, labels, flags(labels[mesh.flagged(IS_CAVITY, "FACE")], len(mesh.positions)))
    was_closed = mesh.flagged(WAS_CLOSED, "FACE") & settings.keep_cavities
    return unite_job(shells, mesh.flagged(IS_BACK, "POINT"), was_closed, cutter)


def _with_layers(pieces: Pieces, source: Mesh) -> Mesh:
    """A mesh of the pieces, each corner with the values at the nearest point of its parent."""
    used, verts = np.unique(pieces.verts, return_inverse=True)
    bare = Mesh.from_faces(rows(pieces.points, used), verts.reshape(-1, 3))
    parents = np.repeat(pieces.parents, 3)
    corners = Triangles(source.positions, source.corner_verts.reshape(-1, 3)).corners(parents)
    u, v = closest_on_triangles(rows(bare.positions, bare.corner_verts).astype(np.float64), *corners)
    stencils = Stencils(
        3 * indices(len(parents) + 1),
        (3 * parents[:, None] + indices(3)).ravel(),
        np.stack([1 - u - v, u, v], axis=1).astype(np.float32).ravel(),
    )
    layers = {name: None for name, layer in source.attributes.items() if layer.domain in ("POINT", "EDGE")}
    result = transfer_layers(
        source.with_attributes(layers), bare, {"CORNER": stencils, "FACE": pieces.parents}
    )
    if normals := result.attributes.get(NORMALS):
        normals.values[:] = unit(normals.values)
    return result
