"""What Live knows. Everything is keyed by `session_uid`, since an undo invalidates references."""

from collections import defaultdict
from enum import Flag, auto
from typing import Any


class Change(Flag):
    """Why a result may be stale."""

    SOURCE = auto()
    ORIGINAL = auto()
    SETTING = auto()
    UNDO = auto()


dirty: defaultdict[int, Change] = defaultdict(lambda: Change.SOURCE)
"""The objects to look at."""
depths: dict[int, int] = {}
"""For each, how many rebuilds lie between the user's change and its own."""
dependants: defaultdict[int, dict[int, Change]] = defaultdict(dict)
"""For each data-block, the objects that a change to it makes dirty."""
pending: dict[int, Any] = {}
"""The rebuilds that are under way."""
problems: dict[int, tuple[Any, str, str]] = {}
"""Why an object was not rebuilt, after its record's `identity` and its steps' hash at the time."""
untold: defaultdict[int, list[str]] = defaultdict(list)
"""What a change of setting has kept of the user's, to be shown once the object is rebuilt."""
opened: set[tuple[int, int]] = set()
"""The `identity` of each record that was in the file when it was opened."""
baselines: dict[tuple[int, int], str] = {}
"""For each record that was not made here, the hash of the steps when Live first saw it."""
untouched: set[int] = set()
"""The objects whose geometry Blender has reported no change to since their last preview."""
is_suspended = False
"""Set while an operator's job is under way."""


def mark_dirty(objects: dict[int, Change], depth: int = 0) -> None:
    for uid, change in objects.items():
        dirty[uid] |= change
        depths[uid] = depth


def drop(uid: int) -> None:
    if uid in pending:
        pending.pop(uid).progress.close()


def drop_all() -> None:
    untouched.clear()
    for uid in list(pending):
        drop(uid)


def forget() -> None:
    drop_all()
    for table in dirty, depths, dependants, problems, untold, opened, baselines:
        table.clear()
