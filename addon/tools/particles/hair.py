"""Strands as a hair Curves object, and the node group that keeps them on a deforming surface.

Each strand is bound to a triangle of vertices by number, so the surface needs no UVs and is left alone.
"""

from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.errors import InputError
from ....core.mesh import Attribute, Mesh
from ....core.particles import Strands
from ....core.particles.binding import HairData, Skin
from ...blender.attributes import carried_names, get, read_attribute, read_positions, write_attribute
from ...blender.compat import clear_hair
from ...blender.mesh_read import read_mesh, read_triangles
from ...blender.mesh_write import active_layers
from ...blender.nodes import OBJECT, Graph, Socket
from ...blender.objects import find_object, only_deforms, reference
from ...blender.scratch import temporary
from ...blender.scratch_scene import scratch_scene

MARK = "facetry_fur"
_REMESHING = (
    *("ARRAY", "BEVEL", "BOOLEAN", "DECIMATE", "EDGE_SPLIT", "MASK"),
    *("MIRROR", "REMESH", "SCREW", "SOLIDIFY", "WELD", "WIREFRAME"),
)
_RESOLUTION = 2
"""Points that Blender evaluates for each segment. Its usual 12 cost more than growing the strands."""


def read_skin(name: str, frame: int) -> Skin:
    obj: Any = find_object(name)
    if getattr(obj.data, "shape_keys", None) or any(map(only_deforms, obj.modifiers)):
        for modifier in obj.modifiers:
            if modifier.show_viewport != modifier.show_render and modifier.type in _REMESHING:
                raise InputError(
                    f"'{modifier.name}' gives '{name}' other vertices in renders, where strands could not "
                    "follow it: switch it on or off for both the viewport and the render"
                )
    with scratch_scene([name], frame) as scene:
        data = scene[name].to_mesh()
        uv_map = active_layers(data)[1]
        uvs = read_attribute(data, uv_map).values if uv_map else None
        deforms = bool(obj.modifiers or getattr(obj.data, "shape_keys", None))
        skin = Skin(read_mesh(data, layers=False), read_triangles(data), uv_map, uvs, deforms)
    subdividing = [m for m in obj.modifiers if m.type in ("SUBSURF", "MULTIRES")]
    skin = replace(skin, rendered=_at_render_levels(obj, subdividing, frame))
    smooth = next((m for m in subdividing if m.show_viewport and m.levels), None)
    if subdividing and not smooth:
        return replace(skin, is_cage=True)
    if smooth and (
        smooth.levels != smooth.render_levels * smooth.show_render or bpy.context.scene.render.use_simplify
    ):
        with scratch_scene([name], frame, modifiers=obj.modifiers.find(smooth.name)) as scene:
            cage = read_mesh(scene[name].to_mesh(), layers=False)
        if skin.mesh.count("FACE") == cage.count("CORNER") * 4 ** (smooth.levels - 1):
            return replace(skin, cage=cage)
    return skin


def _at_render_levels(obj: Any, subdividing: list[Any], frame: int) -> Mesh | None:
    render = bpy.context.scene.render
    most = render.simplify_subdivision_render if render.use_simplify else np.inf
    levels = {m.name: min(m.render_levels * m.show_render, most) for m in subdividing}
    if all(m.levels * m.show_viewport == levels[m.name] for m in subdividing):
        return None
    with temporary(obj.copy()) as copy:
        for name, level in levels.items():
            copy.modifiers[name].levels, copy.modifiers[name].show_viewport = level, True
        with scratch_scene([reference(copy)], frame) as scene:
            return read_mesh(scene[reference(copy)].to_mesh(), layers=False)


def write_hair(data: Any, hair: HairData) -> None:
    clear_hair(data)
    for name in [name for name in carried_names(data) if name in data.attributes]:
        data.attributes.remove(data.attributes[name])
    strands = hair.strands
    data.add_curves(np.diff(strands.offsets).tolist())
    layers = {
        "position": Attribute("POINT", "FLOAT_VECTOR", strands.positions),
        "radius": Attribute("POINT", "FLOAT", strands.radii),
        "colour": Attribute("POINT", "FLOAT_COLOR", strands.colours),
        "resolution": Attribute("CURVE", "INT", np.full(len(strands.offsets) - 1, _RESOLUTION)),
    }
    for label, layer in (layers | hair.layers).items():
        write_attribute(data, label, layer)
    data.surface_uv_map = hair.uv_map


def read_strands(data: Any) -> Strands:
    points = read_positions(data)

    def layer(name: str, default: Any) -> Floats:
        found = data.attributes.get(name)
        if found and found.domain == "POINT":
            return read_attribute(data, name).values
        return np.full((len(points), *np.shape(default)), default, np.float32)

    starts = get(data.curve_offset_data, "value", np.int32)
    return Strands(starts, points, layer("radius", 0.005), layer("colour", (1, 1, 1, 1)))


def write_follower(tree: Any, hair: HairData) -> None:
    """The surface's number of vertices says which binding holds."""
    graph = Graph.modifier(tree)
    curves = graph("GroupInput")
    if hair.is_bound:
        size, is_other = graph("AttributeDomainSize", graph.held(OBJECT)), 1
        for count in hair.level_counts:
            curves = _follow(graph, curves, f"_{count}", fits := graph.math("COMPARE", size, count, 0.5))
            is_other = graph.math("SUBTRACT", is_other, fits)
        fits = graph.math("COMPARE", size, hair.bound_count, 0.5) if hair.bound_count else is_other
        curves = _follow(graph, curves, "", fits)
    graph.end("GroupOutput", curves)


def _follow(graph: Graph, curves: Socket, suffix: str, fits: Socket) -> Socket:
    """Each strand keeps its place on its triangle, and turns with it."""
    vector, skin = graph.vector, graph.held(OBJECT)
    a, b, c = (
        graph.sample(skin, "position", "FLOAT_VECTOR", graph.named(f"anchor_{n}{suffix}", "INT"))
        for n in range(3)
    )
    share, foot, side, normal = (
        graph.named(f"rest_{name}{suffix}", "FLOAT_VECTOR") for name in ("share", "foot", "side", "normal")
    )
    first, second = vector("SUBTRACT", b, a), vector("SUBTRACT", c, a)
    u, v, _ = graph.node("SeparateXYZ", share).outputs

    def frame(side: Socket, normal: Socket) -> tuple[Socket, ...]:
        return side, normal, vector("CROSS_PRODUCT", side, normal)

    posed = frame(vector("NORMALIZE", first), vector("NORMALIZE", vector("CROSS_PRODUCT", first, second)))
    offset = vector("SUBTRACT", graph("InputPosition"), foot)
    place = vector("MULTIPLY_ADD", second, v, vector("MULTIPLY_ADD", first, u, a))
    for rest_axis, axis in zip(frame(side, normal), posed, strict=True):
        place = vector("MULTIPLY_ADD", axis, vector("DOT_PRODUCT", offset, rest_axis), place)
    is_bound = vector("LENGTH", normal)  # Strands that the user adds have no binding.
    moved = graph("SetPosition", curves, is_bound, place)
    return graph("Switch", fits, curves, moved, input_type="GEOMETRY")
