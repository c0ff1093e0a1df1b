"""Inspect, Repair, Dual and the Euler operators, beside BMesh and the Dual Mesh node."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bmesh
import bpy
import numpy as np
from harness import Case, Way
from mathutils.bvhtree import BVHTree
from models import apply, command, face_count, load, load_scene, node_tree

from facetry.addon.blender.mesh_read import read_mesh
from facetry.addon.blender.mesh_write import write_mesh
from facetry.addon.blender.selection import select_only
from facetry.core.mesh import Mesh, WingedMesh, dual, repair, subdivide
from facetry.core.mesh.health.filling import fill
from facetry.core.mesh.health.measures import Measures
from facetry.core.mesh.health.openings import Openings

_EDITS = 2000


def _refined(model: str, levels: int) -> bpy.types.Object:
    obj = load(model)
    if levels:
        apply(obj, "SUBSURF", levels=levels, use_limit_surface=False)
    return obj


def _wrecked(segments: int) -> bpy.types.Object:
    """The bunny as loose triangles, a hundredth of them flipped, a thousandth missing and as many doubled."""
    obj, random = load("stanford-bunny.obj"), np.random.default_rng(0)
    fine = subdivide(read_mesh(obj.data), segments)
    triangles = fine.positions[fine.corner_verts].reshape(-1, 3, 3)
    luck = random.random(len(triangles))
    triangles[luck < 0.01] = triangles[luck < 0.01, ::-1]
    triangles = np.concatenate([triangles[luck < 0.999], triangles[(luck > 0.5) & (luck < 0.501)]])
    write_mesh(
        obj.data, Mesh.from_faces(triangles.reshape(-1, 3), np.arange(triangles.size // 3).reshape(-1, 3))
    )
    return obj


def _wavy_hole(sides: int, is_curved: bool) -> Mesh:
    """Part of a ball or a plane, with a five-lobed hole of so many sides. Fine faces line the rim."""
    turns = 2 * np.pi * np.arange(sides) / sides
    rim = 0.6 + 0.2 * np.sin(5 * turns)
    reaches = np.array([*(rim + 6 * ring / sides for ring in range(3)), np.full(sides, 1.2)])
    radii, heights = (np.sin(reaches), np.cos(reaches)) if is_curved else (reaches, 0 * reaches)
    points = np.stack([radii * np.cos(turns), radii * np.sin(turns), heights], axis=2).reshape(-1, 3)
    at = np.arange(len(points)).reshape(-1, sides)
    ahead = np.roll(at, -1, axis=1)
    return Mesh.from_faces(points, np.stack([at[:-1], at[1:], ahead[1:], ahead[:-1]], axis=2).reshape(-1, 4))


def _capping(is_curved: bool) -> Case:
    def run(mesh: Mesh) -> int:
        winged = WingedMesh(mesh)
        openings = Openings.of(winged, winged.shells(), Measures.of(mesh).areas)
        fill(mesh, openings, np.arange(2), openings.cosines > 0)
        return int(openings.caps.face_sizes[0])

    ways = [
        Way(f"{sides:,} sides", partial(_wavy_hole, sides, is_curved), run)
        for sides in (1000, 10_000, 100_000)
    ]
    return Case(f"cap: a concave hole in a {'ball' if is_curved else 'plane'}", ways, "sides")


def _timed(work: Any) -> Any:
    """Work is counted in the faces that go in."""

    def run(subject: Any) -> int:
        faces = subject.count("FACE") if isinstance(subject, Mesh) else len(subject.data.polygons)
        work(subject)
        return faces

    return run


def _ours(prepare: Any, operator: str, function: Any) -> list[Way]:
    return [
        Way("operator", prepare, _timed(lambda _: getattr(bpy.ops.facetry, operator)())),
        Way("core", lambda: read_mesh(prepare().data), _timed(function)),
    ]


def _bmesh_checks(obj: bpy.types.Object) -> None:
    mesh = bmesh.new()
    mesh.from_mesh(obj.data)
    sum(not edge.is_manifold for edge in mesh.edges)
    sum(not vertex.is_manifold for vertex in mesh.verts)
    tree = BVHTree.FromBMesh(mesh)
    tree.overlap(tree)


def _inspecting(prepare: Any, has_uvs: bool = False) -> list[Way]:
    """`prepare` gives the meshes, which are selected. With UVs, a second peer checks those too."""

    def ours(meshes: list[bpy.types.Object]) -> int:
        bpy.ops.facetry.inspect_mesh()
        return face_count(meshes)

    def peer(meshes: list[bpy.types.Object]) -> int:
        return sum(map(_timed(_bmesh_checks), meshes))

    def peer_with_uvs(meshes: list[bpy.types.Object]) -> int:
        """One at a time, as Inspect takes them. Together, each would be compared with all the others."""
        bpy.context.scene.tool_settings.use_uv_select_sync = True
        for obj in (obj for obj in meshes if obj.data.uv_layers):
            select_only(obj)
            bpy.ops.object.mode_set(mode="EDIT")
            bpy.ops.uv.select_overlap()
            bpy.ops.object.mode_set(mode="OBJECT")
        return peer(meshes)

    ways = [Way("operator", prepare, ours), Way("BMesh checks and overlap", prepare, peer, True)]
    return ways + [Way("those and Select Overlap", prepare, peer_with_uvs, True)] * has_uvs


def _bmesh_repair(obj: bpy.types.Object) -> None:
    mesh = bmesh.new()
    mesh.from_mesh(obj.data)
    bmesh.ops.remove_doubles(mesh, verts=mesh.verts, dist=1e-7)
    bmesh.ops.dissolve_degenerate(mesh, edges=mesh.edges, dist=1e-7)
    bmesh.ops.holes_fill(mesh, edges=mesh.edges, sides=8)
    bmesh.ops.recalc_face_normals(mesh, faces=mesh.faces)
    mesh.to_mesh(obj.data)


def _dual_node(obj: bpy.types.Object) -> None:
    apply(obj, "NODES", node_group=node_tree("GeometryNodeDualMesh"))


def _winged(faces: int) -> WingedMesh:
    corner = Mesh.from_faces(np.eye(3), [[0, 1, 2]])
    winged = WingedMesh(subdivide(corner, round(faces**0.5)))
    winged.split_face(0, *winged.vertices_of(0)[:2], via=[(0, 0, 0)])  # The arrays grow once, here.
    return winged


def _edits(winged: WingedMesh) -> int:
    inner = np.linspace(len(winged.edges) // 2, len(winged.edges) - 9, _EDITS // 2).astype(int)
    for edge in inner.tolist():
        end = winged.wings(edge).end
        winged.collapse_edge(winged.split_edge(edge)[0], keep=end)
    return _EDITS


def _saved(prepare: Any) -> tuple[TemporaryDirectory[str], Path, int]:
    folder, faces = TemporaryDirectory(), len(prepare().data.polygons)
    bpy.ops.wm.stl_export(filepath=f"{folder.name}/in.stl")
    return folder, Path(folder.name) / "in.stl", faces


def _commands(prepare: Any) -> list[Way]:
    def run(saved: Any, tool: str) -> int:
        _, path, faces = saved
        command(tool, path, *([] if tool == "inspect" else [path.with_name("out.ply")]))
        return faces

    return [
        Way(f"facetry {tool}", partial(_saved, prepare), partial(run, tool=tool))
        for tool in ("inspect", "repair", "dual")
    ]


def _whole_scene(name: str) -> list[Way]:
    def ours(meshes: list[bpy.types.Object]) -> int:
        faces = face_count(meshes)
        bpy.ops.facetry.repair_mesh()
        return faces

    def peer(meshes: list[bpy.types.Object]) -> int:
        return sum(map(_timed(_bmesh_repair), meshes))

    prepare = partial(load_scene, name)
    return [Way("operator", prepare, ours), Way("BMesh operators", prepare, peer, True)]


_MODELS = {
    "Spot": partial(_refined, "spot_triangulated.obj", 0),
    "bunny": partial(_refined, "stanford-bunny.obj", 0),
    "bunny, subdivided": partial(_refined, "stanford-bunny.obj", 2),
}
CASES = [
    *(
        Case(f"inspect: {name}", _inspecting(lambda make=make: [make()], has_uvs=name == "Spot"))
        for name, make in {**_MODELS, "Nefertiti": partial(load, "nefertiti.obj")}.items()
    ),
    Case("inspect: Flight Helmet", _inspecting(partial(load_scene, "FlightHelmet.gltf"), has_uvs=True)),
    Case("inspect: Littlest Tokyo", _inspecting(partial(load_scene, "LittlestTokyo.glb"), has_uvs=True)),
    *(
        Case(
            f"dual: {name}",
            [*_ours(make, "dual_mesh", dual), Way("Dual Mesh node", make, _timed(_dual_node), True)],
        )
        for name, make in _MODELS.items()
    ),
    *(
        Case(
            f"repair: wrecked bunny, {segments} segments",
            [
                *_ours(partial(_wrecked, segments), "repair_mesh", repair),
                Way("BMesh operators", partial(_wrecked, segments), _timed(_bmesh_repair), True),
            ],
        )
        for segments in (1, 4)
    ),
    *map(_capping, (False, True)),
    Case("repair: Littlest Tokyo", _whole_scene("LittlestTokyo.glb")),
    Case("commands: wrecked bunny as STL", _commands(partial(_wrecked, 4))),
    Case(
        "euler: split and collapse",
        [Way(f"on {faces:,} faces", partial(_winged, faces), _edits) for faces in (1000, 1_000_000)],
        "edits",
    ),
]
