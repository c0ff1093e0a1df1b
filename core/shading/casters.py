"""What casts shadows: which objects, for which rays, and how much light their materials let through."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from uuid import uuid4

import numpy as np

from ..arrays import Flags, Floats
from ..scene import Model, Scenery
from .expressions import ZERO, Value, complement, is_constant
from .lights import Light
from .paints import Paint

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
    extinction: tuple[float, ...] = ZERO
    """Of the fog inside it: the share of the light that is lost over a short way, for each scene unit."""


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
    def extinctions(self) -> Floats | None:
        """(3, triangles) of the fog that each encloses, unless there is no fog."""
        table = np.array([np.broadcast_to(getattr(paint, "extinction", ZERO), 3) for paint in self.paints])
        if not table.any():
            return None
        is_closed = self.scenery.is_closed.take(self.scenery.owners)
        return table.T.astype(np.float32).take(self.scenery.materials, axis=1, mode="clip") * is_closed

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
            self._stopping[rays] = self.scenery.gather(
                lambda model: np.full(len(model.corners), linking_of(model).lets_by.isdisjoint(rays))
            )
        return self._stopping[rays]
