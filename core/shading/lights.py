"""Lamps, in the units of Cycles."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..arrays import Flags, Floats, sum_by
from ..vectors import dot, length, reciprocal, scaled, unit
from .cube_map import grid_steps, look_up
from .occluders import orthonormal_basis

_GOLDEN = (math.sqrt(5) - 1) / 2
FALLOFF_DISTANCES = 2 ** np.linspace(-6, 10, 97)
_WIDEST_BEAM, _BEAM_SHARE = math.radians(170), 0.25
_TINT_SIDE = 64


def golden_lattice(count: int) -> Floats:
    """(count, 2) a golden-ratio lattice: points spread evenly over the unit square."""
    steps = np.arange(count)
    return np.stack([(steps + 0.5) / count, (0.5 + steps * _GOLDEN) % 1], axis=1)


def _disc(count: int) -> Floats:
    radii, azimuths = np.sqrt(golden_lattice(count)[:, 0]), 2 * np.pi * golden_lattice(count)[:, 1]
    points = np.stack([radii * np.cos(azimuths), radii * np.sin(azimuths)], axis=1)
    return points - points.mean(axis=0)


def sun_places(across: Floats, radius: float) -> Floats:
    """(n, 2) places on a sun's picture, from -0.5 to 0.5, by Archimedes' projection, which keeps areas.

    `across` is (n, 2) the X and Y of unit directions to it, in its own space.
    """
    heights = np.sqrt(np.maximum(1 - dot(across, across), 0))
    return scaled(across, 1 / (np.sqrt(8 + 8 * heights) * math.sin(radius / 2)))


@dataclass(frozen=True, eq=False)
class Light:
    """A lamp, which shines down its own -Z."""

    kind: Literal["SUN", "POINT", "SPOT", "AREA"]
    power: tuple[float, ...] = (1.0, 1.0, 1.0)
    """Its linear RGB colour times its energy: watts, or watts a square metre for a sun."""
    matrix: Floats = field(default_factory=lambda: np.eye(4))
    """(4, 4) from its own space to the scene's."""
    radius: float = 0.0
    """In scene units. For a sun it is half the angle that it covers, in radians."""
    soft_falloff: bool = True
    cone: float = math.pi
    """A spot's size, or an area's spread, in radians."""
    blend: float = 0.0
    """The softness of a spot's edge, from 0 to 1."""
    sides: tuple[float, float] = (1.0, 1.0)
    """An area's width and height, before the matrix scales them."""
    is_round: bool = False
    casts_shadows: bool = True
    gives_diffuse: bool = True
    gives_highlights: bool = True
    receivers: str = ""
    """With light linking, a name for the objects that it lights."""
    blockers: str = ""
    """With shadow linking, a name for the objects that shade it."""
    profile: Floats | None = None
    """(6, side, side, 3) a cube map in its own space, which filters it as an IES file or a gobo does."""
    falloff: Floats | None = None
    """A factor on its light at each of `FALLOFF_DISTANCES`."""
    picture: Floats | None = None
    """(side, side, 3) a factor on the light across an area's face or a sun's disc, by Y and then X."""

    @property
    def position(self) -> Floats:
        """(3,) in the scene's space."""
        return self.matrix[:3, 3]

    @property
    def back(self) -> Floats:
        """(3,) the unit vector opposite to the one that it shines along."""
        return unit(self.matrix[:3, 2])

    @property
    def is_filtered(self) -> bool:
        """Whether `filter_at` does anything. An area is filtered from each of its points."""
        return self.profile is not None or self.falloff is not None

    @property
    def area(self) -> float:
        """Of an area lamp, in the scene's space."""
        scale = float(length(self.matrix[:3, :2].T).prod())
        return math.prod(self.sides) * scale * (math.pi / 4 if self.is_round else 1)

    def in_beam(self, offsets: Floats) -> Flags:
        """(n,) whether an area's spread lets only a small part of it light each of (n, 3) offsets from it."""
        heights = offsets @ -self.back.astype(offsets.dtype)
        widest = math.sqrt(_BEAM_SHARE * self.area / math.pi)
        return (heights > 0) & (heights * math.tan(self.cone / 2) < widest)

    @property
    def has_beam(self) -> bool:
        """Whether some of its light is left to a `Beam`."""
        return self.kind == "AREA" and self.cone < _WIDEST_BEAM and self.area > 0

    def tints(self, light_points: Floats) -> Floats:
        """(count, channels, 1) a factor for each of (count, 3) `sample_points`: the picture nearest to it."""
        if self.picture is None:
            return np.ones((len(light_points), 1, 1), np.float32)
        step = max(len(self.picture) // _TINT_SIDE, 1)
        side = len(self.picture) // step
        colours = self.picture.reshape(side, step, side, step, 3).mean(axis=(1, 3)).reshape(-1, 3)
        places = (grid_steps(side) + 0.5) / side - 0.5
        is_on = length(places) <= (0.5 if self.is_round or self.kind == "SUN" else 1)
        if self.kind == "SUN":
            offsets, axes = sun_places(light_points @ unit(self.matrix[:3, :2].T).T, self.radius), np.eye(2)
        else:
            offsets, axes = light_points - self.position, self.matrix[:3, :2] * self.sides
        nearest = (dot(offsets, offsets) - 2 * places[is_on] @ axes.T @ offsets.T).argmin(axis=1)
        return sum_by(nearest, colours[is_on], len(offsets))[..., None] * np.float32(
            len(offsets) / is_on.sum()
        )

    def angular_size(self, points: Floats) -> float:
        """Roughly the widest angle that it covers from any of (n, 3) points, in radians."""
        if self.kind == "SUN":
            return 2 * self.radius
        size = (
            float((length(self.matrix[:3, :2].T) * self.sides).max())
            if self.kind == "AREA"
            else 2 * self.radius
        )
        return size / max(float(length(points - self.position).min()), 0.1 * size, 1e-20)

    def sample_points(self, count: int, seen_from: Floats) -> Floats:
        """(count, 3) points spread over the lamp as it looks from a (3,) position.

        For a sun they are directions.
        """
        if self.kind == "AREA":
            flat = (
                _disc(count) / 2
                if self.is_round
                else golden_lattice(count) - golden_lattice(count).mean(axis=0)
            )
            return self.position + (flat * self.sides) @ self.matrix[:3, :2].T
        if self.kind == "SUN":
            # Archimedes' projection spreads them evenly over the cap.
            flat = _disc(count) * math.sin(self.radius / 2)
            squares = dot(flat, flat)[:, None]
            cap = np.column_stack([2 * flat * np.sqrt(1 - squares), 1 - 2 * squares])
            return cap @ orthonormal_basis(self.back)
        direction = unit(seen_from - self.position)
        return (
            self.position
            + self.radius * _disc(count) @ orthonormal_basis(direction if direction.any() else self.back)[:2]
        )

    def incident(self, points: Floats, light_point: Floats, area_fraction: float) -> tuple[Floats, Floats]:
        """The (n, 3) unit directions from (n, 3) points to a (3,) point of the lamp, and (n,) irradiance.

        The irradiance is across that direction, for unit power that all comes from that point. The point
        stands for `area_fraction` of the lamp.
        """
        if self.kind == "SUN":
            # Its power is what a surface gets by facing it, though most of a wide one's light is aslant.
            gain = 2 / (1 + math.cos(self.radius)) if area_fraction < 1 else 1
            directions = np.broadcast_to(light_point.astype(points.dtype), points.shape)
            return directions, np.full(len(points), gain, points.dtype)
        offsets = light_point.astype(points.dtype) - points
        squares = dot(offsets, offsets)
        directions = scaled(offsets, reciprocal(np.sqrt(squares)))
        if self.kind == "AREA":
            cosines = np.maximum(directions @ self.back.astype(points.dtype), 0)
            if self.has_beam:
                cosines *= ~self.in_beam(-offsets)
            return directions, cosines * self._spread(cosines) * reciprocal(
                np.pi * squares + 0.25 * self.area * area_fraction * (area_fraction < 1)
            )
        squares = (
            squares + self.radius**2 * (1 + (area_fraction == 1)) / 2
            if self.soft_falloff
            else np.maximum(squares, self.radius**2)
        )
        return directions, reciprocal(4 * np.pi * squares) * (
            self._cone(directions) if self.kind == "SPOT" else 1
        )

    def filter_at(self, offsets: Floats) -> Floats:
        """(channels, n or 1) what its profile and falloff pass to points at (n, 3) offsets from it."""
        passed = np.ones((1, 1), np.float32)
        if self.profile is not None:
            passed = look_up(self.profile, offsets @ np.linalg.pinv(self.matrix[:3, :3]).T).T
        if self.falloff is not None:
            passed = passed * np.interp(length(offsets), FALLOFF_DISTANCES, self.falloff).astype(np.float32)
        return passed

    def _cone(self, directions: Floats) -> Floats:
        """Scaling a spot squeezes its cone."""
        cosines, edge = (
            unit(directions @ np.linalg.pinv(self.matrix[:3, :3]).T)[:, 2],
            math.cos(self.cone / 2),
        )
        steps = np.clip((cosines - edge) / max((1 - edge) * self.blend, 1e-9), 0, 1).astype(directions.dtype)
        return steps * steps * (3 - 2 * steps)

    def _spread(self, cosines: Floats) -> Floats | float:
        if self.cone > math.pi - 1e-3:
            return 1.0
        half = max(self.cone / 2, 0.01)
        tangents = np.sqrt(np.maximum(1 - cosines**2, 0)) / np.maximum(cosines, 1e-6)
        return np.maximum(math.tan(half) - tangents, 0) / (math.tan(half) - half)
