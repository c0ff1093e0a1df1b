"""Vertex light, normals and rendering."""

from ...core.settings import setting
from ...core.settings.mesh import NormalSettings
from ...core.settings.shading import BakeSettings, RenderSettings
from .entry import Entry
from .shared import CameraSettings


class SceneBake(BakeSettings):
    camera: str = setting(
        "", "The viewpoint for highlights, if not the scene's camera", refers_to="CAMERA", advanced=True
    )


BAKE_LIGHTING = Entry(
    "bake_lighting",
    "Bake Lighting",
    "Light the selected meshes into a colour attribute, with shadows and no noise (Gouraud)",
    "shading.lighting.BakeLighting",
    SceneBake,
    makes="STEP",
    title="Lighting",
    icon="LIGHT",
    aliases=("light",),
)

PREVIEW_LIGHTING = Entry(
    "preview_lighting",
    "Toggle Unlit Preview",
    "Show the baked colours over each material's texture with no other light",
    "shading.lighting.PreviewLighting",
    icon="SHADING_TEXTURE",
)

AVERAGE_NORMALS = Entry(
    "average_normals",
    "Average Normals",
    "Write custom normals that are averaged within a crease angle, and across split seams",
    "shading.lighting.AverageNormals",
    NormalSettings,
    icon="NORMALS_VERTEX",
)


class SceneRender(CameraSettings, RenderSettings):
    filepath: str = setting("", "A .png file to write it to as well", label="File", refers_to="FILE")


RENDER_SHADED = Entry(
    "render_shaded",
    "Render Shaded",
    "Render the camera's view to an image, with flat, Gouraud or Phong shading and no GPU",
    "shading.rendering.RenderShaded",
    SceneRender,
    takes="SCENE",
    makes="IMAGE",
    icon="RENDER_STILL",
    aliases=("render",),
    extensions=(".png",),
)
