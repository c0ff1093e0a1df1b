"""The switches of the overlays."""

from importlib import import_module
from typing import Any

import bpy

from ..blender.progress import redraw_sidebars


class Overlay:
    """A module's `draw`, with a switch on the window manager. While it is off it costs nothing."""

    def __init__(self, switch: str, label: str, description: str, module: str) -> None:
        self.switch, self._module = switch, module
        self._details: dict[str, Any] = {"name": label, "description": description}
        self._handlers: list[Any] = []

    def register(self) -> None:
        def toggled(manager: Any, context: bpy.types.Context) -> None:
            self._stop()
            if getattr(manager, self.switch) and not bpy.app.background:
                handler = bpy.types.SpaceView3D.draw_handler_add(self._redraw, (), "WINDOW", "POST_PIXEL")
                self._handlers.append(handler)
            redraw_sidebars()

        switch = bpy.props.BoolProperty(options={"SKIP_SAVE"}, update=toggled, **self._details)
        setattr(bpy.types.WindowManager, self.switch, switch)

    def unregister(self) -> None:
        self._stop()
        delattr(bpy.types.WindowManager, self.switch)

    def _stop(self) -> None:
        while self._handlers:
            bpy.types.SpaceView3D.draw_handler_remove(self._handlers.pop(), "WINDOW")

    def _redraw(self) -> None:
        context: Any = bpy.context
        if getattr(context.window_manager, self.switch) and context.space_data.overlay.show_overlays:
            import_module(self._module, __package__).draw()


SHOW_WINGS = Overlay(
    "facetry_show_wings",
    "Show Wings",
    "Draw the active edge's vertices, faces and four wings in the viewport",
    ".wing_overlay",
)
SHOW_SEAM_ANGLES = Overlay(
    "facetry_show_seam_angles",
    "Show Seam Angles",
    "Colour each seam of the active surface by the angle across it: green is smooth",
    ".seam_overlay",
)
