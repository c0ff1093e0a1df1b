"""Baking beside Cycles, and displacement beside simple Subdivision with the Displace modifier."""

from collections.abc import Sequence
from functools import partial
from tempfile import TemporaryDirectory

import bpy
import numpy as np
from harness import Case, Way
from models import apply, command, find, load, load_scene

from facetry.addon.blender.console import silenced
from facetry.addon.blender.mesh_read import read_mesh
from facetry.addon.blender.nodes import Graph
from facetry.core.mesh import Attribute, Mesh
from facetry.core.mesh.triangulation import loop_triangles
from facetry.core.shading import Picture
from facetry.core.textures import DisplaceSettings, bake_solid, displace

spot = partial(load, "spot_triangulated.obj")
_HELMET_PASSES = "NORMAL", "DIFFUSE", "ROUGHNESS", "EMIT", "EMIT"


def _cycles(obj: bpy.types.Object, size: int, **options: object) -> int:
    """One sample a pixel, and five octaves of noise through a ramp."""
    obj.data.materials.clear()
    obj.data.materials.append(material := bpy.data.materials.new("Peer"))
    graph = Graph.material(material)
    graph.end(
        "OutputMaterial",
        graph(
            "Emission",
            graph("ValToRGB", graph("TexNoise", graph.node("TexCoord").outputs["Object"], Detail=4)),
        ),
    )
    graph.tree.nodes.active = graph.node("TexImage", image=(image := bpy.data.images.new("Peer", size, size)))
    bpy.context.scene.render.engine, bpy.context.scene.cycles.samples = "CYCLES", 1
    with silenced():
        bpy.ops.object.bake(**options)
    image.pack()
    return size * size


def _ours(_: object, name: str, size: int, **settings: object) -> int:
    getattr(bpy.ops.facetry, name)(size=size, **settings)
    return size * size


def _pair() -> bpy.types.Object:
    coarse = spot()
    bpy.ops.object.shade_smooth()
    bpy.ops.object.duplicate()
    bpy.ops.facetry.displace(detail="UNIFORM", segments=4, height=0.03)
    coarse.select_set(True)
    bpy.context.view_layer.objects.active = coarse
    return coarse


def _simple_and_detailed(name: str) -> bpy.types.Object:
    """A model's parts, selected, and a copy of them with 5,000 triangles and an atlas, which is active."""
    parts = load_scene(name)
    bpy.ops.object.duplicate()
    if len(parts) > 1:
        bpy.ops.object.join()
    bpy.ops.facetry.simplify(triangles=5000)
    bpy.ops.facetry.bake_maps(size=1024, uvs="FRESH", occlusion=False, curvature=False)
    bpy.ops.facetry.apply_recipe()
    for part in parts:
        part.select_set(True)
    return bpy.context.object


def _cycles_maps(obj: bpy.types.Object, size: int, passes: Sequence[str]) -> int:
    """One sample a pixel, and for occlusion as many rays as ours. It makes no UVs, and no curvature.

    Cycles has no pass for metal or alpha: those are rewired to emission, and so cost what that pass does.
    """
    obj.data.materials[0] = material = bpy.data.materials.new("Peer")
    graph, scene = Graph.material(material), bpy.context.scene
    graph.end("OutputMaterial", graph("BsdfDiffuse"))
    scene.render.engine, scene.world, scene.cycles.use_denoising = (
        "CYCLES",
        bpy.data.worlds.new("Peer"),
        False,
    )
    scene.world.light_settings.distance, gap = max(obj.dimensions) / 5, max(obj.dimensions) / 100
    obj.visible_diffuse = obj.visible_shadow = False
    for kind in passes:
        graph.tree.nodes.active = graph.node(
            "TexImage", image=(image := bpy.data.images.new(kind, size, size))
        )
        scene.cycles.samples, details = (
            32 if kind == "AO" else 1,
            {"pass_filter": {"COLOR"}} if kind == "DIFFUSE" else {},
        )
        with silenced():
            bpy.ops.object.bake(
                type=kind,
                use_selected_to_active=True,
                cage_extrusion=gap,
                max_ray_distance=2 * gap,
                **details,
            )
        image.pack()
    return size * size


def _maps(name: str, size: int, passes: Sequence[str]) -> Case:
    prepare, has_occlusion = partial(_simple_and_detailed, name), "AO" in passes
    ways = [
        Way(
            "operator",
            prepare,
            partial(_ours, name="bake_maps", size=size, uvs="FRESH", occlusion=has_occlusion),
        ),
        Way("Cycles", prepare, partial(_cycles_maps, size=size, passes=passes), is_peer=True),
    ]
    return Case(f"textures: maps of {name} at {size}{', no occlusion' * (not has_occlusion)}", ways, "pixels")


def _solid(size: int) -> Case:
    ways = [
        Way("operator", spot, partial(_ours, name="bake_texture", size=size, pattern="CLOUDS")),
        Way(
            "core",
            lambda: read_mesh(spot().data),
            lambda mesh: bake_solid(mesh, mesh.attributes["UVMap"].values, size=size).size // 3,
        ),
        Way("Cycles", spot, partial(_cycles, size=size, type="EMIT"), is_peer=True),
    ]
    return Case(f"textures: solid at {size}", ways, "pixels")


def _displace(obj: bpy.types.Object, segments: int) -> int:
    bpy.ops.facetry.displace(detail="UNIFORM", segments=segments)
    return len(obj.data.polygons)


def _modifiers(obj: bpy.types.Object, levels: int) -> int:
    cuts = obj.modifiers.new("Cuts", "SUBSURF")
    cuts.subdivision_type, cuts.levels, cuts.use_limit_surface = "SIMPLE", levels, False
    return apply(obj, "DISPLACE", texture=bpy.data.textures.new("Peer", "CLOUDS"))


def _displacing(segments: int, levels: int) -> Case:
    ways = [
        Way("operator", spot, partial(_displace, segments=segments)),
        Way(
            "core",
            lambda: read_mesh(spot().data),
            lambda mesh: displace(mesh, DisplaceSettings(detail="UNIFORM", segments=segments)).count("FACE"),
        ),
        Way("modifiers", spot, partial(_modifiers, levels=levels), is_peer=True),
    ]
    return Case(f"textures: displacing by {segments} segments", ways)


def savings() -> None:
    """Triangles for the same greatest error, on a square with three round bumps."""
    y, x = (np.mgrid[:1024, :1024] + 0.5) / 1024
    bumps = Picture(
        sum(
            np.exp(-((x - a) ** 2 + (y - b) ** 2) / r**2)
            for a, b, r in ((0.3, 0.3, 0.08), (0.7, 0.6, 0.04), (0.4, 0.8, 0.02))
        )[..., None]
    )
    square = Mesh.from_faces([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], [range(4)])
    square = square.with_attributes({"uv": Attribute("CORNER", "FLOAT2", square.positions[:, :2])})

    def measured(**settings: object) -> tuple[int, float]:
        mesh = displace(square, DisplaceSettings(height=0.1, midlevel=0, **settings), bumps, "uv")
        middles = mesh.positions[mesh.corner_verts[loop_triangles(mesh)]].mean(axis=1)
        return len(middles), float(np.abs(middles[:, 2] - 0.1 * bumps.at(middles[:, :2])[:, 0]).max())

    count, error = measured(tolerance=0.001)
    even = next(
        found for n in range(20, 999, 4) if (found := measured(detail="UNIFORM", segments=n))[1] <= error
    )
    print(
        f"For an error of {error:.4f}: {count:,} triangles by tolerance, and {even[0]:,} evenly", flush=True
    )


def _command(_: None) -> int:
    with TemporaryDirectory() as folder:
        command("bake_texture", find("spot_triangulated.obj"), f"{folder}/a.glb", "--size", 2048)
    return 2048**2


CASES = [
    *map(_solid, (512, 2048)),
    Case(
        "textures: normal map at 2048",
        [
            Way("operator", _pair, partial(_ours, name="bake_normal_map", size=2048)),
            Way(
                "Cycles",
                _pair,
                partial(_cycles, size=2048, type="NORMAL", use_selected_to_active=True, cage_extrusion=0.03),
                is_peer=True,
            ),
        ],
        "pixels",
    ),
    _maps("FlightHelmet.gltf", 1024, [*_HELMET_PASSES, "AO"]),
    _maps("FlightHelmet.gltf", 1024, _HELMET_PASSES),
    _maps("nefertiti.obj", 2048, ["NORMAL", "AO"]),
    _displacing(4, 2),
    _displacing(14, 4),
    Case("textures: command line", [Way("solid at 2048, to glTF", lambda: None, _command)], "pixels"),
]
