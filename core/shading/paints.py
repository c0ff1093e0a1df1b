"""What a material gives each point of a surface: its colour, its own light, and what shows through it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Ints, blocks, groups, rows
from ..scene import Scenery
from .expressions import (
    ONE,
    ZERO,
    ShadingPoints,
    Value,
    add,
    apply,
    attribute,
    complement,
    multiply,
    saturate,
    texture,
)
from .picture import Picture

CHANNELS = "colour", "emission", "transparency", "transmission"
FLAT_CHANNELS = "colour", "emission", "transparency"
"""Those that a cell or a fill needs, as it shows nothing through glass."""
SURFACE_CHANNELS = *CHANNELS, "roughness", "metallic", "tilt"
"""Those that it takes to stand in for a material."""
_THROUGH_GLASS = (0.8,)
"""The share of what is behind glass that shows."""


@dataclass(frozen=True, eq=False)
class NormalMap:
    """What a material's Normal Map node is given."""

    colour: Value
    uv_map: str | None
    """The attribute that gives its tangents, or None for a map in the mesh's own space."""
    strength: Value = ONE


@dataclass(frozen=True, eq=False)
class Paint:
    """A material. Each channel is a tuple of linear values, or an expression that varies over the surface."""

    colour: Value = (0.8, 0.8, 0.8)
    picture: Picture | None = None
    """A texture to multiply the colour by."""
    uv_map: str = ""
    """The attribute that places the texture."""
    emission: Value = ZERO
    transparency: Value = ZERO
    """One minus alpha: how much of the surface is not there."""
    transmission: Value = ZERO
    """How much of it is glass."""
    culls_backs: bool = False
    """Whether its faces cannot be seen from behind."""
    roughness: Value = (0.5,)
    metallic: Value = ZERO
    occlusion: Value = ONE
    """As a glTF material has it: 1 in the open."""
    normal_map: NormalMap | None = None
    tilt: Value = (0.5,)
    """What bumps add to the normal in the scene's space, divided by 4 and about a half."""

    @property
    def albedo(self) -> Value:
        """The colour, with the texture."""
        colour = self.colour[:3] if isinstance(self.colour, tuple) else self.colour
        if not self.picture:
            return colour
        return multiply(colour, texture(self.picture, attribute(self.uv_map)[0])[0])

    @property
    def appearance(self) -> Value:
        """One colour to stand for it: as under a white sky, but with a bright glow dimmed to keep its hue."""
        total = add(self.albedo, self.emission)
        return apply(lambda values: values / np.maximum(values.max(axis=1, keepdims=True), 1), total)

    @property
    def opacity(self) -> Value:
        """How much it hides of what is behind."""
        glass = multiply(saturate(self.transmission), _THROUGH_GLASS)
        return multiply(complement(saturate(self.transparency)), complement(glass))


def one_sided(scenery: Scenery, paints: Sequence[Paint]) -> Flags:
    """(triangles,) whether each cannot be seen from behind."""
    return np.array([paint.culls_backs for paint in paints]).take(scenery.materials, mode="clip")


def on_scenery(
    scenery: Scenery,
    values: Sequence[Value],
    triangles: Ints,
    weights: Floats,
    channels: int = 3,
    nearest: bool = False,
) -> Floats:
    """(n, channels) each material's value, on (n,) triangles of the scenery at (n, 3) barycentric weights."""
    materials = np.minimum(scenery.materials_of(triangles), len(values) - 1)
    found, is_varying = constants(values, channels)
    found, varying = found.take(materials, axis=0), np.flatnonzero(is_varying.take(materials))
    for chosen, material, points in points_by_material(
        scenery, len(values), triangles.take(varying), rows(weights, varying), nearest
    ):
        found[varying.take(chosen)] = points.evaluate(values[material])
    return found


def points_by_material(
    scenery: Scenery, count: int, triangles: Ints, weights: Floats, nearest: bool = False
) -> Iterator[tuple[Ints, int, ShadingPoints]]:
    """Points on (n,) triangles at (n, 3) weights, in blocks that have one mesh and one of `count` materials.

    A block is its places among the n, its material, and its points.
    """
    starts = scenery.prototypes.first_triangles
    keys = (np.searchsorted(starts, triangles, "right") - 1) * count
    keys += np.minimum(scenery.materials_of(triangles), count - 1)
    keys = keys.astype(np.min_scalar_type(len(starts) * count))
    for group in groups(keys):
        number, material = divmod(int(keys[group[0]]), count)
        model = scenery.models[number]
        for block in blocks(len(group)):
            chosen = group[block]
            instances, own = np.divmod(triangles.take(chosen) - starts[number], len(model.corners))
            corners = rows(model.corners, own)
            yield (
                chosen,
                material,
                ShadingPoints(model.mesh, corners, rows(weights, chosen), nearest, instances),
            )


def is_one_colour(scenery: Scenery, values: Sequence[Value]) -> bool:
    """Whether each material's value is the same everywhere, which it is if it reads only missing layers."""
    found = set()
    for model in (model for model in scenery.models if len(model.corners)):
        probes = ShadingPoints(model.mesh, model.corners[[0, 0]], np.eye(3, dtype=np.float32)[:2])
        for number in set(model.materials.clip(max=len(values) - 1).tolist()):
            value = probes.evaluate(values[number])  # It has one row unless it can vary.
            found.add(tuple(value[0]))
            if len(value) > 1 or len(found) > 1:
                return False
    return True


def on_mesh(points: ShadingPoints, values: Sequence[Value]) -> Floats:
    """(n, 3) each material slot's value, at these points."""
    slots, found = points.slots.clip(0, len(values) - 1), np.empty((len(points.corners), 3), np.float32)
    for chosen in groups(slots):
        found[chosen] = points.select(chosen).evaluate(values[slots[chosen[0]]])
    return found


def constants(values: Sequence[Value], channels: int = 1) -> tuple[Floats, Flags]:
    """(values, channels) the constants, with zero for those that vary, and (values,) flags for those."""
    table = [np.broadcast_to(value if isinstance(value, tuple) else ZERO, channels) for value in values]
    return np.array(table, np.float32), np.array([not isinstance(value, tuple) for value in values])
