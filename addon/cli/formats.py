"""Opening and saving models with Blender's own importers and exporters."""

from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Any

import bpy

from ...core.errors import InputError
from ...core.formats.gltf import add_instances
from ...core.settings.terrain import HEIGHTMAP_SUFFIXES
from ..blender.console import silenced
from ..blender.material_maps import wire_directly
from ..blender.material_read import material_inputs
from ..blender.objects import remove_objects
from ..tools.scatter.export import is_scatter, items_for_gltf
from .export_lightmaps import write_lightmaps
from .export_prep import (
    convert_to_meshes,
    leave_grass_as_curves,
    move_colours_to_corners,
    prepare_for_export,
    select_own,
)
from .export_uvs import lead_with_used_uvs
from .units import GRID_UNITS, check_units, scale_to_metres, set_units


@dataclass(frozen=True)
class _Format:
    importer: str
    exporter: str
    export_options: dict[str, Any] = field(default_factory=dict)
    has_shape_keys: bool = False
    has_hair: bool = False
    """Whether it holds curves, points and instances as well as meshes."""
    has_one_uv_map: bool = False
    """Whether its materials place every texture by the same one, and take each straight from its image."""
    has_second_uvs: bool = False
    """Whether it holds the second UV map that a lightmap needs."""
    is_in_metres: bool = False
    """Whether it must be scaled to be so, as its exporter ignores the scene's unit."""
    has_corner_colours: bool = False
    """Whether its exporter passes over any colours but 8-bit ones on face corners."""


GLTF_SUFFIXES = ".glb", ".gltf"
_GLTF = {"export_vertex_color": "ACTIVE", "export_cameras": True, "export_lights": True}
"""By default glTF takes only the colours that a material uses, which would lose baked light."""
_USD_OPTIONS = {"export_animation": True, "use_instancing": True}
_USD = _Format(
    "wm.usd_import", "wm.usd_export", _USD_OPTIONS, has_hair=True, has_second_uvs=True, is_in_metres=True
)
_GRIDS = ".asc", ".tif", ".tiff"
FORMATS = {
    ".blend": _Format("wm.open_mainfile", "wm.save_as_mainfile", {"copy": True}, has_second_uvs=True),
    **{
        suffix: _Format(
            "import_scene.gltf",
            "export_scene.gltf",
            {"export_format": kind, **_GLTF},
            True,
            has_second_uvs=True,
            is_in_metres=True,
        )
        for suffix, kind in zip(GLTF_SUFFIXES, ("GLB", "GLTF_SEPARATE"), strict=True)
    },
    ".fbx": _Format(
        "import_scene.fbx",
        "export_scene.fbx",
        {"add_leaf_bones": False, "path_mode": "COPY", "embed_textures": True, "use_mesh_modifiers": False},
        True,
        has_one_uv_map=True,
        has_second_uvs=True,
    ),
    ".obj": _Format("wm.obj_import", "wm.obj_export", {"export_colors": True}, has_one_uv_map=True),
    ".ply": _Format("wm.ply_import", "wm.ply_export", {"export_normals": True}),
    ".stl": _Format("wm.stl_import", "wm.stl_export"),
    ".abc": _Format(
        "wm.alembic_import",
        "wm.alembic_export",
        {"vcolors": True},
        has_hair=True,
        has_second_uvs=True,
        has_corner_colours=True,
    ),
    ".dae": _Format(
        "wm.collada_import",
        "wm.collada_export",
        has_one_uv_map=True,
        has_second_uvs=True,
        has_corner_colours=True,
    ),
    ".vox": _Format("facetry.import_vox", "facetry.export_vox"),
    ".npy": _Format("facetry.import_scan", ""),
    ".bpt": _Format("facetry.import_patches", "facetry.export_patches"),
    **dict.fromkeys((".bez", ".newell", ""), _Format("facetry.import_patches", "")),
    **dict.fromkeys(HEIGHTMAP_SUFFIXES, _Format("facetry.import_heightmap", "facetry.export_heightmap")),
    **dict.fromkeys((".hgt", *_GRIDS), _Format("facetry.import_heightmap", "")),
    **dict.fromkeys((".usd", ".usda", ".usdc", ".usdz"), _USD),
}
_WITH_UNITS = *GLTF_SUFFIXES, ".blend", ".fbx", ".dae", ".hgt", *_GRIDS


def format_of(path: Path, to_write: bool) -> _Format:
    known = {suffix: form for suffix, form in FORMATS.items() if form.exporter or not to_write}
    if path.suffix.lower() not in known:
        raise InputError(
            f"{path}: that kind of file cannot be {'written' if to_write else 'read'}: "
            f"the name must end in one of {', '.join(filter(None, known))}"
        )
    return known[path.suffix.lower()]


def new_file() -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def open_model(path: Path, units: str = "") -> None:
    """Replace the open file with this one's contents. `units` is the value of `--units`."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file")
    form, is_grid = format_of(path, to_write=False), path.suffix.lower() in _GRIDS
    check_units(units, is_grid)
    new_file()
    options = {"units": GRID_UNITS[units]} if units and is_grid else {}
    _call(form.importer, path, "read", filepath=str(path.resolve()), **options)
    set_units(
        "" if is_grid else units, path.suffix.lower() in _WITH_UNITS or (form is _USD and _scales_usd())
    )


def add_model(path: Path) -> list[Any]:
    """Bring a file's objects into the open one."""
    before = set(bpy.data.objects)
    libraries: Any = bpy.data.libraries
    if path.suffix.lower() != ".blend":
        _call(format_of(path, to_write=False).importer, path, "read", filepath=str(path.resolve()))
    else:
        try:
            with libraries.load(str(path.resolve())) as (found, wanted):
                wanted.objects = found.objects
        except OSError:
            raise InputError(f"{path} could not be read: is it really a .blend file?") from None
    return [obj for obj in bpy.data.objects if obj not in before]


def _scales_usd() -> bool:
    """Older importers ignore the unit that a USD file gives."""
    importer: Any = bpy.ops.wm.usd_import
    return "apply_unit_conversion_scale" in importer.get_rna_type().properties


def save_model(folder: Path, path: Path, made: Any, limit: float) -> list[str]:
    """Write the scene into a draft folder, as the files that belong beside `path`.

    `made` is the command's new object if it has one, which the format must hold. Returns any warnings.
    """
    if path.suffix.lower() not in GLTF_SUFFIXES:
        return _save_model(folder, path, made, limit)
    scatters = [obj for obj in bpy.context.scene.objects if is_scatter(obj) and not obj.hide_render]
    with items_for_gltf(scatters, 1.0) as (_, instances):
        made = None if made in scatters else made
        remove_objects(scatters)
        warnings = _save_model(folder, path, made, limit)
    add_instances(folder / path.name, instances)
    return warnings


def _save_model(folder: Path, path: Path, made: Any, limit: float) -> list[str]:
    form, suffix, warnings = format_of(path, to_write=True), path.suffix.lower(), []
    if form.exporter.startswith("facetry."):
        select_own()
    elif suffix != ".blend":
        if form.has_hair:
            leave_grass_as_curves()
        else:
            warnings = convert_to_meshes(suffix, not form.has_shape_keys, made, limit)
        prepare_for_export(apply_modifiers=form.has_shape_keys, drop_cutters=not form.has_hair)
        if form.has_second_uvs:
            warnings += write_lightmaps(folder, path.stem, suffix in GLTF_SUFFIXES)
        if form.has_one_uv_map:
            lead_with_used_uvs(suffix)
            for material in bpy.data.materials:
                wire_directly(material)
        if form.has_corner_colours:
            move_colours_to_corners()
        if form.is_in_metres:
            scale_to_metres()
    shown = (slot.material for obj in bpy.context.scene.objects for slot in obj.material_slots)
    for image in material_inputs(shown) if suffix == ".obj" else ():  # Its exporter only names the files.
        if getattr(image, "packed_file", None):
            ending = (
                ".jpg"
                if image.file_format == "JPEG"
                else f".{image.file_format.lower().removeprefix('open_')}"
            )
            file = folder.resolve() / f"{path.stem}_{bpy.path.clean_name(image.name)}{ending}"
            file.write_bytes(image.packed_file.data)
            with silenced():
                image.unpack(method="REMOVE")
            image.filepath = str(file)
    # A .blend's paths are relative to where it is saved, so that must be beside its real place.
    draft = folder.with_name(folder.name + suffix) if suffix == ".blend" else folder / (path.stem + suffix)
    _call(form.exporter, path, "written", filepath=str(draft.resolve()), **form.export_options)
    if not draft.is_file():
        raise InputError(f"{path} could not be written: the exporter made no file")
    draft.rename(folder / path.name)
    textures = {
        Path(bpy.path.abspath(image.filepath)).resolve() for image in bpy.data.images if not image.packed_file
    }
    for file in list(folder.rglob("*")):
        if (
            (home := path.resolve().parent / file.relative_to(folder)) in textures
            and home.is_file()
            and file.name != path.name
        ):
            file.unlink()  # It is the exporter's copy of a texture that is there already.
    return warnings


def _call(operator: str, path: Path, verb: str, **options: Any) -> None:
    try:
        with silenced():
            outcome = attrgetter(operator)(bpy.ops)(**options)
    except AttributeError:
        raise InputError(f"{path}: this Blender has no support for {path.suffix} files") from None
    except RuntimeError as error:
        lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Location")]
        reason = lines[-1].removeprefix("Error: ")
        raise InputError(
            reason if reason.startswith(str(path.resolve())) else f"{path} could not be {verb}: {reason}"
        ) from None
    if "FINISHED" not in outcome:
        raise InputError(f"{path} could not be {verb}: is it really a {path.suffix} file?")
