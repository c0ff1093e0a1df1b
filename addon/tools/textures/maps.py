"""Bake Maps."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import bpy
import numpy as np

from ....core.errors import about
from ....core.jobs import Job
from ....core.mesh import Mesh
from ....core.settings.textures import MapBaking
from ....core.shading import Picture
from ....core.shading.expressions import attribute, texture
from ....core.shading.paints import NormalMap
from ...blender import generated
from ...blender.links import is_frozen, notify, will_relink
from ...blender.material_links import textured_copies, untextured
from ...blender.material_maps import (
    attach_images,
    copy_with_images,
    follow_images,
    holds_maps,
    images_in,
    new_baked_material,
    write_maps,
)
from ...blender.material_read import material_inputs
from ...blender.mesh_write import active_layers, set_active_layers
from ...blender.objects import mesh_of
from ...blender.placement import world_matrix
from ...recipes.atlases import AtlasStep
from ...recipes.build import build
from ...recipes.lods import finest_of, followers_of, with_their_levels
from ...recipes.partners import with_partners
from ...recipes.plan import Subject, detail_steps
from ...recipes.sharing import check_can_follow
from ...recipes.slots import (
    LAYOUT,
    MATERIAL,
    cover,
    forget_bake,
    forget_covered,
    is_covered,
    own_materials,
    uncover,
)
from ...recipes.storage import StoredStep, read_steps, settings_of
from ...recipes.tool import Objects, Outcome, counted
from .atlas import BakedAtlas, SharedBake, has_sources, looks, signature_of
from .sources import (
    are_versions,
    describe_sources,
    listing,
    named_sources,
    read_sources,
    selecting,
    unlisted_sources,
    with_selected,
)

_LEFT_OUT = "facetry_left_out"
"""On the material: the images that a setting left out."""
_SWITCHED = {"occlusion": "Occlusion", "curvature": "Curvature", "glass": "Transmission"}
_KINDS = {True: "shape before Simplify", False: "refined shape"}


@dataclass(frozen=True, eq=False)
class _Inputs:
    bake: SharedBake
    key: str
    selected: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class BakedPiece:
    """One object's share of an atlas."""

    atlas: BakedAtlas
    key: str
    selected: tuple[str, ...]
    flips_green: bool

    def normal_map(self) -> NormalMap | None:
        if (pixels := self.atlas.images.pixels.get("Normal")) is None:
            return None
        if self.flips_green:
            pixels = pixels * np.array([1, -1, 1], np.float32) + np.array([0, 1, 0], np.float32)
        uv_map = self.atlas.uv_maps[self.key]
        return NormalMap(texture(Picture(np.ascontiguousarray(pixels)), attribute(uv_map)[0])[0], uv_map)


def shows_baked_normals(obj: Any) -> bool:
    """Whether its normals are the ones that Bake Maps gives it, with no material or paint of the user's."""
    material = obj.data.get(MATERIAL)
    is_shown = material and all(untextured(slot.material) == material for slot in obj.material_slots)
    return bool(is_shown) and not generated.is_edited(images_in(material).get("Normal"))


class BakeMaps(AtlasStep[MapBaking, _Inputs, BakedPiece]):
    """The objects of one atlas are partners."""

    keeps_geometry = covers_materials = replays_earlier = True

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """A level of detail gets the maps from its level 0, if that is being baked too."""
        objects = super().targets(selected, active)
        own = [obj for obj in objects if finest_of(obj) == obj or finest_of(obj) not in objects]
        return sorted(own, key=lambda obj: obj != active)

    def run(self, objects: Objects, settings: MapBaking, limit: float) -> Job[Outcome]:
        selected: Objects = ()
        before = settings_of(objects[0], self.entry)
        if named := named_sources(settings):
            objects = [obj for obj in objects if obj not in named] or objects
        elif self._are_sources(objects, settings, limit):
            objects, selected = objects[:1], objects[1:]
            settings = with_selected(settings, selected, before)
        elif before and settings.origin != "RECIPE" and has_sources(before):
            settings = replace(settings, source=before.source, sources=before.sources)
        settings = replace(settings, origin="MESH" if has_sources(settings) else "RECIPE")
        is_alone = len(objects) == 1 and not self.atlas_of(objects[0])
        atlas = "" if selected or is_alone else self.atlas_for(objects)
        settings = replace(settings, atlas=settings.atlas or atlas)
        objects = list(dict.fromkeys([*objects, *self.of_atlas(settings.atlas)]))
        steps_for = selecting(selected, lambda subject: self.added_to(subject, settings))
        outcome = yield from build(objects, steps_for, limit, as_seen=True)
        left = ["Run Make Levels of Detail again, for all levels to share the maps"]
        return Outcome(
            self._summary(objects), [*outcome.warnings, *left * (with_their_levels(objects) != objects)]
        )

    def _are_sources(self, objects: Objects, settings: MapBaking, limit: float) -> bool:
        """Whether the other objects are to go onto the first."""
        if len(objects) == 1 or settings.origin != "AUTO":
            return len(objects) > 1 and settings.origin == "MESH"
        is_own = all(any(step.tool.reduces and not step.mute for step in read_steps(obj)) for obj in objects)
        is_shared = set(objects) <= set(with_partners(objects[:1]))
        return not (is_own or is_shared) and are_versions(objects[0], objects[1:], limit)

    def _summary(self, objects: Objects) -> str:
        settings, kinds = settings_of(objects[0], self.entry), set()
        for steps in map(read_steps, objects):
            earlier = [step for step in steps[: _place(steps, self)] if not step.mute]
            found = [_KINDS[earlier[place].tool.reduces] for place in detail_steps(earlier)]
            kinds.update(found or ["own materials"])
        own = f"{'their' if len(objects) > 1 else 'its'} {' or '.join(sorted(kinds))}"
        source = describe_sources(settings) if has_sources(settings) else own
        target = f"'{objects[0].name}'" if len(objects) == 1 else counted(len(objects), "object")
        material = objects[0].data[MATERIAL]
        maps = ", ".join(images_in(material)) or "no image"
        return f"Baked {target} from {source}, into the material '{material.name}': {maps}"

    def dependencies(self, obj: bpy.types.Object, settings: MapBaking) -> Iterable[bpy.types.ID | None]:
        partners, sources = self.partners(obj), named_sources(settings)
        materials = [
            *own_materials(obj),
            *(slot.material for each in sources for slot in each.material_slots),
        ]
        return *partners, *sources, *material_inputs(materials)

    def signature(self, subject: Subject, settings: MapBaking) -> object:
        """Where the members stand is left out, so that moving or animating one bakes nothing again."""
        members, own = self.members(subject, settings, follows_edits=False)
        found: list[object] = [signature_of(own), sorted(set(map(signature_of, members)))]
        if has_sources(settings):
            shown = read_sources(settings, [member.subject.obj for member in members])
            inverse = np.linalg.pinv(world_matrix(members[0].subject.obj))
            found += [(m.mesh, m.materials, np.round(inverse @ m.matrices, 5) + 0.0) for m in shown.models]
            found += looks(shown.materials)
        return found

    def read(self, subject: Subject, settings: MapBaking, limit: float) -> _Inputs:
        members, own = self.members(subject, settings, follows_edits=True)
        users = self.users(subject.obj, members)
        with about(subject.obj.name):
            bake, key = SharedBake.of(members, own, users, subject.obj.session_uid, limit)
        return _Inputs(bake, key, unlisted_sources(settings))

    def compute(
        self, mesh: Mesh, settings: MapBaking, inputs: _Inputs, limit: float
    ) -> Job[tuple[Mesh, BakedPiece]]:
        atlas = yield from inputs.bake.result()
        return atlas.pieces[inputs.key][0], BakedPiece(
            atlas, inputs.key, inputs.selected, settings.green == "DOWN"
        )

    def earlier_extras(self, extras: BakedPiece) -> list[Any]:
        return extras.atlas.pieces[extras.key][1]

    def attach(self, obj: Any, settings: MapBaking, extras: BakedPiece | None) -> MapBaking | None:
        maps, partners = extras.atlas.images if extras else None, self.partners(obj)
        held = dict.fromkeys(
            each.data.get(MATERIAL) for each in sorted([obj, *partners], key=lambda o: o.name)
        )
        known = list(filter(generated.is_generated, held))
        is_due = {
            each: not (maps and holds_maps(each, maps) and each.get(LAYOUT) == extras.atlas.layout)
            for each in known
        }
        free = (
            each
            for each in sorted(known, key=is_due.__getitem__)
            if not (is_due[each] and _has_other_users(each, [obj, *partners]))
        )
        if not (material := next(free, None)):
            if not (known or maps):
                return None
            own = obj.data.get(MATERIAL)
            name = f"{settings.atlas or obj.name} Baked"
            material = copy_with_images(own) if own in known else new_baked_material(name)
        if extras and is_frozen() and material.get(LAYOUT) != extras.atlas.layout:
            check_can_follow(partners)
        switched_on = [image for name, image in _SWITCHED.items() if getattr(settings, name)]
        wanted = (
            maps.pixels if maps else [image for image in switched_on if image in material.get(_LEFT_OUT, "")]
        )
        attach_images(material, wanted, maps)
        _show(obj, material)
        for copy in _copies_of(obj, material):
            follow_images(copy, material)
        return listing(obj, settings, extras.selected) if extras else None

    def write(self, obj: Any, settings: MapBaking, extras: BakedPiece) -> None:
        atlas, material, uv_map = extras.atlas, obj.data[MATERIAL], extras.atlas.uv_maps[extras.key]
        for each in material, *_copies_of(obj, material):
            write_maps(each, atlas.images, settings.green == "DOWN", atlas.culls_backs)
        material[_LEFT_OUT] = " ".join(
            image for name, image in _SWITCHED.items() if not getattr(settings, name)
        )
        material[LAYOUT] = obj.data[LAYOUT] = atlas.layout
        set_active_layers(mesh_of(obj), (uv_map, uv_map, *active_layers(obj.data)[2:]))

    def is_left_behind(self, obj: Any) -> bool:
        return bool(material := obj.data.get(MATERIAL)) and material.get(LAYOUT) != obj.data.get(LAYOUT)

    def withdraw(self, obj: bpy.types.Object) -> None:
        uncover(obj)

    def blocks(self, obj: Any) -> Iterable[bpy.types.ID | None]:
        material = obj.data.get(MATERIAL)
        return images_in(material).values() if material and self.is_first(obj) else ()

    def remove(self, obj: Any) -> None:
        uncover(obj)
        forget_bake(obj.data)

    def release(self, obj: Any) -> None:
        material = obj.data.get(MATERIAL)
        forget_covered(obj)
        forget_bake(obj.data)
        if material and not any(data.get(MATERIAL) == material for data in bpy.data.meshes if data.users):
            for block in filter(generated.is_generated, material_inputs([material])):
                generated.adopt(block)


def _place(steps: Sequence[StoredStep], tool: BakeMaps) -> int:
    return next((place for place, step in enumerate(steps) if step.tool is tool), len(steps))


def _copies_of(obj: Any, material: Any) -> list[Any]:
    """Those that later steps have wired their pictures into."""
    return [copy for copy in textured_copies(obj) if untextured(copy) == material]


def _has_other_users(material: Any, partners: Objects) -> bool:
    """Such as a duplicate, or an object whose recipe has been applied."""
    if not generated.is_shared(material, uses=0):
        return False
    family = {*partners, *followers_of(partners)}
    others = (
        obj for obj in bpy.data.objects if obj.type == "MESH" and obj not in family and obj.users_collection
    )
    shown = (slot.material for obj in others for slot in obj.material_slots)
    return material in map(untextured, chain(shown, *map(own_materials, partners)))


def _show(obj: Any, material: Any) -> None:
    """A material that the user has put in its place stays."""
    before = obj.data.get(MATERIAL)
    if before != material:
        will_relink()
        obj.data[MATERIAL] = material
    if not is_covered(obj):
        cover(obj, material)
    for slot in obj.material_slots if before != material else ():
        if untextured(slot.material) == before:
            slot.material = material
    if not is_frozen() and material not in (untextured(slot.material) for slot in obj.material_slots):
        notify(f"'{obj.name}' keeps the material that you gave it. The maps are in '{material.name}'")
