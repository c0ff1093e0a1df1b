"""The operator that runs any tool: at once from a script, and in slices from a click."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, ClassVar

import bpy

from ..addon.blender.preferences import size_limit
from ..addon.blender.progress import SLICE, Progress, is_blender_busy
from ..addon.blender.properties import define, operator_properties, read_values, store_settings
from ..addon.catalogue import Entry
from ..addon.live import state as live
from ..addon.live.calls import call
from ..addon.recipes.tool import Outcome, Tool, targets_in, tool_for
from ..addon.tools.mesh import reports
from ..addon.ui.layout import draw_settings
from ..core.errors import FacetryError
from ..core.jobs import Job, finish

_NAVIGATION = {"MIDDLEMOUSE", "WHEELUPMOUSE", "WHEELDOWNMOUSE", "TRACKPADPAN", "TRACKPADZOOM", "NDOF_MOTION"}
"""The only events that get past a running job. Any other could change what it is working on."""


class ToolOperator(bpy.types.Operator):
    entry: ClassVar[Entry]

    @property
    def tool(self) -> Tool[Any]:
        return tool_for(self.entry)

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        tool = tool_for(cls.entry)
        is_unsafe = cls.entry.makes != "REPORT" and is_blender_busy()
        reason = (
            "Wait for the render or bake to finish" if is_unsafe else tool.poll(targets_in(tool, context))
        )
        if reason:
            cls.poll_message_set(reason)
        return not reason

    def draw(self, context: bpy.types.Context) -> None:
        is_redo = self.entry.is_step and context.object and context.area.type != "FILE_BROWSER"
        readouts = self.tool.readouts(context.object) if is_redo else None
        draw_settings(self.layout, self.entry.settings, self.properties, readouts=readouts)

    def execute(self, context: bpy.types.Context) -> set[Any]:
        try:
            return self._succeed(finish(self._job(context)))
        except FacetryError as error:
            return self._fail(error)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if bpy.app.background:
            return self.execute(context)
        if "FILE" in (self.entry.takes, self.entry.makes) and not self.properties.is_property_set("filepath"):
            if not self.entry.changes_data:
                named = next(iter(targets_in(self.tool, context)), context.scene)
                self.filepath = (
                    bpy.path.clean_name(named.name) + self.entry.extensions[0] * self.entry.makes_pictures
                )
            for name, value in self.tool.suggestions().items():
                if not self.properties.is_property_set(name):
                    setattr(self, name, value)
            context.window_manager.fileselect_add(self)
            self._timer = None
            return {"RUNNING_MODAL"}
        self._progress = Progress(self.entry.label, self._job(context))
        state = self._advance()
        if "RUNNING_MODAL" in state:
            live.is_suspended = True
            self._timer = context.window_manager.event_timer_add(SLICE / 10, window=context.window)
            context.window_manager.modal_handler_add(self)
        return state

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if event.type not in ("ESC", "TIMER"):
            return {"PASS_THROUGH" if event.type in _NAVIGATION else "RUNNING_MODAL"}
        state = {"CANCELLED"}
        try:
            if event.type == "TIMER":
                state = self._advance()
        finally:
            if "RUNNING_MODAL" not in state:
                self.cancel(context)
        return state

    def cancel(self, context: bpy.types.Context) -> None:
        if self._timer is None:  # It was only the file browser.
            return
        live.is_suspended = False
        context.window_manager.event_timer_remove(self._timer)
        self._progress.close()

    def _job(self, context: bpy.types.Context) -> Job[Outcome]:
        is_set, settings_type = self.properties.is_property_set, self.entry.settings
        choices = settings_type.implied_by([d.name for d in settings_type.describe() if is_set(d.name)])
        # Once it is set, the redo panel implies nothing. A preset's settings are all set below.
        for mode, _ in () if settings_type.preset_fills else settings_type.implied.values():
            setattr(self, mode, choices.get(mode, getattr(self, mode)))
        objects, held = targets_in(self.tool, context), read_values(self.entry.settings, self)
        is_given = is_set if self.entry.settings.preset_fills else held.__contains__
        given = {name: value for name, value in held.items() if is_given(name)}
        with _in_object_mode(self.tool.mode_after) if self.entry.changes_data else nullcontext():
            settings = self.tool.settings_for(objects, given)
            if settings.preset_fills:  # For the redo panel to show.
                store_settings(settings, self.properties)
            return (yield from call(self.tool, objects, settings, size_limit()))

    def _advance(self) -> set[Any]:
        try:
            return self._succeed(self._progress.result) if self._progress.advance() else {"RUNNING_MODAL"}
        except FacetryError as error:
            return self._fail(error)

    def _succeed(self, outcome: Outcome) -> set[Any]:
        colour = self.tool.viewport_colour if outcome.viewport_colour is None else outcome.viewport_colour
        for window in bpy.context.window_manager.windows if colour else ():
            space: Any
            for space in (area.spaces.active for area in window.screen.areas if area.type == "VIEW_3D"):
                space.shading.color_type = colour
        reports.latest[self.entry.name] = bpy.context.scene.session_uid, outcome.summary
        self.report({"INFO"}, outcome.summary)
        for warning in outcome.warnings:
            self.report({"WARNING"}, warning)
        return {"FINISHED"}

    def _fail(self, error: FacetryError) -> set[Any]:
        self.report({"ERROR"}, str(error))
        return {"CANCELLED"}


@contextmanager
def _in_object_mode(mode_after: Any) -> Iterator[None]:
    """Other modes hold changes that the mesh has not seen. A failure goes back to the mode it found."""
    mode: Any = _mode()
    _set_mode("OBJECT")
    try:
        yield
        mode = mode_after or mode
    finally:
        _set_mode(mode)


def _mode() -> str:
    active = bpy.context.view_layer.objects.active
    return active.mode if active else "OBJECT"


def _set_mode(mode: Any) -> None:
    if mode != _mode() and bpy.context.view_layer.objects.active.data:
        bpy.ops.object.mode_set(mode=mode)


def operator_for(entry: Entry) -> type:
    properties = operator_properties(entry.settings)
    if entry.extensions:
        pattern = ";".join(f"*{suffix}" for suffix in entry.extensions)
        properties["filter_glob"] = bpy.props.StringProperty(default=pattern, options={"HIDDEN"})
        properties["check_existing"] = bpy.props.BoolProperty(
            default=not entry.changes_data, options={"HIDDEN"}
        )
    return define(
        f"FACETRY_OT_{entry.name}",
        ToolOperator,
        properties,
        entry=entry,
        bl_options={"REGISTER", "UNDO"} if entry.changes_data else set(),
        bl_idname=f"facetry.{entry.name}",
        bl_label=entry.label,
        bl_description=entry.description,
    )
