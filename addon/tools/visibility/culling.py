"""Finding the faces and objects that are never seen."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import compress
from typing import Any

import bmesh
import bpy
import numpy as np

from ....core.arrays import Flags, indices
from ....core.errors import InputError
from ....core.graphs import reachable
from ....core.jobs import Job, portion
from ....core.mesh import Attribute
from ....core.mesh.layers import SHARP_EDGE, SHARP_FACE
from ....core.scene import View
from ....core.settings.visibility import CullSettings
from ....core.visibility.culling import enclosed_job, seen_job
from ....core.visibility.tally import FACE_NUMBERS, Tally
from ...blender import generated, scratch
from ...blender.animation import modifier_inputs, over_frames
from ...blender.attributes import read_present, write_attribute
from ...blender.compat import HAS_NORMAL_ATTRIBUTE
from ...blender.evaluated import read_shown
from ...blender.material_read import is_clear
from ...blender.mesh_read import read_geometry
from ...blender.nodes import Graph, detach_modifier, new_tree, own_modifier
from ...blender.objects import is_editable, mesh_of, own_data, remove_objects, sharing
from ...blender.placement import camera_for, shading_angle, world_matrix
from ...blender.scratch import overridden
from ...blender.selection import select_elements
from ...recipes.bindings import bindings_kept
from ...recipes.sources import photographed
from ...recipes.storage import recipe_of, takes_steps
from ...recipes.tool import Objects, Outcome, Tool, counted

_FACE_BY_FACE = "ARMATURE", "LATTICE", "MIRROR", "TRIANGULATE", "EDGE_SPLIT", "WEIGHTED_NORMAL"
"""The modifiers that make the same shape of a face whatever has become of the others."""
_MASK = "facetry_unseen"


class CullHidden(Tool[CullSettings]):
    mode_after = ""

    def run(self, objects: Objects, settings: CullSettings, limit: float) -> Job[Outcome]:
        candidates = [
            obj
            for obj in photographed(settings.collection)
            if obj.type == "MESH" and is_editable(obj) and not obj.is_instancer and takes_steps(obj)
            if len(mesh_of(obj).polygons) and (obj in objects or not settings.only_selected)
        ]
        if not candidates:
            raise InputError("There is no mesh to cull: select one that is local, and visible in renders")
        tally = _new_tally(candidates)
        look = partial(_look, tally, settings, limit)
        yield from portion(over_frames(settings.mode == "ANIMATION", look), 0, 0.99)
        if settings.mode != "OUTSIDE" and not tally.glimpsed:
            raise InputError("There is nothing in the camera's view: aim it at the scene")
        yield 1.0
        cull = _cull_objects if settings.elements == "OBJECTS" else _cull_faces
        return cull(candidates, tally, settings.action)


def _cull_objects(candidates: Objects, tally: Tally, action: str) -> Outcome:
    elsewhere = _shown_in_other_scenes() if action != "SELECT" else set()
    unseen = [obj for obj in candidates if obj.name in tally.met - tally.glimpsed]
    _act_on_objects([obj for obj in unseen if obj not in elsewhere], action)
    stuck = [obj for obj in unseen if obj in elsewhere and not (action == "DELETE" and _unlink(obj))]
    warnings = [f"'{obj.name}' is in another scene too, so it was left as it is" for obj in stuck]
    return Outcome(f"{len(unseen):,} of {len(candidates):,} objects are never seen", warnings)


def _cull_faces(candidates: Objects, tally: Tally, wanted: str) -> Outcome:
    needed: dict[str, set[bpy.types.Object]] = {}
    if wanted != "SELECT":
        needed["shapes another object"] = _inputs(candidates)
        needed["is in another scene too"] = _shown_in_other_scenes()
    warnings, found, total, paused = [], 0, 0, 0
    for sharers in sharing(candidates):
        faces = tally.unseen_faces(sharers[0].data.session_uid)
        found, total = found + int(faces.sum()), total + len(faces)
        action, warning = _safe_action(sharers, wanted, needed) if faces.any() else (wanted, "")
        warnings += [warning] if warning else []
        _act_on_faces(sharers, faces, action)
        paused += bool(faces.any()) and action != "SELECT" and bool(recipe_of(sharers[0]))
    generated.release_unused()
    if paused:
        warnings.append(
            f"Live is paused on {counted(paused, 'culled object')}: press Apply to make that final"
        )
    return Outcome(f"{found:,} of {total:,} faces are never seen", warnings)


def _safe_action(sharers: Objects, wanted: str, needed: dict[str, set[Any]]) -> tuple[str, str]:
    """What may be done to their faces, and why if that is less. `needed` has objects to spare, by reason."""
    for reason, objects in needed.items():
        if used := objects.intersection(sharers):
            return "SELECT", f"'{used.pop().name}' {reason}, so its faces were only selected"
    name, must_mask = sharers[0].name, wanted == "DELETE" and any(map(_needs_its_neighbours, sharers))
    if (
        (must_mask or wanted == "MASK")
        and mesh_of(sharers[0]).has_custom_normals
        and not HAS_NORMAL_ATTRIBUTE
    ):
        reason = "Before Blender 4.5 a mask loses custom normals"
        return "SELECT", f"{reason}, so the faces of '{name}' were only selected"
    if must_mask:
        return "MASK", f"The modifiers of '{name}' need all its faces, so those were masked"
    return wanted, ""


def _shown_in_other_scenes() -> set[bpy.types.Object]:
    """Directly, or through an instanced collection."""
    others = [scene.collection for scene in bpy.data.scenes if scene != bpy.context.scene]
    shown = reachable(others, lambda c: filter(None, (obj.instance_collection for obj in c.all_objects)))
    return {obj for collection in shown for obj in collection.all_objects}


def _unlink(obj: bpy.types.Object) -> bool:
    """Take it out of this scene alone, if it is here by no collection that anything else has too."""
    root = bpy.context.scene.collection
    ours = [root, *root.children_recursive]
    linked_twice = (parent for parent in ours[1:] if parent.users > 1 + parent.use_fake_user)
    shared = {c for parent in linked_twice for c in (parent, *parent.children_recursive)}
    homes = [collection for collection in obj.users_collection if collection in ours]
    for collection in homes if shared.isdisjoint(homes) else ():
        collection.objects.unlink(obj)
    return shared.isdisjoint(homes)


def _inputs(objects: Objects) -> set[bpy.types.Object]:
    """Those that some modifier reads, and those that hair grows on."""
    return modifier_inputs().union(hair.surface for hair in bpy.data.hair_curves).intersection(objects)


def _needs_its_neighbours(obj: Any) -> bool:
    return any(m.type not in _FACE_BY_FACE and m != own_modifier(obj, _MASK) for m in obj.modifiers) and (
        len(obj.modifiers) > 1 or shading_angle(obj) is None
    )


def _new_tally(candidates: Objects) -> Tally:
    """It follows every user of the candidates' meshes."""
    faces = {data.session_uid: len(data.polygons) for data in map(mesh_of, candidates)}
    users = [obj for obj in bpy.data.objects if obj.data and obj.data.session_uid in faces]
    meshes = {obj.name: obj.data.session_uid for obj in users}
    return Tally(faces, meshes, modified={obj.name for obj in users if obj.modifiers})


def _look(tally: Tally, settings: CullSettings, limit: float, frame: int) -> Job[None]:
    camera = None if settings.mode == "OUTSIDE" else camera_for(settings.camera)
    with _numbered([bpy.data.objects[name] for name in tally.modified]):
        shown = read_shown(photographed(), _layers)
    scenery = shown.scenery(limit)
    hides = ~np.array(list(map(is_clear, shown.materials))).take(scenery.materials)
    places = tally.places(scenery)
    if camera:
        culls_backs = [bool(material and material.use_backface_culling) for material in shown.materials]
        view = View(scenery, camera)
        hides &= ~(np.take(culls_backs, scenery.materials) & (view.facing < 0))
        seen = yield from seen_job(view, hides, tally.seen_before(places))
    else:
        cameras = [obj for obj in bpy.context.scene.objects if obj.type == "CAMERA"]
        eyes = np.reshape([world_matrix(obj)[:3, 3] for obj in cameras], (-1, 3))
        seen = ~(yield from enclosed_job(scenery, hides, eyes))
    tally.add(scenery, places, seen, by_face=settings.elements == "FACES")


@contextmanager
def _numbered(objects: Objects) -> Iterator[None]:
    """Modifiers carry an attribute to the faces that they make, which tells where each came from.

    An earlier mask is lifted meanwhile.
    """
    meshes = list(dict.fromkeys(map(mesh_of, objects)))
    masks = filter(None, (own_modifier(obj, _MASK) for obj in objects))
    lifted = [(mask, name, False) for mask in masks for name in ("show_viewport", "show_render")]
    try:
        for data in meshes:
            write_attribute(data, FACE_NUMBERS, Attribute("FACE", "INT", 1 + indices(len(data.polygons))))
            data.update()
        with overridden(lifted):
            yield
    finally:
        for data in meshes:
            data.attributes.remove(data.attributes[FACE_NUMBERS])


def _layers(data: bpy.types.Mesh, materials: list[Any]) -> dict[str, Attribute]:
    domains = {FACE_NUMBERS: "FACE", SHARP_FACE: "FACE", SHARP_EDGE: "EDGE"}
    return {
        name: layer for name, layer in read_present(data, *domains).items() if layer.domain == domains[name]
    }


def _act_on_objects(unseen: Objects, action: str) -> None:
    if action == "SELECT":
        chosen = set(unseen)
        for obj in bpy.context.view_layer.objects:
            obj.select_set(obj in chosen)
    elif action == "MASK":
        for obj in unseen:
            obj.hide_render = obj.hide_viewport = True
    else:  # A parent, a cutter or a target still has work to do.
        users = bpy.data.user_map(subset=unseen, value_types={"OBJECT", "NODETREE"})
        needed = [obj for obj in unseen if users[obj] - set(unseen)]
        _act_on_objects(needed, "MASK")
        remove_objects(set(unseen) - set(needed))


def _act_on_faces(sharers: list[Any], faces: Flags, action: str) -> None:
    if action == "SELECT":
        data = mesh_of(sharers[0])
        select_elements(data, read_geometry(data), "FACE", np.flatnonzero(faces))
    elif action == "MASK":
        write_attribute(mesh_of(sharers[0]), _MASK, Attribute("FACE", "BOOLEAN", faces))
        for obj in sharers:
            detach_modifier(obj, _MASK)
            if faces.any():
                obj.modifiers.new("Facetry Cull", "NODES").node_group = _mask_tree()
    elif faces.any():
        with bindings_kept(sharers):
            _delete_faces(own_data(sharers), faces)


def _delete_faces(data: Any, faces: Flags) -> None:
    """A BMesh keeps custom normals as they are stored, which is exact for the fans that stay whole."""
    space = data.texspace_location.copy(), data.texspace_size.copy()
    with scratch.as_bmesh(data) as copy:
        bmesh.ops.delete(copy, geom=list(compress(copy.faces, faces.tolist())), context="FACES")
        copy.to_mesh(data)
    data.update()
    data.use_auto_texspace = False  # Or procedural textures would slide as the bounding box shrinks.
    data.texspace_location, data.texspace_size = space


def _mask_tree() -> Any:
    if found := next((tree for tree in bpy.data.node_groups if tree.get(_MASK) and not tree.library), None):
        return found
    graph = Graph.modifier(new_tree("Facetry Cull", _MASK))
    mesh, is_unseen = graph("GroupInput"), graph.named(_MASK, "BOOLEAN")
    graph.end("GroupOutput", graph("DeleteGeometry", mesh, is_unseen, domain="FACE"))
    return graph.tree
