"""The sidebar's Facetry tab."""

import bpy

from . import mesh as topology
from . import npatch, particles, patches, recipe, terrain, textures, voxels
from . import shading as lighting
from . import visibility as drawing

register, unregister = bpy.utils.register_classes_factory(
    (
        *recipe.classes,
        *npatch.classes,
        *topology.classes,
        *patches.classes,
        *terrain.classes,
        *particles.classes,
        *drawing.classes,
        *lighting.classes,
        *voxels.classes,
        *textures.classes,
    )
)
