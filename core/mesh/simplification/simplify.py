"""Fewer triangles with the same look and motion, by quadric edge collapse (Garland and Heckbert 1997)."""

import heapq
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...jobs import Job, finish, portion
from ...settings.mesh import SimplifySettings
from ...tolerances import AUTOMATIC_TOLERANCE
from ...vectors import extent, transformed
from ..mesh import Mesh
from .collapse import Collapser
from .simplifier import Context, Simplifier
from .strays import stray_vertices

_BOX = 12
"""The triangles of a box, which would be ruined along with a scene that is simplified by one ratio."""
_LEEWAY = 1.02
"""A count that is missed by less than this factor needs no explaining."""
_FIRST_GUESS = 0.3
"""The mean error, as a share of the tolerance, at which few points stray further than the whole of it."""
_CAUTION = 0.9
"""By which that is lowered for each further attempt."""


class Simplified(NamedTuple):
    mesh: Mesh
    shortfall: str = ""
    """What kept it from the count that was asked for, if anything did."""


def simplify_job(mesh: Mesh, settings: SimplifySettings, context: Context) -> Job[Simplified]:
    """`simplify`, as a job."""
    mesh.check_finite()
    count = mesh.triangle_count
    asked = {"RATIO": round(settings.ratio * count), "TRIANGLES": settings.triangles}.get(settings.target, 0)
    target = max(asked, _BOX) if settings.target == "RATIO" else asked
    floor = f"Ratio leaves at least {_BOX} triangles" if min(count, target) > asked + 1 else ""
    if count <= target:
        return Simplified(mesh, floor and f"kept its {count} triangles: {floor}")
    simplifier = Simplifier(mesh, settings, context)
    yield 0.1
    if settings.target == "TOLERANCE":
        return Simplified((yield from portion(_within_tolerance(simplifier, settings.tolerance), 0.1, 1)))

    collapser = simplifier.collapser(target)
    yield from portion(_collapse(collapser, target), 0.2, 0.8)
    result = simplifier.result(collapser)
    if result.triangle_count <= _LEEWAY * asked + 1:
        return Simplified(result)
    reasons = [reason for reason, points in simplifier.locks.items() if points.any()]
    reason = f"it keeps {' and '.join(reasons)}" if reasons else "fewer would close a hole or turn a face over"
    reason = floor if result.triangle_count <= target else reason
    return Simplified(result, f"stopped at {result.triangle_count:,} triangles, not {asked:,}: {reason}")


def simplify(mesh: Mesh, settings: SimplifySettings | None = None) -> Mesh:
    """A triangle mesh of much the same shape, with every layer carried. By default it has a quarter as many.

    Seams, creases and borders stay lines of the result. The error counts in the shape keys too, and with the
    vertex groups bent as bones. No face turns over, and no hole or handle closes, even if that misses the count.
    """
    return finish(simplify_job(mesh, settings or SimplifySettings(), Context())).mesh


def share_budget(parts: Sequence[tuple[Mesh, Context, int]], settings: SimplifySettings) -> Job[list[int]]:
    """How many of `settings.triangles` to give each mesh, so that all are left with about the same error.

    Each part is a mesh, its context, and the number of copies of it. They are collapsed side by side, and every
    round goes to the one that it costs least.
    """
    counts = [mesh.triangle_count for mesh, _, _ in parts]
    surplus = whole = (
        sum(count * part[2] for count, part in zip(counts, parts, strict=True)) - settings.triangles
    )
    queue: list[tuple[float, int, float, Collapser]] = []
    for number, (mesh, context, _) in enumerate(parts if surplus > 0 else ()):
        if counts[number]:
            mesh.check_finite()
            simplifier = Simplifier(mesh, settings, context)
            collapser = simplifier.collapser(
                counts[number] * settings.triangles / (whole + settings.triangles)
            )
            # An error is a squared distance times an area, summed over the poses.
            to_world = (simplifier.unit * context.scale) ** 4 / collapser.quadrics.pose_count
            heapq.heappush(queue, (to_world * collapser.next_level(0), number, to_world, collapser))
        yield 0.3 * number / len(parts)
    while surplus > 0 and queue:
        _, number, to_world, collapser = heapq.heappop(queue)
        copies = parts[number][2]
        if collapser.step(max(counts[number] - math.ceil(surplus / copies), 0)):
            surplus -= copies * (counts[number] - len(collapser.faces))
            counts[number] = len(collapser.faces)
            heapq.heappush(queue, (to_world * collapser.next_level(0), number, to_world, collapser))
        yield 1 - 0.7 * max(surplus, 0) / whole
    return counts


def _collapse(collapser: Collapser, target: int, ceiling: float = np.inf) -> Job[None]:
    start = len(collapser.faces)
    while collapser.step(target, ceiling):
        yield min((start - len(collapser.faces)) / (start - target), 1)


def _within_tolerance(simplifier: Simplifier, tolerance: float) -> Job[Mesh]:
    """A quadric gives only a mean distance. So the result is measured, and made again with its strays pinned."""
    mesh, to_world = simplifier.mesh, simplifier.context.to_world
    tolerance = tolerance or AUTOMATIC_TOLERANCE * extent(transformed(mesh.positions, to_world))
    mean_error = _FIRST_GUESS * tolerance / (simplifier.unit * simplifier.context.scale or 1)
    pinned, done = np.zeros(len(mesh.positions), bool), 0.0
    while mean_error > 0:
        collapser, begun, done = simplifier.collapser(pinned=pinned), done, done + (1 - done) / 4
        yield from portion(_collapse(collapser, 0, mean_error**2), begun, done)
        if not collapser.history:
            break
        result = simplifier.result(collapser)
        if not len(strays := stray_vertices(mesh, result, to_world, tolerance)):
            return result
        mean_error *= _CAUTION if not pinned[strays].all() else _CAUTION**8
        pinned[strays] = True
    return mesh
