"""Distant objects as a picture on a card."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ....core.arrays import Floats
from ....core.errors import InputError
from ....core.hashing import fingerprint
from ....core.jobs import Job
from ....core.limits import check_size
from ....core.mesh import Attribute, Mesh
from ....core.textures.cards import Card, card_for, straightened
from ... import catalogue
from ...blender import materials, scratch
from ...blender.attributes import read_array
from ...blender.compat import set_still_format
from ...blender.console import silenced
from ...blender.evaluated import glance, read_shown, rendered
from ...blender.images import packed_image, read_image
from ...blender.lights import read_lights, read_world
from ...blender.mesh_write import write_mesh
from ...blender.nodes import Graph, Socket
from ...blender.objects import camera_for
from ...catalogue.textures import BackdropSettings
from ...recipes.gatherer import Gatherer, members_of
from ...recipes.storage import muted, stored
from ...recipes.tool import Objects

_PIXEL_BYTES = 100


class MakeBackdrop(Gatherer[BackdropSettings]):
    entry = catalogue.MAKE_BACKDROP
    suffix = "Backdrop"
    viewport_colour = "TEXTURE"

    def read(self, obj: bpy.types.Object | None, settings: BackdropSettings) -> Any:
        return camera_for(settings.camera), glance(members_of(settings, obj)), read_lights(), read_world()

    def compute(
        self, mesh: Any, settings: BackdropSettings, surroundings: Any, limit: float
    ) -> Job[tuple[Card, Floats]]:
        members = surroundings or members_of(settings)
        card = card_for(
            read_shown(members).scenery(limit).points, camera_for(settings.camera), settings.sharpness
        )
        check_size(
            card.width * card.height * _PIXEL_BYTES,
            limit,
            f"A picture of {card.width:,} by {card.height:,}",
            "lower Sharpness",
        )
        pixels = _photograph(members, card, settings.samples)
        yield 0.9
        return card, straightened(pixels)

    def new_data(self, name: str, result: tuple[Card, Floats]) -> bpy.types.Mesh:
        data, square = bpy.data.meshes.new(name), np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
        mesh = Mesh.from_faces(np.pad((square - 0.5) * result[0].size, ((0, 0), (0, 1))), [range(4)])
        write_mesh(data, mesh.with_attributes({"UVMap": Attribute("CORNER", "FLOAT2", square)}))
        return data

    def contents(self, data: bpy.types.Mesh) -> str:
        return fingerprint(read_array(data, "position", "FLOAT_VECTOR"))

    def describe(self, obj: Any) -> str:
        return "One face. Rebuild renders it again"

    def equip(self, obj: Any, settings: BackdropSettings, result: tuple[Card, Floats]) -> None:
        card, pixels = result
        super().equip(obj, settings, result)
        for member in members_of(settings):
            member.display_type = "BOUNDS"
        if not obj.material_slots:
            obj.data.materials.append(None)
            with muted():
                stored(obj).live = False  # A render cannot be interrupted.
        if materials.is_default(obj.active_material):
            obj.active_material = None
            materials.release_unused()
        strength = max(float(np.quantile(pixels[::3, ::3, :3], 0.9999)), 1.0)
        image = materials.marked(packed_image(obj.name, pixels / np.array([strength] * 3 + [1], np.float32)))

        def look(graph: Graph) -> dict[str, Socket]:
            colour, alpha = graph.node("TexImage", image=image, extension="EXTEND").outputs
            return {
                "Surface": graph(
                    "BsdfPrincipled",
                    (0, 0, 0, 1),
                    Alpha=alpha,
                    Specular_IOR_Level=0,
                    Emission_Color=colour,
                    Emission_Strength=strength,
                )
            }

        obj.matrix_world, obj.visible_shadow, obj.visible_diffuse = Matrix(card.matrix.tolist()), False, False
        if not obj.active_material:
            obj.active_material = materials.default_material(
                "Backdrop", look, (0.4, 0.45, 0.5), image.session_uid
            )
            obj.active_material.cycles.emission_sampling = "NONE"
        materials.release_unused()


def _photograph(members: Objects, card: Card, samples: int) -> Floats:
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
            copy.hide_render = False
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
        scene.cycles.samples = scene.eevee.taa_render_samples = samples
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


MAKE_BACKDROP = MakeBackdrop()
