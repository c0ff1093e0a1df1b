"""Line drawings beside Line Art and Freestyle, and the growth of the three visibility algorithms."""

from functools import partial
from tempfile import TemporaryDirectory

import bpy
import numpy as np
from harness import Case, Way
from models import command, find, load

from facetry.addon.blender.console import silenced
from facetry.addon.blender.default_scene import add_camera
from facetry.addon.blender.evaluated import read_shown, rendered
from facetry.addon.blender.placement import camera_for
from facetry.addon.cli.formats import new_file
from facetry.core.jobs import finish
from facetry.core.scene import Scenery, View, rasterise
from facetry.core.visibility import LineSettings, SheetSettings, draw_sheet
from facetry.core.visibility.features import find_features
from facetry.core.visibility.regions import regions_job
from facetry.core.visibility.roberts import visibility_job


def _town(side: int) -> None:
    new_file()
    bpy.ops.mesh.primitive_cube_add()
    first, random = bpy.context.object, np.random.default_rng(0)
    for number in range(1, side * side):
        house = first.copy()
        house.scale = size = (*random.uniform(0.7, 1.7, 2), random.uniform(1, 6))
        house.location = 3 * (number % side), 3 * (number // side), size[2] - 1
        bpy.context.collection.objects.link(house)


def _bunny(segments: int) -> None:
    load("stanford-bunny.obj")
    if segments > 1:
        bpy.ops.facetry.npatch(segments=segments, crease_angle=3.14)
        bpy.ops.facetry.apply_recipe()


SCENES = {
    "fandisk": partial(load, "fandisk.obj"),
    "bunny": partial(_bunny, 1),
    "bunny at 1.7 million": partial(_bunny, 5),
    "town of 3,600": partial(_town, 60),
    "town of 36,100": partial(_town, 190),
}


def _stage(name: str) -> int:
    SCENES[name]()
    add_camera(is_orthographic=False)
    bpy.context.scene.render.resolution_x = bpy.context.scene.render.resolution_y = 1440
    return len(read_shown(rendered()).scenery(np.inf).owners)


def _operator(count: int, name: str = "draw_lines", **settings: object) -> int:
    getattr(bpy.ops.facetry, name)(**settings)
    return count


def _export(count: int, **settings: object) -> int:
    with TemporaryDirectory() as folder:
        return _operator(count, "export_drawing", filepath=f"{folder}/a.svg", **settings)


def _line_art(count: int) -> int:
    """Its defaults are contours, creases at 40 degrees, material borders, marks, loose edges and
    intersections.
    """
    bpy.ops.object.grease_pencil_add(type="LINEART_SCENE")
    bpy.context.evaluated_depsgraph_get()
    return count


def _freestyle(count: int) -> int:
    """The render under the lines is one sample at 1% of the size."""
    scene = bpy.context.scene
    scene.render.engine = "CYCLES"
    scene.render.use_freestyle = True
    scene.cycles.samples = 1
    scene.cycles.use_denoising = False
    scene.render.resolution_percentage = 1
    with silenced():
        bpy.ops.render.render()
    return count


def _models(name: str) -> tuple[object, object]:
    _stage(name)
    return read_shown(rendered()).models, camera_for("")


def _core(given: tuple[object, object], algorithm: str, **settings: bool) -> int:
    scenery = Scenery(given[0])
    view = View(scenery, given[1])
    if algorithm == "sheet":
        draw_sheet(scenery, SheetSettings(), given[1])
    elif algorithm == "Roberts":
        finish(visibility_job(view, find_features(scenery, LineSettings(intersections=False))))
    elif algorithm == "Warnock":
        finish(regions_job(view, scenery.materials))
    else:
        rasterise(view)
    return len(scenery.owners)


def _lines(name: str) -> Case:
    stage = partial(_stage, name)
    ways = [
        Way("operator", stage, _operator),
        Way("to SVG", stage, _export),
        Way("core", partial(_models, name), partial(_core, algorithm="sheet")),
        Way("Line Art", stage, _line_art, is_peer=True),
    ]
    return Case(
        f"lines: {name}",
        ways + [Way("Freestyle", stage, _freestyle, is_peer=True)] * (name == "bunny"),
        "triangles",
    )


def _command(_: None) -> int:
    with TemporaryDirectory() as folder:
        command("draw", find("stanford-bunny.obj"), f"{folder}/a.svg")
    return 69_451


CASES = [
    *map(_lines, SCENES),
    *(
        Case(
            f"visibility: {name}",
            [
                *(
                    Way(way, partial(_models, name), partial(_core, algorithm=way))
                    for way in ("Roberts", "Warnock", "Z-buffer")
                ),
                Way("cull", partial(_stage, name), partial(_operator, name="cull_hidden")),
            ],
            "triangles",
        )
        for name in SCENES
        if name not in ("fandisk", "bunny at 1.7 million")
    ),
    Case("drawing: command line", [Way("bunny to SVG", lambda: None, _command)], "triangles"),
]
