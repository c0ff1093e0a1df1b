"""What the steps that texture a mesh share."""

from collections.abc import Iterable
from dataclasses import dataclass

import bpy

from ....core.arrays import Floats
from ... import catalogue
from ...blender import generated
from ...blender.images import fill_image, fillable, holds, new_image
from ...blender.material_links import (
    LABEL,
    Wiring,
    adopt_materials,
    attach_copies,
    attach_image,
    connect,
    image_of,
    restore_materials,
    textured_copies,
    wired_materials,
)
from ...blender.mesh_write import active_layers
from ...blender.objects import mesh_of
from ...recipes.plan import Subject
from ...recipes.step import Inputs, Step
from ...recipes.storage import read_steps
from ...recipes.tool import S

PROJECTED, UNWRAPPED = "Projected", "UVMap"


@dataclass(frozen=True, eq=False)
class Texture:
    wiring: Wiring
    pixels: Floats | None = None
    """(rows, columns, 3), for a step that bakes an image."""
    selected: tuple[str, ...] = ()
    """The sources that no setting lists yet."""


class TextureStep(Step[S, Inputs, Texture]):
    """It wires an image or a colour attribute into copies of the object's materials."""

    keeps_geometry = reaches_levels = True
    role = "Colour"
    viewport_colour = "TEXTURE"

    def image_name(self, obj: bpy.types.Object, settings: S) -> str:
        """Of the image that it bakes, or nothing if it bakes none."""
        return ""

    def attach(self, obj: bpy.types.Object, settings: S, extras: Texture | None) -> S | None:
        name, pixels = self.image_name(obj, settings), extras.pixels if extras else None
        image = own if generated.is_generated(own := image_of(obj, self.name)) else None
        attach_copies(obj, must_own=not (image and pixels is not None and holds(image, pixels)))
        if name and image:
            image = fillable(image, pixels, len(wired_materials(obj)))
        elif name:
            image = new_image(name, is_colour=self.role == "Colour")
        attach_image(obj, self.name, self.role, image if name else None)
        return None

    def write(self, obj: bpy.types.Object, settings: S, extras: Texture) -> None:
        if (
            extras.pixels is not None
            and (image := image_of(obj, self.name))
            and not holds(image, extras.pixels)
        ):
            image.name = self.image_name(obj, settings)
            fill_image(image, extras.pixels)
        if self._shown(obj) is self:
            connect(obj, self.role, extras.wiring)
            maps = mesh_of(obj).uv_layers
            if self.role == "Colour" and extras.wiring.uv_map in maps:  # Solid shading and painting use it.
                maps.active = maps[extras.wiring.uv_map]

    def picture(self, extras: Texture) -> Floats | None:
        return extras.pixels

    def _shown(self, obj: bpy.types.Object) -> object:
        """The last step in this role covers the others."""
        tools = (step.tool for step in reversed(read_steps(obj)) if not step.mute)
        return next((tool for tool in tools if getattr(tool, "role", "") == self.role), None)

    def mute(self, obj: bpy.types.Object) -> None:
        if not self._shown(obj):
            connect(obj, self.role, None)

    def blocks(self, obj: bpy.types.Object) -> Iterable[bpy.types.ID | None]:
        return filter(generated.is_generated, [image_of(obj, self.name)])

    def remove(self, obj: bpy.types.Object) -> None:
        for image in filter(generated.is_edited, self.blocks(obj)):
            generated.keep(image)
        if textured_copies(obj):
            attach_copies(obj, must_own=True)
        attach_image(obj, self.name, self.role, None)
        self.mute(obj)
        has_others = any(
            node.label.startswith(LABEL) for m in textured_copies(obj) for node in m.node_tree.nodes
        )
        if not (has_others or any(isinstance(step.tool, TextureStep) for step in read_steps(obj))):
            restore_materials(obj)

    def release(self, obj: bpy.types.Object) -> None:
        adopt_materials(obj)


def uv_map_of(subject: Subject) -> str:
    """An earlier projection's, or else the one that renders, which a generator may have made."""
    if any(step.tool.entry is catalogue.PROJECT_TEXTURE for step in subject.steps):
        return PROJECTED
    return active_layers(subject.original or mesh_of(subject.obj))[1] or UNWRAPPED
