"""Strands as a hair Curves object, and the node group that keeps them on a deforming surface.

Each strand is bound to a triangle of vertices by number, so the surface needs no UVs and is left alone.
"""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ....core.arrays import Floats, Ints, rows
from ....core.mesh import Attribute
from ....core.particles import Strands
from ....core.particles.emitters import Sites
from ....core.vectors import cross, dot, reciprocal, unit
from ...blender.attributes import get, read_array, read_attribute, write_attribute
from ...blender.mesh_read import read_mesh, read_triangles
from ...blender.nodes import Graph, Socket, set_own_modifier
from ...blender.scratch_scene import rehearsal

MARK = "facetry_fur"
_RESOLUTION = 2
"""Points that Blender evaluates for each segment. Its usual 12 cost more than growing the strands."""


@dataclass(frozen=True, eq=False)
class Coat:
    """Strands in their surface's own space."""

    strands: Strands
    layers: dict[str, Attribute]
    uv_map: str = ""
    bound_count: int = 0
    """The vertices that the surface must have for the binding to hold, or zero for any number."""


def rooted(name: str, frame: int, strands: Strands, sites: Sites) -> Coat:
    """The strands with each root's UV and, on a surface that can deform, its binding."""
    obj, triangles, layers, uv_map = bpy.data.objects[name], sites.triangles[:, 0], {}, ""
    with rehearsal([name], frame) as scene:
        data = scene[name].to_mesh()
        mesh, corners = read_mesh(data, layers=False), read_triangles(data)
        if uv_map := next((layer.name for layer in data.uv_layers if layer.active_render), ""):
            uvs = read_attribute(data, uv_map).values
            blend = sites.blend(lambda chosen, corner: rows(uvs, corners[:, corner].take(chosen)))
            layers["surface_uv_coordinate"] = Attribute("CURVE", "FLOAT2", blend)
    if not (obj.modifiers or getattr(obj.data, "shape_keys", None)):
        return Coat(strands, layers, uv_map)
    anchors = mesh.corner_verts.take(rows(corners, triangles))
    count = len(mesh.positions)
    stack: Any = obj.modifiers
    smooth = next(
        (m for m in stack if m.type in ("SUBSURF", "MULTIRES") and m.show_viewport and m.levels), None
    )
    if smooth and (smooth.levels != smooth.render_levels or bpy.context.scene.render.use_simplify):
        # The render has other vertices. Only the cage's own are numbered alike at every level.
        with rehearsal([name], frame, modifiers=stack.find(smooth.name)) as scene:
            cage = read_mesh(scene[name].to_mesh(), layers=False)
        if mesh.count("FACE") == cage.count("CORNER") * (share := 4 ** (smooth.levels - 1)):
            spot, count = mesh.corner_faces.take(corners[triangles, 0]) // share, 0
            anchors = cage.corner_verts.take(
                np.stack([spot, cage.next_corners[spot], cage.previous_corners[spot]], axis=1)
            )
    return Coat(
        strands,
        layers | _binding(mesh.positions, anchors, rows(strands.positions, strands.offsets[:-1])),
        uv_map,
        count,
    )


def _binding(points: Floats, anchors: Ints, roots: Floats) -> dict[str, Attribute]:
    a, b, c = (rows(points, column).astype(np.float64) for column in anchors.T)
    normal = cross(b - a, c - a)
    scale = reciprocal(dot(normal, normal))
    u, v = dot(roots - a, cross(c - a, normal)) * scale, dot(roots - a, cross(normal, b - a)) * scale
    vectors = {
        "rest_share": np.stack([u, v, 0 * u], axis=1),
        "rest_foot": a + u[:, None] * (b - a) + v[:, None] * (c - a),
        "rest_side": unit(b - a),
        "rest_normal": unit(normal),
    }
    return {
        **{f"anchor_{n}": Attribute("CURVE", "INT", column) for n, column in enumerate(anchors.T)},
        **{name: Attribute("CURVE", "FLOAT_VECTOR", values) for name, values in vectors.items()},
    }


def new_curves(name: str, coat: Coat) -> Any:
    data: Any = bpy.data.hair_curves.new(name)
    strands = coat.strands
    data.add_curves(np.diff(strands.offsets).tolist())
    layers = {
        "position": Attribute("POINT", "FLOAT_VECTOR", strands.positions),
        "radius": Attribute("POINT", "FLOAT", strands.radii),
        "colour": Attribute("POINT", "FLOAT_COLOR", strands.colours),
        "resolution": Attribute("CURVE", "INT", np.full(len(strands.offsets) - 1, _RESOLUTION)),
    }
    for label, layer in (layers | coat.layers).items():
        write_attribute(data, label, layer)
    data.surface_uv_map = coat.uv_map
    return data


def read_strands(data: Any) -> Strands:
    points = read_array(data, "position", "FLOAT_VECTOR")

    def layer(name: str, default: Any) -> Floats:
        found = data.attributes.get(name)
        if found and found.domain == "POINT":
            return read_attribute(data, name).values
        return np.full((len(points), *np.shape(default)), default, np.float32)

    starts = get(data.curve_offset_data, "value", np.int32)
    return Strands(starts, points, layer("radius", 0.005), layer("colour", (1, 1, 1, 1)))


def set_follower(obj: bpy.types.Object, surface: bpy.types.Object | None, bound_count: int = 0) -> None:
    """Each strand keeps its place on its triangle, and turns with it."""
    if surface is None:
        set_own_modifier(obj, MARK, None)
        return
    graph = Graph.modifier("Facetry Follow Surface")
    vector, skin = graph.vector, graph.node("ObjectInfo", surface).outputs["Geometry"]
    a, b, c = (
        graph.sample(skin, "position", "FLOAT_VECTOR", graph.named(f"anchor_{n}", "INT")) for n in range(3)
    )
    share, foot, side, normal = (
        graph.named(f"rest_{name}", "FLOAT_VECTOR") for name in ("share", "foot", "side", "normal")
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
    if bound_count:
        is_bound = graph.math(
            "MULTIPLY", is_bound, graph.math("COMPARE", graph("AttributeDomainSize", skin), bound_count, 0.5)
        )
    set_own_modifier(
        obj, MARK, graph.end("GroupOutput", graph("SetPosition", graph("GroupInput"), is_bound, place))
    )
