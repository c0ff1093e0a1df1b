"""Grooming an animal that nobody has marked up: which way its fur lies, and where it is short."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Floats, blocks, indices, rows, smoothstep, sum_by
from ..jobs import Job
from ..noise import uniform
from ..settings.particles import ParticleSettings, StrandSettings
from ..space.coincidence import coincident
from ..space.nearest_first import SearchTree
from ..space.rays import first_hits
from ..vectors import cross, length, project_to_plane, scaled, unit, width
from .clumps import cell_mates
from .emitters import Sites, surface_sites
from .stage import Body

_DOWN = np.array([0, 0, -1], np.float32)
_SHORTEST = 0.2
"""As a share of the length on the body."""
_MOST_SPARE = 250_000
"""Sites that are tried beyond the count, to find more of those where fur is short."""
_STOOP = 0.05
"""A shape whose top is this share of its size away from over its middle has a head at that end."""
_FACE = 0.1, 0.3
"""The distances from the nose, as shares of the animal's size, between which fur gains its length."""


@dataclass(frozen=True, eq=False)
class Coat:
    """An emitter in the scene's space, with normals that are smooth across its seams and facets."""

    body: Body
    settings: StrandSettings

    @cached_property
    def points(self) -> Floats:
        """(vertices, 3)"""
        return self.body.at(0).astype(np.float32)

    @cached_property
    def _faces(self) -> tuple[Floats, Floats]:
        """The (triangles, 3) centres, and normals whose lengths are twice the areas."""
        a, b, c = rows(self.points, self.body.triangles.T)
        return (a + b + c) / 3, cross(b - a, c - a) * float(np.sign(np.linalg.det(self.body.matrices[0])))

    @cached_property
    def normals(self) -> Floats:
        """(triangles, 3, 3) at the corners. Where a sheet's two sides cancel out, each keeps its own."""
        own = self._faces[1]
        places = coincident(self.points, 1e-5 * width(self.points)).take(self.body.triangles)
        smooth = unit(sum_by(places.ravel(), np.repeat(own, 3, axis=0), len(self.points)))
        return unit(smooth[places] + np.float32(0.2) * unit(own)[:, None])

    @cached_property
    def backwards(self) -> Floats:
        """(3,) from head to tail, or zero for a shape that has neither. An animal holds its head highest."""
        if any(self.settings.comb_direction):
            return unit(np.array(self.settings.comb_direction, np.float32))
        centres, areas = self._faces[0], length(self._faces[1])
        top = areas * smoothstep(centres[:, 2], centres[:, 2].mean(), centres[:, 2].max() + 1e-9) ** 2
        if not top.sum() > 0:
            return np.zeros(3, np.float32)
        stoop = (areas @ centres / areas.sum() - top @ centres / top.sum()) * (1 + _DOWN)
        return unit(stoop) * (length(stoop) > _STOOP * width(self.points))

    def combed(self) -> Body:
        """The emitter, with the way that fur leaves it for its normals. It parts where it faces the comb."""
        is_given = any(self.settings.comb_direction)
        flow = self.backwards if is_given else unit(self.backwards + 0.45 * _DOWN)
        along = project_to_plane(np.broadcast_to(flow, self.normals.shape), self.normals)
        tilts = np.float32(self.settings.comb * np.pi / 2) * smoothstep(length(along), -0.2, 0.45)
        aims = unit(scaled(self.normals, np.cos(tilts)) + scaled(unit(along), np.sin(tilts)))
        return replace(self.body, points=self.points[None], matrices=np.eye(4)[None], normals=aims)

    def roots_job(self, flight: ParticleSettings) -> Job[tuple[Sites, Floats]]:
        """The roots, and (strands,) factors on their lengths. Short fur is denser, to cover the skin."""
        count = flight.count
        if not self.settings.fit_features:
            return surface_sites(self.body, flight), np.ones(count, np.float32)
        sites = surface_sites(self.body, replace(flight, count=count + min(2 * count, _MOST_SPARE)))
        trims = yield from self._lengths_job(sites)
        lots = uniform(flight.seed, 13, indices(len(trims))) * trims
        kept = np.sort(np.argpartition(lots, count - 1)[:count])
        return Sites(sites.triangles[kept], sites.weights[kept]), trims[kept]

    def _lengths_job(self, sites: Sites) -> Job[Floats]:
        """(strands,) factors up to 1. Fur is short on the face, and wherever the body is thin.

        Thickness is the length of a ray inwards: the shape diameter of Shapira, Shamir and Cohen (2008).
        """
        roots = sites.blend(lambda chosen, n: rows(self.points, self.body.triangles[:, n].take(chosen)))
        inwards = -unit(sites.blend(lambda chosen, n: rows(self.normals[:, n], chosen)))
        size, tree = width(self.points), SearchTree(self.points, self.body.triangles)
        thickness: Floats = np.full(len(roots), size, np.float32)
        for block in blocks(len(roots), 4):
            yield block.start / len(roots)
            aims = inwards[block].astype(float)
            starts = roots[block] + 1e-3 * size * aims
            rays, _, _, distances = first_hits(tree, starts, aims, thickness[block])
            thickness[block][rays] = distances
        thickness = _without_outliers(thickness + 1e-3 * size, roots, size / 40)
        shares: Floats = np.minimum(thickness / float(np.quantile(thickness, 0.6)), 1)
        if self.backwards[:2].any() and not any(self.settings.comb_direction):
            heights = self.points[:, 2]
            above_legs = self.points[heights >= heights.min() + 0.4 * np.ptp(heights)]
            nose = above_legs[(above_legs @ self.backwards).argmin()]
            shares *= smoothstep(length(roots - nose) / size, *_FACE)
        return 1 - np.float32(self.settings.fit_features * (1 - _SHORTEST)) * (1 - shares)


def _without_outliers(thickness: Floats, roots: Floats, reach: float) -> Floats:
    """A ray from a sole runs up the whole leg, so each is held to near its neighbours' harmonic mean."""
    for firsts in cell_mates(roots, reach):
        counts, sums = np.bincount(firsts).take(firsts), np.bincount(firsts, 1 / thickness).take(firsts)
        thickness = np.minimum(thickness, 1.2 * counts / sums).astype(np.float32)
    return thickness
