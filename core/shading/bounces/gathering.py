"""Rays that are traced once, and then bring the light of the sites that they hit, however it changes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints, blocks
from ...jobs import Job
from ...vectors import reciprocal
from ..shadows import Shadows
from .glow import Glow
from .lines import Bundle, Skylight
from .sites import Sites, Spots


@dataclass(frozen=True, eq=False)
class Gather:
    """The rays of n samples along some lines."""

    lines: Floats
    """(lines, 3)"""
    normals: Floats
    """(3, n)"""
    links: Ints
    """(lines, n) the site that each ray hits, or the number of sites if it hits none."""
    steady: Floats
    """(3, n) the light that they bring straight from the dome and from what glows."""

    @property
    def nbytes(self) -> int:
        """The memory that it holds."""
        return self.links.nbytes + self.normals.nbytes + self.steady.nbytes

    def of_samples(self, chosen: slice) -> "Gather":
        """A copy, for only those."""
        return Gather(
            self.lines, *(each[:, chosen].copy() for each in (self.normals, self.links, self.steady))
        )

    def light(self, radiance: Floats) -> Floats:
        """(3, n) on white samples, given the (sites + 1, 4) RGB that leaves each site, and then a one.

        The last row is black. That fourth channel adds up the weights, and makes a row quick to copy.
        """
        sums = np.empty((self.links.shape[1], 1, 4), np.float32)
        for block in blocks(len(sums), len(self.lines)):
            cosines = np.abs(self.normals[:, block].T @ self.lines.T)
            np.matmul(cosines[:, None], radiance.take(self.links[:, block].T, axis=0), out=sums[block])
        return self.steady + sums[:, 0, :3].T * reciprocal(sums[:, 0, 3])


def gather(
    bundles: Iterable[Bundle],
    lines: Floats,
    normals: Floats,
    dome: tuple[Skylight, Floats],
    scene: tuple[Shadows, Sites, Glow],
) -> Job[Gather]:
    """Link the bundles along (lines, 3) directions from samples with (n, 3) normals to the sites.

    The `dome` comes with the `radiance_along` those lines.
    """
    (skylight, radiances), (shadows, sites, glow), count = dome, scene, len(normals)
    links = np.full((len(lines), count), len(sites), np.uint16)
    glowing, total = np.zeros((3, count), np.float32), np.zeros(count, np.float32)
    for number, bundle in enumerate(bundles):
        yield number / len(lines)
        hits, weights = bundle.hits, np.abs(bundle.cosines)
        skylight.add(bundle, radiances[number])
        total += weights
        if len(hits.rays):
            spots = Spots(hits.positions, hits.normals, hits.cosines < 0)
            links[number, hits.rays] = sites.nearest(spots, hits.distances)
            if (radiance := glow.at_hits(shadows, hits, count)) is not None:
                glowing += radiance * weights
    steady = skylight.light() + glowing * reciprocal(total)
    return Gather(lines.astype(np.float32), np.ascontiguousarray(normals.T, np.float32), links, steady)
