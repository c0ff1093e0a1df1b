"""The sidebar's Facetry tab."""

import bpy

from . import npatch, recipe, topology

register, unregister = bpy.utils.register_classes_factory(
    (*recipe.classes, *npatch.classes, *topology.classes)
)
