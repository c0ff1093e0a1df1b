"""Rivers and lakes on any land."""

from collections.abc import Iterable

import bpy
from mathutils import Matrix

from ....core.jobs import Job
from ....core.mesh import Mesh
from ....core.settings.cover import WaterSettings
from ....core.terrain.environment import Environment
from ...blender.land import is_water
from ...blender.links import notify
from ...recipes.environment import environment_for
from ...recipes.plan import Subject
from ...recipes.step import Step
from ...recipes.storage import kind_of, peek, read_steps
from ...recipes.tool import Objects
from .land import attach_look
from .material import remove_land_material
from .surfaces import RIVERS_AND_LAKES


class AddWater(Step[WaterSettings, Environment, Mesh]):
    viewport_colour = "VERTEX"

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """Water stands for the land that it lies on."""
        return super().targets([(is_water(obj) and obj.parent) or obj for obj in selected], active)

    def read(self, subject: Subject, settings: WaterSettings, limit: float) -> Environment:
        return environment_for(subject, settings)

    def compute(
        self, mesh: Mesh, settings: WaterSettings, inputs: Environment, limit: float
    ) -> Job[tuple[Mesh, Mesh]]:
        return inputs.water_job(mesh, settings)

    def attach(self, obj: bpy.types.Object, settings: WaterSettings, extras: Mesh | None) -> None:
        if not kind_of(obj):
            attach_look(obj)
        RIVERS_AND_LAKES.attach(obj)

    def write(self, obj: bpy.types.Object, settings: WaterSettings, extras: Mesh) -> None:
        RIVERS_AND_LAKES.write(obj, extras, Matrix())
        if not extras.count("FACE"):
            notify(f"No water gathers on '{obj.name}': raise Rivers or Lakes, or erode it first")

    def mute(self, obj: bpy.types.Object) -> None:
        RIVERS_AND_LAKES.mute(obj)

    def blocks(self, obj: bpy.types.Object) -> Iterable[bpy.types.ID | None]:
        return RIVERS_AND_LAKES.blocks(obj)

    def remove(self, obj: bpy.types.Object) -> None:
        RIVERS_AND_LAKES.remove(obj)
        if not any(step.tool.name == "erode_terrain" for step in read_steps(obj)):
            remove_land_material(obj, peek(obj, "original"))

    def release(self, obj: bpy.types.Object) -> None:
        RIVERS_AND_LAKES.release(obj)
