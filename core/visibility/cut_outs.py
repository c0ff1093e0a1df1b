"""Cutting faces to the outline of their material's alpha, so that a leaf's card is drawn as a leaf.

Triangles that are painted alike, as a tree's cards are, share one pattern, which is traced once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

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
    max_by,
    offsets,
    ragged,
    renumber,
    rows,
)
from ..hashing import mix
from ..jobs import Job, nth
from ..mesh import Mesh
from ..mesh.edges import find_edges
from ..mesh.transfer import transfer_layers
from ..scene import Model, Scenery, View
from ..shading.expressions import Value
from ..shading.paints import Paint, constants, on_scenery
from ..vectors import length, transformed
from .contours import filled, lattice, on_sides, outlines

_MOST_SAMPLES = 6_000_000
_MOST_PIECES = 200_000
"""How many triangles cutting may add to a drawing. Past either bound, outlines get coarser."""
_FEWEST_STEPS, _MOST_STEPS = 4, 1024
_PROBE_STEPS = 5
_DENSE = 50_000
"""In a model with more such triangles than this, a small one is sampled only at its corners."""
_SOLID = 0.4937
"""The share of a material's highest alpha that is solid, so that a tinted pane stays. It is no round
number, or outlines would meet samples."""
_FAINTEST = 0.05
"""A material whose alpha is never above this is no cut-out, but glass."""
_MOST_PAIRS = 1_000_000
"""About how many pairs of an edge and a vertex that is level with it may be held at once."""
_TOLERANCE = 0.8
"""In steps of a lattice."""


def cut_out_job(view: View, paints: Sequence[Paint], spacing: float) -> Job[tuple[Scenery, Ints]]:
    """The view's scenery less what alpha cuts out, and the (triangles,) old triangle that each lies in.

    Alpha is sampled about `spacing` apart, in screen units.
    """
    scenery, holes = view.scenery, [paint.transparency for paint in paints]
    is_varying = constants(holes)[1]
    if not is_varying.any():
        return scenery, indices(len(scenery.owners))
    models = [each for model in scenery.given for each in _unmirrored(model)]
    starts = offsets(np.array([len(model.corners) * len(model.matrices) for model in models]))
    is_chosen = is_varying.take(scenery.materials, mode="clip") & flags(view.triangles.sources, starts[-1])
    cards = {
        number: _Cards.of(
            model, np.count_nonzero(chosen.reshape(len(model.matrices), -1), axis=0) > 0, holes, view, spacing
        )
        for number, (model, chosen) in enumerate(zip(models, np.split(is_chosen, starts[1:-1]), strict=True))
        if chosen.any()
    }
    scale = 1.0
    while scale > 1e-6 and sum(each.samples(scale) for each in cards.values()) > _MOST_SAMPLES:
        scale /= 2
    while True:
        cuts = {}
        for done, (number, each) in enumerate(cards.items()):
            if cut := (yield from nth(each.cut(scale), done, len(cards))):
                cuts[number] = cut
        if len(cuts) == len(cards) and sum(cut.added for cut in cuts.values()) <= _MOST_PIECES:
            break
        scale /= 2
    sources = []
    for number, model in enumerate(list(models)):
        own = indices(len(model.corners))
        if number in cuts:
            models[number], own = cuts[number].applied()
        sources.append(
            (starts[number] + len(model.corners) * indices(len(model.matrices))[:, None] + own).ravel()
        )
    return Scenery(models), np.concatenate(sources)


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
    sizes: Floats
    """(n, 3) the length of each side, in samples."""
    likes: Ints
    """(n,) numbers that are equal where the triangles are painted alike."""

    @classmethod
    def of(cls, model: Model, chosen: Flags, holes: Sequence[Value], view: View, spacing: float) -> "_Cards":
        """The (triangles,) chosen ones, at the size of the instance that is drawn largest."""
        triangles, mesh, camera = np.flatnonzero(chosen), model.mesh, view.camera
        middles = model.matrices[:, :3, :3] @ mesh.positions.mean(axis=0) + model.matrices[:, :3, 3]
        largest = (
            np.linalg.norm(model.matrices[:, :3, :3], axis=(1, 2)) * camera.pixels_per_unit(middles)
        ).argmax()
        corners = rows(model.corners, triangles)
        points = transformed(mesh.positions.astype(float), model.matrices[largest])
        a, b = (
            rows(points, mesh.corner_verts.take(ends.ravel())) for ends in (corners, corners[:, [1, 2, 0]])
        )
        sizes = length(b - a) * camera.pixels_per_unit((a + b) / 2) * view.size[0] / camera.width / spacing
        cards = cls(model, holes, triangles, sizes.reshape(-1, 3), indices(0))
        columns = [
            cards.opacities(indices(len(triangles)), 1 if len(triangles) > _DENSE else _PROBE_STEPS).round(3)
        ]
        columns += [
            rows(layer.values, mesh.elements_at(corners, layer.domain)).reshape(len(corners), -1)
            for layer in mesh.attributes.values()
            if layer.kind == "FLOAT2"
        ]
        keys = mix(cards.slots, *np.hstack(columns).astype(np.float32).view(np.uint32).T)
        return replace(cards, likes=first_equal(keys))

    @property
    def slots(self) -> Ints:
        """(n,) the material slot of each."""
        return self.model.mesh.material_indices.take(self.model.faces.take(self.triangles))

    def opacities(self, chosen: Ints, steps: int) -> Floats:
        """(chosen, points) the alpha of some of them, on a lattice."""
        points, scenery = (
            lattice(steps)[0],
            Scenery([replace(self.model, matrices=np.eye(4)[None], names=[""])]),
        )
        weights = np.column_stack([1 - points.sum(axis=1), points]).astype(np.float32)
        triangles = np.repeat(self.triangles.take(chosen), len(points))
        found = on_scenery(scenery, self.holes, triangles, np.tile(weights, (len(chosen), 1)), channels=1)
        return 1 - found.reshape(len(chosen), len(points)).clip(0, 1)

    def _patterns(self, scale: float) -> tuple[Ints, Ints, Ints]:
        """The (n,) pattern of each, a triangle that has each pattern, and its (patterns, 3) steps a side."""
        steps = 2 ** np.ceil(np.log2((scale * self.sizes).clip(1, _MOST_STEPS))).astype(np.int64)
        numbers, heads = renumber(first_equal(mix(self.likes, *steps.T)))
        return numbers, heads, rows(steps, heads)

    def samples(self, scale: float) -> float:
        """About how many `cut` would take."""
        return float((self._patterns(scale)[2].max(axis=1) ** 2).sum()) / 2

    def cut(self, scale: float) -> Job["_Cut | None"]:
        """With this share of the samples that are wanted along each side. None if that is too intricate."""
        numbers, heads, sides = self._patterns(scale)
        finest, sampled = np.maximum(sides.max(axis=1), 1 if len(heads) > _DENSE else _FEWEST_STEPS), []
        for group in groups(finest):
            steps = int(finest[group[0]])
            for block in blocks(len(group), steps**2 // 8):
                sampled.append((group[block], steps, self.opacities(heads[group[block]], steps)))
                yield 0.0

        peaks, slots = np.zeros(len(heads), np.float32), self.slots.take(heads)
        for chosen, _, values in sampled:
            peaks[chosen] = values.max(axis=1)
        peaks = max_by(slots, peaks, slots.max() + 1).take(slots)
        levels = np.where(peaks > _FAINTEST, _SOLID * peaks, -1)
        is_whole, count = np.zeros(len(heads), bool), 0
        parts = [(np.zeros((0, 2)), indices(0), np.zeros((0, 3), np.intp))]
        for chosen, steps, values in sampled:
            values -= levels[chosen, None]
            values += np.copysign(1e-3, values)  # No outline may pass through a sample.
            is_small = sides[chosen].max(axis=1) < _FEWEST_STEPS
            _match_neighbours(values, steps, np.where(is_small[:, None], steps, sides[chosen]))
            has_solid = (values > 0).any(axis=1)
            is_whole[chosen] = (values > 0).all(axis=1) | (is_small & has_solid)
            if (is_mixed := has_solid & ~is_whole[chosen]).any():
                crossings = np.count_nonzero(np.diff(values[is_mixed] > 0), axis=1)
                if (crossings.astype(float) ** 2).sum() / steps > _MOST_PAIRS:
                    return None
                points, owners, pieces = filled(*outlines(values[is_mixed], steps), _TOLERANCE / steps)
                parts.append((points, chosen[is_mixed].take(owners), count + pieces))
                count += len(points)
            yield 0.5
        is_cut = ~is_whole.take(numbers)
        return _Cut(self.model, self.triangles[is_cut], numbers[is_cut], *concatenate_columns(parts))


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
