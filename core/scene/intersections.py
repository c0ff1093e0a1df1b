"""The segments along which triangles pass through each other."""

from typing import Any

import numpy as np

from ..arrays import Flags, Floats, Ints, blocks, concatenate_columns, planar, rows
from ..jobs import Job
from ..space.triangles import Triangles
from ..vectors import cross, dot, scaled
from .scenery import Scenery


def intersections_job(scenery: Scenery, among: Ints) -> Job[tuple[Floats, Floats, Ints, Ints]]:
    """Where any two of the (n,) triangles `among` pass through each other.

    Returns the segments' (segments, 3) starts and stops, and the (segments,) first and second triangles.
    """
    found = [(np.zeros((0, 3)), np.zeros((0, 3)), np.zeros(0, int), np.zeros(0, int))]
    triangles, done, waiting = scenery.triangles, 0, []
    chosen = Triangles(triangles.points, rows(triangles.verts, among))
    verts = planar(chosen.verts)
    for first, second in chosen.bvh.pairs() if len(among) else ():
        ours, theirs = rows(verts, first).T, rows(verts, second).T
        apart = np.flatnonzero((ours[:, None] != theirs).reshape(9, -1).all(axis=0))
        first, second = among.take(first.take(apart)), among.take(second.take(apart))
        for _ in range(2):  # Each must reach above the other's plane, and not lie wholly above it.
            epsilon = scenery.plane_tolerance(second, scenery.owners.take(first))
            above = _heights(rows(scenery.planes, second), triangles.corners(first)) > epsilon
            kept = np.flatnonzero(above.any(axis=0) & ~above.all(axis=0))
            first, second = second.take(kept), first.take(kept)
        waiting.append((first, second))
        done += ours.shape[1]
        yield done / (done + 4 * len(among))
    first, second = concatenate_columns([(among[:0], among[:0]), *waiting])
    for block in blocks(len(first), 4):
        a, b = first[block], second[block]
        ends = triangles.corners(a), rows(scenery.planes, a), triangles.corners(b), rows(scenery.planes, b)
        meet, starts, stops = shared_segments(
            *ends,
            np.maximum(
                scenery.plane_tolerance(a, scenery.owners.take(b)),
                scenery.plane_tolerance(b, scenery.owners.take(a)),
            ),
        )
        found.append((starts[meet], stops[meet], a[meet], b[meet]))
    starts, stops, first, second = concatenate_columns(found)
    return starts, stops, first, second


def shared_segments(
    ours: list[Floats], our_planes: Floats, theirs: list[Floats], their_planes: Floats, epsilon: Floats
) -> tuple[Flags, Floats, Floats]:
    """Whether each pair of triangles meets, as (n,) flags, and the (n, 3) starts and stops of where.

    Each triangle is three (n, 3) corners and an (n, 4) plane, and a point within the (n,) `epsilon` of a
    plane is on it. Each triangle cuts the other's plane in a chord. Both chords are on one line, and the
    triangles meet where they overlap (Möller 1997). One of the two may only touch the plane, as a sphere's
    equator touches the floor that halves it.
    """
    direction = cross(our_planes[:, :3], their_planes[:, :3])
    (a, b, ours_meets, ours_pierces), (c, d, theirs_meets, theirs_pierces) = (
        _chord(corners, _heights(planes, corners), epsilon, direction)
        for corners, planes in ((ours, their_planes), (theirs, our_planes))
    )
    start = np.where((dot(a, direction) > dot(c, direction))[:, None], a, c)
    stop = np.where((dot(b, direction) < dot(d, direction))[:, None], b, d)
    return (
        ours_meets & theirs_meets & (ours_pierces | theirs_pierces) & (dot(stop - start, direction) > 0),
        start,
        stop,
    )


def _heights(planes: Floats, corners: list[Floats]) -> Floats:
    return np.stack([dot(corner, planes) + planes[:, 3] for corner in corners])


def _chord(
    corners: list[Floats], heights: Floats, epsilon: Floats, direction: Floats
) -> tuple[Floats, Floats, Any, Any]:
    heights = heights * (np.abs(heights) > epsilon)
    above, pairs, points = heights > 0, np.arange(len(epsilon)), np.stack(corners)
    lone = (above == (above.sum(axis=0) == 1)).argmax(axis=0)
    ends = []
    for other in (lone + 1) % 3, (lone + 2) % 3:
        drop = heights[lone, pairs] - heights[other, pairs]
        ends.append(
            points[lone, pairs]
            + scaled(
                points[other, pairs] - points[lone, pairs], heights[lone, pairs] / np.where(drop, drop, 1)
            )
        )
    swap = (dot(ends[0], direction) > dot(ends[1], direction))[:, None]
    meets = above.any(axis=0) & ~above.all(axis=0)
    return (
        np.where(swap, ends[1], ends[0]),
        np.where(swap, ends[0], ends[1]),
        meets,
        (heights < 0).any(axis=0),
    )
