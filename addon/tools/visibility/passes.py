"""Depth, normal and id pictures from the Z-buffer."""

import numpy as np

from ....core.arrays import Floats, rows
from ....core.errors import InputError
from ....core.formats.png import write_png
from ....core.formats.storage import atomic_output
from ....core.jobs import Job, portion
from ....core.limits import check_size
from ....core.noise import white_noise
from ....core.scene import View, ZBuffer
from ....core.scene.raster import rasterise_job
from ....core.scene.view import NOTHING_IN_VIEW
from ...blender.animation import over_frames
from ...blender.default_scene import add_camera
from ...blender.evaluated import read_shown
from ...blender.images import write_exr
from ...blender.placement import camera_for
from ...catalogue.visibility import PassFiles
from ...recipes.sources import photographed
from ...recipes.tool import Objects, Outcome, Tool, check_suffix, output_path

_PIXEL_BYTES = 80


class ExportPasses(Tool[PassFiles]):
    def stage(self) -> None:
        add_camera(is_orthographic=False)

    def run(self, objects: Objects, settings: PassFiles, limit: float) -> Job[Outcome]:
        path = check_suffix(output_path(settings.filepath), self.entry.extensions)
        is_exact = path.suffix.lower() == ".exr"

        def write(frame: int) -> Job[bool]:
            camera = camera_for(settings.camera)
            check_size(
                camera.width * camera.height * _PIXEL_BYTES,
                limit,
                "The pictures",
                "lower the scene's resolution",
            )
            view = View(read_shown(photographed(settings.collection)).scenery(limit), camera)
            buffer = yield from portion(rasterise_job(view), 0, 0.4)
            for number, (name, picture) in enumerate(_passes(buffer, is_exact).items()):
                yield 0.4 + 0.2 * number
                stem = f"{path.stem}_{name}" + f"_{frame:04}" * settings.animation
                (write_exr if is_exact else write_png)(folder / f"{stem}{path.suffix}", picture)
            return bool(buffer.triangles.max() >= 0)

        with atomic_output(path) as folder:
            if not any((yield from over_frames(settings.animation, write))):
                raise InputError(NOTHING_IN_VIEW)
        return Outcome(f"Wrote {path.stem}_depth, _normal and _id")


def _passes(buffer: ZBuffer, is_exact: bool) -> dict[str, Floats]:
    """True values, or else ones from 0 to 1 to look at."""
    view, scenery, depths = buffer.view, buffer.view.scenery, buffer.depths()
    normals = scenery.planes[:, :3] * view.facing[:, None]
    ids = np.stack(
        [scenery.owners + 1, scenery.gather(lambda model: model.faces) + 1, scenery.materials], axis=1
    )
    if not is_exact:
        near, far = depths.min(initial=np.inf, where=depths > 0), depths.max()
        depths = np.where(depths > 0, 1 - 0.99 * (depths - min(near, far)) / max(far - near, 1e-9), 0)
        normals = (normals @ view.camera.view[:3, :3].T + 1) / 2
        ids = 0.55 + 0.45 * white_noise(0, 0, ids[:, :1], np.arange(3))
    pictures = (
        rows(np.vstack([table, np.zeros(3)]).astype(np.float32), buffer.triangles) for table in (normals, ids)
    )
    return {"depth": depths, **dict(zip(("normal", "id"), pictures, strict=True))}
