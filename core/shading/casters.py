"""What casts shadows: which objects, for which rays, and how much light their materials let through."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from uuid import uuid4

import numpy as np

from ..arrays import Flags, Floats
from ..scene import Model, Scenery
from .cloud import Cloud
from .expressions import ZERO, Value, complement, is_constant
from .hulls import inverted_hulls
from .lights import Light
from .paints import Paint, constants, one_sided

SHADOW_RAYS, DIFFUSE_RAYS = "shadow rays", "diffuse rays"
"""As in Cycles, lamps are reached by the first kind, and the world by the second."""


@dataclass(frozen=True)
class Linking:
    """An object's ray visibility and light linking."""

    is_seen: bool = True
    """Whether the camera sees it."""
    unlit_by: frozenset[str] = frozenset()
    """The `receivers` of the lamps that do not light it."""
    lets_by: frozenset[str] = frozenset()
    """The kinds of ray that pass through it, and the `blockers` of the lamps whose light does."""


@dataclass(frozen=True, eq=False)
class LinkedModel(Model):
    """A model whose instances have all the same linking."""

    linking: Linking = field(default_factory=Linking)


def linking_of(model: Model) -> Linking:
    """A plain model is seen, is lit by every lamp, and stops every ray."""
    return model.linking if isinstance(model, LinkedModel) else Linking()


def receivers(scenery: Scenery, light: Light) -> Flags:
    """(triangles,) whether the lamp's linking lets it light each."""
    return scenery.gather(
        lambda model: np.full(len(model.corners), light.receivers not in linking_of(model).unlit_by)
    )


@dataclass(frozen=True, eq=False)
class ShadowPaint(Paint):
    """A material as shadow rays find it. Its transparency can have a colour."""

    behind: Paint | None = None
    """What a ray finds that meets the back of a face, if that differs."""
    extinction: Value = ZERO
    """Of the fog inside it: the share of the light that is lost over a short way, for each scene unit."""
    cloud: Cloud | None = None
    """How that varies, if it does."""


@dataclass(frozen=True, eq=False)
class Casters:
    """Scenery that is in the light's way. `paints` has one for each material."""

    scenery: Scenery = field(default_factory=lambda: Scenery([]))
    paints: Sequence[Paint] = (Paint(),)
    paint_key: str = field(default_factory=lambda: uuid4().hex)
    """Casters may share this if their paints, and the layers that those read, are the same."""
    _stopping: dict[tuple[str, ...], Flags] = field(default_factory=dict)

    @cached_property
    def corners(self) -> Floats:
        """(3, triangles, 3) in the scene's space."""
        return np.stack(self.scenery.triangles.corners())

    @cached_property
    def transmittances(self) -> tuple[list[Value], list[Value]]:
        """For each material, what gets through a face from the front, and from behind."""
        backs = [getattr(paint, "behind", None) or paint for paint in self.paints]
        return [complement(paint.opacity) for paint in self.paints], [complement(b.opacity) for b in backs]

    @cached_property
    def extinctions(self) -> Floats:
        """(materials, 3) of the fog in each."""
        return constants([getattr(paint, "extinction", ZERO) for paint in self.paints], 3)[0]

    @cached_property
    def holds_fog(self) -> Flags:
        """(triangles,)"""
        return self.extinctions.any(axis=1).take(self.scenery.materials, mode="clip")

    @cached_property
    def is_outline(self) -> Flags:
        """(triangles,) whether each is part of an inverted hull, a drawn line that casts no shadow."""
        if not any(paint.culls_backs for paint in self.paints):
            return np.zeros(self.corners.shape[1], bool)
        return inverted_hulls(self.scenery, one_sided(self.scenery, self.paints))

    @cached_property
    def is_solid(self) -> Flags:
        """(triangles,) whether each lets no light through anywhere."""
        table = np.array(
            [is_constant(a, 0) and is_constant(b, 0) for a, b in zip(*self.transmittances, strict=True)]
        )
        if table.all():
            return np.ones(self.corners.shape[1], bool)
        return table.take(self.scenery.materials, mode="clip")

    def stopping(self, *rays: str) -> Flags:
        """(triangles,) whether each is there for a ray that is all of these. See `Linking.lets_by`."""
        if rays not in self._stopping:
            self._stopping[rays] = ~self.is_outline & self.scenery.gather(
                lambda model: np.full(len(model.corners), linking_of(model).lets_by.isdisjoint(rays))
            )
        return self._stopping[rays]
