"""What the user has done to a result as a whole, which its original must follow.

Renaming a bone, moving a material slot or applying the scale changes only the object's own mesh.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import bpy
import numpy as np
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.mesh import Attribute
from ...core.vectors import extent
from ..blender import scratch
from ..blender.attributes import write_attribute
from .build_record import Contents, Stamp, material_slots
from .storage import Step
from .sync import copy_materials, rename, renames


@dataclass(frozen=True, eq=False)
class Drift:
    motion: Floats | None = None
    """(4, 4)"""
    slots: dict[int, int] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    groups: dict[str, str] = field(default_factory=dict)
    layers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, data: bpy.types.Mesh, built: Stamp, now: Contents) -> "Drift":
        then, slots = built.contents, {}
        if then.faces == now.faces and then.layers.get("material_index") != now.layers.get("material_index"):
            used = material_slots(data)
            slots = {
                int(slot): Counter(used[faces].tolist()).most_common(1)[0][0]
                for slot, faces in then.slots.items()
            }
        moved_slots = {old: new for old, new in slots.items() if old != new}

        # Weights refer to groups by place, so names that change places were swapped unless they moved too.
        groups = {old: new for old, new in zip(then.groups, now.groups, strict=False) if old != new}
        resized = len(then.groups) != len(now.groups)
        if groups.keys() & groups.values() and (resized or built.weights_differ(data)):
            gone = [name for name in then.groups if name not in now.groups]
            come = [name for name in now.groups if name not in then.groups]
            groups = dict(zip(gone, come, strict=True)) if len(gone) == len(come) else {}
        elif resized:
            groups = {
                old: new for old, new in groups.items() if old not in now.groups and new not in then.groups
            }
        motion = _motion(np.array(then.landmarks), np.array(now.landmarks))
        return cls(
            motion, moved_slots, renames(then.keys, now.keys), groups, renames(then.layers, now.layers)
        )

    def __bool__(self) -> bool:
        return self.motion is not None or bool(self.slots or self.keys or self.groups or self.layers)

    def apply(self, original: bpy.types.Mesh, result: bpy.types.Mesh) -> None:
        if self.motion is not None:
            original.transform(Matrix(self.motion.tolist()), shape_keys=True)
        if self.slots:
            used = material_slots(original)
            table = np.array([self.slots.get(slot, slot) for slot in range(used.max(initial=0) + 1)])
            copy_materials(result, original)
            write_attribute(original, "material_index", Attribute("FACE", "INT", table[used]))
        if self.keys:
            rename(original.shape_keys.key_blocks, self.keys)
        rename(original.attributes, self.layers)
        with scratch.holder(original) as obj:
            rename(obj.vertex_groups, self.groups)

    def followed_by(self, steps: Sequence[Step]) -> list[Step]:
        """The steps, with the vertex groups that they name renamed."""
        followed = []
        for step in steps:
            names = [d.name for d in step.settings.describe() if d.refers_to == "VERTEX_GROUP"]
            changes = {
                n: self.groups[old] for n in names if (old := getattr(step.settings, n)) in self.groups
            }
            followed.append(replace(step, settings=replace(step.settings, **changes)))
        return followed


def _motion(before: Floats, after: Floats) -> Floats | None:
    """The one matrix that has moved all these points, if they have moved and there is one."""
    if before.shape != after.shape or np.array_equal(before, after) or not np.isfinite(after).all():
        return None
    centre = before.mean(axis=0)
    points = np.column_stack([before - centre, np.ones(len(before))])
    shift = np.linalg.lstsq(points, after - before, rcond=1e-6)[0]
    if np.abs(points @ shift - (after - before)).max() > 1e-5 * (extent(after) + np.abs(after).max()):
        return None
    matrix = np.eye(4)
    matrix[:3] += np.column_stack([shift[:3].T, shift[3] - centre @ shift[:3]])
    return matrix
