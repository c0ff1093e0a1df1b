"""Baking light into vertex colours, previewing it, and averaging normals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.errors import InputError
from ....core.hashing import fingerprint
from ....core.jobs import Job
from ....core.mesh import Mesh
from ....core.mesh.smoothing import average_normals
from ....core.scene import Model, Scenery, View
from ....core.settings import Settings
from ....core.settings.mesh import NormalSettings
from ....core.settings.shading import CHANNELS
from ....core.shading import Surroundings
from ....core.shading.baking import bake_job
from ... import catalogue
from ...blender import materials
from ...blender.attributes import read_attribute
from ...blender.evaluated import read_shown, rendered
from ...blender.lights import read_lights, read_world
from ...blender.material_read import is_preview, read_paints, with_names
from ...blender.mesh_write import active_layers
from ...blender.objects import find_camera, mirror_planes, read_camera, shading_angle, world_matrix
from ...blender.read_cache import remembered
from ...catalogue.shading import SceneBake
from ...recipes.build_record import Stamp
from ...recipes.edit_tool import Editor
from ...recipes.lods import other_levels
from ...recipes.refiner import Refiner
from ...recipes.storage import Step, mesh_of, original_of, owner_of, recipe_of
from ...recipes.tool import Objects, Outcome, Tool

_LEVEL = re.compile(r"[_. ]lod_?\d+", re.IGNORECASE)
_PAINTED = "'{}' has been painted: choose another Attribute, or switch on Overwrite"
_GLIMPSE = 4096


@dataclass(frozen=True, eq=False)
class _Casters:
    """All that casts shadows, read once for however many objects are lit."""

    soup: Floats
    owners: Floats
    names: list[str]
    prints: list[str]
    """For each owner.

    Refining an object's light leaves its own the same, or two could wake each other for ever.
    """

    @classmethod
    def read(cls) -> "_Casters":
        objects = [obj for obj in rendered() if obj.visible_shadow and not owner_of(obj)]
        scenery = read_shown(objects).scenery(np.inf)
        prints = [
            f"{shape} {matrix.tobytes().hex()}"
            for model in scenery.models
            for shape in [_shape_print(model)]
            for matrix in model.matrices
        ]
        return cls(np.stack(scenery.triangles.corners()), scenery.owners, scenery.names, prints)


def _shape_print(model: Model) -> str:
    obj: Any = bpy.data.objects.get(model.names[0])
    points = model.mesh.positions
    recipe = recipe_of(obj)
    count = (
        (len(recipe.original.vertices) or _GLIMPSE)
        if recipe and recipe.original and not obj.modifiers
        else None
    )
    return fingerprint(
        points[:count], points.min(axis=0, initial=np.inf), points.max(axis=0, initial=-np.inf)
    )


class BakeLighting(Refiner[SceneBake]):
    entry = catalogue.BAKE_LIGHTING
    only_dresses = reaches_levels = True
    viewport_colour = "VERTEX"

    def place_in(self, steps: list[Step], settings: SceneBake) -> int:
        """A bake to another attribute or channel is a step of its own."""
        mine = (
            n
            for n, step in enumerate(steps)
            if step.tool is self and _target(step.settings) == _target(settings)
        )
        return next(mine, len(steps))

    def read(self, obj: bpy.types.Object, settings: SceneBake) -> tuple[Surroundings, Any, bool]:
        matrix, around = world_matrix(obj), dict[str, Any]()
        casters, prints = None, []
        if settings.shadows or settings.occlusion or settings.term == "OCCLUSION":
            casters = remembered(_Casters.read)
            levels = {other.name for other in other_levels(obj)} if recipe_of(obj) else set()
            is_other = [
                not (name == obj.name or name in levels or _are_levels(name, obj.name))
                for name in casters.names
            ]
            prints = sorted(text for text, counts in zip(casters.prints, is_other, strict=True) if counts)
            around["others"] = (
                casters.soup.compress(np.array(is_other, bool).take(casters.owners), axis=1)
                if casters.names
                else casters.soup
            )
        if settings.term != "OCCLUSION":
            around |= {"lights": remembered(read_lights), "world": remembered(read_world)}
        if (settings.specular or settings.term == "SPECULAR") and (camera := find_camera(settings.camera)):
            around["eye"] = View(Scenery([]), read_camera(camera)).eye
        if settings.base_colour:
            _, uv_map, _, colours = active_layers(original_of(obj))
            around["paints"] = with_names(
                read_paints([slot.material for slot in obj.material_slots]),
                uv_map,
                colours,
            )
        surroundings = Surroundings(
            matrix=matrix, mirrors=_mirrors(obj, matrix), shading_angle=shading_angle(obj), **around
        )
        return (
            surroundings,
            "".join(prints),
            settings.attribute in original_of(obj).attributes and _is_painted(obj, settings),
        )

    def sources(self, obj: bpy.types.Object, settings: SceneBake) -> Sequence[bpy.types.ID]:
        scene, objects = bpy.context.scene, remembered(rendered)
        return [
            scene,
            *filter(None, [scene.world]),
            *objects,
            *(other.data for other in objects if other.type == "LIGHT"),
        ]

    def compute(self, mesh: Mesh, settings: SceneBake, surroundings: Any, limit: float) -> Job[Mesh]:
        around, _, is_painted = surroundings
        if is_painted and not settings.overwrite:
            raise InputError(_PAINTED.format(settings.attribute))
        return bake_job(mesh, around, settings, limit)

    def dress(self, obj: bpy.types.Object, settings: SceneBake) -> None:
        colours: Any = mesh_of(obj).color_attributes
        if settings.attribute in colours:
            colours.active_color_name = colours.default_color_name = settings.attribute
        for slot in obj.material_slots:
            if is_preview(slot.material) and settings.channel == "RGB":
                materials.toggle_preview(slot, True, settings.attribute, settings.base_colour)

    def run(self, objects: Objects, settings: SceneBake, limit: float) -> Job[Outcome]:
        """Painting over a bake is painting too, and a new bake would set that aside unasked."""
        for obj in objects:
            steps: Any = self.steps_for(obj, settings) if recipe_of(obj) and not settings.overwrite else ()
            for name in (step.settings.attribute for step in steps if step.tool is self):
                if _is_painted_over(obj, name):
                    raise InputError(
                        f"{obj.name}: '{name}' has been painted: Apply the recipe, or switch on Overwrite"
                    )
        return super().run(objects, settings, limit)


def _target(settings: Any) -> tuple[str, str]:
    return settings.attribute, settings.channel


def _are_levels(name: str, other: str) -> bool:
    """By the names that game engines use, such as Rock_LOD1."""
    return _LEVEL.sub("", name) == _LEVEL.sub("", other)


def _is_painted(obj: bpy.types.Object, settings: SceneBake) -> bool:
    """All white or all black is how a new attribute starts."""
    values = read_attribute(original_of(obj), settings.attribute).values
    if values.ndim != 2 or values.shape[1] != 4:
        return False
    values = values[:, :3] if settings.channel == "RGB" else values[:, CHANNELS.index(settings.channel)]
    return not ((values == 1).all() or (values == 0).all())


def _is_painted_over(obj: bpy.types.Object, name: str) -> bool:
    data = mesh_of(obj)
    baked = Stamp.on(data).contents.layers.get(name)
    return name in data.attributes and fingerprint(read_attribute(data, name)) != baked


def _mirrors(obj: bpy.types.Object, matrix: Floats) -> list[Floats]:
    copies = [np.eye(4)]
    for plane in mirror_planes(obj):
        reflection = np.eye(4)
        reflection[:3] -= 2 * np.outer(plane.normal, [*plane.normal, -plane.offset])
        copies += [reflection @ copy for copy in copies]
    return [matrix @ copy @ np.linalg.pinv(matrix) for copy in copies[1:]]


class PreviewLighting(Tool[Settings]):
    entry = catalogue.PREVIEW_LIGHTING

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        return [
            obj
            for obj in super().targets(selected, active)
            if len(mesh_of(obj).color_attributes) or is_preview(obj.active_material)
        ]

    def poll(self, objects: Objects) -> str:
        return super().poll(objects) if objects else "Select a mesh that has a colour attribute"

    def run(self, objects: Objects, settings: Settings, limit: float) -> Job[Outcome]:
        yield 1.0
        is_on = any(is_preview(slot.material) for obj in objects for slot in obj.material_slots)
        for obj in objects:
            step: Any = BAKE_LIGHTING.step_of(obj)
            if not is_on:
                materials.ensure_a_slot(obj)
            for slot in obj.material_slots:
                materials.toggle_preview(
                    slot, not is_on, active_layers(mesh_of(obj))[3], bool(step and step.settings.base_colour)
                )
        return Outcome(f"The preview is {'off' if is_on else 'on'}")


class AverageNormals(Editor[NormalSettings]):
    entry = catalogue.AVERAGE_NORMALS

    def compute(
        self, mesh: Mesh, settings: NormalSettings, surroundings: None
    ) -> Job[tuple[Mesh, dict[str, int]]]:
        yield 0.0
        return average_normals(mesh, settings), {"normals": mesh.count("CORNER")}


BAKE_LIGHTING, PREVIEW_LIGHTING, AVERAGE_NORMALS = BakeLighting(), PreviewLighting(), AverageNormals()
