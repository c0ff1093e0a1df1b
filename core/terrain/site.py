"""Any mesh as flat land, whose vertices a stamp or a path moves up and down."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, smoothstep
from ..errors import InputError
from ..mesh import Attribute, Mesh
from ..mesh.normals import MeshGeometry
from ..mesh.smoothing import with_turned_normals
from .heightfield import Heightfield, fill_voids
from .lattice import Lattice

BUILT_MASKS = "plot", "road", "river"
"""Those of ground that has been shaped for a use, and that erosion leaves as it is."""
_SHELTER = 1 / 50
"""Erosion fades out over this share of the land's side, on the way to such ground."""
_SAMPLED_EDGES = 8191
_MOST_SAMPLES_A_VERTEX = 4
_LEAST_STRETCH = 1e-6


@dataclass(frozen=True, eq=False)
class Site:
    """A mesh's vertices in true lengths with Z up, and a lattice about as fine as they are.

    On a plain grid the two coincide.
    """

    mesh: Mesh
    frame: Floats
    """(3, 3) the quarter turn and the scale that give the mesh's positions in true lengths."""
    x: Floats
    """(vertices,) as are `y` and `z`."""
    y: Floats
    z: Floats
    lattice: Lattice

    @classmethod
    def of(cls, mesh: Mesh, frame: Floats | None = None) -> "Site":
        """The mesh as it stands, or as a (3, 3) `frame` stands it up."""
        mesh.check_finite()
        frame = np.eye(3, dtype=np.float32) if frame is None else frame.astype(np.float32)
        x, y, z = (mesh.positions[:, np.abs(row).argmax()] * row.sum() for row in frame)
        if not (mesh.count("FACE") and np.ptp(x) and np.ptp(y) and frame[2].any()):
            raise InputError("Seen from above it covers no ground: choose a terrain")
        low, high = np.array([[x.min(), y.min()], [x.max(), y.max()]], float)
        a, b = mesh.edges[:: len(mesh.edges) // _SAMPLED_EDGES | 1].T
        runs = np.abs([x[a] - x[b], y[a] - y[b]]).astype(float)
        spacing = np.array([run[run >= 0.5 * runs.max(axis=0)].mean() for run in runs])
        finest = np.sqrt((high - low).prod() / (_MOST_SAMPLES_A_VERTEX * len(x)))
        spacing = np.where(spacing.prod() >= finest**2, spacing, finest)
        return cls(mesh, frame, x, y, z, Lattice.over(low, high, spacing))

    @property
    def cell(self) -> float:
        """The usual distance between vertices."""
        return float(self.lattice.spacing.max())

    @property
    def size(self) -> float:
        """Its longer side."""
        return float((self.lattice.spacing * np.subtract(self.lattice.shape[::-1], 1)).max())

    @cached_property
    def samples(self) -> Ints:
        """(vertices,) the flat index of the lattice's sample that is nearest to each."""
        return self.lattice.nearest(self.x, self.y).astype(np.intp)

    @cached_property
    def is_on_top(self) -> Flags:
        """(vertices,) all of open land, and of a closed block the faces that look up."""
        mesh = self.mesh
        if mesh.count("CORNER") != 2 * mesh.count("EDGE"):
            return np.ones(len(self.z), bool)
        looks_up = MeshGeometry(mesh, mesh.positions).flat_normals @ np.sign(self.frame[2]) > 0.01
        return flags(mesh.corner_verts[looks_up], len(self.z))

    def on_lattice(self, values: Floats) -> Floats:
        """(rows, columns) from (vertices,) values, filled in smoothly where no vertex is near."""
        grid = np.full(self.lattice.shape, np.nan, np.float32)
        top = slice(None) if self.is_on_top.all() or not self.is_on_top.any() else self.is_on_top
        grid.ravel()[self.samples[top]] = values[top]
        return fill_voids(grid, np.isnan(grid))

    def within(self, low: Floats, high: Floats) -> Ints:
        """(n,) the vertices in a box with these (2,) corners."""
        (left, bottom), (right, top) = low.astype(np.float32), high.astype(np.float32)
        return self.chosen((self.x >= left) & (self.x <= right) & (self.y >= bottom) & (self.y <= top))

    def chosen(self, wanted: Flags) -> Ints:
        """(n,) those of the flagged (vertices,) that may move."""
        return np.flatnonzero(wanted & self.is_on_top)

    def has_mask(self, name: str) -> bool:
        """Whether the mesh has one of this name."""
        return _is_mask(self.mesh.attributes.get(name))

    def reshaped(
        self, verts: Ints, lifts: Floats, cover: Floats, masks: Mapping[str, Floats | float]
    ) -> Mesh:
        """The mesh with (n,) vertices lifted by (n,) true lengths, and its height and slope masks to match.

        Where the (n,) `cover` is 1 the ground is new, and has these `masks`. None is added to stay zero.
        """
        axis = np.abs(self.frame[2]).argmax()

        def lifted(positions: Floats) -> Floats:
            moved = positions.copy()
            moved[:, axis][verts] += lifts / self.frame[2, axis]
            return moved

        layers = {}
        for name, new in masks.items():
            if self.has_mask(name) or np.any(new):
                layers[name] = mask_of(self.mesh, name).copy()
                layers[name][verts] += (new - layers[name][verts]) * cover
        if len(moved := verts[lifts != 0]):
            z = self.z.copy()
            z[verts] += lifts
            for name, measure in ("height", self._height_mask), ("slope", self._slope_mask):
                if self.has_mask(name):
                    layers[name] = mask_of(self.mesh, name).copy()
                    layers[name][moved] = measure(z, moved)
        keys = {name: lifted(key) for name, key in self.mesh.shape_keys.items()}
        mesh = replace(self.mesh, positions=lifted(self.mesh.positions), shape_keys=keys)
        return with_turned_normals(mesh, self.mesh).with_attributes(
            {name: Attribute("POINT", "FLOAT", values) for name, values in layers.items()}
        )

    def _height_mask(self, z: Floats, verts: Ints) -> Floats:
        """On the scale that the land's own mask has, where that is not clipped."""
        step = len(z) // _SAMPLED_EDGES | 1
        mask, heights = mask_of(self.mesh, "height")[::step], self.z[::step]
        inside = (mask > 0) & (mask < 1)
        mask, heights = mask[inside], heights[inside]
        if len(mask) < 2 or np.ptp(heights) <= _LEAST_STRETCH * self.size:
            return (z[verts] - z.min()) / np.float32(np.ptp(z) or 1)
        return ((z[verts] - heights.mean()) * (mask.std() / heights.std()) + mask.mean()).clip(0, 1)

    def _slope_mask(self, z: Floats, verts: Ints) -> Floats:
        """As in the mesh's own lengths, so that scaling a terrain leaves no patch of another colour."""
        x, y, scale = self.x[verts], self.y[verts], np.abs(self.frame).sum(axis=1)
        window = self.lattice.window(
            np.array([x.min(), y.min()]) - self.cell, np.array([x.max(), y.max()]) + self.cell
        )
        east, north = self.lattice.spacing / scale[:2] * scale[2]
        slopes = Heightfield(self.on_lattice(z)[window], (east, north)).mask("slope")
        return slopes.take(self.lattice.part(window).nearest(x, y))


def _is_mask(layer: Attribute | None) -> bool:
    return layer is not None and (layer.domain, layer.kind) == ("POINT", "FLOAT")


def mask_of(mesh: Mesh, name: str) -> Floats:
    """(vertices,) a mask's values, which are zero if the mesh lacks it."""
    layer = mesh.attributes.get(name)
    return layer.values if layer and _is_mask(layer) else np.zeros(len(mesh.positions), np.float32)


def erodibility_of(mesh: Mesh) -> Floats | None:
    """(vertices,) from 0 on plots, roads and river beds to 1 away from them. None if it has none."""
    if mesh.attributes.keys().isdisjoint(BUILT_MASKS):
        return None
    site = Site.of(mesh)
    built = np.max([mask_of(mesh, name) for name in BUILT_MASKS], axis=0)
    shelter, cells = site.on_lattice(built), int(_SHELTER * max(site.lattice.shape)) + 1
    for lines in [shelter, shelter.T] * cells:
        np.maximum(lines[1:], lines[:-1] - np.float32(1 / cells), out=lines[1:])
        np.maximum(lines[:-1], lines[1:] - np.float32(1 / cells), out=lines[:-1])
    return smoothstep(np.maximum(built, *site.lattice.bilinear(site.x, site.y, shelter)), 0.9, 0.01)
