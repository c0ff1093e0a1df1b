"""What the steps that texture a mesh share."""

import bpy

from ....core.shading import Picture
from ...blender.material_links import adopt, unwire
from ...blender.material_read import read_picture
from ...blender.mesh_write import active_layers
from ...blender.objects import find_image
from ...recipes.refiner import Refiner
from ...recipes.storage import mesh_of, original_of, read_steps
from ...recipes.tool import S

PROJECTED, UNWRAPPED = "Projected", "UVMap"


class Texturer(Refiner[S]):
    only_dresses = reaches_levels = True
    role = "Colour"
    viewport_colour = "TEXTURE"

    def undress(self, obj: bpy.types.Object) -> None:
        unwire(obj, self.role)

    def settle(self, obj: bpy.types.Object) -> None:
        adopt(obj)


def uv_map_of(obj: bpy.types.Object) -> str:
    """A projection's, or else the one that renders, which an earlier step may have made."""
    if any(step.tool.name == "project_texture" for step in read_steps(obj)):
        return PROJECTED
    return active_layers(original_of(obj))[1] or active_layers(mesh_of(obj))[1] or UNWRAPPED


def read_heights(name: str) -> Picture | None:
    """As they are stored, whatever the image's colour space."""
    return (
        Picture(read_picture(find_image(name)).pixels[..., :3].mean(axis=2, keepdims=True)) if name else None
    )
