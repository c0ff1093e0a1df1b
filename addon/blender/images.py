"""Pictures to and from Blender. Rows start at the bottom."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.colours import to_srgb
from ...core.errors import InputError
from ...core.formats.png import png_bytes
from ...core.formats.storage import write_whole
from . import scratch
from .compat import set_still_format


def load_image(path: Path) -> Any:
    if not path.is_file():
        raise InputError(f"{path} could not be read: there is no such file")
    try:
        return bpy.data.images.load(str(path.resolve()))
    except RuntimeError:
        raise InputError(f"{path} could not be read as a picture") from None


def read_image(path: Path) -> Floats:
    """(rows, columns, 4)"""
    image: Any
    with scratch.temporary(load_image(path)) as image:
        image.colorspace_settings.name, image.alpha_mode = "Non-Color", "CHANNEL_PACKED"
        columns, rows = image.size
        if not columns:
            raise InputError(f"{path} could not be read: it is cut short, or is no {path.suffix} file")
        pixels = np.empty((rows, columns, image.channels), np.float32)
        image.pixels.foreach_get(pixels.reshape(-1))
    return pixels


def write_exr(path: Path, values: Floats) -> None:
    """(rows, columns) greys or (rows, columns, 3) colours, as 32-bit floats."""
    rows, columns = values.shape[:2]
    blank = bpy.data.images.new(scratch.NAME, columns, rows, float_buffer=True, is_data=True)
    image: Any
    scene: Any
    with scratch.temporary(blank) as image, scratch.temporary(bpy.data.scenes.new(scratch.NAME)) as scene:
        pixels = np.ones((rows, columns, 4), np.float32)
        pixels[..., :3] = values.reshape(rows, columns, -1)
        image.pixels.foreach_set(pixels.reshape(-1))
        del pixels
        form = scene.render.image_settings
        set_still_format(form, "OPEN_EXR", "RGB")
        form.color_depth = "32"
        scene.view_settings.view_transform, scene.render.dither_intensity = "Raw", 0
        try:
            image.save_render(str(path), scene=scene)
        except RuntimeError:
            raise InputError(f"{path} could not be written") from None


def packed_image(name: str, pixels: Floats, reuse: Any = None, is_colour: bool = True) -> Any:
    """An 8-bit image of (rows, columns, 3 or 4) linear values, which is saved with the file."""
    image: Any = bpy.data.images.new(name, 1, 1, alpha=pixels.shape[2] == 4, is_data=not is_colour)
    if is_colour:
        pixels = np.concatenate([to_srgb(pixels[..., :3]), pixels[..., 3:]], axis=2)
    contents = png_bytes(pixels, depth=8)
    image.pack(data=contents, data_len=len(contents))
    image.source = "FILE"
    if reuse:
        reuse.user_remap(image)
        name = reuse.name
        bpy.data.images.remove(reuse)
        image.name = name
    image.filepath_raw = f"//{bpy.path.clean_name(image.name)}.png"
    return image


def save_image(image: Any, path: Path) -> None:
    write_whole(path, image.packed_file.data)


def show_image(image: bpy.types.Image) -> None:
    """In an Image Editor, opened as it would be for a render if there is none."""

    def editors() -> list[Any]:
        windows = bpy.context.window_manager.windows
        return [
            area.spaces.active
            for window in windows
            for area in window.screen.areas
            if area.ui_type == "IMAGE_EDITOR"
        ]

    if not (bpy.app.background or editors()):
        bpy.ops.render.view_show("INVOKE_DEFAULT")
    for editor in editors()[:1]:
        editor.image = image
