"""Vertex light, normals and rendering."""

from ...core.settings import setting
from ...core.settings.mesh import NormalSettings
from ...core.settings.shading import BakeSettings, RenderSettings
from .entry import Entry
from .shared import Shot


class SceneBake(BakeSettings):
    camera: str = setting(
        "", "The viewpoint for highlights, if not the scene's camera", refers_to="CAMERA", advanced=True
    )


BAKE_LIGHTING = Entry(
    "bake_lighting",
    "Bake Lighting",
    "Light the selected meshes into a colour attribute, with shadows and no noise (Gouraud)",
    module="shading.lighting",
    settings=SceneBake,
    icon="LIGHT",
    aliases=("light",),
    is_step=True,
)

PREVIEW_LIGHTING = Entry(
    "preview_lighting",
    "Toggle Unlit Preview",
    "Show the baked colours over each material's texture with no other light",
    module="shading.lighting",
    icon="SHADING_TEXTURE",
)

AVERAGE_NORMALS = Entry(
    "average_normals",
    "Average Normals",
    "Write custom normals that are averaged within a crease angle, and across split seams",
    module="shading.lighting",
    settings=NormalSettings,
    icon="NORMALS_VERTEX",
)


class SceneRender(Shot, RenderSettings):
    filepath: str = setting("", "A .png file to write it to as well", label="File", refers_to="FILE")


RENDER_SHADED = Entry(
    "render_shaded",
    "Render Shaded",
    "Render the camera's view to an image, with flat, Gouraud or Phong shading and no GPU",
    module="shading.rendering",
    settings=SceneRender,
    icon="RENDER_STILL",
    aliases=("render",),
    changes_data=False,
    needs_objects=False,
    takes_scene=True,
    extensions=(".png",),
    asks_for_file=False,
    makes_pictures=True,
)
