"""Small pictures of the scene from Cycles, as (rows, columns, 4) linear values with the top row first."""

from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import numpy as np
from mathutils import Vector

from facetry.addon.blender.console import silenced
from facetry.addon.blender.nodes import Graph

from . import scenes

SIZE = 256


def aim_camera(back=(0.8, -1.2, 0.7), size=SIZE):
    """Give the scene a square orthographic camera that frames all its meshes, from this direction."""
    scene, back = bpy.context.scene, Vector(back).normalized()
    turn, points = back.to_track_quat("Z", "Y"), []
    for obj in scenes.scene_meshes():
        matrix = np.array(turn.to_matrix().transposed().to_4x4() @ obj.matrix_world)
        points.append(scenes.positions(scenes.evaluated(obj)) @ matrix[:3, :3].T + matrix[:3, 3])
    low, high = np.concatenate(points).min(axis=0), np.concatenate(points).max(axis=0)
    reach = float((high - low).max())
    width = 1.06 * float((high - low)[:2].max())
    camera = scenes.camera(type="ORTHO", ortho_scale=width, clip_start=reach / 100, clip_end=4 * reach)
    camera.location, camera.rotation_euler = turn @ Vector((low + high) / 2) + reach * back, turn.to_euler()
    scene.render.resolution_x, scene.render.resolution_y, scene.render.resolution_percentage = size, size, 100
    bpy.context.view_layer.update()
    return camera


def render(samples=8, material=None):
    """Through the scene's camera and in its own light. A material replaces all others."""
    scene = bpy.context.scene
    scene.render.engine, scene.render.film_transparent = "CYCLES", True
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.filter_width = samples, False, 1
    scene.render.use_compositing, bpy.context.view_layer.material_override = False, material
    if hasattr(scene.render.image_settings, "media_type"):
        scene.render.image_settings.media_type = "IMAGE"
    scene.render.image_settings.file_format, scene.render.image_settings.color_mode = "OPEN_EXR", "RGBA"
    with TemporaryDirectory() as folder, silenced():
        scene.render.filepath = str(Path(folder) / "picture.exr")
        bpy.ops.render.render(write_still=True)
        image = bpy.data.images.load(scene.render.filepath)
        pixels = np.empty((*image.size[:][::-1], 4), np.float32)
        image.pixels.foreach_get(pixels.ravel())
        bpy.data.images.remove(image)
    bpy.context.view_layer.material_override = None
    return pixels[::-1]


@contextmanager
def _sky(brightness):
    scene, world = bpy.context.scene, bpy.data.worlds.new("Studio")
    before, scene.world, world.use_nodes = scene.world, world, True
    world.node_tree.nodes["Background"].inputs[0].default_value = (*[brightness] * 3, 1)
    yield
    scene.world = before
    bpy.data.worlds.remove(world)


def photograph(samples=8):
    """With its own materials, under an even white sky."""
    with _sky(1.0):
        return render(samples)


@contextmanager
def _other_materials(change):
    """Every slot holds a copy of its material, whose Principled shaders have been through a function."""
    slots = [(slot, slot.material) for obj in scenes.scene_meshes() for slot in obj.material_slots]
    copies = {material: material.copy() for _, material in slots if material and material.node_tree}
    for copy in copies.values():
        tree, copy.cycles.emission_sampling = copy.node_tree, "NONE"
        for shader in [node for node in tree.nodes if node.type == "BSDF_PRINCIPLED"]:
            change(Graph(tree), shader)
    for slot, material in slots:
        slot.material = copies.get(material, material)
    yield
    for slot, material in slots:
        slot.material = material
    bpy.data.batch_remove(copies.values())


def _stand_in_for(graph, shader, output):
    for link in shader.outputs[0].links:
        graph.tree.links.new(output, link.to_socket)


def colours(samples=8, glass=0.0, culls_backs=True):
    """Base colour and emission, with no shading. Glass lets this share through.

    Cycles knows nothing of a material's Backface Culling, so nodes do that.
    """

    def glow(graph, shader):
        names = "Base Color", "Emission Color", "Emission Strength", "Alpha", "Transmission Weight"
        base, emission, strength, alpha, clear = (
            each.links[0].from_socket if each.links else np.ravel(each.default_value)[:3].squeeze().tolist()
            for each in map(shader.inputs.get, names)
        )
        solid = graph.math("MULTIPLY", alpha, graph.math("MULTIPLY_ADD", clear, -glass, 1))
        if (
            culls_backs
            and next(m for m in bpy.data.materials if m.node_tree == graph.tree).use_backface_culling
        ):
            is_front = graph.math("SUBTRACT", 1, graph.node("NewGeometry").outputs["Backfacing"])
            solid = graph.math("MULTIPLY", solid, is_front)
        light = graph("Emission", graph.vector("ADD", base, graph.vector("SCALE", emission, strength)))
        _stand_in_for(graph, shader, graph("MixShader", solid, graph("BsdfTransparent"), light))

    def let_light_by(passes):
        for obj in bpy.context.scene.objects:
            obj.visible_shadow = obj.visible_diffuse = not passes

    let_light_by(True)
    bpy.context.scene.cycles.transparent_max_bounces = 64
    with _other_materials(glow):
        pixels = photograph(samples)
    let_light_by(False)
    return pixels


def normals():
    """The shading normals under its normal maps, as colours."""

    def glow(graph, shader):
        links = shader.inputs["Normal"].links
        normal = links[0].from_socket if links else graph.node("NewGeometry").outputs["Normal"]
        light = graph("Emission", graph.vector("MULTIPLY_ADD", normal, (0.5,) * 3, (0.5,) * 3))
        _stand_in_for(graph, shader, light)

    with _other_materials(glow):
        return render(8)


def clay(culls_backs=False):
    """Its shape alone, shaded by its normals with no noise. Back faces are red, unless they are left out."""
    material = bpy.data.materials.new("Clay")
    material.use_nodes = True
    nodes, link = material.node_tree.nodes, material.node_tree.links.new
    geometry, facing = nodes.new("ShaderNodeNewGeometry"), nodes.new("ShaderNodeVectorMath")
    light = bpy.context.scene.camera.matrix_world.to_3x3() @ Vector((-0.35, 0.45, 0.82))
    facing.operation, facing.inputs[1].default_value = "DOT_PRODUCT", light * 0.7
    front, mix = nodes.new("ShaderNodeEmission"), nodes.new("ShaderNodeMixShader")
    back = nodes.new("ShaderNodeBsdfTransparent" if culls_backs else "ShaderNodeEmission")
    back.inputs[0].default_value = (1, 1, 1, 1) if culls_backs else (0.5, 0.02, 0.02, 1)
    link(geometry.outputs["Normal"], facing.inputs[0])
    link(facing.outputs["Value"], front.inputs["Strength"])
    for source, target in zip(
        (geometry.outputs["Backfacing"], front.outputs[0], back.outputs[0]), mix.inputs, strict=True
    ):
        link(source, target)
    link(mix.outputs[0], nodes["Material Output"].inputs["Surface"])
    material.cycles.emission_sampling, bpy.context.scene.cycles.transparent_max_bounces = "NONE", 64
    pixels = render(4, material)
    bpy.data.materials.remove(material)
    return pixels


def of_image(image):
    """An sRGB image with straight alpha, as a picture like the others."""
    pixels = np.array(image.pixels[:], np.float32).reshape(*image.size[:][::-1], 4)[::-1]
    linear = np.where(pixels < 0.04045, pixels / 12.92, ((pixels + 0.055) / 1.055) ** 2.4)
    return np.concatenate([linear[..., :3] * pixels[..., 3:], pixels[..., 3:]], axis=2)


def over_grey(picture):
    """(rows, columns, 3) sRGB from 0 to 1, to look at. The picture's colours are premultiplied."""
    linear = (picture[..., :3] + (1 - picture[..., 3:]) * (0.25, 0.3, 0.38)).clip(0, 1)
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def changed_share(first, second, by=0.1):
    """Of the pixels that show anything, those that look different."""
    differs = np.abs(over_grey(first) - over_grey(second)).max(axis=2) > by
    return differs.sum() / max(np.count_nonzero(np.maximum(first[..., 3], second[..., 3]) > 0.5), 1)
