"""Baking a lightmap: lamps at every texel, ambient light on a lattice, and then mending the edges."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from ..arrays import BLOCK, Flags, Floats, Ints, flags, indices, rows, sum_by
from ..errors import InputError
from ..jobs import Job, finish, nth, portion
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
from .lattice import Lattice
from .layout import layout_job
from .probes import Probes
from .stitching import stitch_job
from .texels import Texels

_TEXEL_BYTES = 160
_CONTRAST, _BANDING = 0.03, 0.01
"""In `_looks`: the bend at which a texel may hold a shadow's edge, and the error of too few shadow rays."""
_FINENESS, _PENUMBRA_SPACING = 6, 4
"""How many times the shadow rays a penumbra gets, and how many texels apart it is looked for."""
_LINE_BUDGET, _MOST_LINES = 100_000, 4
"""A scene with so many triangles gets as many lines as Samples, and a smaller one up to 4 times that."""
_SUBSAMPLES = np.array([[-3, -1], [1, -3], [3, 1], [-1, 3]], np.float32) / 8
"""A rotated grid, in texels."""
_LEAST_ALPHA = 0.01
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
    coloured: Floats | None = None
    """(size, size, 3) the light times the materials' colours, if that was asked for."""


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


def lightmap_job(
    receivers: Sequence[Receiver], settings: LightmapSettings, limit: float, adds_coloured: bool = False
) -> Job[Lightmap]:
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
    albedo = None
    if settings.has_base_colour or adds_coloured:
        albedo = yield from portion(baker.albedo(), 0.1, 0.15)
    light = yield from portion(baker.light(albedo if settings.has_base_colour else None), 0.15, 0.9)

    highest, coloured = 1 if settings.is_clamped else None, None
    pixels = yield from portion(_picture(baker.texels, light.clip(0, highest)), 0.9, 0.95)
    if adds_coloured:
        look = light.clip(0, highest) * (1 if settings.has_base_colour else albedo)
        coloured = (yield from portion(_picture(baker.texels, look.clip(0, 1)), 0.95, 1)).clip(0, 1)
    uvs = np.split(layout.uvs, np.cumsum([each.mesh.count("CORNER") for each in receivers])[:-1])
    return Lightmap(pixels.clip(0, highest), uvs, layout.texel_width, coloured)


def _picture(texels: Texels, values: Floats) -> Job[Floats]:
    """(size, size, 3) from (texels, 3) values, padded round the charts and stitched along their seams."""
    size = texels.layout.size
    picture = np.zeros((3, size**2), np.float32)
    picture[:, texels.pixels] = values.T
    is_filled = dilate(picture, texels.numbers >= 0, size, _PADDING)
    picture[:, ~is_filled] = values.mean(axis=0, dtype=float)[:, None]
    yield from stitch_job(picture, texels.layout)
    return picture.T.reshape(size, size, 3)


class _Baker:
    """Finds (texels, 3) values."""

    def __init__(self, probes: Probes, settings: LightmapSettings) -> None:
        self.probes, self.texels, self.settings = probes, probes.texels, settings
        self.everything = indices(len(self.texels))

    def albedo(self) -> Job[Floats]:
        """A cut-out's holes take their chart's colour, or a filter would ring them with their own."""
        means = yield from self._supersampled(self.probes.colours, self.everything)
        charts = self.texels.charts
        totals = sum_by(charts, means, charts.max() + 1)
        usual = rows(totals[:, :3] * reciprocal(totals[:, 3:]), charts)
        shortfall = np.maximum(_LEAST_ALPHA - means[:, 3:], 0)
        return (means[:, :3] + shortfall * usual) / (means[:, 3:] + shortfall)

    def light(self, albedo: Floats | None) -> Job[Floats]:
        """The term that the settings ask for, on white if there is no albedo."""
        is_buried = yield from portion(self.probes.read(_is_buried, self.everything), 0, 0.1)
        light = np.zeros((len(self.texels), 3), np.float32)
        if self.settings.term in ("LIGHT", "OCCLUSION"):
            light += yield from portion(self._ambient(is_buried), 0.1, 0.7)
            light *= 1 if albedo is None else albedo
        if self.settings.term != "OCCLUSION":
            light += yield from portion(self._direct(albedo), 0.7, 1)
        return self._unburied(light, is_buried)

    def _supersampled(self, measure: Callable[[Ints, Floats], Job[Floats]], chosen: Ints) -> Job[Floats]:
        """(chosen, channels) the mean over each texel, of which there is at least one."""
        means, starts = [], range(0, len(chosen), 4 * BLOCK)
        for number, start in enumerate(starts):
            block = chosen[start : start + 4 * BLOCK]
            repeated = np.repeat(block, len(_SUBSAMPLES))
            weights = self.texels.shifted(repeated, np.tile(_SUBSAMPLES, (len(block), 1)))
            values = yield from nth(measure(repeated, weights), number, len(starts))
            means.append(values.reshape(len(block), len(_SUBSAMPLES), -1).mean(axis=1))
        return np.concatenate(means)

    def _direct(self, albedo: Floats | None) -> Job[Floats]:
        """The lamps' light. It gets more rays in penumbras, and is antialiased wherever it bends sharply."""

        def measure(fineness: int, chosen: Ints, weights: Floats | None = None) -> Job[Floats]:
            def direct(meter: LightMeter, samples: Samples, own: Ints) -> Job[Floats]:
                return meter.direct(samples, 1.0 if albedo is None else rows(albedo, own), fineness)

            return self.probes.read(direct, chosen, weights)

        light = yield from portion(measure(1, self.everything), 0, 0.4)
        lattice = Lattice(self.texels.places, self.texels.charts, _PENUMBRA_SPACING)
        scouts = np.sort(lattice.anchors())
        finer = yield from portion(measure(_FINENESS, scouts), 0.4, 0.5)
        is_banded = np.abs(_looks(finer) - _looks(rows(light, scouts))) > _BANDING
        is_soft = (
            lattice.blurred(flags(lattice.cells[scouts[is_banded]], len(lattice))).take(lattice.cells) > 0
        )
        if len(soft := np.flatnonzero(is_soft)):
            light[soft] = yield from portion(measure(_FINENESS, soft), 0.5, 0.7)

        is_sharp = self._is_sharp(_looks(light if albedo is None else light * reciprocal(albedo)))
        for number, (fineness, is_own) in enumerate(((1, ~is_soft), (_FINENESS, is_soft))):
            if len(sharp := np.flatnonzero(is_sharp & is_own)):
                job = nth(self._supersampled(partial(measure, fineness), sharp), number, 2)
                total = rows(light, sharp) + len(_SUBSAMPLES) * (yield from portion(job, 0.7, 1))
                light[sharp] = total / (1 + len(_SUBSAMPLES))
        return light

    def _is_sharp(self, looks: Floats) -> Flags:
        """(texels,) whether (texels,) values bend sharply there, along a row or a column."""
        is_sharp = np.zeros(len(looks), bool)
        for across, up in (1, 0), (0, 1):
            before, after = (
                self.texels.neighbours(self.everything, way * across, way * up) for way in (-1, 1)
            )
            is_sharp |= np.abs(looks.take(before) + looks.take(after) - 2 * looks) > _CONTRAST
        return is_sharp

    def _ambient(self, is_buried: Flags) -> Job[Floats]:
        """The light from all round. Each line costs time for every triangle, whatever its rays."""
        texels, size = self.texels, self.settings.size
        triangles = max(meter.surroundings.others.count for meter in self.probes.meters)
        triangles = max(triangles, len(texels.layout.charts.triangles))
        lines = self.settings.samples * int(np.clip(_LINE_BUDGET / triangles, 1, _MOST_LINES))

        def halves(meter: LightMeter, samples: Samples, _: Ints) -> Job[Floats]:
            even, odd = yield from meter.ambient_halves(samples, lines)
            return np.column_stack([even + odd, (even - odd).mean(axis=1)]) / 2

        finest, measure = 1 if size <= 256 else max(2, size // 512), partial(self.probes.read, halves)
        return ambient_job(texels.places, 2 * texels.charts + is_buried, finest, triangles, measure)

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


def _looks(light: Floats) -> Floats:
    """(n,) about how bright (n, 3) light looks."""
    return np.sqrt(light.max(axis=1).clip(0))


def _is_buried(meter: LightMeter, samples: Samples, _: Ints) -> Job[Flags]:
    yield 0.0
    return meter.is_buried(samples)
