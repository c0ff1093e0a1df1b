"""Project Texture."""

from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ....core.arrays import Floats
from ....core.jobs import Job
from ....core.mesh import Attribute, Mesh
from ....core.settings.textures import Projecting
from ....core.textures import project
from ....core.textures.patterns import tile
from ....core.textures.projection import fitting_projector
from ...blender import generated
from ...blender.images import fill_image, holds, new_image
from ...blender.links import may_relink, will_relink
from ...blender.material_links import Wiring, attach_copies, attach_image, image_of, wired_materials
from ...blender.material_read import read_picture
from ...blender.mesh_read import read_geometry
from ...blender.objects import add_object, find_image, find_object, lookup, mesh_of, remove_objects
from ...blender.placement import world_matrix
from ...recipes.lods import leader_of
from ...recipes.plan import Subject
from ...recipes.storage import StoredStep, original_of, settings_of
from .common import PROJECTED, Texture, TextureStep

_ADDED = "facetry_projector"


class ProjectTexture(TextureStep[Projecting, tuple[Floats, str]]):
    def added_to(self, subject: Subject, settings: Projecting) -> list[StoredStep]:
        before = settings_of(subject.obj, self.entry) or settings_of(leader_of(subject.obj), self.entry)
        return super().added_to(
            subject, replace(settings, projector=settings.projector or getattr(before, "projector", ""))
        )

    def read(self, subject: Subject, settings: Projecting, limit: float) -> tuple[Floats, str]:
        if settings.image and not find_image(settings.image).has_data:
            read_picture(find_image(settings.image))  # It is refused if it is missing.
        return _placement(subject.obj, subject.original, settings), settings.image

    def compute(
        self, mesh: Mesh, settings: Projecting, inputs: tuple[Floats, str], limit: float
    ) -> Job[tuple[Mesh, Texture]]:
        mesh.check_finite()
        yield 0.0
        uvs = Attribute("CORNER", "FLOAT2", project(mesh, settings, inputs[0]))
        return mesh.with_attributes({PROJECTED: uvs}), Texture(Wiring(self.name, PROJECTED))

    def attach(self, obj: bpy.types.Object, settings: Projecting, extras: Texture | None) -> Projecting:
        own, name = image_of(obj, self.name), f"Facetry {settings.pattern.title()}"
        if settings.image:
            image = find_image(settings.image)
        elif generated.is_generated(own) and holds(own, tile(settings.pattern)):
            image = own
        elif not (image := bpy.data.images.get(name)):
            is_spare = generated.is_pristine(own) and not generated.is_shared(own, len(wired_materials(obj)))
            image = own if is_spare and own.name.startswith("Facetry ") else new_image(name)
            image.name = name
            fill_image(image, tile(settings.pattern))
        attach_copies(obj, must_own=image != own or extras is None)
        attach_image(obj, self.name, self.role, image)

        finest = leader_of(obj)
        empty: Any = lookup(settings.projector)
        is_borrowed = (
            empty and _ADDED in empty and empty.parent and empty.parent.data not in (obj.data, finest.data)
        )
        if empty and not (is_borrowed and may_relink("its projector")):  # A duplicate gets its own.
            return settings
        matrix = Matrix(_placement(obj, original_of(obj), settings).tolist())
        empty = next(iter(_projectors(finest)), None) or add_object(f"{finest.name} Projector", None, finest)
        will_relink()
        empty.empty_display_type, empty.parent, empty.matrix_basis, empty[_ADDED] = (
            "CUBE",
            finest,
            matrix,
            True,
        )
        return replace(settings, projector=empty.name)

    def remove(self, obj: bpy.types.Object) -> None:
        super().remove(obj)
        for empty in _projectors(obj):  # A duplicate may still be using it.
            users = (
                o
                for o in bpy.data.objects
                if getattr(settings_of(o, self.entry), "projector", "") == empty.name
            )
            if heir := next(users, None):
                empty.parent = heir
            else:
                remove_objects([empty])


def _projectors(obj: bpy.types.Object) -> list[Any]:
    return [child for child in obj.children if child.get(_ADDED)]


def _placement(obj: bpy.types.Object, original: bpy.types.Mesh | None, settings: Projecting) -> Floats:
    """(4, 4) the projector in the object's space, or one that fits the mesh."""
    if not settings.projector:
        return fitting_projector(read_geometry(original or mesh_of(obj)))
    empty = find_object(settings.projector)
    if (empty.parent == obj or (empty.parent and empty.get(_ADDED))) and not empty.constraints:
        return np.array(empty.matrix_parent_inverse @ empty.matrix_basis, np.float32)
    return np.array(np.linalg.pinv(world_matrix(obj)) @ world_matrix(empty), np.float32)
