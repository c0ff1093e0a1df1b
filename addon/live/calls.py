"""A call of a tool, as the operator and the command both make it."""

from contextlib import nullcontext

import bpy

from ...core.jobs import Job
from ..catalogue import LEVELS, SHOW_BEFORE, SHOW_LEVEL
from ..recipes.before_view import showing_after
from ..recipes.lods import followers_of
from ..recipes.partners import with_partners
from ..recipes.tool import Objects, Outcome, S, Tool
from . import state
from .handlers import refresh


def call(tool: Tool[S], objects: Objects, settings: S, limit: float) -> Job[Outcome]:
    """Run it, and then tell Live of the objects that it has changed."""
    uids = {obj.session_uid for obj in objects}
    with nullcontext() if tool.entry is SHOW_BEFORE else showing_after():
        outcome = yield from tool.run(objects, settings, limit)
    if tool.entry.changes_data:
        for uid in uids:
            state.problems.pop(uid, None)
            state.drop(uid)
        if tool.entry not in (LEVELS, SHOW_LEVEL):
            _refresh_followers([obj for obj in bpy.data.objects if obj.session_uid in uids])
    return outcome


def _refresh_followers(objects: Objects) -> None:
    """It belongs in the tool's undo step, as the tool may have given these objects materials."""
    from . import rebuild

    for level in followers_of(with_partners(objects)):
        rebuild.prepare(level)
        refresh(level, state.Change.SETTING)
