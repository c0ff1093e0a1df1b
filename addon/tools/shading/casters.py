"""All that shades a bake or bounces light onto it, read once for however many objects are lit."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Any

import bpy
import numpy as np

from ....core.hashing import fingerprint
from ....core.scene import Model
from ....core.shading.casters import linking_of
from ... import catalogue
from ...blender.evaluated import rendered
from ...blender.lights import read_lights
from ...blender.linking import read_linked
from ...blender.read_cache import cached
from ...blender.shadows import ShadowCasting, shadow_layers, shadow_questions
from ...recipes.lods import chain_of, without_level
from ...recipes.storage import owner_of, peek, recipe_of

_HASHED_POINTS = 4096


@dataclass(frozen=True, eq=False)
class SceneCasters:
    casting: ShadowCasting
    hashes: dict[str, int]
    """For each object, the sum of the hashes of its instances.

    Refining an object's light leaves its own the same, or two could wake each other for ever.
    """
    total: int
    levels: dict[str, list[str]]
    """The objects that are named as the levels of detail of each."""

    @classmethod
    def read(cls, baked: frozenset[str] | None) -> "SceneCasters":
        """For bounces, `baked` has the names of the attributes that hold light."""
        objects, layers = (
            [obj for obj in rendered() if not owner_of(obj)],
            partial(shadow_layers, baked=baked),
        )
        casting = ShadowCasting.of(read_linked(objects, cached(read_lights), layers, shadow_questions), baked)
        hashes, levels = defaultdict[str, int](int), defaultdict(list)
        for model in casting.models:
            shape = fingerprint(_shape_hash(model), linking_of(model).lets_by, _paint_hash(casting, model))
            for name, matrix in zip(model.names, model.matrices, strict=True):
                hashes[name] += int(fingerprint(shape, matrix.tobytes()), 16)
        for name in hashes:
            levels[without_level(name)].append(name)
        return cls(casting, dict(hashes), sum(hashes.values()), dict(levels))

    def left_out(self, obj: bpy.types.Object) -> frozenset[str]:
        """The object and its other levels of detail."""
        names = *self.levels.get(without_level(obj.name), ()), *(other.name for other in chain_of(obj))
        return frozenset(name for name in names if name in self.hashes)

    def hash_without(self, names: frozenset[str]) -> int:
        return self.total - sum(self.hashes[name] for name in names)


def baked_attributes() -> frozenset[str]:
    """The names of those that any bake in the scene writes."""
    tool = catalogue.BAKE_LIGHTING.name
    steps = (step for obj in cached(rendered) for step in peek(obj, "steps") or () if step.tool == tool)
    return frozenset(own.attribute for step in steps if (own := getattr(step, tool)).target == "VERTEX")


def _paint_hash(casting: ShadowCasting, model: Model) -> str:
    """Of how light gets through it and off it. Layers count only where no bake can be changing them."""
    signatures = [casting.signatures[number] for number in model.materials]
    has_layers = any(signatures) and not recipe_of(bpy.data.objects.get(model.names[0]))
    culling = [casting.culls_backs[number] for number in model.materials]
    looks = casting.looks and [casting.looks[number] for number in model.materials]
    return fingerprint(
        signatures, culling, looks, has_layers and model.mesh.attributes, *model.instance_attributes.items()
    )


def _shape_hash(model: Model) -> str:
    obj: Any = bpy.data.objects.get(model.names[0])
    points = model.mesh.positions
    original = peek(obj, "original")
    count = (
        None
        if not recipe_of(obj) or obj.modifiers
        else len(getattr(original, "vertices", ())) or _HASHED_POINTS
    )
    return fingerprint(
        points[:count], points.min(axis=0, initial=np.inf), points.max(axis=0, initial=-np.inf)
    )
