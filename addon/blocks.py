"""Voxels as an object: its mesh, its palette material, and the cells that it keeps for export."""

import io
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..core.colours import to_linear
from ..core.hashing import fingerprint
from ..core.jobs import Job
from ..core.limits import check_size
from ..core.mesh import Attribute, Mesh
from ..core.settings import Settings, setting
from ..core.voxels import Palette, Voxels
from ..core.voxels.meshing import mesh_job, palette_uvs
from . import materials
from .images import packed_image
from .nodes import Graph, Socket, set_own_modifier
from .writer import write_mesh

_CELLS = "facetry_voxels"
_MARK = "facetry_blocks"
_POINT_BYTES = 200
_FIELDS = "shape", "starts", "lengths", "colours", "corner"


@dataclass(frozen=True, kw_only=True)
class FormSettings(Settings):
    form: str = setting(
        "GREEDY",
        "What to make of the cells",
        choices={
            "GREEDY": "As few quads as is quick, for games",
            "WATERTIGHT": "One closed skin with no T-junctions, for printing and modifiers",
            "INSTANCES": "A point for each, which instances a block",
        },
    )
    block: str = setting(
        "",
        "The object to place in each cell, if not a cube",
        refers_to="OBJECT",
        when={"form": ("INSTANCES",)},
    )


@dataclass(frozen=True, eq=False)
class Blocks:
    voxels: Voxels
    mesh: Mesh
    size: float


def blocks_job(voxels: Voxels, size: float, settings: FormSettings, limit: float) -> Job[Blocks]:
    if settings.form == "INSTANCES":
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
    data[_CELLS] = file.getvalue()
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
    before = obj.active_material if materials.is_default(obj.active_material) else None
    colour = to_linear(palette.colours[np.bincount(blocks.voxels.colours).argmax()] / 255)
    material = materials.default_material(
        "Voxels",
        lambda graph: _look(graph, palette, on_instances),
        colour,
        fingerprint(palette, on_instances),
    )
    if not obj.material_slots:
        obj.data.materials.append(material)
    elif before or not obj.active_material:
        obj.active_material = material
    set_own_modifier(
        obj,
        _MARK,
        _instancer(obj, blocks.size, bpy.data.objects.get(settings.block)) if on_instances else None,
    )
    materials.release_unused()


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
        pixels = np.ones((1, 256, 4), np.float32)
        pixels[0, :-1, :3] = values
        return graph(
            "TexImage",
            place,
            image=materials.marked(packed_image(name, pixels, is_colour=is_colour)),
            interpolation="Closest",
        )

    colours, (emission, metal, roughness) = to_linear(palette.colours[:, :3] / 255), palette.finishes.T
    inputs: dict[str, Any] = {"Base_Color": strip("Palette", colours), "Roughness": 0.8}
    if emission.any():
        inputs |= {
            "Emission_Color": strip("Glow", colours * (emission / emission.max())[:, None]),
            "Emission_Strength": float(emission.max()),
        }
    if metal.any():
        _, inputs["Roughness"], inputs["Metallic"] = graph.node(
            "SeparateColor", strip("Metal", np.stack([0 * metal, roughness, metal], 1), False)
        ).outputs
    return {"Surface": graph("BsdfPrincipled", **inputs)}


def _instancer(obj: bpy.types.Object, size: float, block: Any) -> Any:
    graph = Graph.modifier("Facetry Blocks")
    shape = graph.node("ObjectInfo", block).outputs["Geometry"] if block else graph("MeshCube")
    scale = size / max(np.ptp(block.bound_box, axis=0).max(), 1e-9) if block else size
    shape = graph("SetMaterial", shape, Material=obj.active_material)
    return graph.end(
        "GroupOutput", graph("InstanceOnPoints", graph("GroupInput"), Instance=shape, Scale=(scale,) * 3)
    )
