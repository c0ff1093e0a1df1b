"""The flat, Gouraud and Phong renderer."""

from dataclasses import dataclass

import bpy

from ...core.jobs import Job, portion
from ...core.settings import setting
from ...core.shading import RenderSettings
from ...core.shading.rendering import render_job
from ..framing import add_camera, add_lights
from ..images import packed_image, save_image, show_image
from ..lamps import read_lights, read_world
from ..paints import read_paints, with_names
from ..scene import camera_for
from ..scenery import photographed, read_shown, shaded_layers
from ..shots import Shot
from ..tool import Objects, Outcome, Tool, check_suffix, output_path

IMAGE = "Facetry Render"


@dataclass(frozen=True, kw_only=True)
class SceneRender(Shot, RenderSettings):
    filepath: str = setting("", "A .png file to write it to as well", label="File", refers_to="FILE")


class RenderShaded(Tool[SceneRender]):
    name = "render_shaded"
    aliases = ("render",)
    label = "Render Shaded"
    description = "Render the camera's view to an image, with flat, Gouraud or Phong shading and no GPU"
    icon = "RENDER_STILL"
    settings = SceneRender
    extensions = (".png",)
    changes_data = needs_objects = asks_for_file = False
    takes_scene = makes_pictures = True

    def stage(self) -> None:
        add_camera(is_orthographic=False)
        add_lights()

    def run(self, objects: Objects, settings: SceneRender, limit: float) -> Job[Outcome]:
        path = check_suffix(output_path(settings.filepath), self.extensions) if settings.filepath else None
        camera = camera_for(settings.camera)
        shown = read_shown(photographed(settings.collection), shaded_layers)
        paints = with_names(read_paints(shown.materials))
        job = render_job(shown.scenery(limit), camera, read_lights(), read_world(), settings, paints, limit)
        pixels = yield from portion(job, 0, 0.99)
        yield 1.0
        image = packed_image(IMAGE, pixels, bpy.data.images.get(IMAGE))
        image.use_fake_user = True
        if path:
            save_image(image, path)
        show_image(image)
        return Outcome(f"Rendered {pixels.shape[1]} by {pixels.shape[0]}, as the image '{image.name}'")


RENDER_SHADED = RenderShaded()
