"""The light that leaves a white surface, for both baking and rendering.

Diffuse light is Lambert's, and highlights are those of Blinn (1977).
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats, Ints, concatenate_columns, flags, indices, offsets, planar, rows
from ..jobs import Job, nth
from ..settings.shading import LightSettings
from ..vectors import dot, reciprocal, scaled, sphere_points, unit
from .beam import BEAM_SAMPLES, Beam
from .lights import Light, golden_lattice
from .shadows import Shadows
from .sky import Sky, sky_lines

_SAMPLES_PER_RADIAN = 100
_MAX_LIGHT_SAMPLES = 256
_WIDE = 0.25
"""In radians. The parts of a lamp that looks larger than this do not all count the same."""


@dataclass(frozen=True, eq=False)
class Samples:
    """Points to light, in the scene's space. Those with one ray origin share its shadow rays."""

    positions: Floats
    """(n, 3)"""
    normals: Floats
    """(n, 3) of unit length."""
    ray_origins: Floats
    """(origins, 3) just clear of the surface."""
    origin_indices: Ints
    """(n,) each sample's ray origin."""

    @classmethod
    def joined(cls, sets: Sequence["Samples"]) -> "Samples":
        """End to end."""
        starts = offsets(np.array([len(each.ray_origins) for each in sets]))
        columns = (
            (each.positions, each.normals, each.ray_origins, each.origin_indices + start)
            for each, start in zip(sets, starts, strict=False)
        )
        return cls(*concatenate_columns(columns))

    def subset(self, chosen: Ints) -> "Samples":
        """Those at (n,) indices, each with a ray origin of its own."""
        origins = rows(self.ray_origins, self.origin_indices.take(chosen))
        return Samples(
            rows(self.positions, chosen), rows(self.normals, chosen), origins, indices(len(chosen))
        )


@dataclass(frozen=True, eq=False)
class DirectLight:
    """The light that comes straight from the lamps."""

    diffuse: Floats
    """(n, 3) linear RGB."""
    specular: Floats
    """(n, 3) linear RGB."""
    shadow: Floats
    """(n,) the fraction that arrives, of what would with no occluders."""

    @property
    def nbytes(self) -> int:
        """The memory that it holds."""
        return self.diffuse.nbytes + self.specular.nbytes + self.shadow.nbytes


class Lighting:
    """The lamps' and the world's light at some samples. Their shadows must be about the same (3,) origin."""

    def __init__(
        self, samples: Samples, origin: Floats, settings: LightSettings, reach: float | None = None
    ) -> None:
        self.reach = reach or settings.occlusion_distance or np.inf
        """Only what is this near shades the world's light."""
        self.samples, self.origin, self.settings = samples, origin, settings
        self.normals = planar(samples.normals.astype(np.float32, copy=False))

    @cached_property
    def ray_origins(self) -> Floats:
        """(3, origins) in float32, relative to the origin."""
        return np.ascontiguousarray((self.samples.ray_origins - self.origin).T, np.float32)

    def direct(
        self,
        lights: Sequence[Light],
        shadows_of: Callable[[Light], Shadows],
        eye: Floats | None,
        fineness: int = 1,
    ) -> Job[DirectLight]:
        """The lamps' light, with highlights for a (4,) homogeneous `eye` if there is one.

        A small lamp gets `fineness` times its usual shadow rays.
        """
        origin, count = self.origin, len(self.normals)
        points = planar((self.samples.positions - origin).astype(np.float32))
        to_eye = (
            None
            if eye is None
            else unit((eye[:3] - origin * eye[3]).astype(np.float32) - points * np.float32(eye[3]))
        )
        diffuse = np.zeros((3, count), np.float32)
        specular = np.zeros((3, count), np.float32)
        unshadowed = np.zeros(count, np.float32)
        beams = (Beam(**vars(light)) for light in lights if light.has_beam)
        lights = [*lights, *(beam for beam in beams if beam.in_beam(points + (origin - beam.position)).any())]
        for number, light in enumerate(lights if count else ()):
            lambert, highlight = self._unshadowed(light, points, to_eye)
            power = np.array(light.power, np.float32)[:, None]
            if light.is_filtered and light.kind != "AREA":
                power = power * light.filter_at(self.samples.positions - light.position)
            unshadowed += (lambert * power).sum(axis=0) * light.gives_diffuse
            if self.settings.shadows and light.casts_shadows:
                job = self._visibility(light, shadows_of(light), points, lambert.sum(axis=0), fineness)
                visibility = yield from nth(job, number, len(lights))
                lambert, highlight = lambert * visibility, highlight * visibility
            diffuse += power * light.gives_diffuse * lambert
            specular += power * light.gives_highlights * highlight
        return DirectLight(diffuse.T, specular.T, diffuse.sum(axis=0) * reciprocal(unshadowed))

    def _unshadowed(self, light: Light, points: Floats, to_eye: Floats | None) -> tuple[Floats, Floats]:
        """The (channels, n) diffuse and specular terms for unit power.

        The highlight keeps its energy as it narrows.
        """
        count = 1
        if isinstance(light, Beam):
            count = int(np.clip(BEAM_SAMPLES * light.cone / 0.1, 1, BEAM_SAMPLES))
        elif light.kind == "SPOT" and light.radius:  # Its size softens the edge of its cone.
            count = int(
                np.clip(400 * light.angular_size(self.samples.ray_origins), 1, _MAX_LIGHT_SAMPLES / 2)
            )
        elif light.kind == "AREA" or (light.kind == "SUN" and light.radius > 0.1):
            angular_size = light.angular_size(self.samples.ray_origins) * math.pi / max(light.cone, 0.1)
            detail = 9 if light.picture is None else 18
            count = int(np.clip((detail * angular_size) ** 2, 1, _MAX_LIGHT_SAMPLES))
        diffuse, specular = np.zeros(
            (2, 1 if light.picture is None and light.profile is None else 3, len(points)), np.float32
        )
        shininess, light_points = (
            self.settings.shininess,
            light.sample_points(count, light.position - light.back),
        )
        for directions, irradiance in self._incident(light, points, light_points):
            lit = irradiance * np.maximum(dot(self.normals, directions), 0) / np.float32(np.pi * count)
            diffuse += lit
            if to_eye is not None:
                specular += lit * np.maximum(
                    dot(self.normals, unit(to_eye + directions)), 1e-6
                ) ** np.float32(shininess)
        return diffuse, specular * np.float32((shininess + 8) / 8)

    def _incident(
        self, light: Light, points: Floats, light_points: Floats
    ) -> Iterator[tuple[Floats, Floats]]:
        """For each of the lamp's samples, the (n, 3) directions to it and the (channels, n) irradiance."""
        if isinstance(light, Beam):
            offsets = points + (self.origin - light.position).astype(np.float32)
            for direction in light_points:
                directions = np.broadcast_to(direction.astype(np.float32), points.shape)
                irradiance = light.irradiance(offsets, direction)
                if light.is_filtered:
                    irradiance = irradiance * light.filter_at(
                        scaled(directions, -light.distances(offsets, direction))
                    )
                yield directions, irradiance
            return
        shifted = light_points - self.origin * (light.kind != "SUN")
        for light_point, tint in zip(shifted, light.tints(light_points), strict=True):
            directions, irradiance = light.incident(points, light_point, 1 / len(shifted))
            if light.is_filtered and light.kind == "AREA":
                tint = tint * light.filter_at(points - light_point.astype(np.float32))
            yield directions, tint * irradiance

    def _visibility(
        self, light: Light, shadows: Shadows, points: Floats, diffuse: Floats, fineness: int
    ) -> Job[Floats]:
        """(channels, n) the fraction of a lamp's light that arrives. One that looks larger gets more rays."""
        origin_indices = self.samples.origin_indices
        is_lit = flags(origin_indices[diffuse > 0], len(self.samples.ray_origins))
        if not is_lit.any():
            return np.zeros((1, len(diffuse)), np.float32)
        starts, ranks = self.ray_origins.compress(is_lit, axis=1), (is_lit.cumsum() - 1).take(origin_indices)
        middle = starts.mean(axis=1) + self.origin
        size, most = light.angular_size(middle[None]), self.settings.samples // 2
        count = int(np.clip(round(fineness * _SAMPLES_PER_RADIAN * size * most / 32), 1, most))
        arriving, total = np.zeros((1, 1), np.float32), np.zeros(1, np.float32)
        light_points, is_uneven = (
            light.sample_points(count, middle),
            size > _WIDE or light.picture is not None,
        )
        incident = self._incident(light, points, light_points)
        for number, light_point in enumerate(light_points):
            yield number / count
            if isinstance(light, Beam):
                reach = light.distances(starts.T + (self.origin - light.position), light_point)
                through = shadows.along(starts, light_point, reach)
            else:
                through = (shadows.along if light.kind == "SUN" else shadows.towards)(starts, light_point)
            if is_uneven:
                directions, irradiance = next(incident)
                weights = irradiance * np.maximum(dot(self.normals, directions), 0) + 1e-4 * diffuse
                arriving, total = arriving + weights * through.take(ranks, axis=1), total + weights
            else:
                arriving = arriving + through
        return arriving * reciprocal(total) if is_uneven else (arriving / count).take(ranks, axis=1)

    def ambient_occlusion(self, shadows: Shadows) -> Job[Floats]:
        """(n, channels) the fraction of an even sky's light that arrives, which is 1 in the open.

        Every sample uses the same directions, so there is no noise.
        """
        count, reach = self.settings.samples, self.reach
        heights, azimuths = golden_lattice(count).T * [[1], [2 * np.pi]]
        arriving, total = (
            np.zeros((1, len(self.normals)), np.float32),
            np.zeros(len(self.normals), np.float32),
        )
        ahead = 2 * self.samples.origin_indices.astype(np.intp)
        for number, direction in enumerate(sphere_points(heights, azimuths) if len(total) else ()):
            yield number / count
            # A direction counts for a normal by its cosine: ahead if that is positive, and otherwise behind.
            cosines = self.normals @ direction.astype(np.float32)
            through = shadows.both_ways(self.ray_origins, direction, reach).take(
                ahead + (cosines < 0), axis=1
            )
            total += np.abs(cosines, out=cosines)
            through *= cosines
            arriving = np.add(through, arriving, out=through)
        return (arriving / np.maximum(total, np.float32(1e-30))).T

    def skylight(self, sky: Sky, shadows: Shadows) -> Job[Floats]:
        """(n, 3) the light that arrives from a sky's dome. As with occlusion, there is no noise."""
        axes, directions, powers = sky_lines(sky, self.settings.samples)
        light, reach = (
            np.zeros((3, len(self.normals)), np.float32),
            self.reach,
        )
        ahead = 2 * self.samples.origin_indices.astype(np.intp)
        for number, axis in enumerate(axes if len(self.normals) else ()):
            yield number / len(axes)
            through = shadows.both_ways(self.ray_origins, axis, reach)
            for end, (direction, power) in enumerate(zip(directions[number], powers[number], strict=True)):
                cosines = np.maximum(self.normals @ direction, 0)
                light += power[:, None] * (cosines * through.take(ahead + end, axis=1))
        return light.T

    def is_buried(self, shadows: Shadows) -> Job[Flags]:
        """(n,) whether each sample is inside a solid: its rays all leave through more backs than fronts."""
        suspects = np.arange(len(self.normals))
        for direction in unit(np.array([[0.9, 0.3, 0.2], [-0.2, 0.9, 0.3], [0.3, -0.2, 0.9]])):
            if len(suspects):
                yield 0.0
                exits = shadows.exits(self.ray_origins[:, self.samples.origin_indices[suspects]], direction)
                is_behind = self.normals[suspects] @ direction <= 0
                suspects = suspects[exits.take(2 * np.arange(len(suspects)) + is_behind) > 0]
        return flags(suspects, len(self.normals))
