"""Baking a lightmap: lamps at every texel, ambient light on a lattice, and then mending the edges."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..arrays import Flags, Floats, Ints, indices, rows
from ..errors import InputError
from ..jobs import Job, finish, nth, portion
from ..limits import DEFAULT_LIMIT, check_size
from ..mesh import Mesh
from ..settings.shading import LightmapSettings
from ..shading.baking import check_light
from ..shading.expressions import ShadingPoints, interpolate_corners
from ..shading.light_meter import LightMeter
from ..shading.paints import on_mesh
from ..shading.sampling import FaceSamples
from ..shading.surroundings import Surroundings
from ..textures.baking import dilate
from ..vectors import reciprocal, unit
from .lattice import Lattice
from .layout import layout_job
from .stitching import stitch_job
from .texels import Texels

_TEXEL_BYTES = 160
_MOST_SAMPLES = 1 << 19
"""To measure at once."""
_SPACINGS = 4, 2
"""Of the lattices, in texels."""
_MISFIT = 0.012
"""At which a lattice is too coarse. It is in the square root of light, which is about how it looks."""
_CONTRAST = 0.03
"""The same, at which a texel may hold a shadow's edge."""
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
    baker = _Baker(meters, Texels.of(layout), settings)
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
    def __init__(self, meters: Sequence[LightMeter], texels: Texels, settings: LightmapSettings) -> None:
        self.meters, self.texels, self.settings = meters, texels, settings
        self.everything = indices(len(texels))
        self.firsts = np.searchsorted(
            texels.layout.starts.searchsorted(texels.corners[:, 0], "right"), 1 + indices(len(meters) + 1)
        )
        """(meters + 1,) the first texel of each."""

    def light(self) -> Job[Floats]:
        """(texels, 3)"""
        settings = self.settings
        is_buried = yield from portion(self._measure(_is_buried, self.everything), 0, 0.1)
        light = np.zeros((len(self.texels), 3), np.float32)
        if settings.term in ("LIGHT", "OCCLUSION"):
            light += yield from portion(self._ambient(is_buried), 0.1, 0.7)
        if settings.has_base_colour:
            light *= yield from portion(self._supersampled(_albedo, self.everything), 0.7, 0.7)
        if settings.term != "OCCLUSION":
            light += yield from portion(self._direct(), 0.7, 1)
        return self._unburied(light, is_buried)

    def _measure(self, probe: "_Probe", chosen: Ints, weights: Floats | None = None) -> Job[Floats]:
        """At (n,) ascending texels, or at these (n, 3) weights in their triangles."""
        weights = rows(self.texels.weights, chosen) if weights is None else weights
        found, cuts = [], chosen.searchsorted(self.firsts).tolist()
        for number, meter in enumerate(self.meters):
            for start in range(cuts[number], cuts[number + 1], _MOST_SAMPLES):
                stop = min(start + _MOST_SAMPLES, cuts[number + 1])
                corners = rows(self.texels.corners, chosen[start:stop]) - self.texels.layout.starts[number]
                job = probe(meter, FaceSamples(corners, weights[start:stop], np.ones(stop - start)))
                found.append((yield from portion(job, start / len(chosen), stop / len(chosen))))
        return np.concatenate(found) if found else np.zeros((0, 3), np.float32)

    def _supersampled(self, probe: "_Probe", chosen: Ints) -> Job[Floats]:
        """(chosen, 3) the mean over each texel."""
        repeated = np.repeat(chosen, len(_SUBSAMPLES))
        weights = self.texels.shifted(repeated, np.tile(_SUBSAMPLES, (len(chosen), 1)))
        values = yield from self._measure(probe, repeated, weights)
        return values.reshape(-1, len(_SUBSAMPLES), 3).mean(axis=1)

    def _direct(self) -> Job[Floats]:
        """(texels, 3) the lamps' light, antialiased wherever it bends sharply."""
        light = yield from portion(self._measure(_direct, self.everything), 0, 0.7)
        looks, is_sharp = np.sqrt(light.max(axis=1).clip(0)), np.zeros(len(light), bool)
        for across, up in (1, 0), (0, 1):
            before, after = (
                self.texels.neighbours(self.everything, way * across, way * up) for way in (-1, 1)
            )
            is_sharp |= np.abs(looks.take(before) + looks.take(after) - 2 * looks) > _CONTRAST
        sharp = np.flatnonzero(is_sharp)
        light[sharp] = 0.2 * light[sharp] + 0.8 * (
            yield from portion(self._supersampled(_direct, sharp), 0.7, 1)
        )
        return light

    def _ambient(self, is_buried: Flags) -> Job[Floats]:
        """(texels, 3) the light from all round. Each finer lattice takes over where the last did not fit."""
        texels, waiting = self.texels, self.everything
        corner_normals = np.concatenate([meter.surface.normals for meter in self.meters])
        normals = unit(interpolate_corners(corner_normals, texels.corners, texels.weights))
        light = np.zeros((len(texels), 3), np.float32)
        for number, spacing in enumerate(_SPACINGS):
            lattice = Lattice(texels.pixels, 2 * texels.charts + is_buried, texels.layout.size, spacing)
            wanted = np.sort(lattice.anchors[np.unique(lattice.owners.take(waiting))])
            light[wanted] = yield from nth(self._measure(_ambient, wanted), number, len(_SPACINGS))
            light[waiting], misfits = lattice.spread(rows(light, lattice.anchors), normals, waiting)
            waiting = waiting[misfits > _MISFIT]
        return light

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


_Probe = Callable[[LightMeter, FaceSamples], Job[Floats]]


def _is_buried(meter: LightMeter, points: FaceSamples) -> Job[Flags]:
    yield 0.0
    return meter.is_buried(meter.surface.at(points))


def _albedo(meter: LightMeter, points: FaceSamples) -> Job[Floats]:
    yield 0.0
    albedos = [paint.albedo for paint in meter.surroundings.paints]
    return on_mesh(ShadingPoints(meter.surface.mesh, points.corners, points.weights), albedos)


def _direct(meter: LightMeter, points: FaceSamples) -> Job[Floats]:
    albedo = (yield from _albedo(meter, points)) if meter.settings.has_base_colour else 1.0
    return (yield from meter.direct(meter.surface.at(points), albedo))


def _ambient(meter: LightMeter, points: FaceSamples) -> Job[Floats]:
    return meter.ambient(meter.surface.at(points))
