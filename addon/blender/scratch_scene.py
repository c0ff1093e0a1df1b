"""Evaluating objects at other frames, without touching the user's scene."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy

from . import scratch
from .objects import find_object

_SIMPLIFY = "use_simplify", "simplify_subdivision", "simplify_child_particles"
_SAME_HASH = ".facetry 0EOBDQI"
"""Random numbers for objects and instances come from a hash of a name, which this prefix leaves as it is."""


class ScratchScene:
    """Some objects in a scene of their own, where the frame can change and the user's does not."""

    def __init__(self, scene: Any, stand_ins: dict[str, bpy.types.Object]) -> None:
        self._scene, self._stand_ins = scene, stand_ins

    def go_to(self, frame: int) -> None:
        self._scene.frame_set(frame)

    @property
    def depsgraph(self) -> bpy.types.Depsgraph:
        return self._scene.view_layers[0].depsgraph

    def __getitem__(self, name: str) -> Any:
        """The object of that name, evaluated."""
        return self._stand_ins[name].evaluated_get(self.depsgraph)


@contextmanager
def scratch_scene(
    names: Sequence[str], frame: int, modifiers: int | None = None, is_simplified: bool = False
) -> Iterator[ScratchScene]:
    """Blender does not evaluate an object that is disabled in viewports, so a copy stands in for it.

    So does one for an object that is wanted with only its first so many modifiers. `is_simplified` gives the
    scene the Simplify settings of the user's.
    """
    with ExitStack() as stack:
        scene: Any = stack.enter_context(scratch.temporary(bpy.data.scenes.new(scratch.NAME)))
        for setting in "fps", "fps_base", *_SIMPLIFY * is_simplified:
            setattr(scene.render, setting, getattr(bpy.context.scene.render, setting))
        stand_ins = {}
        for name in dict.fromkeys(names):
            obj: Any = find_object(name)
            if obj.hide_viewport or modifiers is not None:
                own_name, obj = obj.name, stack.enter_context(scratch.temporary(obj.copy()))
                obj.name, obj.hide_viewport = _SAME_HASH + own_name, False
                while modifiers is not None and len(obj.modifiers) > modifiers:
                    obj.modifiers.remove(obj.modifiers[-1])
            scene.collection.objects.link(obj)
            stand_ins[name] = obj
        scene.frame_set(frame)
        yield ScratchScene(scene, stand_ins)
