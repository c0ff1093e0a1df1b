"""Having the viewport evaluate what a render would.

Python is given a render's dependency graph only during a render. So the viewport's settings take the render's
values while the scene is read, and get their own back afterwards. They are all numbers and switches, so no
link between data-blocks changes. Where the two agree, nothing is touched.

Any change to what a simulation depends on makes Blender drop its frames, unless they are baked. So that keeps
the viewport's level of detail, and only has parts switched on and off.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy
from bpy_extras.id_map_utils import get_id_reference_map

from ...core.graphs import reachable
from .animation import animation_curves, dependencies
from .scratch import Override, changes_among, overridden

_DETAIL = {
    "SUBSURF": ("levels", "render_levels"),
    "MULTIRES": ("levels", "render_levels"),
    "SCREW": ("steps", "render_steps"),
    "OCEAN": ("viewport_resolution", "resolution"),
}
"""For each type of modifier that has them, its settings for the viewport and for a render."""
_SWITCHES = "show_viewport", "hide_viewport", "mute", "default_value"


@contextmanager
def at_render_settings(objects: Sequence[bpy.types.Object]) -> Iterator[None]:
    """Around reading these objects. It covers all that they are made from, such as cutters and instances."""
    if not (overrides := _overrides_for(objects)):
        yield
        return
    # Blender 5.2 does not evaluate a tree again just because a node without inputs is muted.
    trees = {owner.id_data for owner, _, _ in overrides if isinstance(owner, bpy.types.Node)}
    try:
        with overridden([*_animation_muted(overrides), *overrides]):
            _tag(trees)
            yield
    finally:
        _tag(trees)
        bpy.context.view_layer.update()  # The caller may hold on to the dependency graph.


def _tag(blocks: Iterable[Any]) -> None:
    for block in blocks:
        block.update_tag()


def render_only_inputs(blocks: Iterable[Any]) -> list[Any]:
    """What shapes those that have a modifier for renders only. Blender tells them of no change to it."""
    return dependencies(
        block
        for block in blocks
        if any(m.show_render and not m.show_viewport for m in getattr(block, "modifiers", ()))
    )


def _overrides_for(objects: Sequence[bpy.types.Object]) -> list[Override]:
    if not (differing := {block: found for block, each in _overrides() if (found := changes_among(each))}):
        return []
    scene = bpy.context.scene
    wanted, simulated = {scene, *objects}, set[Any]()
    if not wanted.issuperset(differing):
        wanted |= _used_by(objects)
    if running := list(filter(_is_simulated, scene.objects)):
        colliders = (obj for obj in scene.objects if any(m.type == "COLLISION" for m in obj.modifiers))
        simulated = {scene, *_used_by([*running, *colliders])}
    return [
        (owner, name, value)
        for block, overrides in differing.items()
        for owner, name, value in overrides
        if block in wanted and (name in _SWITCHES or block not in simulated)
    ]


def _is_simulated(obj: Any) -> bool:
    """Whether it has a simulation that is not baked."""
    world: Any = bpy.context.scene.rigidbody_world
    holders = [world] if obj.rigid_body else []
    for modifier in obj.modifiers:
        holders += [modifier, *getattr(getattr(modifier, "canvas_settings", None), "canvas_surfaces", ())]
        if modifier.type == "PARTICLE_SYSTEM":
            system, settings = modifier.particle_system, modifier.particle_system.settings
            moves = system.use_hair_dynamics if settings.type == "HAIR" else settings.physics_type != "NO"
            holders += [system] * moves
    return any(not holder.point_cache.is_baked for holder in holders if hasattr(holder, "point_cache"))


def _overrides() -> Iterator[tuple[Any, Iterable[Override]]]:
    """Each data-block that could differ in a render, and what would make it the same."""
    data: Any = bpy.data
    scene, render = bpy.context.scene, bpy.context.scene.render
    if render.use_simplify:
        names = "simplify_subdivision", "simplify_child_particles"
        yield scene, [(render, name, getattr(render, f"{name}_render")) for name in names]
    instanced = set()
    for obj in data.objects:
        if obj.modifiers and obj.mode != "SCULPT":  # A stroke holds on to the evaluated mesh.
            yield obj, _of_modifiers(obj)
        elif obj.is_instancer:
            yield obj, [(obj, "show_instancer_for_viewport", obj.show_instancer_for_render)]
        instanced.add(obj.instance_collection)
    for root in instanced - {None}:
        parts = root, *root.children_recursive, *root.all_objects
        yield root, [(part, "hide_viewport", False) for part in parts if not part.hide_render]
    for tree in data.node_groups:
        yield tree, _of_nodes(tree)
    for ball in data.metaballs:
        yield ball, [(ball, "resolution", ball.render_resolution)]
    for curve in data.curves:
        yield curve, _of_curve(curve)


def _of_nodes(tree: Any) -> Iterator[Override]:
    """What a muted node feeds gets False in some versions of Blender, and its own value in others."""
    for node in (node for node in tree.nodes if node.type == "IS_VIEWPORT"):
        yield node, "mute", True
        fed = [link.to_socket for link in node.outputs[0].links]
        for socket in fed:
            if socket.node.type == "REROUTE":
                fed += [link.to_socket for link in socket.node.outputs[0].links]
            elif socket.type in ("BOOLEAN", "INT", "VALUE"):
                yield socket, "default_value", 0


def _of_curve(curve: Any) -> Iterator[Override]:
    for name in "resolution_u", "resolution_v":
        if value := getattr(curve, f"render_{name}"):
            for part in [curve] if isinstance(curve, bpy.types.TextCurve) else curve.splines:
                yield part, name, value


def _of_modifiers(obj: Any) -> Iterator[Override]:
    for modifier in obj.modifiers:
        yield modifier, "show_viewport", modifier.show_render
        if not modifier.show_render:
            continue
        if names := _DETAIL.get(modifier.type):
            yield modifier, names[0], getattr(modifier, names[1])
        elif modifier.type == "PARTICLE_SYSTEM":
            yield from _of_particles(modifier.particle_system.settings)
    if obj.is_instancer or obj.particle_systems:
        yield obj, "show_instancer_for_viewport", obj.show_instancer_for_render


def _of_particles(settings: Any) -> Iterator[Override]:
    if settings.render_type not in ("OBJECT", "COLLECTION"):
        return
    yield settings, "display_method", "RENDER"
    if settings.child_type != "NONE":
        yield settings, "child_percent", settings.rendered_child_count
    yield settings, "display_percentage", 100


def _animation_muted(overrides: list[Override]) -> Iterator[Override]:
    """Keyframes and drivers would put the viewport's values back."""
    for owner, name, _ in overrides:
        for curve in animation_curves(owner.id_data):
            if curve.data_path.endswith(name) and curve.data_path == owner.path_from_id(name):
                yield curve, "mute", True


def _used_by(objects: Sequence[bpy.types.Object]) -> set[Any]:
    """Every data-block that these lead to, other than through a scene."""
    uses: dict[Any, Any] = get_id_reference_map() | dict.fromkeys(bpy.data.scenes, ())
    return set(reachable(objects, lambda block: uses.get(block, ())))
