"""Adding up what is seen of meshes over frames and instances, by their own faces beneath any modifiers."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from ..arrays import Flags, Ints, flags
from ..scene import Model, Scenery
from .smoothing import with_smooth_neighbours

FACE_NUMBERS = "facetry_face"
"""The attribute by which a modified mesh says where each of its faces came from, counting from 1."""


class Tally:
    """Every face of every mesh has a place in one row of flags. Place 0 takes those of everything else."""

    def __init__(self, faces: Mapping[int, int], meshes: Mapping[str, int], modified: set[str]) -> None:
        """`faces` counts each mesh's, by any key, and `meshes` gives that key for each object's name."""
        starts = np.cumsum([1, *faces.values()])
        self._spans = {key: range(*ends) for key, ends in zip(faces, pairwise(starts), strict=True)}
        self._users = {name: self._spans[key] for name, key in meshes.items()}
        self._is_met, self._is_seen, self._is_needed = np.zeros((3, starts[-1]), bool)
        self.modified = modified
        """The objects whose faces are known by `FACE_NUMBERS` alone."""
        self.met, self.glimpsed = set[str](), set[str]()

    def places(self, scenery: Scenery) -> Ints:
        """(triangles,) the place of the face that each came from."""

        def own_faces(model: Model) -> Ints:
            if numbers := model.mesh.attributes.get(FACE_NUMBERS):
                return numbers.values.take(model.faces) - 1
            return model.faces if model.names[0] not in self.modified else np.full(len(model.faces), -1)

        spans = [self._users.get(name, range(0)) for name in scenery.names] or [range(0)]
        starts, counts = np.array([(span.start, len(span)) for span in spans]).T
        faces = scenery.gather(own_faces)
        is_known = (faces >= 0) & (faces < counts.take(scenery.owners))
        return np.where(is_known, starts.take(scenery.owners) + faces, 0)

    def seen_before(self, places: Ints) -> Flags:
        """(triangles,) whether an earlier look saw the face at each of these places."""
        return (places > 0) & self._is_seen.take(places)

    def add(self, scenery: Scenery, places: Ints, seen: Flags, by_face: bool) -> None:
        """Count one look's (triangles,) flags. `unseen_faces` holds only if each was counted `by_face`."""
        self._is_met[places], self._is_seen[places[seen]] = True, True
        if by_face:
            self._is_needed[places[with_smooth_neighbours(scenery, seen)]] = True
        self.met.update(scenery.names)
        owners = np.flatnonzero(flags(scenery.owners[seen], len(scenery.names)))
        self.glimpsed.update(scenery.names[owner] for owner in owners)

    def unseen_faces(self, mesh: int) -> Flags:
        """(faces,) those that are in the scene, and that no user of the mesh shows or is shaded by."""
        span = self._spans[mesh]
        return self._is_met[span.start : span.stop] & ~self._is_needed[span.start : span.stop]
