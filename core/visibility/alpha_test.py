"""Which parts of a face are there, by its material's alpha, and a Z-buffer that holds only those."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, groups, indices, rows
from ..jobs import Job
from ..scene import Model, Scenery, View, ZBuffer
from ..scene.raster import barycentric_weights, depth_test_job, rasterise_job
from ..shading.expressions import Value
from ..shading.paints import Paint, constants, on_scenery
from ..space.barycentric import spread_weights

_SOLID = 0.4937
"""The share of a material's highest alpha that is solid, so that a tinted pane stays. It is no round
number, or outlines would meet samples."""
_FAINTEST = 0.05
"""A material whose alpha is never above this is no cut-out, but glass."""
_PROBES = 8192


def alphas(model: Model, holes: Sequence[Value], triangles: Ints, weights: Floats) -> Floats:
    """(n,) on (n,) of a model's triangles at (n, 3) weights. `holes` is each material's transparency."""
    scenery = Scenery([replace(model, matrices=np.eye(4)[None], names=[""])])
    return 1 - on_scenery(scenery, holes, triangles, weights, channels=1)[:, 0].clip(0, 1)


def solid_levels(model: Model, holes: Sequence[Value]) -> Floats:
    """(triangles,) the alpha above which each is there, or -1 for one that is never cut."""
    slots, levels = model.mesh.material_indices.take(model.faces), np.full(len(model.corners), -1, np.float32)
    is_varying = constants(holes)[1].take(model.materials.take(slots, mode="clip"), mode="clip")
    varying = np.flatnonzero(is_varying)
    for group in groups(slots.take(varying)):
        probed = varying[group[np.linspace(0, len(group), _PROBES, endpoint=False).astype(np.intp)]]
        if (peak := alphas(model, holes, probed, spread_weights(_PROBES)).max()) > _FAINTEST:
            levels[varying[group]] = _SOLID * peak
    return levels


def alpha_tested_job(view: View, paints: Sequence[Paint]) -> Job[ZBuffer]:
    """The nearest triangle at each pixel that alpha does not cut out there."""
    scenery, holes = view.scenery, [paint.transparency for paint in paints]
    if not constants(holes)[1].any():
        return (yield from rasterise_job(view))
    levels, clip = scenery.gather(lambda model: solid_levels(model, holes)), view.to_clip(scenery.points)
    # With the nearest first, most of a forest fails the depth test before its alpha is looked up.
    screen = view.triangles.select(np.argsort(-view.triangles.box[1][:, 2]))

    def is_there(chosen: Ints, pixels: Ints) -> Flags:
        triangles = screen.sources.take(chosen)
        found = levels.take(triangles) < 0
        cards, pixels = triangles[~found], pixels[~found]
        weights = barycentric_weights(view, clip, pixels, cards)
        found[~found] = 1 - on_scenery(scenery, holes, cards, weights, channels=1)[:, 0] > levels.take(cards)
        return found

    width, height = view.size.astype(int).tolist()
    nearest = yield from depth_test_job(screen, width, height, is_there)
    return ZBuffer(view, np.append(screen.sources, [-1]).astype(np.int32).take(nearest))


def may_show(buffer: ZBuffer) -> Flags:
    """(triangles,) those in view that are not behind all the pixels round them.

    A box is covered by 3 by 3 squares, from a table of the farthest depth in every square of that side.
    """
    view, (low, high) = buffer.view, buffer.view.triangles.box
    depths = np.where(buffer.triangles < 0, np.inf, buffer.depths())
    nearest = -high[:, 2] if view.camera.is_orthographic else 1 / high[:, 2]
    first, last = (ends.clip(0, view.size - 1).astype(np.intp) for ends in (low[:, :2] - 1, high[:, :2] + 1))
    left, shown, side = indices(len(nearest)), [], 1
    while len(left):
        fits = (rows(last, left) - rows(first, left) < 3 * side).all(axis=1)
        due, left = left[fits], left[~fits]
        start = rows(first, due)
        stop = np.maximum(rows(last, due) + 1 - side, start)
        places = [np.minimum(start + step * side, stop).T for step in range(3)]
        farthest = np.max([depths[y, x] for x, _ in places for _, y in places], axis=0)
        shown.append(due[nearest.take(due) <= farthest + 1e-4 * np.abs(farthest)])
        depths[:-side] = np.maximum(depths[:-side], depths[side:])
        depths[:, :-side] = np.maximum(depths[:, :-side], depths[:, side:])
        side *= 2
    return flags(view.triangles.sources.take(np.concatenate([left, *shown])), len(view.scenery.owners))
