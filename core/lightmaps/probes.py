"""Measuring the light at texels, with one set of rays for all the surfaces that see the same scene."""

from collections.abc import Callable, Iterator, Sequence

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

Reading = Callable[[LightMeter, Samples, Ints], Job[Floats]]
"""Given the samples' (n,) texels as well, (n, ...) what a meter finds at them."""


class Probes:
    """Texels, with a meter for each of their layout's surfaces.

    Its methods take (n,) ascending texels, at least one, and (n, 3) weights in those texels' triangles.
    """

    def __init__(self, meters: Sequence[LightMeter], texels: Texels) -> None:
        self.meters, self.texels = meters, texels
        self._owners = texels.layout.starts.searchsorted(texels.corners[:, 0], "right") - 1
        keys: dict[str, int] = {}
        self._leaders = np.array([keys.setdefault(meter.key, n) for n, meter in enumerate(meters)])
        """(meters,) the first that would find the same light as each."""

    def read(self, reading: Reading, chosen: Ints, weights: Floats | None = None) -> Job[Floats]:
        """(n, ...) by default at the points that the texels stand for."""
        weights = rows(self.texels.weights, chosen) if weights is None else weights
        leaders, found, done = self._leaders.take(self._owners.take(chosen)), None, 0
        for group in groups(leaders):
            for part in np.array_split(group, 1 + len(group) // _MOST_SAMPLES):
                own = chosen.take(part)
                job = reading(self.meters[leaders[part[0]]], self._samples(own, rows(weights, part)), own)
                values = yield from portion(job, done / len(chosen), (done := done + len(part)) / len(chosen))
                found = np.empty((len(chosen), *values.shape[1:]), values.dtype) if found is None else found
                found[part] = values
        return np.asarray(found)

    def colours(self, chosen: Ints, weights: Floats) -> Job[Floats]:
        """(n, 4) the materials' albedo and alpha, premultiplied."""
        found = []
        for meter, corners, own in self._by_surface(chosen, weights):
            points, paints = ShadingPoints(meter.surface.mesh, corners, own), meter.surroundings.paints
            alpha = 1 - on_mesh(points, [paint.transparency for paint in paints])[:, :1].clip(0, 1)
            found.append(np.hstack([on_mesh(points, [paint.albedo for paint in paints]) * alpha, alpha]))
            yield 1.0
        return np.concatenate(found)

    def _samples(self, chosen: Ints, weights: Floats) -> Samples:
        parts = [
            meter.surface.at(FaceSamples(corners, own, np.ones(len(own))))
            for meter, corners, own in self._by_surface(chosen, weights)
        ]
        columns = concatenate_columns([(each.positions, each.normals, each.ray_origins) for each in parts])
        return Samples(columns[0], columns[1], columns[2], indices(len(chosen)))

    def _by_surface(self, chosen: Ints, weights: Floats) -> Iterator[tuple[LightMeter, Ints, Floats]]:
        """Each meter in turn, with the corners in its own mesh and the weights of the texels on it."""
        owners = self._owners.take(chosen)
        for group in groups(owners):
            owner = owners[group[0]]
            corners = rows(self.texels.corners, chosen.take(group)) - self.texels.layout.starts[owner]
            yield self.meters[owner], corners, rows(weights, group)
