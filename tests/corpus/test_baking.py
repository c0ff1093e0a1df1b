"""A simplified and baked model has one material, and Cycles sees in it what it saw in the source."""

import bpy
import numpy as np
import pytest

from facetry.addon.blender.console import silenced
from facetry.addon.blender.material_maps import images_in
from facetry.addon.blender.material_read import read_picture
from support import corpus, gltf, materials, pictures, scenes
from support.data import public_file

_PASSES = {
    "DIFFUSE": ("Base Colour", [0, 1, 2]),
    "ROUGHNESS": ("Roughness", [0, 0, 0]),
    "AO": ("Occlusion", [0, 0, 0]),
    "NORMAL": ("Normal", [0, 1, 2]),
}
"""For each of Cycles' passes, our image and its channels."""


def looks():
    """Pixels are averaged in fours, or fine leaves would be compared by four samples each."""
    found = pictures.colours(4, glass=1.0), pictures.normals()
    return [each.reshape(len(each) // 2, 2, -1, 2, 4).mean(axis=(1, 3)) for each in found]


def difference(first, second):
    """The mean, over the pixels that both cover."""
    inside = first[..., 3] * second[..., 3] > 0.99
    return (
        float(np.abs(pictures.over_grey(first) - pictures.over_grey(second))[inside].mean())
        if inside.any()
        else 0.0
    )


def texel_density(obj):
    data = obj.data
    uvs = scenes.column(data.uv_layers.active.data, "uv", 2)[
        scenes.column(data.loop_triangles, "loops", 3, np.int32)
    ]
    points = (scenes.positions(data) * obj.matrix_world.to_scale())[
        scenes.column(data.loop_triangles, "vertices", 3, np.int32)
    ]
    area = np.linalg.norm(np.cross(points[:, 1] - points[:, 0], points[:, 2] - points[:, 0]), axis=1).sum()
    return np.sqrt(np.abs(np.linalg.det(uvs[:, 1:] - uvs[:, :1])).sum() / area)


def opened(path):
    """Only a material can show its normals, so each mesh has one."""
    meshes = corpus.opened(path)
    for obj in (obj for obj in meshes if not obj.active_material):
        obj.data.materials.append(materials.made(lambda graph: graph("BsdfPrincipled")))
    pictures.aim_camera(size=96 if path.name in corpus.QUICK else 256)
    scenes.select(*meshes)
    return meshes


@corpus.every_model
def test_bake_maps_after_simplify(path, show, tmp_path):
    meshes = opened(path)
    source = looks()
    triangles = sum(len(obj.data.loop_triangles) for obj in meshes)
    bpy.ops.facetry.simplify(triangles=max(triangles // 4, 2000))
    bare = looks()
    bpy.ops.facetry.bake_maps(size=128 if path.name in corpus.QUICK else 2048 if triangles > 5000 else 512)
    baked = looks()
    errors = [
        [difference(one, other) for one, other in zip(source, each, strict=True)] for each in (bare, baked)
    ]
    show(source[0], baked[0], source[1], baked[1], caption=f"{np.round(errors, 4).tolist()}")
    assert len({slot.material for obj in meshes for slot in obj.material_slots}) == 1
    assert (np.array(errors[1]) < np.array(errors[0]) + 0.01).all()
    densities = [texel_density(obj) for obj in meshes if obj.data.polygons and obj.data.users == 1]
    assert max(densities) < 1.2 * min(densities)
    with silenced():
        bpy.ops.export_scene.gltf(filepath=str(tmp_path / "baked.glb"), export_animations=False)
    assert gltf.errors_in(tmp_path / "baked.glb") == []


@pytest.mark.parametrize("tool", ["bake_maps", "bake_normal_map"])
def test_six_parts_go_onto_one_decimated_mesh(tool, show):
    parts = opened(public_file("FlightHelmet.gltf"))
    source = looks()
    bpy.ops.object.duplicate()
    bpy.ops.object.join()
    low = bpy.context.object
    low.modifiers.new("Weld", "WELD").merge_threshold, low.modifiers.new("Decimate", "DECIMATE").ratio = (
        1e-5,
        0.1,
    )
    bpy.ops.object.convert(target="MESH")
    low.data.materials.clear()
    low.data.materials.append(materials.made(lambda graph: graph("BsdfPrincipled")))
    for part in parts:
        part.hide_render = True
    bare = looks()[1]
    scenes.select(low, *parts)
    getattr(bpy.ops.facetry, tool)()
    baked = looks()
    show(source[0], baked[0], source[1], baked[1])
    assert not any(part.facetry.steps for part in parts)
    assert difference(source[1], baked[1]) < 0.6 * difference(source[1], bare)
    assert tool == "bake_normal_map" or difference(source[0], baked[0]) < 0.03


@pytest.mark.parametrize("name", ["KayKit_Knight.glb", "FlightHelmet.gltf"])
def test_the_parts_of_a_model_each_keep_their_own_look(name, show):
    meshes = opened(public_file(name))
    source = looks()
    bpy.ops.facetry.bake_maps()
    baked = looks()
    show(source[0], baked[0], source[1], baked[1])
    assert len({slot.material for obj in meshes for slot in obj.material_slots}) == 1
    assert max(map(difference, source, baked)) < 0.01


@pytest.mark.parametrize(
    ("name", "passes"),
    [("FlightHelmet.gltf", ["NORMAL", "DIFFUSE", "ROUGHNESS"]), ("stanford-bunny.obj", ["NORMAL", "AO"])],
    ids=["FlightHelmet.gltf", "stanford-bunny.obj"],
)
def test_the_maps_are_those_of_cycles_selected_to_active(name, passes, show):
    parts, scene, size = opened(public_file(name)), bpy.context.scene, 512
    bpy.ops.object.duplicate()
    if len(parts) > 1:
        bpy.ops.object.join()
    low = bpy.context.object
    bpy.ops.facetry.simplify(ratio=0.15)
    scenes.select(low, *parts)
    bpy.ops.facetry.bake_maps(size=size)
    ours = {key: read_picture(image).pixels for key, image in images_in(low.active_material).items()}
    for material in {slot.material for part in parts for slot in part.material_slots}:
        metallic = material.node_tree.nodes["Principled BSDF"].inputs["Metallic"]
        for link in metallic.links:  # Or it would dim the colour pass.
            material.node_tree.links.remove(link)
        metallic.default_value = 0
    low.active_material = materials.made(lambda graph: graph("BsdfDiffuse"))
    low.visible_diffuse = low.visible_shadow = False
    scene.render.engine, scene.world, width = "CYCLES", bpy.data.worlds.new("Judge"), max(low.dimensions)
    scene.world.light_settings.distance = width / 5
    errors, tiles = {}, []
    for kind in passes:
        judge = bpy.data.images.new(kind, size, size, alpha=True, is_data=kind != "DIFFUSE")
        judge.generated_color, nodes = (0, 0, 0, 0), low.active_material.node_tree.nodes
        nodes.active = nodes.new("ShaderNodeTexImage")
        nodes.active.image, nodes.active.select, scene.cycles.samples = judge, True, 16 if kind == "AO" else 4
        rays = {"cage_extrusion": width / 300, "max_ray_distance": width / 100, "pass_filter": {"COLOR"}}
        with silenced():
            bpy.ops.object.bake(type=kind, use_selected_to_active=True, margin=0, use_clear=False, **rays)
        image, channels = _PASSES[kind]
        theirs, mine = read_picture(judge).pixels, ours[image][..., channels]
        if kind == "NORMAL":  # Where parts are close, Cycles' cage finds the back of a neighbour.
            is_sound = (theirs[..., 3] > 0.5) & (theirs[..., 2] > 0.5)
        errors[kind] = float(np.abs(mine - theirs[..., :3])[is_sound].mean())
        tiles += [theirs[::3, ::3], np.dstack([mine, theirs[..., 3]])[::3, ::3] * theirs[::3, ::3, 3:]]
    show(*tiles, caption=str({kind: round(error, 4) for kind, error in errors.items()}))
    assert max(errors.values()) < 0.03
