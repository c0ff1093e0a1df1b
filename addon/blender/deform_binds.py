"""Binding Surface Deform, Mesh Deform, Corrective Smooth and Laplacian Deform again, as they were bound.

Binding in the present pose would make that the pose in which nothing is deformed. Blender does not show the
one that a bind was made in, so it is found out by running a copy of the modifier on shapes of our choosing.
A bind is given up only once a new one is known to work.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.mesh import Attribute, Mesh
from ...core.mesh.correspondence import carried_pose
from ...core.space.binning import GENERIC_ROTATION
from ...core.vectors import extent, length, transformed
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
_SAME_POSE = 1e-3
"""As a fraction of a mesh's size."""
_MISPLACED = 0.1
"""As a fraction of a cage's size: more than Mesh Deform's own weights are ever out by."""
_MOST_EQUATIONS = 4000
_NUDGES = 0, 2e-6, 1e-5, 5e-5, 2e-4
"""Surface Deform fails on a vertex that is exactly over certain points of a face, as symmetry can put it.

So the mesh is moved aside by these fractions of its size in turn.
"""

_Probe = Callable[[Floats, Floats | None], Floats]
"""From the (vertices, 3) points that a modifier is given, and its target's, to those that it gives."""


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
        if not (bind.renew(modifier) if bind else _Bind.of(modifier)):
            links.notify(
                f"'{modifier.name}' on '{modifier.id_data.name}' could not be bound again, "
                "so it works only on the shapes that it was last bound to"
            )


def _recalled(modifier: Any) -> "_Bind | None":
    """Its bind, or the last that was seen to work. Undo can pair a bind with meshes that it does not fit."""
    obj = modifier.id_data
    key = obj.session_uid, (target_of(modifier) or obj).session_uid, modifier.name, modifier.type
    if bind := _Bind.of(modifier):
        _last_seen[key] = bind
    return _last_seen.get(key)


@dataclass(frozen=True, eq=False)
class _Pose:
    """The shape that an object had for a bind: the one at rest or the present one, or a change to that."""

    is_rest: bool
    change: tuple[Mesh, Floats] | None = None
    """That shape, and the (vertices, 3) points that it had instead."""

    def of(self, data: bpy.types.Mesh) -> Floats:
        """(vertices, 3) given that shape as it is now."""
        return carried_pose(*self.change, read_positions(data)) if self.change else read_positions(data)


@dataclass(frozen=True, eq=False)
class _Bind:
    """How a modifier was bound, in terms that outlast the topology of its object and of its target."""

    own: _Pose
    target: _Pose = _Pose(True)
    placement: Floats = field(default_factory=lambda: np.eye(4))
    """(4, 4) from the target's space to the object's."""

    @classmethod
    def of(cls, modifier: Any) -> "_Bind | None":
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
                    return cls(_Pose(not _is_same(probe(read_positions(now), None), read_positions(now))))
            theirs = [stack.enter_context(_shape(target, is_rest)) for is_rest in (True, False)]
            if not (_is_sound(rest, theirs[0]) and _is_sound(now, theirs[1]) and _has_volume(obj)):
                return None
            shapes = [read_geometry(data) for data in (rest, now, *theirs)]
            with _probe(modifier, rest, theirs[0]) as probe:
                if modifier.type == "SURFACE_DEFORM":
                    return _surface_bind(probe, shapes[0], *shapes[2:])
                return _cage_bind(modifier, probe, *shapes)

    def renew(self, modifier: Any) -> bool:
        """Bind it to the meshes as they are now. If that cannot be done, it is left as it was."""
        obj, target = modifier.id_data, target_of(modifier)
        if not _keys_fit(modifier):
            return False
        with ExitStack() as stack:
            own = stack.enter_context(_shape(obj, self.own.is_rest, modifier))
            theirs = stack.enter_context(_shape(target, self.target.is_rest)) if target else None
            if not _is_sound(own, theirs) or (theirs and not _has_volume(obj)):
                return False
            _move(own, self.own.of(own))
            if theirs:
                _move(theirs, self.target.of(theirs))
                if not _is_sound(own, theirs):
                    return False
                if modifier.type == "SURFACE_DEFORM" and not self._rehearse(modifier, own, theirs):
                    return False
                stack.enter_context(_aimed(modifier, theirs, self.placement))
            with _shape(obj, False, modifier) as given:
                needs_feeding = not np.array_equal(read_positions(given), read_positions(own))
            try:
                if needs_feeding:
                    stack.enter_context(_fed(modifier, own))
            except RuntimeError:  # Nothing that makes geometry may go before Multires or Soft Body.
                return False
            return _bind_afresh(modifier)

    def _rehearse(self, modifier: Any, own: bpy.types.Mesh, theirs: bpy.types.Mesh) -> bool:
        """Whether a copy of the modifier binds. `own` is left where it did."""
        points = read_positions(own)
        with _twin(modifier, own) as (twin, _), _aimed(twin, theirs, self.placement):
            twin.id_data.matrix_basis = modifier.id_data.matrix_world  # Rounding decides, so match it.
            for nudge in _NUDGES:
                _move(own, points + nudge * extent(points) * GENERIC_ROTATION[0])
                if _bind_afresh(twin):
                    return True
        return False


_last_seen: dict[tuple[int, int, str, str], _Bind] = {}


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


def _surface_bind(probe: _Probe, rest: Mesh, target_rest: Mesh, target_now: Mesh) -> _Bind | None:
    """A bound vertex is placed by the target alone, so a bind holds for any pose in which both are seen."""
    # A target that has shrunk to a point takes every vertex there, through the matrix that the bind stored.
    size = extent(target_rest.positions)
    origin, *axes = (
        probe(rest.positions, np.tile(point, (len(target_rest.positions), 1)))
        for point in size * np.eye(4, 3, -1)
    )
    bound = length(axes[0] - origin).argmax()
    if np.array_equal(axes[0], origin):
        return None
    placement = np.eye(4)
    placement[:3] = np.column_stack([*((axis - origin)[bound] / size for axis in axes), origin[bound]])
    if _is_same(probe(rest.positions, target_rest.positions), rest.positions):
        return _Bind(_Pose(True), _Pose(True), placement)
    return _Bind(_Pose(True, (rest, probe(rest.positions, target_now.positions))), _Pose(False), placement)


def _cage_bind(
    modifier: Any, probe: _Probe, rest: Mesh, now: Mesh, cage_rest: Mesh, cage_now: Mesh
) -> _Bind | None:
    """A vertex moves by a weighted sum of the cage's moves since the bind, which can be solved for."""
    placement = _placement(modifier)
    cage, size, to_cage = cage_rest.positions, extent(cage_rest.positions), np.linalg.pinv(placement)
    some = np.s_[:: len(rest.positions) // _MOST_EQUATIONS + 1]

    def moves(points: Floats) -> Floats:
        return (probe(rest.positions, points) - rest.positions)[some] @ to_cage[:3, :3].T

    # Moving three of the cage's vertices, each along its own axis, shows the weights of all three.
    present = moves(cage)
    columns = [
        moves(cage + size * np.eye(len(cage), 3, -first)) - present for first in range(0, len(cage), 3)
    ]
    weights = np.concatenate(columns, axis=1)[:, : len(cage)] / size
    if not (weights.any() and np.isfinite(weights).all()):
        return None
    bound = cage - np.linalg.lstsq(weights, present, rcond=1e-4)[0]
    is_posed = not _is_same(cage_now.positions, cage) and _is_same(
        weights @ bound, weights @ cage_now.positions
    )
    is_known = is_posed or _is_same(weights @ bound, weights @ cage)

    # The weights also say where in the cage each vertex was, in case either object has been moved since.
    inside = weights.sum(axis=1) > 0.9
    points = (now if is_posed else rest).positions[some][inside]
    errors = (weights @ bound)[inside] - transformed(points, to_cage)
    if inside.any() and length(errors).mean() > _MISPLACED * size:
        homogeneous = np.column_stack([points, np.ones(len(points))])
        to_cage[:3] += np.linalg.lstsq(homogeneous, errors, rcond=1e-4)[0].T
    cage_pose = _Pose(not is_posed, None if is_known else (cage_rest, bound))
    return _Bind(_Pose(not is_posed), cage_pose, np.linalg.pinv(to_cage))


def _is_same(a: Floats, b: Floats) -> bool:
    return a.shape == b.shape and length(a - b).max(initial=0) <= _SAME_POSE * extent(b)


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
def _probe(modifier: Any, own: bpy.types.Mesh, theirs: bpy.types.Mesh | None) -> Iterator[_Probe]:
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
