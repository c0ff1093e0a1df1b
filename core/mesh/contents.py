"""A summary of a mesh that is small enough to store, by which a later edit to it is recognised."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Floats, Ints
from ..space.registration import fit_affine


@dataclass(frozen=True)
class Contents:
    """What a mesh holds, weights aside: enough to see that it has changed, and to recognise its parts."""

    geometry: str = ""
    normals: str = ""
    """Empty where this version of Blender does not show its stored normals."""
    layers: dict[str, str] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    groups: list[str] = field(default_factory=list)
    landmarks: list[list[float]] = field(default_factory=list)
    """The positions of some vertices."""
    faces: int = 0
    slots: dict[str, list[int]] = field(default_factory=dict)
    """Some of the faces that use each material slot."""
    marks: list[str] | None = None
    """Face sets, pins, skin radii and the like, which Blender adds blank. Format 1 did not look at them."""
    freestyle: list[str] | None = None
    normal_sums: list[float] = field(default_factory=list)
    """In place of `normals`, where Blender shows only the normals that it computes."""
    moments: list[list[float]] = field(default_factory=list)
    """Weighted sums over all the points of each shape. Unlike a hash, these follow a transform."""

    def differs(self, other: "Contents") -> bool:
        """Names do not count, since the user is free to change them."""

        def nameless(contents: Contents) -> object:
            layers, keys = sorted(contents.layers.values()), sorted(contents.keys.values())
            marks = None if None in (self.marks, other.marks) else (contents.marks, contents.freestyle)
            return contents.geometry, contents.faces, layers, keys, len(contents.groups), marks

        has_other_normals = len({self.normals, other.normals} - {""}) > 1
        if None not in (self.marks, other.marks) and not (self.normals or other.normals):
            ours, theirs = (contents.normal_sums or [np.inf] * 4 for contents in (self, other))
            has_other_normals = not np.allclose(ours, theirs, rtol=0, atol=0.02)
        return nameless(self) != nameless(other) or has_other_normals

    def motion_since(self, then: "Contents") -> Floats | None:
        """The one (4, 4) transform that has moved all the landmarks, if they have moved and there is one."""
        return fit_affine(np.array(then.landmarks), np.array(self.landmarks))

    def is_moved_from(self, then: "Contents", motion: Floats, vertex_count: int) -> bool:
        """Whether every point of every shape has followed a (4, 4) transform, and not the landmarks alone."""
        if len(then.moments) != len(self.moments):
            return False
        tolerance = 3e-6 * vertex_count**0.5 * np.abs(self.landmarks).max()
        return np.abs(then.moments @ motion.T - self.moments)[:, :3].max() <= tolerance

    def with_shape_of(self, other: "Contents") -> "Contents":
        """With the other's hashes of all that a transform changes."""
        return replace(
            self,
            geometry=other.geometry,
            keys=other.keys,
            normals=other.normals,
            normal_sums=other.normal_sums,
        )

    def slot_moves(self, used: Ints) -> dict[int, int]:
        """The new place of each material slot that has moved, given the (faces,) slots that are used now."""
        places = {
            int(old): Counter(used[faces].tolist()).most_common(1)[0][0] for old, faces in self.slots.items()
        }
        return {old: new for old, new in places.items() if old != new}


def renamed_groups(then: list[str], now: list[str], weights_differ: Callable[[], bool]) -> dict[str, str]:
    """The old and new names of the vertex groups that were renamed.

    Weights refer to groups by place, so names that change places were swapped unless they moved too.
    """
    names = {old: new for old, new in zip(then, now, strict=False) if old != new}
    is_resized = len(then) != len(now)
    if names.keys() & names.values() and (is_resized or weights_differ()):
        gone, come = [name for name in then if name not in now], [name for name in now if name not in then]
        return dict(zip(gone, come, strict=True)) if len(gone) == len(come) else {}
    if is_resized:
        return {old: new for old, new in names.items() if old not in now and new not in then}
    return names
