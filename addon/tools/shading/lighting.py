"""Baking light into vertex colours, previewing it, and averaging normals."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import bpy
import numpy as np

from ....core.arrays import Floats, indices
from ....core.errors import InputError
from ....core.hashing import fingerprint
from ....core.jobs import Job, portion
from ....core.mesh import Attribute, Mesh
from ....core.mesh.smoothing import average_normals
from ....core.scene import Model, Scenery, View
from ....core.scene.scenery import extent_of
from ....core.settings.mesh import NormalSettings
from ....core.settings.shading import CHANNELS, SceneBake
from ....core.shading import Paint, Surroundings
from ....core.shading.baking import bake_job
from ....core.shading.tinting import tinted, tinted_name
from ....core.space.placement import mirror_images
from ...blender.attributes import read_attribute
from ...blender.bounce_paints import bounce_paints_job, painted_layers
from ...blender.evaluated import rendered
from ...blender.lights import read_lights
from ...blender.linking import LightLinks
from ...blender.material_bake import paints_job
from ...blender.material_paint import PaintReader
from ...blender.material_read import (
    material_inputs,
    uncovered,
    with_own_layers,
)
from ...blender.mesh_read import read_geometry, read_once
from ...blender.mesh_write import active_layers
from ...blender.objects import lookup, mesh_of, reference
from ...blender.placement import find_camera, mirror_planes, read_camera, shading_angle, world_matrix
from ...blender.previews import show_preview
from ...blender.read_cache import cached
from ...blender.shadows import (
    ShadowCasting,
    ShadowReader,
    culls_backs,
    lets_light_through,
    shadow_paints_job,
    signature_of,
)
from ...blender.world import read_world, world_signature
from ...recipes.build_record import BuildRecord, hash_topology
from ...recipes.edit_tool import EditTool
from ...recipes.plan import Subject, reshapes
from ...recipes.slots import materials_after
from ...recipes.step import Step
from ...recipes.storage import StoredStep, read_steps
from .batches import Batch, Batches
from .casters import SceneCasters, baked_attributes
from .preview import APPLIED, follow_bakes, needs_coloured, tint_of

_PAINTED = "'{}' has been painted: choose another Attribute, or switch on Overwrite"
_TEXELS_ACROSS = 256


def _inputs_of_scene() -> list[Any]:
    """The data-blocks that any bake in the scene depends on."""
    scene, objects = bpy.context.scene, cached(rendered)
    lamps = [obj.data for obj in bpy.data.objects if obj.type == "LIGHT"]
    own = (slot.material for obj in objects for slot in obj.material_slots)
    return [scene, *objects, *material_inputs([scene.world, *lamps, *own])]


@dataclass(frozen=True, eq=False)
class _Materials:
    """An object's materials. They are read late, since Cycles may have to bake them on the computed mesh."""

    owner: str = field(compare=False)
    names: list[str] = field(compare=False)
    signatures: list[str]
    layers: tuple[str, ...]
    """The UV map and the colour attribute that it renders with."""

    @classmethod
    def of(cls, obj: bpy.types.Object, data: bpy.types.Mesh, earlier: Sequence[StoredStep]) -> "_Materials":
        own = list(map(uncovered, materials_after(obj, earlier))) or [None]
        signatures = list(map(signature_of, own))
        names = [reference(material) if material else "" for material in own]
        return cls(reference(obj), names, signatures, active_layers(data)[1::2])

    def _model(self, mesh: Mesh, matrix: Floats, target: str) -> tuple[Model, tuple[str, str, str]]:
        """The mesh to read them on, and the names that a reader needs.

        The attribute that is being baked counts as white, or each bake would darken the next.
        """
        white = Attribute("POINT", "FLOAT_COLOR", np.ones((len(mesh.positions), 4), np.float32))
        layers = self.layers[0], self.layers[1] or target
        mesh = mesh.with_attributes(with_own_layers({**mesh.attributes, target: white}, *layers))
        model = replace(Model.of(mesh, matrix, self.owner), materials=indices(len(self.names)))
        return model, (*layers, target)

    def paints(
        self, matrix: Floats, target: str, limit: float, mesh: Mesh, channels: Sequence[str] = ("colour",)
    ) -> Job[list[Paint]]:
        model, names = self._model(mesh, matrix, target)
        own = [lookup(name, "materials") for name in self.names]
        detail = _TEXELS_ACROSS / (extent_of([model]) or 1)
        (model,), paints = yield from paints_job([model], own, detail, limit, channels, PaintReader(*names))
        return [paints[number] for number in model.materials]

    def shadow_paints(
        self, matrix: Floats, target: str, limit: float, mesh: Mesh, baked: frozenset[str] | None
    ) -> Job[tuple[list[Paint], str, Mapping[str, Attribute]]]:
        """With a key that stands for them, and the layers that they read. See `ShadowCasting.baked`."""
        model, names = self._model(mesh, matrix, target)
        key, reader = fingerprint(self, model, target, baked), ShadowReader(*names)
        if baked is not None:
            layers = painted_layers(mesh.attributes, self.layers[1], baked)
            model = replace(model, mesh=model.mesh.with_attributes(layers))
            looks = yield from bounce_paints_job([model], self.names, self.signatures, baked)
            reader.looks = dict(zip(self.names, looks, strict=True))
        (model,), paints = yield from shadow_paints_job([model], self.names, key, limit, reader)
        return [paints[number] for number in model.materials], key, model.mesh.attributes


@dataclass(frozen=True, eq=False)
class LightInputs:
    surroundings: Surroundings
    """Without its world and its casters, which are slow to read, and are not needed to tell what is stale."""
    world: object
    casters: int
    """The hash of those that count."""
    casting: ShadowCasting | None = field(compare=False)
    is_painted: bool
    materials: _Materials | None
    is_seen_by_rays: bool
    """Whether the object's own materials matter to them: if light gets through any, or bounces."""
    tint: str
    """The attribute that holds its own vertex colours, if it shows any."""
    batch: Batch | None = field(default=None, compare=False)

    def surroundings_of(self, mesh: Mesh, target: str, limit: float) -> Job[Surroundings]:
        """Whole, with all that casts shadows. `target` is the attribute that is being baked, if any."""
        around = self.surroundings
        if self.casting:
            around = replace(around, others=(yield from portion(self.casting.job(limit), 0, 0.5)))
        if self.is_seen_by_rays and not around.holds(mesh):
            job = self.materials.shadow_paints(around.matrix, target, limit, mesh, self.casting.baked)
            paints, key, layers = yield from portion(job, 0.5, 1)
            around = replace(around, shadow_paints=paints, shadow_paint_key=key, shadow_layers=layers)
        return around


class BakeLighting(Step[SceneBake, LightInputs, None]):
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
        is_again = any(self.replaces(step, settings) for step in read_steps(obj))
        if subject.starts_over and is_again and settings.target == "VERTEX":
            if not settings.overwrite and _is_painted_over(mesh_of(obj), settings.attribute):
                raise InputError(f"{obj.name}: {_PAINTED.format(settings.attribute)}")
            settings = replace(settings, overwrite=True)
        return super().added_to(subject, settings)

    def dependencies(self, obj: bpy.types.Object, settings: SceneBake) -> Iterable[bpy.types.ID | None]:
        return *cached(_inputs_of_scene), *material_inputs(slot.material for slot in obj.material_slots)

    def read(self, subject: Subject, settings: SceneBake, limit: float) -> LightInputs:
        inputs = self.read_light(subject, settings)
        is_as_read = subject.original and not settings.refine and not any(map(reshapes, subject.steps))
        if not (settings.has_bounces and is_as_read):
            return inputs
        batches = cached(partial(Batches, settings), (Batches, settings))
        return replace(inputs, batch=batches.join(read_once(subject.original), inputs.surroundings))

    def read_light(self, subject: Subject, settings: SceneBake) -> LightInputs:
        inputs = BakeLighting.signature(self, subject, settings)
        if settings.term == "OCCLUSION":
            return inputs
        return replace(inputs, surroundings=replace(inputs.surroundings, world=cached(read_world)))

    def signature(self, subject: Subject, settings: SceneBake) -> LightInputs:
        return cached(lambda: self._inputs(subject, settings), (subject, self, settings, "signature"))

    def _inputs(self, subject: Subject, settings: SceneBake) -> LightInputs:
        obj, original = subject.obj, subject.original
        matrix, around = world_matrix(obj), dict[str, Any]()
        casting, hashes, world = None, 0, None
        if settings.shadows or settings.occlusion or settings.term == "OCCLUSION":
            target = {settings.attribute} if settings.target == "VERTEX" else set()
            baked = cached(baked_attributes) | target if settings.has_bounces else None
            casters = cached(partial(SceneCasters.read, baked), (SceneCasters, baked))
            around["left_out"] = left_out = casters.left_out(obj)
            casting, hashes = casters.casting, casters.hash_without(left_out)
        if settings.term != "OCCLUSION":
            around["lights"], world = cached(read_lights), cached(world_signature)
        if (settings.specular or settings.term == "SPECULAR") and (camera := find_camera(settings.camera)):
            around["eye"] = View(Scenery([]), read_camera(camera)).eye
        culling = [culls_backs(slot.material) for slot in obj.material_slots]
        if casting and len(culling) > 1 and any(culling):  # One of them may be its outline.
            around["shadow_paints"] = [Paint(culls_backs=each) for each in culling]
        links = cached(lambda: LightLinks(cached(read_lights)), LightLinks)
        surroundings = Surroundings(
            matrix=matrix,
            mirrors=mirror_images(mirror_planes(obj), matrix),
            shading_angle=shading_angle(obj),
            linking=replace(links.of(obj), is_seen=True),
            **around,
        )
        is_clear = any(map(lets_light_through, materials_after(obj, subject.steps)))
        is_seen_by_rays = bool(casting) and (is_clear or settings.has_bounces)
        needs_paints = settings.base_colour or is_seen_by_rays or needs_coloured(subject, settings)
        own = _Materials.of(obj, original or mesh_of(obj), subject.steps) if needs_paints else None
        is_painted = bool(original) and settings.target == "VERTEX" and _is_painted(original, settings)
        return LightInputs(
            surroundings, world, hashes, casting, is_painted, own, is_seen_by_rays, tint_of(subject, settings)
        )

    def compute(self, mesh: Mesh, settings: SceneBake, inputs: LightInputs, limit: float) -> Job[Mesh]:
        if inputs.is_painted and not settings.overwrite:
            raise InputError(_PAINTED.format(settings.attribute))
        around = yield from portion(inputs.surroundings_of(mesh, settings.attribute, limit), 0, 0.1)
        own, place = inputs.materials, (around.matrix, settings.attribute, limit)
        paints_for = partial(own.paints, *place) if own and settings.base_colour else None
        ahead = partial(inputs.batch.trace, around.others) if inputs.batch else None
        mesh = yield from portion(bake_job(mesh, around, settings, limit, paints_for, ahead), 0.1, 1)
        return tinted(mesh, settings.attribute, inputs.tint)

    def attach(self, obj: bpy.types.Object, settings: SceneBake, extras: None) -> None:
        follow_bakes(obj)

    def write(self, obj: bpy.types.Object, settings: SceneBake, extras: None) -> None:
        colours: Any = mesh_of(obj).color_attributes
        for name in settings.attribute, tinted_name(settings.attribute):
            if name in colours:
                colours.active_color_name = colours.default_color_name = name

    def release(self, obj: Any) -> None:
        """Note which layers are only light, so that baking over them later needs no Overwrite."""
        bakes = (step.settings for step in read_steps(obj) if step.tool is self)
        for name in {each.attribute for each in bakes if each.target == "VERTEX"}:
            if name in obj.data.attributes and not _is_painted_over(obj.data, name):
                obj.data[APPLIED] = (
                    f"{obj.data.get(APPLIED, '')} {fingerprint(read_attribute(obj.data, name))}"
                )

    def remove(self, obj: bpy.types.Object) -> None:
        show_preview(obj, None)


def _is_painted(data: bpy.types.Mesh, settings: SceneBake) -> bool:
    """All white or all black is how a new attribute starts."""
    if settings.attribute not in data.attributes:
        return False
    values = (layer := read_attribute(data, settings.attribute)).values
    if fingerprint(layer) in data.get(APPLIED, "") or values.ndim != 2 or values.shape[1] != 4:
        return False
    values = values[:, :3] if settings.channel == "RGB" else values[:, CHANNELS.index(settings.channel)]
    return not ((values == 1).all() or (values == 0).all())


def _is_painted_over(data: bpy.types.Mesh, name: str) -> bool:
    """New topology changes a layer too, so then there is no telling."""
    record = BuildRecord.on(data)
    is_comparable = name in data.attributes and hash_topology(read_geometry(data)) == record.topology
    return is_comparable and fingerprint(read_attribute(data, name)) != record.contents.layers.get(name)


class AverageNormals(EditTool[NormalSettings, None]):
    def compute(self, mesh: Mesh, settings: NormalSettings, inputs: None) -> Job[tuple[Mesh, dict[str, int]]]:
        yield 0.0
        return average_normals(mesh, settings), {"normals": mesh.count("CORNER")}
