"""Lakes that fill basins to their outlets, and rivers in beds of their own, as one sheet of water."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, indices, max_by, sum_by
from ..errors import InputError
from ..graphs import roots
from ..jobs import Job
from ..mesh import Attribute, Mesh
from ..noise import white_noise
from ..settings.cover import WaterSettings
from ..vectors import scaled
from .drainage import flow_accumulation, route_depressions
from .ground import Ground, Network
from .rivers import Rivers, nearest_segments
from .sea import water_layers
from .site import mask_of

_WIDTH = 0.008
"""A river's width, over the square root of the area that it drains."""
_NARROWEST = 1.5
"""In cells. The water in a narrower bed would break up into puddles."""
_BANK, _BANK_CELLS = 0.22, 2.5
"""The slope of a bed at the waterline, and how far out it blends into the land."""
_DEPTH = 0.09
"""In widths."""
_SPRINGS = 40
"""A carved bed gathers so many times its own rain, so that a river always runs in it."""
_FLOODPLAIN = 0.07
"""The steepest value of the slope mask on which a river winds."""


@dataclass(frozen=True, eq=False)
class Drainage:
    """Where the rain goes. Each array is (nodes,)."""

    points: Ints
    heights: Floats
    receivers: Ints
    shares: Floats
    """The fraction of the dry land that drains through each node."""
    levels: Floats
    """The height of each node, or of the outlet of the basin that it is in."""
    areas: Floats


def water_job(land: Mesh, ground: Ground, sea: float, settings: WaterSettings) -> Job[tuple[Mesh, Mesh]]:
    """The land with its river beds and a `water` mask, and the water. `sea` is a height, or -inf."""
    if not land.count("FACE"):
        raise InputError("Water needs land to run over, and this mesh has no faces")
    heights, network = ground.heights, ground.network()
    rain = 1 + _SPRINGS * mask_of(land, "river").take(network.points)
    drainage = _drain(network, heights.take(network.points), rain, sea)
    yield 0.5
    lakes = np.where(_lakes(drainage, settings.lakes, ground.metre), drainage.levels, np.float32(-np.inf))
    levels = lakes.take(network.owners)
    is_lake = levels > heights
    is_still = is_lake | (heights <= sea)
    rivers = _rivers(ground, drainage, is_still, sea, settings)
    yield 0.7
    reach = _BANK_CELLS * ground.spacing
    near, segments = nearest_segments(ground, rivers, reach)
    outside, along = rivers.locate(ground.plan(near), segments)
    gradients = (rivers.levels - rivers.levels[rivers.downstream]) / rivers.lengths.clip(ground.spacing / 2)
    level, width, gradient = (
        rivers.between(v, segments, along) for v in (rivers.levels, rivers.widths, gradients)
    )
    bed = _carved(heights[near], level, width, outside, reach, is_still[near])
    is_built = np.maximum(mask_of(land, "plot")[near], mask_of(land, "road")[near]) > 0.1
    bed = np.where(is_built, heights[near], bed)  # A stream passes under, as through a culvert.
    yield 0.85

    carved, levels = heights.copy(), np.where(is_lake, levels, np.float32(-np.inf))
    rapids, running = np.zeros_like(heights), ~is_still[near]
    carved[near], rapids[near] = bed, gradient * running
    levels[near[running]] = np.where(outside < 0, level, np.minimum(level, bed))[running]
    is_wet = levels > carved
    positions = land.positions.copy()
    positions[near] += scaled(ground.ups(near), bed - heights[near])
    mask = is_lake.astype(np.float32)
    mask[near] = np.maximum(mask[near], (0.5 - outside / (2 * reach)).clip(0, 1))
    land = replace(land, positions=positions).with_attributes({"water": Attribute("POINT", "FLOAT", mask)})
    return land, _sheet(land, ground, carved, levels, is_wet, rapids, sea, settings)


def _drain(network: Network, heights: Floats, rain: Floats, sea: float) -> Drainage:
    graph, is_sea = network.graph, heights <= sea
    outlets, is_lowest = is_sea | network.border, heights == heights.min()
    if (
        not outlets.any() or outlets[is_lowest].any()
    ):  # A dry planet's deepest point, or a heightmap's level sea.
        outlets |= is_lowest
    downhill = np.where(outlets, indices(len(heights)), graph.receivers(heights, 0, 0)[0])
    receivers, levels = route_depressions(graph, heights, downhill, outlets)
    areas = (graph.areas * ~is_sea).astype(np.float32)
    areas /= areas.sum() or 1
    return Drainage(
        network.points,
        heights,
        receivers,
        flow_accumulation(receivers, areas * rain),
        np.maximum(levels, heights),
        areas,
    )


def _lakes(drainage: Drainage, amount: float, metre: float) -> Flags:
    """(nodes,) those under the lakes that are wide and deep enough."""
    depths = drainage.levels - drainage.heights
    flooded = np.flatnonzero((depths > 0) & (amount > 0))
    # A lake is known by the last of its nodes that the water passes, on its way to the outlet.
    numbers = np.full(len(depths), -1, np.int32)
    numbers[flooded] = own = indices(len(flooded))
    ahead = drainage.receivers[flooded]
    stays = (numbers[ahead] >= 0) & (drainage.levels[ahead] == drainage.levels[flooded])
    lakes = roots(np.where(stays, numbers[ahead], own))
    areas = sum_by(lakes, drainage.areas[flooded], len(lakes))
    deepest = max_by(lakes, depths[flooded], len(lakes))
    is_kept = (areas >= 0.02 * 0.001**amount) & (deepest >= 4 * 0.1**amount * metre)
    return flags(flooded[is_kept[lakes]], len(depths))


def _rivers(
    ground: Ground, drainage: Drainage, is_still: Flags, sea: float, settings: WaterSettings
) -> Rivers:
    least = 0.1 * 0.005**settings.rivers / (8 if ground.globe else 1) if settings.rivers else np.inf
    stands = is_still[drainage.points]
    running = np.flatnonzero((drainage.shares >= least) & ~stands)
    # A lake's water leaves by a jump from its deepest point, which is no river. Each one ends at the shore.
    nodes = np.union1d(running, drainage.receivers[running])
    points, shares, is_mouth = drainage.points[nodes], drainage.shares[nodes], stands[nodes]
    downstream = np.where(is_mouth, indices(len(nodes)), np.searchsorted(nodes, drainage.receivers[nodes]))
    usual = _WIDTH * settings.width * ground.size * np.sqrt(shares) * (1 + 0.3 * white_noise(0, 71, points))
    is_spring = ~flags(downstream, len(nodes))
    widths = (np.hypot(usual, _NARROWEST * ground.spacing) * np.where(is_spring, 0.4, 1)).astype(np.float32)
    widths = np.where(is_mouth, 1.5 * max_by(downstream, widths * ~is_mouth, len(nodes)), widths)
    levels = np.maximum(drainage.levels[nodes] - 0.3 * _DEPTH * widths * ~is_mouth, np.float32(sea))
    rivers = Rivers(points, downstream, ground.plan(points), levels, widths).divided(ground.spacing)

    slopes = ground.slopes()[rivers.points]
    for _ in range(12):
        slopes = (slopes + slopes[rivers.upstream] + slopes[rivers.downstream]) / 3
    freedom = 2.5 * settings.meander * (1 - slopes / _FLOODPLAIN).clip(0, 1)
    return rivers.meandering(ground.ups(rivers.points), freedom).smoothed(is_still[rivers.points])


def _carved(
    heights: Floats, level: Floats, width: Floats, outside: Floats, reach: float, is_still: Flags
) -> Floats:
    """(n,) the heights of points so far `outside` the banks: cut to a bed, or raised to hold the water."""
    depth = _DEPTH * width
    inward = np.maximum(-outside, 0)
    section = level + _BANK * np.maximum(outside, 0) - depth * np.tanh(_BANK * inward / depth)
    blend = (outside / reach).clip(0, 1)
    blend = blend * blend * (3 - 2 * blend)
    cut = np.minimum(heights, section + (heights - section) * blend)
    levee = np.minimum(section, level + _BANK * reach / 6)
    filled = np.maximum(cut, levee + (heights - levee) * (2 * blend - 1).clip(0, 1))
    return np.where(is_still, cut, filled).astype(np.float32)


def _sheet(
    land: Mesh,
    ground: Ground,
    bed: Floats,
    levels: Floats,
    is_wet: Flags,
    rapids: Floats,
    sea: float,
    settings: WaterSettings,
) -> Mesh:
    """The land's faces that have a wet corner, raised to the water. Its rim is buried in the banks."""
    part, _ = land.faces_at(np.flatnonzero(land.over_faces(np.logical_or, is_wet.take(land.corner_verts))))
    points, corner_verts = np.unique(part.corner_verts, return_inverse=True)
    edges, corner_edges = np.unique(part.corner_edges, return_inverse=True)
    level, beside = levels[points], np.full(len(points), -np.inf, np.float32)
    np.maximum.at(
        beside, corner_verts, part.over_faces(np.maximum, level[corner_verts]).take(part.corner_faces)
    )
    level = np.where(np.isfinite(level), level, np.minimum(beside, np.maximum(bed[points], np.float32(sea))))
    depths = level - bed[points]
    positions = ground.plan(points) + scaled(ground.ups(points), level)
    # The sea runs up a river's bed, and takes over from it there.
    presence = ((level - np.float32(sea)) / np.float32(0.3 * ground.metre) - 0.1).clip(0, 1)
    layers = water_layers(
        depths / np.float32(ground.metre), ground.metre, settings.colour, rapids[points], presence
    )
    ends = np.searchsorted(points, land.edges[edges]).astype(np.int32)
    return Mesh(
        positions,
        part.face_offsets,
        corner_verts.astype(np.int32),
        ends,
        corner_edges.astype(np.int32),
        layers,
    )
