"""Facetry: a Blender add-on over a numpy library. Importing this package does not import bpy."""


def register() -> None:
    """Add Facetry's operators, panels and command to Blender. A second call changes nothing."""
    from . import addon, operators, panels

    if not addon.is_registered():
        for part in addon, operators, panels:
            part.register()


def unregister() -> None:
    from . import addon, operators, panels

    if addon.is_registered():
        for part in panels, operators, addon:
            part.unregister()


def glTF2ExportUserExtension() -> object:
    """Blender's glTF exporter asks each add-on for its hooks by this name."""
    from .addon.gltf import ExportExtension

    return ExportExtension()
