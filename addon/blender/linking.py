"""Objects' ray visibility, and which lamps light them and are shaded by them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...core.scene import Model
from ...core.shading import Light
from ...core.shading.casters import DIFFUSE_RAYS, SHADOW_RAYS, LinkedModel, Linking
from .evaluated import Layers, Shown, read_shown
from .instancing import Questions
from .objects import lookup
from .volume_grids import Grids, read_volumes, smoke_of


class _State(NamedTuple):
    """What is set on one object."""

    is_seen: bool = True
    lets_by: frozenset[str] = frozenset()
    is_included: tuple[bool | None, ...] = ()
    """In each linking collection. None where that does not list it."""


class LightLinks:
    """The linking collections of some lamps."""

    def __init__(self, lights: Sequence[Light]) -> None:
        names = {name for light in lights for name in (light.receivers, light.blockers)}
        self._members = {
            each.name_full: _members(each) for each in bpy.data.collections if each.name_full in names
        }

    def state(self, obj: Any) -> _State:
        rays = (SHADOW_RAYS, obj.visible_shadow), (DIFFUSE_RAYS, obj.visible_diffuse)
        return _State(
            obj.visible_camera and not obj.indirect_only_get(),
            frozenset(name for name, is_visible in rays if not is_visible),
            tuple(members.get(obj) for members in self._members.values()),
        )

    def of(self, obj: Any, instancer: _State | None = None) -> Linking:
        """Where an instancer is linked, that holds for its instances."""
        states = [each for each in (instancer, obj and self.state(obj)) if each]
        left_out = set()
        for number, (name, members) in enumerate(self._members.items()):
            listed = (each.is_included[number] for each in states if each.is_included[number] is not None)
            if not next(listed, not any(members.values())):
                left_out.add(name)
        lets_by = frozenset(left_out.union(*(each.lets_by for each in states)))
        return Linking(all(each.is_seen for each in states), frozenset(left_out), lets_by)


def _members(collection: Any) -> dict[Any, bool]:
    """Whether each object that it lists is included. An exclusion wins."""
    groups = [*([obj] for obj in collection.objects), *(child.all_objects for child in collection.children)]
    members: dict[Any, bool] = {}
    for objects, entry in zip(
        groups, (*collection.collection_objects, *collection.collection_children), strict=True
    ):
        for obj in objects:
            members[obj] = members.get(obj, True) and entry.light_linking.link_state == "INCLUDE"
    return members


@dataclass
class LinkedShown(Shown):
    grids: dict[int, Grids] = field(default_factory=dict)
    """What fills each model that is the box of a volume, by a number for its material that is its alone."""


def read_linked(
    objects: list[bpy.types.Object], lights: Sequence[Light], layers: Layers, questions: Questions
) -> LinkedShown:
    """`read_shown` and `read_volumes`, with each model split so that its instances have the same linking."""
    links, alike, shown, numbers = LightLinks(lights), defaultdict(list), LinkedShown(), {None: 0}
    for obj in objects:
        alike[links.state(obj)].append(obj)
    linking_for = cache(lambda name, state: links.of(lookup(name), state))

    def add(model: Model, state: _State, slots: Any) -> None:
        chosen = defaultdict(list)
        for number, name in enumerate(model.names):
            chosen[linking_for(name, state)].append(number)
        for linking, own in chosen.items():
            part = model.subset(own)
            placing = part.matrices, part.names, np.asarray(slots, np.int32), linking
            shown.models.append(
                LinkedModel(part.mesh, part.corners, *placing, instance_attributes=part.instance_attributes)
            )

    volumes = []
    for state, members in alike.items():
        if not state.is_seen and len(state.lets_by) == 2:
            continue
        part = read_shown([obj for obj in members if not smoke_of(obj)], layers, questions)
        table = np.array([numbers.setdefault(material, len(numbers)) for material in part.materials])
        for model in part.models:
            add(model, state, table[model.materials])
        volumes += [(state._replace(is_seen=False), *each) for each in read_volumes(members)]
    shown.materials = list(numbers)
    for state, box, material, grids in volumes:
        add(box, state, [len(shown.materials)])
        shown.grids[len(shown.materials)] = grids
        shown.materials.append(material)
    return shown
