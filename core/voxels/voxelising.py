"""From painted triangles, or a scan, to coloured cells."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints, run_starts
from ..errors import InputError, LimitError
from ..jobs import Job, finish, portion
from ..limits import DEFAULT_LIMIT, check_size
from ..palettes import median_cut, nearest
from ..scene import Scenery
from ..settings.voxels import MOST_CELLS, VoxelSettings
from ..shading import Paint
from ..space.triangles import Triangles
from ..vectors import cross
from .crossings import Crossings
from .grid import Palette, Voxels, strides_of
from .limbs import Skeleton, limbs_job
from .painting import Painter
from .solid import solid_runs
from .surface import overlapped_cells
from .thinning import thinned

_FACE_BYTES = 150
_GREYS = 32


def voxelize(
    scenery: Scenery,
    settings: VoxelSettings | None = None,
    paints: Sequence[Paint] = (Paint(),),
    palette: Ints | None = None,
) -> tuple[Voxels, Floats]:
    """The voxels, and the (4, 4) matrix from their cells to the scene.

    A `palette` is (n, 3) sRGB bytes to keep to.
    """
    return finish(voxelize_job(scenery, settings or VoxelSettings(), paints, palette, DEFAULT_LIMIT))


def voxelize_job(
    scenery: Scenery,
    settings: VoxelSettings,
    paints: Sequence[Paint],
    palette: Ints | None,
    limit: float,
    skeleton: Skeleton | None = None,
) -> Job[tuple[Voxels, Floats]]:
    """`voxelize`, as a job that gives the voxels and their (4, 4) matrix. `limit` is in bytes.

    With a `skeleton`, whose bones the models' vertex groups are named for, the voxels have limbs.
    """
    if not len(scenery.owners):
        raise InputError("There are no faces to voxelise")
    shape, size, origin = _grid(scenery.triangles, settings)
    triangles = Triangles((scenery.points - origin) / size, scenery.triangles.verts)
    a, b, c = corners = triangles.corners()
    check_size(
        np.abs(cross(b - a, c - a)).sum() / 2 * _FACE_BYTES,
        limit,
        "The voxels",
        "lower Resolution, or raise Voxel Size",
    )
    painter = Painter(scenery, triangles, shape, paints, bool(skeleton))

    entries = []
    for chosen, keys in overlapped_cells(corners, shape, strides_of(shape)):
        entries.append(painter.ranked(chosen, keys))
        yield 0.5 * len(entries) / (len(entries) + 20)
    ranked = np.sort(np.concatenate(entries))
    del entries
    if not len(ranked):
        raise InputError("Every face is cut out by its material's alpha")
    best = ranked[run_starts(ranked >> painter.key_shift)]
    touched, sources = best >> painter.key_shift, painter.triangles_in(best)
    crossings = []
    for axis in range(3) if settings.mode != "SURFACE" or not painter.is_plain else ():
        yield 0.5 + axis / 8
        crossings.append(Crossings(triangles, shape, axis, painter.is_there if painter.has_holes else None))
    keys, lengths, chosen, reach = touched, np.ones(len(touched), np.int32), sources, 0.5
    if settings.mode != "SURFACE":
        lengths = solid_runs(keys, shape, crossings)
    if settings.mode == "THIN":
        keys, lengths = thinned(keys, lengths, shape, crossings)
        chosen, reach = sources.take(np.searchsorted(touched, keys, "right") - 1), 1.0
    yield 0.9
    colours, numbers, counts = painter.colours(keys, lengths, chosen, crossings, reach)
    palette = median_cut(colours, counts, settings.palette_size) if palette is None else palette
    corner = -(shape[0] // 2), -(shape[1] // 2), 0
    matrix = np.diag([size, size, size, 1])
    matrix[:3, 3] = origin - size * np.array(corner)
    numbers = nearest(colours, palette).take(numbers)
    voxels = Voxels(shape, keys, lengths, numbers, Palette.of(palette), corner)
    if skeleton:
        in_cells = replace(skeleton, heads=(skeleton.heads - origin) / size)
        job = limbs_job(voxels, in_cells, painter, ranked, crossings, palette, limit)
        voxels = replace(voxels, limbs=(yield from portion(job, 0.9, 1)))
    return voxels, matrix


def _grid(triangles: Triangles, settings: VoxelSettings) -> tuple[tuple[int, ...], float, Floats]:
    """It is centred on the faces."""
    low, high = triangles.box[0].min(axis=0), triangles.box[1].max(axis=0)
    size = settings.cell_size or float((high - low).max()) / settings.resolution
    if not size:
        raise InputError("The faces have no size")
    counts = np.maximum(np.ceil((high - low) / size - 1e-4), 1)
    if counts.max() > MOST_CELLS:
        raise LimitError(
            f"The grid would be {counts.max():,.0f} cells long, over {MOST_CELLS:,}: raise Voxel Size"
        )
    return tuple(counts.astype(int).tolist()), size, (low + high - counts * size) / 2


def from_scan(values: Floats, threshold: float) -> Voxels:
    """The cells of an (x, y, z) array that are over the threshold, in greys by their value."""
    if values.ndim != 3:
        raise InputError(f"A scan has the shape (x, y, z), not {values.shape}")
    is_solid = values > threshold
    if not is_solid.any():
        known = values[np.isfinite(values)]
        raise InputError(f"No value is over the Threshold: the highest is {known.max(initial=-np.inf):g}")
    top = float(values.max(where=np.isfinite(values), initial=threshold))
    levels = np.zeros(np.array(values.shape) + np.array([0, 1, 1]), np.uint8)
    levels[:, :-1, :-1][is_solid] = 1 + np.minimum(
        (values[is_solid] - threshold) / (top - threshold or 1) * _GREYS, _GREYS - 1
    )
    flat = levels.ravel()
    changes = np.flatnonzero(run_starts(flat))
    solid = np.flatnonzero(flat.take(changes))
    palette = Palette.of(np.linspace((120, 112, 100), (245, 240, 228), _GREYS).astype(np.uint8))
    corner = -(values.shape[0] // 2), -(values.shape[1] // 2), 0
    return Voxels(
        values.shape,
        changes[solid],
        np.diff(changes)[solid].astype(np.int32),
        flat[changes[solid]] - 1,
        palette,
        corner,
    )
