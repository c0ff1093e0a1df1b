"""Doing a job at the current frame, or at every frame."""

from collections.abc import Callable
from typing import TypeVar

import bpy

from ...core.jobs import Job, nth
from .objects import frame_kept

T = TypeVar("T")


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
            results.append((yield from nth(job_at(frame), number, len(frames))))
    return results
