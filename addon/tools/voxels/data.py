"""Voxels as an object: its mesh, its palette material, and the cells that it keeps for export."""

import io
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import bpy
import numpy as np

from ....core.colours import to_linear
from ....core.errors import SettingError
from ....core.hashing import fingerprint
from ....core.jobs import Job
from ....core.limits import check_size
from ....core.mesh import Attribute, Mesh
from ....core.voxels import Palette, Voxels
from ....core.voxels.meshing import mesh_job, palette_uvs
from ...blender import materials
from ...blender.evaluated import DRAWABLE
from ...blender.images import packed_image
from ...blender.mesh_write import write_mesh
from ...blender.nodes import Graph, Socket, own_modifier, set_own_modifier
from ...blender.objects import find_object
from ...catalogue.voxels import FormSettings

_CELLS, CELL_SIZE = "facetry_voxels", "facetry_voxel_size"
_MARK, _LOOK = "facetry_blocks", "facetry_look"
_POINT_BYTES = 200
_FIELDS = "shape", "starts", "lengths", "colours", "corner"


@dataclass(frozen=True, eq=False)
class Blocks:
    voxels: Voxels
    mesh: Mesh
    size: float


def blocks_job(voxels: Voxels, size: float, settings: FormSettings, limit: float) -> Job[Blocks]:
    if settings.form == "INSTANCES":
        block_of(settings)
        check_size(
            len(voxels) * _POINT_BYTES, limit, f"{len(voxels):,} blocks", "use fewer cells, or another Form"
        )
        cells, colours = voxels.cells()
        mesh = Mesh.from_faces(cells + 0.5, []).with_attributes(
            {"palette": Attribute("POINT", "FLOAT2", palette_uvs(colours))}
        )
    else:
        mesh = yield from mesh_job(voxels, settings.form == "WATERTIGHT", limit)
    mesh.positions[:] *= size
    return Blocks(voxels, mesh, size)


def new_blocks(name: str, blocks: Blocks) -> bpy.types.Mesh:
    data: Any = bpy.data.meshes.new(name)
    write_mesh(data, blocks.mesh)
    voxels, file = blocks.voxels, io.BytesIO()
    np.savez(
        file,
        palette=voxels.palette.colours,
        finishes=voxels.palette.finishes,
        **{name: getattr(voxels, name) for name in _FIELDS},
    )
    data[_CELLS], data[CELL_SIZE] = file.getvalue(), float(blocks.size)
    return data


def has_cells(obj: Any) -> bool:
    return obj.type == "MESH" and _CELLS in obj.data


def read_cells(obj: Any) -> Voxels:
    with np.load(io.BytesIO(obj.data[_CELLS])) as stored:
        shape, starts, lengths, colours, corner = (stored[name] for name in _FIELDS)
        return Voxels(
            tuple(shape.tolist()),
            starts,
            lengths,
            colours,
            Palette(stored["palette"], stored["finishes"]),
            tuple(corner.tolist()),
        )


def dress_blocks(obj: Any, blocks: Blocks, settings: FormSettings) -> None:
    palette, on_instances = blocks.voxels.palette, settings.form == "INSTANCES"
    colour = to_linear(palette.colours[np.bincount(blocks.voxels.colours).argmax()] / 255)
    variant = fingerprint(palette.finishes, on_instances)
    material = obj.active_material
    # Only its palette is renewed, so the user's changes stay.
    if material and material.get(_LOOK) == variant and "Palette" in material.node_tree.nodes:
        material = obj.active_material = material if material.users < 2 + on_instances else material.copy()
        strip = _strip("Palette", to_linear(palette.colours[:, :3] / 255))
        material.node_tree.nodes["Palette"].image = strip
        materials.release_unused()
        strip.name = "Palette"
    elif materials.is_default(material) or not material:
        material = materials.default_material(
            "Voxels", lambda graph: _look(graph, palette, on_instances), colour, uuid4()
        )
        material[_LOOK] = variant
        materials.ensure_a_slot(obj)
        # An object's slot covers its instances.
        obj.material_slots[0].link = "OBJECT" if on_instances else "DATA"
        obj.active_material = material
    set_own_modifier(obj, _MARK, _instancer(obj, blocks.size, block_of(settings)) if on_instances else None)
    materials.release_unused()


def block_of(settings: FormSettings) -> bpy.types.Object | None:
    block = find_object(settings.block) if settings.block and settings.form == "INSTANCES" else None
    if block and (block.type not in DRAWABLE or own_modifier(block, _MARK)):
        raise SettingError(f"'{block.name}' has no faces of its own: choose another Block")
    return block


def _strip(name: str, values: Any, is_colour: bool = True) -> Any:
    return materials.marked(packed_image(name, np.pad(values, ((0, 1), (0, 0)))[None], is_colour=is_colour))


def strip_blocks(obj: bpy.types.Object) -> None:
    set_own_modifier(obj, _MARK, None)


def _look(graph: Graph, palette: Palette, on_instances: bool) -> dict[str, Socket]:
    """Each picture is wired as the glTF exporter expects."""
    place = (
        graph.node("Attribute", attribute_name="palette", attribute_type="INSTANCER").outputs["Vector"]
        if on_instances
        else None
    )

    def strip(name: str, values: Any, is_colour: bool = True) -> Socket:
        return graph(
            "TexImage", place, name=name, image=_strip(name, values, is_colour), interpolation="Closest"
        )

    colours, (emission, metal, roughness) = to_linear(palette.colours[:, :3] / 255), palette.finishes.T
    inputs: dict[str, Any] = {"Base_Color": strip("Palette", colours), "Roughness": 0.8}
    if emission.any():
        inputs |= {
            "Emission_Color": strip("Glow", colours * (emission / emission.max())[:, None]),
            "Emission_Strength": float(emission.max()),
        }
    if metal.any():
        finishes = strip("Metal", np.stack([0 * metal, roughness, metal], 1), False)
        _, inputs["Roughness"], inputs["Metallic"] = graph.node("SeparateColor", finishes).outputs
    return {"Surface": graph("BsdfPrincipled", **inputs)}


def _instancer(obj: bpy.types.Object, size: float, block: Any) -> Any:
    graph = Graph.modifier("Facetry Blocks")
    shape = graph.node("ObjectInfo", block).outputs["Geometry"] if block else graph("MeshCube")
    scale = size / max(np.ptp(block.bound_box, axis=0).max(), 1e-9) if block else size
    shape = graph("SetPosition", shape, Offset=tuple(-np.mean(block.bound_box, axis=0))) if block else shape
    shape = graph("SetMaterial", shape, Material=obj.active_material)
    return graph.end(
        "GroupOutput", graph("InstanceOnPoints", graph("GroupInput"), Instance=shape, Scale=(scale,) * 3)
    )
