"""The light of the dome and of all other surfaces at a mesh's own samples, with as many rays as it needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise, starmap

import numpy as np

from ...arrays import Floats
from ...hashing import fingerprint
from ...jobs import Job, nth, portion
from ...settings.shading import BakeSettings
from ..casters import DIFFUSE_RAYS, SHADOW_RAYS
from ..lighting import Samples
from ..lights import Light
from ..memo import MEMO
from ..shadows import Shadows
from ..sky import World
from .gathering import Gather, gather
from .lines import HALVES, Skylight, hemisphere, radiance_along, trace
from .radiosity import Radiosity, solve

_TOLERANCE = 0.006
"""In the square root of light, for a thousand samples and triangles. Where rays cost more it is wider."""
_CONVERGENCE = 0.75
"""Evenly spread rays' error falls as their number to this power."""
_MOST_DOUBLINGS = 4
_MOST_LINES = 4096


@dataclass(frozen=True, eq=False)
class FinalGather:
    """A scene's radiosity, under its lamps."""

    radiosity: Radiosity
    radiance: Floats
    world: World
    settings: BakeSettings

    @classmethod
    def of(
        cls,
        shadows_of: Callable[[tuple[str, ...]], Shadows],
        lights: Sequence[Light],
        world: World,
        settings: BakeSettings,
    ) -> Job["FinalGather"]:
        """`shadows_of` gives what stops the rays that are all of some kinds."""
        radiosity = yield from portion(solve(shadows_of((DIFFUSE_RAYS,)), world, settings), 0, 0.8)
        lit = partial(
            radiosity.radiance,
            lights,
            lambda light: shadows_of((SHADOW_RAYS, light.blockers)),
            settings.bounces,
        )
        radiance = yield from portion(MEMO.get(lit, radiosity.key, lights, settings.bounces), 0.8, 1)
        return cls(radiosity, radiance, world, settings)

    def light(self, shadows: Shadows, sets: Sequence[Samples]) -> Job[list[Floats]]:
        """(n, 3) on each of some sets of white samples, among the shadows of diffuse rays.

        A set gets the same light as it would alone, but a line costs little more for many than for one.
        The first rays are in two halves. Where those disagree, as in a room that a patch of sun lights, more
        are traced.
        """
        halves = yield from portion(self.along(shadows, sets, self.settings.samples, HALVES), 0, 0.6)
        found = [(even + odd) / 2 for even, odd in halves]
        needs = [self._lines_needed(even, odd, shadows.starts[-1]) for even, odd in halves]
        counts = sorted({count for count in needs if count > self.settings.samples})
        for number, count in enumerate(counts):
            chosen = [place for place, need in enumerate(needs) if need == count]
            job = self.along(shadows, [sets[place] for place in chosen], count, [slice(None)])
            finer = yield from portion(nth(job, number, len(counts)), 0.6, 1)
            for place, (light,) in zip(chosen, finer, strict=True):
                found[place] = light
        return found

    def along(
        self, shadows: Shadows, sets: Sequence[Samples], count: int, parts: Sequence[slice]
    ) -> Job[list[list[Floats]]]:
        """For each set, its (n, 3) light as each of some parts of `count` lines finds it."""
        keys = [fingerprint(self.radiosity.key, shadows.key, samples) for samples in sets]
        job = MEMO.get_each(partial(self._glow, shadows, sets), [f"{key} glow" for key in keys])
        glows, gathers = (yield from portion(job, 0, 0.15)), []
        for number, lines in enumerate(parts):
            tracing = MEMO.get_each(
                partial(self._gather, shadows, sets, count, lines), [f"{key} {count} {lines}" for key in keys]
            )
            gathers.append((yield from portion(nth(tracing, number, len(parts)), 0.15, 1)))
        return [
            [(rays.light(self.radiance) + glow).T for rays in own]
            for glow, *own in zip(glows, *gathers, strict=True)
        ]

    def _lines_needed(self, even: Floats, odd: Floats, triangles: int) -> int:
        error = np.sqrt(np.mean(np.square(np.sqrt(even.clip(0, 1)) - np.sqrt(odd.clip(0, 1))))) / 2
        tolerance = _TOLERANCE * np.cbrt((len(even) + triangles) / 1000)
        doublings = min(round(float(np.log2(max(error / tolerance, 1))) / _CONVERGENCE), _MOST_DOUBLINGS)
        return min(self.settings.samples << doublings, _MOST_LINES)

    def _glow(self, shadows: Shadows, sets: Sequence[Samples], wanted: list[int]) -> Job[list[Floats]]:
        samples, runs = _joined(sets, wanted)
        light = yield from self.radiosity.glow.from_points(shadows, samples)
        return [light[:, run].copy() for run in runs]

    def _gather(
        self, shadows: Shadows, sets: Sequence[Samples], count: int, chosen: slice, wanted: list[int]
    ) -> Job[list[Gather]]:
        (samples, runs), lines, radiosity = _joined(sets, wanted), hemisphere(count)[chosen], self.radiosity
        bundles = trace(shadows, samples, lines, self.settings.occlusion_distance or np.inf)
        dome = Skylight(self.world, samples.normals), radiance_along(self.world, count)[chosen]
        rays = yield from gather(
            bundles, lines, samples.normals, dome, (shadows, radiosity.sites, radiosity.glow)
        )
        return list(map(rays.of_samples, runs)) if len(runs) > 1 else [rays]


def _joined(sets: Sequence[Samples], wanted: list[int]) -> tuple[Samples, list[slice]]:
    """Some of the sets as one, and where each is in it."""
    chosen = [sets[place] for place in wanted]
    ends = accumulate((len(each.normals) for each in chosen), initial=0)
    return Samples.joined(chosen), list(starmap(slice, pairwise(ends)))
