"""The light that leaves a white surface, for both baking and rendering.

Diffuse light is Lambert's, and highlights are those of Blinn (1977).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, blocks, flags, planar, rows, sum_by
from ..jobs import Job, nth
from ..settings.shading import LightSettings
from ..vectors import dot, reciprocal, sphere_points, unit
from .lights import Light, golden_lattice
from .occluders import Occluders

_SAMPLES_PER_RADIAN = 100
_MAX_LIGHT_SAMPLES = 256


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


@dataclass(frozen=True, eq=False)
class DirectLight:
    """The light that comes straight from the lamps."""

    diffuse: Floats
    """(n, 3) linear RGB."""
    specular: Floats
    """(n, 3) linear RGB."""
    shadow: Floats
    """(n,) the fraction that arrives, of what would with no occluders."""


class Lighting:
    """The direct light and the ambient occlusion at some samples."""

    def __init__(self, samples: Samples, occluders: Occluders, settings: LightSettings) -> None:
        self.samples, self.occluders, self.settings = samples, occluders, settings
        self.normals = planar(samples.normals.astype(np.float32, copy=False))

    @cached_property
    def ray_origins(self) -> Floats:
        """(3, origins) in float32, relative to the occluders' origin."""
        return np.ascontiguousarray((self.samples.ray_origins - self.occluders.origin).T, np.float32)

    def direct(self, lights: Sequence[Light], eye: Floats | None) -> Job[DirectLight]:
        """The lamps' light, with highlights for a (4,) homogeneous `eye` if there is one."""
        origin, count = self.occluders.origin, len(self.normals)
        points = planar((self.samples.positions - origin).astype(np.float32))
        to_eye = (
            None
            if eye is None
            else unit((eye[:3] - origin * eye[3]).astype(np.float32) - points * np.float32(eye[3]))
        )
        diffuse = np.zeros((3, count), np.float32)
        specular = np.zeros((3, count), np.float32)
        unshadowed = np.zeros(count, np.float32)
        for number, light in enumerate(lights if count else ()):
            lambert, highlight = self._unshadowed(light, points, to_eye)
            power = np.array(light.power, np.float32)[:, None]
            unshadowed += lambert * power.sum()
            if self.settings.shadows and light.casts_shadows:
                visibility = yield from nth(self._visibility(light, lambert), number, len(lights))
                lambert, highlight = lambert * visibility, highlight * visibility
            diffuse += power * lambert
            specular += power * highlight
        return DirectLight(diffuse.T, specular.T, diffuse.sum(axis=0) * reciprocal(unshadowed))

    def _unshadowed(self, light: Light, points: Floats, to_eye: Floats | None) -> tuple[Floats, Floats]:
        """The (n,) diffuse and specular terms for unit power.

        The highlight keeps its energy as it narrows.
        """
        count = 1
        if light.kind == "SPOT" and light.radius:  # Its size softens the edge of its cone.
            count = int(
                np.clip(400 * light.angular_size(self.samples.ray_origins), 1, _MAX_LIGHT_SAMPLES / 2)
            )
        elif light.kind == "AREA" or (light.kind == "SUN" and light.radius > 0.1):
            angular_size = light.angular_size(self.samples.ray_origins) * math.pi / max(light.cone, 0.1)
            count = int(np.clip((9 * angular_size) ** 2, 1, _MAX_LIGHT_SAMPLES))
        diffuse = np.zeros(len(points), np.float32)
        specular = np.zeros(len(points), np.float32)
        shininess = self.settings.shininess
        for light_point in light.sample_points(count, light.position - light.back) - self.occluders.origin * (
            light.kind != "SUN"
        ):
            directions, irradiance = light.incident(points, light_point, 1 / count)
            lit = irradiance * np.maximum(dot(self.normals, directions), 0) / np.float32(np.pi * count)
            diffuse += lit
            if to_eye is not None:
                specular += lit * np.maximum(
                    dot(self.normals, unit(to_eye + directions)), 1e-6
                ) ** np.float32(shininess)
        return diffuse, specular * np.float32((shininess + 8) / 8)

    def _visibility(self, light: Light, diffuse: Floats) -> Job[Floats]:
        """(n,) the fraction of a lamp that each sample sees. One that looks larger gets more shadow rays."""
        lit = np.flatnonzero(flags(self.samples.origin_indices[diffuse > 0], len(self.samples.ray_origins)))
        fractions, points = (
            np.zeros(len(self.samples.ray_origins), np.float32),
            self.ray_origins.take(lit, axis=1),
        )
        if len(lit):
            middle = points.mean(axis=1) + self.occluders.origin
            count = int(
                np.clip(
                    round(
                        _SAMPLES_PER_RADIAN * light.angular_size(middle[None]) * self.settings.samples / 64
                    ),
                    1,
                    self.settings.samples // 2,
                )
            )
            for number, light_point in enumerate(light.sample_points(count, middle)):
                yield number / count
                if light.kind == "SUN":
                    hits = [
                        hit[distances > 0]
                        for hit, distances, _ in self.occluders.hits_along(points, light_point)
                    ]
                    blocked = flags(np.concatenate([lit[:0], *hits]), len(lit))
                else:
                    blocked = self.occluders.blocked(points, light_point)
                fractions[lit] += ~blocked / np.float32(count)
        return fractions.take(self.samples.origin_indices)

    def ambient_occlusion(self) -> Job[Floats]:
        """(n,) the fraction of an even sky's light that arrives, which is 1 in the open.

        Every sample uses the same directions, so there is no noise.
        """
        count, max_distance = self.settings.samples, self.settings.occlusion_distance or np.inf
        heights, azimuths = golden_lattice(count).T * [[1], [2 * np.pi]]
        directions = sphere_points(heights, azimuths)
        is_open = np.ones((count, 2 * len(self.samples.ray_origins)), bool)  # Ahead of each, then behind.
        for number, direction in enumerate(directions if len(self.normals) else ()):
            yield number / count
            for hit, distances, _ in self.occluders.hits_along(self.ray_origins, direction):
                places = 2 * hit + (distances < 0)
                is_open[number][
                    places.compress(np.abs(distances) < max_distance) if max_distance < np.inf else places
                ] = False
        # A direction counts for a normal by its cosine: ahead if that is positive, and otherwise behind.
        by_origin = np.ascontiguousarray(is_open.reshape(count, -1, 2).transpose(2, 1, 0))
        fractions, ones = np.empty(len(self.normals), np.float32), np.ones(count, np.float32)
        for block in blocks(len(fractions), count // 2):
            cosines = self.normals[block] @ directions.T.astype(np.float32)
            ahead, behind = (rows(side, self.samples.origin_indices[block]) for side in by_origin)
            is_ahead, weights = cosines > 0, np.abs(cosines, out=cosines)
            total = weights @ ones
            weights *= (ahead & is_ahead) | (behind & ~is_ahead)
            fractions[block] = weights @ ones * reciprocal(total)
        return fractions

    def is_buried(self) -> Floats:
        """(n,) whether each sample is inside a solid: its rays all leave through more backs than fronts."""
        buried = np.ones(len(self.normals), bool)
        for direction in unit(np.array([[0.9, 0.3, 0.2], [-0.2, 0.9, 0.3], [0.3, -0.2, 0.9]])):
            exits = np.zeros(2 * len(self.samples.ray_origins))
            for hit, distances, faces in self.occluders.hits_along(self.ray_origins, direction):
                exits += sum_by(
                    2 * hit + (distances > 0), np.where(faces == (distances > 0), 1.0, -1.0), len(exits)
                )
            buried &= exits.take(2 * self.samples.origin_indices + (self.normals @ direction > 0)) > 0
        return buried
