"""Land as a grid of heights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Flags, Floats, blocks
from ..errors import InputError
from ..limits import check_size
from ..mesh import Attribute, Mesh
from ..mesh.patterns import grid_topology
from ..mesh.triangulation import clip_ears
from ..space.barycentric import edge_functions
from ..space.binning import points_in_boxes
from ..vectors import dot

BYTES_PER_POINT = 176
"""As a mesh: a position, two edges, a quad with UVs, the masks, the layers of cover and a colour."""
MASKS = "height", "slope", "flow", "sediment"
ERODED = "flow", "sediment"
"""The masks that cannot be worked out from the heights."""


@dataclass(frozen=True, eq=False)
class Heightfield:
    """Heights on a level grid, in the same units as its spacing."""

    heights: Floats
    """(rows, columns) float32. The first row is the southern one, and north is +Y."""
    spacing: tuple[float, float]
    """The distance between columns, and between rows."""
    masks: Mapping[str, Floats] = field(default_factory=dict)
    """Any of `MASKS`, each (rows, columns) from 0 to 1."""

    @property
    def size(self) -> tuple[float, float]:
        """The distance from west to east, and from south to north."""
        rows, columns = self.heights.shape
        return (columns - 1) * self.spacing[0], (rows - 1) * self.spacing[1]

    def gradient(self) -> tuple[Floats, Floats]:
        """The (rows, columns) slopes to the north and to the east.

        Land that tiles gets the same on opposite borders.
        """
        heights, spacing = self.heights, np.array(self.spacing[::-1], np.float32)
        north, east = np.gradient(heights, *spacing)
        if np.array_equal(heights[0], heights[-1]) and np.array_equal(heights[:, 0], heights[:, -1]):
            north[[0, -1]] = (north[0] + north[-1]) / 2
            east[:, [0, -1]] = (east[:, :1] + east[:, -1:]) / 2
        return north, east

    def normals(self) -> Floats:
        """(rows, columns, 3) of unit length."""
        north, east = self.gradient()
        return (
            np.stack([-east, -north, np.ones_like(east)], axis=-1)
            / np.sqrt(1 + east**2 + north**2)[..., None]
        )

    def mask(self, name: str) -> Floats:
        """(rows, columns) from 0 to 1.

        If it is not stored, height and slope are worked out, and any other is zero.
        """
        if name in self.masks:
            return self.masks[name]
        if name == "slope":
            north, east = self.gradient()
            for block in blocks(*east.shape):  # In place, as fresh memory costs more than the arithmetic.
                steepness = np.sqrt(east[block] ** 2 + north[block] ** 2)
                east[block] = np.arctan(steepness) * np.float32(2 / np.pi)
            return east
        return normalised(self.heights) if name == "height" else np.zeros(self.heights.shape, np.float32)

    def resampled(self, rows: int, columns: int) -> "Heightfield":
        """The same land and masks on a grid of another size, by bilinear interpolation."""
        width, depth = self.size
        masks = {name: resample(mask, (rows, columns)) for name, mask in self.masks.items()}
        return Heightfield(
            resample(self.heights, (rows, columns)), (width / (columns - 1), depth / (rows - 1)), masks
        )

    def turned(self, axes: Floats) -> "Heightfield":
        """The land under a (3, 3) matrix of quarter turns about Z and mirrorings."""
        swaps, (east, north, up) = not axes[0, 0], axes.sum(axis=1).astype(int).tolist()
        heights, *masks = (
            (grid.T if swaps else grid)[::north, ::east] for grid in (self.heights * up, *self.masks.values())
        )
        spacing = (self.spacing[1], self.spacing[0]) if swaps else self.spacing
        return Heightfield(heights, spacing, dict(zip(self.masks, masks, strict=True)))

    def to_mesh(self, with_masks: bool = True) -> Mesh:
        """Quads about the origin, with UVs from corner to corner, and the masks as attributes."""
        (rows, columns), (width, depth) = self.heights.shape, self.size
        u, v = np.linspace(0, 1, columns), np.linspace(0, 1, rows)[:, None]
        positions = np.empty((rows, columns, 3), np.float32)
        uvs = np.empty((rows - 1, columns - 1, 8), np.float32)
        xs, ys = ((u - 0.5) * width).astype(np.float32), ((v - 0.5) * depth).astype(np.float32)
        for block in blocks(rows, columns):  # The three passes over a block share the cache.
            for axis, values in enumerate((xs, ys[block], self.heights[block])):
                positions[block, :, axis] = values
        across, along = (np.stack([t[:-1], t[1:]], axis=1).astype(np.float32) for t in (u, v[:, 0]))
        np.add(
            np.kron(across[:, [0, 1, 1, 0]], np.array([1, 0], np.float32)),
            np.kron(along[:, [0, 0, 1, 1]], np.array([0, 1], np.float32))[:, None],
            out=uvs,
        )
        corner_verts, corner_edges, edges = grid_topology(columns, rows)
        layers = {name: Attribute("POINT", "FLOAT", self.mask(name).ravel()) for name in MASKS if with_masks}
        layers["UVMap"] = Attribute("CORNER", "FLOAT2", uvs.reshape(-1, 2))
        face_offsets = np.arange(0, corner_verts.size + 1, 4, dtype=np.int32)
        return Mesh(
            positions.reshape(-1, 3), face_offsets, corner_verts.ravel(), edges, corner_edges.ravel(), layers
        )

    @classmethod
    def of_grid(cls, mesh: Mesh, masks: Sequence[str] = ERODED) -> "Heightfield | None":
        """The heights of a mesh whose vertices are a whole, level grid, row by row from the south-west."""
        points = mesh.positions
        columns = int(np.argmax(points[1:, 0] <= points[:-1, 0])) + 1 if len(points) > 3 else 0
        if (
            columns < 2
            or len(points) % columns
            or mesh.count("FACE") != (columns - 1) * (len(points) // columns - 1)
        ):
            return None
        x, y, z = points.reshape(-1, columns, 3).transpose(2, 0, 1)
        xs, ys = np.linspace(x[0, 0], x[0, -1], columns), np.linspace(y[0, 0], y[-1, 0], len(y))
        spacing = float(xs[1] - xs[0]), float(ys[1] - ys[0])
        if max(np.abs(x - xs).max(), np.abs(y - ys[:, None]).max()) >= 0.01 * min(spacing):
            return None
        return cls(
            np.ascontiguousarray(z),
            spacing,
            {name: mask.reshape(z.shape) for name, mask in _masks_of(mesh, masks).items()},
        )

    @classmethod
    def seen_from_above(cls, mesh: Mesh, side: int, masks: Sequence[str] = ERODED) -> "Heightfield":
        """Any mesh's top surface, with `side` samples along its longer side. Gaps take the lowest height."""
        low, extent = mesh.positions[:, :2].min(axis=0), np.ptp(mesh.positions[:, :2], axis=0)
        if not (mesh.count("FACE") and extent.all()):
            raise InputError("Seen from above it covers no ground: choose a terrain")
        columns, rows = (np.rint((side - 1) * extent / extent.max()).astype(int) + 1).clip(2).tolist()
        samples = (
            np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=-1)
            .reshape(-1, 2)
            .astype(np.float32)
        )
        plan = (mesh.positions[:, :2] - low) * ([columns - 1, rows - 1] / extent)
        vertices = mesh.corner_verts.take(clip_ears(mesh, np.ones(mesh.count("FACE"), bool)))
        layers = {"z": mesh.positions[:, 2], **_masks_of(mesh, masks)}
        found = {name: np.full(len(samples), values.min(), np.float32) for name, values in layers.items()}
        corners = plan[vertices]
        for triangle, sample in points_in_boxes(
            samples, corners.min(axis=1) - 1e-3, corners.max(axis=1) + 1e-3
        ):
            relative = corners[triangle] - samples[sample, None]
            weights = edge_functions(*relative.T[:2]).T
            totals = weights.sum(axis=1, keepdims=True)
            hit = np.flatnonzero(((weights * totals >= -1e-3 * totals**2) & (totals != 0)).all(axis=1))
            weights, sample, under = weights[hit] / totals[hit], sample[hit], vertices[triangle[hit]]
            z = dot(weights, layers["z"][under]).astype(np.float32)
            np.maximum.at(found["z"], sample, z)
            top = z == found["z"][sample]
            for name in layers.keys() - {"z"}:
                found[name][sample[top]] = dot(weights[top], layers[name][under[top]])
        grids = {name: values.reshape(rows, columns) for name, values in found.items()}
        return cls(grids.pop("z"), (float(extent[0]) / (columns - 1), float(extent[1]) / (rows - 1)), grids)


def _masks_of(mesh: Mesh, names: Sequence[str]) -> dict[str, Floats]:
    layers = ((name, mesh.attributes.get(name)) for name in names)
    return {
        name: layer.values
        for name, layer in layers
        if layer and (layer.domain, layer.kind) == ("POINT", "FLOAT")
    }


def check_points(count: int, limit: float, remedy: str, as_mesh: bool = True) -> None:
    """Refuse a terrain of `count` points that would be over `limit` bytes."""
    check_size(count * (BYTES_PER_POINT if as_mesh else 16), limit, f"{count:,} points", remedy)


def normalised(values: Floats) -> Floats:
    """Values of any shape, scaled to run from 0 to 1."""
    return (values - values.min()) / np.float32(np.ptp(values) or 1)


def resample(grid: Floats, shape: tuple[int, ...]) -> Floats:
    """A (rows, columns) grid at a new shape, bilinearly and corner to corner.

    Samples that coincide are exact.
    """
    # Rows are quicker to gather than columns, so the columns are done while the grid is smaller.
    for axis in (1, 0) if shape[0] > len(grid) else (0, 1):
        if (count := shape[axis]) != grid.shape[axis]:
            places = np.arange(count) * (grid.shape[axis] - 1) / max(1, count - 1)
            before = places.astype(int)
            a, grid = grid.take(before, axis), grid.take(before + 1, axis, mode="clip")
            grid = grid.astype(np.result_type(grid, np.float32), copy=False)
            grid -= a
            grid *= np.expand_dims(places - before, 1 - axis).astype(np.float32)
            grid += a
    return grid


def fill_voids(heights: Floats, voids: Flags) -> Floats:
    """(rows, columns) heights with the flagged voids filled smoothly, from a pyramid of coarser copies."""
    if not voids.any():
        return heights
    known = np.where(voids, np.float32(0), heights)
    padding = [(0, size % 2) for size in heights.shape]
    sums, counts = (
        np.pad(v, padding).reshape(-1, 2, (v.shape[1] + 1) // 2, 2).sum(axis=(1, 3), dtype=np.float32)
        for v in (known, ~voids)
    )
    result = np.where(voids, resample(fill_voids(sums / counts.clip(1), counts == 0), heights.shape), known)
    rows, columns = np.nonzero(voids)
    neighbours = [
        (np.clip(rows + y, 0, len(voids) - 1), np.clip(columns + x, 0, voids.shape[1] - 1))
        for y, x in ((0, 1), (0, -1), (1, 0), (-1, 0))
    ]
    for _ in range(8):
        result[rows, columns] = sum(result[at] for at in neighbours) / 4
    return result
