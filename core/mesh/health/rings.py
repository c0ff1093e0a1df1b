"""Openings with islands in them, such as the end of a pipe, whose cap is a ring."""

from collections.abc import Callable

import numpy as np

from ...arrays import Flags, Floats, Ints, first_equal, flags, indices, ragged, ragged_blocks, rows
from ...vectors import cross, dot, length, unit
from .openings import CONTINUES, Openings, split_pinched_loops

_OPPOSED = -0.95
"""The cosine between the caps of an outline and its island, or between a flat sheet and a cap on it."""
_LEVEL = 0.25
"""How far an island may stand from the plane of its outline, as a fraction of the outline's radius."""
_FLUSH = 0.02
"""How far a bore may stand out of its pipe, likewise."""
_PROBES, _EXHAUSTIVE = 32, 1 << 18
"""The fewest corners of an island to try, and the pairs of a corner and a side up to which all are."""


def find_outlines(openings: Openings, usable: Flags) -> Ints:
    """(openings,) the loop that each is an island in, or else itself. Only the `usable` loops pair up.

    An island lies within its outline and in its plane, and runs round the other way.
    """
    outlines = indices(len(usable))
    host, island = _nested(openings, usable, lambda a, b: _cosines(openings, a, b) < _OPPOSED)

    # An island goes with the smallest loop round it. Where pipes nest, every second loop is an outline.
    nearest = first_equal(island) == indices(len(island))
    for inner, outer in zip(island[nearest][::-1].tolist(), host[nearest][::-1].tolist(), strict=True):
        if outlines[outer] == outer:
            outlines[inner] = outer
    return outlines


def find_reversed_bores(openings: Openings, usable: Flags, face_shells: Ints, volumes: Floats) -> Flags:
    """(shells,) those that line another, but are wound as it is, given their (shells,) volumes when capped.

    A bore has each of its ends within an end of the other, and runs right through it or takes up most of it.
    """
    shells, count = openings.shells, len(volumes)
    outwards = np.sign(volumes).take(shells)
    host, island = _nested(
        openings,
        usable & (openings.cosines > _OPPOSED) & (openings.cosines < CONTINUES),
        lambda a, b: (
            (shells[a] != shells[b]) & (_cosines(openings, a, b) * outwards[a] * outwards[b] > -_OPPOSED)
        ),
    )
    is_odd = np.bincount(island).take(island) % 2 == 1  # Where pipes nest, every second wall is a bore.
    chosen = (first_equal(island) == indices(len(island))) & is_odd & (outwards[host] == outwards[island])
    host, island = host[chosen], island[chosen]
    inner, outer = shells[island], shells[host]
    ends = np.bincount(inner[outer == outer[first_equal(inner)]], minlength=count)
    is_wide = flags(inner[2 * openings.shape.areas[island] > openings.shape.areas[host]], count)
    bores = (ends == np.bincount(shells, minlength=count)) & ((ends > 1) | is_wide)
    if not bores.any():
        return bores

    # A post that stands out of a collar is no bore.
    mesh, reaches = openings.mesh, np.full((count, 6), -np.inf)
    points = rows(mesh.positions, mesh.corner_verts)
    np.maximum.at(reaches, face_shells.take(mesh.corner_faces), np.hstack([points, -points]))
    stands_out = (reaches[inner] - reaches[outer]).max(axis=1) > _FLUSH * openings.radii[host]
    return bores & ~flags(inner[stands_out], count)


def _cosines(openings: Openings, a: Ints, b: Ints) -> Floats:
    return dot(rows(openings.shape.face_normals, a), rows(openings.shape.face_normals, b))


def _nested(openings: Openings, usable: Flags, suit: Callable[[Ints, Ints], Flags]) -> tuple[Ints, Ints]:
    """Pairs of a loop and one that lies level within it, if they `suit`. The smallest hosts come first."""
    normals, areas = openings.shape.face_normals, openings.shape.areas
    hosts = np.flatnonzero(usable & (openings.cosines > _OPPOSED) & (openings.caps.face_sizes > 3))
    host, island = openings.points_near(hosts, openings.middles, 1)
    heights = np.abs(dot(rows(openings.middles, island) - rows(openings.middles, host), rows(normals, host)))
    possible = usable[island] & (areas[island] < areas[host]) & (heights < _LEVEL * openings.radii[host])
    possible &= suit(host, island)
    possible &= (openings.cosines[island] < CONTINUES) | (openings.cosines[host] > 0)  # Not a hole in a dome.
    order = np.flatnonzero(possible)[np.lexsort((heights[possible], areas[host[possible]]))]
    host, island = host[order], island[order]
    inside = _lies_within(openings, island, host)
    return host[inside], island[inside]


def _lies_within(openings: Openings, islands: Ints, hosts: Ints) -> Flags:
    """(n,) whether each host's loop winds round every corner of its island, or passes through it.

    Where both are long, corners that are spread round the island stand for all.
    """
    caps, shape = openings.caps, openings.shape
    sizes = caps.face_sizes[islands]
    counts = np.minimum(sizes, np.maximum(_PROBES, _EXHAUSTIVE // caps.face_sizes[hosts]))
    pairs, probes = ragged(np.zeros_like(counts), counts)
    corners = caps.face_offsets[islands][pairs] + probes * sizes[pairs] // counts[pairs]
    loops, outside = hosts[pairs], np.zeros(len(islands), bool)
    for block in ragged_blocks(caps.face_sizes[loops]):
        probe, side = ragged(caps.face_offsets[loops[block]], caps.face_sizes[loops[block]])
        normals = rows(shape.flat_normals, side)
        start = rows(shape.corner_points, side) - rows(shape.corner_points, corners[block][probe])
        stop = start + rows(shape.sides, side)
        across = dot(start, stop) - dot(start, normals) * dot(stop, normals)
        angles = np.where(length(start) > 0, np.arctan2(dot(cross(start, stop), normals), across), -np.inf)
        is_shared = caps.corner_verts.take(side) == caps.corner_verts.take(corners[block][probe])
        is_side = caps.shifted(caps.corner_verts, -1).take(side) == caps.next_verts.take(
            corners[block][probe]
        )
        angles[is_shared & ~is_side] = 4 * np.pi
        outside[pairs[block][np.bincount(probe, angles) < np.pi]] = True
    return ~outside


def bridged(openings: Openings, outline: int, islands: Ints) -> list[Ints]:
    """Polygons of cap corners that go round an outline and its islands, along bridges between them.

    An island that touches needs no bridge, and parts the polygon where it touches again.
    The islands are joined from the rightmost, so that each can see what is joined already.
    """
    starts, points = openings.caps.face_offsets, openings.shape.corner_points
    normal = openings.shape.face_normals[outline].astype(np.float64)
    right = unit(cross(normal, np.eye(3)[np.abs(normal).argmin()]))
    axes = right + 1j * cross(normal, right)

    def flat(corners: Ints) -> Floats:
        return (rows(points, corners) - openings.middles[outline]) @ axes

    polygon, *loops = (np.arange(starts[loop], starts[loop + 1]) for loop in (outline, *islands))
    verts, splices = openings.caps.corner_verts, []
    for loop in sorted(loops, key=lambda loop: -flat(loop).real.max()):
        if (touches := np.isin(verts[loop], verts[polygon])).any():
            loop = np.roll(loop, -touches.argmax())
            polygon = np.insert(polygon, (verts[polygon] == verts[loop[0]]).argmax(), loop)
            splices.append(loop[0])
        else:
            loop = np.roll(loop, -flat(loop).real.argmax())
            at = _nearest_in_sight(flat(polygon) - flat(loop[:1]))
            splices += [loop[0], polygon[at]]
            polygon = np.concatenate([polygon[: at + 1], loop, loop[:1], polygon[at:]])
    labels = np.where(
        np.isin(polygon, splices), len(openings.mesh.positions) + indices(len(polygon)), verts[polygon]
    )
    bounds, order = split_pinched_loops(np.array([0, len(polygon)], np.int32), labels)
    return [part for part in np.split(polygon[order], bounds[1:-1]) if len(part) > 2]


def _nearest_in_sight(polygon: Floats) -> int:
    """The nearest of an anticlockwise polygon's (n,) complex corners that the origin sees to its right."""
    after, before = np.roll(polygon, -1) - polygon, np.roll(polygon, 1) - polygon
    opens_to_origin = np.angle(-polygon * after.conj()) % (2 * np.pi) < np.angle(before * after.conj()) % (
        2 * np.pi
    )
    order = np.lexsort((np.abs(polygon), ~(opens_to_origin & (polygon.real > 0))))
    origin_sides = (after.conj() * -polygon).imag
    for at in order.tolist():
        sides = (polygon[at].conj() * polygon).imag * (polygon != polygon[at])
        end_sides = (after.conj() * (polygon[at] - polygon)).imag
        if not ((sides * np.roll(sides, -1) < 0) & (origin_sides * end_sides < 0)).any():
            return at
    return int(order[0])
