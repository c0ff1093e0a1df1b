"""Tracing the alpha on one model's triangles.

Triangles that are painted alike, as a tree's cards are, share one pattern, which is traced once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import (
    Flags,
    Floats,
    Ints,
    blocks,
    concatenate_columns,
    first_equal,
    flags,
    groups,
    indices,
    offsets,
    renumber,
    rows,
)
from ..hashing import mix
from ..jobs import Job
from ..scene import Model, View
from ..shading.expressions import Value
from ..vectors import length, transformed
from .alpha_test import alphas
from .contours import filled, lattice, outlines
from .cuts import Cut
from .stipples import probes, stipples

_FEWEST_STEPS, _MOST_STEPS = 4, 1024
_PROBE_STEPS = 5
_DENSE = 50_000
"""In a model with more such triangles than this, a small one gets fewer samples."""
_PAIRS_A_PIECE = 5
"""So many pairs of an edge and a vertex that is level with it take as much memory, while they are filled."""
_TOLERANCE = 0.8
"""In steps of a lattice."""
_MOST_STIPPLED, _FAITHFUL, _SLIGHT = 16, 0.6, 0.02
"""A card of up to so many steps becomes dots if its traced area and its true one are further apart than this
ratio, and by more than this share of it."""

_Pieces = tuple[Floats, Ints, Ints]
"""(n, 2) barycentric coordinates, the (n,) triangle that each is in, and (pieces, 3) indices into them."""


@dataclass(frozen=True, eq=False)
class Cards:
    """Those of one model's triangles that may have holes."""

    model: Model
    holes: Sequence[Value]
    triangles: Ints
    """(n,) among the model's."""
    levels: Floats
    """(n,) the alpha above which each is solid."""
    sizes: Floats
    """(n, 3) the length of each side, in samples."""
    likes: Ints
    """(n,) numbers that are equal where the triangles are painted alike."""

    @classmethod
    def of(
        cls,
        model: Model,
        triangles: Ints,
        holes: Sequence[Value],
        levels: Floats,
        view: View,
        matrix: Floats,
        spacing: float,
    ) -> "Cards":
        """The (n,) triangles, as large as a (4, 4) matrix draws them. `levels` is from `solid_levels`."""
        mesh, camera = model.mesh, view.camera
        corners = rows(model.corners, triangles)
        points = transformed(mesh.positions.astype(float), matrix)
        a, b = (
            rows(points, mesh.corner_verts.take(ends.ravel())) for ends in (corners, corners[:, [1, 2, 0]])
        )
        sizes = length(b - a) * camera.pixels_per_unit((a + b) / 2) * view.size[0] / camera.width / spacing
        cards = cls(model, holes, triangles, levels.take(triangles), sizes.reshape(-1, 3), indices(0))
        probed = lattice(1 if len(triangles) > _DENSE else _PROBE_STEPS)[0]
        columns = [cards.opacities(indices(len(triangles)), probed).round(3)]
        columns += [
            rows(layer.values, mesh.elements_at(corners, layer.domain)).reshape(len(corners), -1)
            for layer in mesh.attributes.values()
            if layer.kind == "FLOAT2"
        ]
        slots = mesh.material_indices.take(model.faces.take(triangles))
        keys = mix(slots, *np.hstack(columns).astype(np.float32).view(np.uint32).T)
        return replace(cards, likes=first_equal(keys))

    def opacities(self, chosen: Ints, points: Floats) -> Floats:
        """(chosen, points) the alpha of some of them, at (points, 2) barycentric coordinates."""
        weights = np.column_stack([1 - points.sum(axis=1), points]).astype(np.float32)
        triangles = np.repeat(self.triangles.take(chosen), len(points))
        found = alphas(self.model, self.holes, triangles, np.tile(weights, (len(chosen), 1)))
        return found.reshape(len(chosen), len(points))

    @cached_property
    def _patterns(self) -> tuple[Ints, Ints, Ints]:
        """The (n,) pattern of each, a triangle that has each pattern, and its (patterns, 3) steps a side."""
        steps = 2 ** np.ceil(np.log2(self.sizes.clip(1, _MOST_STEPS))).astype(np.int64)
        numbers, heads = renumber(first_equal(mix(self.likes, *steps.T)))
        return numbers, heads, rows(steps, heads)

    @property
    def samples(self) -> float:
        """About how many `cut` takes."""
        return float((self._patterns[2].max(axis=1) ** 2).sum()) / 2

    def cut(self, room: float) -> Job["Cut | None"]:
        """None as soon as it would add more triangles than `room`."""
        numbers, heads, sides = self._patterns
        finest = np.maximum(sides.max(axis=1), 2 if len(heads) > _DENSE else _FEWEST_STEPS)
        copies = np.bincount(numbers).astype(float) * len(self.model.matrices)
        counts = np.append(self.model.mesh.edge_face_counts, [2])
        has_border = (counts.take(self.model.triangle_edges[1][self.triangles], mode="clip") == 1).any(axis=1)
        is_card = flags(numbers[has_border], len(heads))
        is_whole, count, done = np.zeros(len(heads), bool), 0, 0
        parts = [(np.zeros((0, 2)), indices(0), np.zeros((0, 3), np.intp))]
        for group in groups(finest):
            steps = int(finest[group[0]])
            for block in blocks(len(group), steps**2 // 8):
                chosen = group[block]
                if not (traced := self._traced(heads[chosen], sides[chosen], steps, room)):
                    return None
                is_whole[chosen], found = traced[0], [traced[1]]
                if steps <= _MOST_STIPPLED:
                    due = is_card[chosen]
                    is_whole[chosen], found = self._stippled(heads[chosen], due, steps // 2, *traced)
                for points, owners, pieces in found:
                    parts.append((points, chosen.take(owners), count + pieces))
                    count += len(points)
                    room -= copies.take(chosen[owners[pieces[:, 0]]]).sum()
                if room < 0:
                    return None
                yield (done := done + len(chosen)) / len(heads)
        is_cut = ~is_whole.take(numbers)
        return Cut(self.model, self.triangles[is_cut], numbers[is_cut], *concatenate_columns(parts))

    def _traced(self, chosen: Ints, sides: Ints, steps: int, room: float) -> tuple[Flags, _Pieces] | None:
        """Which of (n,) triangles with (n, 3) steps a side stay whole, and the pieces of the others.

        One of a step or two stays if any of it is solid. None if they are too intricate for the `room`.
        """
        values = self.opacities(chosen, lattice(steps)[0]) - self.levels[chosen, None]
        values += np.copysign(1e-3, values)  # No outline may pass through a sample.
        is_small = sides.max(axis=1) < _FEWEST_STEPS
        _match_neighbours(values, steps, np.where(is_small[:, None], steps, sides))
        has_solid = (values > 0).any(axis=1)
        is_whole = (values > 0).all(axis=1) | (is_small & has_solid)
        if not len(mixed := np.flatnonzero(has_solid & ~is_whole)):
            return is_whole, (np.zeros((0, 2)), indices(0), np.zeros((0, 3), np.intp))
        crossings = np.count_nonzero(np.diff(values[mixed] > 0), axis=1)
        if (crossings.astype(float) ** 2).sum() / steps > _PAIRS_A_PIECE * room:
            return None
        points, owners, pieces = filled(*outlines(values[mixed], steps), _TOLERANCE / steps)
        return is_whole, (points, mixed.take(owners), pieces)

    def _stippled(
        self, chosen: Ints, is_card: Flags, steps: int, is_whole: Flags, traced: _Pieces
    ) -> tuple[Flags, list[_Pieces]]:
        """What `_traced` gave, with dots in place of each of the (n,) cards whose area it got far wrong."""
        (points, owners, pieces), cards, places = traced, np.flatnonzero(is_card), probes(steps)
        is_solid = self.opacities(chosen[cards], places.reshape(-1, 2)) > self.levels[chosen[cards], None]
        coverages = is_solid.reshape(len(cards), *places.shape[:2]).mean(axis=2)
        doubled = np.linalg.det(points[pieces[:, 1:]] - points[pieces[:, :1]])
        areas = (np.bincount(owners[pieces[:, 0]], doubled, len(chosen)) + is_whole).take(cards)
        shares = coverages.mean(axis=1)
        is_wrong = np.minimum(areas, shares) + _SLIGHT < _FAITHFUL * np.maximum(areas, shares)
        is_dotted = flags(cards[is_wrong], len(chosen))
        is_kept = ~is_dotted.take(owners)
        kept = points[is_kept], owners[is_kept], offsets(is_kept)[pieces[is_kept[pieces[:, 0]]]]
        dots, holders, corners = stipples(coverages[is_wrong], steps)
        return is_whole & ~is_dotted, [kept, (dots, cards[is_wrong].take(holders), corners)]


def _match_neighbours(values: Floats, steps: int, side_steps: Ints) -> None:
    """Sample each side of (n, points) lattices by its own (n, 3) steps, as the triangle beyond it does."""
    for side, own in zip(lattice(steps)[1], side_steps.T, strict=True):
        strides, rows_of = (steps // own)[:, None], indices(len(values))[:, None]
        lows, shares = np.divmod(indices(steps + 1), strides)
        below, above = (values[rows_of, side[np.minimum(n * strides, steps)]] for n in (lows, lows + 1))
        values[:, side] = below + (above - below) * shares / strides
