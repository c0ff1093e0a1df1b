"""Depth, normal and id pictures from the Z-buffer."""

from ....core.errors import InputError
from ....core.formats.png import write_png
from ....core.formats.storage import atomic_output
from ....core.jobs import Job, portion
from ....core.limits import check_size
from ....core.scene import View
from ....core.scene.view import NOTHING_IN_VIEW
from ....core.settings.visibility import PassFiles
from ....core.visibility.alpha_test import alpha_tested_job
from ....core.visibility.passes import passes_of
from ...blender.animation import over_frames
from ...blender.default_scene import add_camera
from ...blender.images import write_exr
from ...blender.placement import camera_for
from ...recipes.sources import photographed
from ...recipes.tool import Objects, Outcome, Tool, check_suffix, output_path
from .painted import painted

_PIXEL_BYTES = 80


class ExportPasses(Tool[PassFiles]):
    def stage(self) -> None:
        add_camera(is_orthographic=False)

    def run(self, objects: Objects, settings: PassFiles, limit: float) -> Job[Outcome]:
        path = check_suffix(output_path(settings.filepath), self.entry.extensions)
        is_exact = path.suffix.lower() == ".exr"

        def write(frame: int) -> Job[bool]:
            camera = camera_for(settings.camera)
            size = camera.width * camera.height * _PIXEL_BYTES
            check_size(size, limit, "The pictures", "lower the scene's resolution")
            painting = painted(photographed(settings.collection), None, False, limit)
            scenery, paints = yield from portion(painting, 0, 0)
            buffer = yield from portion(alpha_tested_job(View(scenery, camera), paints), 0, 0.4)
            for number, (name, picture) in enumerate(passes_of(buffer, is_exact).items()):
                yield 0.4 + 0.2 * number
                stem = f"{path.stem}_{name}" + f"_{frame:04}" * settings.animation
                (write_exr if is_exact else write_png)(folder / f"{stem}{path.suffix}", picture)
            return bool(buffer.triangles.max() >= 0)

        with atomic_output(path) as folder:
            if not any((yield from over_frames(settings.animation, write))):
                raise InputError(NOTHING_IN_VIEW)
        return Outcome(f"Wrote {path.stem}_depth, _normal and _id")
