"""Making UVs: at once, from the sides of a box on shelves, or with care, for an atlas that wastes little."""

from dataclasses import replace
from itertools import product

import numpy as np

from ..arrays import Flags, Floats, Ints, indices, max_by, ragged, ragged_ranges, renumber, rows, sum_by
from ..graphs import components
from ..jobs import Job, portion
from ..mesh import Mesh
from ..mesh.normals import MeshGeometry
from ..scene.raster import spans
from ..space.mask_packing import pack_masks_job
from ..space.packing import pack_shelves
from ..vectors import length, scaled, unit
from .charts import Charts, find_charts
from .projection import box_sides, project_to_box_sides

_STEEPEST = 0.35
"""The cosine beyond which a face would be too squeezed in its neighbours' chart."""
_CELLS = 400
"""About the side of the grid on which charts are fitted together."""
_MOST_FITTED = 800
"""Of charts, and of bundles of all the smaller ones."""
_BUNDLE = 24
"""The fewest charts in one."""


def unwrap(mesh: Mesh, gap: float = 0.004) -> Floats:
    """(corners, 2) within 0 to 1, with about this gap between charts, or less if they are very many."""
    shape = MeshGeometry(mesh, mesh.positions)
    smoothed_normals = mesh.over_faces(
        np.add,
        rows(unit(sum_by(mesh.corner_verts, shape.flat_normals, len(mesh.positions))), mesh.corner_verts),
    )
    sides, own = box_sides(unit(smoothed_normals)), box_sides(shape.face_normals)
    sides = np.where(
        shape.face_normals[indices(len(sides)), sides // 2] * (2 * (sides % 2) - 1) > _STEEPEST, sides, own
    )
    ours, theirs = mesh.corner_faces, mesh.corner_faces.take(mesh.opposite_corners)
    linked = (mesh.opposite_corners >= 0) & (sides.take(ours) == sides.take(theirs))
    charts, heads = renumber(components(ours[linked], theirs[linked], len(sides)))
    charts, flat = (
        charts.take(ours),
        project_to_box_sides(shape.corner_points, sides.take(ours)).astype(float),
    )
    flat = flat.max() - flat
    flat = np.stack([max_by(charts, axis, len(heads)).take(charts) - axis for axis in flat.T], axis=1)
    sizes = np.stack([max_by(charts, axis, len(heads)) for axis in flat.T], axis=1)
    return _on_shelves(flat, charts, sizes, _margin(sizes, gap))


def unwrap_tightly_job(mesh: Mesh, gap: float) -> Job[Floats]:
    """As `unwrap`, but with one texel density all over, and with charts that fit into each other."""
    charts = find_charts(mesh)
    yield 0.2
    margin = _margin(charts.sizes, gap)
    return (
        yield from portion(
            pack_charts_job(charts, min(gap * _span(charts), margin or np.inf), margin), 0.2, 1
        )
    )


def _span(charts: Charts) -> float:
    """About the side of a square that would hold them."""
    return float(max(np.sqrt(1.3 * charts.sizes.prod(axis=1).sum()), charts.sizes.max()))


def pack_charts_job(charts: Charts, margin: float, shelf_margin: float) -> Job[Floats]:
    """(corners, 2) UVs: with the charts fitted into each other or on shelves, whichever makes them larger.

    The margins are the least space between charts in each case, in the charts' units.
    """
    is_tall = charts.sizes[:, 1] > charts.sizes[:, 0]
    sizes = np.where(is_tall[:, None], charts.sizes[:, ::-1], charts.sizes)
    charts = replace(charts, places=_turned(charts.places, charts, charts.sizes, is_tall), sizes=sizes)
    shelved, span = _on_shelves(charts.places, charts.labels, sizes, shelf_margin), _span(charts)
    if not span:
        return shelved
    charts = _bundled(charts, margin)
    scale = _CELLS / max(span, np.sqrt((charts.sizes + margin).prod(axis=1).sum()))
    places, boxes = (charts.places + margin / 2) * scale, ((charts.sizes + margin) * scale).astype(int) + 1
    masks = _masks(charts, places, boxes, margin * scale / 2)
    corners, turns, side = yield from pack_masks_job(masks)
    fitted = ((_turned(places, charts, boxes, turns) + rows(corners, charts.labels)) / side).astype(
        np.float32
    )
    return max(shelved, fitted, key=lambda uvs: length(np.subtract(*uvs[charts.outline])).sum())


def _bundled(charts: Charts, margin: float) -> Charts:
    """With the smallest charts on shelves, a few dozen at a time, each lot of which counts as one chart."""
    order = np.argsort(-charts.sizes.sum(axis=1), kind="stable")
    large, small = order[:_MOST_FITTED], order[_MOST_FITTED:]
    small = small[np.argsort(-charts.sizes[small, 1], kind="stable")]
    labels, origins, sizes = (
        np.empty(len(order), np.int32),
        np.zeros_like(charts.sizes),
        [*charts.sizes[large]],
    )
    labels[large] = indices(len(large))
    for members in np.array_split(small, min(len(small) // _BUNDLE + 1, _MOST_FITTED)) if len(small) else ():
        boxes = charts.sizes[members] + margin
        origins[members] = pack_shelves(boxes, np.sqrt(boxes.prod(axis=1).sum()), overhang=True)
        labels[members] = len(sizes)
        sizes.append((origins[members] + charts.sizes[members]).max(axis=0))
    places = charts.places + rows(origins, charts.labels)
    return replace(charts, labels=labels.take(charts.labels), places=places, sizes=np.array(sizes))


def _turned(places: Floats, charts: Charts, boxes: Floats, turns: Ints) -> Floats:
    """(corners, 2) places within (charts, 2) boxes, after the (charts,) quarter turns of `np.rot90`."""
    (x, y), (width, height) = places.T, rows(boxes, charts.labels).T
    ways = np.stack([x, y, width - x, height - y])
    turns = turns.astype(int).take(charts.labels)
    return np.take_along_axis(ways, np.stack([turns, (turns + 1) % 4]), axis=0).T


def _masks(charts: Charts, places: Floats, boxes: Ints, margin: float) -> list[Flags]:
    """For each chart, the (rows, columns) cells that it comes within the margin of."""
    origins = pack_shelves(boxes, _CELLS, overhang=True)
    columns, lines = (origins + boxes).max(axis=0).tolist()
    cells, places = np.zeros((lines, columns), bool), places + rows(origins, charts.labels)
    for _, line, first, count in spans(places, charts.triangles, columns, lines):
        cells.ravel()[ragged_ranges(line * columns + first, count)] = True
    starts, stops = places[charts.outline]
    counts = (3 * length(stops - starts)).astype(int) + 1
    sides, steps = ragged(0 * counts, counts)
    rim = rows(starts, sides) + scaled(rows(stops - starts, sides), steps / counts.take(sides))
    shifts = np.linspace(-margin, margin, int(2 * margin) + 2) * 0.999
    for shift in product(shifts, repeat=2):
        x, y = (rim + shift).astype(int).T
        cells[y, x] = True
    return [
        cells[y : y + height, x : x + width] for (x, y), (width, height) in zip(origins, boxes, strict=True)
    ]


def _on_shelves(places: Floats, labels: Ints, sizes: Floats, margin: float) -> Floats:
    """(corners, 2) UVs, from places within the (charts, 2) boxes that (corners,) labels choose."""
    margin = margin or 1
    corners, span = _packed_square(sizes + margin)
    return ((places + rows(corners, labels) + margin / 2) / span).astype(np.float32)


def _margin(sizes: Floats, gap: float) -> float:
    """The space between (charts, 2) rectangles. It narrows, to a third, rather than outweigh them."""
    count, sides, area = len(sizes), float(sizes.sum()), float(sizes.prod(axis=1).sum())
    as_large_as_the_charts = (np.sqrt(sides**2 + 4 * count * area) - sides) / (2 * count)
    wanted = gap * np.sqrt(2 * area)
    return float(np.clip(as_large_as_the_charts, wanted / 3, wanted))


def _packed_square(sizes: Floats) -> tuple[Floats, float]:
    """The (charts, 2) corners and the side of the smallest square that a range of shelf widths gives."""
    widths = np.linspace(0.5, 1.5, 21) * np.sqrt(sizes.prod(axis=1).sum())
    layouts = (pack_shelves(sizes, width, overhang=True) for width in widths)
    return min(((corners, float((corners + sizes).max())) for corners in layouts), key=lambda found: found[1])
