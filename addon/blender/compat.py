"""What differs between the supported versions of Blender."""

from typing import Any

import bpy

from . import scratch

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


def modifier_inputs(modifier: Any) -> dict[str, Any]:
    """Those that hold a value, by identifier."""
    sockets = modifier.node_group.interface.items_tree if modifier.node_group else ()
    inputs = [s for s in sockets if getattr(s, "in_out", "") == "INPUT" and hasattr(s, "default_value")]
    return {socket.identifier: modifier_input(modifier, socket.identifier) for socket in inputs}


def curves_of(action: Any) -> list[Any]:
    """An action's F-curves, whichever slot they are for."""
    if not getattr(action, "layers", None):
        return list(getattr(action, "fcurves", ()))
    bags = (bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags)
    return [curve for bag in bags for curve in bag.fcurves]


def set_choice(node: Any, name: str, identifier: str, label: str) -> None:
    """One of a node's menus, which used to be properties and are now inputs."""
    if hasattr(node, name):
        setattr(node, name, identifier)
    else:
        node.inputs[name.replace("_", " ").title()].default_value = label


def set_still_format(settings: Any, form: str, channels: str) -> None:
    """A scene that renders to video must now be told otherwise first."""
    if hasattr(settings, "media_type"):
        settings.media_type = "IMAGE"
    settings.file_format, settings.color_mode = form, channels


def clear_hair(data: Any) -> None:
    """Blender 4.2 can delete hair only in Edit Mode."""
    if hasattr(data, "remove_curves"):
        data.remove_curves()
    elif len(data.curves):
        with scratch.operating_on(data, changes_mode=True):
            bpy.ops.object.mode_set(mode="EDIT")
            bpy.ops.curves.select_all(action="SELECT")
            bpy.ops.curves.delete()
            bpy.ops.object.mode_set(mode="OBJECT")
