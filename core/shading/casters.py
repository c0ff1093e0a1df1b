"""What casts shadows: which objects, for which rays, and how much light their materials let through."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from uuid import uuid4

import numpy as np

from ..arrays import Flags, Floats, indices
from ..errors import LimitError
from ..hashing import fingerprint
from ..limits import check_size
from ..scene import Model, Scenery
from ..space.chunks import Chunks, InstancedChunks
from ..vectors import extent
from .cloud import Cloud
from .expressions import ZERO, Value, complement, is_constant
from .hulls import inverted_hulls
from .lights import Light
from .occluders import Occluders
from .paints import Paint, constants, one_sided

SHADOW_RAYS, DIFFUSE_RAYS = "shadow rays", "diffuse rays"
"""As in Cycles, lamps are reached by the first kind, and the world by the second."""
_CROWD = 50_000
"""A model whose instances have more triangles than this is held only once."""
_TRIANGLE_BYTES, _INSTANCE_BYTES = 300, 400
_MOST_TRIANGLES = 2**31 - 1
"""With all their instances. A hit holds its triangle's number in 32 bits."""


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


def check_casters(models: Sequence[Model], limit: float) -> None:
    """Raise `LimitError` if they would need more than `limit` bytes, or are too many to number."""
    totals = [len(model.corners) * len(model.matrices) for model in models]
    held = sum(
        len(model.corners) if total > _CROWD else total for model, total in zip(models, totals, strict=True)
    )
    size = held * _TRIANGLE_BYTES + _INSTANCE_BYTES * sum(len(model.matrices) for model in models)
    check_size(
        size, limit, f"The shadows of {held:,} triangles", "hide some from the render, or raise Size Limit"
    )
    if sum(totals) > _MOST_TRIANGLES:
        raise LimitError(f"{sum(totals):,} triangles are too many to cast shadows: hide some from the render")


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
    """Scenery that is in the light's way. `paints` has one for each material.

    Its flags are for the scenery's prototypes, so they do not grow with the instances.
    """

    scenery: Scenery = field(default_factory=lambda: Scenery([]))
    paints: Sequence[Paint] = (Paint(),)
    paint_key: str = field(default_factory=lambda: uuid4().hex)
    """Casters may share this if their paints, and the layers that those read, are the same."""
    _stopping: dict[tuple[str, ...], Flags] = field(default_factory=dict, init=False)
    _occluders: dict[str, Occluders] = field(default_factory=dict, init=False)

    @cached_property
    def key(self) -> str:
        """It changes when anything here does."""
        shapes = [
            (model.mesh.positions, model.mesh.corner_verts, model.corners, model.matrices, linking_of(model))
            for model in self.scenery.models
        ]
        return fingerprint(shapes, self.scenery.prototypes.materials, self.paint_key)

    @property
    def count(self) -> int:
        """Of the triangles of all the instances."""
        return int(self.scenery.prototypes.owner_starts[-1])

    @cached_property
    def middle(self) -> Floats:
        """(3,) a point among the instances, to hold coordinates about."""
        return np.median(self.scenery.prototypes.boxes[0], axis=0)

    @cached_property
    def farthest(self) -> float:
        """The largest coordinate, which sets how coarse the rounding is."""
        centres, halves = self.scenery.prototypes.boxes
        return float((np.abs(centres) + halves).max())

    def extent_without(self, names: frozenset[str]) -> float:
        """Of all the instances together, but for those of some objects."""
        left_out = [owner for name in names for owner in self.owners_named.get(name, ())]
        if not self.count or len(left_out) == len(self.scenery.names):
            return 0.0
        centres, halves = (np.delete(each, left_out, axis=0) for each in self.scenery.prototypes.boxes)
        return extent(np.concatenate([centres - halves, centres + halves]))

    @cached_property
    def owners_named(self) -> dict[str, list[int]]:
        """The instances of each object."""
        owners: dict[str, list[int]] = {}
        for number, name in enumerate(self.scenery.names):
            owners.setdefault(name, []).append(number)
        return owners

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
    def fogs(self) -> "Casters | None":
        """Only the models that hold fog."""
        is_fog = self.extinctions.any(axis=1)
        models = [model for model in self.scenery.given if is_fog.take(model.materials, mode="clip").any()]
        return replace(self, scenery=Scenery(models)) if models else None

    @cached_property
    def is_outline(self) -> Flags:
        """(prototypes,) whether each is part of an inverted hull, a drawn line that casts no shadow."""
        if not any(paint.culls_backs for paint in self.paints) or not self.count:
            return np.zeros(self.scenery.prototypes.starts[-1], bool)
        # One instance speaks for all. A scenery turns the triangles of a mirrored one round again.
        firsts = Scenery([model.subset([0]).by_handedness()[0] for model in self.scenery.models])
        return inverted_hulls(firsts, one_sided(firsts, self.paints))

    @cached_property
    def is_solid(self) -> Flags:
        """(prototypes,) whether each lets no light through anywhere."""
        table = [is_constant(a, 0) and is_constant(b, 0) for a, b in zip(*self.transmittances, strict=True)]
        return np.take(table, self.scenery.prototypes.materials, mode="clip")

    @cached_property
    def is_emissive(self) -> Flags:
        """(prototypes,) whether each may glow somewhere."""
        table = [not is_constant(paint.emission, 0) for paint in self.paints]
        return np.take(table, self.scenery.prototypes.materials, mode="clip")

    @cached_property
    def glows(self) -> bool:
        """Whether any does."""
        return bool(self.is_emissive.any())

    def stopping(self, *rays: str) -> Flags:
        """(prototypes,) whether each is there for a ray that is all of these. See `Linking.lets_by`."""
        if rays not in self._stopping:
            prototypes = self.scenery.prototypes
            stops = [linking_of(model).lets_by.isdisjoint(rays) for model in prototypes.models]
            self._stopping[rays] = ~self.is_outline & np.repeat(stops, np.diff(prototypes.starts))
        return self._stopping[rays]

    def occluders(self, rays: tuple[str, ...], origin: Floats, is_solid: bool) -> Occluders:
        """The solid triangles that stop such rays, or else the others. All who ask share them."""
        if (asked := repr((rays, origin.tolist(), is_solid))) not in self._occluders:
            chosen = self.stopping(*rays) & (self.is_solid == is_solid)
            if (key := fingerprint(chosen, origin)) not in self._occluders:
                self._occluders[key] = self._gathered(chosen, origin)
            self._occluders[asked] = self._occluders[key]
        return self._occluders[asked]

    def _gathered(self, chosen: Flags, origin: Floats) -> Occluders:
        prototypes, crowds = self.scenery.prototypes, []
        corners, numbers = [np.zeros((3, 0, 3))], [indices(0)]
        for number, model in enumerate(prototypes.models):
            start, stop = prototypes.starts[number : number + 2]
            if not len(own := np.flatnonzero(chosen[start:stop])):
                continue
            shifts = prototypes.first_triangles[number] + (stop - start) * np.arange(len(model.matrices))
            if len(shifts) > 1 and len(own) * len(shifts) > _CROWD:
                matrices = model.matrices.copy()
                matrices[:, :3, 3] -= origin
                crowds.append(
                    InstancedChunks(Chunks(prototypes.corners[:, start + own], own), matrices, shifts)
                )
            else:
                numbers.append(np.add.outer(shifts, own).ravel())
                corners.append(prototypes.placed(numbers[-1]))
        return Occluders(np.concatenate(corners, axis=1), origin, np.concatenate(numbers), crowds)
