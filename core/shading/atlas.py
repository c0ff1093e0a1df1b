"""A texture atlas that gives every triangle texels of its own, for a renderer to bake a material into.

It needs no UVs, and no triangle can overlap another or fall between texels. Each has a lattice of samples
that includes its three corners, as in Mesh Colors (Yuksel, Keyser and House 2010).
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats, Ints, blocks, indices, offsets, rows
from ..mesh import Attribute, Mesh
from ..mesh.edges import find_edges
from ..mesh.layers import NORMALS, Weights
from ..mesh.transfer import Stencils, transfer_layers
from ..scene import Model, View
from ..scene.scenery import FIRST_CORNERS
from ..space.packing import pack_shelves
from ..space.quartering import Quartering, longest_sides
from ..vectors import transformed
from .expressions import Expression, ShadingPoints

ATLAS_UVS = "facetry_atlas"
_OVERHANG = 0.02
"""In texels. A triangle is drawn this much larger than its lattice, so that it covers all of that."""
_LARGEST_PIECE = 96
"""In texels. Where the detail that is wanted varies across a triangle, it is split down to this."""


class TriangleAtlas:
    """The layout for one model. `detail` is texels to a scene unit, or a view to give a texel a pixel in."""

    def __init__(self, model: Model, detail: float | View) -> None:
        self.model, sizes = model, np.linalg.norm(model.matrices[:, :3, :3], axis=(1, 2))
        if isinstance(detail, View) and len(sizes) > 1:
            places = model.matrices[:, :3, :3] @ model.mesh.positions.mean(axis=0) + model.matrices[:, :3, 3]
            sizes = sizes * (densities := detail.camera.pixels_per_unit(places))
            detail = float(densities[sizes.argmax()])
        self.detail, self.matrix = detail, model.matrices[sizes.argmax()]
        """Of the instance that needs the most detail."""
        points = transformed(model.mesh.positions.astype(float), self.matrix)
        triangles = points[model.mesh.corner_verts.take(model.corners)]
        self.pieces = Quartering.of(triangles, self._is_uneven)
        self.leaves = self.pieces.leaves
        corners = self.pieces.weights[self.leaves] @ triangles[self.pieces.roots[self.leaves]]
        opposite = np.linalg.norm(corners[:, [1, 2, 0]] - corners[:, [2, 0, 1]], axis=2)
        self.axes = (opposite.argmax(axis=1)[:, None] + [1, 2]) % 3
        """(leaves, 2) the corners at the ends of the lattice's axes, which start at the widest angle."""
        self.wanted = (
            np.take_along_axis(opposite, self.axes[:, ::-1], 1) * self._densities(corners)[1][:, None]
        )
        """(leaves, 2) the steps along those axes."""

    def _densities(self, corners: Floats) -> tuple[Floats, Floats]:
        """The (n,) least and most texels to a scene unit that (n, 3, 3) triangles need."""
        if not isinstance(view := self.detail, View):
            return np.full(len(corners), view), np.full(len(corners), view)
        clip = view.to_clip(corners.reshape(-1, 3)) @ view.frustum_planes[:, :4].T + view.frustum_planes[:, 4]
        is_seen = ~(clip.reshape(-1, 3, 6) < 0).all(axis=1).any(axis=1)
        middles, eye = corners.mean(axis=1), np.linalg.inv(view.camera.view)[:3, 3]
        reach = longest_sides(corners) * 2 / 3 / np.maximum(np.linalg.norm(middles - eye, axis=1), 1e-30)
        far, near = (eye + (middles - eye) * np.maximum(1 + side * reach, 0)[:, None] for side in (1, -1))
        return view.camera.pixels_per_unit(far) * is_seen, view.camera.pixels_per_unit(near) * is_seen

    def _is_uneven(self, corners: Floats) -> Flags:
        (least, most), sides = self._densities(corners), longest_sides(corners)
        outgrows_view = isinstance(self.detail, View) and sides * most > 2 * self.detail.size.max()
        return (sides * most > _LARGEST_PIECE) & (most > 1.5 * least) | outgrows_view

    def lay_out(self, scale: float) -> tuple[int, int]:
        """Pack the lattices, with this share of the steps that are wanted. Returns the columns and rows."""
        self.steps = np.maximum(np.ceil(self.wanted * scale), 1).astype(np.int32)
        sizes = self.steps + 1
        self.origins = pack_shelves(sizes, np.sqrt(sizes.prod(axis=1, dtype=float).sum()), overhang=True)
        columns, lines = self.size = (self.origins + sizes).max(axis=0)
        return int(columns), int(lines)

    def mesh(self, extras: Mapping[str, Attribute]) -> Mesh:
        """The triangles to bake, with the model's attributes, these extra ones, and UVs in `ATLAS_UVS`."""
        old, roots = (
            self.model.mesh.with_attributes({**extras, NORMALS: None}),
            self.pieces.roots[self.leaves],
        )
        sources = np.repeat(rows(self.model.corners, roots), 3, axis=0)
        corners = Stencils(
            offsets(np.full(len(sources), 3)), sources.ravel(), self.pieces.weights[self.leaves].ravel()
        )
        # Whole triangles come first, and keep their vertices. Each piece has its own, and an edge that keeps
        # it in its island.
        count, whole = len(old.positions), 3 * np.count_nonzero(self.leaves < len(self.model.corners))
        own = old.corner_verts.take(sources[whole:])
        points = Stencils(
            offsets(np.repeat([1, 3], [count, len(own)])),
            np.concatenate([indices(count), own.ravel()]),
            np.concatenate([np.ones(count, np.float32), corners.weights[3 * whole :]]),
        )
        added = count + indices(len(own))
        verts = np.concatenate([old.corner_verts.take(sources[:whole:3]).ravel(), added])
        starts = corners.offsets[: len(roots) + 1]
        ties = np.concatenate([old.edges, np.stack([own[:, 0], added], axis=1)])
        mesh = Mesh(points.interpolate(old.positions), starts, verts, *find_edges(starts, verts, ties))
        edges = np.pad(indices(len(old.edges)), (0, len(mesh.edges) - len(old.edges)), constant_values=-1)
        mesh = transfer_layers(
            replace(old, weights=Weights(), shape_keys={}),
            mesh,
            {"POINT": points, "EDGE": edges, "CORNER": corners, "FACE": self.model.faces.take(roots)},
        )
        on_axis = self.axes[:, None] == indices(3)[:, None]
        overhang = _OVERHANG * (on_axis * (2 + self.steps / self.steps[:, ::-1])[:, None] - 1)
        uvs = (self.origins[:, None] + 0.5 + on_axis * self.steps[:, None] + overhang) / self.size
        layer = Attribute("CORNER", "FLOAT2", uvs.reshape(-1, 2).astype(np.float32))
        return mesh.with_attributes({ATLAS_UVS: layer})

    def lookup(self, pixels: Floats) -> Expression:
        """The value that was baked into (rows, columns, channels) pixels."""
        table = pixels.reshape(-1, pixels.shape[2])

        def read(points: ShadingPoints) -> Floats:
            found = np.empty((len(points.corners), table.shape[1]), np.float32)
            first = points.mesh.attributes.get(FIRST_CORNERS)
            corners = first.values.take(points.corners) if first else points.corners
            for block in blocks(len(found), 4):
                found[block] = self._sample(table, corners[block], points.weights[block], points.nearest)
            return found

        return Expression(read, reads_surface=True)

    @cached_property
    def _by_middle_corner(self) -> Ints:
        """(corners,) the triangle in which each is the middle one by number. No two triangles share that."""
        triangles = np.zeros(self.model.mesh.count("CORNER"), np.int32)
        triangles[np.sort(self.model.corners, axis=1)[:, 1]] = indices(len(self.model.corners))
        return triangles

    def _sample(self, table: Floats, corners: Ints, weights: Floats, nearest: bool) -> Floats:
        """Bilinear filtering, among only those texels that the triangle covers."""
        triangles = self._by_middle_corner.take(np.sort(corners, axis=1)[:, 1])
        is_reversed = self.model.corners[triangles, 0] != corners[:, 0]
        nodes, weights = self.pieces.locate(
            triangles, np.where(is_reversed[:, None], weights[:, ::-1], weights)
        )
        leaves = np.searchsorted(self.leaves, nodes)
        steps = rows(self.steps, leaves).astype(np.int64)
        weights = np.maximum(weights, 0) / np.maximum(weights, 0).sum(axis=1, keepdims=True)
        places = np.take_along_axis(weights, rows(self.axes, leaves), 1) * steps * 0.9999
        lows = places.astype(np.int64)
        around = lows + np.array([[0, 0], [1, 0], [0, 1], [1, 1]])[:, None]
        shares = (1 - np.abs(around - places)).prod(axis=2) + 1e-6
        shares *= (around * steps[:, ::-1]).sum(axis=2) <= steps.prod(axis=1)
        if nearest:
            shares = indices(4)[:, None] == shares.argmax(axis=0)
        texels = table.take((around + rows(self.origins, leaves)) @ [1, self.size[0]], axis=0)
        return (texels * shares[..., None]).sum(axis=0) / shares.sum(axis=0)[:, None]
