"""Baked light over a mesh's own vertex colours. glTF and Solid view show only one colour attribute."""

from ..arrays import indices, rows
from ..mesh import Attribute, Mesh

SUFFIX = " Tinted"


def tinted_name(light: str) -> str:
    """Of the attribute that holds the product, given that of the light. Blender's names hold 63 bytes."""
    return light.encode()[: 63 - len(SUFFIX)].decode(errors="ignore") + SUFFIX


def tinted(mesh: Mesh, light: str, colours: str) -> Mesh:
    """The mesh with the product of two colour attributes as a third, if it has both."""
    if light not in mesh.attributes or colours not in mesh.attributes:
        return mesh
    layers = mesh.attributes[light], mesh.attributes[colours]
    corners = indices(mesh.count("CORNER"))
    first, second = (rows(layer.values, mesh.elements_at(corners, layer.domain)) for layer in layers)
    return mesh.with_attributes({tinted_name(light): Attribute("CORNER", layers[0].kind, first * second)})
