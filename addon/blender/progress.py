"""Stepping a job between redraws, with its progress in the status bar."""

import time
from typing import Any, Generic, TypeVar

import bpy

from ...core.jobs import Job

T = TypeVar("T")

FIRST_SLICE = 0.3
"""Seconds that a job may run before it shows progress. Most finish within it."""
SLICE = 0.05
_SURE = 10
"""Seconds after which a job's pace says how long it has left."""


class Progress(Generic[T]):
    """A job that is under way."""

    shown: "Progress[Any] | None" = None
    """The one in the status bar."""

    def __init__(self, label: str, job: Job[T], first_slice: float = FIRST_SLICE) -> None:
        self.label, self.fraction, self._job = label, 0.0, job
        self.result: T
        self._budget, self._start = first_slice, time.perf_counter()

    def advance(self) -> bool:
        """Work for one slice. True once `result` is ready."""
        deadline, self._budget = time.perf_counter() + self._budget, SLICE
        try:
            while time.perf_counter() < deadline:
                self.fraction = next(self._job)
        except StopIteration as end:
            self.result = end.value
            self.close()
            return True
        except BaseException:
            self.close()
            raise
        self._show(self)
        return False

    @property
    def text(self) -> str:
        spent = time.perf_counter() - self._start
        minutes = round(spent * (1 / self.fraction - 1) / 60) if self.fraction and spent > _SURE else 0
        return f"{self.label}: {self.fraction:.0%}{f', {minutes} min left' * (minutes > 0)}, Esc cancels"

    def close(self) -> None:
        self._job.close()
        if Progress.shown is self:
            self._show(None)

    @staticmethod
    def _show(progress: "Progress[Any] | None") -> None:
        Progress.shown = progress
        for window in bpy.context.window_manager.windows:
            with bpy.context.temp_override(window=window):
                window.workspace.status_text_set(_draw_status if progress else None)
        redraw_sidebars()


def is_blender_busy() -> bool:
    """Whether a render, a bake or an export is reading the scene from another thread."""
    jobs: Any = "RENDER", "OBJECT_BAKE", "COMPOSITE"
    return any(map(bpy.app.is_job_running, jobs)) or bpy.context.window_manager.is_interface_locked


def draw_progress(layout: bpy.types.UILayout) -> None:
    if progress := Progress.shown:
        layout.progress(factor=progress.fraction, text=progress.text)


def _draw_status(header: bpy.types.Header, context: bpy.types.Context) -> None:
    row = header.layout.row()
    row.ui_units_x = 18
    draw_progress(row)


def redraw_sidebars() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                area.tag_redraw()
