"""Writing lightmaps beside a model, since model formats have no place for them."""

from pathlib import Path

import bpy

from ..blender import generated
from ..blender.lightmaps import lightmap_of


def write_lightmaps(folder: Path, stem: str, holds_occlusion: bool) -> list[str]:
    """Those that Facetry has baked, but for any that the model's file holds. Returns a note of each."""
    notes = []
    for image in filter(generated.is_generated, dict.fromkeys(map(lightmap_of, bpy.context.scene.objects))):
        if image.packed_file and not (holds_occlusion and image.colorspace_settings.is_data):
            name = f"{stem}_{bpy.path.clean_name(image.name)}{Path(image.filepath_raw).suffix}"
            (folder / name).write_bytes(image.packed_file.data)
            notes.append(f"Its lightmap is beside it, as {name}")
    return notes
