"""River erosion and thermal erosion, from coarse to fine.

Rivers follow the stream-power law, solved implicitly as by Braun and Willett (2013). Slopes collapse to the
angle of scree as in Musgrave, Kolb and Mace (1989).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, indices, sum_by
from ..jobs import Job, portion
from ..noise import white_noise
from ..settings.terrain import LandSettings
from .cliffs import bare_rock, outcrops
from .drainage import Grid, flow_accumulation, route_depressions, solve_downstream
from .sediment import fan_fill, valley_fill
from .stages import Stage

_AREA_EXPONENT = 0.45
_LEVELS = 5, 6, 7, 8, 9, 10
"""Of the stages that the next tables describe. Others take the nearest."""
_STEPS = 24, 16, 10, 5, 3, 2
_INCISION = 0.24, 0.2, 0.16, 0.14, 0.14, 0.14
"""The factor F in `_Eroder._step` for a point with nothing upstream, at full erosion."""
_UNEVENNESS = 0.6, 0.4, 0.3, 0.2, 0.15, 0.15
"""The bumps that turn streams aside, so that they join and do not run side by side. In falls of one cell."""
_HARDNESS = 0.5, 0.5, 0.4, 0.2, 0.0, 0.0
_JOINTS = 0.0, 0.0, 0.7, 0.7, 0.35, 0.18
"""What each stage adds to two fields of noise."""
_FLOOR_LEVELS = 6.5, 8.5
"""Between these, valleys get their floors. After them, lakes are too large to silt up."""
_DEPOSITION, _TALUS_RATE = 0.3, 0.4
"""How much of a lake fills, and of a slope's excess slides, in one step."""
_ROCK_CREEP, _SOIL_CREEP = 0.02, 0.12
"""How much of a bump smooths away in one step."""
_DEEPEST_SILT = 0.03
"""In cells, for one step of a fine stage."""
_HEADROOM, _CLEFT = 0.05, 0.05
_DISSECTED = 0.55, 0.85
"""Land whose bends are this large beside its slopes, at the first stage, has valleys of its own."""
_YOUTHS = 0.55, 0.1


@dataclass(frozen=True, eq=False)
class Erosion:
    """What erosion did to each point."""

    change: Floats
    """(points,) to add to the heights."""
    flow: Floats
    """(points,) from 0 on a ridge to 1 in the largest river, by the logarithm of the drainage area."""
    sediment: Floats
    """(points,) from 0 to 1, where silt and scree have settled."""


def erode(
    stages: Sequence[Callable[[], Stage]], settings: LandSettings, youth: float | None = None
) -> Job[Erosion]:
    """What erosion does to the last of these stages.

    A stage starts from what was done to the one before, and adds the valleys that only it can resolve. So
    a preview with fewer stages has the same large valleys, and the costly stages need few steps.

    `youth` is how far the large shapes may change, from 0 to 1. None judges that from the land.
    """
    first = stages[0]()
    eroder = _Eroder(first, settings, _youth(first) if youth is None else youth)
    for number, make in enumerate(stages):
        if number:
            eroder.refine(make())
        start = 3.0 ** (number - len(stages))
        yield from portion(eroder.run(number), start, 3 * start)
    return eroder.finished()


def flow_mask(cells: Floats) -> Floats:
    """(points,) from 0 to 1, by the logarithm of the (points,) number of cells that drain through each."""
    return np.log(cells.clip(1)) / np.float32(np.log(len(cells)))


def _youth(stage: Stage) -> float:
    """Much for smooth land, which rivers have yet to shape, and little for real elevation data."""
    bends = 4 * np.abs(stage.graph.smoothed(stage.heights) - stage.heights).mean()
    falls = stage.cell * stage.graph.slopes(stage.heights).mean()
    return float(np.interp(bends / (falls or 1), _DISSECTED, _YOUTHS))


class _Eroder:
    """The land as it wears down. Each array is (points,), for the stage that it has reached."""

    def __init__(self, stage: Stage, settings: LandSettings, youth: float) -> None:
        self._stage, self._settings, self._youth = stage, settings, youth
        self._strength = min(1, 2 * settings.erosion)
        self._heights = stage.heights
        self._sediment = self._joints = self._flow = self._rock = np.zeros_like(stage.heights)
        self._hardness = 3 * stage.blurred(self._noise(-2), 6)

    def refine(self, finer: Stage) -> None:
        """Carry everything over to the next stage."""
        self._heights = finer.heights + finer.from_coarser(self._change())
        self._sediment, self._hardness, self._joints = map(
            finer.from_coarser, (self._sediment, self._hardness, self._joints)
        )
        self._stage, cover = finer, self._sediment.clip(0, 1) * finer.mobility
        self._heights += cover * (finer.blurred(self._heights, 2) - self._heights)  # Sediment hides detail.

    def run(self, number: int) -> Job[None]:
        """Erode the present stage, which has so many before it."""
        stage, noise = self._stage, self._noise(-3 - number)
        self._hardness = self._hardness + self._tabled(_HARDNESS) * noise
        self._joints = self._joints + self._tabled(_JOINTS) * noise[::-1]
        slopes = stage.graph.slopes(self._heights)
        self._rock = bare_rock(stage, slopes, self._hardness)

        is_fine = stage.level > _FLOOR_LEVELS[1]
        vigour = np.float32(1 if is_fine else self._youth)
        bumps = np.float32(self._tabled(_UNEVENNESS) * stage.cell * self._strength * vigour) * noise
        bumps *= slopes.clip(0, 1.5) * stage.mobility * (0.3 + 0.7 * self._rock if number > 1 else 1)
        self._heights = self._heights + bumps

        softness = np.exp(np.float32(-0.35) * self._hardness)
        incision = self._tabled(_INCISION) * np.float32(self._settings.erosion * stage.cell) * vigour
        steepest = np.float32(np.tan(self._settings.scree_angle)) / np.sqrt(softness)
        rates = _Rates(
            incision * softness * stage.mobility / (1 + self._sediment.clip(0, 1.5)),
            np.maximum(steepest, stage.rock_slopes, dtype=np.float32),
            (_ROCK_CREEP + (_SOIL_CREEP - _ROCK_CREEP) * (number > 1) * (1 - self._rock)) * vigour,
            _DEEPEST_SILT * stage.cell if is_fine else np.inf,
            float(vigour),
        )
        steps = round(float(self._tabled(_STEPS)))
        for step in range(steps):
            yield step / steps
            receivers = self._step(rates, 1000 * number + step)

        if isinstance(stage.graph, Grid) and _FLOOR_LEVELS[0] < stage.level < _FLOOR_LEVELS[1]:
            self._deposit(valley_fill(stage, self._heights))
            if stage.level > _FLOOR_LEVELS[1] - 1:
                self._deposit(fan_fill(stage, stage.graph, self._heights, receivers))

    def finished(self) -> Erosion:
        """The result, with its cliffs."""
        stage = self._stage
        bare = stage.blurred(self._rock, 1) * np.float32(
            2 * self._settings.cliffs * self._strength * self._youth
        )
        self._heights = self._heights + bare * outcrops(stage, self._heights, self._hardness, self._joints)
        for _ in range(2):  # Rubble lodges in the narrowest clefts.
            rubble = stage.graph.smoothed(self._heights) - self._heights - np.float32(_CLEFT * stage.cell)
            self._heights = self._heights + np.maximum(rubble, 0) * np.float32(self._strength * self._youth)
        return Erosion(self._change(), flow_mask(self._flow), 1 - np.exp(-self._sediment.clip(0)))

    def _change(self) -> Floats:
        return (self._heights - self._stage.heights) * self._stage.erodibility

    def _noise(self, layer: int) -> Floats:
        return white_noise(self._settings.seed, 100 * layer, indices(len(self._stage.heights)))

    def _tabled(self, table: Sequence[float]) -> np.float32:
        return np.float32(np.interp(self._stage.level, _LEVELS, table))

    def _deposit(self, depths: Floats) -> None:
        depths = depths * np.float32(self._strength * min(1, 1.6 * self._youth) ** 2)
        self._heights = self._heights + depths
        self._sediment = self._sediment + depths * np.float32(2 / self._stage.cell)

    def _step(self, rates: "_Rates", step: int) -> Ints:
        """Returns the (points,) receivers by which all of the land drains."""
        stage, heights, count = self._stage, self._heights, len(self._heights)
        downhill, distances = stage.descent(heights, self._settings.seed, step)
        receivers, levels = route_depressions(stage.graph, heights, downhill, stage.outlets)
        self._flow = flow_accumulation(receivers, stage.areas)

        # Lakes silt up. Rivers cut towards their receivers: z' = (z + F z'[receiver]) / (1 + F).
        silt = (np.float32(_DEPOSITION * self._strength * rates.vigour) * (levels - heights)).clip(
            0, rates.deepest_silt
        )
        silt *= stage.mobility
        power = rates.incision * self._flow ** np.float32(_AREA_EXPONENT) / distances
        power *= downhill != indices(count)
        depths = np.maximum(np.float32(stage.waterline) - heights, 0)  # A river ends at the sea's surface.
        carved = (
            solve_downstream(downhill, power / (1 + power), (heights + silt + depths) / (1 + power)) - depths
        )

        # Uplift gives back what was taken, by height, so the land stays as tall and its ridges sharpen.
        uplift = stage.altitudes * stage.mobility
        lost = float((heights - carved).sum(dtype=np.float64)) / (float(uplift.sum(dtype=np.float64)) or 1)
        room = float(stage.heights.max() + _HEADROOM * stage.relief - carved.max())
        carved += uplift * np.float32(max(0, min(lost, room)))

        # Rock that is steeper than scree can lie slides to its receiver, and soil creeps.
        excess = np.maximum(carved - carved.take(downhill) - rates.steepest * distances, 0)
        excess *= stage.mobility * np.float32(_TALUS_RATE * self._strength)
        scree = sum_by(downhill, excess, count) * stage.mobility
        carved += scree - excess
        carved += (
            (stage.graph.smoothed(carved) - carved)
            * stage.mobility
            * rates.creep
            * np.float32(self._strength)
        )
        self._heights = carved
        self._sediment = self._sediment + (silt + np.maximum(scree - excess, 0)) / np.float32(stage.cell)
        return receivers


@dataclass(frozen=True, eq=False)
class _Rates:
    """What holds for every step of a stage. The arrays are (points,)."""

    incision: Floats
    steepest: Floats
    creep: Floats
    deepest_silt: float
    vigour: float
