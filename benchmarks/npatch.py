"""N-Patch beside an applied Subdivision Surface."""

import subprocess
import sys
from functools import partial
from tempfile import TemporaryDirectory

import bpy
from harness import Case, Way
from models import apply, face_count, find, load, load_scene

from facetry.addon.blender.mesh_read import read_mesh
from facetry.core.surfaces import NPatchSettings, npatch

_PEER_SCRIPT = """
import bpy, os, sys
bpy.ops.wm.read_homefile(use_empty=True)
bpy.ops.wm.obj_import(filepath=sys.argv[1])
modifier = bpy.context.object.modifiers.new("Peer", "SUBSURF")
modifier.levels, modifier.use_limit_surface = 4, sys.argv[3] == "True"
bpy.ops.wm.ply_export(filepath=sys.argv[2], export_normals=True)
os._exit(0)
"""


def _operator(obj: bpy.types.Object, **settings: object) -> int:
    bpy.ops.facetry.npatch(**settings)
    return len(obj.data.polygons)


def _ours(model: str, **settings: object) -> list[Way]:
    return [
        Way(
            "operator",
            partial(load, model),
            partial(_operator, **settings),
            result_bytes=lambda obj: (
                npatch(read_mesh(obj.facetry.original), NPatchSettings(**settings)).nbytes
            ),
        ),
        Way(
            "core",
            lambda: read_mesh(load(model).data),
            lambda mesh: npatch(mesh, NPatchSettings(**settings)).count("FACE"),
        ),
    ]


def _subsurf(model: str, levels: int) -> list[Way]:
    return [
        Way(
            f"Subsurf {levels}, limit {'on' if limit else 'off'}",
            partial(load, model),
            partial(apply, kind="SUBSURF", levels=levels, use_limit_surface=limit),
            is_peer=True,
        )
        for limit in (False, True)
    ]


def _slider(name: str, start: float, stop: float) -> Way:
    def prepare() -> bpy.types.Object:
        obj = load("KayKit_Knight.glb")
        _operator(obj, **{"segments": 4, name: start})
        return obj

    def run(obj: bpy.types.Object) -> int:
        setattr(obj.facetry.steps[0].npatch, name, stop)
        return len(obj.data.polygons)

    return Way(f"{name.title()} slider", prepare, run)


def _process(*arguments: str, last: str) -> int:
    with TemporaryDirectory() as folder:
        files = [find("spot_triangulated.obj"), f"{folder}/out.ply"]
        subprocess.run(
            [sys.executable, *arguments, *files, last], check=True, capture_output=True, cwd=folder
        )
        with open(files[1], "rb") as written:  # noqa: PTH123
            return int(next(line for line in written if line.startswith(b"element face")).split()[-1])


def _whole_scene(name: str, **settings: object) -> list[Way]:
    def ours(meshes: list[bpy.types.Object]) -> int:
        bpy.ops.facetry.npatch(**settings)
        return face_count(meshes)

    def peer(meshes: list[bpy.types.Object]) -> int:
        return sum(apply(obj, "SUBSURF", levels=2, use_limit_surface=False) for obj in meshes)

    prepare = partial(load_scene, name)
    return [Way("operator", prepare, ours), Way("Subsurf 2, limit off", prepare, peer, is_peer=True)]


SPOT, BUNNY, KNIGHT = "spot_triangulated.obj", "stanford-bunny.obj", "KayKit_Knight.glb"
CASES = [
    Case("npatch: Fox, 4 segments", _ours("Fox.glb", segments=4) + _subsurf("Fox.glb", 2)),
    Case("npatch: Spot, 14 segments", _ours(SPOT, segments=14) + _subsurf(SPOT, 4)),
    Case("npatch: Spot, 42 segments", _ours(SPOT, segments=42)),
    Case("npatch: bunny, 4 segments", _ours(BUNNY, segments=4) + _subsurf(BUNNY, 2)),
    Case("npatch: bunny, 12 segments", _ours(BUNNY, segments=12)),
    Case(
        "npatch: bunny, by tolerance",
        _ours(BUNNY, detail="TOLERANCE", tolerance=1e-5) + _subsurf(BUNNY, 2)[:1],
    ),
    Case("npatch: fandisk, 4 segments", _ours("fandisk.obj", segments=4) + _subsurf("fandisk.obj", 2)),
    Case(
        "npatch: rigged knight, 4 segments",
        [
            *_ours(KNIGHT, segments=4),
            _slider("strength", 1, 0.8),
            _slider("segments", 3, 4),
            *_subsurf(KNIGHT, 2),
        ],
    ),
    Case("npatch: Littlest Tokyo, 4 segments", _whole_scene("LittlestTokyo.glb", segments=4)),
    Case("npatch: Littlest Tokyo, automatic", _whole_scene("LittlestTokyo.glb")),
    Case("npatch: whole knight, 20,000 triangles", _whole_scene(KNIGHT, triangles=20_000)[:1]),
    Case("npatch: rigged knight, 49 segments", _ours(KNIGHT, segments=49)),
    Case(
        "npatch: Spot, OBJ to PLY",
        [
            Way(
                "command line",
                lambda: None,
                lambda _: _process("-m", "facetry", "npatch", last="--segments=14"),
            ),
            *(
                Way(
                    f"Subsurf script, limit {word}",
                    lambda: None,
                    lambda _, on=on: _process("-c", _PEER_SCRIPT, last=on),
                    True,
                )
                for word, on in (("off", "False"), ("on", "True"))
            ),
        ],
    ),
]
