"""Making a lightmap read the same from both sides of each seam."""

import numpy as np

from ..arrays import Floats, rows, sum_by
from ..jobs import Job
from ..solvers import conjugate_gradients
from ..vectors import length, scaled
from .layout import Layout
from .texels import along_sides, bilinear_taps

_STIFFNESS = 0.05
"""The cost of changing a texel, beside that of a difference across the seam."""


def stitch_job(picture: Floats, layout: Layout) -> Job[None]:
    """Change the (channels, pixels) picture in place, by the least squares of Iwanicki (2013)."""
    if not layout.seams.size:
        return
    places, (ours, theirs) = layout.uvs * np.float32(layout.size), layout.seams
    following = layout.mesh.next_corners
    ends = rows(places, np.array([[ours, following.take(ours)], [following.take(theirs), theirs]]))
    sides, shares = along_sides(length(ends[0, 1] - ends[0, 0]))
    (near, near_weights), (far, far_weights) = (
        bilinear_taps(rows(start, sides) + scaled(rows(stop - start, sides), shares), layout.size)
        for start, stop in ends
    )
    pixels, taps = np.unique(np.concatenate([near, far]).ravel(), return_inverse=True)
    weights = np.concatenate([near_weights, -far_weights])

    def gradient(values: Floats) -> Floats:
        """Of half the squared differences, for (channels, pixels) values."""
        differences = (np.einsum("tn,tn->n", each.take(taps).reshape(8, -1), weights) for each in values)
        return np.stack([sum_by(taps, (weights * each).ravel(), len(pixels)) for each in differences])

    before = picture[:, pixels]
    change = yield from conjugate_gradients(
        lambda values: gradient(values) + _STIFFNESS * values, -gradient(before), max_iterations=30
    )
    picture[:, pixels] = np.maximum(before + change, 0)
