"""The rule that keeps undo safe: links between data-blocks change only within an undo step.

Undo reloads just the blocks that differ between two steps, and frees those that the earlier step lacks.
So a block that was pointed at another between steps can outlive it, and crash Blender. Live works between
steps, with links frozen: it rewrites what blocks hold, and creates, frees or repoints none.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...core.errors import InputError

EDITED = "Live is paused, as you edited the result. Apply keeps your edits, and Rebuild sets them aside"
_is_frozen = False
_notices: list[str] = []


class NeedsRebuild(InputError):
    """Live has met a change that only an operator may make."""


@contextmanager
def changing(frozen: bool = False) -> Iterator[list[str]]:
    """Around any change to a result. The list fills with what the user should be told."""
    global _is_frozen, _notices
    before, _is_frozen, _notices = (_is_frozen, _notices), frozen, []
    try:
        yield _notices
    finally:
        _is_frozen, _notices = before


def is_frozen() -> bool:
    return _is_frozen


def notify(text: str) -> None:
    if text not in _notices:
        _notices.append(text)


def will_relink(why: str = "the result needs data of its own") -> None:
    """Call this before creating, freeing or repointing a data-block."""
    if _is_frozen:
        raise NeedsRebuild(f"Live is paused, because {why}: press Rebuild")


def will_set_edits_aside() -> None:
    if _is_frozen:
        raise NeedsRebuild(EDITED)


def may_relink(what: str) -> bool:
    """The same, for a change that the rest of a rebuild need not wait for."""
    if _is_frozen:
        notify(f"Press Rebuild to update {what}")
    return not _is_frozen


def point(owner: Any, name: str, block: Any) -> None:
    """Set a property that points at a data-block."""
    if getattr(owner, name) != block:
        will_relink()
        setattr(owner, name, block)
