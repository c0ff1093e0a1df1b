"""What the tools that look through a camera share: their settings and their frames."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import bpy

from ..core.jobs import Job, portion
from ..core.settings import Settings, setting
from .scene import frame_kept

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Shot(Settings):
    collection: str = setting(
        "", "Only this collection, and not all that renders", refers_to="COLLECTION", advanced=True
    )
    camera: str = setting("", "The camera, if not the scene's", refers_to="CAMERA", advanced=True)


def over_frames(is_animation: bool, job_at: Callable[[int], Job[T]]) -> Job[list[T]]:
    """At the current frame, or at each of the scene's range. The scene is left at the frame that it had."""
    scene, results = bpy.context.scene, []
    frames = (
        range(scene.frame_start, scene.frame_end + 1, scene.frame_step)
        if is_animation
        else [scene.frame_current]
    )
    with frame_kept():
        for number, frame in enumerate(frames):
            if is_animation:
                scene.frame_set(frame)
            results.append(
                (yield from portion(job_at(frame), number / len(frames), (number + 1) / len(frames)))
            )
    return results
