"""The flat, Gouraud and Phong renderer."""

import bpy

from ....core.formats.storage import write_whole
from ....core.jobs import Job, portion
from ....core.scene import Scenery, View
from ....core.settings.shading import SceneRender
from ....core.shading.casters import linking_of
from ....core.shading.rendering import render_job
from ...blender import generated, links
from ...blender.default_scene import add_camera, add_lights
from ...blender.evaluated import rendered, shaded_layers
from ...blender.images import fill_image, fillable, new_image, show_image
from ...blender.instancing import all_questions
from ...blender.lights import read_lights
from ...blender.linking import read_linked
from ...blender.material_bake import paints_job
from ...blender.placement import camera_for
from ...blender.shadows import ShadowCasting
from ...blender.view_nodes import ViewReader
from ...blender.world import read_world
from ...recipes.tool import Objects, Outcome, Tool, check_suffix, output_path

IMAGE = "Facetry Render"


class RenderShaded(Tool[SceneRender]):
    def stage(self) -> None:
        add_camera(is_orthographic=False)
        add_lights()

    def run(self, objects: Objects, settings: SceneRender, limit: float) -> Job[Outcome]:
        path = (
            check_suffix(output_path(settings.filepath), self.entry.extensions) if settings.filepath else None
        )
        camera = camera_for(settings.camera)
        lights, world = read_lights(), read_world()
        shown = read_linked(rendered(settings.collection), lights, shaded_layers, all_questions)
        seen = [model for model in shown.models if linking_of(model).is_seen]
        casting = ShadowCasting.of(shown).job(limit) if settings.shadows or settings.occlusion else None
        view = View(Scenery([]), camera)
        baking = paints_job(seen, shown.materials, view, limit, reader=ViewReader(camera))
        models, paints = yield from portion(baking, 0, 0.15)
        casters = (yield from portion(casting, 0.15, 0.2)) if casting else None
        job = render_job(Scenery(models, limit), camera, lights, world, settings, paints, limit, casters)
        pixels = yield from portion(job, 0.2, 0.99)
        yield 1.0
        image = bpy.data.images.get(IMAGE) or new_image(IMAGE, has_alpha=True)
        with links.changing() as notices:
            image = fillable(generated.mark(image), pixels, image.users)
        fill_image(image, pixels)
        image.use_fake_user = True
        if path:
            write_whole(path, image.packed_file.data)
        show_image(image)
        return Outcome(
            f"Rendered {pixels.shape[1]} by {pixels.shape[0]}, as the image '{image.name}'", notices
        )
