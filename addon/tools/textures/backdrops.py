"""Distant objects as a picture on a card."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
from mathutils import Matrix

from ....core.arrays import Floats
from ....core.errors import InputError
from ....core.jobs import Job
from ....core.limits import check_size
from ....core.mesh import Mesh
from ....core.settings.textures import BackdropSettings
from ....core.textures.cards import Card, card_for, unpremultiply, within_white
from ...blender import generated, materials, scratch
from ...blender.atmosphere import veil
from ...blender.compat import set_still_format
from ...blender.console import silenced
from ...blender.evaluated import read_shown, rendered, shape_signature
from ...blender.images import fill_image, new_image, read_image
from ...blender.lights import read_lights
from ...blender.material_read import uncovered
from ...blender.nodes import Graph, Socket
from ...blender.objects import move_unless_moved
from ...blender.placement import camera_for, find_camera
from ...blender.world import world_signature
from ...recipes.generator import Generator, Request
from ...recipes.plan import Result, Subject
from ...recipes.sources import members_of
from ...recipes.storage import PROPERTY, quietly, stored
from ...recipes.tool import Objects

_PIXEL_BYTES = 100


_Photograph = tuple[Card, Floats]
"""The card, and its (rows, columns, 4) pixels."""


class MakeBackdrop(Generator[BackdropSettings, _Photograph, tuple[Card, Floats, float]]):
    suffix = "Backdrop"
    viewport_colour = "TEXTURE"
    source_display = "BOUNDS"

    def dependencies(
        self, obj: bpy.types.Object, settings: BackdropSettings
    ) -> Iterable[bpy.types.ID | None]:
        return bpy.context.scene, find_camera(settings.camera), *members_of(Subject(obj), settings)

    def signature(self, subject: Subject, settings: BackdropSettings) -> object:
        return (
            camera_for(settings.camera),
            shape_signature(members_of(subject, settings)),
            read_lights(),
            world_signature(),
        )

    def read(self, subject: Subject, settings: BackdropSettings, limit: float) -> _Photograph:
        members = members_of(subject, settings)
        card = card_for(
            read_shown(members).scenery(limit).points, camera_for(settings.camera), settings.sharpness
        )
        what = f"A picture of {card.width:,} by {card.height:,}"
        check_size(card.width * card.height * _PIXEL_BYTES, limit, what, "lower Sharpness")
        return card, _photograph(members, card, settings)

    def compute(
        self, mesh: Mesh, settings: BackdropSettings, inputs: _Photograph, limit: float
    ) -> Job[tuple[Mesh, tuple[Card, Floats, float]]]:
        yield 0.9
        return inputs[0].mesh(), (inputs[0], *within_white(unpremultiply(inputs[1])))

    def attach(self, obj: Any, settings: BackdropSettings, extras: tuple[Card, Floats, float] | None) -> None:
        def look(graph: Graph) -> dict[str, Socket]:
            colour, alpha = graph.node(
                "TexImage", image=new_image(obj.name, has_alpha=True), extension="EXTEND"
            ).outputs
            return {
                "Surface": graph(
                    "BsdfPrincipled", (0, 0, 0, 1), Alpha=alpha, Specular_IOR_Level=0, Emission_Color=colour
                )
            }

        if not (slot := materials.first_slot(obj)).material:
            slot.material = materials.new_material("Backdrop", look, (0.4, 0.45, 0.5))
            slot.material.cycles.emission_sampling = "NONE"
        materials.attach_picture(obj, extras and extras[1])

    def picture(self, extras: tuple[Card, Floats, float]) -> Floats:
        return extras[1]

    def write(self, obj: Any, settings: BackdropSettings, extras: tuple[Card, Floats, float]) -> None:
        card, pixels, strength = extras
        move_unless_moved(obj, Matrix(card.matrix.tolist()))
        if node := materials.picture_node(material := uncovered(obj.material_slots[0].material)):
            fill_image(node.image, pixels)
            with generated.rewriting(material):
                for shader in (each for each in material.node_tree.nodes if each.type == "BSDF_PRINCIPLED"):
                    shader.inputs["Emission Strength"].default_value = strength

    def blocks(self, obj: bpy.types.Object) -> Iterable[bpy.types.ID | None]:
        return [materials.picture_of(obj)]

    def add(self, request: Request, result: Result) -> bpy.types.Object:
        obj = super().add(request, result)
        obj.visible_shadow = obj.visible_diffuse = False
        with quietly():
            stored(obj).live = False  # A render cannot be interrupted.
        return obj

    def describe(self, obj: Any) -> str:
        return "One face. Rebuild renders it again"


def _photograph(members: Objects, card: Card, settings: BackdropSettings) -> Floats:
    """In a copy of the scene, so that the user's settings are never touched.

    With no window there may be no GPU.
    """
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        lens: Any = stack.enter_context(scratch.temporary(bpy.data.cameras.new(scratch.NAME)))
        camera, *copies = (
            stack.enter_context(scratch.temporary(obj))
            for obj in (bpy.data.objects.new(scratch.NAME, lens), *(m.copy() for m in members))
        )
        scene: Any = stack.enter_context(scratch.temporary(bpy.context.scene.copy()))
        for collection in scene.collection.children, scene.collection.objects:
            for child in list(collection):
                collection.unlink(child)
        for copy in copies:
            copy.property_unset(PROPERTY)  # Or it would pass for a source that is due to be shown again.
            copy.hide_render = False
            for slot in (slot for slot in copy.material_slots if settings.haze and slot.material):
                hazy = stack.enter_context(scratch.temporary(slot.material.copy()))
                veil(hazy, settings.haze_colour, settings.haze, card.depth)
                slot.link, slot.material = "OBJECT", hazy
        for obj in camera, *copies, *(obj for obj in rendered() if obj.type == "LIGHT"):
            scene.collection.objects.link(obj)
        scene.timeline_markers.clear()
        scene.camera, camera.matrix_world = camera, Matrix(card.eye.tolist())
        lens.type = "ORTHO" if card.is_orthographic else "PERSP"
        lens.sensor_fit = "HORIZONTAL"
        lens.ortho_scale = card.size[0]
        lens.lens = lens.sensor_width * card.depth / card.size[0]
        lens.shift_x, lens.shift_y = card.middle / card.size[0]
        lens.clip_start, lens.clip_end = card.depth / 2, card.farthest * 2

        render = scene.render
        if bpy.app.background and render.engine != "CYCLES":
            render.engine, scene.cycles.use_denoising = "CYCLES", False
        scene.cycles.samples = scene.eevee.taa_render_samples = settings.samples
        render.resolution_x, render.resolution_y, render.resolution_percentage = card.width, card.height, 100
        render.pixel_aspect_x = max(card.pixel_aspect, 1)
        render.pixel_aspect_y = max(1 / card.pixel_aspect, 1)
        render.use_border = render.use_compositing = render.use_sequencer = render.use_multiview = (
            render.use_stamp
        ) = False
        render.film_transparent = True
        render.filepath = str(folder / "card.exr")
        scene.cycles.filter_width = 1
        render.filter_size = 1
        set_still_format(render.image_settings, "OPEN_EXR", "RGBA")
        had_result = "Render Result" in bpy.data.images
        try:
            with silenced():
                bpy.ops.render.render(write_still=True, scene=scene.name)
        except RuntimeError as error:
            raise InputError(f"The render failed: {str(error).strip()}") from None
        if not had_result and "Render Result" in bpy.data.images:
            bpy.data.images.remove(bpy.data.images["Render Result"])
        return read_image(folder / "card.exr")
