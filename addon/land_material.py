"""The default look of terrain, which its masks drive, and its sea."""

from typing import Any

import bmesh
import bpy
from mathutils import Matrix

from .recipe import mesh_of

Colour = tuple[float, float, float]
_SEA = "facetry_sea"

# Ground, rock, the height of sand, the snow line.
_PALETTES: dict[str, tuple[Colour, Colour, float, float]] = {
    "GREEN": ((0.055, 0.1, 0.025), (0.11, 0.095, 0.08), -1, 0.64),
    "HILLS": ((0.09, 0.16, 0.03), (0.16, 0.14, 0.09), -1, 9),
    "COAST": ((0.04, 0.11, 0.025), (0.12, 0.105, 0.085), 0.025, 9),
    "WORLD": ((0.06, 0.12, 0.03), (0.16, 0.13, 0.09), 0.02, 0.62),
    "DUNES": ((0.55, 0.3, 0.11), (0.52, 0.27, 0.1), -1, 9),
    "MESA": ((0.4, 0.21, 0.09), (0.27, 0.085, 0.035), -1, 9),
}
_SAND, _SNOW, _WATER = (0.55, 0.46, 0.28), (0.85, 0.87, 0.9), (0.015, 0.09, 0.16)


def _material(name: str, colour: Colour, roughness: float) -> tuple[Any, Any]:
    material: Any = bpy.data.materials.new(name)
    material.diffuse_color, material.roughness = (*colour, 1), roughness
    if material.node_tree is None:
        material.use_nodes = True
    shader = next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
    shader.inputs["Base Color"].default_value, shader.inputs["Roughness"].default_value = (
        (*colour, 1),
        roughness,
    )
    return material, shader


def land_material(palette: str) -> bpy.types.Material:
    """Each layer covers the ones before it, where its mask passes a threshold."""
    name = f"Facetry {palette.title()} Land"
    if name in bpy.data.materials:
        return bpy.data.materials[name]
    ground, rock, beach, snow_line = _PALETTES[palette]
    material, shader = _material(name, ground, 0.9)
    material.diffuse_color = (*(channel**0.5 for channel in ground), 1)  # Solid view has no sun to light it.
    shader.inputs["Specular IOR Level"].default_value = 0.1
    tree, column = material.node_tree, iter(range(-2100, 0, 300))

    def ramp(mask: str, low: float, high: float, place: tuple[int, int]) -> Any:
        source, step = tree.nodes.new("ShaderNodeAttribute"), tree.nodes.new("ShaderNodeMapRange")
        source.attribute_name, step.interpolation_type = mask, "SMOOTHSTEP"
        source.location, step.location = (place[0], place[1] - 280), place
        for socket, value in zip(
            step.inputs[1:5], (min(low, high), max(low, high), low > high, low < high), strict=True
        ):
            socket.default_value = float(value)
        tree.links.new(source.outputs["Fac"], step.inputs[0])
        return step.outputs[0]

    def covered(under: Any, label: str, colour: Colour, *conditions: tuple[str, float, float]) -> Any:
        x, layer = next(column), tree.nodes.new("ShaderNodeMixRGB")
        layer.label, layer.location = label, (x + 200, 300)
        layer.inputs[1].default_value, layer.inputs[2].default_value = (*ground, 1), (*colour, 1)
        cover, *others = (ramp(*condition, (x, -100 - 480 * row)) for row, condition in enumerate(conditions))
        for other in others:
            both = tree.nodes.new("ShaderNodeMath")
            both.operation, both.location = "MULTIPLY", (x, 100)
            tree.links.new(cover, both.inputs[0])
            tree.links.new(other, both.inputs[1])
            cover = both.outputs[0]
        tree.links.new(cover, layer.inputs[0])
        if under:
            tree.links.new(under, layer.inputs[1])
        return layer.outputs[0]

    damp: Any = tuple(0.55 * channel for channel in ground)
    silt: Any = tuple((2 * a + b) / 3 for a, b in zip(ground, _SAND, strict=True))
    colour = covered(None, "Silt", silt, ("sediment", 0.2, 1.6))
    colour = covered(colour, "Damp", damp, ("flow", 0.15, 0.5))
    colour = covered(colour, "Rock", rock, ("slope", 0.34, 0.52))
    colour = covered(colour, "Above the Trees", rock, ("height", snow_line - 0.28, snow_line - 0.02))
    colour = covered(colour, "Sand", _SAND, ("height", beach, beach - 0.015))
    colour = covered(
        colour, "Snow", _SNOW, ("height", snow_line - 0.1, snow_line + 0.1), ("slope", 0.66, 0.5)
    )
    tree.links.new(colour, shader.inputs["Base Color"])
    return material


def dress_land(obj: bpy.types.Object, palette: str) -> None:
    """Give the land its default material, unless the user has given it one of their own."""
    materials: Any = mesh_of(obj).materials
    if not len(materials):
        materials.append(land_material(palette))
    elif materials[0] and materials[0].name in (f"Facetry {other.title()} Land" for other in _PALETTES):
        materials[0] = land_material(palette)


def is_sea(obj: bpy.types.Object) -> bool:
    return obj.get(_SEA) is not None


def set_sea(obj: bpy.types.Object, middle: Any, half_sizes: Any, is_ball: bool, turn: Any = None) -> None:
    """The sea is a child object, so that the land stays a plain grid. With no `middle` there is none."""
    seas: list[Any] = list(filter(is_sea, obj.children))
    for sea in [sea for sea in seas if middle is None or sea[_SEA] != is_ball]:
        seas.remove(sea)
        data = sea.data
        bpy.data.objects.remove(sea)
        if not data.users:
            bpy.data.meshes.remove(data)
    if middle is not None and not seas:
        data, shape = bpy.data.meshes.new("Sea"), bmesh.new()
        if is_ball:
            bmesh.ops.create_icosphere(shape, subdivisions=6, radius=1)
        else:
            bmesh.ops.create_grid(shape, x_segments=1, y_segments=1, size=1)
        shape.to_mesh(data)
        data.shade_smooth()
        data.materials.append(
            bpy.data.materials.get("Facetry Sea") or _material("Facetry Sea", _WATER, 0.2)[0]
        )
        seas.append(sea := bpy.data.objects.new(f"{obj.name} Sea", data))
        sea.parent, sea[_SEA] = obj, is_ball
        for collection in obj.users_collection:
            collection.objects.link(sea)
    for sea in seas:
        placed = Matrix.LocRotScale(middle, None, half_sizes)
        sea.matrix_basis = placed if turn is None else Matrix(turn.T).to_4x4() @ placed
