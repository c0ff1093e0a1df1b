"""Baking a lightmap: lamps at every texel, ambient light on a lattice, and then mending the edges."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from ..arrays import BLOCK, Flags, Floats, Ints, indices, rows
from ..errors import InputError
from ..jobs import Job, finish, portion
from ..limits import DEFAULT_LIMIT, check_size
from ..mesh import Mesh
from ..settings.shading import LightmapSettings
from ..shading.baking import check_light
from ..shading.light_meter import LightMeter
from ..shading.lighting import Samples
from ..shading.surroundings import Surroundings
from ..textures.baking import dilate
from ..vectors import reciprocal
from .ambient import ambient_job
from .layout import layout_job
from .probes import Probes, Reading
from .stitching import stitch_job
from .texels import Texels

_TEXEL_BYTES = 160
_CONTRAST = 0.03
"""At which a texel may hold a shadow's edge. It is in the square root of light, which is about how it looks."""
_LINE_BUDGET = 100_000
"""A scene with as many triangles as this gets no more lines than Samples, and a smaller one up to 8 times."""
_SUBSAMPLES = np.array([[-3, -1], [1, -3], [3, 1], [-1, 3]], np.float32) / 8
"""A rotated grid, in texels."""
_PADDING = 16
"""In texels, for mipmaps."""


@dataclass(frozen=True, eq=False)
class Receiver:
    """A mesh to light. Its surroundings must hold any other receivers that shade it."""

    mesh: Mesh
    surroundings: Surroundings


@dataclass(frozen=True, eq=False)
class Lightmap:
    """The light on some receivers, and where each has its place in it."""

    pixels: Floats
    """(size, size, 3) linear, bottom row first."""
    uvs: list[Floats]
    """(corners, 2) for each receiver."""
    texel_width: float
    """In the scene's units."""


def bake_lightmap(
    receivers: Sequence[Receiver], settings: LightmapSettings | None = None, limit: float = DEFAULT_LIMIT
) -> Lightmap:
    """One picture of the light on all the receivers, with new UVs. `limit` is the most memory, in bytes."""
    return finish(lightmap_job(receivers, settings or LightmapSettings(), limit))


def check_lightmap_size(size: int, limit: float) -> None:
    """Raise `LimitError` if a bake would need more than `limit` bytes."""
    check_size(
        size**2 * _TEXEL_BYTES, limit, f"A lightmap of {size:,} square", "lower Size, or raise Size Limit"
    )


def lightmap_job(receivers: Sequence[Receiver], settings: LightmapSettings, limit: float) -> Job[Lightmap]:
    """`bake_lightmap`, as a job."""
    check_lightmap_size(settings.size, limit)
    meters = []
    for receiver in receivers:
        receiver.mesh.check_finite()
        check_light(receiver.surroundings, settings)
        if receiver.mesh.count("FACE"):
            meters.append(LightMeter(receiver.mesh, receiver.surroundings, settings))
        yield 0.0
    if not meters:
        raise InputError("It has no faces to bake")
    layout = yield from portion(layout_job([meter.surface for meter in meters], settings.size), 0, 0.1)
    baker = _Baker(Probes(meters, Texels.of(layout)), settings)
    light = yield from portion(baker.light(), 0.1, 0.95)

    highest = 1 if settings.is_clamped else None
    picture, size = np.zeros((3, settings.size**2), np.float32), settings.size
    picture[:, baker.texels.pixels] = light.T.clip(0, highest)
    is_filled = dilate(picture, baker.texels.numbers >= 0, size, _PADDING)
    picture[:, ~is_filled] = picture[:, baker.texels.pixels].mean(axis=1, keepdims=True)
    yield from portion(stitch_job(picture, layout), 0.95, 1)
    uvs = np.split(layout.uvs, np.cumsum([each.mesh.count("CORNER") for each in receivers])[:-1])
    return Lightmap(picture.T.reshape(size, size, 3).clip(0, highest), uvs, layout.texel_width)


class _Baker:
    def __init__(self, probes: Probes, settings: LightmapSettings) -> None:
        self.probes, self.texels, self.settings = probes, probes.texels, settings
        self.everything = indices(len(self.texels))

    def light(self) -> Job[Floats]:
        """(texels, 3)"""
        settings = self.settings
        is_buried = yield from portion(self.probes.read(_is_buried, self.everything), 0, 0.1)
        light = np.zeros((len(self.texels), 3), np.float32)
        if settings.term in ("LIGHT", "OCCLUSION"):
            light += yield from portion(self._ambient(is_buried), 0.1, 0.7)
            if settings.has_base_colour:
                light *= yield from portion(self._supersampled(_albedo, self.everything), 0.7, 0.7)
        if settings.term != "OCCLUSION":
            light += yield from portion(self._direct(), 0.7, 1)
        return self._unburied(light, is_buried)

    def _supersampled(self, reading: Reading, chosen: Ints) -> Job[Floats]:
        """(chosen, 3) the mean over each texel."""
        means = np.empty((len(chosen), 3), np.float32)
        for start in range(0, len(chosen), 4 * BLOCK):
            block = slice(start, start + 4 * BLOCK)
            repeated = np.repeat(chosen[block], len(_SUBSAMPLES))
            weights = self.texels.shifted(repeated, np.tile(_SUBSAMPLES, (len(chosen[block]), 1)))
            job = self.probes.read(reading, repeated, weights, self.settings.has_base_colour)
            values = yield from portion(job, start / len(chosen), min(block.stop / len(chosen), 1))
            means[block] = values.reshape(-1, len(_SUBSAMPLES), 3).mean(axis=1)
        return means

    def _direct(self) -> Job[Floats]:
        """(texels, 3) the lamps' light, antialiased wherever it bends sharply."""
        job = self.probes.read(LightMeter.direct, self.everything, None, self.settings.has_base_colour)
        light = yield from portion(job, 0, 0.7)
        looks, is_sharp = np.sqrt(light.max(axis=1).clip(0)), np.zeros(len(light), bool)
        for across, up in (1, 0), (0, 1):
            before, after = (
                self.texels.neighbours(self.everything, way * across, way * up) for way in (-1, 1)
            )
            is_sharp |= np.abs(looks.take(before) + looks.take(after) - 2 * looks) > _CONTRAST
        sharp = np.flatnonzero(is_sharp)
        means = yield from portion(self._supersampled(LightMeter.direct, sharp), 0.7, 1)
        light[sharp] = (rows(light, sharp) + len(_SUBSAMPLES) * means) / (1 + len(_SUBSAMPLES))
        return light

    def _ambient(self, is_buried: Flags) -> Job[Floats]:
        """(texels, 3) the light from all round. Each line costs time for every triangle, whatever its rays."""
        texels, size = self.texels, self.settings.size
        triangles = max(meter.surroundings.others.count for meter in self.probes.meters)
        triangles = max(triangles, len(texels.layout.charts.triangles))
        lines = self.settings.samples * int(
            np.clip(_LINE_BUDGET / triangles, 1, int(os.environ.get("LN", 4)))
        )

        def halves(meter: LightMeter, samples: Samples, _: object) -> Job[Floats]:
            even, odd = yield from meter.ambient_halves(samples, lines)
            return np.column_stack([even + odd, (even - odd).mean(axis=1)]) / 2

        places = np.stack(np.divmod(texels.pixels, size)[::-1]).astype(np.float32).T
        finest, measure = 1 if size <= 256 else max(2, size // 512), partial(self.probes.read, halves)
        return ambient_job(places, 2 * texels.charts + is_buried, finest, triangles, measure)

    def _unburied(self, light: Floats, is_buried: Flags) -> Floats:
        """Texels just inside a solid take the light beside it, or a filter would draw their darkness out."""
        buried = np.flatnonzero(is_buried)
        total, count = np.zeros((len(buried), 3), np.float32), np.zeros(len(buried), np.float32)
        for across, up in product((-1, 0, 1), repeat=2):
            beside = self.texels.neighbours(buried, across, up)
            shares = ~is_buried.take(beside) * np.float32(0.1 if across and up else 1)
            total += rows(light, beside) * shares[:, None]
            count += shares
        light[buried] = np.maximum(rows(light, buried), total * reciprocal(count)[:, None])
        return light


def _is_buried(meter: LightMeter, samples: Samples, _: object) -> Job[Flags]:
    yield 0.0
    return meter.is_buried(samples)


def _albedo(meter: LightMeter, samples: Samples, albedo: Floats | float) -> Job[Floats]:
    yield 0.0
    return np.asarray(albedo)
