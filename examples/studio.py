"""A plain studio in which the examples take their pictures."""

import os
from collections.abc import Sequence
from pathlib import Path

import bpy
from mathutils import Vector

from facetry.addon.blender.console import silenced

Colour = tuple[float, float, float]
GALLERY = 480, 360
PERCENTAGE = int(os.environ.get("FACETRY_PERCENTAGE", 100))
"""Of each picture's size. A small one is enough to see that an example still runs."""


def new_scene() -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def select(*objects: bpy.types.Object) -> None:
    bpy.context.view_layer.update()
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[0]


def material(name: str, colour: Colour, roughness: float = 0.35) -> bpy.types.Material:
    made = bpy.data.materials.new(name)
    made.use_nodes = True
    made.diffuse_color = (*colour, 1)
    shader = made.node_tree.nodes["Principled BSDF"]
    shader.inputs["Base Color"].default_value = (*colour, 1)
    shader.inputs["Roughness"].default_value = roughness
    return made


def paint(obj: bpy.types.Object, colour: Colour, roughness: float = 0.35) -> bpy.types.Object:
    obj.data.materials.append(material(obj.name, colour, roughness))
    return obj


def outline(obj: bpy.types.Object, thickness: float = 0.014) -> None:
    """Draw the object's edges."""
    edges = bpy.data.objects.new(f"{obj.name} edges", obj.data.copy())
    edges.data.materials.clear()
    edges.parent = obj
    wires = edges.modifiers.new("Edges", "WIREFRAME")
    wires.thickness, wires.use_boundary, wires.use_even_offset = thickness, True, False
    bpy.context.scene.collection.objects.link(paint(edges, (0.01, 0.01, 0.02), roughness=1))


def caption(text: str, x: float, y: float, size: float = 0.42, shade: float = 0.02) -> None:
    """Words on the floor."""
    bpy.ops.object.text_add(location=(x, y, 0.01), radius=size)
    label = bpy.context.object
    label.data.body, label.data.align_x, label.scale.y = text, "CENTER", 1.7
    paint(label, (shade, shade, 1.2 * shade), roughness=1)


def photograph(
    path: Path,
    target: Sequence[float],
    width: float,
    size: tuple[int, int] = (1280, 520),
    rise: float = 0.5,
    is_dusk: bool = False,
) -> None:
    """Light the scene, stand it on a floor, and render `width` units of it from the front."""
    scene = bpy.context.scene
    bpy.ops.mesh.primitive_plane_add(size=40 * width, location=(0, 0, 0))
    paint(
        bpy.context.object, (0.02, 0.025, 0.04) if is_dusk else (0.62, 0.63, 0.66), roughness=1
    ).name = "Floor"
    bpy.ops.object.light_add(type="SUN", rotation=(0.75, -0.55, -0.25))
    bpy.context.object.data.energy, bpy.context.object.data.angle = 2.6, 0.35
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.use_nodes = True
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (0.45, 0.48, 0.55, 1)

    back = Vector((0, -1, rise)).normalized()
    aim = back.to_track_quat("Z", "Y").to_euler()
    bpy.ops.object.camera_add(location=Vector(target) + 2 * width * back, rotation=aim)
    scene.camera = bpy.context.object
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", width
    scene.camera.data.clip_start, scene.camera.data.clip_end = width / 100, 10 * width
    render(path, size)


def render(path: Path, size: tuple[int, int], view_transform: str = "Standard") -> None:
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.samples, scene.cycles.max_bounces = "CYCLES", 16, 3
    scene.view_settings.view_transform = view_transform
    scene.render.resolution_x, scene.render.resolution_y = size
    scene.render.resolution_percentage = PERCENTAGE
    scene.render.image_settings.file_format = "JPEG" if path.suffix == ".jpg" else "PNG"
    scene.render.use_stamp_filename = False
    scene.render.filepath = str(path.resolve())
    with silenced():
        bpy.ops.render.render(write_still=True)
    scene.render.filepath = f"//{path.name}"
