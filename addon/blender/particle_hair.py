"""Keeping groomed particle hair in place. Each strand is stored by the number of its face."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np

from .attributes import get, put
from .rest_pose import at_rest, evaluating
from .scratch import setting


@contextmanager
def hair_kept(obj: Any) -> Iterator[None]:
    """Around a change of topology. Hair that has not been groomed is left for Blender to grow again."""
    systems = obj.particle_systems
    groomed = [
        number
        for number, system in enumerate(systems)
        if system.settings.type == "HAIR" and system.is_edited and not system.is_global_hair
    ]
    for number in groomed:
        _run(bpy.ops.particle.disconnect_hair, obj, number)
    try:
        yield
    finally:
        for number in groomed:
            _run(bpy.ops.particle.connect_hair, obj, number)
            if not systems[number].is_global_hair:  # It stays loose if no surface is left.
                _plant(systems[number])


def _plant(system: Any) -> None:
    """Connecting under Subdivision Surface leaves the roots on its cage, above or below the surface."""
    for particle in system.particles:
        keys = get(particle.hair_keys, "co_local", np.float32, (3,))
        put(particle.hair_keys, "co_local", keys - keys[:1], np.float32)
    system.id_data.update_tag(refresh={"DATA"})


def _run(operator: Any, obj: Any, number: int) -> None:
    """At rest, since Blender disconnects hair from the posed surface and connects it to the unposed one."""
    system, brush = obj.particle_systems[number], bpy.context.scene.tool_settings.particle_edit
    with ExitStack() as stack:
        for modifier in obj.modifiers:
            if modifier.type == "PARTICLE_SYSTEM" and modifier.particle_system == system:
                stack.enter_context(setting(modifier, show_viewport=True))
        stack.enter_context(at_rest(obj))
        stack.enter_context(setting(obj.particle_systems, active_index=number))
        stack.enter_context(setting(brush, use_emitter_deflect=False, use_preserve_length=False, tool="COMB"))
        stack.enter_context(evaluating(obj))
        operator()
