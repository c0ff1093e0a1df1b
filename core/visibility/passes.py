"""Depth, normal and id pictures from a Z-buffer."""

import numpy as np

from ..arrays import Floats, rows
from ..noise import white_noise
from ..scene import ZBuffer


def passes_of(buffer: ZBuffer, is_exact: bool) -> dict[str, Floats]:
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
