"""Binding Surface Deform, Mesh Deform, Corrective Smooth and Laplacian Deform again, as they were bound.

Binding in the present pose would make that the pose in which nothing is deformed. Blender does not show the
one that a bind was made in, so it is found out by running a copy of the modifier on shapes of our choosing.
A bind is given up only once a new one is known to work.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.mesh import Attribute
from ...core.mesh.bind_poses import Bind, Probe, cage_bind, own_bind, surface_bind
from ...core.space.binning import GENERIC_ROTATION
from ...core.vectors import extent
from . import links, scratch
from .attributes import read_positions, write_attribute
from .mesh_read import key_blocks, read_geometry
from .nodes import Graph, blank_tree
from .rest_pose import at_rest, evaluating
from .scratch import setting

_KINDS = {
    "SURFACE_DEFORM": ("surfacedeform_bind", "is_bound", "target"),
    "MESH_DEFORM": ("meshdeform_bind", "is_bound", "object"),
    "CORRECTIVE_SMOOTH": ("correctivesmooth_bind", "is_bind", ""),
    "LAPLACIANDEFORM": ("laplaciandeform_bind", "is_bind", ""),
}
"""The operator that binds and unbinds each, and its properties that say whether it is bound, and to what."""
_NUDGES = 0, 2e-6, 1e-5, 5e-5, 2e-4
"""Surface Deform fails on a vertex that is exactly over certain points of a face, as symmetry can put it.

So the mesh is moved aside by these fractions of its size in turn.
"""
_last_seen: dict[tuple[int, int, str, str], Bind] = {}


def is_bound(modifier: Any) -> bool:
    if modifier.type not in _KINDS or getattr(modifier, "rest_source", "BIND") != "BIND":
        return False
    _, flag, pointer = _KINDS[modifier.type]
    has_target = not pointer or getattr(target_of(modifier), "type", "") == "MESH"
    return getattr(modifier, flag) and has_target


def target_of(modifier: Any) -> Any:
    return getattr(modifier, _KINDS[modifier.type][2], None) if modifier.type in _KINDS else None


@contextmanager
def binds_kept(modifiers: Sequence[Any], has_changed: Callable[[], bool]) -> Iterator[None]:
    """Around rewriting a mesh that these bound modifiers are on, or are aimed at."""
    binds = [_recalled(modifier) for modifier in modifiers]
    yield
    if not has_changed():
        return
    for modifier, bind in zip(modifiers, binds, strict=True):
        if not (_renew(modifier, bind) if bind else _bind_of(modifier)):
            links.notify(
                f"'{modifier.name}' on '{modifier.id_data.name}' could not be bound again, "
                "so it works only on the shapes that it was last bound to"
            )


def _recalled(modifier: Any) -> Bind | None:
    """Its bind, or the last that was seen to work. Undo can pair a bind with meshes that it does not fit."""
    obj = modifier.id_data
    key = obj.session_uid, (target_of(modifier) or obj).session_uid, modifier.name, modifier.type
    if bind := _bind_of(modifier):
        _last_seen[key] = bind
    return _last_seen.get(key)


def _bind_of(modifier: Any) -> Bind | None:
    """None if it is not working, or cannot be changed."""
    obj, target = modifier.id_data, target_of(modifier)
    if obj.type != "MESH" or obj.library or (obj.override_library and modifier.is_override_data):
        return None
    if not _keys_fit(modifier):
        return None
    with ExitStack() as stack:
        rest, now = (stack.enter_context(_shape(obj, is_rest, modifier)) for is_rest in (True, False))
        if not target:
            with _probe(modifier, now, None) as probe:
                return own_bind(probe, read_positions(now))
        theirs = [stack.enter_context(_shape(target, is_rest)) for is_rest in (True, False)]
        if not (_is_sound(rest, theirs[0]) and _is_sound(now, theirs[1]) and _has_volume(obj)):
            return None
        shapes = [read_geometry(data) for data in (rest, now, *theirs)]
        with _probe(modifier, rest, theirs[0]) as probe:
            if modifier.type == "SURFACE_DEFORM":
                return surface_bind(probe, shapes[0], *shapes[2:])
            return cage_bind(probe, _placement(modifier), *shapes)


def _renew(modifier: Any, bind: Bind) -> bool:
    """Bind it to the meshes as they are now. If that cannot be done, it is left as it was."""
    obj, target = modifier.id_data, target_of(modifier)
    if not _keys_fit(modifier):
        return False
    with ExitStack() as stack:
        own = stack.enter_context(_shape(obj, bind.own.is_rest, modifier))
        theirs = stack.enter_context(_shape(target, bind.target.is_rest)) if target else None
        if not _is_sound(own, theirs) or (theirs and not _has_volume(obj)):
            return False
        _move(own, bind.own.of(read_positions(own)))
        if theirs:
            _move(theirs, bind.target.of(read_positions(theirs)))
            if not _is_sound(own, theirs):
                return False
            if modifier.type == "SURFACE_DEFORM" and not _rehearse(modifier, own, theirs, bind.placement):
                return False
            stack.enter_context(_aimed(modifier, theirs, bind.placement))
        with _shape(obj, False, modifier) as given:
            needs_feeding = not np.array_equal(read_positions(given), read_positions(own))
        try:
            if needs_feeding:
                stack.enter_context(_fed(modifier, own))
        except RuntimeError:  # Nothing that makes geometry may go before Multires or Soft Body.
            return False
        return _bind_afresh(modifier)


def _rehearse(modifier: Any, own: bpy.types.Mesh, theirs: bpy.types.Mesh, placement: Floats) -> bool:
    """Whether a copy of the modifier binds. `own` is left where it did."""
    points = read_positions(own)
    with _twin(modifier, own) as (twin, _), _aimed(twin, theirs, placement):
        twin.id_data.matrix_basis = modifier.id_data.matrix_world  # Rounding decides, so match it.
        for nudge in _NUDGES:
            _move(own, points + nudge * extent(points) * GENERIC_ROTATION[0])
            if _bind_afresh(twin):
                return True
    return False


def _bind_afresh(modifier: Any) -> bool:
    operator, flag, _ = _KINDS[modifier.type]
    target = target_of(modifier) or modifier.id_data  # Or Surface Deform would not have its matrix evaluated.
    with setting(modifier, show_viewport=True), evaluating(target), evaluating(modifier.id_data):
        for _ in range(1 + getattr(modifier, flag)):  # The operator unbinds one that is bound.
            getattr(bpy.ops.object, operator)(modifier=modifier.name)
            bpy.context.evaluated_depsgraph_get()
    return getattr(modifier, flag)


def _is_sound(own: bpy.types.Mesh, theirs: bpy.types.Mesh | None) -> bool:
    """Whether it is safe to bind one to the other. Blender does not check."""
    if theirs and not (len(theirs.polygons) and _is_sound(theirs, None)):
        return False
    points = read_positions(own)
    return bool(len(points) and np.isfinite(points).all())


def _keys_fit(modifier: Any) -> bool:
    """In Blender 4.2, undo can restore a mesh and not its shape keys, which then scramble it."""
    meshes = (obj.data for obj in (modifier.id_data, target_of(modifier)) if obj)
    return all(len(key.points) == len(data.vertices) for data in meshes for key in key_blocks(data)[:1])


def _has_volume(obj: Any) -> bool:
    """A bind is made in the object's space, which a scale of zero collapses."""
    return 0 < abs(obj.matrix_world.determinant()) < np.inf


def _move(data: bpy.types.Mesh, points: Floats) -> None:
    write_attribute(data, "position", Attribute("POINT", "FLOAT_VECTOR", points))
    data.update()


@contextmanager
def _alone(obj: Any) -> Iterator[tuple[Any, Any]]:
    """A copy of the object with no animation of its own, in a scene of its own."""
    with scratch.temporary(bpy.data.scenes.new(scratch.NAME)) as scene, scratch.temporary(obj.copy()) as copy:
        copy.animation_data_clear()
        copy.hide_viewport = False
        scene.collection.objects.link(copy)
        scene.frame_current = bpy.context.scene.frame_current
        yield copy, scene


def _evaluated(copy: Any, scene: Any) -> Any:
    scene.frame_set(scene.frame_current)
    return copy.evaluated_get(scene.view_layers[0].depsgraph)


@contextmanager
def _shape(obj: Any, is_rest: bool, before: Any = None) -> Iterator[bpy.types.Mesh]:
    """The object's evaluated mesh, or the one that it gives to the modifier `before`."""
    with _alone(obj) as (copy, scene), ExitStack() as stack:
        for modifier in copy.modifiers[obj.modifiers.find(before.name) :] if before else ():
            copy.modifiers.remove(modifier)
        if is_rest:
            stack.enter_context(at_rest(copy))
        shape = scratch.mesh_from(_evaluated(copy, scene), scene.view_layers[0].depsgraph)
    with shape as data:
        yield data


@contextmanager
def _twin(modifier: Any, own: bpy.types.Mesh) -> Iterator[tuple[Any, Any]]:
    """A copy of the modifier, alone on this mesh, and its scene."""
    with _alone(modifier.id_data) as (copy, scene):
        for other in [other for other in copy.modifiers if other.name != modifier.name]:
            copy.modifiers.remove(other)
        copy.constraints.clear()
        copy.data, copy.parent, copy.matrix_basis = own, None, Matrix()
        copy.modifiers[0].show_viewport = True
        yield copy.modifiers[0], scene


@contextmanager
def _aimed(modifier: Any, theirs: bpy.types.Mesh, placement: Floats) -> Iterator[None]:
    """Aim the modifier at this mesh, placed in its object's space by a (4, 4) matrix."""
    with scratch.holder(theirs) as stand_in:
        stand_in.parent, stand_in.matrix_parent_inverse = modifier.id_data, Matrix(placement.tolist())
        with setting(modifier, **{_KINDS[modifier.type][2]: stand_in}):
            yield


def _placement(modifier: Any) -> Floats:
    """(4, 4) from its target's space to its object's, as they stand."""
    return np.array(modifier.id_data.matrix_world.inverted_safe() @ target_of(modifier).matrix_world)


@contextmanager
def _probe(modifier: Any, own: bpy.types.Mesh, theirs: bpy.types.Mesh | None) -> Iterator[Probe]:
    """A copy of the modifier at full strength on these meshes, which it changes."""
    with _twin(modifier, own) as (twin, scene), ExitStack() as stack:
        if theirs:
            twin.vertex_group = ""
            stack.enter_context(_aimed(twin, theirs, _placement(modifier)))
        if modifier.type == "SURFACE_DEFORM":
            twin.strength = 1

        def probe(points: Floats, target_points: Floats | None) -> Floats:
            _move(own, points)
            if theirs and target_points is not None and len(target_points) == len(theirs.vertices):
                _move(theirs, target_points)
            return read_positions(_evaluated(twin.id_data, scene).data)

        yield probe


@contextmanager
def _fed(modifier: Any, data: bpy.types.Mesh) -> Iterator[None]:
    """Give the modifier this mesh's positions, whatever those before it do."""
    modifiers = modifier.id_data.modifiers
    with scratch.temporary(blank_tree(scratch.NAME)) as tree, scratch.holder(data) as source:
        graph = Graph(tree)
        shape = graph.node("ObjectInfo", source).outputs["Geometry"]
        points = graph.sample(shape, "position", "FLOAT_VECTOR", graph("InputIndex"))
        graph.node("GroupOutput", graph("SetPosition", graph("GroupInput"), Position=points))
        active, feeder = modifiers.active, modifiers.new(scratch.NAME, "NODES")
        try:
            feeder.node_group = tree
            last = modifiers.find(feeder.name)
            modifiers.move(last, min(last, modifiers.find(modifier.name)))
            yield
        finally:
            modifiers.remove(feeder)
            modifiers.active = active
