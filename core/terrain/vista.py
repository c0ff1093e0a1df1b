"""The sketches of a composed landscape, for a viewer at the origin who looks along +Y.

The seed moves every shore, hill and peak, and leaves the composition as it is: a meadow in front, water in
the middle, wooded slopes that step back on either side, and a gap between them in which the mountains stand.
Lengths are in metres, and `metre` is the length of one in the result.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Floats, smoothstep
from ..mesh import Attribute, Mesh
from ..noise import Waves, uniform
from .cover import WOODS
from .heightfield import Heightfield

WIDTH, BEHIND = 1600.0, 120.0
"""The side of the near land, and how much of it lies behind the viewer."""
FAR_WIDTH, FAR_START = 12_000.0, 1900.0
"""The side of the far land, and its distance."""


def near_sketch(seed: int, cells: int, lake: float, hills: float, metre: float) -> Mesh:
    """`lake` is about how far it is across the water, and `hills` how high the slopes beyond it rise."""
    x, y, side = _grid(seed, cells, WIDTH, -BEHIND)
    wobble, swell, glades = (_noise(seed + layer, x, y, size) for layer, size in enumerate((170, 330, 110)))
    near_shore = 55.0
    across = np.hypot(x / (170 + 0.7 * lake), (y - near_shore - lake / 2) / (lake / 2))
    is_far = smoothstep(y, near_shore, near_shore + 120)
    inland = (across - 1) * lake / 2 + 0.07 * lake * wobble * is_far
    # A wooded point runs out from one side, and a lower one answers it further off.
    for reach, along, breadth in (side * 0.2, 0.42, 0.12), (-side * 0.22, 0.8, 0.12):
        tip = np.maximum(lake * abs(reach) - np.sign(reach) * x, 0)
        inland = np.maximum(
            inland, breadth * lake - np.hypot(tip * 0.6, y - near_shore - along * lake + 0.1 * x * side)
        )

    gap = 0.12 + 0.88 * smoothstep(np.abs(x + side * 60), 60, 560)
    slopes = hills * gap * (1 + 0.25 * swell) * smoothstep(inland, -40, 520) * smoothstep(y, 40, 420)
    heights = np.where(
        inland < 0, np.maximum(0.25 * inland, -14), 6 * np.tanh(inland / 70) + 0.02 * inland + slopes
    )
    outlet = smoothstep(np.abs(y - near_shore - 0.2 * lake), 110, 30) * smoothstep(-side * x, 150, 260)
    heights += outlet * (np.minimum(heights, 0.5 - 0.004 * np.abs(x)) - heights)

    clearing = np.hypot(x / 1.3 + side * 40, np.maximum(y - 20, 0) * 1.2)
    woods = smoothstep(clearing, 105, 150) * smoothstep(glades, -1.5, -0.8)
    return _sketch(x, y, heights, metre).with_attributes({WOODS: Attribute("POINT", "FLOAT", woods.ravel())})


def far_sketch(seed: int, cells: int, height: float, metre: float) -> Mesh:
    """A main peak of this height stands a little off the middle, among lesser ones and behind foothills."""
    x, y, side = _grid(seed, cells, FAR_WIDTH, FAR_START)
    peaks = np.array(
        [
            (-side * 700, 6300, 1.0),
            (side * 1500, 7300, 0.92),
            (-side * 2900, 5600, 0.72),
            (side * 3300, 5300, 0.66),
            (side * 400, 10_000, 1.1),
            (-side * 4400, 9000, 0.95),
            (side * 4700, 9300, 0.9),
            (side * 1500, 3700, 0.27),
            (-side * 1900, 3500, 0.24),
        ]
    )
    peaks += (2 * uniform(seed, 60, np.arange(len(peaks)), 3) - 1) * (450, 450, 0.07)
    bent_x, bent_y = (axis + 330 * _noise(seed + layer, x, y, 1500) for layer, axis in ((4, x), (5, y)))
    cones = [
        top * np.exp(-((np.hypot(bent_x - px, bent_y - py) / (900 + 1300 * top)) ** 1.15))
        for px, py, top in peaks
    ]
    heights = np.max(cones, axis=0) * (1.08 - 0.13 * np.abs(_noise(seed + 6, x, y, 800)))
    return _sketch(x, y, height * heights * smoothstep(y, FAR_START, FAR_START + 1200) - 40, metre)


def _grid(seed: int, cells: int, width: float, start: float) -> tuple[Floats, Floats, float]:
    """The (rows, columns) X and Y of a square, and whether the composition is mirrored: -1 or 1."""
    steps = np.linspace(0, width, cells + 1, dtype=np.float32)
    x, y = np.meshgrid(steps - width / 2, steps + start)
    return x, y, float(np.sign(uniform(seed, 61, np.arange(1))[0] - 0.5))


def _noise(seed: int, x: Floats, y: Floats, size: float) -> Floats:
    points = np.stack([x, y, 0 * x], axis=-1).reshape(-1, 3)
    return Waves.of(seed, 12, 1.5, 1.0).values(points / size).reshape(x.shape)


def _sketch(x: Floats, y: Floats, heights: Floats, metre: float) -> Mesh:
    mesh = Heightfield(heights.astype(np.float32), (float(x[0, 1] - x[0, 0]),) * 2).to_mesh()
    return replace(
        mesh, positions=(metre * np.stack([x, y, heights], axis=-1)).reshape(-1, 3).astype(np.float32)
    )
