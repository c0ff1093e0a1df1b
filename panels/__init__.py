"""The sidebar's Facetry tab."""

import bpy

from . import drawing, lighting, npatch, particles, patches, recipe, terrain, textures, topology, voxels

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
