"""Strands and particles as meshes for game engines, with UVs and colours."""

import numpy as np

from ..arrays import Floats, Ints, indices, rows
from ..limits import check_size
from ..mesh import Attribute, Mesh
from ..vectors import cross, scaled, unit
from .emitters import sample_sphere
from .strands import Strands

_QUAD_BYTES = 170


def facing(strands: Strands) -> Floats:
    """(strands, 3) the unit vector across each one's blade, which faces the direction of its bend."""
    firsts, lasts = strands.offsets[:-1], strands.offsets[1:] - 1
    start, end = (
        unit(rows(strands.positions, stop) - rows(strands.positions, start))
        for start, stop in ((firsts, np.minimum(firsts + 1, lasts)), (np.maximum(lasts - 1, firsts), lasts))
    )
    return unit(cross(start, end + np.float32(0.02) * sample_sphere(0, 0, indices(len(firsts)))))


def blades(strands: Strands, limit: float, across: Floats | None = None) -> Mesh:
    """A ribbon for each strand, turned by `across` or else its `facing`. U runs across, and V to the tip."""
    points, firsts, counts = strands.positions, strands.offsets[:-1], np.diff(strands.offsets)
    check_size(len(points) * _QUAD_BYTES, limit, "The mesh", "lower Count, or raise Size Limit")
    owners, here = np.repeat(indices(len(counts)), counts), indices(len(points))
    first, last = firsts.take(owners), (firsts + counts - 1).take(owners)
    tangents = unit(rows(points, np.minimum(here + 1, last)) - rows(points, np.maximum(here - 1, first)))
    across = facing(strands) if across is None else across
    sides = scaled(unit(cross(cross(tangents, rows(across, owners)), tangents)), strands.radii)
    along = (here - first) / np.maximum(last - first, 1)
    return _ribbons(points, sides, along, strands.colours, np.flatnonzero(here < last))


def cards(positions: Floats, sizes: Floats, colours: Floats, limit: float) -> Mesh:
    """Three crossed squares for each particle, from (n, 3) positions, (n,) sizes and (n, 4) colours.

    Each square has the whole of a texture on it.
    """
    check_size(6 * len(positions) * _QUAD_BYTES, limit, "The mesh", "lower Count, or raise Size Limit")
    ups, rights = np.eye(3, dtype=np.float32)[[[2, 2, 1], [0, 1, 0]]]
    radii = (sizes / 2)[:, None, None, None]
    spines = positions[:, None, None] + radii * ups[:, None] * np.array([[-1], [1]], np.float32)
    sides = np.broadcast_to(radii * rights[:, None], spines.shape).reshape(-1, 3)
    ends = indices(len(sides))
    return _ribbons(spines.reshape(-1, 3), sides, ends % 2, np.repeat(colours, 6, axis=0), ends[::2])


def _ribbons(spines: Floats, sides: Floats, along: Floats, colours: Floats, lower: Ints) -> Mesh:
    """A rung at each point of the spines, and a quad from each `lower` rung to the next."""
    positions = np.stack([spines - sides, spines + sides], axis=1).reshape(-1, 3).astype(np.float32)
    lower, rungs = lower.astype(np.int32), indices(len(spines))
    quads = 2 * lower[:, None] + np.array([0, 1, 3, 2], np.int32)
    edges = np.concatenate([indices(len(positions)).reshape(-1, 2), quads[:, [1, 2]], quads[:, [3, 0]]])
    rails = len(rungs) + indices(len(lower))
    corner_edges = np.stack([lower, rails, lower + 1, rails + len(lower)], axis=1).ravel()
    verts = quads.ravel()
    uvs = np.stack([verts % 2, along.take(verts // 2)], axis=1).astype(np.float32)
    layers = {
        "UVMap": Attribute("CORNER", "FLOAT2", uvs),
        "colour": Attribute("POINT", "FLOAT_COLOR", np.repeat(colours, 2, axis=0)),
    }
    return Mesh(positions, 4 * indices(len(lower) + 1), verts, edges, corner_edges, layers)
