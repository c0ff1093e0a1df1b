"""Pictures to and from Blender. Rows start at the bottom."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.colours import to_srgb
from ...core.errors import InputError
from ...core.formats.png import png_bytes
from ...core.hashing import fingerprint
from . import generated, scratch
from .compat import set_still_format
from .generated import BAKED
from .links import will_relink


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
        if not image.size[0]:
            raise InputError(f"{path} could not be read: it is cut short, or is no {path.suffix} file")
        return read_pixels(image)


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
            image.save_render(str(path.absolute()), scene=scene)
        except RuntimeError:
            raise InputError(f"{path} could not be written") from None


def new_image(name: str, has_alpha: bool = False, is_colour: bool = True) -> bpy.types.Image:
    """A generated image for `fill_image`, which until then is one grey pixel."""
    will_relink()
    image = generated.mark(bpy.data.images.new(name, 1, 1, alpha=has_alpha, is_data=not is_colour))
    fill_image(image, np.full((1, 1, 3), 0.5, np.float32))
    return image


def holds(image: Any, pixels: Floats) -> bool:
    """Whether these are the pixels that it was last filled with. Format 1 noted a ninth of them."""
    known = image.get(BAKED, "").partition(" ")[0]
    return any(known == fingerprint(pixels.shape, part) for part in (pixels, pixels[::3, ::3]))


def fill_image(image: Any, pixels: Floats, known: str = "") -> None:
    """Pack (rows, columns, 1, 3 or 4) linear values as 8 bits. The same again leave any paint in place.

    Give their hash if it is `known`.
    """
    if image.get(BAKED) == known or (not known and holds(image, pixels)):
        return
    known = known or fingerprint(pixels.shape, pixels)
    if not image.colorspace_settings.is_data:
        pixels = np.concatenate([to_srgb(pixels[..., :3]), pixels[..., 3:]], axis=2)
    _pack(image, png_bytes(pixels, depth=8), ".png", known)


def fill_exr(image: Any, pixels: Floats, known: str) -> None:
    """Pack (rows, columns, 3) linear values as floats, given their hash."""
    with TemporaryDirectory() as folder:
        write_exr(path := Path(folder, "image.exr"), pixels)
        _pack(image, path.read_bytes(), path.suffix, known)


def _pack(image: Any, contents: bytes, suffix: str, known: str) -> None:
    image[BAKED] = generated.in_memory[image.session_uid] = known
    image.pack(data=contents, data_len=len(contents))
    image.source, image.filepath_raw = "FILE", f"//{bpy.path.clean_name(image.name)}{suffix}"
    image.buffers_free()
    image.update_tag()
    generated.seal(image)


def fillable(image: Any, pixels: Floats | None, uses: int = 1) -> bpy.types.Image:
    """The image, or a copy if filling it would wipe out paint or change more than these `uses` of it.

    The pixels are None while they are not known yet.
    """
    if pixels is not None and holds(image, pixels):
        return image
    if generated.is_shared(image, uses):
        return generated.copy_of(image)
    if pixels is None or not generated.is_edited(image):
        return image
    name = image.name
    generated.keep(image)
    copy = generated.copy_of(image)
    copy.name = name
    return copy


def read_pixels(image: Any) -> Floats:
    """(rows, columns, channels)"""
    pixels = np.empty((*image.size[:][::-1], image.channels), np.float32)
    image.pixels.foreach_get(pixels.reshape(-1))
    return pixels


def image_signature(image: Any) -> object:
    """It changes when the pixels do. Only those that are being painted have to be read."""
    if image.is_dirty:
        return fingerprint(read_pixels(image))
    path = Path(bpy.path.abspath(image.filepath, library=image.library))
    saved = image.packed_file.size if image.packed_file else path.is_file() and path.stat().st_mtime
    return saved, image.get(BAKED), image.size[:], image.colorspace_settings.name, image.generated_color[:]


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
