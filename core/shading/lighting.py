"""The light that leaves a white surface. Baking and rendering both come here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, blocks, flags, planar, rows, sum_by
from ..jobs import Job, nth
from ..settings.shading import LightSettings
from ..vectors import dot, on_a_sphere, reciprocal, unit
from .lights import Light, spiral
from .occluders import Occluders

_SPOTS_A_RADIAN = 100
_MOST_SPOTS = 256


@dataclass(frozen=True, eq=False)
class Samples:
    """Places to light, in the scene's space. Those with one site share its shadow rays."""

    positions: Floats
    normals: Floats
    sites: Floats
    """Just clear of the surface."""
    site_of: Ints


@dataclass(frozen=True, eq=False)
class Direct:
    diffuse: Floats
    """(n, 3)"""
    specular: Floats
    shadow: Floats
    """(n,) the share that arrives, of what would with nothing in the way."""


class Lighting:
    def __init__(self, samples: Samples, occluders: Occluders, settings: LightSettings) -> None:
        self.samples, self.occluders, self.settings = samples, occluders, settings
        self.normals = planar(samples.normals.astype(np.float32, copy=False))

    @cached_property
    def sites(self) -> Floats:
        return np.ascontiguousarray((self.samples.sites - self.occluders.origin).T, np.float32)

    def direct(self, lights: Sequence[Light], eye: Floats | None) -> Job[Direct]:
        """`eye` is homogeneous. Without one there are no highlights."""
        origin, count = self.occluders.origin, len(self.normals)
        points = planar((self.samples.positions - origin).astype(np.float32))
        towards = (
            None
            if eye is None
            else unit((eye[:3] - origin * eye[3]).astype(np.float32) - points * np.float32(eye[3]))
        )
        diffuse = np.zeros((3, count), np.float32)
        specular = np.zeros((3, count), np.float32)
        unshadowed = np.zeros(count, np.float32)
        for number, light in enumerate(lights if count else ()):
            matt, gloss = self._unshadowed(light, points, towards)
            power = np.array(light.power, np.float32)[:, None]
            unshadowed += matt * power.sum()
            if self.settings.shadows and light.casts_shadows:
                open_share = yield from nth(self._open_share(light, matt), number, len(lights))
                matt, gloss = matt * open_share, gloss * open_share
            diffuse += power * matt
            specular += power * gloss
        return Direct(diffuse.T, specular.T, diffuse.sum(axis=0) * reciprocal(unshadowed))

    def _unshadowed(self, light: Light, points: Floats, towards: Floats | None) -> tuple[Floats, Floats]:
        """Lambert's term, and Blinn's with its energy kept as it narrows."""
        count = 1
        if light.kind == "SPOT" and light.radius:  # Its size softens the edge of its cone.
            count = int(np.clip(400 * light.looks(self.samples.sites), 1, _MOST_SPOTS / 2))
        elif light.kind == "AREA" or (light.kind == "SUN" and light.radius > 0.1):
            looks = light.looks(self.samples.sites) * math.pi / max(light.cone, 0.1)
            count = int(np.clip((9 * looks) ** 2, 1, _MOST_SPOTS))
        matt = np.zeros(len(points), np.float32)
        gloss = np.zeros(len(points), np.float32)
        shininess = self.settings.shininess
        for spot in light.spots(count, light.place - light.back) - self.occluders.origin * (
            light.kind != "SUN"
        ):
            ways, irradiance = light.arriving(points, spot, 1 / count)
            lit = irradiance * np.maximum(dot(self.normals, ways), 0) / np.float32(np.pi * count)
            matt += lit
            if towards is not None:
                gloss += lit * np.maximum(dot(self.normals, unit(towards + ways)), 1e-6) ** np.float32(
                    shininess
                )
        return matt, gloss * np.float32((shininess + 8) / 8)

    def _open_share(self, light: Light, matt: Floats) -> Job[Floats]:
        """A light that looks larger gets more rays. Sites that it does not reach get none."""
        lit = np.flatnonzero(flags(self.samples.site_of[matt > 0], len(self.samples.sites)))
        shares, points = np.zeros(len(self.samples.sites), np.float32), self.sites.take(lit, axis=1)
        if len(lit):
            middle = points.mean(axis=1) + self.occluders.origin
            count = int(
                np.clip(
                    round(_SPOTS_A_RADIAN * light.looks(middle[None]) * self.settings.samples / 64),
                    1,
                    self.settings.samples // 2,
                )
            )
            for number, spot in enumerate(light.spots(count, middle)):
                yield number / count
                if light.kind == "SUN":
                    hits = [hit[beyond > 0] for hit, beyond, _ in self.occluders.along(points, spot)]
                    blocked = flags(np.concatenate([lit[:0], *hits]), len(lit))
                else:
                    blocked = self.occluders.blocked(points, spot)
                shares[lit] += ~blocked / np.float32(count)
        return shares.take(self.samples.site_of)

    def openness(self) -> Job[Floats]:
        """(n,) the share of an even sky's light that arrives.

        Every site looks the same ways, so there is no noise.
        """
        count, reach = self.settings.samples, self.settings.occlusion_distance or np.inf
        heights, turns = spiral(count).T * [[1], [2 * np.pi]]
        ways = on_a_sphere(heights, turns)
        is_open = np.ones((count, 2 * len(self.samples.sites)), bool)  # Ahead of each site, then behind.
        for number, way in enumerate(ways if len(self.normals) else ()):
            yield number / count
            for hit, beyond, _ in self.occluders.along(self.sites, way):
                places = 2 * hit + (beyond < 0)
                is_open[number][places.compress(np.abs(beyond) < reach) if reach < np.inf else places] = False
        # A way counts for a normal by its cosine: ahead if that is positive, and otherwise behind.
        by_site = np.ascontiguousarray(is_open.reshape(count, -1, 2).transpose(2, 1, 0))
        shares, ones = np.empty(len(self.normals), np.float32), np.ones(count, np.float32)
        for block in blocks(len(shares), count // 2):
            cosines = self.normals[block] @ ways.T.astype(np.float32)
            ahead, behind = (rows(side, self.samples.site_of[block]) for side in by_site)
            is_ahead, weights = cosines > 0, np.abs(cosines, out=cosines)
            total = weights @ ones
            weights *= (ahead & is_ahead) | (behind & ~is_ahead)
            shares[block] = weights @ ones * reciprocal(total)
        return shares

    def is_buried(self) -> Floats:
        """(n,) whether it is inside a solid: every line out from it leaves through more backs than fronts."""
        buried = np.ones(len(self.normals), bool)
        for way in unit(np.array([[0.9, 0.3, 0.2], [-0.2, 0.9, 0.3], [0.3, -0.2, 0.9]])):
            exits = np.zeros(2 * len(self.samples.sites))
            for hit, beyond, faces in self.occluders.along(self.sites, way):
                exits += sum_by(
                    2 * hit + (beyond > 0), np.where(faces == (beyond > 0), 1.0, -1.0), len(exits)
                )
            buried &= exits.take(2 * self.samples.site_of + (self.normals @ way > 0)) > 0
        return buried
