"""Showing baked light with an object's own colours."""

from typing import Any

import bpy

from ....core.hashing import fingerprint
from ....core.jobs import Job
from ....core.settings import Settings
from ....core.settings.shading import SceneBake
from ....core.shading.tinting import SUFFIX, tinted_name
from ... import catalogue
from ...blender.attributes import read_attribute
from ...blender.lightmaps import COLOURED, HAS_COLOUR, IMAGE, UV_MAP, lightmap_of
from ...blender.material_read import colour_layers, is_preview, uncovered
from ...blender.materials import first_slot
from ...blender.mesh_write import active_layers, set_active_layers
from ...blender.objects import mesh_of
from ...blender.previews import BakedLight, is_textured, set_preview, show_preview
from ...recipes.build import undo_step
from ...recipes.plan import Subject
from ...recipes.slots import materials_after
from ...recipes.storage import original_of, read_steps
from ...recipes.tool import Objects, Outcome, Tool

APPLIED = "facetry_applied_light"
"""On a mesh: the hashes of the colour attributes that hold only the light of an applied bake."""


def tint_of(subject: Subject, settings: SceneBake) -> str:
    """The colour attribute that the object showed before this bake, if the bake would hide it."""
    data: Any = subject.original or mesh_of(subject.obj)
    if settings.has_base_colour or settings.target == "IMAGE":
        return ""
    names = [name for name in data.color_attributes.keys() if not name.endswith(SUFFIX)]  # noqa: SIM118
    if not (names := [name for name in names if name != settings.attribute]):
        return ""
    used = colour_layers(list(map(uncovered, materials_after(subject.obj, subject.steps))) or [None])
    if "" in used:
        shown = active_layers(data)[3]
        used.add(names[0] if shown.endswith(SUFFIX) else shown)
    painted = (
        name
        for name in names
        if name in used and fingerprint(read_attribute(data, name)) not in data.get(APPLIED, "")
    )
    return next(painted, "")


def needs_coloured(subject: Subject, settings: SceneBake) -> bool:
    """Whether glTF can show the preview of this bake only with the colours and the light in one image."""
    if settings.target != "IMAGE" or settings.term == "OCCLUSION":
        return False
    materials = map(uncovered, materials_after(subject.obj, subject.steps))
    return not settings.is_clamped or (not settings.has_base_colour and any(map(is_textured, materials)))


def _lightmap_light(data: Any, has_colour: bool, is_occlusion: bool, is_float: bool) -> BakedLight:
    return BakedLight(data[UV_MAP], has_colour, "", data[IMAGE], is_occlusion, is_float, data.get(COLOURED))


def _baked_light(obj: bpy.types.Object) -> BakedLight | None:
    """The last bake of a whole colour."""
    steps = [step for step in read_steps(obj) if not step.mute]
    for place, step in reversed(list(enumerate(steps))):
        settings = step.settings
        if step.tool.entry is not catalogue.BAKE_LIGHTING:
            continue
        if settings.target == "IMAGE":
            kind = settings.has_base_colour, settings.term == "OCCLUSION", not settings.is_clamped
            return obj.data.get(IMAGE) and _lightmap_light(obj.data, *kind)
        if settings.channel == "RGB":
            is_tinted = tint_of(Subject(obj, original_of(obj)).before(place, steps), settings)
            name = settings.attribute
            return BakedLight(name, settings.has_base_colour, tinted_name(name) if is_tinted else "")
    return None


def _held_light(obj: bpy.types.Object) -> BakedLight:
    """That of a mesh with no such step, as after Apply."""
    if image := lightmap_of(obj):
        kind = (
            bool(image.get(HAS_COLOUR)),
            image.colorspace_settings.is_data,
            image.filepath_raw.endswith(".exr"),
        )
        return _lightmap_light(obj.data, *kind)
    name = active_layers(mesh_of(obj))[3]
    return BakedLight(name.removesuffix(SUFFIX), tinted=name if name.endswith(SUFFIX) else "")


def previewed_slots(obj: bpy.types.Object) -> list[int]:
    return [number for number, slot in enumerate(obj.material_slots) if is_preview(slot.material)]


def follow_bakes(obj: bpy.types.Object, slots: list[int] | None = None) -> None:
    """Have these slots preview its last bake. By default they are those that show a preview now."""
    slots = previewed_slots(obj) if slots is None else slots
    if slots and (light := _baked_light(obj)):
        first_slot(obj)
        for number in slots:
            set_preview(obj.material_slots[number], light)


class PreviewLighting(Tool[Settings]):
    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        return [
            obj
            for obj in super().targets(selected, active)
            if len(mesh_of(obj).color_attributes) or lightmap_of(obj) or is_preview(obj.active_material)
        ]

    def poll(self, objects: Objects) -> str:
        return super().poll(objects) if objects else "Select a mesh that has a colour attribute or a lightmap"

    def run(self, objects: Objects, settings: Settings, limit: float) -> Job[Outcome]:
        yield 1.0
        was_on = any(map(previewed_slots, objects))
        shows_image = False
        with undo_step() as notices:
            for obj in objects:
                first_slot(obj)
                light = _baked_light(obj) or _held_light(obj)
                show_preview(obj, None if was_on else light)
                if light.image:  # Solid view places the texture by the active UV map.
                    _, rendered, active, shown = active_layers(data := mesh_of(obj))
                    set_active_layers(data, (rendered if was_on else light.layer, rendered, active, shown))
                    shows_image = not was_on
        summary = f"The preview is {'off' if was_on else 'on'}"
        return Outcome(summary, notices, viewport_colour="TEXTURE" * shows_image)
