"""Line drawings: as a curve object in the scene, and as SVG or DXF."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.errors import InputError
from ....core.formats import write_dxf, write_svg
from ....core.formats.storage import atomic_output
from ....core.jobs import Job, portion
from ....core.mesh import Mesh
from ....core.scene import Scenery, View
from ....core.settings.visibility import DrawingFile, LineSettings, SceneLines
from ....core.shading.paints import Paint
from ....core.space import Camera
from ....core.visibility import Sheet
from ....core.visibility.sheets import sheet_job
from ....core.visibility.strokes import Paths
from ....core.visibility.tracing import scene_lines_job
from ...blender import materials
from ...blender.animation import over_frames
from ...blender.default_scene import add_camera
from ...blender.evaluated import Layers, edge_marks, read_shown
from ...blender.placement import camera_for, find_camera
from ...recipes.generator import Generator, Request
from ...recipes.plan import Subject
from ...recipes.sources import photographed
from ...recipes.storage import stored
from ...recipes.tool import Objects, Outcome, Tool, check_suffix, output_path
from .painted import clear_inputs, drawn_signature, painted

_CROPPED = "At that Scale the camera's frame is larger than the page, and was cropped"
_EMPTY = "There is nothing to draw in the camera's view: aim it at a mesh that is visible in renders"


def _marks(settings: LineSettings) -> Layers | None:
    return edge_marks if settings.marked_edges or settings.sharp_edges else None


class DrawLines(Generator[SceneLines, tuple[Scenery, list[Paint], Camera], list[Paths]]):
    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """A second call changes the active drawing."""
        return [active] if active and self.settings_of(active) else []

    def requests(self, objects: Objects, settings: SceneLines) -> list[Request]:
        return [Request("Lines", settings)]

    def stage(self) -> None:
        add_camera(is_orthographic=True)

    def dependencies(self, obj: bpy.types.Object, settings: SceneLines) -> Iterable[bpy.types.ID | None]:
        camera = find_camera(settings.camera)
        objects = photographed(settings.collection)
        return bpy.context.scene, *objects, *clear_inputs(objects), camera, camera and camera.data

    def signature(self, subject: Subject, settings: SceneLines) -> object:
        objects = photographed(settings.collection)
        return camera_for(settings.camera), *drawn_signature(objects, _marks(settings))

    def read(
        self, subject: Subject, settings: SceneLines, limit: float
    ) -> Job[tuple[Scenery, list[Paint], Camera]]:
        camera = camera_for(settings.camera)
        painting = painted(photographed(settings.collection), _marks(settings), False, limit)

        def inputs() -> Job[tuple[Scenery, list[Paint], Camera]]:
            return *(yield from painting), camera

        return inputs()

    def compute(
        self, mesh: Mesh, settings: SceneLines, inputs: tuple[Scenery, list[Paint], Camera], limit: float
    ) -> Job[tuple[Mesh, list[Paths]]]:
        scenery, paints, camera = inputs
        view = View(scenery, camera, (camera.width, camera.width / camera.aspect))
        if not any(layers := (yield from scene_lines_job(view, settings, settings.width, paints, limit))):
            raise InputError(_EMPTY)
        return mesh, layers

    def attach(self, obj: Any, settings: SceneLines, extras: list[Paths] | None) -> None:
        curve = obj.data
        if not stored(curve).stamp:
            curve.dimensions, curve.twist_mode, curve.bevel_depth, curve.bevel_resolution = "3D", "Z_UP", 1, 0
            obj.visible_shadow = obj.visible_diffuse = obj.visible_glossy = False
            for name, grey in ("Ink", 0.0), ("Hidden Ink", 0.08):
                curve.materials.append(materials.unlit(name, (grey, grey, grey, 1)))

    def write(self, obj: Any, settings: SceneLines, extras: list[Paths]) -> None:
        splines = obj.data.splines
        splines.clear()
        for slot, paths in enumerate(extras):
            places = np.ones((len(paths.points), 4), np.float32)
            places[:, :3], radii = paths.points[:, :3], paths.points[:, 3].astype(np.float32)
            for start, stop, closed in paths.spans():
                spline = splines.new("POLY")
                points = spline.points
                points.add(stop - start - 1)
                points.foreach_set("co", places[start:stop].ravel())
                points.foreach_set("radius", radii[start:stop])
                if closed or slot:
                    spline.use_cyclic_u, spline.material_index = closed, slot

    def describe(self, obj: Any) -> str:
        return f"{len(obj.data.splines):,} paths"


class ExportDrawing(Tool[DrawingFile]):
    def stage(self) -> None:
        add_camera(is_orthographic=True)

    def suggestions(self) -> Mapping[str, Any]:
        return {} if find_camera("") else {"view": "THIRD_ANGLE"}

    def run(self, objects: Objects, settings: DrawingFile, limit: float) -> Job[Outcome]:
        path = check_suffix(output_path(settings.filepath), self.entry.extensions)
        is_svg = path.suffix.lower() == ".svg"

        def draw(frame: int) -> Job[Sheet]:
            has_camera = settings.view == "CAMERA" and find_camera(settings.camera)
            camera = camera_for(settings.camera) if has_camera else None
            painting = painted(photographed(settings.collection), _marks(settings), settings.fills, limit)
            scenery, paints = yield from portion(painting, 0, 0)
            units = bpy.context.scene.unit_settings
            unit_length = None if units.system == "NONE" else 1000 * units.scale_length
            sheet = yield from sheet_job(scenery, settings, camera, unit_length, paints, framed, limit)
            name = f"{path.stem}_{frame:04}{path.suffix}" if settings.animation else path.name
            (write_svg if is_svg else write_dxf)(folder / name, sheet)
            return sheet

        def box(frame: int) -> Job[Floats]:
            yield 0.0
            points = read_shown(photographed(settings.collection)).scenery(limit).points
            sides = ((axis.min(), axis.max()) for axis in points.T)
            return np.array(list(product(*sides))) if len(points) else points

        framed = None
        # Every frame has the same scale and the same place.
        if settings.animation and settings.view != "CAMERA":
            framed = np.concatenate((yield from portion(over_frames(True, box), 0, 0)))
        with atomic_output(path) as folder:
            sheets = yield from over_frames(settings.animation, draw)
            if not any(sheet.visible or sheet.fills for sheet in sheets):
                raise InputError(_EMPTY)
        warnings = [_CROPPED] * sheets[0].is_cropped
        warnings += ["DXF has no fills: write an SVG for those"] * (settings.fills and not is_svg)
        count = sum(len(sheet.visible) + len(sheet.hidden) for sheet in sheets)
        scale = f" at {sheets[0].ratio}" if sheets[0].scale else ""
        return Outcome(f"{count:,} paths{scale}" + f", in {len(sheets)} files" * settings.animation, warnings)
