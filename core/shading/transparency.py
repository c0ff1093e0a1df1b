"""Seeing through surfaces: cut-outs, blended alpha and glass, for the camera."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Ints, concatenate_columns, ragged, ragged_blocks, rows, run_starts
from ..jobs import Job, portion
from ..scene import View, ZBuffer
from ..scene.raster import barycentric_weights, depth_planes, depth_test_job, spans
from ..vectors import dot
from .expressions import Value, apply, is_constant
from .paints import Paint, constants, on_scenery, one_sided

_FAINTEST = 1 / 500
"""A fragment that gives less than this of a pixel is left out."""


def _coverage(paint: Paint) -> Value:
    """A glow that hides nothing, such as a flame, needs some alpha if it is to show over the background."""
    if is_constant(paint.emission, 0) or is_constant(paint.opacity, 1):
        return paint.opacity
    return apply(
        lambda opacity, glow: np.maximum(opacity, glow.max(axis=1, keepdims=True).clip(0, 1)),
        paint.opacity,
        paint.emission,
    )


def fragments_job(view: View, paints: Sequence[Paint]) -> Job[tuple[Ints, Ints, Floats, Floats, Floats]]:
    """All that shows at each pixel, by an A-buffer (Carpenter 1984) in front of a Z-buffer of what is opaque.

    Returns each fragment's (n,) flat pixel index, (n,) triangle and (n, 3) barycentric weights, then (n,) its
    own alpha and (n,) how much of it those in front let through.
    """
    scenery, screen, (width, height) = view.scenery, view.triangles, view.size.astype(int).tolist()
    if (culls := one_sided(scenery, paints)).any():
        screen = screen.select(np.flatnonzero(~(culls & (view.facing < 0)).take(screen.sources)))
    coverages = list(map(_coverage, paints))
    is_opaque = (constants(coverages)[0][:, 0] == 1).take(scenery.materials.take(screen.sources), mode="clip")
    opaque, clear = (screen.select(np.flatnonzero(is_opaque == kind)) for kind in (True, False))
    nearest = yield from portion(depth_test_job(opaque, width, height), 0, 0.4)
    clip = view.to_clip(scenery.points)
    behind = ZBuffer(view, np.append(opaque.sources, [-1]).astype(np.int32).take(nearest))
    nothing = np.zeros(0, np.intp), np.zeros(0, np.int32), np.zeros((0, 3), np.float32)
    pixels, triangles, weights = concatenate_columns([nothing, *behind.covered()])
    ones = np.ones(len(pixels), np.float32)
    if not len(clear.sources):
        return pixels, triangles, weights, ones, ones

    floor = np.full(width * height, -np.inf)
    floor[pixels] = _at_pixels(
        rows(depth_planes(opaque.corners()), nearest.ravel().take(pixels)), pixels, width
    )
    planes, found = depth_planes(clear.corners()), [(pixels, triangles, weights, ones, floor.take(pixels))]
    for chosen, row, first, counts in spans(clear.points, clear.verts, width, height):
        for part in ragged_blocks(counts):
            lines, here = ragged((row * width + first)[part], counts[part])
            pieces = chosen[part].take(lines)
            nearness = _at_pixels(rows(planes, pieces), here, width)
            nearness += 1e-6 * np.abs(nearness)  # A decal lies in the surface that it is on.
            ahead = np.flatnonzero(nearness > floor.take(here))
            here, nearness, sources = here[ahead], nearness[ahead], clear.sources.take(pieces[ahead])
            within = barycentric_weights(view, clip, here, sources)
            alphas = on_scenery(scenery, coverages, sources, within, 1)[:, 0]
            np.maximum.at(floor, here[alphas >= 1], nearness[alphas >= 1])
            shows = alphas > _FAINTEST
            found.append((here[shows], sources[shows], within[shows], alphas[shows], nearness[shows]))
            yield 0.4 + 0.5 * float(pieces[0] / len(planes))
    pixels, triangles, weights, alphas, nearness = concatenate_columns(found)
    order = np.flatnonzero(nearness >= floor.take(pixels))
    order = order[np.lexsort((-nearness[order], pixels[order]))]
    through = _transmittance(pixels[order], alphas[order])
    order, through = order[through > _FAINTEST], through[through > _FAINTEST]
    return pixels[order], triangles[order], rows(weights, order), alphas[order], through


def _at_pixels(planes: Floats, pixels: Ints, width: int) -> Floats:
    return dot(np.stack(np.divmod(pixels, width)[::-1], axis=1) + 0.5, planes) + planes[:, 2]


def _transmittance(pixels: Ints, alphas: Floats) -> Floats:
    """(n,) what the fragments in front let through, for fragments sorted by pixel and then from the front."""
    losses = np.log(np.maximum(1 - alphas.astype(float), 1e-6))
    before, is_first = np.cumsum(losses) - losses, run_starts(pixels)
    return np.exp(before - before[is_first].take(np.cumsum(is_first) - 1)).astype(np.float32)
