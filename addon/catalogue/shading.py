"""Vertex light, normals and rendering."""

from ...core.settings.mesh import NormalSettings
from ...core.settings.shading import SceneBake, SceneRender
from .entry import Entry

BAKE_LIGHTING = Entry(
    "bake_lighting",
    "Bake Lighting",
    "Light the selected meshes into a colour attribute or a lightmap, with shadows and no noise",
    "shading.lightmaps.BakeLightingOrLightmap",
    SceneBake,
    makes="STEP",
    title="Lighting",
    icon="LIGHT",
    aliases=("light",),
)

PREVIEW_LIGHTING = Entry(
    "preview_lighting",
    "Toggle Unlit Preview",
    "Show the baked light over each material's texture with no other light",
    "shading.preview.PreviewLighting",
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
