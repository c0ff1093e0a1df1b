"""Fewer triangles with the same look and motion, by quadric edge collapse (Garland and Heckbert 1997)."""

import heapq
import itertools
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...jobs import Job, finish, portion
from ...settings.mesh import SimplifySettings
from ...tolerances import AUTOMATIC_TOLERANCE
from ...vectors import extent, transformed
from ..mesh import Mesh
from ..normals import MeshGeometry
from .collapse import Collapser
from .simplifier import Context, Simplifier, set_up_key
from .strays import Ruler

BOX = 12
"""The triangles of a box, which would be ruined along with a scene that is simplified by one ratio."""
_LEEWAY = 1.02
"""A count that is missed by less than this factor needs no explaining."""
_RETREAT = 0.25
"""The share by which it stays above the fewest triangles possible, when asked for far fewer."""
_FIRST_GUESS = 0.55
"""The mean error, as a share of the tolerance, at which few points stray further than the whole of it."""
_CAUTION = 2.0
"""By which costs rise round a stray, and by more with each attempt."""
_PATIENCE = 8
"""The attempts after which they rise everywhere, so that in the end nothing moves."""


class Simplified(NamedTuple):
    mesh: Mesh
    warnings: Sequence[str] = ()
    """What it could not do as asked, each to follow the mesh's name."""
    is_floored: bool = False
    """Whether a ratio asked for fewer triangles than a box has."""


def simplify_job(mesh: Mesh, settings: SimplifySettings, context: Context) -> Job[Simplified]:
    """`simplify`, as a job."""
    mesh.check_finite()
    ready = context.unclaimed.pop(set_up_key(mesh, settings), None) if context.unclaimed else None
    count = mesh.triangle_count
    asked = {"RATIO": round(settings.ratio * count), "TRIANGLES": settings.triangles}.get(settings.target, 0)
    target = max(asked, BOX) if settings.target == "RATIO" else asked
    is_floored = min(count, target) > asked + 1
    if count <= target:
        return Simplified(mesh, (), is_floored)
    simplifier = ready or Simplifier(mesh, settings, context)
    yield 0.1
    if settings.target == "TOLERANCE":
        result = yield from portion(_within_tolerance(simplifier, settings.tolerance), 0.1, 1)
        return Simplified(result, simplifier.warnings(np.inf))

    collapser = simplifier.collapser(target)
    yield from portion(_collapse(collapser, target), 0.2, 0.8)
    if (fewest := len(collapser.faces)) > _LEEWAY * target + 1:
        # The last collapses have ruined the shape for a count that is out of reach, so stop before them.
        collapser = simplifier.collapser(target)
        yield from portion(
            _collapse(collapser, fewest + min(fewest - target, int(_RETREAT * fewest))), 0.8, 0.9
        )
    result, warnings = simplifier.result(collapser), simplifier.warnings(target)
    if result.triangle_count > _LEEWAY * target + 1:
        locks = [name for name, points in simplifier.locks.items() if points.any()]
        reason = f"it keeps {' and '.join(locks)}" if locks else "its holes and thin parts need most of them"
        warnings.insert(0, f"stopped at {result.triangle_count:,} triangles, not {asked:,}: {reason}")
    return Simplified(result, warnings, is_floored)


def simplify(mesh: Mesh, settings: SimplifySettings | None = None) -> Mesh:
    """A triangle mesh of much the same shape, with every layer carried. By default it has a quarter as many.

    Seams, creases and borders stay lines of the result. The error counts in the shape keys too, and with the
    vertex groups bent as bones. No face flips and no hole or handle closes, even if that misses the count.
    """
    return finish(simplify_job(mesh, settings or SimplifySettings(), Context())).mesh


def share_budget(parts: Sequence[tuple[Mesh, Context, int]], settings: SimplifySettings) -> Job[list[int]]:
    """How many of `settings.triangles` to give each mesh, so that all are left with about the same error.

    Each part is a mesh, its context, and the number of copies of it. They are collapsed side by side, and
    every round goes to the one that it costs least. Those rounds aim at no count, which leaves a worse mesh
    than `simplify_job` makes for the share. So they are thrown away, and it takes over only their set-up.
    """
    # Parts of one count and area, such as a left and a right arm, go as copies of the first.
    keys = [(mesh.triangle_count, f"{_area(mesh) * context.scale**2:.4g}") for mesh, context, _ in parts]
    firsts, copies = dict(reversed([*zip(keys, parts, strict=True)])), Counter[Any]()
    for key, part in zip(keys, parts, strict=True):
        copies[key] += part[2]
    counts = {key: key[0] for key in keys}
    total = sum(counts[key] * copies[key] for key in counts)
    surplus = total - settings.triangles
    queue: list[tuple[float, Any, float, Collapser]] = []
    for number, (key, (mesh, context, _)) in enumerate(firsts.items() if surplus > 0 else ()):
        if counts[key]:
            simplifier = context.unclaimed[set_up_key(mesh, settings)] = Simplifier(mesh, settings, context)
            collapser = simplifier.collapser(counts[key] * settings.triangles / total)
            # An error is a squared distance times an area, summed over the poses.
            to_world = (simplifier.unit * context.scale) ** 4 / collapser.quadrics.pose_count
            heapq.heappush(queue, (to_world * collapser.next_level(0), key, to_world, collapser))
        yield 0.3 * number / len(firsts)
    while surplus > 0 and queue:
        _, key, to_world, collapser = heapq.heappop(queue)
        if collapser.step(max(counts[key] - math.ceil(surplus / copies[key]), 0)):
            surplus -= copies[key] * (counts[key] - len(collapser.faces))
            counts[key] = len(collapser.faces)
            heapq.heappush(queue, (to_world * collapser.next_level(0), key, to_world, collapser))
        yield 1 - 0.7 * max(surplus, 0) / (total - settings.triangles)
    return [counts[key] for key in keys]


def _area(mesh: Mesh) -> float:
    mesh.check_finite()
    return float(MeshGeometry(mesh, mesh.positions).areas.sum())


def _collapse(collapser: Collapser, target: int, ceiling: float = np.inf) -> Job[None]:
    start = len(collapser.faces)
    while collapser.step(target, ceiling):
        yield min((start - len(collapser.faces)) / (start - target), 1)


def _within_tolerance(simplifier: Simplifier, tolerance: float) -> Job[Mesh]:
    """A quadric gives only a mean distance, so a result is measured, and made finer where it strays."""
    mesh, to_world = simplifier.mesh, simplifier.context.to_world
    tolerance = tolerance or AUTOMATIC_TOLERANCE * extent(transformed(mesh.positions, to_world))
    mean_error = _FIRST_GUESS * tolerance / (simplifier.unit * simplifier.context.scale or 1)
    handicaps, ruler, done = np.ones(simplifier.point_count, np.float32), Ruler(mesh, to_world), 0.0
    for attempt in itertools.count():
        collapser = simplifier.collapser(handicaps=handicaps.copy())
        begun, done = done, done + (1 - done) / 4
        yield from portion(_collapse(collapser, 0, mean_error**2), begun, done)
        if len(collapser.faces) == mesh.triangle_count:
            break
        result = simplifier.result(collapser)
        if not len(strays := ruler.strays(result, tolerance)):
            return result
        handicaps[simplifier.around(collapser, strays)] *= _CAUTION * 2 ** min(attempt, _PATIENCE)
        handicaps *= _CAUTION**2 if attempt >= _PATIENCE else 1
    return mesh
