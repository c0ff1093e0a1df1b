"""Cutting faces to the outline of their material's alpha, so that a leaf's card is drawn as a leaf."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import (
    Flags,
    Ints,
    flags,
    groups,
    indices,
)
from ..errors import LimitError
from ..jobs import Job, nth, portion
from ..limits import DEFAULT_LIMIT
from ..scene import Model, Scenery, View
from ..shading.expressions import Value
from ..shading.paints import Paint, constants
from .alpha_test import alpha_tested_job, may_show, solid_levels
from .cards import Cards
from .cuts import Cut

_MANY_SAMPLES, _MANY_PIECES = 6_000_000, 200_000
"""Past either of these, outlines are traced half as closely, and only where they can be seen."""
_PIECE_BYTES = 2000
"""What drawing one more triangle of a cut-out takes, with its lines."""
_WORTH_A_COPY, _MOST_COPIES = 60, 500
"""The triangles that tracing an instance alone must spare it, and the most of one size that are."""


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
    cards: "Cards | None"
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
                cards = Cards.of(some, np.flatnonzero(is_traced), holes, levels, view, largest, spacing)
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


def _cuts(parts: list[_Part], room: float) -> Job["list[Cut | None] | None"]:
    """What is left of each part that changes, or None as soon as that adds more triangles than `room`."""
    cuts: list[Cut | None] = []
    for done, part in enumerate(parts):
        cut = Cut.none(part.model) if len(part.dropped) else None
        if part.cards:
            if not (cut := (yield from nth(part.cards.cut(room), done, len(parts)))):
                return None
            room -= cut.added
        cuts.append(cut and cut.without(part.dropped))
    return cuts


def _unmirrored(model: Model) -> list[Model]:
    """The parts that a scenery splits it into, with their triangles wound as they were given."""
    return [replace(part, corners=model.corners) for part in model.by_handedness()]
