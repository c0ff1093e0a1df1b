"""Baking light into vertex colours, previewing it, and averaging normals."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import bpy
import numpy as np

from ....core.arrays import Floats, indices
from ....core.errors import InputError
from ....core.hashing import fingerprint
from ....core.jobs import Job
from ....core.mesh import Attribute, Mesh
from ....core.mesh.smoothing import average_normals
from ....core.scene import Model, Scenery, View
from ....core.scene.scenery import extent_of
from ....core.settings import Settings
from ....core.settings.mesh import NormalSettings
from ....core.settings.shading import CHANNELS, SceneBake
from ....core.shading import Paint, Surroundings
from ....core.shading.baking import bake_job
from ....core.space.placement import mirror_images
from ... import catalogue
from ...blender import materials
from ...blender.attributes import read_attribute
from ...blender.evaluated import read_shown, rendered
from ...blender.lights import read_lights, read_world
from ...blender.material_bake import paints_job
from ...blender.material_paint import PaintReader
from ...blender.material_read import (
    is_preview,
    material_inputs,
    material_signature,
    uncovered,
    with_own_layers,
)
from ...blender.mesh_read import read_geometry
from ...blender.mesh_write import active_layers
from ...blender.objects import lookup, mesh_of, reference
from ...blender.placement import find_camera, mirror_planes, read_camera, shading_angle, world_matrix
from ...blender.read_cache import cached
from ...recipes.build import undo_step
from ...recipes.build_record import BuildRecord, hash_topology
from ...recipes.edit_tool import EditTool
from ...recipes.lods import chain_of, without_level
from ...recipes.plan import Subject
from ...recipes.step import Step
from ...recipes.storage import StoredStep, owner_of, peek, read_steps, recipe_of, settings_of
from ...recipes.tool import Objects, Outcome, Tool

_PAINTED = "'{}' has been painted: choose another Attribute, or switch on Overwrite"
_APPLIED = "facetry_applied_light"
_HASHED_POINTS = 4096
_TEXELS_ACROSS = 256


@dataclass(frozen=True, eq=False)
class _Casters:
    """All that casts shadows, read once for however many objects are lit."""

    soup: Floats
    owners: Floats
    names: list[str]
    hashes: list[str]
    """For each owner.

    Refining an object's light leaves its own the same, or two could wake each other for ever.
    """

    @classmethod
    def read(cls) -> "_Casters":
        objects = [obj for obj in rendered() if obj.visible_shadow and not owner_of(obj)]
        scenery = read_shown(objects).scenery(np.inf)
        hashes = [
            f"{shape} {matrix.tobytes().hex()}"
            for model in scenery.models
            for shape in [_shape_hash(model)]
            for matrix in model.matrices
        ]
        return cls(np.stack(scenery.triangles.corners()), scenery.owners, scenery.names, hashes)


def _shape_hash(model: Model) -> str:
    obj: Any = bpy.data.objects.get(model.names[0])
    points = model.mesh.positions
    original = peek(obj, "original")
    count = (
        None
        if not recipe_of(obj) or obj.modifiers
        else len(getattr(original, "vertices", ())) or _HASHED_POINTS
    )
    return fingerprint(
        points[:count], points.min(axis=0, initial=np.inf), points.max(axis=0, initial=-np.inf)
    )


@dataclass(frozen=True, eq=False)
class _Materials:
    """An object's materials. They are read late, since Cycles may have to bake them on the computed mesh."""

    owner: str = field(compare=False)
    names: list[str] = field(compare=False)
    signature: str
    layers: tuple[str, ...]
    """The UV map and the colour attribute that it renders with."""

    @classmethod
    def of(cls, obj: bpy.types.Object, data: bpy.types.Mesh) -> "_Materials":
        own = [uncovered(slot.material) for slot in obj.material_slots] or [None]
        signatures = [list(map(material_signature, material_inputs([material]))) for material in own]
        names = [reference(material) if material else "" for material in own]
        return cls(reference(obj), names, fingerprint(signatures), active_layers(data)[1::2])

    def paints(self, matrix: Floats, target: str, limit: float, mesh: Mesh) -> Job[list[Paint]]:
        """The attribute that is being baked counts as white, or each bake would darken the next."""
        white = Attribute("POINT", "FLOAT_COLOR", np.ones((len(mesh.positions), 4), np.float32))
        layers = self.layers[0], self.layers[1] or target
        mesh = mesh.with_attributes(with_own_layers({**mesh.attributes, target: white}, *layers))
        model = replace(Model.of(mesh, matrix, self.owner), materials=indices(len(self.names)))
        own = [lookup(name, "materials") for name in self.names]
        detail = _TEXELS_ACROSS / (extent_of([model]) or 1)
        reader = PaintReader(*layers, white=target)
        (model,), paints = yield from paints_job([model], own, detail, limit, ["colour"], reader)
        return [paints[number] for number in model.materials]


@dataclass(frozen=True, eq=False)
class _Inputs:
    surroundings: Surroundings
    casters: list[str]
    """The hashes of what is in `surroundings.others`, which is too large to hash for every object."""
    is_painted: bool
    materials: _Materials | None


class BakeLighting(Step[SceneBake, _Inputs, None]):
    keeps_geometry = reaches_levels = True
    viewport_colour = "VERTEX"

    def replaces(self, step: StoredStep, settings: SceneBake) -> bool:
        """A bake to another attribute or channel is a step of its own."""
        return step.tool is self and (step.settings.attribute, step.settings.channel) == (
            settings.attribute,
            settings.channel,
        )

    def added_to(self, subject: Subject, settings: SceneBake) -> list[StoredStep]:
        """Paint over a bake is not baked over unasked. A bake that was only modelled on is."""
        obj = subject.obj
        if subject.starts_over and any(self.replaces(step, settings) for step in read_steps(obj)):
            if not settings.overwrite and _is_painted_over(mesh_of(obj), settings.attribute):
                raise InputError(f"{obj.name}: {_PAINTED.format(settings.attribute)}")
            settings = replace(settings, overwrite=True)
        return super().added_to(subject, settings)

    def dependencies(self, obj: bpy.types.Object, settings: SceneBake) -> Iterable[bpy.types.ID | None]:
        scene, objects = bpy.context.scene, cached(rendered)
        paints = material_inputs(slot.material for slot in obj.material_slots) if settings.base_colour else ()
        return (
            scene,
            scene.world,
            *objects,
            *(other.data for other in objects if other.type == "LIGHT"),
            *paints,
        )

    def read(self, subject: Subject, settings: SceneBake, limit: float) -> _Inputs:
        obj, original = subject.obj, subject.original
        matrix, around = world_matrix(obj), dict[str, Any]()
        casters, hashes = None, []
        if settings.shadows or settings.occlusion or settings.term == "OCCLUSION":
            casters = cached(_Casters.read)
            levels = {other.name for other in chain_of(obj)}
            is_other = [
                not (name in levels or without_level(name) == without_level(obj.name))
                for name in casters.names
            ]
            hashes = sorted(text for text, counts in zip(casters.hashes, is_other, strict=True) if counts)
            around["others"] = (
                casters.soup.compress(np.array(is_other, bool).take(casters.owners), axis=1)
                if casters.names
                else casters.soup
            )
        if settings.term != "OCCLUSION":
            around |= {"lights": cached(read_lights), "world": cached(read_world)}
        if (settings.specular or settings.term == "SPECULAR") and (camera := find_camera(settings.camera)):
            around["eye"] = View(Scenery([]), read_camera(camera)).eye
        surroundings = Surroundings(
            matrix=matrix,
            mirrors=mirror_images(mirror_planes(obj), matrix),
            shading_angle=shading_angle(obj),
            **around,
        )
        own = _Materials.of(obj, original or mesh_of(obj)) if settings.base_colour else None
        return _Inputs(surroundings, hashes, bool(original) and _is_painted(original, settings), own)

    def compute(self, mesh: Mesh, settings: SceneBake, inputs: _Inputs, limit: float) -> Job[Mesh]:
        if inputs.is_painted and not settings.overwrite:
            raise InputError(_PAINTED.format(settings.attribute))
        around, own = inputs.surroundings, inputs.materials
        paints_for = partial(own.paints, around.matrix, settings.attribute, limit) if own else None
        return bake_job(mesh, around, settings, limit, paints_for)

    def attach(self, obj: bpy.types.Object, settings: SceneBake, extras: None) -> None:
        """A preview shows the last bake of a whole colour."""
        bakes = [
            s.settings
            for s in read_steps(obj)
            if s.tool is self and not s.mute and s.settings.channel == "RGB"
        ]
        for slot in obj.material_slots:
            if is_preview(slot.material) and bakes:
                materials.toggle_preview(slot, True, bakes[-1].attribute, bakes[-1].base_colour)

    def write(self, obj: bpy.types.Object, settings: SceneBake, extras: None) -> None:
        colours: Any = mesh_of(obj).color_attributes
        if settings.attribute in colours:
            colours.active_color_name = colours.default_color_name = settings.attribute

    def release(self, obj: Any) -> None:
        """Note which layers are only light, so that baking over them later needs no Overwrite."""
        for name in {step.settings.attribute for step in read_steps(obj) if step.tool is self}:
            if name in obj.data.attributes and not _is_painted_over(obj.data, name):
                obj.data[_APPLIED] = (
                    f"{obj.data.get(_APPLIED, '')} {fingerprint(read_attribute(obj.data, name))}"
                )

    def remove(self, obj: bpy.types.Object) -> None:
        for slot in obj.material_slots:
            materials.toggle_preview(slot, False, "", False)


def _is_painted(data: bpy.types.Mesh, settings: SceneBake) -> bool:
    """All white or all black is how a new attribute starts."""
    if settings.attribute not in data.attributes:
        return False
    values = (layer := read_attribute(data, settings.attribute)).values
    if fingerprint(layer) in data.get(_APPLIED, "") or values.ndim != 2 or values.shape[1] != 4:
        return False
    values = values[:, :3] if settings.channel == "RGB" else values[:, CHANNELS.index(settings.channel)]
    return not ((values == 1).all() or (values == 0).all())


def _is_painted_over(data: bpy.types.Mesh, name: str) -> bool:
    """New topology changes a layer too, so then there is no telling."""
    record = BuildRecord.on(data)
    is_comparable = name in data.attributes and hash_topology(read_geometry(data)) == record.topology
    return is_comparable and fingerprint(read_attribute(data, name)) != record.contents.layers.get(name)


class PreviewLighting(Tool[Settings]):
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
        with undo_step() as notices:
            for obj in objects:
                has_colour = getattr(settings_of(obj, catalogue.BAKE_LIGHTING), "base_colour", False)
                materials.first_slot(obj)
                for slot in obj.material_slots:
                    materials.toggle_preview(slot, not is_on, active_layers(mesh_of(obj))[3], has_colour)
        return Outcome(f"The preview is {'off' if is_on else 'on'}", notices)


class AverageNormals(EditTool[NormalSettings, None]):
    def compute(self, mesh: Mesh, settings: NormalSettings, inputs: None) -> Job[tuple[Mesh, dict[str, int]]]:
        yield 0.0
        return average_normals(mesh, settings), {"normals": mesh.count("CORNER")}
