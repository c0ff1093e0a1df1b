"""The sidebar's Facetry tab."""

import bpy

from . import (
    levels,
    mesh,
    particles,
    recipe,
    scatter,
    shading,
    solids,
    surfaces,
    terrain,
    textures,
    visibility,
    voxels,
)

_MODULES = (
    recipe,
    levels,
    surfaces,
    mesh,
    solids,
    terrain,
    scatter,
    particles,
    visibility,
    shading,
    voxels,
    textures,
)
register, unregister = bpy.utils.register_classes_factory(
    [cls for module in _MODULES for cls in module.classes]
)
