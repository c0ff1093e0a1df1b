"""The light of the dome and of all other surfaces at a mesh's own samples, with as many rays as it needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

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

    def light(self, shadows: Shadows, samples: Samples) -> Job[Floats]:
        """(n, 3) on white samples, among the shadows of diffuse rays.

        The first rays are in two halves. Where those disagree, as in a room that a patch of sun lights, more
        are traced.
        """
        count, job = self.settings.samples, self.along(shadows, samples, self.settings.samples, HALVES)
        even, odd = yield from portion(job, 0, 0.6)
        error = np.sqrt(np.mean(np.square(np.sqrt(even.clip(0, 1)) - np.sqrt(odd.clip(0, 1))))) / 2
        tolerance = _TOLERANCE * np.cbrt((len(samples.normals) + shadows.starts[-1]) / 1000)
        doublings = min(round(np.log2(max(error / tolerance, 1)) / _CONVERGENCE), _MOST_DOUBLINGS)
        if (more := min(count << doublings, _MOST_LINES)) <= count:
            return (even + odd) / 2
        return (yield from portion(self.along(shadows, samples, more, [slice(None)]), 0.6, 1))[0]

    def along(
        self, shadows: Shadows, samples: Samples, count: int, parts: Sequence[slice]
    ) -> Job[list[Floats]]:
        """(n, 3) the light, as each of some parts of `count` lines finds it."""
        key, found = fingerprint(self.radiosity.key, shadows.key, samples), []
        job = MEMO.get(partial(self.radiosity.glow.from_points, shadows, samples), key, "glow")
        glowing = yield from portion(job, 0, 0.15)
        for number, lines in enumerate(parts):
            job = MEMO.get(partial(self._gather, shadows, samples, count, lines), key, count, lines)
            rays = yield from portion(nth(job, number, len(parts)), 0.15, 1)
            found.append((rays.light(self.radiance) + glowing).T)
        return found

    def _gather(self, shadows: Shadows, samples: Samples, count: int, chosen: slice) -> Job[Gather]:
        lines, radiosity = hemisphere(count)[chosen], self.radiosity
        bundles = trace(shadows, samples, lines, self.settings.occlusion_distance or np.inf)
        dome = Skylight(self.world, samples.normals), radiance_along(self.world, count)[chosen]
        return gather(bundles, lines, samples.normals, dome, (shadows, radiosity.sites, radiosity.glow))
