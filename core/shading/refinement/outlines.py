"""The lines on a surface across which its light jumps.

A shadow's edge is a silhouette, as the lamp sees it, cast on a triangle behind it. Hidden-line removal from
the lamp leaves only those parts that have light beside them. Light also jumps where a wall meets a floor.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...arrays import Floats, Ints, concatenate_columns, first_equal, indices, pair_keys, renumber, rows
from ...jobs import Job, nth
from ...mesh import Mesh
from ...scene import Model, Scenery, View
from ...scene.view import lerp
from ...space.bvh import BVH
from ...space.camera import Camera
from ...space.coincidence import coincident
from ...vectors import cross, dot, length, reciprocal, scaled, sphere_points, unit
from ...visibility.roberts import visible_parts_job
from ...visibility.strokes import Paths, chained
from ..casters import SHADOW_RAYS
from ..lights import Light
from .receiver import Receiver, plane, sheets

_WIDEST = 0.12
"""Half the width of the widest penumbra that counts as an edge, as a fraction of the receiver's size."""
_CUBE_FACES = np.vstack([np.eye(3), -np.eye(3)])
"""Upright cameras that look these ways have frames that meet."""
_ASKEW = unit(np.array([0.31, 0.43, 0.85]))
"""A direction that no wall is likely to lie along."""
_CONE_SIDES = 96
_GRAZING = 0.02
"""A triangle that faces a lamp by a smaller cosine than this gets no light worth a shadow."""


@dataclass(frozen=True, eq=False)
class Outlines:
    """Paths on a receiver. A point is its x, y and z, and then half the penumbra's width across the rays."""

    paths: Paths
    lamp: Floats | None = None
    """(4,) the homogeneous position of the lamp whose shadows they are, if they are not contacts."""


def rays_from(lamp: Floats, points: Floats) -> Floats:
    """(..., 3) the unit directions in which a (4,) homogeneous lamp's light passes (..., 3) points."""
    return unit(points * lamp[3] - lamp[:3])


def contact_outlines(receiver: Receiver) -> list[Outlines]:
    """Where opaque triangles stand on the receiver, or pass through it.

    Where a wall and a floor are both the receiver's, each has an outline in the same place. Those are chained
    apart, and each is nudged along its own surface so that it is nearest to that.
    """
    bvh, lift, found = (
        receiver.triangles.bvh,
        receiver.surface.ray_bias,
        [(np.zeros((0, 2, 3)), np.zeros(0, bool))],
    )
    blockers = receiver.meter.blockers(
        (SHADOW_RAYS,),
        lambda centres, radii: length(centres.T - centres.T.clip(bvh.low, bvh.high)) <= radii + lift,
    )
    for theirs, ours in bvh.overlapping(blockers.min(axis=1) - lift, blockers.max(axis=1) + lift):
        corners = rows(blockers, theirs) - lift * rows(receiver.normals, ours)[:, None]
        heights = dot(corners - rows(receiver.corners, ours)[:, :1], rows(receiver.normals, ours)[:, None])
        crossing = np.flatnonzero((heights > 0).any(axis=1) & (heights < 0).any(axis=1))
        a, b, c = corners[crossing].transpose(1, 0, 2)
        normals = cross(b - a, c - a)
        sides = np.stack(
            [plane(cross(normals, stop - start), start) for start, stop in ((a, b), (b, c), (c, a))]
        )
        pairs, chords = receiver.chords(ours[crossing], plane(normals, a), sides)
        own = rows(receiver.normals, chords.parents)
        nudges = (_ASKEW - scaled(own, own @ _ASKEW)) * receiver.tolerance / 2
        found.append((receiver.points(chords) + nudges[:, None], (own - unit(normals[pairs])) @ _ASKEW > 0))
    segments, is_floor = concatenate_columns(found)
    segments, tolerance = np.pad(segments, ((0, 0), (0, 0), (0, 1))), receiver.tolerance
    return [
        Outlines(chained(_distinct(segments[each], tolerance), tolerance)) for each in (is_floor, ~is_floor)
    ]


def shadow_outlines(receiver: Receiver, light: Light) -> Job[Outlines]:
    """The edges of the shadows that are cast from the middle of a lamp, and of a spot's cone."""
    light = replace(light, matrix=light.matrix - np.outer([*receiver.meter.origin, 0], np.eye(4)[3]))
    lamp = np.append(light.back, [0]) if light.kind == "SUN" else np.append(light.position, [1])
    cosines = -dot(rays_from(lamp, receiver.corners), receiver.normals[:, None])
    lit = np.flatnonzero(cosines.max(axis=1) > _GRAZING)
    cameras = list(_cameras(light, receiver.corners[lit].reshape(-1, 3))) if len(lit) else []
    found = [np.zeros((0, 2, 4))]
    for number, camera in enumerate(cameras):
        found.append((yield from nth(_seen_edges(receiver, lit, light, camera), number, len(cameras))))
    segments = np.concatenate(found)
    segments = segments[segments[..., 3].min(axis=1) < _WIDEST * receiver.size]

    # For chaining, points slide down their rays by their widths, so no sharp edge is joined to a soft one.
    segments[..., :3] += rays_from(lamp, segments[..., :3]) * segments[..., 3:]
    paths = chained(_distinct(segments, receiver.tolerance), receiver.tolerance)
    paths.points[:, :3] -= rays_from(lamp, paths.points[:, :3]) * paths.points[:, 3:]
    return Outlines(paths, lamp)


def _distinct(segments: Floats, tolerance: float) -> Floats:
    """(n, 2, 4) segments, less the copies that two-sided faces make."""
    if not len(segments):
        return segments
    nodes = coincident(segments[..., :3].reshape(-1, 3), tolerance)
    return segments[first_equal(pair_keys(nodes[::2], nodes[1::2])) == indices(len(segments))]


def _cameras(light: Light, points: Floats) -> Iterator[Camera]:
    """Views from a lamp that between them take in (n, 3) points."""
    if light.kind == "SUN":
        camera = Camera.orthographic(points, light.back, 0.01, 1000, 1000)
        yield camera.clipped(-1e4 * camera.depth_range[1], camera.depth_range[1])
        return
    offsets = points - light.position
    far, middle = 1.01 * float(length(offsets).max()), unit(unit(offsets).mean(axis=0))
    spread = math.acos(np.clip((unit(offsets) @ middle).min(), -1, 1))
    view_from = partial(Camera.looking_at, light.position, width=1000, height=1000, near=far / 1e4, far=far)
    if spread < 1:
        yield view_from(light.position + middle, field_of_view=2.02 * spread)
    else:
        yield from (view_from(light.position + way, field_of_view=math.pi / 2) for way in _CUBE_FACES)


def _seen_edges(receiver: Receiver, lit: Ints, light: Light, camera: Camera) -> Job[Floats]:
    """(n, 2, 4) the parts of the outlines that are in one view from the lamp, on the (lit,) triangles."""
    targets = View(_as_scenery(receiver.corners[lit]), camera)
    if not len(targets.triangles.sources):
        return np.zeros((0, 2, 4))
    view = View(_as_scenery(_blockers_in(targets, receiver, light)), camera)
    silhouettes, (rim, blur) = _silhouettes(view), _cone(light, 10 * camera.depth_range[0])
    edges = np.concatenate([silhouettes, rim])
    numbers, segments = _cast(receiver, lit, targets, edges)
    if len(view.scenery.owners):
        parts, segments = yield from visible_parts_job(view, segments[:, 0], segments[:, 1])
        numbers = numbers[parts]

    # A penumbra widens with the gap between a silhouette and its shadow.
    ways, (start, stop) = rays_from(view.eye, segments), edges[numbers, :, None].transpose(1, 0, 2, 3)
    gaps = length(cross(segments - start, stop - start)) * reciprocal(length(cross(ways, stop - start)))
    if light.kind == "SUN":
        return np.dstack([segments, gaps * math.tan(min(light.radius, 1))])
    radius = math.sqrt(light.area / math.pi) if light.kind == "AREA" else light.radius
    widths = radius * gaps / np.maximum(length(segments - light.position) - gaps, receiver.tolerance)
    return np.dstack([segments, np.where(numbers[:, None] < len(silhouettes), widths, blur * gaps + radius)])


def _as_scenery(triangles: Floats) -> Scenery:
    """(n, 3, 3) points, joined where they coincide."""
    points = triangles.reshape(-1, 3)
    verts, firsts = renumber(coincident(points, 0))
    verts = verts.reshape(-1, 3)
    return Scenery(
        [Model.of(Mesh.from_faces(points[firsts], verts[(verts != np.roll(verts, 1, axis=1)).all(axis=1)]))]
    )


def _blockers_in(view: View, receiver: Receiver, light: Light) -> Floats:
    """(n, 3, 3) the triangles that stop a lamp's light, and reach into a view's frustum."""
    if not (light.casts_shadows and receiver.meter.settings.shadows):
        return np.zeros((0, 3, 3))
    planes = view.frustum_planes[:, :4] @ view.matrix + np.outer(view.frustum_planes[:, 4], np.eye(4)[3])
    normals, constants = np.split(planes / length(planes[:, :3])[:, None], [3], axis=1)
    found = receiver.meter.blockers(
        (SHADOW_RAYS, light.blockers),
        lambda centres, radii: (normals @ centres + constants).min(axis=0) >= -radii,
    )
    a, b, c = np.packbits(normals @ found.reshape(-1, 3).T < -constants, axis=0).reshape(-1, 3).T
    return found[a & b & c == 0]


def _silhouettes(view: View) -> Floats:
    """(n, 2, 3) the edges at which a surface turns away or ends."""
    scenery = view.scenery
    if not len(scenery.owners):
        return np.zeros((0, 2, 3))
    first, second = scenery.edge_sides
    sides = first[view.is_silhouette | (first == second)]
    sides = sides[first_equal(scenery.mesh.corner_edges.take(sides)) == indices(len(sides))]
    return np.stack(scenery.ends(sides), axis=1)


def _cone(light: Light, distance: float) -> tuple[Floats, float]:
    """(n, 2, 3) a rim that would cast a spot's edge from so far off, and half its width in radians."""
    if light.kind != "SPOT":
        return np.zeros((0, 2, 3)), 0.0
    outer = light.cone / 2
    inner = math.acos(math.cos(outer) + (1 - math.cos(outer)) * light.blend)
    heights, turns = np.full(_CONE_SIDES, -math.cos((inner + outer) / 2)), indices(_CONE_SIDES) / _CONE_SIDES
    rim = light.position + distance * unit(sphere_points(heights, math.tau * turns) @ light.matrix[:3, :3].T)
    return np.stack([rim, np.roll(rim, 1, axis=0)], axis=1), (outer - inner) / 2


def _cast(receiver: Receiver, lit: Ints, targets: View, edges: Floats) -> tuple[Ints, Floats]:
    """The shadows of (edges, 2, 3) on all (lit,) triangles behind them: (n,) edges and (n, 2, 3) ends."""
    inside, *fractions = targets.clip_segments(edges[:, 0], edges[:, 1])
    numbers = np.flatnonzero(inside)
    ends = np.stack([lerp(edges[inside, 0], edges[inside, 1], each) for each in fractions], axis=1)
    planes, bounds = sheets(ends, rays_from(targets.eye, ends))
    bounds[2, :, 3] -= receiver.tolerance  # An edge casts no shadow on its own faces.
    screen = targets.to_screen(targets.to_clip(ends.reshape(-1, 3))).reshape(-1, 2, 3)
    low, high = screen.min(axis=1), screen.max(axis=1)
    low[:, 2] = -np.inf
    found = [(numbers[:0], ends[:0])]
    for queries, boxes in BVH(*targets.triangles.box, axes=2).overlapping(low, high):
        triangles = lit[targets.triangles.sources[boxes]]
        pairs, chords = receiver.chords(triangles, planes[queries], bounds[:, queries])
        found.append((numbers[queries[pairs]], receiver.points(chords)))
    numbers, segments = concatenate_columns(found)
    return numbers, segments
