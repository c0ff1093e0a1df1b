"""The unlit preview of each kind of bake is valid glTF, and looks the same when it is imported again."""

import bpy
import numpy as np
import pytest

from facetry.addon import cli
from facetry.addon.blender.lightmaps import lightmap_of
from facetry.addon.blender.material_read import occlusion_input, upstream
from support import corpus, gltf, lit_floors, pictures, scenes
from support.data import public_file

SIZE = 128
MODELS = pytest.mark.parametrize("name", ["oaktree.gltf", "Horse.glb", "Duck.glb"])


def baked(name, **settings):
    meshes = corpus.opened(public_file(name))
    sun = scenes.lamp(energy=2)
    lit_floors.set_world(lambda graph: graph("Background", (0.3, 0.4, 0.6, 1)))
    scenes.select(*meshes)
    bpy.ops.facetry.bake_lighting(samples=8, size=512, **settings)
    bpy.data.objects.remove(sun)
    return meshes


def photograph():
    pictures.aim_camera(size=SIZE)
    bpy.context.scene.cycles.transparent_max_bounces = 64
    return pictures.photograph()


def own_colours(name):
    corpus.opened(public_file(name))
    pictures.aim_camera(size=SIZE)
    return pictures.colours()


def hue(picture):
    return picture[..., :3].sum(axis=(0, 1)) / picture[..., :3].sum()


def exported(path):
    bpy.ops.export_scene.gltf(filepath=str(path))
    assert gltf.errors_in(path) == []
    return corpus.opened(path)


@MODELS
@pytest.mark.parametrize("target, term", [("VERTEX", "LIGHT"), ("VERTEX", "OCCLUSION"), ("IMAGE", "LIGHT")])
def test_what_is_exported_looks_like_the_preview(name, target, term, show, tmp_path):
    own = own_colours(name)
    baked(name, target=target, term=term)
    bpy.ops.facetry.preview_lighting()
    preview = photograph()
    exported(tmp_path / "a.glb")
    show(own, preview, again := photograph(), caption="colours, preview, imported")
    blocks = (each.reshape(SIZE // 4, 4, -1, 4, 4).mean(axis=(1, 3)) for each in (preview, again))
    assert pictures.changed_share(*blocks) < 0.02
    assert preview[..., 3].mean() == pytest.approx(own[..., 3].mean(), rel=0.02)
    if term == "OCCLUSION":  # It darkens the model's own colours, and keeps their hue.
        np.testing.assert_allclose(hue(preview), hue(own), atol=0.02)


@pytest.mark.parametrize("target", ["vertex", "image"])
def test_the_command_keeps_a_horse_s_vertex_colours_under_occlusion(target, tmp_path):
    own, path = own_colours("Horse.glb"), tmp_path / "a.glb"
    assert (
        cli.run(["light", str(public_file("Horse.glb")), str(path), "--term=occlusion", f"--target={target}"])
        == 0
    )
    assert gltf.errors_in(path) == []
    corpus.opened(path)
    pictures.aim_camera(size=SIZE)
    np.testing.assert_allclose(hue(again := pictures.colours()), hue(own), atol=0.02)
    assert (again[..., :3].sum() < 0.98 * own[..., :3].sum()) == (target == "vertex")


@MODELS
def test_occlusion_arrives_as_the_occlusion_texture(name, tmp_path):
    meshes = baked(name, target="IMAGE", term="OCCLUSION")
    occlusion = np.array(lightmap_of(meshes[0]).pixels[:])[::4]
    for obj in exported(tmp_path / "a.glb"):
        nodes = {node.type: node for node in upstream(occlusion_input(obj.active_material))}
        assert nodes["UVMAP"].uv_map == obj.data.uv_layers[1].name
        np.testing.assert_allclose(np.array(nodes["TEX_IMAGE"].image.pixels[:])[::4], occlusion, atol=0.005)
