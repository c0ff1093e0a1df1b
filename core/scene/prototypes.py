"""Looking up any triangle of any instance, while holding each model's triangles only once."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Floats, Ints, planar, rows
from ..vectors import cross, unit

if TYPE_CHECKING:
    from .scenery import Model


class Prototypes:
    """A prototype is a triangle of a model, of which each instance has a copy.

    Triangles and owners are numbered as in a `Scenery` of the same models. There must be at least one model.
    """

    def __init__(self, models: Sequence["Model"]) -> None:
        self.models = models
        sizes, counts = np.array([(len(each.corners), len(each.matrices)) for each in models], np.int64).T
        self.starts = np.append([0], sizes.cumsum())
        """(models + 1,) each one's first prototype."""
        self.owner_models = np.repeat(np.arange(len(models)), counts)
        self.owner_starts = np.append([0], np.repeat(sizes, counts).cumsum())
        """(owners + 1,) each one's first triangle."""
        self.first_triangles = np.append([0], (sizes * counts).cumsum())
        """(models + 1,)"""
        self.matrices = np.concatenate([model.matrices for model in models])
        """(owners, 4, 4)"""
        self._shifts = self.owner_starts[:-1] - self.starts.take(self.owner_models)
        self._has_copies = bool((counts != 1).any())

    def owners_of(self, triangles: Ints) -> Ints:
        """(n,) the instance that each of (n,) triangles belongs to."""
        return self.owner_starts.searchsorted(triangles, "right") - 1

    def of(self, triangles: Ints) -> Ints:
        """(n,) the prototype of each."""
        return triangles - self._shifts.take(self.owners_of(triangles)) if self._has_copies else triangles

    @cached_property
    def materials(self) -> Ints:
        """(prototypes,) the scene's number for each one's material."""
        return np.concatenate([model.triangle_materials for model in self.models])

    @cached_property
    def corners(self) -> Floats:
        """(3, prototypes, 3) in their models' own spaces."""
        parts = [
            rows(each.mesh.positions, each.mesh.corner_verts.take(each.corners.T)) for each in self.models
        ]
        return np.concatenate(parts, axis=1)

    def placed(self, triangles: Ints) -> Floats:
        """(3, n, 3) the corners of (n,) triangles, in the scene's space."""
        matrices = rows(self.matrices[:, :3], self.owners_of(triangles))
        x, y, z = np.moveaxis(self.corners.take(self.of(triangles), axis=1), 2, 0)[..., None]
        return x * matrices[..., 0] + y * matrices[..., 1] + z * matrices[..., 2] + matrices[..., 3]

    def normals(self, triangles: Ints) -> Floats:
        """(n, 3) the unit normals of (n,) triangles, in the scene's space and in float32."""
        normals = rows(self._normals, self.of(triangles))
        if not self._has_copies:
            return normals
        turns = self._cofactors.take(self.owners_of(triangles), axis=2)
        return unit(np.einsum("ijn,jn->in", turns, normals.T).T)

    @cached_property
    def _normals(self) -> Floats:
        """(prototypes, 3) already placed, if no model has several instances."""
        a, b, c = self.corners if self._has_copies else self.placed(np.arange(self.starts[-1]))
        return planar(unit(cross(b - a, c - a)).astype(np.float32))

    @cached_property
    def _cofactors(self) -> Floats:
        """(3, 3, owners) what each matrix does to a cross product, but for its length."""
        x, y, z = self.matrices[:, :3, :3].transpose(2, 0, 1)
        columns = np.stack([cross(y, z).T, cross(z, x).T, cross(x, y).T], axis=1)
        return (columns / np.maximum(np.abs(columns).max(axis=(0, 1)), 1e-300)).astype(np.float32)

    @cached_property
    def boxes(self) -> tuple[Floats, Floats]:
        """The (owners, 3) centres and half sizes of boxes round the instances, in the scene's space."""
        points = [each.mesh.positions if len(each.corners) else np.zeros((1, 3)) for each in self.models]
        low, high = np.array([(each.min(axis=0), each.max(axis=0)) for each in points], float).swapaxes(0, 1)
        centres, halves = (rows(each, self.owner_models)[..., None] / 2 for each in (high + low, high - low))
        linear = self.matrices[:, :3, :3]
        return (linear @ centres)[..., 0] + self.matrices[:, :3, 3], (np.abs(linear) @ halves)[..., 0]
