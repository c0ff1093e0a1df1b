"""Finding the point of a detailed surface that each texel of a simple one stands for, with no cage.

A texel looks both ways along its normal, and takes the outermost face that looks the same way, so never the
far side of a thin part. It passes over a point to which another part of the simple surface is far nearer.
Only a lattice of texels is traced, and the rest walk over the detail from there, except near its outlines.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats, Ints, blocks, flags, planar, rows, run_starts
from ..errors import InputError
from ..jobs import Job
from ..scene import Scenery
from ..space.closest import closest_points
from ..space.nearest_first import SearchTree
from ..space.segments import intersect_segments
from ..vectors import dot, scaled, unit, width
from .texels import Lattice, Texels

_SPACING = 4
"""Of the lattice, in texels."""
_STEPS = 16
_PROBES = 1000
"""Points at which the gap between the surfaces is measured."""
_FARTHEST = 0.25
"""The longest automatic reach, as a fraction of the simple surface's width."""
_NEARER = 0.5
"""Another part of the simple surface owns a point if it is within this fraction of a ray's length."""
HOLE, SOLID = 0.05, 0.95
"""Alphas below which there is taken to be nothing, and above which nothing shows through."""

Alpha = Callable[[Ints, Floats], Floats]
"""Gives the (n, 1) alpha on (n,) triangles of the detail, at (n, 3) barycentric weights."""


@dataclass(frozen=True, eq=False)
class Matches:
    """For each texel, a point of the detail."""

    triangles: Ints
    """(n,)"""
    weights: Floats
    """(n, 3) barycentric."""
    is_hit: Flags
    """(n,) whether the texel's ray found it. If not, it is the closest point."""
    is_near: Flags
    """(n,) whether it is near enough to give the texel its normal, as well as its colours."""
    is_backed: Flags
    """(n,) whether it can be seen through, as a decal can, but has a solid face behind it."""

    @classmethod
    def at(cls, triangles: Ints, weights: Floats) -> "Matches":
        """Plain hits."""
        is_hit = np.ones(len(triangles), bool)
        return cls(triangles, weights, is_hit, is_hit.copy(), ~is_hit)


def match_job(
    texels: Texels, normals: Floats, detail: Scenery, reach: float = 0, alpha_at: Alpha | None = None
) -> Job[Matches]:
    """`normals` is (3 * triangles, 3), on the texels' scenery. A `reach` of zero is measured.

    A texel whose ray finds nothing takes the closest point. With `alpha_at`, rays go on through holes.
    """
    if not len(detail.owners):
        raise InputError("The detailed mesh has no faces")
    rays = _Rays(texels, normals, detail, reach, alpha_at)
    yield 0.05
    lattice, count = Lattice(texels, _SPACING), len(texels)
    found = Matches.at(np.full(count, -1, np.int32), np.zeros((3, count), np.float32).T)
    for block in blocks(len(lattice.anchors), 4):
        rays.trace(lattice.anchors[block], found)
        yield 0.1 + 0.2 * block.stop / len(lattice.anchors)

    guesses = found.triangles.take(lattice.anchors)
    for ours, theirs in list(
        lattice.links()
    ):  # Where one does not lead to the next, an outline runs between.
        targets, starts = (lattice.anchors.take(each) for each in (theirs, ours))
        reached, _ = rays.walk(targets, found.triangles.take(starts))
        is_broken = ~rays.touch(reached, found.triangles.take(targets))
        guesses[ours[is_broken]] = guesses[theirs[is_broken]] = -1
    others = np.flatnonzero(~flags(lattice.anchors, count))
    for block in blocks(len(others), 2):
        chosen = others[block]
        found.triangles[chosen], found.weights[chosen] = rays.walk(
            chosen, guesses.take(lattice.owners.take(chosen))
        )
        if alpha_at:  # Behind a hole there may be something else.
            chosen = chosen[found.triangles.take(chosen) >= 0]
            alphas = alpha_at(found.triangles.take(chosen), rows(found.weights, chosen))
            found.triangles[chosen[alphas[:, 0] < SOLID]] = -1
        yield 0.3 + 0.2 * block.stop / len(others)
    others = others[found.triangles.take(others) < 0]
    for block in blocks(len(others), 4):
        rays.trace(others[block], found)
        yield 0.5 + 0.4 * block.stop / len(others)

    lost = np.flatnonzero(found.triangles < 0)
    for block in blocks(len(lost), 4):
        rays.take_closest(lost[block], found)
        yield 0.9 + 0.1 * block.stop / len(lost)
    if not found.is_near.any():
        raise InputError("The detailed mesh is nowhere near it: put the two in one place, or raise Reach")
    return found


def _tree(scenery: Scenery) -> SearchTree:
    return SearchTree(scenery.points, scenery.triangles.verts)


class _Rays:
    """The lines along the texels' normals."""

    def __init__(
        self, texels: Texels, normals: Floats, detail: Scenery, reach: float, alpha_at: Alpha | None
    ) -> None:
        self.alpha_at = alpha_at or (lambda triangles, _: np.ones((len(triangles), 1)))
        self.texels, self.detail, self.own_tree = texels, detail, _tree(texels.scenery)
        # A normal that has been carried from a finer mesh can lie almost in its face, or behind it.
        flat = np.repeat(texels.scenery.planes[:, :3].astype(np.float32), 3, axis=0)
        self.directions = planar(normals + scaled(flat, np.maximum(0.5 - dot(normals, flat), 0)))
        self.reach = reach or self._measured_reach()
        self.planes = np.ascontiguousarray(
            detail.triangles.barycentric_planes.transpose(0, 2, 1).reshape(12, -1), np.float32
        )
        first, second = detail.edge_sides
        self.neighbours = np.empty(3 * len(detail.owners), np.intp)
        self.neighbours[first], self.neighbours[second] = second // 3, first // 3

    @cached_property
    def detail_tree(self) -> SearchTree:
        return _tree(self.detail)

    def _measured_reach(self) -> float:
        """Half as much again as the widest gap between the surfaces."""
        farthest, gaps = _FARTHEST * width(self.texels.scenery.points), [self.texels.footprint]
        for tree, points in (self.own_tree, self.detail.points), (self.detail_tree, self.texels.points):
            probes = points[:: 1 + len(points) // _PROBES].astype(float)
            gaps.append(closest_points(tree, probes, np.full(len(probes), farthest))[3].max(initial=0))
        return 1.5 * max(gaps)

    def _lines(self, chosen: Ints) -> tuple[Floats, Floats]:
        return rows(self.texels.points, chosen), unit(self.texels.at(self.directions, chosen))

    def trace(self, chosen: Ints, found: Matches) -> None:
        """Fill in those of (n,) texels whose rays find their detail."""
        points, directions = (each.astype(float) for each in self._lines(chosen))
        hits = intersect_segments(
            self.detail.triangles,
            points + self.reach * directions,
            points - self.reach * directions,
            tolerance=1e-6,
        )
        hits = hits.select(np.flatnonzero(hits.starts[:, 2] > 0))
        hits = hits.select(np.argsort(hits.segments + hits.fractions / 2))
        heights, (u, v, _) = self.reach * (1 - 2 * hits.fractions), hits.coordinates_at(hits.fractions).T
        weights = np.stack([1 - u - v, u, v], axis=1).astype(np.float32)
        left, best = np.arange(len(heights)), np.full(len(chosen), -1.0)
        is_waiting = np.ones(len(chosen), bool)
        while len(left):
            is_first = run_starts(hits.segments.take(left))
            tried = left[is_first]
            lines = hits.segments.take(tried)
            places = rows(points, lines) + scaled(rows(directions, lines), heights.take(tried))
            tried = tried[~self._belong_elsewhere(places, heights.take(tried), hits.triangles.take(tried))]
            lines, alphas = (
                hits.segments.take(tried),
                self.alpha_at(hits.triangles.take(tried), weights[tried])[:, 0],
            )
            is_waiting[lines] = alphas < SOLID
            found.is_backed[chosen.take(lines)] = (alphas >= SOLID) & (best.take(lines) >= 0.5)
            is_taken = (best.take(lines) < 0.5) & (alphas > best.take(lines))
            tried, lines = tried[is_taken], lines[is_taken]
            best[lines], texels = alphas[is_taken], chosen.take(lines)
            found.triangles[texels], found.weights[texels] = hits.triangles.take(tried), weights[tried]
            left = left[~is_first & is_waiting.take(hits.segments.take(left))]

    def _belong_elsewhere(self, places: Floats, heights: Floats, triangles: Ints) -> Flags:
        """(n,) whether a face that looks their way is far nearer to (n, 3) places than their texels are."""
        radii = _NEARER * np.abs(heights) - self.texels.footprint
        doubtful = np.flatnonzero(radii > 0)
        if len(doubtful):
            near, faces, _, _ = closest_points(self.own_tree, rows(places, doubtful), radii.take(doubtful))
            doubtful = doubtful.take(near)
            theirs = rows(self.texels.scenery.planes[:, :3], faces)
            doubtful = doubtful[dot(theirs, rows(self.detail.planes, triangles.take(doubtful))) > 0]
        return flags(doubtful, len(places))

    def walk(self, chosen: Ints, triangles: Ints) -> tuple[Ints, Floats]:
        """The (n,) triangles that (n,) texels' rays come to from these, or -1, and their (n, 3) weights.

        A ray that misses its triangle steps across the side that it passed farthest outside.
        """
        reached, weights = np.full(len(chosen), -1, np.int32), np.zeros((3, len(chosen)), np.float32)
        going = np.flatnonzero(triangles >= 0)
        lines = np.concatenate([each.T for each in self._lines(chosen.take(going))])
        triangles = triangles.take(going)
        for _ in range(_STEPS):
            planes = self.planes.take(triangles, axis=1, mode="wrap").reshape(3, 4, -1)
            coordinates = np.einsum("ijn,jn->in", planes[:, :3], lines[:3]) + planes[:, 3]
            rates = np.einsum("ijn,jn->in", planes[:, :3], lines[3:])
            travel = -coordinates[2] / np.maximum(rates[2], np.float32(1e-6))
            u, v = coordinates[:2] + rates[:2] * travel
            barycentric = np.stack([1 - u - v, u, v])
            least, is_near = barycentric.min(axis=0), (np.abs(travel) <= self.reach) & (rates[2] > 0)
            done, onward = (np.flatnonzero(test & is_near) for test in (least >= -1e-3, least < -1e-3))
            reached[going.take(done)] = triangles.take(done)
            weights[:, going.take(done)] = barycentric.take(done, axis=1)
            sides = np.where(u == least, 2, v != least).take(onward)
            going, lines = going.take(onward), lines.take(onward, axis=1)
            triangles = self.neighbours.take(3 * triangles.take(onward) + sides)
            if not len(going):
                break
        return reached, weights.T

    def touch(self, first: Ints, second: Ints) -> Flags:
        """(n,) whether triangles are the same, or share a side. A miss touches nothing."""
        around = self.neighbours.reshape(-1, 3).take(first, axis=0)
        return (first >= 0) & ((first == second) | (around == second[:, None]).any(axis=1))

    def take_closest(self, chosen: Ints, found: Matches) -> None:
        """The closest point can be on the back of a thin part, and then one further out is tried."""
        points, directions = (each.astype(float) for each in self._lines(chosen))
        anywhere = np.full(len(chosen), 1e6 * self.detail_tree.scale)
        _, triangles, weights, distances = closest_points(self.detail_tree, points, anywhere)
        facings = dot(directions, rows(self.detail.planes, triangles))
        if len(backs := np.flatnonzero(facings < -0.3)):
            outside = rows(points, backs) + scaled(
                rows(directions, backs), np.minimum(2 * distances[backs], self.reach)
            )
            _, others, other_weights, _ = closest_points(self.detail_tree, outside, anywhere[backs])
            is_better = dot(rows(directions, backs), rows(self.detail.planes, others)) > facings[backs]
            triangles[backs[is_better]], weights[backs[is_better]] = (
                others[is_better],
                other_weights[is_better],
            )
        found.triangles[chosen], found.weights[chosen] = triangles, weights
        found.is_hit[chosen], found.is_near[chosen] = False, distances <= self.reach
