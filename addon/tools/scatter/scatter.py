"""Scatter."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ....core.arrays import Floats
from ....core.jobs import Job
from ....core.mesh import Attribute, Mesh
from ....core.scatter import Surface, scatter_preset
from ....core.scatter.scattering import Scattering, scatter_job
from ....core.scatter.species import tints
from ....core.scatter.species.boulders import GREY
from ....core.settings.scatter import ScatterSystem
from ....core.space.viewpoint import Viewpoint
from ...blender.animation import definition, dependencies
from ...blender.land import climate_shown, is_water, masks_of
from ...blender.links import notify, point
from ...blender.nodes import MATERIAL, attach_modifier, hold, hold_items, own_tree
from ...blender.objects import find_collection, find_object, reference
from ...blender.painted import painted
from ...blender.placement import camera_for
from ...blender.properties import rounded
from ...recipes.environment import environment_of
from ...recipes.generator import Generator, Request, kept_by_a_new_preset
from ...recipes.plan import Subject
from ...recipes.sources import check_no_cycle
from ...recipes.storage import kind_of, source_of, subject_of
from ...recipes.tool import Objects, Outcome, counted
from . import ground
from .instancer import MARK, shown_as, write_instancer
from .items import TINT, Item, families_of, is_item, preset_material, preset_objects, read_items

_ACCOUNT = "facetry_scatter_account"
_KEPT = "seed", "mask", "mask_range", "only_in_view", "thin_beyond", "viewport", "up"
"""The settings that a new preset leaves as they are."""
_CROWDED = 0.7
_SHOWN = {"STAND_INS": ". The viewport shows stand-ins", "POINTS": ". The viewport shows dots"}


@dataclass(frozen=True, eq=False)
class _Inputs:
    surface: Surface
    matrix: Floats
    items: list[Item]
    obstacles: list[tuple[Floats, Floats]]
    viewpoint: Viewpoint | None
    metre: float


@dataclass(frozen=True, eq=False)
class _Made:
    scattering: Scattering
    items: list[Item]
    matrix: Floats


class Scatter(Generator[ScatterSystem, _Inputs, _Made]):
    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """The surface or an earlier scatter, and then any items. Grass and water stand for their land.

        With none of them active, as on the command line, the widest is the surface, and there are no items.
        """
        if active not in selected:
            meshes = [obj for obj in selected if obj.type == "MESH" and not is_water(obj)]
            selected = sorted(meshes, key=lambda obj: obj.dimensions.length)[-1:]
            active = next(iter(selected), None)
        first: Any = subject_of(active)
        first = source_of(first, ["HAIR"]) or (first and is_water(first) and first.parent) or first
        if not (self.settings_of(first) or (first and first.type == "MESH" and first.data.polygons)):
            return []
        land = source_of(first, ["INSTANCES"]) or first
        others = (obj for obj in selected if subject_of(obj) != land and kind_of(obj) in ("", "MESH"))
        others = (obj for obj in others if not is_water(obj) and land not in obj.children_recursive)
        return [first, *filter(is_item, others)]

    def poll(self, objects: Objects) -> str:
        return super().poll(objects[:1]) and "Select a surface, after any objects to scatter on it"

    def settings_for(self, objects: Objects, given: Mapping[str, Any]) -> ScatterSystem:
        """Rocks take the colour of their land's."""
        earlier = self.settings_of(objects[0]) if objects else None
        usual = "CUSTOM" if len(objects) > 1 else earlier.preset if earlier else "CONIFERS"
        given = {"preset": usual, **ScatterSystem.implied_by(given), **given}
        land: Any = find_object(given["source"]) if given.get("source") else objects[0]
        land = source_of(land, ["INSTANCES"]) or land
        if given["preset"] == "ROCKS" and land.type == "MESH" and climate_shown(land.data):
            given = {"tint": tuple(np.divide(environment_of(land).climate.colours["scree"], GREY)), **given}
        if earlier and earlier.preset == given["preset"] and len(objects) == 1:
            return rounded(replace(earlier, **given))
        return rounded(ScatterSystem(**{**vars(scatter_preset(given["preset"])), **given}))

    def with_preset(self, stored: Any) -> ScatterSystem:
        kept = kept_by_a_new_preset(self.settings, stored, _KEPT)
        return self.settings_for([find_object(kept["source"])] if kept["source"] else [stored.id_data], kept)

    def run(self, objects: Objects, settings: ScatterSystem, limit: float) -> Job[Outcome]:
        """A call on a scatter changes it. If it asks for other items, they join it on its surface."""
        earlier = self.settings_of(objects[0])
        chosen = earlier and (earlier.preset, earlier.item, earlier.sources)
        if earlier and (len(objects) > 1 or chosen != (settings.preset, settings.item, settings.sources)):
            objects = [ground.surface_of(earlier), *objects[1:]]
        return super().run(objects, settings, limit)

    def requests(self, objects: Objects, settings: ScatterSystem) -> list[Request]:
        settings = replace(settings, source=settings.source or reference(objects[0]))
        is_chosen = settings.preset != "CUSTOM" or settings.item or settings.sources
        members = () if is_chosen else tuple(objects[1:])
        what = settings.item or settings.sources or (members[0].name if members else settings.preset.title())
        return [Request(f"{what} Scatter" if settings.preset == "CUSTOM" else what, settings, members)]

    def hides(self, obj: bpy.types.Object, settings: Any) -> Iterable[bpy.types.Object]:
        return ()

    def dependencies(self, obj: bpy.types.Object, settings: ScatterSystem) -> Iterable[bpy.types.ID | None]:
        earlier = ground.earlier_than(obj, settings)
        collection = find_collection(settings.sources) if settings.sources else None
        watched = [
            *dependencies(self._objects(Subject(obj), settings)),
            *earlier,
            *(it.data for it in earlier),
        ]
        return [*watched, collection, bpy.context.scene if earlier or ground.camera_of(settings) else None]

    def _objects(self, subject: Subject, settings: ScatterSystem) -> list[Any]:
        parts = (obj for root, parts in families_of(subject, settings).items() for obj in (root, *parts))
        return list(filter(None, [ground.surface_of(settings), ground.camera_of(settings), *parts]))

    def signature(self, subject: Subject, settings: ScatterSystem) -> object:
        surface, camera = ground.surface_of(settings), ground.camera_of(settings)
        masks = surface.type == "MESH" and not surface.data.is_editmode and masks_of(surface.data)
        scene = bpy.context.scene
        return (
            [definition(obj) for obj in self._objects(subject, settings)],
            (masks, painted(surface, settings.mask), scene.unit_settings.scale_length),
            ground.read_footprints(ground.earlier_than(subject.obj, settings)),
            camera and (camera_for(settings.camera).projection, scene.frame_start, scene.frame_end),
        )

    def read(self, subject: Subject, settings: ScatterSystem, limit: float) -> _Inputs:
        check_no_cycle(subject.obj, self._objects(subject, settings))
        metre = 1 / bpy.context.scene.unit_settings.scale_length
        surface, matrix = ground.read_surface(settings)
        return _Inputs(
            surface,
            matrix,
            read_items(families_of(subject, settings), settings, metre),
            ground.read_footprints(ground.earlier_than(subject.obj, settings)),
            ground.read_viewpoint(settings, matrix[:3, 3]),
            metre,
        )

    def compute(
        self, mesh: Mesh, settings: ScatterSystem, inputs: _Inputs, limit: float
    ) -> Job[tuple[Mesh, _Made]]:
        sizes = np.array([item.size for item in inputs.items])
        scattering = yield from scatter_job(
            inputs.surface, sizes, settings, inputs.obstacles, inputs.viewpoint, limit, inputs.metre
        )
        mesh = scattering.placements.to_mesh()
        if settings.preset != "CUSTOM":
            colours = tints(settings.preset, scattering.placements, settings.tint)
            mesh = mesh.with_attributes({TINT: Attribute("POINT", "FLOAT_COLOR", colours)})
        return mesh, _Made(scattering, inputs.items, inputs.matrix)

    def attach(self, obj: Any, settings: ScatterSystem, extras: _Made | None) -> None:
        surface, families = ground.surface_of(settings), families_of(Subject(obj), settings)
        if obj.parent != surface:
            point(obj, "parent", surface)
            obj.matrix_basis = Matrix()
            obj.pop(ground.ORDER, None)
        if ground.ORDER not in obj:
            obj[ground.ORDER] = 1 + max(
                (other[ground.ORDER] for other in ground.scatters_on(surface)), default=0
            )
        parts = [part for parts in families.values() for part in parts] or preset_objects(settings.preset)
        tree = attach_modifier(obj, MARK, "Facetry Scatter")
        hold_items(tree, parts)
        hold(tree, MATERIAL, parts[0].active_material if families else preset_material(settings.preset))

    def write(self, obj: Any, settings: ScatterSystem, extras: _Made) -> None:
        """It moves with its surface, and takes neither its turn nor its scale."""
        obj.matrix_parent_inverse = Matrix(np.linalg.inv(extras.matrix[:3, :3]).tolist()).to_4x4()
        count, scale = len(extras.scattering.placements), extras.scattering.scale
        write_instancer(own_tree(obj, MARK), settings, extras.items, count)
        shown = _SHOWN.get(shown_as(settings, extras.items, count), "")
        obj.data[_ACCOUNT] = f", at a scale of {scale:.2g}" * (scale != 1) + shown
        if extras.scattering.room < _CROWDED:
            notify(f"{count:,} do not fit, so they overlap: ask for fewer, or lower Scale")

    def blocks(self, obj: bpy.types.Object) -> Iterable[bpy.types.ID | None]:
        return [own_tree(obj, MARK)]

    def describe(self, obj: Any) -> str:
        return counted(len(obj.data.vertices), "instance") + obj.data.get(_ACCOUNT, "")
