"""Drawing over the 3D viewport."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import bpy
from mathutils import Matrix, Vector
from mathutils.geometry import tessellate_polygon

Colour = tuple[float, float, float]


class Canvas:
    """Flat shapes and words at points of one object's space. Those behind the eye are left out."""

    def __init__(self, to_world: Matrix) -> None:
        self._to_world, self._scale = to_world, bpy.context.preferences.system.ui_scale

    def lines(self, strips: Iterable[Sequence[Any]], colour: Colour) -> None:
        on_screen = map(self._on_screen, strips)
        ends = [end for strip in on_screen for segment in pairwise(strip) for end in segment]
        self._paint("LINES", ends, (*colour, 1))

    def polygon(self, points: Sequence[Any], colour: Colour) -> None:
        outline = self._on_screen(points)
        corners = [outline[i] for triangle in tessellate_polygon([outline]) for i in triangle]
        self._paint("TRIS", corners, (*colour, 0.25))

    def label(self, text: str, points: Sequence[Any], colour: Colour) -> None:
        """At the middle of the points."""
        import blf

        if on_screen := self._on_screen(points):
            x, y, _ = sum(on_screen[1:], on_screen[0]) / len(on_screen)
            blf.size(0, 13 * self._scale)
            blf.enable(0, blf.SHADOW)
            blf.shadow(0, 6, 0, 0, 0, 1)
            blf.position(0, x - blf.dimensions(0, text)[0] / 2, y + 4 * self._scale, 0)
            blf.color(0, *colour, 1)
            blf.draw(0, text)
            blf.disable(0, blf.SHADOW)

    def _on_screen(self, points: Sequence[Any]) -> list[Any]:
        from bpy_extras.view3d_utils import location_3d_to_region_2d

        view = bpy.context.region, bpy.context.region_data
        found = [location_3d_to_region_2d(*view, self._to_world @ Vector(point)) for point in points]
        return [] if None in found else [point.to_3d() for point in found]

    def _paint(self, kind: Any, points: list[Any], colour: tuple[float, ...]) -> None:
        import gpu
        from gpu_extras.batch import batch_for_shader

        if not points:
            return
        shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR" if kind == "LINES" else "UNIFORM_COLOR")
        shader.uniform_float("color", colour)
        if kind == "LINES":
            shader.uniform_float("viewportSize", (bpy.context.region.width, bpy.context.region.height))
            shader.uniform_float("lineWidth", 3 * self._scale)
        gpu.state.blend_set("ALPHA")
        batch_for_shader(shader, kind, {"pos": points}).draw(shader)
        gpu.state.blend_set("NONE")
