"""Make Solid."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import bpy

from ....core.jobs import Job, portion
from ....core.mesh import Attribute, Mesh
from ....core.mesh.layers import NORMALS, SHARP_FACE
from ....core.scene import Model
from ....core.settings.solids import Solidifying
from ....core.solids.solid import Solid, make_solid_job
from ...blender import links
from ...blender.attributes import read_normals, read_present
from ...blender.cutting import cut_triangles
from ...blender.evaluated import read_shown, shape_signature
from ...blender.material_read import OWN_COLOURS, OWN_UVS, paint_layers
from ...blender.mesh_write import set_active_layers
from ...blender.objects import lookup, mesh_of, reference, triangle_count
from ...blender.overlaps import without_false_overlaps
from ...recipes.generator import Generator
from ...recipes.plan import Subject
from ...recipes.sources import members_of
from ...recipes.storage import stored
from ...recipes.sync import copy_materials
from ...recipes.tool import counted

_ACCOUNT, _ORIGIN = "facetry_solid", "facetry_solid_origin"


@dataclass(frozen=True, eq=False)
class _Inputs:
    models: list[Model]
    materials: list[str]
    """By the numbers that the models give them, with an empty name for none."""
    own_layers: tuple[str, str]
    """The names for the UV map and the colours that each source renders with."""


@dataclass(frozen=True, eq=False)
class _Made:
    solid: Solid
    inputs: _Inputs


class MakeSolid(Generator[Solidifying, _Inputs, _Made]):
    suffix = "Solid"
    source_display = "BOUNDS"  # Wires would lie exactly on the result.

    def dependencies(self, obj: bpy.types.Object, settings: Solidifying) -> Iterable[bpy.types.ID | None]:
        members = members_of(Subject(obj), settings)
        return *members, *(member.data for member in members)

    def signature(self, subject: Subject, settings: Solidifying) -> object:
        members = members_of(subject, settings)
        slots = [slot.name for member in members for slot in member.material_slots]
        return shape_signature(members, _layers), slots

    def read(self, subject: Subject, settings: Solidifying, limit: float) -> _Inputs:
        shown = read_shown(_without_cutters(members_of(subject, settings)), _layers)
        names = _usual_name(shown.models, OWN_UVS), _usual_name(shown.models, OWN_COLOURS)
        models = [replace(model, mesh=_renamed(model.mesh, *names)) for model in shown.models]
        return _Inputs(models, [reference(each) if each else "" for each in shown.materials], names)

    def compute(
        self, mesh: Mesh, settings: Solidifying, inputs: _Inputs, limit: float
    ) -> Job[tuple[Mesh, _Made]]:
        solid = yield from portion(make_solid_job(inputs.models, settings, cut_triangles, limit), 0, 0.95)
        return (yield from portion(without_false_overlaps(solid.mesh), 0.95, 1)), _Made(solid, inputs)

    def attach(self, obj: Any, settings: Solidifying, extras: _Made | None) -> None:
        if not extras:
            return
        materials = [
            lookup(extras.inputs.materials[number], "materials") for number in extras.solid.materials
        ]
        materials = materials if any(materials) else []
        if len(stored(obj).steps) == 1 and materials != list(obj.data.materials):
            links.will_relink("the solid's materials have changed")
            copy_materials(materials, obj.data)
        for name, distance in extras.solid.wrapped.items():
            links.notify(f"Part of '{name}' could not be cut exactly, and was wrapped within {distance:.2g}")

    def write(self, obj: Any, settings: Solidifying, extras: _Made) -> None:
        """The object keeps however far the user has moved it."""
        solid, (uv_map, colours) = extras.solid, extras.inputs.own_layers
        set_active_layers(mesh_of(obj), (uv_map, uv_map, colours, colours))
        obj.data[_ACCOUNT] = _account(solid)
        if (shift := solid.origin - obj.get(_ORIGIN, (0, 0, 0))).any():
            obj.location, obj[_ORIGIN] = shift + obj.location[:], solid.origin

    def describe(self, obj: Any) -> str:
        return f"{counted(triangle_count(obj.data), 'triangle')}{obj.data.get(_ACCOUNT, '')}"


def _without_cutters(members: list[Any]) -> list[bpy.types.Object]:
    """What one member's Boolean modifier cuts with is a tool, which would fill its own cut."""
    cutters = set[bpy.types.Object]()
    for cut in (each for obj in members for each in obj.modifiers if each.type == "BOOLEAN"):
        if cut.show_render:
            operands = getattr(cut.collection, "all_objects", ())
            cutters.update([cut.object] if cut.operand_type == "OBJECT" else set(operands) - {cut.id_data})
    return [obj for obj in members if obj not in cutters] or members


def _layers(data: Any, materials: list[Any]) -> dict[str, Attribute]:
    """Cutting would change smooth shading, so its normals are carried along."""
    layers = paint_layers(data, materials) | read_present(data, SHARP_FACE)
    is_flat = SHARP_FACE in layers and layers[SHARP_FACE].values.all() and not data.has_custom_normals
    return layers if is_flat else layers | {NORMALS: read_normals(data)}


def _usual_name(models: list[Model], alias: str) -> str:
    """What the first model that has the layer with this alias calls it."""
    layers = next((model.mesh.attributes for model in models if alias in model.mesh.attributes), {})
    return next((name for name, layer in layers.items() if layer is layers[alias]), "")


def _renamed(mesh: Mesh, uv_map: str, colours: str) -> Mesh:
    """All the sources must call the layers that they render with by one name."""
    own = {name: mesh.attributes.get(alias) for name, alias in ((uv_map, OWN_UVS), (colours, OWN_COLOURS))}
    return mesh.with_attributes({**own, OWN_UVS: None, OWN_COLOURS: None})


def _account(solid: Solid) -> str:
    done = "".join(f". {what.capitalize()}: {count:,}" for what, count in solid.done.items())
    if solid.wrapped:
        done += f". Wrapped within {max(solid.wrapped.values()):.2g}: {', '.join(solid.wrapped)}"
    return f" in {counted(solid.bodies, 'piece')}{done}"
