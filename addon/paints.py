"""What a material looks like, as far as its nodes can be read without rendering them."""

from typing import Any

_CLEAR = {"BSDF_TRANSPARENT", "BSDF_GLASS", "BSDF_REFRACTION", "HOLDOUT", "BSDF_RAY_PORTAL"}
_DEFAULT = 0.8, 0.8, 0.8, 1.0


def _upstream(socket: Any) -> list[Any]:
    """The nodes that feed a socket, nearest first, with all those inside any group."""
    nodes = [link.from_node for link in socket.links]
    for node in nodes:
        inner = node.node_tree.nodes if node.type == "GROUP" and node.node_tree else ()
        feeding = [link.from_node for each in node.inputs for link in each.links]
        nodes += [other for other in dict.fromkeys([*feeding, *inner]) if other not in nodes]
    return nodes


def _surface(material: Any) -> list[Any] | None:
    """None for a material that has no nodes."""
    has_nodes = material and material.node_tree and getattr(material, "use_nodes", True)
    output = has_nodes and (
        material.node_tree.get_output_node("ALL") or material.node_tree.get_output_node("CYCLES")
    )
    return _upstream(output.inputs["Surface"]) if output else None


def colour_input(material: Any) -> Any:
    """The socket that takes its main colour, if it has one."""
    shaders = [node for node in _surface(material) or () if node.type.startswith(("BSDF", "EMISSION"))]
    return next(
        (node.inputs[0] for node in shaders if node.type not in _CLEAR and node.inputs[0].type == "RGBA"),
        None,
    )


def flat_colour(material: Any) -> tuple[float, ...]:
    """Where nodes decide it, the viewport's colour stands in."""
    socket = colour_input(material)
    return tuple(
        socket.default_value
        if socket and not socket.is_linked
        else material.diffuse_color
        if material
        else _DEFAULT
    )


def is_clear(material: Any) -> bool:
    """Whether anything might show through it."""

    def strays(socket: Any, solid: float) -> bool:
        return socket.is_linked or socket.default_value != solid

    nodes = _surface(material)
    if nodes is None:
        return bool(material) and material.diffuse_color[3] < 1
    shaders = [node.inputs for node in nodes if node.type == "BSDF_PRINCIPLED"]
    is_glassy = any(
        strays(inputs["Alpha"], 1) or strays(inputs["Transmission Weight"], 0) for inputs in shaders
    )
    return not nodes or is_glassy or any(node.type in _CLEAR for node in nodes)
