"""Cutting a surface into few charts, each of which lies flat when it is seen along an axis of its own."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ..arrays import (
    Flags,
    Floats,
    Ints,
    blocks,
    first_equal,
    flags,
    indices,
    ragged_ranges,
    renumber,
    rows,
    run_starts,
    stable_argsort,
    sum_by,
)
from ..graphs import components
from ..hashing import mix
from ..mesh import Mesh
from ..mesh.seams import find_seams
from ..mesh.triangulation import loop_triangles
from ..scene.raster import spans
from ..space.packing import pack_shelves
from ..vectors import angle, cross, dot, length, unit

_WIDEST = np.radians(60)
"""How far a face may turn from its chart's axis. At this angle it is squeezed to half its width."""
_LEEWAY = np.radians(8)
"""How much farther, to shorten a seam."""
_DIRECTIONS = unit(np.array([way for way in product((-1.0, 0.0, 1.0), repeat=3) if any(way)]))
_ROUNDS = 16
_TURNS = np.linspace(0, np.pi / 2, 18, endpoint=False)
_PROBE = 768
"""About the width, in pixels, of the picture in which overlaps are looked for."""


@dataclass(frozen=True, eq=False)
class Charts:
    """Flattened faces, in the mesh's units. Each chart has its true area, and its box starts at zero."""

    labels: Ints
    """(corners,) the chart of each."""
    places: Floats
    """(corners, 2)"""
    sizes: Floats
    """(charts, 2)"""
    triangles: Ints
    """(triangles, 3) corners."""
    outline: Ints
    """(2, sides) the corners at the ends of the sides that bound the charts."""


def find_charts(mesh: Mesh, opposite: Ints | None = None, widest: float = _WIDEST) -> Charts:
    """Faces that look one way are joined, small charts join their neighbours, and overlaps are cut off.

    `opposite` is the (corners,) corner across each side, or -1 where faces may not be joined.
    """
    points, triangles = rows(mesh.positions, mesh.corner_verts).astype(float), loop_triangles(mesh)
    a, b, c = (rows(points, column) for column in triangles.T)
    faces = mesh.corner_faces
    areas = sum_by(faces.take(triangles[:, 0]), cross(b - a, c - a) / 2, mesh.count("FACE"))
    opposite = find_seams(mesh).opposite_corners(mesh) if opposite is None else opposite
    sides = np.flatnonzero(opposite >= 0)
    ours, theirs = faces.take(sides), faces.take(opposite.take(sides))
    lengths = length(rows(points, mesh.next_corners.take(sides)) - rows(points, sides))

    def split(keys: Ints) -> tuple[Ints, Ints]:
        is_linked = keys.take(ours) == keys.take(theirs)
        return renumber(components(ours[is_linked], theirs[is_linked], len(areas)))

    ways = np.concatenate([(areas[block] @ _DIRECTIONS.T).argmax(axis=1) for block in blocks(len(areas))])
    labels, heads = split(ways)
    labels, axes = _merged(labels, _DIRECTIONS[ways[heads]], areas, ours, theirs, lengths, widest)
    evened = _evened(labels, axes, areas, ours, theirs, lengths, widest)
    labels, heads = split(evened)
    axes = axes[evened[heads]]
    for attempts_left in 3, 2, 1, 0:
        corner_labels = labels.take(faces)
        outline = np.flatnonzero((opposite < 0) | (corner_labels != corner_labels.take(opposite)))
        places, sizes = _flattened(points, corner_labels, axes, outline, labels, areas)
        ends = np.stack([outline, mesh.next_corners.take(outline)])
        charts = Charts(corner_labels, places, sizes, triangles, ends)
        heights = dot(a + b + c, rows(axes, corner_labels.take(triangles[:, 0])))
        if not (attempts_left and (covering := _covering(charts, heights)).any()):
            break
        is_cut = flags(faces.take(triangles[covering, 0]), len(areas))
        # A ramp of many turns is cut face by face in the end.
        cuts = is_cut * (1 + indices(len(areas)).astype(np.int64) * (attempts_left == 1))
        before, (labels, heads) = labels, split(labels + cuts * len(axes))
        axes = axes[before[heads]]
    return charts


def _merged(
    labels: Ints, axes: Floats, areas: Floats, ours: Ints, theirs: Ints, lengths: Floats, widest: float
) -> tuple[Ints, Floats]:
    """The (faces,) labels and (charts, 3) axes, once charts have joined the larger ones that can hold them.

    `areas` is (faces, 3) vectors. The (links,) pairs of faces share sides of these lengths.
    """
    normals, sizes = unit(areas), length(areas)
    for round_number in range(_ROUNDS):
        count, means = len(axes), unit(sum_by(labels, areas, len(axes)))
        old, new = (_spreads(labels, each, normals, sizes > 0) for each in (axes, means))
        is_centred = (new <= np.maximum(old, widest)) & means.any(axis=1)
        axes, spreads = np.where(is_centred[:, None], means, axes), np.where(is_centred, new, old)
        ranks = np.argsort(np.argsort(totals := sum_by(labels, sizes, count), kind="stable"))
        is_border = labels.take(ours) != labels.take(theirs)
        ours, theirs, lengths = ours[is_border], theirs[is_border], lengths[is_border]
        small, large = labels.take(ours), labels.take(theirs)
        tilts = angle(rows(axes, small), rows(axes, large))
        fits = (tilts + spreads.take(small) <= widest) | (totals.take(small) == 0)
        links = np.flatnonzero(fits & (ranks.take(small) < ranks.take(large)))
        if not len(links):
            break
        pairs, firsts = renumber(first_equal(small[links].astype(np.int64) * count + large[links]))
        gains, links = sum_by(pairs, lengths[links], len(firsts)), links[firsts]
        links = links[np.argsort(gains * (2 - tilts[links]), kind="stable")]
        targets = indices(count)
        targets[small[links]] = large[links]  # The last, which is the best, stays.

        # No chart may join one that moves too, so a random half of those that could move stay put.
        stays = (targets == indices(count)) | _coin(indices(count) + round_number * count)
        is_free = ~flags(targets[targets != indices(count)], count)
        stays &= ~is_free
        numbers, heads = renumber(np.where(~stays & stays.take(targets), targets, indices(count)))
        labels, axes = numbers.take(labels), axes[heads]
    return labels, axes


def _evened(
    labels: Ints, axes: Floats, areas: Floats, ours: Ints, theirs: Ints, lengths: Floats, widest: float
) -> Ints:
    """As for `_merged`: the labels, once faces have changed charts wherever that shortens the seams."""
    labels, normals, count = labels.copy(), unit(areas), len(labels)
    for round_number in range(_ROUNDS):
        is_border = labels.take(ours) != labels.take(theirs)
        inner = sum_by(ours, lengths * ~is_border, count)
        faces, others = ours[is_border], labels.take(theirs[is_border])
        pairs, firsts = renumber(first_equal(faces.astype(np.int64) * len(axes) + others))
        gains = sum_by(pairs, lengths[is_border], len(firsts)) - inner.take(faces[firsts])
        faces, others = faces[firsts], others[firsts]
        fits = dot(rows(normals, faces), rows(axes, others)) > np.cos(widest + _LEEWAY)
        moves = np.flatnonzero(fits & (gains > 0) & _coin(faces + round_number * count))
        moves = moves[np.argsort(gains[moves], kind="stable")]
        labels[faces[moves]] = others[moves]
    return labels


def _coin(keys: Ints) -> Flags:
    return mix(keys) >> np.uint64(63) > 0


def _spreads(labels: Ints, axes: Floats, normals: Floats, counts: Flags) -> Floats:
    """(charts,) the widest angle between each one's axis and the normal of a face that counts."""
    order = stable_argsort(labels)
    angles = angle(rows(axes, labels), normals) * counts
    return np.maximum.reduceat(angles.take(order), np.flatnonzero(run_starts(labels.take(order))))


def _flattened(
    points: Floats, labels: Ints, axes: Floats, outline: Ints, face_labels: Ints, areas: Floats
) -> tuple[Floats, Floats]:
    """The (corners, 2) places, with each chart turned to have a small box, and the (charts, 2) boxes."""
    across = unit(cross(np.eye(3)[np.abs(axes).argmin(axis=1)], axes))
    flat = dot(points, rows(across, labels)) + 1j * dot(points, rows(cross(axes, across), labels))
    true, seen = (
        sum_by(face_labels, length(areas), len(axes)),
        dot(sum_by(face_labels, areas, len(axes)), axes),
    )
    flat *= np.sqrt(np.divide(true, seen, out=np.ones(len(axes)), where=seen > 0)).take(labels)

    def bounds(corners: Ints, factors: Floats) -> tuple[Floats, Floats]:
        turned, starts = flat.take(corners) * factors, np.flatnonzero(run_starts(labels.take(corners)))
        pairs = np.stack([turned.real, turned.imag], axis=1)
        return np.minimum.reduceat(pairs, starts), np.maximum.reduceat(pairs, starts)

    everything = stable_argsort(labels)
    rim = everything[flags(outline, len(labels)).take(everything) | run_starts(labels.take(everything))]
    boxes = [np.subtract(*bounds(rim, np.exp(1j * turn))).prod(axis=1) for turn in _TURNS]
    flat *= np.exp(1j * _TURNS[np.argmin(boxes, axis=0)]).take(labels)
    lows, highs = bounds(everything, np.ones(1))
    return np.stack([flat.real, flat.imag], axis=1) - rows(lows, labels), highs - lows


def _covering(charts: Charts, heights: Floats) -> Flags:
    """(triangles,) whether each lies over another of its chart, given their (triangles,) heights."""
    scale = _PROBE / (np.sqrt(charts.sizes.prod(axis=1).sum() + charts.sizes.max() ** 2) or 1)
    sizes = charts.sizes * scale + 1e-3
    origins = pack_shelves(sizes, _PROBE, overhang=True)
    columns, lines = np.ceil((origins + sizes).max(axis=0)).astype(int).tolist()
    order = np.argsort(-heights, kind="stable")
    places = charts.places * scale + rows(origins, charts.labels)
    found = [
        (ragged_ranges(line * columns + first, count), np.repeat(order.take(chosen), count))
        for chosen, line, first, count in spans(places, rows(charts.triangles, order), columns, lines)
    ]
    lowest, is_covering = np.zeros(columns * lines, np.int32), np.zeros(len(heights), bool)
    for pixels, triangles in found:
        lowest[pixels] = triangles
    for pixels, triangles in found:
        is_covering[triangles[lowest.take(pixels) != triangles]] = True
    return is_covering
