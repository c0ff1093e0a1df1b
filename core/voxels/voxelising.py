"""From painted triangles, or a scan, to coloured cells."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ..arrays import Flags, Floats, Ints, blocks, rows, run_starts
from ..colours import to_srgb_bytes
from ..errors import InputError, LimitError
from ..jobs import Job, finish
from ..limits import DEFAULT_LIMIT, check_size
from ..palettes import distinct, median_cut, nearest
from ..scene import Scenery
from ..settings.voxels import MOST_CELLS, VoxelSettings
from ..shading import Paint
from ..shading.expressions import ZERO, Value
from ..shading.paints import is_one_colour, on_scenery, one_sided
from ..space.triangles import Triangles
from ..vectors import cross
from .crossings import Crossings
from .grid import Palette, Voxels, coordinates, strides_of
from .solid import solid_runs
from .surface import overlapped_cells

_FACE_BYTES = 150
_GREYS = 32
_DEEPEST = 2.0
"""In cells: how far behind a wall to look for its colour."""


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
    scenery: Scenery, settings: VoxelSettings, paints: Sequence[Paint], palette: Ints | None, limit: float
) -> Job[tuple[Voxels, Floats]]:
    """`voxelize`, as a job that gives the voxels and their (4, 4) matrix. `limit` is in bytes."""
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
    painter = _Painter(scenery, triangles, shape, paints)

    entries = []
    for chosen, keys in overlapped_cells(corners, shape, strides_of(shape)):
        entries.append(painter.ranked(chosen, keys))
        yield 0.5 * len(entries) / (len(entries) + 20)
    ranked = np.sort(np.concatenate(entries))
    del entries
    ranked = ranked[run_starts(ranked >> painter.key_shift)]
    if not len(ranked):
        raise InputError("Every face is cut out by its material's alpha")
    keys = ranked >> painter.key_shift
    crossings = []
    for axis in range(3) if settings.mode == "SOLID" or not painter.is_plain else ():
        yield 0.5 + axis / 8
        crossings.append(Crossings(triangles, shape, axis, painter.is_there if painter.has_holes else None))
    lengths = solid_runs(keys, shape, crossings) if settings.mode == "SOLID" else np.ones(len(keys), np.int32)
    yield 0.9
    colours, numbers, counts = painter.colours(ranked, lengths, crossings)
    palette = median_cut(colours, counts, settings.palette_size) if palette is None else palette
    corner = -(shape[0] // 2), -(shape[1] // 2), 0
    matrix = np.diag([size, size, size, 1])
    matrix[:3, 3] = origin - size * np.array(corner)
    numbers = nearest(colours, palette).take(numbers)
    return Voxels(shape, keys, lengths, numbers, Palette.of(palette), corner), matrix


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


def _holes(paint: Paint) -> Value:
    """An even transparency is a pane of glass, which keeps its cells unless it is quite invisible."""
    is_pane = isinstance(paint.transparency, tuple) and paint.transparency[0] < 1
    return ZERO if is_pane else paint.transparency


class _Painter:
    """A cell takes the colour of what is nearest behind the middle of any of its open walls.

    With nothing there it takes that of the triangle that is farthest out in it. Key, depth and triangle are
    packed in one integer, so that one sort finds that.
    """

    def __init__(
        self, scenery: Scenery, triangles: Triangles, shape: tuple[int, ...], paints: Sequence[Paint]
    ) -> None:
        self.scenery, self.triangles, self.shape = scenery, triangles, shape
        self.looks, self.holes = [paint.appearance for paint in paints], list(map(_holes, paints))
        self.is_one_sided = one_sided(scenery, paints)
        used = {min(n, len(paints) - 1) for model in scenery.models for n in model.materials.tolist()}
        self.has_holes = any(self.holes[n] != ZERO for n in used)
        self.is_plain = not self.has_holes and is_one_colour(scenery, self.looks)
        self.bits = len(triangles.verts).bit_length()
        self.key_shift = (
            0 if self.is_plain else min(self.bits + 6, 63 - int(strides_of(shape)[0] * shape[0]).bit_length())
        )

    def ranked(self, chosen: Ints, keys: Ints) -> Ints:
        if self.is_plain:
            return keys
        weights, distances = self._nearest(chosen, coordinates(keys, self.shape) + 0.5)
        steps = (np.minimum(distances, 0.999) * (1 << self.key_shift - self.bits)).astype(np.int64)
        ranked = keys << self.key_shift | steps << self.bits | chosen
        return ranked[self._is_solid(chosen, weights)] if self.has_holes else ranked

    def is_there(self, chosen: Ints, points: Floats) -> Flags:
        """(n,) whether triangles are whole at (n, 3) points on them, and not cut out."""
        return self._is_solid(chosen, self._nearest(chosen, points)[0])

    def _is_solid(self, chosen: Ints, weights: Floats) -> Flags:
        return on_scenery(self.scenery, self.holes, chosen, weights, 1, nearest=True)[:, 0] <= 0.5

    def colours(self, ranked: Ints, lengths: Ints, crossings: Sequence[Crossings]) -> tuple[Ints, Ints, Ints]:
        """As `distinct` gives them, for runs of these (n,) lengths."""
        if self.is_plain:
            return self._bytes(np.zeros(1, int), np.eye(3)[:1]), np.zeros(len(ranked), np.uint8), np.ones(1)
        keys, chosen = ranked >> self.key_shift, ranked & (1 << self.bits) - 1
        cells, least = coordinates(keys, self.shape), np.full(len(keys), _DEEPEST)
        points, stops = cells + 0.5, keys + lengths
        for lines, side in product(crossings, (1, -1)):
            beside = keys + side * strides_of(self.shape)[lines.axis]
            runs = np.searchsorted(keys, beside, "right") - 1
            exposed = np.flatnonzero((runs < 0) | (beside >= stops.take(runs)))
            is_shown = (lines.turns == side) | ~self.is_one_sided.take(lines.triangles)
            hits, depths = lines.seen_through(rows(cells, exposed), side, is_shown)
            is_nearer = depths < least.take(exposed)
            exposed, hits = exposed[is_nearer], hits[is_nearer]
            least[exposed], chosen[exposed] = depths[is_nearer], lines.triangles.take(hits)
            points[exposed] = lines.points_at(lines.places.take(hits))
        found = np.empty((len(ranked), 3), np.uint8)
        for block in blocks(len(found)):
            found[block] = self._bytes(chosen[block], self._nearest(chosen[block], points[block])[0])
        return distinct(found)

    def _bytes(self, chosen: Ints, weights: Floats) -> Ints:
        colours = on_scenery(self.scenery, self.looks, chosen, weights, nearest=True)
        return to_srgb_bytes(colours)

    def _nearest(self, chosen: Ints, centres: Floats) -> tuple[Floats, Floats]:
        """The weights of a point inside each triangle and near each of (n, 3), and how deep it lies."""
        u, v, height = (
            self.triangles.coordinate(axis, chosen, centres).astype(np.float32) for axis in range(3)
        )
        weights = np.maximum(np.stack([1 - u - v, u, v]), np.float32(1e-3))
        total = weights.sum(axis=0)
        return (weights / total).T, np.maximum(0.4 + 0.45 * height, 0) + 0.15 * np.minimum(total - 1, 1)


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
