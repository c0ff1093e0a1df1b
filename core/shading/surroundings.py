"""What lights a mesh, and what stands round it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from uuid import uuid4

import numpy as np

from ..arrays import Floats
from ..mesh import Attribute, Mesh
from .casters import Casters, Linking, linking_of
from .lights import Light
from .paints import Paint
from .sky import World

_SHAPE = "positions", "corner_verts", "material_indices"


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
    """The mesh's own materials, as shadow rays and bounces find them."""
    shadow_layers: Mapping[str, Attribute] = field(default_factory=dict, compare=False)
    """Any that those read, besides the mesh's own."""
    shadow_paint_key: str = field(default_factory=lambda: uuid4().hex, compare=False)
    """See `Casters.paint_key`."""

    @cached_property
    def extent(self) -> float:
        """Of the others that count."""
        return self.others.extent_without(self.left_out)

    def holds(self, mesh: Mesh) -> bool:
        """Whether all that is left out of the others is this very mesh, so that they can stand for it."""
        prototypes = self.others.scenery.prototypes
        owners = [owner for name in self.left_out for owner in self.others.owners_named.get(name, ())]
        if len(owners) != 1 or len(self.mirrors):
            return False
        model = prototypes.models[prototypes.owner_models[owners[0]]]
        pairs = (
            (prototypes.matrices[owners[0]], self.matrix),
            *((getattr(model.mesh, name), getattr(mesh, name)) for name in _SHAPE),
        )
        return linking_of(model).lets_by == self.linking.lets_by and all(
            np.array_equal(*pair) for pair in pairs
        )
