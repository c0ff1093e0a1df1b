"""Measuring the light at texels, with one set of rays for all the surfaces that see the same scene."""

from collections.abc import Callable, Sequence

import numpy as np

from ..arrays import Floats, Ints, concatenate_columns, groups, indices, rows
from ..jobs import Job, portion
from ..shading.expressions import ShadingPoints
from ..shading.light_meter import LightMeter
from ..shading.lighting import Samples
from ..shading.paints import on_mesh
from ..shading.sampling import FaceSamples
from .texels import Texels

_MOST_SAMPLES = 1 << 19
"""To measure at once."""

Reading = Callable[[LightMeter, Samples, Floats | float], Job[Floats]]
"""Given the samples' albedo as well, (n, ...) what a meter finds at them."""


class Probes:
    """Texels, with a meter for each of their layout's surfaces."""

    def __init__(self, meters: Sequence[LightMeter], texels: Texels) -> None:
        self.meters, self.texels = meters, texels
        self._owners = texels.layout.starts.searchsorted(texels.corners[:, 0], "right") - 1
        keys: dict[str, int] = {}
        self._leaders = np.array([keys.setdefault(meter.key, n) for n, meter in enumerate(meters)])
        """(meters,) the first that would find the same light as each."""

    def read(
        self, reading: Reading, chosen: Ints, weights: Floats | None = None, has_albedo: bool = False
    ) -> Job[Floats]:
        """(n, ...) at (n,) texels, of which there is at least one, or at (n, 3) weights in their triangles."""
        weights = rows(self.texels.weights, chosen) if weights is None else weights
        leaders, found, done = self._leaders.take(self._owners.take(chosen)), None, 0
        for group in groups(leaders):
            for part in np.array_split(group, 1 + len(group) // _MOST_SAMPLES):
                samples, albedo = self._samples(chosen.take(part), rows(weights, part), has_albedo)
                job = reading(self.meters[leaders[part[0]]], samples, albedo)
                values = yield from portion(job, done / len(chosen), (done := done + len(part)) / len(chosen))
                found = np.empty((len(chosen), *values.shape[1:]), values.dtype) if found is None else found
                found[part] = values
        return np.asarray(found)

    def _samples(self, chosen: Ints, weights: Floats, has_albedo: bool) -> tuple[Samples, Floats | float]:
        """At ascending texels, which are therefore in the order of their surfaces."""
        parts, albedos, owners = [], [], self._owners.take(chosen)
        for group in groups(owners):
            meter, start = self.meters[owners[group[0]]], self.texels.layout.starts[owners[group[0]]]
            corners, own = rows(self.texels.corners, chosen.take(group)) - start, rows(weights, group)
            samples = meter.surface.at(FaceSamples(corners, own, np.ones(len(group))))
            parts.append((samples.positions, samples.normals, samples.ray_origins))
            if has_albedo:
                colours = [paint.albedo for paint in meter.surroundings.paints]
                albedos.append(on_mesh(ShadingPoints(meter.surface.mesh, corners, own), colours))
        positions, normals, origins = concatenate_columns(parts)
        return Samples(positions, normals, origins, indices(len(chosen))), np.concatenate(
            albedos
        ) if albedos else 1.0
