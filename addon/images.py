"""Pictures as data, through Blender, with no colour management. Rows start at the bottom."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.arrays import Floats
from ..core.errors import InputError
from . import scratch


def read_image(path: Path) -> Floats:
    """(rows, columns, 4)"""
    if not path.is_file():
        raise InputError(f"{path} could not be read: there is no such file")
    image: Any
    try:
        loaded = bpy.data.images.load(str(path.resolve()))
    except RuntimeError:
        raise InputError(f"{path} could not be read as a picture") from None
    with scratch.temporary(loaded) as image:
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
        form.file_format, form.color_mode, form.color_depth = "OPEN_EXR", "RGB", "32"
        scene.view_settings.view_transform, scene.render.dither_intensity = "Raw", 0
        try:
            image.save_render(str(path), scene=scene)
        except RuntimeError:
            raise InputError(f"{path} could not be written") from None
