"""A lightmap beside Cycles' bake on the same UVs, with each one's error against a converged bake."""

import time
from functools import partial

import bpy
import numpy as np
from harness import Case, Way
from models import load_scene

from facetry.addon.blender.attributes import read_attribute
from facetry.addon.blender.console import silenced
from facetry.addon.blender.lightmaps import lightmap_of
from facetry.addon.blender.material_read import read_picture
from facetry.addon.blender.mesh_read import read_mesh
from facetry.core.shading import Picture
from facetry.core.shading.memo import MEMO

SIZE, SAMPLES, PROBES = 512, 64, 300_000


def _room() -> None:
    """Matt, with no channel under a tenth: Cycles divides its bake by the colour, so black is all noise."""
    load_scene("sampleroom.gltf")
    for material in bpy.data.materials:
        inputs = material.node_tree.nodes["Principled BSDF"].inputs
        inputs["Base Color"].default_value = np.maximum(inputs["Base Color"].default_value, 0.1)
        inputs["Specular IOR Level"].default_value = 0
    lamp = bpy.data.objects.new("Bulb", bpy.data.lights.new("Bulb", "POINT"))
    lamp.location, lamp.data.energy, lamp.data.shadow_soft_size = bpy.data.objects["Light"].location, 500, 0.1
    bpy.context.collection.objects.link(lamp)
    bpy.context.view_layer.update()
    MEMO.clear()


def _ours(_: None = None) -> int:
    bpy.ops.facetry.bake_lighting(target="IMAGE", size=SIZE)
    return SIZE**2


def _for_cycles() -> bpy.types.Image:
    """Join the baked room, since Cycles loads the scene again for each object, and give it an image."""
    bpy.ops.facetry.apply_recipe()
    bpy.ops.object.join()
    layers = bpy.context.object.data.uv_layers
    layers.active, image = layers["Lightmap"], bpy.data.images.new("Cycles", SIZE, SIZE, float_buffer=True)
    for nodes in (material.node_tree.nodes for material in bpy.data.materials):
        nodes.active = nodes.new("ShaderNodeTexImage")
        nodes.active.image = image
    return image


def _unwrapped_room() -> None:
    _room()
    _ours()
    _for_cycles()


def _cycles(_: None = None, samples: int = SAMPLES, seed: int = 0) -> int:
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.samples, scene.cycles.seed = "CYCLES", samples, seed
    with silenced():
        bpy.ops.object.bake(
            type="DIFFUSE", pass_filter={"DIRECT", "INDIRECT"}, margin=4, margin_type="EXTEND"
        )
    return SIZE**2


def _probes() -> np.ndarray:
    """(PROBES, 2) the lightmap's UVs at points that are even over the room's triangles."""
    data, random = bpy.context.object.data, np.random.default_rng(0)
    mesh, uvs = read_mesh(data), read_attribute(data, "Lightmap").values.reshape(-1, 3, 2)
    a, b, c = mesh.positions[mesh.corner_verts.reshape(-1, 3).T].astype(float)
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1)
    chosen = random.choice(len(areas), PROBES, p=areas / areas.sum())
    return np.einsum("nc,ncd->nd", random.dirichlet((1, 1, 1), PROBES), uvs[chosen])


def errors() -> None:
    """The root mean square against a converged bake, as a filter reads each lightmap.

    The noise of two bakes with different seeds is independent, so it drops out of the mean product of a
    lightmap's differences from both.
    """

    def timed(bake: partial[int], image: bpy.types.Image | None = None) -> tuple[Picture, float]:
        start = time.process_time()
        bake()
        return read_picture(image or lightmap_of(bpy.context.object)), time.process_time() - start

    _room()
    bakes = [timed(partial(_ours))]
    image = _for_cycles()
    bakes += [timed(partial(_cycles, seed=seed), image) for seed in (1, 2)]
    uvs = _probes()
    ours, first, second = (picture.at(uvs)[:, :3].clip(0, 1) for picture, _ in bakes)
    for name, square, (_, seconds) in (
        ("Facetry", (ours - first) * (ours - second), bakes[0]),
        (f"Cycles at {SAMPLES} samples", (first - second) ** 2 / 2, bakes[1]),
    ):
        print(f"lightmap: {name} {np.sqrt(square.mean()):.4f} in {seconds:.1f} s of CPU", flush=True)


CASES = [
    Case(
        "lightmap: sampleroom at 512",
        [
            Way("operator", _room, _ours),
            Way(f"Cycles, {SAMPLES} samples", _unwrapped_room, _cycles, is_peer=True),
        ],
        "texels",
    )
]
