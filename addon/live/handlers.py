"""Noticing changes, so that results can follow their settings and sources.

A change only marks objects as dirty and schedules one timer, which loads and runs `rebuild`.
That pushes no undo step: after an undo or a redo it simply looks again.
"""

from typing import Any

import bpy
from bpy.app import handlers, timers

from ..blender import generated, links
from ..blender.progress import is_blender_busy, redraw_sidebars
from ..recipes import appending, checkpoints
from ..recipes.before_view import showing_after
from ..recipes.hiding import sync_hidden_sources
from ..recipes.lods import followers_of, pass_on
from ..recipes.partners import share_settings, with_partners
from ..recipes.storage import identity, owner_of, recipe_of
from . import state
from .state import Change

_PATIENCE = 0.2
"""Seconds between looks at whether a render or another job has ended."""
_PAUSE = 0.25
"""Seconds for which a drag must rest before its preview is refined."""
_is_listening = True
_is_pausing = False


def setting_changed(holder: Any, is_dragged: bool) -> None:
    from . import rebuild

    share_settings(holder)
    objects = with_partners([holder.id_data, *pass_on(holder)])
    objects += followers_of(objects)
    has_relinked = [rebuild.prepare(obj) for obj in objects]
    undo: Any = bpy.ops.ed.undo
    if is_dragged and any(has_relinked) and (not bpy.app.background or undo.poll()):
        bpy.ops.ed.undo_push(message="Facetry Setting")  # A drag that is cancelled pushes no step of its own.
    for obj in objects:
        refresh(obj, Change.SETTING)


def refresh(obj: bpy.types.Object, change: Change = Change.SOURCE) -> None:
    if bpy.app.background:  # No timer would fire.
        from . import rebuild

        rebuild.rebuild_now(obj, change | Change.ORIGINAL)
    else:
        _schedule({obj.session_uid: change})


def _schedule(objects: dict[int, Change]) -> None:
    state.mark_dirty(objects)
    if objects and _is_pausing and timers.is_registered(tick):
        timers.unregister(tick)
    if state.dirty and not bpy.app.background and not timers.is_registered(tick):
        timers.register(tick)


def tick() -> float | None:
    """Do a slice of Live's work, and return the seconds until the next, if there is more."""
    from . import rebuild

    global _is_listening, _is_pausing
    _is_pausing = False
    if state.is_suspended or is_blender_busy():
        return _PATIENCE
    bpy.context.view_layer.update()
    _is_listening = False  # Even scratch data makes Blender report updates, which would wake us for ever.
    try:
        with showing_after():
            has_previewed = rebuild.work()
    finally:
        bpy.context.view_layer.update()
        _is_listening = True
    redraw_sidebars()
    _is_pausing = has_previewed and not state.dirty
    return _PAUSE * _is_pausing if state.pending or state.dirty else None


@handlers.persistent
def _after_update(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if not _is_listening or scene != bpy.context.scene:
        return
    if depsgraph.id_type_updated("COLLECTION"):  # Objects have come or gone.
        appending.unlink_strays()
        sync_hidden_sources()
    if depsgraph.id_type_updated("IMAGE"):  # A brush stroke does not say which.
        for image in (image for image in bpy.data.images if image.is_dirty):
            _schedule(state.dependants.get(image.session_uid, {}))
    for update in depsgraph.updates:
        block = update.id.original
        _schedule(state.dependants.get(block.session_uid, {}))
        if isinstance(block, bpy.types.Object):
            if recipe_of(block):
                if update.is_updated_geometry:
                    state.untouched.discard(block.session_uid)
                _schedule({block.session_uid: Change.SOURCE})
            elif owner_of(block) and update.is_updated_geometry:
                _schedule(state.dependants.get(block.data.session_uid, {}))


def _review_scene(change: Change) -> None:
    """Reviewing a recipe is also what finds its sources."""
    sync_hidden_sources()
    _schedule({obj.session_uid: change for obj in bpy.context.scene.objects if recipe_of(obj)})


@handlers.persistent
def _after_undo(*_: Any) -> None:
    generated.after_undo()
    state.drop_all()
    _review_scene(Change.UNDO)


@handlers.persistent
def _before_load(*_: Any) -> None:
    state.forget()
    checkpoints.forget()


@handlers.persistent
def _after_load(*_: Any) -> None:
    appending.after_load()
    results = ((obj, scene) for scene in bpy.data.scenes for obj in scene.objects if recipe_of(obj))
    state.opened.update(identity(obj.data, scene) for obj, scene in results)
    _review_scene(Change.SOURCE)


HANDLERS: list[tuple[list[Any], Any]] = [
    (handlers.depsgraph_update_post, _after_update),
    (handlers.undo_post, _after_undo),
    (handlers.redo_post, _after_undo),
    (handlers.load_pre, _before_load),
    (handlers.load_post, _after_load),
    (handlers.save_pre, appending.before_save),
    (handlers.save_post, appending.after_save),
    (handlers.save_post_fail, appending.after_save),
]


def register() -> None:
    if not bpy.app.background:
        timers.register(_after_enabling)  # The scene is out of reach while an add-on registers.


def _after_enabling() -> None:
    with links.changing(frozen=True):
        _after_load()


def unregister() -> None:
    _before_load()
    for timer in filter(timers.is_registered, (tick, _after_enabling)):
        timers.unregister(timer)
