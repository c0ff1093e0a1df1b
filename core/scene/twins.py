"""Twin faces: copies in the same place, such as the reversed ones that make a surface two-sided."""

import numpy as np

from ..arrays import Flags, Ints, first_equal, flags, indices, rows
from ..graphs import components
from ..hashing import mix
from .scenery import Model, Scenery


def single_sided(scenery: Scenery, whole_shells: bool = False) -> Scenery:
    """The scenery with one face in place of each set of twins, so that its surfaces are manifold again.

    Twins that form closed shells of their own are manifold as they are, and are slower to find. They are sure
    to go only with `whole_shells`.
    """
    first, second = scenery.edge_sides
    middles = np.add(*scenery.ends(first[first == second]))
    if not (whole_shells or _has_repeats(mix(*(middles.T + 0.0).copy().view(np.uint64)))):
        return scenery
    spares = list(map(_spare_faces, scenery.given))
    if not any(faces.any() for faces in spares):
        return scenery
    return Scenery(list(map(Model.without_faces, scenery.given, spares)))


def _has_repeats(keys: Ints) -> bool:
    return not np.diff(np.sort(keys)).all()


def _spare_faces(model: Model) -> Flags:
    """(faces,) those that have a twin to stand for them.

    Two solids that touch have twins too. Those stay, since their shells have other faces.
    """
    mesh, count = model.mesh, model.mesh.count("FACE")
    places = mix(*(mesh.positions.astype(np.float32) + np.float32(0)).view(np.uint32).T)
    keys = mesh.over_faces(np.add, rows(places, mesh.corner_verts)) if count else places[:0]
    if not _has_repeats(keys):
        return np.zeros(count, bool)
    twins = first_equal(keys)
    is_single = np.bincount(twins).take(twins) == 1
    ours, theirs = model.faces.take(Scenery([Model(mesh, model.corners)]).neighbours)
    shells = components(ours, theirs, count)
    is_needed = flags(shells[is_single], count).take(shells)
    return ~is_needed & ((twins != indices(count)) | flags(twins[is_needed], count).take(twins))
