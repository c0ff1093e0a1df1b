"""What the tools that look through a camera share: their settings, their frames, and their files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import bpy

from ..core.errors import InputError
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


@contextmanager
def drafts(path: Path) -> Iterator[Path]:
    """A folder whose files move beside `path` at the end, or not at all."""
    try:
        with TemporaryDirectory(dir=path.parent, prefix=".facetry") as name:
            yield Path(name)
            for file in Path(name).iterdir():
                file.replace(path.with_name(file.name))
    except OSError as error:
        raise InputError(f"{path} could not be written: {error.strerror}") from None
