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
from ...blender.lightmaps import HAS_COLOUR, IMAGE, UV_MAP, lightmap_of
from ...blender.material_read import colour_layers, is_preview, uncovered
from ...blender.materials import first_slot
from ...blender.mesh_write import active_layers, set_active_layers
from ...blender.objects import mesh_of
from ...blender.previews import BakedLight, is_beyond_gltf, set_preview, show_preview
from ...recipes.build import undo_step
from ...recipes.plan import Subject
from ...recipes.slots import materials_after
from ...recipes.storage import original_of, read_steps
from ...recipes.tool import Objects, Outcome, Tool

APPLIED = "facetry_applied_light"
"""On a mesh: the hashes of the colour attributes that hold only the light of an applied bake."""
_TWO_TEXTURES = (
    "glTF can only take a lightmap over a texture as its occlusion: for this very look, bake with Base Colour"
)
_UNCLAMPED = "glTF cannot hold a lightmap of floats: to export this look, bake with Clamp"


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


def _baked_light(obj: bpy.types.Object) -> BakedLight | None:
    """The last bake of a whole colour."""
    steps = [step for step in read_steps(obj) if not step.mute]
    for place, step in reversed(list(enumerate(steps))):
        settings = step.settings
        if step.tool.entry is not catalogue.BAKE_LIGHTING:
            continue
        if settings.target == "IMAGE":
            image = obj.data.get(IMAGE)
            return image and BakedLight(
                obj.data[UV_MAP], settings.has_base_colour, "", image, settings.term == "OCCLUSION"
            )
        if settings.channel == "RGB":
            is_tinted = tint_of(Subject(obj, original_of(obj)).before(place, steps), settings)
            name = settings.attribute
            return BakedLight(name, settings.has_base_colour, tinted_name(name) if is_tinted else "")
    return None


def _held_light(obj: bpy.types.Object) -> BakedLight:
    """That of a mesh with no such step, as after Apply."""
    if image := lightmap_of(obj):
        return BakedLight(
            obj.data[UV_MAP], bool(image.get(HAS_COLOUR)), "", image, image.colorspace_settings.is_data
        )
    name = active_layers(mesh_of(obj))[3]
    return BakedLight(name.removesuffix(SUFFIX), tinted=name if name.endswith(SUFFIX) else "")


def follow_bakes(obj: bpy.types.Object, slots: list[Any] | None = None) -> None:
    """Have these slots preview its last bake. By default they are those that show a preview now."""
    slots = [slot for slot in obj.material_slots if is_preview(slot.material)] if slots is None else slots
    if slots and (light := _baked_light(obj)):
        for slot in slots:
            set_preview(slot, light)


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
        was_on = any(is_preview(slot.material) for obj in objects for slot in obj.material_slots)
        warnings, shows_image = set(), False
        with undo_step() as notices:
            for obj in objects:
                first_slot(obj)
                light = _baked_light(obj) or _held_light(obj)
                if not was_on and any(is_beyond_gltf(slot.material, light) for slot in obj.material_slots):
                    warnings.add(_TWO_TEXTURES)
                if not was_on and light.image and light.image.is_float:
                    warnings.add(_UNCLAMPED)
                show_preview(obj, None if was_on else light)
                if light.image:  # Solid view places the texture by the active UV map.
                    _, rendered, active, shown = active_layers(data := mesh_of(obj))
                    set_active_layers(data, (rendered if was_on else light.layer, rendered, active, shown))
                    shows_image = not was_on
        summary = f"The preview is {'off' if was_on else 'on'}"
        return Outcome(summary, [*notices, *warnings], viewport_colour="TEXTURE" * shows_image)
