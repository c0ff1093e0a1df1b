"""Project Texture."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ....core.arrays import Floats
from ....core.jobs import Job
from ....core.limits import check_size
from ....core.mesh import Attribute, Mesh
from ....core.textures import project
from ....core.textures.patterns import tile
from ....core.textures.projection import fitting_projector
from ... import catalogue
from ...blender import materials
from ...blender.images import packed_image
from ...blender.material_links import wire
from ...blender.material_read import read_picture
from ...blender.mesh_read import read_geometry
from ...blender.objects import find_image, find_object, world_matrix
from ...catalogue.textures import Projecting
from ...recipes.lods import finest_of
from ...recipes.storage import Step, mesh_of, muted, original_of, stored
from ...recipes.tool import Delivery
from .common import PROJECTED, Texturer

_ADDED = "facetry_projector"


class ProjectTexture(Texturer[Projecting]):
    entry = catalogue.PROJECT_TEXTURE

    def steps_for(self, obj: bpy.types.Object, settings: Projecting) -> list[Step]:
        before: Any = self.step_of(obj) or self.step_of(finest_of(obj))
        return super().steps_for(
            obj,
            replace(settings, projector=settings.projector or (before.settings.projector if before else "")),
        )

    def read(self, obj: bpy.types.Object, settings: Projecting) -> tuple[Floats, str]:
        if settings.image and not find_image(settings.image).has_data:
            read_picture(find_image(settings.image))
        if not settings.projector:
            shape = original_of(obj) if len(original_of(obj).vertices) else mesh_of(obj)
            return fitting_projector(read_geometry(shape)), settings.image
        empty = find_object(settings.projector)
        is_child = (empty.parent == obj or (empty.parent and empty.get(_ADDED))) and not empty.constraints
        relative = (
            empty.matrix_parent_inverse @ empty.matrix_basis
            if is_child
            else np.linalg.pinv(world_matrix(obj)) @ world_matrix(empty)
        )
        return np.array(relative, np.float32), settings.image

    def sources(self, obj: bpy.types.Object, settings: Projecting) -> Sequence[bpy.types.ID]:
        return [find_object(settings.projector)] if settings.projector else []

    def compute(self, mesh: Mesh, settings: Projecting, surroundings: Any, limit: float) -> Job[Delivery]:
        mesh.check_finite()
        check_size(mesh.nbytes, limit, "The result", "raise Size Limit")
        yield 0.0
        return Delivery(
            mesh.with_attributes(
                {PROJECTED: Attribute("CORNER", "FLOAT2", project(mesh, settings, surroundings[0]))}
            ),
            surroundings[0],
        )

    def undress(self, obj: Any) -> None:
        super().undress(obj)
        bpy.data.batch_remove([child for child in obj.children if child.get(_ADDED)])

    def deliver(self, obj: Any, settings: Projecting, goods: Floats) -> None:
        old: Any = bpy.data.objects.get(settings.projector)
        finest = finest_of(obj)
        if not old or (_ADDED in old and old.parent not in (obj, finest, None)):  # A duplicate gets its own.
            with muted():
                stored(obj).steps[self.name].project_texture.projector = _projector(finest, goods)
        name = f"Facetry {settings.pattern.title()}"
        image = bpy.data.images.get(settings.image or name) or materials.marked(
            packed_image(name, tile(settings.pattern))
        )
        obj.data.uv_layers.active = obj.data.uv_layers[PROJECTED]
        wire(obj, "Colour", image, PROJECTED)


def _projector(obj: bpy.types.Object, matrix: Floats) -> bpy.types.Object:
    """The one that was added to the object, or a new one."""
    empty: Any = next((child for child in obj.children if child.get(_ADDED)), None)
    if not empty:
        empty = bpy.data.objects.new(f"{obj.name} Projector", None)
        empty[_ADDED] = True
        empty.empty_display_type, empty.parent = "CUBE", obj
        obj.users_collection[0].objects.link(empty)
    empty.matrix_basis = Matrix(matrix.tolist())
    return empty


PROJECT_TEXTURE = ProjectTexture()
