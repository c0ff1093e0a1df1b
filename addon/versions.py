"""What differs between the supported versions of Blender."""

from typing import Any

import bpy

HAS_NORMAL_ATTRIBUTE = bpy.app.version >= (4, 5)
"""Whether custom normals can be read and written as an attribute. No API reveals this."""

HAS_FREESTYLE_PROPERTY = "use_freestyle_mark" in bpy.types.MeshEdge.bl_rna.properties
"""Whether Freestyle marks are a property of edges and faces, rather than an attribute."""

RELATIVE_PATH_OPTIONS = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()
"""What a path property needs in order to take `//` without a warning."""


def modifier_input(modifier: Any, identifier: str) -> Any:
    """The value of one input of a Geometry Nodes modifier."""
    if hasattr(modifier, "properties"):
        return getattr(modifier.properties.inputs, identifier).value
    return modifier[identifier]
