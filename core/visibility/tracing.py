"""A view's lines where they are in the scene, for rendering with it."""

from collections.abc import Sequence

import numpy as np

from ..jobs import Job, portion
from ..limits import DEFAULT_LIMIT
from ..scene.twins import single_sided
from ..scene.view import View
from ..settings.visibility import LineSettings
from ..shading.paints import Paint
from .cut_outs import cut_out_job
from .features import find_features
from .roberts import visibility_job
from .strokes import DASH, GAP, Paths, chained, dashed, simplified, without_overlaps

_SAME = 0.02
_TOLERANCE = 0.1
_ALPHA_SPACING = 1.5
"""All in pixels."""


def scene_lines_job(
    view: View,
    settings: LineSettings,
    width: float,
    paints: Sequence[Paint] = (Paint(),),
    limit: float = DEFAULT_LIMIT,
) -> Job[list[Paths]]:
    """The visible and hidden paths, as (points, 4): x, y, z and a radius that looks `width` pixels wide.

    The dashes are brought forward to a plane before all the rest, or no render would show them.
    """
    view = View(single_sided(view.scenery, settings.merge_parts), view.camera, tuple(view.size))
    if settings.cut_outs:
        cut, _ = yield from portion(
            cut_out_job(view, paints, _ALPHA_SPACING, limit, settings.hidden_lines), 0, 0.1
        )
        view = View(cut, view.camera, tuple(view.size))
    segments = yield from portion(visibility_job(view, find_features(view.scenery, settings)), 0.1, 1)
    visible, hidden = without_overlaps(*segments, _SAME, keeps_nearer=True)
    if not len(visible):
        return []
    points = view.in_scene(visible.reshape(-1, 3))
    pixel = float(view.to_clip(points)[:, 3].min()) / view.scale
    ink = simplified(
        chained(points.reshape(-1, 2, 3), max(_SAME * pixel, 2 * view.scenery.owner_epsilons.min())),
        _TOLERANCE * pixel,
    )

    pen = max(width, 1) / 2
    dashes = dashed(simplified(chained(hidden[..., :2], _SAME), _TOLERANCE), DASH * pen, GAP * pen)
    front = min(view.triangles.box[1][:, 2].max(initial=visible[..., 2].max()), _nearest(view))
    dashes = Paths(
        dashes.offsets, view.in_scene(np.column_stack([dashes.points, np.full(len(dashes.points), front)]))
    )
    return [
        Paths(
            paths.offsets,
            np.column_stack([paths.points, factor * width / view.scale * view.to_clip(paths.points)[:, 3]]),
        )
        for paths, factor in ((ink, 1 / 2), (dashes, 1 / 4))
    ]


def _nearest(view: View) -> float:
    """The inverse depth at which a line is still clear of the near clipping plane."""
    depth = 1.5 * view.camera.depth_range[0]
    return -depth if view.camera.is_orthographic else 1 / depth
