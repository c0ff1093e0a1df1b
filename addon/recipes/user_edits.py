"""What the user has done to a result since it was built.

Some edits are to the whole of it, such as renaming a bone, moving a material slot or applying the scale.
The original can follow those. Any other is work that a rebuild would wipe out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.hashing import fingerprint, renames
from ...core.mesh import Attribute
from ...core.mesh.contents import Contents, renamed_groups
from ...core.mesh.layers import Weights
from ..blender import scratch
from ..blender.attributes import material_indices, read_attribute, write_attribute
from ..blender.mesh_read import read_geometry, read_weights
from .build_record import BuildRecord, hash_topology, hash_weights, read_contents
from .migration import format_1_motion, upgraded_record
from .storage import StoredStep, cages_of, kind_of, recipe_of
from .sync import copy_materials, rename


@dataclass(frozen=True, eq=False)
class UserEdits:
    is_edited: bool = False
    """Whether there is any edit that the original cannot follow."""
    motion: Floats | None = None
    """(4, 4)"""
    slots: dict[int, int] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    groups: dict[str, str] = field(default_factory=dict)
    layers: dict[str, str] = field(default_factory=dict)
    blank_colours: dict[str, Attribute] = field(default_factory=dict)
    """New and all white, such as entering Vertex Paint adds."""
    empty_groups: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, obj: Any, is_quick: bool = False) -> "UserEdits":
        """A quick look misses painted weights, and the first Freestyle marks.

        While the original is open in a cage, its own names and places hold.
        """
        if not recipe_of(obj):
            return cls()
        data = obj.data
        now = read_contents(data, is_quick=is_quick and not BuildRecord.on(data).contents.freestyle)
        record = upgraded_record(data, now)
        if obj.type != "MESH":
            return cls(record.contents.differs(now))
        whole = cls() if cages_of(obj) else cls._of_the_whole(data, record, now)
        if kind_of(obj):  # It has no original, and its transform can take no shear.
            placed = Matrix() if whole.motion is None else obj.matrix_basis @ Matrix(whole.motion.tolist())
            is_plain = np.allclose(
                np.array(Matrix.LocRotScale(*placed.decompose())), np.array(placed), rtol=1e-4, atol=1e-4
            )
            whole = replace(whole, motion=whole.motion if is_plain else None, slots={}, empty_groups=[])
        is_edited = record.contents.differs(whole._taken_back(data, record, now))
        is_edited = is_edited or (not (is_quick or whole.empty_groups) and record.weights_differ(data))
        return replace(whole, is_edited=is_edited)

    @classmethod
    def _of_the_whole(cls, data: bpy.types.Mesh, built: BuildRecord, now: Contents) -> "UserEdits":
        then, slots = built.contents, {}
        if then.faces == now.faces and then.layers.get("material_index") != now.layers.get("material_index"):
            slots = then.slot_moves(material_indices(data))
        groups = renamed_groups(then.groups, now.groups, lambda: built.weights_differ(data))
        motion = now.motion_since(then) if then.moments else format_1_motion(data, then)
        layers = renames(then.layers, now.layers)
        new_layers = [c.name for c in data.color_attributes if c.name not in {*then.layers, *layers.values()}]
        blanks = {
            name: layer for name in new_layers if ((layer := read_attribute(data, name)).values == 1).all()
        }
        added = now.groups[len(then.groups) :]
        weights = read_weights(data) if added else Weights()
        old = hash_weights(replace(weights, names=tuple(then.groups)), len(data.vertices))
        are_empty = old == built.weights and not (weights.groups >= len(then.groups)).any()
        keys, empty_groups = renames(then.keys, now.keys), added if are_empty else []
        return cls(False, motion, slots, keys, groups, layers, blanks, empty_groups)

    def _taken_back(self, data: bpy.types.Mesh, built: BuildRecord, now: Contents) -> Contents:
        """The contents as they would be without these edits, as far as that can be shown."""
        then = built.contents
        layers = {name: value for name, value in now.layers.items() if name not in self.blank_colours}
        now = replace(now, layers=layers, groups=now.groups[: len(now.groups) - len(self.empty_groups)])
        if self.slots:
            used, old = material_indices(data), {new: old for old, new in self.slots.items()}
            table = np.array([old.get(slot, slot) for slot in range(used.max() + 1)], np.int32)
            layers = {name: value for name, value in now.layers.items() if name != "material_index"}
            if (restored := table[used]).any():
                layers["material_index"] = fingerprint(Attribute("FACE", "INT", restored))
            now = replace(now, layers=layers)
        is_moved = self.motion is not None and now.is_moved_from(then, self.motion, len(data.vertices))
        if is_moved and hash_topology(read_geometry(data)) == built.topology:
            return now.with_shape_of(then)
        return now

    @property
    def is_whole(self) -> bool:
        """Whether there is anything for the original to follow."""
        parts = self.slots, self.keys, self.groups, self.layers, self.blank_colours, self.empty_groups
        return self.motion is not None or any(parts)

    def apply(self, original: bpy.types.Mesh, result: bpy.types.Mesh) -> None:
        if self.motion is not None:
            original.transform(Matrix(self.motion.tolist()), shape_keys=True)
        if self.slots:
            used = material_indices(original)
            table = np.array([self.slots.get(slot, slot) for slot in range(used.max(initial=0) + 1)])
            copy_materials(result.materials, original)
            write_attribute(original, "material_index", Attribute("FACE", "INT", table[used]))
        if self.keys:
            rename(original.shape_keys.key_blocks, self.keys)
        rename(original.attributes, self.layers)
        with scratch.holder(original) as obj:
            rename(obj.vertex_groups, self.groups)
            for name in self.empty_groups:
                obj.vertex_groups.new(name=name)
        for name, layer in self.blank_colours.items():
            count = len(original.vertices if layer.domain == "POINT" else original.loops)
            write_attribute(original, name, layer.with_values(np.ones((count, 4))))

    def followed_by(self, steps: Sequence[StoredStep]) -> list[StoredStep]:
        """The steps, with the vertex groups that they name renamed."""
        followed = []
        for step in steps:
            names = [d.name for d in step.settings.describe() if d.refers_to == "VERTEX_GROUP"]
            changes = {
                n: self.groups[old] for n in names if (old := getattr(step.settings, n)) in self.groups
            }
            followed.append(replace(step, settings=replace(step.settings, **changes)))
        return followed
