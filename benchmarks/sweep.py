"""The tools that have no cases elsewhere: at one size, at nine times that, and as a command."""

from collections.abc import Callable
from functools import partial
from math import isqrt
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import numpy as np
from harness import Case, Way
from models import apply, command, load

from facetry.addon.blender.default_scene import add_camera, add_lights
from facetry.addon.blender.mesh_read import read_mesh
from facetry.addon.blender.mesh_write import write_mesh
from facetry.addon.cli.formats import new_file, silenced
from facetry.core.mesh import Mesh, average_normals, subdivide
from facetry.core.textures import ProjectionSettings, project

facetry = bpy.ops.facetry
_FOLDER = TemporaryDirectory()


def _spot(times: int) -> None:
    obj = load("spot_triangulated.obj")
    write_mesh(obj.data, subdivide(read_mesh(obj.data), 2 * isqrt(times)))
    add_camera(is_orthographic=False)
    add_lights()


def _grid(cells: int, times: int) -> None:
    new_file()
    side = cells * isqrt(times)
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=side, y_subdivisions=side)
    for vertex in bpy.context.object.data.vertices:
        vertex.co.z = 0.2 * np.sin(3 * vertex.co.x) * np.cos(2 * vertex.co.y)


def _spiral(times: int) -> None:
    new_file()
    bpy.ops.object.add(type="MESH")
    steps = np.arange(200 * times)
    points = np.stack([2 + np.sin(steps), 0 * steps, steps / len(steps)], axis=1)
    write_mesh(
        bpy.context.object.data, Mesh.from_faces(points, [], np.stack([steps[:-1], steps[1:]], axis=1))
    )


def _then(prepare: Callable[[int], None], name: str, **settings: object) -> Callable[[int], None]:
    def both(times: int) -> None:
        prepare(times)
        getattr(facetry, name)(**settings)

    return both


def _coat(times: int) -> None:
    _spot(1)
    facetry.grow_strands(count=20_000 * times)


def _voxels(times: int) -> None:
    _spot(1)
    facetry.voxelize(resolution=64 * isqrt(times))


_cage, _hills = partial(_grid, 30), partial(_grid, 100)
_TOOLS: dict[str, tuple[Callable[[int], None], str]] = {
    "simplify": (_spot, ""),
    "make_lods": (_spot, ""),
    "split_patches": (_cage, ""),
    "extend_patches": (_cage, ""),
    "make_smooth": (_cage, ""),
    "export_patches": (_cage, "a.bpt"),
    "curve_from_edges": (_spiral, ""),
    "smooth_joins": (_then(_spiral, "curve_from_edges"), ""),
    "revolve_curve": (_then(_spiral, "curve_from_edges"), ""),
    "erode_terrain": (_hills, ""),
    "export_heightmap": (_hills, "a.raw"),
    "convert_to_mesh": (_coat, ""),
    "export_passes": (_spot, "a.png"),
    "average_normals": (_spot, ""),
    "export_vox": (_voxels, "a.vox"),
    "project_texture": (_spot, ""),
    "make_backdrop": (_spot, ""),
    "apply_recipe": (_then(_spot, "npatch", segments=2), ""),
    "restore_original": (_then(_spot, "npatch", segments=2), ""),
}
"""What each starts from, and the file that it writes."""


def _operator(_: None, name: str, file: str) -> int:
    getattr(facetry, name)(**{"filepath": f"{_FOLDER.name}/{file}"} if file else {})
    return 1


def _saved(prepare: Callable[[int], None]) -> tuple[Path, str]:
    prepare(1)
    with silenced():
        bpy.ops.wm.save_as_mainfile(filepath=str(path := Path(_FOLDER.name, "in.blend")))
    return path, bpy.context.object.name


def _command(given: tuple[Path, str], name: str, file: str) -> int:
    command(name, given[0], given[0].with_name(file or "out.blend"), "--object", given[1], "--overwrite")
    return 1


def _cube_project(_: None) -> int:
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.uv.cube_project()
    return len(bpy.ops.object.mode_set(mode="OBJECT"))


def _large_spot() -> Mesh:
    _spot(9)
    return read_mesh(bpy.context.object.data)


_OTHER_WAYS = {
    "average_normals": [
        Way("core, nine times", _large_spot, lambda mesh: bool(average_normals(mesh))),
        Way(
            "Weighted Normal, nine times",
            partial(_spot, 9),
            lambda _: bool(apply(bpy.context.object, "WEIGHTED_NORMAL")),
        ),
    ],
    "project_texture": [
        Way("core, nine times", _large_spot, lambda mesh: project(mesh, ProjectionSettings()).ndim - 1),
        Way("Cube Projection, nine times", partial(_spot, 9), _cube_project),
    ],
}
CASES = [
    Case(
        f"sweep: {name}",
        [
            Way("operator", partial(prepare, 1), partial(_operator, name=name, file=file)),
            Way("operator, nine times", partial(prepare, 9), partial(_operator, name=name, file=file)),
            Way("command line", partial(_saved, prepare), partial(_command, name=name, file=file)),
            *_OTHER_WAYS.get(name, ()),
        ],
        "call",
    )
    for name, (prepare, file) in _TOOLS.items()
]
