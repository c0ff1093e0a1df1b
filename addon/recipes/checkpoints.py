"""The meshes between the steps of recent builds, so that moving a stamp does not grow the land again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from ...core.limits import GIGABYTE

if TYPE_CHECKING:
    from ...core.arrays import Array
    from ...core.mesh import Mesh

_MOST_BUILDS, _MOST_BYTES = 8, GIGABYTE


@dataclass(frozen=True, eq=False)
class Checkpoint:
    key: str
    """The hash of one step's settings and inputs, or of the original that the first step is given."""
    mesh: "Mesh"
    extras: Any = None


Build = Sequence[Checkpoint]
"""The original, and then what each step made."""
_builds: list[Build] = []
"""The latest first."""


def shared_length(build: Build, keys: Sequence[str]) -> int:
    """How many of its checkpoints a build with these keys would make again."""
    return len(list(takewhile(lambda pair: pair[0].key == pair[1], zip(build, keys, strict=False))))


def closest(keys: Sequence[str]) -> Build:
    """The latest build of those that have the most to give."""
    return max(_builds, key=lambda build: shared_length(build, keys), default=())


def remember(build: Build) -> None:
    """It replaces any that started alike. Old builds make room, and then this one's last checkpoints."""
    keys = [checkpoint.key for checkpoint in build]
    _builds[:] = [build, *(other for other in _builds if shared_length(other, keys) < 2)][:_MOST_BUILDS]
    while sum({id(array): array.nbytes for array in _arrays()}.values()) > _MOST_BYTES:
        if len(last := _builds.pop()) > 1 and not _builds:
            _builds.append(last[:-1])


def forget() -> None:
    _builds.clear()


def _arrays() -> Iterator["Array"]:
    """Checkpoints share most of theirs."""
    for build in _builds:
        for checkpoint in build:
            yield from checkpoint.mesh.arrays()
