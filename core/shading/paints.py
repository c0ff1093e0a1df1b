"""A surface's own colour: a constant, times a picture, times a colour attribute."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats, Ints, groups, offsets, rows
from ..colours import to_linear
from ..mesh import Mesh
from ..scene import Scenery
from ..vectors import scaled


@dataclass(frozen=True, eq=False)
class Picture:
    """A texture, and how to sample it."""

    pixels: Floats
    """(rows, columns, channels), with the bottom row first."""
    is_srgb: bool = False
    repeats: bool = True
    is_blocky: bool = False

    def at(self, uvs: Floats, nearest: bool = False) -> Floats:
        """(n, channels) linear values at (n, 2) UVs.

        Filtering is bilinear, unless it is blocky or `nearest` is set.
        """
        height, width, channels = self.pixels.shape
        table = self.pixels.reshape(-1, channels)
        coordinates = np.nan_to_num(uvs) * np.array([width, height], np.float32)

        def texels(x: Ints, y: Ints) -> Floats:
            x, y = (x % width, y % height) if self.repeats else (x.clip(0, width - 1), y.clip(0, height - 1))
            return table.take(y * width + x, axis=0)

        if nearest or self.is_blocky:
            values = texels(*np.floor(coordinates).astype(np.intp).T)
        else:
            corners = np.floor(coordinates - 0.5)
            x, y = corners.astype(np.intp).T
            s, t = (coordinates - 0.5 - corners).T[..., None].astype(np.float32)
            low, high = (texels(x, row) * (1 - s) + texels(x + 1, row) * s for row in (y, y + 1))
            values = low + (high - low) * t
        if self.is_srgb:
            values[:, :3] = to_linear(values[:, :3])
        return values


@dataclass(frozen=True, eq=False)
class Paint:
    """A material's base colour, which is the product of those parts that it has."""

    colour: tuple[float, ...] = (0.8, 0.8, 0.8, 1.0)
    picture: Picture | None = None
    uv_map: str = ""
    mapping: Floats = field(default_factory=lambda: np.eye(3)[:2])
    """(2, 3) from a UV to the picture."""
    layer: str | None = None
    """A colour attribute's name."""
    opacity: Picture | None = None
    """One channel, through the same UVs."""
    has_no_material: bool = False
    """Whether the attribute, where there is one, replaces the colour, as for a mesh with no material."""


def interpolate_corners(values: Floats, corners: Ints, weights: Floats) -> Floats:
    """(n, d) the (corners, d) values at (n, 3) corners, summed by (n, 3) barycentric weights."""
    a, b, c = (scaled(rows(values, corners[:, n]), weights[:, n]) for n in range(3))
    return a + b + c


def painted(
    mesh: Mesh, paints: Sequence[Paint], corners: Ints, weights: Floats, nearest: bool = False
) -> Floats:
    """(n, 4) linear colours at (n, 3) corners and barycentric weights.

    `paints` has one for each material slot.
    """
    layer, colours = mesh.attributes.get("material_index"), np.empty((len(corners), 4), np.float32)
    slots = (
        layer.values.take(mesh.corner_faces.take(corners[:, 0])).clip(0, len(paints) - 1)
        if layer and len(paints) > 1
        else None
    )
    for chosen in [np.s_[:]] if slots is None else groups(slots.astype(np.int16)):
        paint = paints[0 if slots is None else slots[chosen][0]]
        here = corners[chosen]
        chosen_weights = weights[chosen]
        colour = np.array(paint.colour, np.float32)
        if paint.picture or paint.opacity:
            uvs = mesh.attributes.get(paint.uv_map)
            coordinates = (
                interpolate_corners(uvs.values[:, :2], mesh.elements_at(here, uvs.domain), chosen_weights)
                if uvs
                else 0 * chosen_weights[:, :2]
            )
            coordinates = coordinates @ paint.mapping[:, :2].T.astype(np.float32) + paint.mapping[
                :, 2
            ].astype(np.float32)
            colour = np.tile(colour, (len(coordinates), 1))
            colour[:, :3] *= paint.picture.at(coordinates, nearest)[:, :3] if paint.picture else 1
            colour[:, 3:] *= paint.opacity.at(coordinates, nearest) if paint.opacity else 1
        if paint.layer is not None and (tints := mesh.attributes.get(paint.layer)) and "COLOR" in tints.kind:
            chosen_weights = (
                (chosen_weights.argmax(axis=1)[:, None] == np.arange(3)).astype(np.float32)
                if nearest
                else chosen_weights
            )
            colour = (1 if paint.has_no_material else colour) * np.maximum(
                interpolate_corners(tints.values, mesh.elements_at(here, tints.domain), chosen_weights),
                np.array([0, 0, 0, 1], np.float32),
            )
        colours[chosen] = colour
    return colours


def surface_colours(
    scenery: Scenery, paints: Sequence[Paint], triangles: Ints, weights: Floats, nearest: bool = False
) -> Floats:
    """(n, 4) linear colours on (n,) triangles of the scenery, at (n, 3) barycentric weights."""
    colours = np.empty((len(triangles), 4), np.float32)
    starts = offsets(np.array([len(model.corners) * len(model.matrices) for model in scenery.models]))
    numbers = (
        np.searchsorted(starts, triangles, "right").astype(np.uint16 if len(starts) < 2**16 else np.int32) - 1
    )
    for chosen in groups(numbers):
        model = scenery.models[numbers[chosen[0]]]
        corners = rows(
            model.corners, (triangles.take(chosen) - starts[numbers[chosen[0]]]) % len(model.corners)
        )
        own = [paints[min(number, len(paints) - 1)] for number in model.materials]
        colours[chosen] = painted(model.mesh, own, corners, rows(weights, chosen), nearest)
    return colours
