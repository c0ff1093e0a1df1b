"""What lights a mesh, and what stands round it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import uuid4

import numpy as np

from ..arrays import Floats
from .casters import Casters, Linking
from .lights import Light
from .paints import Paint
from .sky import World


@dataclass(frozen=True, eq=False)
class Surroundings:
    """All that the light on a mesh depends on, apart from the mesh."""

    lights: Sequence[Light] = ()
    world: World = (0.0, 0.0, 0.0)
    matrix: Floats = field(default_factory=lambda: np.eye(4))
    """(4, 4) from the mesh's space to the scene's."""
    others: Casters = field(default_factory=Casters, compare=False)
    """All else that casts shadows."""
    left_out: frozenset[str] = field(default=frozenset(), compare=False)
    """The names of any among the others that do not count, such as the mesh's own object."""
    mirrors: Sequence[Floats] = ()
    """(4, 4) for each copy of the mesh that casts them, in the scene's space."""
    eye: Floats | None = None
    """(4,) the viewer's homogeneous position, for highlights."""
    paints: Sequence[Paint] = (Paint(),)
    shading_angle: float | None = None
    """The angle of any Smooth by Angle modifier, in radians."""
    linking: Linking = field(default_factory=Linking)
    shadow_paints: Sequence[Paint] = (Paint(),)
    """The mesh's own materials, as shadow rays find them."""
    shadow_paint_key: str = field(default_factory=lambda: uuid4().hex, compare=False)
    """See `Casters.paint_key`."""
