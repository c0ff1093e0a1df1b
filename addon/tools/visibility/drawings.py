"""Line drawings: as a curve object in the scene, and as SVG or DXF."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.errors import InputError
from ....core.formats import write_dxf, write_svg
from ....core.formats.storage import drafts
from ....core.hashing import fingerprint
from ....core.jobs import Job, portion
from ....core.scene import View
from ....core.visibility import Sheet
from ....core.visibility.sheets import sheet_job
from ....core.visibility.strokes import Paths
from ....core.visibility.tracing import traced_job
from ... import catalogue
from ...blender import materials
from ...blender.attributes import get
from ...blender.default_scene import add_camera
from ...blender.evaluated import edge_marks, glance, photographed, read_shown
from ...blender.frames import over_frames
from ...blender.material_read import flat_colour
from ...blender.objects import camera_for, find_camera
from ...catalogue.visibility import DrawingFile, SceneLines
from ...recipes.build import build
from ...recipes.maker import Maker
from ...recipes.storage import Step
from ...recipes.tool import Objects, Outcome, Tool, check_suffix, output_path

_CROPPED = "At that Scale the camera's frame is larger than the page, and was cropped"
_EMPTY = "There is nothing to draw in the camera's view: aim it at a mesh that is visible in renders"


class DrawLines(Maker[SceneLines]):
    entry = catalogue.DRAW_LINES

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """A second call changes the active drawing."""
        return [active] if active and self.settings_of(active) else []

    def stage(self) -> None:
        add_camera(is_orthographic=True)

    def read(self, obj: bpy.types.Object | None, settings: SceneLines) -> Any:
        return camera_for(settings.camera), glance(photographed(settings.collection))

    def sources(self, obj: bpy.types.Object, settings: SceneLines) -> Sequence[bpy.types.ID]:
        camera = find_camera(settings.camera)
        return [
            bpy.context.scene,
            *photographed(settings.collection),
            *([camera, camera.data] if camera else []),
        ]

    def compute(self, mesh: Any, settings: SceneLines, surroundings: Any, limit: float) -> Job[list[Paths]]:
        camera = camera_for(settings.camera)
        marks = edge_marks if settings.marked_edges else None
        scenery = read_shown(photographed(settings.collection), marks).scenery(limit)
        layers = yield from traced_job(
            View(scenery, camera, (camera.width, camera.width / camera.aspect)), settings, settings.width
        )
        if not any(layers):
            raise InputError(_EMPTY)
        return layers

    def run(self, objects: Objects, settings: SceneLines, limit: float) -> Job[Outcome]:
        if objects:
            return (yield from build([(objects[0], [Step(self, settings)])], limit))
        layers = yield from portion(self.compute(None, settings, None, limit), 0, 0.99)
        yield 1.0
        return Outcome(self.describe(self.add("Lines", settings, layers, None)))

    def new_data(self, name: str, result: list[Paths]) -> bpy.types.Curve:
        curve: Any = bpy.data.curves.new(name, "CURVE")
        curve.dimensions, curve.twist_mode = "3D", "Z_UP"
        for slot, paths in enumerate(result):
            curve.materials.append(None)
            places = np.ones((len(paths.points), 4), np.float32)
            places[:, :3], radii = paths.points[:, :3], paths.points[:, 3].astype(np.float32)
            for start, stop, closed in paths.spans():
                spline = curve.splines.new("POLY")
                points = spline.points
                points.add(stop - start - 1)
                points.foreach_set("co", places[start:stop].ravel())
                points.foreach_set("radius", radii[start:stop])
                if closed or slot:
                    spline.use_cyclic_u, spline.material_index = closed, slot
        return curve

    def contents(self, data: Any) -> str:
        """Of so many splines, a sample is all that there is time to look at."""
        sample = (
            data.splines[:] if len(data.splines) < 2000 else data.splines[:][:: len(data.splines) // 1000]
        )
        return fingerprint(len(data.splines), np.concatenate([np.zeros((0, 4)), *map(_places, sample)]))

    def describe(self, obj: Any) -> str:
        return f"{len(obj.data.splines):,} paths"

    def equip(self, obj: Any, settings: SceneLines, result: list[Paths]) -> None:
        obj.data.bevel_depth, obj.data.bevel_resolution = 1, 0
        obj.visible_shadow = obj.visible_diffuse = obj.visible_glossy = False
        for slot, (name, grey) in enumerate((("Ink", 0.0), ("Hidden Ink", 0.08))):
            obj.data.materials[slot] = obj.data.materials[slot] or materials.unlit(
                name, (grey, grey, grey, 1)
            )


def _places(spline: Any) -> Floats:
    return get(spline.points, "co", np.float32, (4,))


class ExportDrawing(Tool[DrawingFile]):
    entry = catalogue.EXPORT_DRAWING

    def stage(self) -> None:
        add_camera(is_orthographic=True)

    def suggestions(self) -> Mapping[str, Any]:
        return {} if find_camera("") else {"view": "THIRD_ANGLE"}

    def run(self, objects: Objects, settings: DrawingFile, limit: float) -> Job[Outcome]:
        path = check_suffix(output_path(settings.filepath), self.entry.extensions)
        is_svg = path.suffix.lower() == ".svg"

        def draw(frame: int) -> Job[Sheet]:
            camera = (
                camera_for(settings.camera)
                if settings.view == "CAMERA" and find_camera(settings.camera)
                else None
            )
            shown = read_shown(
                photographed(settings.collection), edge_marks if settings.marked_edges else None
            )
            colours = np.array(list(map(flat_colour, shown.materials)))
            unit_length = 1000 * bpy.context.scene.unit_settings.scale_length
            sheet = yield from sheet_job(shown.scenery(limit), settings, camera, unit_length, colours, framed)
            name = f"{path.stem}_{frame:04}{path.suffix}" if settings.animation else path.name
            (write_svg if is_svg else write_dxf)(folder / name, sheet)
            return sheet

        def box(frame: int) -> Job[Floats]:
            yield 0.0
            points = read_shown(photographed(settings.collection)).scenery(limit).points
            return (
                np.array(list(product(*((axis.min(), axis.max()) for axis in points.T))))
                if len(points)
                else points
            )

        framed = None
        # Every frame has the same scale and the same place.
        if settings.animation and settings.view != "CAMERA":
            framed = np.concatenate((yield from portion(over_frames(True, box), 0, 0)))
        with drafts(path) as folder:
            sheets = yield from over_frames(settings.animation, draw)
            if not any(sheet.visible or sheet.fills for sheet in sheets):
                raise InputError(_EMPTY)
        warnings = [_CROPPED] * sheets[0].is_cropped
        warnings += ["DXF has no fills: write an SVG for those"] * (settings.fills and not is_svg)
        count = sum(len(sheet.visible) + len(sheet.hidden) for sheet in sheets)
        scale = f" at {sheets[0].ratio}" if sheets[0].scale else ""
        return Outcome(f"{count:,} paths{scale}" + f", in {len(sheets)} files" * settings.animation, warnings)


DRAW_LINES, EXPORT_DRAWING = DrawLines(), ExportDrawing()
