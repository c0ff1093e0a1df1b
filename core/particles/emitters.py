"""Where particles start, and with what velocity."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, indices, planar, rows, sum_by
from ..errors import InputError
from ..noise import uniform
from ..settings.particles import ParticleSettings, StrandSettings
from ..space.area_sampling import AreaDistribution
from ..space.segments import SegmentHits, intersect_segments
from ..space.triangles import Triangles
from ..vectors import cross, dot, length, scaled, transformed, unit
from .flow import Domain
from .stage import Body

_X, _, _Z = np.eye(3, dtype=np.float32)
_TRIES = 200_000
"""Points to try in an emitter's box at a time."""
_THINNEST = 1e-3
"""The fraction of its box that an emitter must fill to have a volume."""
_INLET_TRIES = 20_000


def sample_cone(axes: Floats, angle: float, uniforms: Floats) -> Floats:
    """(n, 3) unit vectors spread evenly within `angle` radians of (n, 3) unit axes, from (n, 2) uniforms."""
    height = 1 - uniforms[:, 0] * np.float32(1 - np.cos(angle))
    radius, turn = np.sqrt(np.maximum(1 - height**2, 0)), np.float32(2 * np.pi) * uniforms[:, 1]
    upright = np.abs(axes[:, 2:]) > 0.7
    right = unit(cross(axes, planar(np.where(upright, _X, _Z))))
    return (
        scaled(axes, height)
        + scaled(right, radius * np.cos(turn))
        + scaled(cross(axes, right), radius * np.sin(turn))
    )


def sample_sphere(seed: int, layer: int, ids: Ints) -> Floats:
    """(n, 3) a uniformly random unit vector for each of (n,) ids."""
    return sample_cone(planar(np.tile(_Z, (len(ids), 1))), np.pi, uniform(seed, layer, ids, 2))


@dataclass(frozen=True, eq=False)
class Sites:
    """Points that move with a body. Each is a weighted sum of the corners of k triangles."""

    triangles: Ints
    """(n, k) triangles of the body."""
    weights: Floats
    """(n, k, 3) the weights of their corners, which add up to one for each site."""

    def blend(self, at_corners: Callable[[Ints, int], Floats]) -> Floats:
        """(n, d) values at the sites. `at_corners` gives (n, d) values at one corner of (n,) triangles."""
        parts = [
            scaled(at_corners(self.triangles[:, k], corner), self.weights[:, k, corner])
            for k in range(self.triangles.shape[1])
            for corner in range(3)
        ]
        return sum(parts[1:], parts[0])


def site_density(body: Body, settings: ParticleSettings | StrandSettings) -> Floats:
    """(triangles, 3) from 0 to 1 at each corner."""
    if body.density is None:
        return np.ones(body.triangles.shape, np.float32)
    low, high = settings.density_range
    return np.clip((body.density - low) / ((high - low) or 1e-9), 0, 1)


def surface_sites(body: Body, settings: ParticleSettings) -> Sites:
    """Random sites on the surface, by area and density. Area is taken at the largest of a few frames."""
    poses = (Triangles(body.at(frame), body.triangles) for frame in {0, body.frames // 2, body.frames - 1})
    areas = max((length(cross(b - a, c - a)) for a, b, c in map(Triangles.corners, poses)), key=np.sum)
    if not areas.sum() > 0:
        raise InputError("The emitter has no area: give it faces, or emit from a Point")
    distribution = AreaDistribution(areas, site_density(body, settings))
    if distribution.is_empty:
        raise InputError(f"'{settings.density}' leaves the emitter no area: paint it, or widen Density Range")
    ids = indices(settings.count)
    triangles, weights = distribution.sample(
        uniform(settings.seed, 0, ids), uniform(settings.seed, 1, ids, 4)
    )
    return Sites(triangles[:, None], weights[:, None])


def volume_sites(body: Body, settings: ParticleSettings) -> Sites:
    """Random sites inside. Each is tied to the surface above and below it, so it follows any deformation."""
    refusal = InputError("The emitter encloses no volume: close it, or emit from its Surface")
    if not len(body.triangles):
        raise refusal
    shape = Triangles(body.points[0], body.triangles)
    low, high = shape.bvh.low, shape.bvh.high
    found: list[tuple[Ints, Floats]] = []
    tried, batch = 0, min(max(2 * settings.count, 4000), _TRIES)
    while sum(len(triangles) for triangles, _ in found) < settings.count:
        points = low + uniform(settings.seed, 2, tried + indices(batch), 3) * (high - low)
        ray = np.array([0, 0, 1.01 * (high - low)[2]])
        above, below = (intersect_segments(shape, points, points + sign * ray) for sign in (1, -1))
        inside = (_winding(above, batch) != 0) & (_winding(below, batch) != 0)
        if not tried and inside.mean() < _THINNEST:
            raise refusal
        ends = [hits.select(np.flatnonzero(inside.take(hits.segments))).nearest() for hits in (above, below)]
        rise = ends[1].fractions / np.maximum(ends[0].fractions + ends[1].fractions, 1e-30)
        weights = [
            _weights(end) * fraction[:, None] for end, fraction in zip(ends, (rise, 1 - rise), strict=True)
        ]
        found.append((np.stack([end.triangles for end in ends], axis=1), np.stack(weights, axis=1)))
        tried += batch
    triangles, blends = (np.concatenate(parts)[: settings.count] for parts in zip(*found, strict=True))
    return Sites(triangles, blends.astype(np.float32))


def _winding(hits: SegmentHits, count: int) -> Floats:
    return sum_by(hits.segments, np.sign(hits.stops[:, 2] - hits.starts[:, 2]), count)


def _weights(hits: SegmentHits) -> Floats:
    u, v, _ = hits.coordinates_at(hits.fractions).T
    return np.stack([1 - u - v, u, v], axis=1)


def inlet_points(domain: Domain, stream: Callable[[Floats], Floats], settings: ParticleSettings) -> Floats:
    """(count, 3) points on the domain's walls, as dense as the inflow. With no inflow they are inside it."""
    tries = indices(max(_INLET_TRIES, 6 * settings.count))
    places, axes = domain.inlet * (2 * uniform(settings.seed, 3, tries, 3) - 1), tries % 3
    inside = transformed(places[: settings.count], domain.matrix)
    places[tries, axes] = walls = np.where(tries % 2, np.float32(0.9999), np.float32(-0.9999))
    points = transformed(places, domain.matrix).astype(np.float32)
    velocities = stream(points)
    inflow = np.maximum(-walls * dot(velocities, domain.axes[axes]), 0)
    if not inflow.sum() > 0.02 * length(velocities).sum():
        return inside
    totals = np.cumsum(inflow / domain.sides[axes])
    picks = np.searchsorted(totals, (indices(settings.count) + 0.5) / settings.count * totals[-1])
    return points[picks[np.argsort(uniform(settings.seed, 4, indices(settings.count)), kind="stable")]]


def launch(
    body: Body, sites: Sites | None, births: Floats, settings: ParticleSettings, frame_rate: float
) -> tuple[Floats, Floats, Floats]:
    """The (n, 3) positions, velocities and surface normals of particles born at (n,) fractional frames.

    Velocities are in scene units a second.
    """
    ids, seed = indices(len(births)), settings.seed
    frames = np.minimum(births.astype(np.intp), body.frames - 1)
    position, normal, axis = _posed(body, sites, frames)
    travel = np.zeros((1, 3), np.float32)
    if body.frames > 1:
        later = _posed(body, sites, np.minimum(frames + 1, body.frames - 1))
        travel, fraction = later[0] - position, (births - frames).astype(np.float32)
        position, normal, axis = (
            a + scaled(b - a, fraction) for a, b in zip((position, normal, axis), later, strict=True)
        )
    up = np.zeros_like(position) + _Z
    direction = unit({"UP": up, "AXIS": axis, "NORMAL": normal}[settings.aim])
    speeds = settings.speed * (1 - settings.variation * uniform(seed, 5, ids))
    velocity = scaled(sample_cone(direction, settings.spread, uniform(seed, 6, ids, 2)), speeds)
    if settings.scatter:
        position = position + scaled(
            sample_sphere(seed, 7, ids), settings.scatter * np.cbrt(uniform(seed, 8, ids))
        )
    return position, velocity + np.float32(settings.inherit * frame_rate) * travel, normal


def _posed(body: Body, sites: Sites | None, frames: Ints) -> tuple[Floats, Floats, Floats]:
    """At a whole frame for each site: its position and unit normal, and the body's Z."""
    table = planar(body.matrices[:, :3].transpose(0, 2, 1).reshape(-1, 12).astype(np.float32))
    columns = rows(table, np.minimum(frames, len(table) - 1))
    x, y, z, origin = (columns[:, 3 * n : 3 * n + 3] for n in range(4))
    if sites is None:
        return origin, unit(z), z

    def combined(axes: tuple[Floats, ...], vectors: Floats) -> Floats:
        return (
            scaled(axes[0], vectors[:, 0]) + scaled(axes[1], vectors[:, 1]) + scaled(axes[2], vectors[:, 2])
        )

    def corner(triangles: Ints, number: int) -> Floats:
        return rows(points, firsts + body.triangles[:, number].take(triangles))

    points = planar(body.points.reshape(-1, 3).astype(np.float32, copy=False))
    firsts = np.minimum(frames, len(body.points) - 1) * body.points.shape[1]
    if (smooth := body.normals) is not None:
        normal = sites.blend(lambda triangles, number: rows(smooth[:, number], triangles))
    else:
        a, b, c = (corner(sites.triangles[:, 0], number) for number in range(3))
        normal = cross(unit(b - a), unit(c - a))
    cofactors = cross(y, z), cross(z, x), cross(x, y)
    normal = unit(scaled(combined(cofactors, normal), np.sign(dot(x, cofactors[0]))))
    return combined((x, y, z), sites.blend(corner)) + origin, normal, z
