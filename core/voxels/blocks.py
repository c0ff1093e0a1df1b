"""Voxels as faces or as points to instance on, with their palette as a picture."""

import io
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Ints
from ..colours import to_linear, to_srgb
from ..errors import InputError
from ..jobs import Job
from ..limits import check_size
from ..mesh import Attribute, Mesh
from ..palettes import distinct
from ..settings.voxels import MOST_COLOURS, FormSettings
from ..shading import Picture
from .grid import Palette, Voxels
from .meshing import mesh_job, palette_uvs, rigid_weights

_POINT_BYTES = 200
_FIELDS = "shape", "starts", "lengths", "colours", "corner"


@dataclass(frozen=True, eq=False)
class Blocks:
    voxels: Voxels
    mesh: Mesh
    size: float
    block_bounds: Floats | None = None
    """(8, 3) of the object that is instanced, if not a cube."""

    @property
    def palette(self) -> Floats:
        return palette_strip(to_linear(self.voxels.palette.colours[:, :3] / 255))


def blocks_job(
    voxels: Voxels, size: float, settings: FormSettings, bounds: Floats | None, limit: float
) -> Job[Blocks]:
    if settings.form == "INSTANCES":
        check_size(
            len(voxels) * _POINT_BYTES, limit, f"{len(voxels):,} blocks", "use fewer cells, or another Form"
        )
        cells, colours = voxels.cells()
        mesh = Mesh.from_faces(cells + 0.5, []).with_attributes(
            {"palette": Attribute("POINT", "FLOAT2", palette_uvs(colours))}
        )
        if voxels.limbs:
            keys, owners = voxels.keys(), np.full(len(cells), -1, np.int32)
            for number, limb in enumerate(voxels.limbs.values()):
                owners[np.searchsorted(keys, limb.keys())] = number
            known = np.flatnonzero(
                owners >= 0
            )  # A hidden cell may be in none, and goes with the one beneath.
            owners = owners[known[np.searchsorted(known, np.arange(len(keys)), "right") - 1]]
            mesh = replace(mesh, weights=rigid_weights(voxels.limbs, owners))
    else:
        mesh = yield from mesh_job(voxels, settings.form == "WATERTIGHT", limit)
    mesh.positions[:] *= size
    return Blocks(voxels, mesh, size, bounds)


def palette_strip(values: Floats) -> Floats:
    """(1, 256, 3) from a value for each of the 255 colours."""
    return np.pad(values, ((0, 1), (0, 0)))[None]


def pack_cells(voxels: Voxels) -> bytes:
    """As an .npz file, which a mesh keeps for export."""
    file, arrays = io.BytesIO(), {name: getattr(voxels, name) for name in _FIELDS}
    if voxels.is_glass.any():
        arrays["transparencies"] = voxels.palette.transparencies
    np.savez(file, palette=voxels.palette.colours, finishes=voxels.palette.finishes, **arrays)
    return file.getvalue()


def unpack_cells(contents: bytes) -> Voxels:
    with np.load(io.BytesIO(contents)) as stored:
        shape, starts, lengths, colours, corner = (stored[name] for name in _FIELDS)
        palette = Palette(
            *(stored[name] for name in ("palette", "finishes", "transparencies") if name in stored)
        )
        return Voxels(tuple(shape.tolist()), starts, lengths, colours, palette, tuple(corner.tolist()))


def colours_in(picture: Picture) -> Ints:
    """(colours, 3) the distinct sRGB bytes of a palette's picture, in reading order."""
    pixels = picture.pixels[::-1].reshape(-1, 4)
    pixels = pixels[pixels[:, 3] > 0, :3]
    colours, numbers, _ = distinct(np.rint(255 * (pixels if picture.is_srgb else to_srgb(pixels))))
    if not 0 < len(colours) <= MOST_COLOURS + 1:
        raise InputError(
            f"It has {len(colours):,} colours: choose a Palette Image with up to {MOST_COLOURS + 1}"
        )
    return colours[np.argsort(np.unique(numbers, return_index=True)[1])][:MOST_COLOURS]
