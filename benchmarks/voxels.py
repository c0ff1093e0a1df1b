"""Voxelising beside the Remesh modifier in Blocks mode, which gives no colours."""

from functools import partial
from tempfile import TemporaryDirectory

import bpy
import numpy as np
from harness import Case, Way
from models import apply, command, find, load

from facetry.addon.blender.attributes import read_array, write_attribute
from facetry.addon.blender.evaluated import read_shown
from facetry.addon.cli.formats import new_file
from facetry.core.mesh import Attribute
from facetry.core.scene import Scenery
from facetry.core.voxels import VoxelSettings, greedy_mesh, voxelize

bunny = partial(load, "stanford-bunny.obj")


def _coloured() -> None:
    data = bunny().data
    waves = np.sin(60 * read_array(data, "position", "FLOAT_VECTOR")) / 2 + 0.5
    write_attribute(
        data, "Colour", Attribute("POINT", "FLOAT_COLOR", np.pad(waves, ((0, 0), (0, 1)), constant_values=1))
    )
    data.color_attributes.default_color_name = "Colour"


def _operator(_: object, **settings: object) -> int:
    bpy.ops.facetry.voxelize(**settings)
    return 1


def _core(models: object, cells: int) -> int:
    return bool(greedy_mesh(voxelize(Scenery(models), VoxelSettings(resolution=cells))[0]))


def _remesh(obj: bpy.types.Object, cells: int) -> int:
    return bool(
        apply(
            obj,
            "REMESH",
            mode="BLOCKS",
            octree_depth=cells.bit_length() - 1,
            scale=0.99,
            use_remove_disconnected=False,
        )
    )


def _case(cells: int) -> Case:
    ways = [
        Way("operator", bunny, partial(_operator, resolution=cells)),
        Way("operator, coloured", _coloured, partial(_operator, resolution=cells)),
        Way("core", lambda: read_shown([bunny()]).models, partial(_core, cells=cells)),
        Way("Remesh", bunny, partial(_remesh, cells=cells), is_peer=True),
    ]
    return Case(f"voxels: {cells} cells", ways, "bunny")


def _command(_: None) -> int:
    with TemporaryDirectory() as folder:
        command("voxelize", find("CesiumMilkTruck.glb"), f"{folder}/a.vox", "--resolution", 256)
    return 1


CASES = [
    *map(_case, (64, 256, 512)),
    Case(
        "voxels: other jobs",
        [
            Way("surface at 1024", bunny, partial(_operator, resolution=1024, mode="SURFACE")),
            Way("watertight at 256", bunny, partial(_operator, resolution=256, form="WATERTIGHT")),
            Way(
                "import the bus",
                new_file,
                lambda _: len(bpy.ops.facetry.import_vox(filepath=str(find("veh_bus.vox")))),
            ),
            Way("command line, the truck at 256 to .vox", lambda: None, _command),
        ],
        "model",
    ),
]
