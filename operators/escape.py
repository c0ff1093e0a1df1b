"""Lets Esc reach a rebuild that Live is running from a timer, since timers see no events."""

from typing import Any

import bpy

from ..addon.live import state


class WatchForEscape(bpy.types.Operator):
    bl_idname = "facetry.watch_for_escape"
    bl_label = "Cancel Rebuild on Esc"
    bl_options = {"INTERNAL"}  # noqa: RUF012

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if any(isinstance(running, WatchForEscape) for running in context.window.modal_operators):
            return {"CANCELLED"}
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if not state.pending:
            return {"CANCELLED", "PASS_THROUGH"}
        if event.type != "ESC":
            return {"PASS_THROUGH"}
        from ..addon.live import rebuild

        rebuild.cancel()
        return {"CANCELLED"}
