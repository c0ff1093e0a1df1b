"""Binding strands to the triangles of a surface, so that they can follow it as it deforms."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Ints, rows
from ..mesh import Attribute, Mesh, closest_point
from ..space.barycentric import barycentric_axes
from ..vectors import dot, length, transformed, unit
from . import Strands
from .blades import facing
from .breeze import Breeze
from .emitters import Sites

ACROSS, EXPOSURE = "across", "wind_exposure"
"""The attributes of grass that say how each blade is turned, and how much of the wind it feels."""


@dataclass(frozen=True, eq=False)
class HairData:
    """Strands in their surface's own space."""

    strands: Strands
    layers: dict[str, Attribute]
    uv_map: str = ""
    bound_count: int = 0
    """The vertices that the surface must have for the binding to hold, or zero for any number."""
    level_counts: tuple[int, ...] = ()
    """The vertices at each level of subdivision that has a binding of its own, with `_count` on its names."""
    leans: Floats | None = None
    """(moments, 3) those of a `Breeze`, for grass that sways."""
    length: float = 0.0
    """That of the longest blade of grass."""

    @property
    def is_bound(self) -> bool:
        return "anchor_0" in self.layers


@dataclass(frozen=True, eq=False)
class Skin:
    """The surface that strands are bound to, as it is evaluated."""

    mesh: Mesh
    corners: Ints
    """(triangles, 3)"""
    uv_map: str
    uvs: Floats | None
    deforms: bool
    rendered: Mesh | None = None
    """The same surface at the render's level of subdivision, if that is not the viewport's."""
    cage: Mesh | None = None
    """If the render subdivides otherwise than the viewport: the mesh beneath that modifier."""
    is_cage: bool = False
    """Whether it is subdivided only in renders, where its vertices keep their numbers."""


def hair_on(skin: Skin | None, strands: Strands, to_scene: Floats) -> HairData:
    """Strands of the scene in the space of an emitter with this (4, 4) matrix, bound to any skin it has."""
    points = transformed(strands.positions, np.linalg.pinv(to_scene).astype(np.float32))
    scale = float(length(to_scene[:3, :3].T).mean())
    strands = replace(strands, positions=points, radii=strands.radii / scale)
    return rooted(skin, strands, strands.roots) if skin and strands.roots else HairData(strands, {})


def as_grass(hair: HairData, blade: float, breeze: Breeze | None, to_scene: Floats) -> HairData:
    """With what it takes to flatten and sway blades that are this long in the scene."""
    layers = hair.layers | {ACROSS: Attribute("CURVE", "FLOAT_VECTOR", facing(hair.strands))}
    scale = float(length(to_scene[:3, :3].T).mean())
    if not breeze:
        return replace(hair, layers=layers)
    layers[EXPOSURE] = Attribute("CURVE", "FLOAT", breeze.exposures)
    leans = scale * breeze.leans @ np.linalg.pinv(to_scene[:3, :3]).T
    return replace(hair, layers=layers, leans=leans, length=blade / scale)


def rooted(skin: Skin, strands: Strands, sites: Sites) -> HairData:
    """The strands with each root's UV and, on a surface that can deform, its binding."""
    mesh, corners, triangles, layers = skin.mesh, skin.corners, sites.triangles[:, 0], {}
    if (uvs := skin.uvs) is not None:
        blend = sites.blend(lambda chosen, corner: rows(uvs, corners[:, corner].take(chosen)))
        layers["surface_uv_coordinate"] = Attribute("CURVE", "FLOAT2", blend)
    if not skin.deforms:
        return HairData(strands, layers, skin.uv_map)
    anchors, count = mesh.corner_verts.take(rows(corners, triangles)), len(mesh.positions)
    roots, levels = rows(strands.positions, strands.offsets[:-1]), {}
    if skin.cage:
        levels[count] = _binding(mesh.positions, anchors, roots)
    if (fine := skin.rendered) and len(fine.positions) != count and fine.count("FACE"):
        nearest = closest_point(fine, roots)
        binding = _binding(fine.positions, fine.corner_verts.take(nearest.corners), nearest.position)
        # With its root for a foot, each strand moves across to that level's surface.
        levels[len(fine.positions)] = binding | {"rest_foot": Attribute("CURVE", "FLOAT_VECTOR", roots)}
    layers |= {f"{name}_{size}": layer for size, bound in levels.items() for name, layer in bound.items()}
    count *= not skin.is_cage
    if cage := skin.cage:  # Only the cage's own vertices are numbered alike at every level.
        spot = mesh.corner_faces.take(corners[triangles, 0]) // (mesh.count("FACE") // cage.count("CORNER"))
        around = np.stack([spot, cage.next_corners[spot], cage.previous_corners[spot]], axis=1)
        anchors, count = cage.corner_verts.take(around), 0
    return HairData(
        strands, layers | _binding(mesh.positions, anchors, roots), skin.uv_map, count, (*levels,)
    )


def _binding(points: Floats, anchors: Ints, roots: Floats) -> dict[str, Attribute]:
    a, b, c = (rows(points, column).astype(np.float64) for column in anchors.T)
    along_b, along_c, normal = barycentric_axes(a, b, c)
    u, v = dot(roots - a, along_b), dot(roots - a, along_c)
    vectors = {
        "rest_share": np.stack([u, v, 0 * u], axis=1),
        "rest_foot": a + u[:, None] * (b - a) + v[:, None] * (c - a),
        "rest_side": unit(b - a),
        "rest_normal": normal,
    }
    return {
        **{f"anchor_{n}": Attribute("CURVE", "INT", column) for n, column in enumerate(anchors.T)},
        **{name: Attribute("CURVE", "FLOAT_VECTOR", values) for name, values in vectors.items()},
    }
