"""Leaving out of a filled drawing what would cover it, though a render sees through it."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Flags, flags, offsets, rows
from ..jobs import finish
from ..scene import Model, Scenery, View
from ..scene.raster import ZBuffer, depth_test_job, rasterise
from ..shading.paints import Paint, constants

_INVISIBLE = 0.95
_PIXELS = 256
_LEAST_SHARE = 0.1
"""Of an instance's pixels. Fewer are the odd crack in a solid, which is better filled than seen through."""


def without_invisible_faces(scenery: Scenery, paints: Sequence[Paint]) -> Scenery:
    """Less those whose material has next to no alpha, such as a collider's, unless that is all of them."""
    is_invisible = constants([paint.transparency for paint in paints])[0][:, 0] > _INVISIBLE
    is_dropped = is_invisible.take(scenery.materials, mode="clip")
    return scenery if is_dropped.all() else _without(scenery, is_dropped)


def without_culled_backs(view: View, is_one_sided: Flags) -> Scenery:
    """The view's scenery, less the backs of each instance whose (triangles,) one-sided faces show theirs.

    An outline's hull does. A solid keeps its back, and so its hidden lines.
    """
    scenery, is_culled = view.scenery, is_one_sided & (view.facing < 0)
    if not is_culled.any():
        return scenery
    width, height = np.ceil(_PIXELS * view.size / view.size.max()).astype(int).tolist()
    small = View(scenery, view.camera, (width, height))
    fronts = small.triangles.select(np.flatnonzero(~rows(is_culled, small.triangles.sources)))
    nearest = np.append(fronts.sources, [-1]).take(finish(depth_test_job(fronts, width, height)))
    whole, culled = rasterise(small), ZBuffer(small, nearest)
    is_shown = whole.triangles >= 0
    is_changed = ~np.isclose(whole.depths(), culled.depths(), rtol=1e-4)[is_shown]  # A twin changes nothing.
    owners = scenery.owners.take(whole.triangles[is_shown])
    shown, changed = (
        np.bincount(each, minlength=len(scenery.names)) for each in (owners, owners[is_changed])
    )
    return _without(scenery, is_culled & (changed > _LEAST_SHARE * shown).take(scenery.owners))


def _without(scenery: Scenery, is_dropped: Flags) -> Scenery:
    """Less the faces of the (triangles,) that are flagged."""
    if not is_dropped.any():
        return scenery
    given = [each for model in scenery.given for each in sorted(model.instances(), key=_is_mirrored)]
    starts = offsets(np.array([len(model.corners) for model in given]))
    parts = zip(given, np.split(is_dropped, starts[1:-1]), strict=True)
    return Scenery([m.without_faces(flags(m.faces[drop], m.mesh.count("FACE"))) for m, drop in parts])


def _is_mirrored(instance: Model) -> bool:
    """A scenery lists those after the others of their model."""
    return bool(np.linalg.det(instance.matrices[0, :3, :3]) < 0)
