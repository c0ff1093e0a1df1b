"""What the steps that texture a mesh share."""

import bpy

from ..core.shading import Picture
from .paints import read_picture
from .recipe import mesh_of, original_of, read_steps
from .refiner import Refiner
from .scene import find_image
from .tool import S
from .wiring import adopt, unwire
from .writer import active_layers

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
