"""What is scattered: the user's objects, or the plants and rocks of a preset."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.errors import InputError
from ....core.mesh import Mesh
from ....core.scatter import variants_of
from ....core.settings.scatter import ScatterSystem
from ....core.vectors import transformed
from ...blender import generated, materials
from ...blender.evaluated import DRAWABLE
from ...blender.links import will_relink
from ...blender.mesh_write import set_active_layers, write_mesh
from ...blender.nodes import Graph, Socket
from ...blender.objects import find_collection, find_object, reference
from ...blender.scratch_scene import scratch_scene
from ...recipes.hiding import listed_members
from ...recipes.plan import Subject

TINT = "tint"
_LIGHT_THROUGH = 0.3
_SOLID_VIEW = {"ROCKS": (0.4, 0.39, 0.37), "CONIFERS": (0.09, 0.2, 0.09)}


@dataclass(frozen=True, eq=False)
class Item:
    name: str
    parts: list[str]
    """The objects that it is made of. A preset's has none until it is attached."""
    matrices: Floats
    """(parts, 4, 4) from each part's space to the item's, which has the scene's axes."""
    bounds: Floats
    """(2, 3) its lowest and highest corners."""
    triangles: int

    @property
    def size(self) -> tuple[float, float]:
        """Its radius in plan, and its height."""
        return float(np.abs(self.bounds[:, :2]).mean(axis=0).max()), float(np.ptp(self.bounds[:, 2]))


def is_item(obj: Any) -> bool:
    """Whether it or a child has something to show."""
    return any(map(_has_shape, (obj, *obj.children_recursive)))


def _has_shape(obj: Any) -> bool:
    return obj.type in (*DRAWABLE, "CURVES") or bool(obj.instance_collection)


def families_of(subject: Subject, settings: ScatterSystem) -> dict[Any, list[Any]]:
    """Each of the user's items, by its topmost object."""
    if settings.preset != "CUSTOM":
        return {}
    chosen = listed_members(subject.obj, settings) if settings.sources else list(subject.members)
    if not settings.sources or generated.is_generated(find_collection(settings.sources)):
        chosen = [obj for obj in chosen if obj.users_scene]
    chosen = list(dict.fromkeys([*([find_object(settings.item)] if settings.item else []), *chosen]))
    children = {child for obj in chosen for child in obj.children_recursive}
    roots = sorted((obj for obj in chosen if obj not in children and is_item(obj)), key=lambda obj: obj.name)
    if not roots:
        raise InputError("There is nothing to scatter: choose an Item or a Collection, or another Preset")
    return {root: list(filter(_has_shape, (root, *root.children_recursive))) for root in roots}


def read_items(families: dict[Any, list[Any]], settings: ScatterSystem, metre: float) -> list[Item]:
    """An item stands on its topmost object's origin, as it is turned and scaled in the scene."""
    if not families:
        matrix = np.diag([metre, metre, metre, 1])[None]
        return [
            Item(name, [], matrix, metre * _bounds(mesh.positions), mesh.triangle_count)
            for name, mesh in variants_of(settings.preset).items()
        ]
    names = [reference(obj) for root, parts in families.items() for obj in (root, *parts)]
    with scratch_scene(names, bpy.context.scene.frame_start) as scene:
        boxes, triangles = {name: [np.zeros((0, 3))] for name in names}, dict.fromkeys(names, 0)
        owners = {scene[name].original: name for name in names}
        instance: Any
        for instance in scene.depsgraph.object_instances:
            obj, name = instance.object, owners.get((instance.parent or instance.object).original)
            if name and obj.type in ("MESH", "CURVES"):
                boxes[name].append(transformed(np.array(obj.bound_box), np.array(instance.matrix_world)))
                triangles[name] += (
                    len(obj.data.loops) - 2 * len(obj.data.polygons) if obj.type == "MESH" else 0
                )
        items = []
        for root, objects in families.items():
            parts = list(map(reference, objects))
            if not len(points := np.concatenate([box for name in parts for box in boxes[name]])):
                raise InputError(f"'{root.name}' has no faces to show: leave it out")
            foot = _foot(np.array(scene[reference(root)].matrix_world.translation), _bounds(points))
            matrices = np.array([scene[name].matrix_world for name in parts])
            matrices[:, :3, 3] -= foot
            items.append(
                Item(
                    root.name, parts, matrices, _bounds(points - foot), sum(map(triangles.__getitem__, parts))
                )
            )
    return items


def _bounds(points: Floats) -> Floats:
    return np.array([points.min(axis=0), points.max(axis=0)])


def _foot(origin: Floats, bounds: Floats) -> Floats:
    """An origin that lies outside the item would leave it floating, so the middle of its base stands in."""
    margin = 0.02 * np.ptp(bounds, axis=0).max()
    is_within = (bounds[0] - margin <= origin).all() and (origin <= bounds[1] + margin).all()
    return origin if is_within else np.append(bounds[:, :2].mean(axis=0), bounds[0, 2])


def preset_objects(preset: str) -> list[bpy.types.Object]:
    """They are in no scene, and every scatter of the preset shares them."""
    made = {obj[generated.MARK]: obj for obj in bpy.data.objects if generated.is_generated(obj)}
    return [made.get(name) or _new_object(name, mesh, preset) for name, mesh in variants_of(preset).items()]


def _new_object(name: str, mesh: Mesh, preset: str) -> bpy.types.Object:
    will_relink("the items have changed")
    data = generated.mark(bpy.data.meshes.new(name))
    write_mesh(data, mesh)
    set_active_layers(data, ("", "", "colour", "colour"))
    data.materials.append(preset_material(preset))
    return generated.mark(bpy.data.objects.new(name, data), name)


def preset_material(preset: str) -> bpy.types.Material:
    look = _stone if preset == "ROCKS" else _plant
    return materials.default_material(preset.title(), look, _SOLID_VIEW.get(preset, (0.17, 0.3, 0.08)))


def _colour(graph: Graph) -> Socket:
    """An object that is no instance has no tint, and its alpha is then zero."""
    tint = graph.node("Attribute", attribute_name=TINT, attribute_type="INSTANCER").outputs
    own = graph("VertexColor", layer_name="colour")
    return graph("MixRGB", tint["Alpha"], own, tint["Color"], blend_type="MULTIPLY")


def _plant(graph: Graph) -> dict[str, Socket]:
    """Light comes through a leaf, and is yellower for it."""
    colour = _colour(graph)
    front = graph("BsdfPrincipled", colour, Roughness=0.6, Specular_IOR_Level=0.12)
    back = graph("BsdfTranslucent", graph.vector("MULTIPLY", colour, (2.0, 1.9, 0.8)))
    share = graph.math("MULTIPLY", graph("Attribute", attribute_name="leaf"), _LIGHT_THROUGH)
    return {"Surface": graph("MixShader", share, front, back)}


def _stone(graph: Graph) -> dict[str, Socket]:
    place = graph.vector(
        "ADD", graph.node("TexCoord").outputs["Object"], graph.node("ObjectInfo").outputs["Random"]
    )
    grain = graph("TexNoise", place, Scale=3.0, Detail=7.0, Roughness=0.72)
    colour = graph.vector("MULTIPLY", _colour(graph), graph("MapRange", grain, 0.35, 0.65, 0.55, 1.45))
    normal = graph("Bump", Distance=0.08, Height=grain)
    return {"Surface": graph("BsdfPrincipled", colour, Roughness=0.85, Specular_IOR_Level=0.2, Normal=normal)}
