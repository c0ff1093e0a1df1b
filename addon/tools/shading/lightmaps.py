"""Bake Lighting's other target: one lightmap for all the objects of an atlas."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any

import bpy

from ....core.arrays import Floats
from ....core.errors import InputError, about
from ....core.hashing import fingerprint
from ....core.jobs import Job, nth, portion
from ....core.lightmaps import Receiver
from ....core.lightmaps.baking import check_lightmap_size, lightmap_job
from ....core.mesh import Attribute, Mesh
from ....core.settings.shading import SceneBake
from ...blender import generated
from ...blender.generated import BAKED
from ...blender.images import fill_exr, fill_image, new_image
from ...blender.lightmaps import COLOURED, HAS_COLOUR, IMAGE, UV_MAP, occlusion_in, show_occlusion
from ...blender.links import is_frozen, notify, will_relink
from ...blender.material_links import adopt_material
from ...blender.material_read import is_preview, shading_nodes, uncovered
from ...blender.mesh_read import read_geometry
from ...blender.objects import mesh_of
from ...blender.previews import show_preview, shows_lightmap
from ...blender.read_cache import cached
from ...recipes.atlases import AtlasStep, Member
from ...recipes.build_record import hash_topology
from ...recipes.lods import followers_of
from ...recipes.plan import Plan, Subject, hash_steps, read_plan
from ...recipes.sharing import SharedJob, check_can_follow
from ...recipes.slots import own_materials
from ...recipes.storage import StoredStep, original_of, peek, read_steps
from ...recipes.tool import Objects, Outcome, counted
from .lighting import BakeLighting, LightInputs
from .preview import follow_bakes, needs_coloured, previewed_slots

_LAYOUT = "facetry_lightmap_layout"
"""On a mesh and on its lightmap: the hash of the UVs of all the meshes that share it."""
_MOST_UV_MAPS = 8
_NAME = "Lightmap"


@dataclass(frozen=True, eq=False)
class _Atlas:
    pictures: dict[str, tuple[Floats, str]]
    """The pixels and their hash, by the key that a mesh holds their image under."""
    uv_map: str
    pieces: dict[str, tuple[str, Floats]]
    """By each member's key: the hash of its topology, and its (corners, 2) UVs."""
    layout: str


class _SharedLightmap(SharedJob[_Atlas]):
    pass


@dataclass(frozen=True, eq=False)
class _Share:
    bake: _SharedLightmap
    key: str


class BakeLightingOrLightmap(AtlasStep[SceneBake, Any, Any], BakeLighting):
    """A step whose target is not an image is left to `BakeLighting`. An object has at most one that is."""

    atlas_name = _NAME

    def run(self, objects: Objects, settings: SceneBake, limit: float) -> Job[Outcome]:
        if settings.target != "IMAGE":
            return (yield from super().run(objects, replace(settings, atlas=""), limit))
        check_lightmap_size(settings.size, limit)
        settings = replace(settings, atlas=settings.atlas or self.atlas_for(objects))
        objects = list(dict.fromkeys([*objects, *self.of_atlas(settings.atlas)]))
        outcome = yield from super().run(objects, settings, limit)
        data = mesh_of(objects[0])
        made = f"Baked {counted(len(objects), 'object')} into the image '{data[IMAGE].name}'"
        return Outcome(f"{made}, on the UV map '{data[UV_MAP]}'", outcome.warnings, viewport_colour="")

    def is_bake(self, step: StoredStep) -> bool:
        return step.tool is self and step.settings.target == "IMAGE"

    def atlas_of(self, obj: bpy.types.Object) -> str | None:
        """A step that has been switched to vertices stays with its partners, which follow it there."""
        held = (getattr(step, self.name) for step in peek(obj, "steps") or () if step.tool == self.name)
        return max((each.atlas for each in held if each.atlas or each.target == "IMAGE"), default=None)

    def replaces(self, step: StoredStep, settings: SceneBake) -> bool:
        if settings.target == "IMAGE" or self.is_bake(step):
            return settings.target == "IMAGE" and self.is_bake(step)
        return super().replaces(step, settings)

    def dependencies(self, obj: bpy.types.Object, settings: SceneBake) -> Iterable[bpy.types.ID | None]:
        return *super().dependencies(obj, settings), *self.partners(obj)

    def _key(self, member: Member) -> str:
        """Members that have the same one get the same light, and share their texels."""

        def read() -> str:
            data = member.subject.original
            shape = data and cached(lambda: fingerprint(read_geometry(data)), ("shape", data))
            around = BakeLighting.signature(self, member.subject, member.step.settings)
            return f"{shape} {fingerprint(hash_steps(member.subject, member.steps), around)}"

        return cached(read, ("lit member", member))

    def signature(self, subject: Subject, settings: SceneBake) -> Any:
        if settings.target != "IMAGE":
            return super().signature(subject, settings)
        members, own = self.members(subject, settings, follows_edits=False)
        return self._key(own), sorted(set(map(self._key, members)))

    def read(self, subject: Subject, settings: SceneBake, limit: float) -> Any:
        if settings.target != "IMAGE":
            return super().read(subject, settings, limit)
        if any(map(self.is_bake, subject.steps)):
            raise InputError(f"{subject.obj.name}: it has a lightmap already: remove one of the two steps")
        members, own = self.members(subject, settings, follows_edits=True)
        by_key = {self._key(member): member for member in members}
        key = fingerprint(sorted(by_key), repr(settings), limit)

        def start() -> Job[_Atlas]:
            pieces = {
                key: (read_plan(each.subject, each.steps, limit), self.read_light(each.subject, settings))
                for key, each in by_key.items()
            }
            order = sorted(pieces, key=lambda key: (key.split()[0], *pieces[key][1].surroundings.matrix.flat))
            subjects = [each.subject for each in members]
            adds_coloured = any(needs_coloured(each, settings) for each in subjects)
            ordered = {key: pieces[key] for key in order}
            return _bake_job(ordered, _uv_map_for(subjects), settings, adds_coloured, limit)

        users = self.users(subject.obj, members)
        return _Share(_SharedLightmap.claim(key, start, users, subject.obj.session_uid), self._key(own))

    def compute(self, mesh: Mesh, settings: SceneBake, inputs: Any, limit: float) -> Job[Any]:
        if settings.target != "IMAGE":
            return (yield from super().compute(mesh, settings, inputs, limit))
        atlas = yield from inputs.bake.result()
        topology, uvs = atlas.pieces[inputs.key]
        if hash_topology(mesh) != topology:  # A later bake is replaying the recipe without some of its steps.
            return mesh, atlas
        others = [name for name in _uv_maps(mesh) if name != atlas.uv_map]
        if len(others) >= _MOST_UV_MAPS:
            raise InputError(f"It has {_MOST_UV_MAPS} UV maps, and Blender allows no more: remove one")
        layers = {} if others else {"UVMap": 0 * uvs}  # Engines look for a lightmap's in the second place.
        layers[atlas.uv_map] = uvs
        return mesh.with_attributes({n: Attribute("CORNER", "FLOAT2", v) for n, v in layers.items()}), atlas

    def attach(self, obj: Any, settings: SceneBake, extras: _Atlas | None) -> None:
        previewed = previewed_slots(obj)
        if settings.target == "IMAGE":
            self._attach_lightmap(obj, settings, extras)
        elif not any(map(self.is_bake, read_steps(obj))):
            _detach_lightmap(obj)
        follow_bakes(obj, previewed)

    def _attach_lightmap(self, obj: Any, settings: SceneBake, atlas: _Atlas | None) -> None:
        data, family = obj.data, [obj, *self.partners(obj)]
        name = settings.atlas or f"{obj.name} {_NAME}"
        image = _fillable(family, IMAGE, atlas) or new_image(name)
        if atlas and is_frozen() and image.get(_LAYOUT) != atlas.layout:
            check_can_follow(family[1:])
            if len({each.data for each in family}) < len(family):
                will_relink("linked duplicates each need their own place in the lightmap")
        if _hold(data, IMAGE, image):
            data[_LAYOUT] = ""
        steps = read_steps(obj)
        place = next((place for place, step in enumerate(steps) if self.is_bake(step)), len(steps))
        is_needed = needs_coloured(Subject(obj, original_of(obj)).before(place, steps), settings)
        has_coloured = is_needed and (not atlas or COLOURED in atlas.pictures)
        coloured = has_coloured and (_fillable(family, COLOURED, atlas) or new_image(f"{name} Coloured"))
        _hold(data, COLOURED, coloured or None)
        uv_map = atlas.uv_map if atlas else _uv_map_for([Subject(each, original_of(each)) for each in family])
        show_occlusion(obj, image if settings.term == "OCCLUSION" else None, uv_map)
        data[UV_MAP] = uv_map

    def write(self, obj: Any, settings: SceneBake, extras: Any) -> None:
        if settings.target != "IMAGE":
            return super().write(obj, settings, extras)
        data, image = obj.data, obj.data[IMAGE]
        if image.get(BAKED) != extras.pictures[IMAGE][1]:
            is_data, is_float = settings.term == "OCCLUSION", not settings.is_clamped
            image.colorspace_settings.name = (
                "Non-Color" if is_data else "Linear Rec.709" if is_float else "sRGB"
            )
            (fill_exr if is_float and not is_data else fill_image)(image, *extras.pictures[IMAGE])
        if COLOURED in data:
            fill_image(data[COLOURED], *extras.pictures[COLOURED])
        image[HAS_COLOUR] = settings.has_base_colour
        image[_LAYOUT] = data[_LAYOUT] = extras.layout
        if extras.uv_map not in data.uv_layers:
            notify(f"'{obj.name}' has lost its lightmap's UVs to a later step: move Lighting below that")
        return None

    def is_left_behind(self, obj: Any) -> bool:
        image = obj.data.get(IMAGE)
        return generated.is_generated(image) and image.get(_LAYOUT) != obj.data.get(_LAYOUT)

    def blocks(self, obj: Any) -> Iterable[bpy.types.ID | None]:
        images = filter(generated.is_generated, map(obj.data.get, (IMAGE, COLOURED)))
        return list(images) if _LAYOUT in obj.data and self.is_first(obj) else []

    def withdraw(self, obj: bpy.types.Object) -> None:
        if not any(self.is_bake(step) and not step.mute for step in read_steps(obj)):
            _hide_lightmap(obj)

    def remove(self, obj: bpy.types.Object) -> None:
        super().remove(obj)
        _detach_lightmap(obj)

    def release(self, obj: Any) -> None:
        """The last of an atlas's objects to be applied hands over what they share."""
        super().release(obj)
        image = obj.data.get(IMAGE)
        if obj.data.pop(_LAYOUT, None) is not None and not any(
            _LAYOUT in each.data for each in _holders(image)
        ):
            for material in [each for each in bpy.data.materials if occlusion_in(each) == image]:
                if not is_preview(material):
                    adopt_material(material)
            for each in filter(None, {image, *(holder.data.get(COLOURED) for holder in _holders(image))}):
                generated.adopt(each)


def _bake_job(
    pieces: dict[str, tuple[Plan, LightInputs]],
    uv_map: str,
    settings: SceneBake,
    adds_coloured: bool,
    limit: float,
) -> Job[_Atlas]:
    def receiver(plan: Plan, inputs: LightInputs) -> Job[Receiver]:
        mesh = yield from plan.mesh_before(len(plan.steps), limit)
        with about(plan.name):
            mesh.check_finite()
            around = yield from inputs.surroundings_of(mesh, "", limit)
            if (settings.has_base_colour or adds_coloured) and inputs.materials:
                paints = yield from inputs.materials.paints(
                    around.matrix, "", limit, mesh, ["colour", "transparency"]
                )
                around = replace(around, paints=paints)
        return Receiver(mesh, around)

    receivers = []
    for number, piece in enumerate(pieces.values()):
        receivers.append((yield from portion(nth(receiver(*piece), number, len(pieces)), 0, 0.1)))
    lightmap = yield from portion(lightmap_job(receivers, settings, limit, adds_coloured), 0.1, 1)
    shares = zip((hash_topology(each.mesh) for each in receivers), lightmap.uvs, strict=True)
    pictures = {IMAGE: lightmap.pixels, COLOURED: lightmap.coloured}
    return _Atlas(
        {
            key: (pixels, fingerprint(pixels, settings.term, settings.is_clamped))
            for key, pixels in pictures.items()
            if pixels is not None
        },
        uv_map,
        dict(zip(pieces, shares, strict=True)),
        fingerprint(lightmap.uvs),
    )


def _uv_maps(mesh: Mesh) -> list[str]:
    layers = mesh.attributes.items()
    return [
        name for name, each in layers if (each.domain, each.kind) == ("CORNER", "FLOAT2") and name[0] != "."
    ]


def _uv_map_for(subjects: Sequence[Subject]) -> str:
    """A name that none of them has. That of an applied lightmap is used again, unless a texture needs it."""
    taken: set[str] = set()
    for subject in subjects:
        if data := subject.original:
            taken |= set(data.attributes.keys()) - {data.get(UV_MAP)}
        nodes = (node for each in own_materials(subject.obj) for node in shading_nodes(uncovered(each)))
        taken |= {node.uv_map for node in nodes if node.type == "UVMAP"}
    return next(name for name in chain([_NAME], (f"{_NAME} {n}" for n in count(2))) if name not in taken)


def _hold(data: Any, key: str, image: Any) -> bool:
    """Have a mesh hold an image, or none. Returns whether that is a change."""
    if data.get(key) == image:
        return False
    will_relink()
    data.pop(key, None)
    if image:
        data[key] = image
    return True


def _holders(image: Any) -> list[Any]:
    objects = (obj for obj in bpy.data.objects if obj.type == "MESH" and obj.users_collection)
    return [obj for obj in objects if image in (obj.data.get(IMAGE), obj.data.get(COLOURED))]


def _fillable(family: Objects, key: str, atlas: _Atlas | None) -> Any:
    """An image of theirs that the atlas can go in, with no harm to paint or to any other object."""
    held = dict.fromkeys(each.data.get(key) for each in sorted(family, key=lambda each: each.name))
    images = list(filter(generated.is_generated, held))
    if same := [each for each in images if not atlas or each.get(BAKED) == atlas.pictures[key][1]]:
        return same[0]
    for image in images:
        if generated.is_edited(image):
            if not image.use_fake_user:
                generated.keep(image)
        elif not (others := set(_holders(image)) - set(family)) or others <= set(followers_of(family)):
            return image
    return None


def _hide_lightmap(obj: bpy.types.Object) -> None:
    if any(shows_lightmap(slot.material) for slot in obj.material_slots):
        show_preview(obj, None)
    show_occlusion(obj, None)


def _detach_lightmap(obj: Any) -> None:
    """The mesh gets back any applied lightmap that its original has."""
    if _LAYOUT not in obj.data:
        return
    will_relink()
    _hide_lightmap(obj)
    original = peek(obj, "original") or {}
    for key in IMAGE, COLOURED, UV_MAP, _LAYOUT:
        obj.data.pop(key, None)
        if key in original:
            obj.data[key] = original[key]
