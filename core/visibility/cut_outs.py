"""Cutting faces to the outline of their material's alpha, so that a leaf's card is drawn as a leaf.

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
    ragged,
    renumber,
    rows,
)
from ..errors import LimitError
from ..hashing import mix
from ..jobs import Job, nth, portion
from ..limits import DEFAULT_LIMIT
from ..mesh import Mesh
from ..mesh.edges import find_edges
from ..mesh.transfer import transfer_layers
from ..scene import Model, Scenery, View
from ..shading.expressions import Value
from ..shading.paints import Paint, constants
from ..vectors import length, transformed
from .alpha_test import alpha_tested_job, alphas, may_show, solid_levels
from .contours import filled, lattice, on_sides, outlines
from .stipples import probes, stipples

_MANY_SAMPLES, _MANY_PIECES = 6_000_000, 200_000
"""Past either of these, outlines are traced half as closely, and only where they can be seen."""
_PIECE_BYTES = 2000
"""What drawing one more triangle of a cut-out takes, with its lines."""
_WORTH_A_COPY, _MOST_COPIES = 60, 500
"""The triangles that tracing an instance alone must spare it, and the most of one size that are."""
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


def cut_out_job(
    view: View,
    paints: Sequence[Paint],
    spacing: float,
    limit: float = DEFAULT_LIMIT,
    keeps_hidden: bool = True,
) -> Job[tuple[Scenery, Ints]]:
    """The view's scenery less what alpha cuts out, and the (triangles,) old triangle that each lies in.

    Alpha is sampled about `spacing` apart, in screen units, or twice that if there is much to trace. Then
    the cards that this view does not show are left out too, unless it `keeps_hidden`. `limit` is in bytes.
    """
    scenery, holes = view.scenery, [paint.transparency for paint in paints]
    if not constants(holes)[1].any():
        return scenery, indices(len(scenery.owners))
    is_shown = flags(view.triangles.sources, len(scenery.owners))
    parts = _parts(view, holes, is_shown, spacing)
    cuts = None
    if sum(part.cards.samples for part in parts if part.cards) <= _MANY_SAMPLES:
        cuts = yield from portion(_cuts(parts, min(_MANY_PIECES, limit / _PIECE_BYTES)), 0, 0.3)
    if cuts is None:
        if not keeps_hidden:
            width, height = np.ceil(view.size / (2 * spacing)).tolist()
            small = View(scenery, view.camera, (width, height))
            is_shown = may_show((yield from portion(alpha_tested_job(small, paints), 0.3, 0.6)))
        parts = _parts(view, holes, is_shown, 2 * spacing, drops_unshown=not keeps_hidden)
        cuts = yield from portion(_cuts(parts, limit / _PIECE_BYTES), 0.6, 1)
    if cuts is None:
        raise LimitError(
            f"Tracing the cut-outs would add over {limit / _PIECE_BYTES:,.0f} triangles, which is past "
            "the size limit: choose a Collection, raise Size Limit, "
            "or turn off Cut-Outs to draw their faces whole"
        )
    models, sources = [], []
    for part, cut in zip(parts, cuts, strict=True):
        model, own = cut.applied() if cut else (part.model, indices(len(part.model.corners)))
        models.append(model)
        sources.append((part.firsts[:, None] + own).ravel())
    return Scenery(models), np.concatenate(sources)


@dataclass(frozen=True, eq=False)
class _Part:
    """Those instances of a model that are drawn at about one size."""

    model: Model
    firsts: Ints
    """(instances,) the scenery's number for the first triangle of each."""
    cards: "_Cards | None"
    dropped: Ints
    """(n,) the model's triangles that are left out untraced."""


def _parts(
    view: View, holes: Sequence[Value], is_shown: Flags, spacing: float, drops_unshown: bool = False
) -> list[_Part]:
    """The scenery's models, split so that a far tree is not traced as closely as a near one.

    `is_shown` is (triangles,) those that are worth tracing.
    """
    parts, start = [], 0
    for model in (each for given in view.scenery.given for each in _unmirrored(given)):
        count, levels = len(model.matrices), solid_levels(model, holes)
        firsts = start + len(levels) * indices(count)
        is_wanted = is_shown[start : start + count * len(levels)].reshape(count, len(levels)) & (levels >= 0)
        start += is_wanted.size
        if not (levels >= 0).any():
            parts.append(_Part(model, firsts, None, indices(0)))
            continue
        linear, places = model.matrices[:, :3, :3], model.matrices[:, :3, 3]
        zooms = np.linalg.norm(linear, axis=(1, 2)) + 1e-30
        zooms *= view.camera.pixels_per_unit(linear @ model.mesh.positions.mean(axis=0) + places)
        octaves = (1 + np.log2(zooms.max() / zooms).astype(np.intp)) * is_wanted.any(axis=1)
        for group in (each for alike in groups(octaves) for each in _by_need(alike, is_wanted)):
            some = replace(model, matrices=model.matrices[group], names=[model.names[n] for n in group])
            is_traced, largest = is_wanted[group].any(axis=0), model.matrices[group[zooms[group].argmax()]]
            cards = None
            if is_traced.any():
                cards = _Cards.of(some, np.flatnonzero(is_traced), holes, levels, view, largest, spacing)
            dropped = np.flatnonzero((levels >= 0) & ~is_traced & drops_unshown)
            parts.append(_Part(some, firsts[group], cards, dropped))
    return parts


def _by_need(instances: Ints, is_wanted: Flags) -> list[Ints]:
    """(n,) instances together, or each alone if they show very different ones of (instances, triangles)."""
    wanted = is_wanted[instances]
    unneeded = np.count_nonzero(wanted.any(axis=0)) - np.count_nonzero(wanted) / len(instances)
    return (
        list(instances[:, None])
        if unneeded > _WORTH_A_COPY and len(instances) <= _MOST_COPIES
        else [instances]
    )


def _cuts(parts: list[_Part], room: float) -> Job["list[_Cut | None] | None"]:
    """What is left of each part that changes, or None as soon as that adds more triangles than `room`."""
    cuts: list[_Cut | None] = []
    for done, part in enumerate(parts):
        cut = _Cut.none(part.model) if len(part.dropped) else None
        if part.cards:
            if not (cut := (yield from nth(part.cards.cut(room), done, len(parts)))):
                return None
            room -= cut.added
        cuts.append(cut and cut.without(part.dropped))
    return cuts


def _unmirrored(model: Model) -> list[Model]:
    """The parts that a scenery splits it into, with their triangles wound as they were given."""
    return [replace(part, corners=model.corners) for part in model.by_handedness()]


@dataclass(frozen=True, eq=False)
class _Cards:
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
    ) -> "_Cards":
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

    def cut(self, room: float) -> Job["_Cut | None"]:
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
        return _Cut(self.model, self.triangles[is_cut], numbers[is_cut], *concatenate_columns(parts))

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


@dataclass(frozen=True, eq=False)
class _Cut:
    """Some of a model's triangles, and what is left of each."""

    model: Model
    triangles: Ints
    patterns: Ints
    """(triangles,) the one that each is cut to."""
    points: Floats
    """(points, 2) barycentric coordinates."""
    owners: Ints
    """(points,) the pattern of each."""
    pieces: Ints
    """(pieces, 3) points."""

    @classmethod
    def none(cls, model: Model) -> "_Cut":
        """One that changes nothing."""
        return cls(model, indices(0), indices(0), np.zeros((0, 2)), indices(0), np.zeros((0, 3), np.intp))

    def without(self, triangles: Ints) -> "_Cut":
        """With nothing left of these (n,) other triangles."""
        empty = np.full(len(triangles), max(self.patterns.max(initial=0), self.owners.max(initial=0)) + 1)
        return replace(
            self, triangles=np.append(self.triangles, triangles), patterns=np.append(self.patterns, empty)
        )

    @property
    def added(self) -> int:
        """How many triangles it adds to the scene."""
        counts = np.bincount(self.owners[self.pieces[:, 0]], minlength=self.patterns.max(initial=0) + 1)
        return int(counts.take(self.patterns).sum()) * len(self.model.matrices)

    def applied(self) -> tuple[Model, Ints]:
        """The model as it is cut, and the (triangles,) old one that each of its own lies in."""
        model, mesh = self.model, self.model.mesh
        if not len(self.triangles):
            return model, indices(len(model.corners))
        # The other triangles of a face that is cut get a pattern that is the whole triangle.
        is_gone = flags(model.faces.take(self.triangles), mesh.count("FACE"))
        triangles, whole = np.flatnonzero(is_gone.take(model.faces)), self.patterns.max() + 1
        patterns = np.full(len(triangles), whole)
        patterns[np.searchsorted(triangles, self.triangles)] = self.patterns
        points, owners = np.vstack([self.points, np.eye(3)[:, 1:]]), np.append(self.owners, [whole] * 3)
        pieces = np.vstack([self.pieces, len(self.points) + indices(3)])

        def copies(labels: Ints) -> tuple[Ints, Ints]:
            """For each triangle, all the items that have its pattern: the triangle's number, and the item."""
            starts = offsets(np.bincount(labels, minlength=whole + 1))
            holders, places = ragged(starts.take(patterns), np.diff(starts).take(patterns))
            return holders, np.argsort(labels, kind="stable").take(places)

        holders, point = copies(owners)
        corners = mesh.positions.astype(float)[mesh.corner_verts[model.corners[triangles[holders]]]]
        places = corners[:, 0] + np.einsum("nk,nkd->nd", points[point], corners[:, 1:] - corners[:, :1])
        piece_holders, piece = copies(owners[pieces[:, 0]])
        keys, pieces = holders * len(points) + point, pieces[piece]
        verts = np.searchsorted(keys, piece_holders[:, None] * len(points) + pieces).astype(np.int32)
        sources, starts = triangles.take(piece_holders), 3 * indices(len(verts) + 1)
        edges, corner_edges = find_edges(starts, verts.ravel(), np.zeros((0, 2), np.int32))
        # A side that lies along an old edge keeps its marks.
        ends = on_sides(points)[pieces]
        at, corner, side = np.nonzero(ends & np.roll(ends, -1, axis=1))
        old_edges = np.full(len(edges), -1)
        old_edges[corner_edges[3 * at + corner]] = model.triangle_edges[1][sources[at], side]
        old_edges[old_edges >= len(mesh.edges)] = -1

        marks = {name: layer for name, layer in mesh.attributes.items() if layer.domain in ("EDGE", "FACE")}
        bare = replace(mesh, attributes=marks)
        rest = replace(model, mesh=bare).without_faces(is_gone)
        cut = Mesh(places.astype(np.float32), starts, verts.ravel(), edges, corner_edges)
        cut = transfer_layers(bare, cut, {"EDGE": old_edges, "FACE": model.faces.take(sources)})
        new_corners = rest.mesh.count("CORNER") + indices(verts.size).reshape(-1, 3)
        joined = replace(model, mesh=_joined(rest.mesh, cut), corners=np.vstack([rest.corners, new_corners]))
        return joined, np.append(np.flatnonzero(~is_gone.take(model.faces)), sources)


def _joined(a: Mesh, b: Mesh) -> Mesh:
    """With the attributes of the second, which the first must have too."""
    return Mesh(
        np.concatenate([a.positions, b.positions]),
        np.append(a.face_offsets[:-1], a.count("CORNER") + b.face_offsets),
        np.append(a.corner_verts, len(a.positions) + b.corner_verts),
        np.concatenate([a.edges, len(a.positions) + b.edges]),
        np.append(a.corner_edges, len(a.edges) + b.corner_edges),
        {
            name: layer.with_values(np.concatenate([a.attributes[name].values, layer.values]))
            for name, layer in b.attributes.items()
        },
    )
