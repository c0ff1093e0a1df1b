"""The rules: how readily items settle on each part of a surface."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats, Ints, indices, planar, rows, smoothstep
from ..errors import InputError, SettingError
from ..mesh import Mesh, triangulate
from ..settings.scatter import ScatterSettings
from ..space.quartering import Quartering, longest_sides
from ..space.viewpoint import Viewpoint
from ..terrain.cover import ATTRIBUTES
from ..vectors import cross, length, reciprocal, scaled, width

_BARRED = {"water": 0.25, "river": 0.25, "road": 0.1, "plot": 0.5}
"""The masks that keep everything off a face, if they are over this at any of its corners."""
_LIKINGS = {
    "FOREST": {"forest": 1.0, "grass": 0.004},
    "OPEN": {"grass": 1.0, "forest": 0.5, "scree": 0.25, "sand": 0.02},
    "STONY": {"scree": 1.0, "rock": 0.3, "grass": 0.15, "forest": 0.15, "mud": 0.3, "sand": 0.03},
}
MASKS = *_BARRED, "height", "moisture", "metre", "slope", *ATTRIBUTES.values()
"""The attributes of a terrain that the rules read."""
_SOFTNESS = 0.08
"""The share of a range over which items thin out towards its end."""
_UNDERSIDE, _ROUNDED = 0.2, 0.35
"""A rounded body has this share of its area facing down, and a height of this share of its width."""


@dataclass(frozen=True, eq=False)
class Surface:
    """What to scatter on, with Z up."""

    positions: Floats
    """(vertices, 3)"""
    triangles: Ints
    """(triangles, 3) vertices."""
    masks: Mapping[str, Floats] = field(default_factory=dict)
    """(vertices,) for those of `MASKS` that it has."""
    painted: Floats | None = None
    """(triangles, 3) the values of the Mask setting at their corners."""
    tree_line: float = np.inf
    """As a value of the `height` mask."""

    @classmethod
    def of(cls, mesh: Mesh, mask: str = "", tree_line: float = np.inf) -> "Surface":
        """`mask` names the attribute that says where, if any."""
        mesh = triangulate(mesh)
        corners = indices(mesh.count("CORNER")).reshape(-1, 3)
        if mask and mask not in mesh.attributes:
            raise SettingError(f"There is no attribute '{mask}': choose another Mask, or none")
        layer, known = mesh.attributes.get(mask), mesh.attributes.keys() & set(MASKS)
        masks = {name: mesh.attributes[name].values for name in known}
        painted = layer.values.take(mesh.elements_at(corners, layer.domain)) if layer else None
        return cls(mesh.positions, mesh.corner_verts.reshape(-1, 3), masks, painted, tree_line)

    @cached_property
    def is_rounded(self) -> bool:
        """Whether it is a body, such as a planet, and not a piece of ground or a slab."""
        step = 1 + len(self.triangles) // 4999
        a, b, c = rows(self.positions, self.triangles[::step].T)
        areas = length(normals := cross(b - a, c - a))
        has_underside = areas[normals[:, 2] < -0.1 * areas].sum() > _UNDERSIDE * areas.sum() / 2
        has_top = areas[normals[:, 2] > 0.1 * areas].sum() > _UNDERSIDE * areas.sum() / 2
        return bool(has_top and has_underside and np.ptp(a[:, 2]) > _ROUNDED * width(a))

    def stands_outwards(self, settings: ScatterSettings) -> bool:
        return self.is_rounded if settings.up == "AUTO" else settings.up == "NORMAL"


@dataclass(frozen=True, eq=False)
class Habitat:
    """The triangles on which something can stand."""

    corners: tuple[Floats, ...]
    """Three of (triangles, 3)."""
    weights: Floats
    """(triangles, 3) from 0 to 1 at each corner."""
    normals: Floats
    """(triangles, 3) of length one."""
    areas: Floats
    """(triangles,) in plan where items stand upright, so that raising the land moves none of them."""
    keys: Ints
    """(triangles,) a number that stays with each, whichever others are ruled out."""

    @classmethod
    def of(cls, surface: Surface, settings: ScatterSettings) -> "Habitat":
        if not len(surface.triangles):
            raise InputError("It has no faces to scatter on")
        weights = planar(rows(_liking(surface, settings), surface.triangles.T).T)
        if surface.painted is not None:
            none, most = settings.mask_range
            weights *= np.clip((surface.painted - none) / ((most - none) or 1e-9), 0, 1)
        # What is barred has a weight of minus infinity, which no other corner makes up for.
        keys = np.flatnonzero(weights[:, 0] + weights[:, 1] + weights[:, 2] > 0).astype(np.int32)
        triangles, points = rows(surface.triangles, keys), planar(surface.positions)
        a, b, c = (rows(points, corner) for corner in triangles.T)
        doubled = length(normals := cross(b - a, c - a))
        normals, weights = scaled(normals, reciprocal(doubled)), rows(weights, keys)
        if surface.stands_outwards(settings):
            slopes = surface.masks.get("slope", np.zeros(len(points), np.float32))
            slopes = np.float32(np.pi / 2) * slopes.take(triangles[:, 0])
        else:
            slopes = np.arccos(normals[:, 2].clip(-1, 1))
            doubled *= np.abs(normals[:, 2]) if settings.max_slope < np.radians(75) else 1
        weights = scaled(weights, _within(slopes, settings.min_slope, settings.max_slope, np.pi))
        return cls((a, b, c), weights, normals, doubled / 2, keys)

    @cached_property
    def peaks(self) -> Floats:
        """(triangles,) the highest weight on each."""
        return np.maximum(np.maximum(self.weights[:, 0], self.weights[:, 1]), self.weights[:, 2])

    @cached_property
    def balls(self) -> tuple[Floats, Floats]:
        """The (triangles, 3) centres and (triangles,) radii of balls that hold them."""
        centres = sum(self.corners[1:], self.corners[0]) / 3
        return centres, np.maximum.reduce([length(corner - centres) for corner in self.corners])

    def take(self, chosen: Ints) -> "Habitat":
        corners = tuple(rows(corner, chosen) for corner in self.corners)
        others = self.weights, self.normals, self.areas, self.keys
        return Habitat(corners, *(rows(each, chosen) for each in others))

    def seen_from(self, viewpoint: Viewpoint, reach: float) -> "Habitat":
        """The part that the camera wants, split until its weight is about even over each triangle."""

        def matter(centres: Floats, radii: Floats) -> Flags:
            return viewpoint.weights(centres, reach, radii) > 0

        def are_large(centres: Floats, radii: Floats) -> Flags:
            near = np.maximum(viewpoint.distances(centres), max(viewpoint.thin_beyond, reach))
            return (radii > near / 4) & matter(centres, radii)

        seen = self.take(np.flatnonzero(matter(*self.balls)))
        if not (is_large := are_large(*seen.balls)).any():
            return seen
        small, large = seen.take(np.flatnonzero(~is_large)), seen.take(np.flatnonzero(is_large))
        whole = np.stack(large.corners, axis=1)
        tree = Quartering.of(
            whole, lambda pieces: are_large(pieces.mean(axis=1), 0.67 * longest_sides(pieces))
        )
        roots, blends = tree.roots.take(tree.leaves), rows(tree.weights, tree.leaves)
        pieces = replace(
            large.take(roots),
            corners=tuple((blends @ whole[roots]).transpose(1, 0, 2)),
            weights=(blends @ large.weights[roots, :, None])[..., 0],
            areas=large.areas.take(roots) * np.abs(np.linalg.det(blends)),
            keys=~(large.keys.take(roots) * 7919 + (blends.sum(axis=1) @ [1e9, 1e5, 0]).astype(np.int64)),
        )
        return small.joined(pieces)

    def joined(self, other: "Habitat") -> "Habitat":
        names = "weights", "normals", "areas", "keys"
        corners = tuple(
            planar(np.concatenate(pair)) for pair in zip(self.corners, other.corners, strict=True)
        )
        return Habitat(corners, *(np.concatenate([getattr(self, n), getattr(other, n)]) for n in names))


def _liking(surface: Surface, settings: ScatterSettings) -> Floats:
    """(vertices,) from 0 to 1, or hugely negative where the faces round a vertex must stay bare."""
    masks, heights = surface.masks, surface.positions[:, 2]
    liking, is_barred = np.ones(len(heights), np.float32), np.zeros(len(heights), bool)
    if settings.habitat in _LIKINGS and ATTRIBUTES["grass"] in masks:
        liking = _by_cover(masks, settings.habitat)
    if settings.habitat in ("FOREST", "OPEN", "GREEN") and "height" in masks and surface.tree_line < 1:
        line = surface.tree_line + 0.12 * (settings.habitat == "OPEN")
        liking *= smoothstep(masks["height"], line + 0.05, line - 0.05)
    for name in _BARRED.keys() & masks.keys() if settings.habitat != "ANY" else ():
        is_barred |= masks[name] > _BARRED[name]
    if settings.height_range != (0, 1):
        if not (surface.is_rounded and "height" in masks):
            masks = {**masks, "height": (heights - heights.min()) / (np.ptp(heights) or np.float32(1))}
        liking *= (within := _within(masks["height"], *settings.height_range))
        is_barred |= (within == 0) & (len(heights) > 1000)
    if settings.moisture_range != (0, 1):
        if "moisture" not in masks:
            raise SettingError("It has no moisture: erode it first, or set Moisture Range back to 0 and 1")
        liking *= _within(masks["moisture"], *settings.moisture_range)
    return np.where(is_barred, np.float32(-1e9), liking)


def _by_cover(masks: Mapping[str, Floats], habitat: str) -> Floats:
    """Land that has next to none of what they like, such as a desert, is as good everywhere."""
    liking = sum(masks[ATTRIBUTES[layer]] * np.float32(share) for layer, share in _LIKINGS[habitat].items())
    liking = np.asarray(liking, np.float32)
    if habitat == "FOREST":  # The material draws a forest's edge where its weight is about a half.
        liking = smoothstep(liking, 0.25, 0.7) + np.minimum(liking, _LIKINGS[habitat]["grass"])
    return liking.clip(0, 1) if liking.max() > 1e-3 else np.ones_like(liking)


def _within(values: Floats, low: float, high: float, top: float = 1.0) -> Floats:
    """(n,) 1 well inside a range, and 0 outside it. An end at 0 or at `top` is no limit."""
    low, high = sorted((low, high))
    edge, weights = _SOFTNESS * (high - low) + 1e-6, np.ones(len(values), np.float32)
    if low > 0:
        weights *= smoothstep(values, low, low + edge)
    if high < top - 1e-6:
        weights *= smoothstep(values, high + 1e-6, high - edge)
    return weights
