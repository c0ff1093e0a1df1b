"""Telling a solid that is inside out from a shell that is meant to face inwards.

A cavity faces inwards inside a solid. A room, a sky dome and the inverted hull that draws a cartoon outline
face inwards round other things. An empty room still has a floor and headroom.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import (
    Flags,
    Floats,
    Ints,
    concatenate_columns,
    first_equal,
    flags,
    indices,
    max_by,
    rows,
    sum_by,
)
from ...graphs import components
from ...space.barycentric import edge_functions
from ...space.binning import GENERIC_ROTATION, points_in_boxes
from ...space.coincidence import coincident
from ...vectors import dot, reciprocal
from ..mesh import Mesh
from .duplicates import coincident_faces
from .holes import Holes
from .measures import Measures
from .openings import CONTINUES, Openings
from .rooms import could_be_rooms
from .surroundings import Surroundings
from .windows import is_rectangle_in_wall

NEARLY_CLOSED = 0.05
"""The share of a shell's area that its openings may have."""
_HOLLOW = 1e-3
"""A sheet that encloses less than this, for an area of 1, has no inside."""
_DEBRIS = 1e-4
"""A shell with less than this share of the area says nothing about the others."""
_LINING, _OUTLINE = 1 / 3, 0.9
"""A hollow part's cavity fills more than the first share of it. Above the second, so may a model its hull."""


class Facing(NamedTuple):
    inside_out: Flags
    """(faces,) those that face into their solid."""
    unclear: Flags
    """(faces,) those of shells that face inwards, and may be meant to."""
    for_solids: Flags
    """(faces,) all that must turn if every shell is to bound a solid, or a cavity in one."""


def find_facing(
    openings: Openings,
    holes: Holes,
    capped: Flags,
    shells: Ints,
    measures: Measures,
    materials: Ints,
    surroundings: Surroundings,
) -> Facing:
    """Judge a mesh whose (faces,) shells are each wound one way, with the flagged openings capped.

    `materials` is the (faces,) slot of each.
    """
    mesh, count = openings.mesh, len(openings.shell_areas)
    joined = components(openings.shells[capped], openings.shells.take(holes.outlines[capped]), count)
    bodies, owners = joined.take(shells), joined.take(openings.shells)
    areas = sum_by(joined, openings.shell_areas, count)
    volumes = sum_by(joined, openings.shell_volumes(shells, measures), count)
    enclosing = ~flags(owners[openings.outer & ~capped], count)
    inward = enclosing & (volumes < 0)
    if not inward.any():
        return Facing(*[inward.take(bodies)] * 3)

    vertex_bodies = np.full(len(mesh.positions), -1, np.int32)
    vertex_bodies[mesh.corner_verts] = bodies.take(mesh.corner_faces)
    solids = _Solids(openings, bodies, owners)
    outward = enclosing & (volumes > 0) & (areas > _DEBRIS * areas.sum())
    is_inverted = inward.copy()
    if count > 1:  # The back of a two-sided surface is right as it is, and so is a cavity.
        twins = coincident_faces(mesh, coincident(mesh.positions, 0))
        enclosing &= 2 * sum_by(bodies, measures.areas * (np.bincount(twins).take(twins) > 1), count) < areas
        inward &= enclosing
        inward &= ~solids.cavities(inward, outward, vertex_bodies)

    # One can look in through a large opening or the end of a tunnel, and see the fronts of the faces.
    gaps = np.where(openings.cosines > CONTINUES, openings.area_fractions, 1) * ~capped
    sure = inward & (sum_by(owners, gaps, count) < NEARLY_CLOSED)
    inner, outer = solids.nested(enclosing, inward, vertex_bodies, np.abs(volumes))
    is_lining = outward[inner] & (volumes[inner] > -_LINING * volumes[outer])
    if is_lining.any():  # The hull that draws an outline needs a material of its own.
        slots = max_by(bodies, materials, count)
        kept = ~is_lining | (slots[inner] == slots[outer])
        inner, outer, is_lining = inner[kept], outer[kept], is_lining[kept]
    lining, host = inner[is_lining & sure[outer]], outer[is_lining & sure[outer]]
    if sure.any():
        holds = solids.holding(sure, outward & ~flags(lining, count), vertex_bodies, surroundings)
        holds[host[volumes[lining] > -_OUTLINE * volumes[host]]] = True
        sure &= ~holds & (2 * holds.sum() <= sure.sum())
        sure &= ~flags(owners[~capped & is_rectangle_in_wall(openings)], count)  # A door or a window.
        is_closed = ~flags(owners[~capped], count)
        roundness = 36 * np.pi * volumes**2 * reciprocal(areas**3)
        sure &= ~could_be_rooms(mesh, bodies, sure & ~flags(host, count), is_closed, roundness, surroundings)
    sure[lining] = sure[host]
    if 2 * areas[sure].sum() > areas.sum() and not outward.any():  # The whole mesh has been turned.
        sure |= inward | (~enclosing & _is_hollow(volumes, areas))

    # Within a shell that is turned outwards, cavities and solids take turns.
    held = flags(inner, count)
    deeper = solids.nested(held, held & ~inward, vertex_bodies, np.abs(volumes))[0]
    is_cavity = np.bincount(np.append(inner, deeper), minlength=count) % 2 == 1
    for_solids = np.where(held, is_cavity != is_inverted, sure | inward)
    return Facing(sure.take(bodies), (inward & ~sure).take(bodies), for_solids.take(bodies))


def _is_hollow(volumes: Floats, areas: Floats) -> Flags:
    return volumes < -_HOLLOW * areas**1.5


class _Solids:
    """A mesh's bodies with every opening capped, to ask which points they hold."""

    def __init__(self, openings: Openings, bodies: Ints, cap_bodies: Ints) -> None:
        self.positions = openings.mesh.positions
        self._parts = (openings.mesh, bodies), (openings.caps, cap_bodies)

    def cavities(self, inward: Flags, outward: Flags, vertex_bodies: Ints) -> Flags:
        """(bodies,) whether each inward one lies in more outward ones than inward ones, at every vertex."""
        if not outward.any():
            return outward
        vertices = np.flatnonzero(np.append(inward, False).take(vertex_bodies))
        point, body = self._enclosures(inward | outward, rows(self.positions, vertices))
        signs = np.where(outward.take(body), 1, -1) * (body != vertex_bodies[vertices[point]])
        exposed = vertices[sum_by(point, signs, len(vertices)) <= 0]
        return inward & ~flags(vertex_bodies.take(exposed), len(inward))

    def nested(self, contents: Flags, hosts: Flags, vertex_bodies: Ints, sizes: Floats) -> tuple[Ints, Ints]:
        """Pairs of one of the `contents` and one of the `hosts` that holds all of it, by (bodies,) flags."""
        count, possible = len(hosts), contents & (sizes > 0) & (sizes < sizes[hosts].max(initial=0))
        if not possible.any():
            return indices(0), indices(0)
        vertices = np.flatnonzero(np.append(possible, False).take(vertex_bodies))
        owners = vertex_bodies.take(vertices)
        firsts = vertices[first_equal(owners) == indices(len(owners))]  # One vertex rules most bodies out.
        point, host = self._enclosures(hosts, rows(self.positions, firsts))
        inner = vertex_bodies.take(firsts.take(point))
        fits = sizes[inner] < sizes[host]
        vertices = vertices[flags(inner[fits], count).take(owners)]
        point, body = self._enclosures(flags(host[fits], count), rows(self.positions, vertices))
        owners = vertex_bodies.take(vertices).astype(np.int64)
        pairs, held = np.unique(owners.take(point) << 32 | body, return_counts=True)
        inner, host = pairs >> 32, pairs & 0xFFFFFFFF
        is_whole = (held == np.bincount(owners, minlength=count).take(inner)) & (sizes[inner] < sizes[host])
        return inner[is_whole], host[is_whole]

    def holding(
        self, chosen: Flags, contents: Flags, vertex_bodies: Ints, surroundings: Surroundings
    ) -> Flags:
        """(bodies,) whether each of the chosen holds other objects, or bodies that `contents` flags.

        A part that only pokes into it does not count. A room holds the most of some part, and a hull holds
        about as many vertices as it has.
        """
        count, is_content = len(chosen), np.append(contents, False).take(vertex_bodies)
        sizes = np.bincount(vertex_bodies[vertex_bodies >= 0], minlength=count)
        others = surroundings.neighbours(self.positions.min(axis=0), self.positions.max(axis=0))
        parts = np.append(vertex_bodies[is_content], count + others.owners)
        point, body = self._enclosures(chosen, np.concatenate([self.positions[is_content], others.points]))
        pairs, held = np.unique(body.astype(np.int64) << 32 | parts.take(point), return_counts=True)
        is_most = 2 * held >= np.append(sizes, others.counts).take(pairs & 0xFFFFFFFF)
        return flags(pairs[is_most] >> 32, count) | (2 * np.bincount(body, minlength=count) > sizes)

    def _enclosures(self, chosen: Flags, points: Floats) -> tuple[Ints, Ints]:
        """Pairs of one of (n, 3) points and a chosen body that winds round it, by a ray from each point."""
        if not len(points):
            return indices(0), indices(0)
        verts, owners = concatenate_columns(fans(mesh, bodies, chosen) for mesh, bodies in self._parts)
        triangles, origins = rows(self.positions @ GENERIC_ROTATION, verts), points @ GENERIC_ROTATION
        tops, lowest = triangles[..., 2].max(axis=1), np.full(len(chosen), np.inf)
        np.minimum.at(lowest, owners, triangles[..., 2].min(axis=1))
        floors = lowest.take(owners)  # A ray from beneath a body leaves it as often as it enters.
        crossings = [(np.empty(0, np.int64), np.empty(0))]
        for triangle, ray in points_in_boxes(
            origins[:, :2], triangles[..., :2].min(axis=1), triangles[..., :2].max(axis=1)
        ):
            heights = origins[:, 2].take(ray)
            in_reach = (heights < tops.take(triangle)) & (heights > floors.take(triangle))
            triangle, ray = triangle[in_reach], ray[in_reach]
            relative = rows(triangles, triangle) - rows(origins, ray)[:, None]
            weights = edge_functions(*relative.T[:2]).T
            facing = np.sign(weights.sum(axis=1))
            hit = (weights * facing[:, None] > 0).all(axis=1) & (facing * dot(weights, relative[..., 2]) > 0)
            crossings.append((ray[hit].astype(np.int64) << 32 | owners[triangle[hit]], facing[hit]))
        keys, signs = concatenate_columns(crossings)
        keys, pair = np.unique(keys, return_inverse=True)
        keys = keys[sum_by(pair, signs, len(keys)) != 0]
        return keys >> 32, keys & 0xFFFFFFFF


def fans(mesh: Mesh, bodies: Ints, chosen: Flags) -> tuple[Ints, Ints]:
    """The (triangles, 3) vertices and (triangles,) bodies of the chosen bodies' faces.

    Signed crossings add up rightly over a fan, even of a concave face.
    """
    firsts, owners = (values.take(mesh.corner_faces) for values in (mesh.face_offsets, bodies))
    kept = chosen.take(owners) & (indices(len(firsts)) != firsts) & (mesh.next_corners != firsts)
    verts = mesh.corner_verts.take(firsts[kept]), mesh.corner_verts[kept], mesh.next_verts[kept]
    return np.stack(verts, axis=1), owners[kept]
