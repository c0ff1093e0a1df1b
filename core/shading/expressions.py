"""Values that vary over a surface, as expressions to evaluate at many points at once.

A value has one channel or three. Constants are folded as an expression is built, so a plain material costs
nothing, and a branch that does not count is dropped even if it could not be read.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from ..arrays import Floats, Ints, rows, run_starts
from ..mesh import Mesh
from ..vectors import scaled
from .picture import Picture


@dataclass(frozen=True, eq=False)
class Expression:
    """A function of other values, each of which it is given as an (n or 1, channels) array."""

    function: Callable[..., Floats]
    inputs: tuple["Value", ...] = ()
    reads_surface: bool = False
    """Whether the function takes the `ShadingPoints` first."""


Value: TypeAlias = Expression | tuple[float, ...]
ZERO, ONE = (0.0,), (1.0,)
UNKNOWN = Expression(np.empty)
"""Stands for what could not be read. Whatever depends on it is unknown too."""
_ROTATED_GRID = np.array([(-4, 1, 3), (-2, 3, -1), (4, -1, -3), (2, -3, 1)], np.float32) / 8
"""Barycentric offsets of samples."""


def interpolate_corners(values: Floats, corners: Ints, weights: Floats) -> Floats:
    """(n, d) the (corners, d) values at (n, 3) corners, summed by (n, 3) barycentric weights."""
    a, b, c = (scaled(rows(values, corners[:, n]), weights[:, n]) for n in range(3))
    return a + b + c


@dataclass(frozen=True, eq=False)
class ShadingPoints:
    """Points on a mesh, at (n, 3) corners and barycentric weights."""

    mesh: Mesh
    corners: Ints
    weights: Floats
    nearest: bool = False
    """Whether to take texels and vertex colours as they are, so that no new colour is blended."""
    instances: Ints | int = 0
    """(n,) which of the model's instances each is on."""
    shares: Floats | None = None
    """(n,) the area that each stands for, as a multiple of its triangle's. Textures are filtered to that."""
    _known: dict[Expression, Floats] = field(default_factory=dict, init=False)

    @property
    def slots(self) -> Ints:
        """(n,) the material slot at each."""
        faces = self.mesh.corner_faces.take(self.corners[:, 0])
        return self.mesh.material_indices.take(faces).astype(np.int16)

    def select(self, chosen: Ints) -> "ShadingPoints":
        """The points at these indices."""
        shares = None if self.shares is None else self.shares.take(chosen)
        instances = self.instances if isinstance(self.instances, int) else self.instances.take(chosen)
        corners, weights = rows(self.corners, chosen), rows(self.weights, chosen)
        return ShadingPoints(self.mesh, corners, weights, self.nearest, instances, shares)

    def areas_in(self, place: Value) -> Floats:
        """(n,) the area that each stands for, in the first two coordinates of a vector. It needs `shares`."""
        is_first = run_starts(self.corners[:, 1])
        corners, ends = self.corners[is_first], []
        for weights in np.eye(3, dtype=np.float32):
            at_corner = ShadingPoints(self.mesh, corners, np.broadcast_to(weights, corners.shape))
            ends.append(np.broadcast_to(at_corner.evaluate(place)[:, :2], (len(corners), 2)))
        first, second = ends[1] - ends[0], ends[2] - ends[0]
        areas = np.abs(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2
        return areas.take(np.cumsum(is_first) - 1) * self.shares

    def evaluate(self, value: Value) -> Floats:
        """(n or 1, channels)"""
        if isinstance(value, tuple):
            return np.array([value], np.float32)
        if value not in self._known:
            inputs: list[Any] = [self] * value.reads_surface
            self._known[value] = value.function(*inputs, *map(self.evaluate, value.inputs))
        return self._known[value]


def apply(function: Callable[..., Floats], *inputs: Value) -> Value:
    """The function of these values, which is worked out now if they are all constants."""
    if UNKNOWN in inputs:
        return UNKNOWN
    if all(isinstance(value, tuple) for value in inputs):
        return tuple(function(*(np.array([value], np.float32) for value in inputs))[0].tolist())
    return Expression(function, inputs)


def is_constant(value: Value, number: float) -> bool:
    """Whether it is this number everywhere, in every channel."""
    return isinstance(value, tuple) and set(value) == {number}


def add(first: Value, second: Value) -> Value:
    """Their sum."""
    if is_constant(first, 0) or is_constant(second, 0):
        return second if is_constant(first, 0) else first
    return apply(np.add, first, second)


def multiply(first: Value, second: Value) -> Value:
    """Their product."""
    if is_constant(first, 0) or is_constant(second, 0):
        return ZERO
    if is_constant(first, 1) or is_constant(second, 1):
        return second if is_constant(first, 1) else first
    return apply(np.multiply, first, second)


def mix(factor: Value, first: Value, second: Value) -> Value:
    """The first where the factor is 0, and the second where it is 1."""
    if is_constant(factor, 0) or first == second:
        return first
    if is_constant(factor, 1):
        return second
    return apply(lambda share, a, b: a + (b - a) * share, factor, first, second)


def saturate(value: Value) -> Value:
    """The value, clamped to the range 0 to 1."""
    return apply(lambda values: values.clip(0, 1), value)


def complement(value: Value) -> Value:
    """One minus the value."""
    return apply(lambda values: 1 - values, value)


def transform(value: Value, matrix: Floats) -> Value:
    """A vector under a (channels, 4) affine matrix."""
    linear, shift = matrix[:, :3].T.astype(np.float32), matrix[:, 3].astype(np.float32)
    return apply(lambda values: np.broadcast_to(values, (len(values), 3)) @ linear + shift, value)


def attribute(name: str, missing: tuple[float, ...] = (0.0, 0.0, 0.0, 1.0)) -> tuple[Value, Value]:
    """An attribute as a vector, and its alpha. `missing` is what a mesh that lacks it gives."""

    def read(points: ShadingPoints) -> Floats:
        layer, weights = points.mesh.attributes.get(name), points.weights
        if layer is None:
            return np.array([missing], np.float32)
        if points.nearest and "COLOR" in layer.kind:
            weights = np.eye(3, dtype=np.float32)[weights.argmax(axis=1)]
        values = layer.values.reshape(len(layer.values), -1)
        found = interpolate_corners(values, points.mesh.elements_at(points.corners, layer.domain), weights)
        return np.column_stack([found, np.zeros(len(found), np.float32)]) if values.shape[1] == 2 else found

    return _colour_and_alpha(Expression(read, reads_surface=True))


def texture(picture: Picture, place: Value) -> tuple[Value, Value]:
    """A picture's colour and its alpha, at the first two coordinates of a vector."""

    def read(points: ShadingPoints, places: Floats) -> Floats:
        uvs = np.broadcast_to(places[:, :2], (len(places), 2))
        if points.shares is None or len(uvs) != len(points.shares):
            return picture.at(uvs, points.nearest)
        return picture.filtered(uvs, points.areas_in(place))

    return _colour_and_alpha(UNKNOWN if place is UNKNOWN else Expression(read, (place,), True))


def supersampled(value: Value) -> Value:
    """The mean of a value over the area that each point stands for, with no texture filtered.

    A threshold after the filter would eat away the thin parts of a cut-out.
    """

    def read(points: ShadingPoints) -> Floats:
        if points.shares is None:
            return points.evaluate(value)
        sides, total = np.sqrt(points.shares / 2).clip(max=0.5)[:, None], np.zeros((1, 1), np.float32)
        for offset in _ROTATED_GRID:
            moved = ShadingPoints(points.mesh, points.corners, points.weights + sides * offset)
            total = total + moved.evaluate(value)
        return total / len(_ROTATED_GRID)

    return value if isinstance(value, tuple) else Expression(read, reads_surface=True)


def _colour_and_alpha(value: Value) -> tuple[Value, Value]:
    return (
        apply(lambda values: values[:, :3], value),
        apply(lambda values: values[:, 3:4] if values.shape[1] > 3 else np.ones((1, 1), np.float32), value),
    )
