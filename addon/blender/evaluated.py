"""Reading all that a render would show: evaluated, with its instances."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, TypeVar

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.errors import about
from ...core.graphs import reachable
from ...core.hashing import fingerprint
from ...core.mesh import Attribute
from ...core.mesh.layers import NORMALS, SHARP_EDGE
from ...core.scene import Model, Scenery
from ...core.visibility.features import MARKS
from .attributes import get, material_indices, read_array, read_normals, read_positions, read_present
from .instance_nodes import answer_from_nodes
from .instancing import Placing, Questions, flat
from .material_read import paint_layers, uncovered
from .mesh_read import PROPERTY_LAYERS, read_geometry, read_materials, read_triangles
from .objects import find_collection, reference
from .render_settings import at_render_settings
from .scratch_scene import scratch_scene

Layers = Callable[[bpy.types.Mesh, list[Any]], dict[str, Attribute]]
"""Reads what a tool needs besides the shape, given an evaluated mesh and its materials."""
T = TypeVar("T")
DRAWABLE = "MESH", "CURVE", "SURFACE", "FONT", "META"
_MOST_FACET_EDGES = 500
"""A faceted mesh with more edges than this is no cut gem, and they would only clutter its drawing."""


@dataclass
class Shown:
    models: list[Model] = field(default_factory=list)
    materials: list[Any] = field(default_factory=lambda: [None])
    """Those that the models' numbers stand for."""

    def scenery(self, limit: float) -> Scenery:
        return Scenery(self.models, limit)


def rendered(collection: str = "") -> list[bpy.types.Object]:
    """The objects that are in a render."""

    def within(layer: Any) -> Iterator[bpy.types.Object]:
        if not (layer.exclude or layer.collection.hide_render):
            yield from layer.collection.objects
            for child in layer.children:
                yield from within(child)

    root = bpy.context.view_layer.layer_collection
    objects = find_collection(collection).all_objects if collection else within(root)
    return [obj for obj in dict.fromkeys(objects) if not obj.hide_render]


def instances(
    objects: list[bpy.types.Object], kind: str = "MESH"
) -> Generator[tuple[str, Any, Any, str], None, None]:
    """The name, evaluated object, instance and instancer's name of each mesh that these render.

    Each is good until the next.
    The `kind` of object can be a volume too, or a lamp, which is listed only where it is instanced.
    The scene is at its render settings until this ends or is closed.
    Blender does not list the objects that are hidden in the viewport, so those are evaluated apart.
    """
    sources = (*DRAWABLE, "VOLUME", "POINTCLOUD", "CURVES") if kind == "VOLUME" else DRAWABLE
    waiting = {reference(obj): obj for obj in objects if obj.type in sources or obj.is_instancer}
    with at_render_settings(objects):
        depsgraph = bpy.context.evaluated_depsgraph_get()
        unlisted = [name for name, obj in waiting.items() if not obj.visible_get()]
        yield from _listed(depsgraph, {waiting[name]: name for name in waiting.keys() - set(unlisted)}, kind)
        if unlisted:
            with scratch_scene(unlisted, bpy.context.scene.frame_current, is_simplified=True) as scene:
                yield from _listed(scene.depsgraph, {scene[name].original: name for name in unlisted}, kind)


def _left_out(collection: Any) -> set[bpy.types.Object]:
    """The members that an instance of it does not render, because of the collections that they are in."""
    if not collection:
        return set()
    reached = reachable([collection], lambda each: [c for c in each.children if not c.hide_render])
    return set(collection.all_objects).difference(*(each.objects for each in reached))


def _listed(depsgraph: Any, names: dict[Any, str], kind: str) -> Iterator[tuple[str, Any, Any, str]]:
    left_out = cache(_left_out)
    for instance in depsgraph.object_instances:
        obj = instance.object
        if obj.type != kind:
            continue
        original = obj.original
        if instance.is_instance:
            holder = instance.parent.original
            if holder in names and (
                original == holder
                or holder.instance_type == "NONE"
                or not (original.hide_render or original in left_out(holder.instance_collection))
            ):
                yield names.get(original, original.name), obj, instance, names[holder]
        elif original.parent in names and original.parent.instance_type in ("VERTS", "FACES"):
            continue  # The viewport shows it where it stands too, but a render does not.
        elif original in names and (
            original.show_instancer_for_render or not original.is_instancer or obj.modifiers
        ):
            yield names[original], obj, instance, ""


def read_each(
    objects: list[bpy.types.Object],
    read: Callable[[Any, list[Any]], T],
    questions: Questions | None = None,
    kind: str = "MESH",
) -> list[tuple[T, list[Any], Placing]]:
    """What `read` makes of an evaluated object and its materials, then those, and where its instances are.

    Each is read once, however many instances it has. Its materials' `questions` are answered for each.
    """
    found, asked = dict[Any, tuple[T, list[Any], Placing]](), questions and cache(questions)
    with closing(instances(objects, kind)) as listed:
        for name, obj, instance, instancer in listed:
            materials = [slot.material and uncovered(slot.material.original) for slot in obj.material_slots]
            if (key := (obj.data.as_pointer(), *materials)) not in found:
                own = sorted(set().union(*map(asked, materials))) if asked else []
                with about(name):
                    found[key] = (
                        read(obj, materials),
                        materials,
                        Placing(own, _low_corner(obj) if own else np.zeros(3)),
                    )
            found[key][2].add(name, obj, instance, instancer)
    answer_from_nodes([placing for _, _, placing in found.values()])
    return list(found.values())


def read_shown(
    objects: list[bpy.types.Object], layers: Layers | None = None, questions: Questions | None = None
) -> Shown:
    models, numbers = [], {None: 0}
    for model, materials, placing in read_each(objects, partial(_model, layers=layers), questions):
        slots = [numbers.setdefault(material, len(numbers)) for material in materials or [None]]
        models.append(replace(placing.of(model), materials=np.array(slots, np.int32)))
    return Shown(models, list(numbers))


def _low_corner(evaluated: Any) -> Floats:
    points = read_positions(_mesh_of(evaluated)) if evaluated.type == "MESH" else evaluated.bound_box
    return np.min(points, axis=0) if len(points) else np.zeros(3)


def _mesh_of(evaluated: Any) -> Any:
    """In Edit Mode its data has no arrays, and nor has that of its linked duplicates."""
    return evaluated.to_mesh() if evaluated.data.is_editmode else evaluated.data


def _model(obj: Any, materials: list[Any], layers: Layers | None) -> Model:
    data = _mesh_of(obj)
    mesh = read_geometry(data)
    mesh.check_finite()
    extras = layers(data, materials) if layers else {}
    if len(materials) > 1 and (slots := read_materials(data)):
        extras["material_index"] = slots
    return Model(mesh.with_attributes(extras), read_triangles(data))


def edge_marks(data: bpy.types.Mesh, materials: list[Any]) -> dict[str, Attribute]:
    """Freestyle's marks and sharp edges.

    An importer marks nearly every edge of a faceted model as sharp, which says no more than flat shading.
    """
    marks = read_present(data, MARKS, SHARP_EDGE)
    if MARKS in PROPERTY_LAYERS:
        marks[MARKS] = Attribute("EDGE", "BOOLEAN", get(data.edges, "use_freestyle_mark", np.bool_))
    count = np.count_nonzero(marks[SHARP_EDGE].values) if SHARP_EDGE in marks else 0
    if data.has_custom_normals and count > max(len(data.edges) / 2, _MOST_FACET_EDGES):
        del marks[SHARP_EDGE]
    return marks


def shaded_layers(data: Any, materials: list[Any]) -> dict[str, Attribute]:
    return paint_layers(data, materials) | {NORMALS: read_normals(data)}


def shape_signature(
    objects: list[bpy.types.Object], layers: Layers | None = None, questions: Questions | None = None
) -> tuple[Any, list[str]]:
    """It changes when any of these moves or changes shape, and is far quicker than reading them."""
    shapes: dict[int, str] = {}
    places: list[float] = []
    materials = set[Any]()
    with closing(instances(objects)) as listed:
        for _, obj, instance, _ in listed:
            places += flat(instance.matrix_world)
            if (key := obj.data.as_pointer()) not in shapes:
                data = _mesh_of(obj)
                arrays = read_positions(data), read_array(data, ".corner_vert", "INT")
                shapes[key] = fingerprint(arrays, layers and (layers(data, []), material_indices(data)))
                materials.update(slot.material.original for slot in obj.material_slots if slot.material)
    if questions and any(questions(uncovered(material)) for material in materials):
        shapes[0] = fingerprint([each.answers for *_, each in read_each(objects, lambda *_: None, questions)])
    return np.array(places), list(shapes.values())
