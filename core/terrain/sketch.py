"""Terrain through the vertices of any mesh, which stands for its first levels."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..arrays import Floats, flags, indices, rows, sum_by
from ..errors import InputError
from ..jobs import Job, finish, portion
from ..limits import DEFAULT_LIMIT
from ..mesh import Attribute, Mesh, weld
from ..mesh.health.duplicates import coincident_faces
from ..mesh.layers import NORMALS, SHARP_EDGE, SHARP_FACE
from ..mesh.normals import MeshGeometry, mark_split_normals_sharp
from ..mesh.seams import find_seams, weld_keeping_creases
from ..mesh.smoothing import marked_fans
from ..mesh.subdivision import Subdivision, check_subdivision
from ..mesh.transfer import without_faces
from ..mesh.triangulation import triangulate_faces
from ..noise import white_noise
from ..settings.terrain import ErosionSettings, SketchSettings
from ..vectors import dot, length, scaled, unit
from .drainage import MeshGraph
from .erosion import erode
from .grid_erosion import BORDER_FADE, erode_open_land
from .heightfield import normalised
from .rocks import has_corners, is_land, rounding_stretch, weathering
from .stages import Stage
from .summits import excess_over_peaks

_FIRST_DISPLACEMENT = 0.11
"""As a fraction of the edge's length."""
_CLIFFS = 2
"""Rock stands this many times as steep as it was sketched, so scree does not plane a steep peak flat."""
_BLURRED_LEVELS = 4
_COARSEST = 2500
"""Erosion starts at the first level with this many points."""
_SKETCH_YOUTH, _ROUND_YOUTH = 0.6, 0.25
"""For `erode`."""
_UP = np.array([0, 0, 1], np.float32)

_Level = tuple[Mesh, Callable[[Floats], Floats]]
"""A mesh, and what carries values to its points from those of the level before."""
Shaping = Callable[[Floats, Floats], Floats]
"""From the (points, 3) smooth surface and its (points,) displacement, to the one that is to be eroded."""


def sketch_job(
    sketch: Mesh,
    settings: ErosionSettings,
    limit: float,
    is_tile: bool = False,
    shaping: Shaping | None = None,
) -> Job[Mesh]:
    """`terrain_from_mesh`, as a job. A tile's borders stay where they are."""
    sketch.check_finite()
    if not sketch.count("FACE"):
        raise InputError("A sketch needs faces, and this mesh has none")
    check_subdivision(sketch, np.full(len(sketch.edges), 2**settings.levels), limit, "lower Levels")
    if settings.levels:  # The new points round every crease.
        mesh = weld(sketch.with_attributes(dict.fromkeys((NORMALS, SHARP_EDGE, SHARP_FACE))))
    else:
        mesh = weld_keeping_creases(sketch, find_seams(sketch))
    if len(mesh.positions) < len(sketch.positions):  # Welding can leave two faces on the same vertices.
        copies = coincident_faces(mesh, indices(len(mesh.positions))) != indices(mesh.count("FACE"))
        mesh = without_faces(mesh, copies) if copies.any() else mesh
    mesh = triangulate_faces(mesh, (mesh.face_sizes > 4) & (settings.levels > 0))[0]
    is_round = settings.direction == "NORMAL" or (
        settings.direction == "AUTO" and not (mesh.edge_face_counts == 1).any()
    )
    # A slab would swell into the ball through its corners. A sea is a ball, so it needs the true shape.
    stretch = rounding_stretch(mesh.positions) if is_round and not settings.has_sea else None
    rounded = mesh if stretch is None else _stretched(mesh, stretch)
    land = yield from _grown(rounded, settings, is_round, is_tile, shaping)
    land = land if stretch is None else _stretched(land, np.linalg.inv(stretch))
    return land if settings.levels else _shaded_as(land, mesh, is_round)


def _shaded_as(land: Mesh, before: Mesh, is_round: bool) -> Mesh:
    """Land whose vertices have only moved, with its custom normals turned as the surface has turned.

    Flat faces become smooth, but not those of a model with walls or corners, whose shading would smear.
    """
    if (normals := before.custom_normals()) is not None:
        marked = mark_split_normals_sharp(before).with_attributes({NORMALS: None})
        shapes = [MeshGeometry(marked, mesh.positions) for mesh in (before, land)]
        fans = marked_fans(shapes[0])
        normals = unit(normals + rows(fans.normals(shapes[1]) - fans.normals(shapes[0]), fans.labels))
        layers = {NORMALS: Attribute("CORNER", "FLOAT_VECTOR", normals)}
        return mark_split_normals_sharp(land.with_attributes(layers))
    if SHARP_FACE in before.attributes and is_land(before, is_round) and not has_corners(before):
        return land.with_attributes({SHARP_FACE: None})
    return land


def _stretched(mesh: Mesh, matrix: Floats) -> Mesh:
    keys = {name: (key @ matrix).astype(np.float32) for name, key in mesh.shape_keys.items()}
    return replace(mesh, positions=(mesh.positions @ matrix).astype(np.float32), shape_keys=keys)


def _grown(
    mesh: Mesh, settings: ErosionSettings, is_round: bool, is_tile: bool, shaping: Shaping | None
) -> Job[Mesh]:
    """Displace the midpoints level by level, and then erode."""
    mobility = (
        mesh.weights.dense(settings.vertex_group, len(mesh.positions))
        if settings.vertex_group
        else np.ones(len(mesh.positions), np.float32)
    )
    if is_tile:
        plan = mesh.positions[:, :2]
        inward = np.minimum(plan - plan.min(axis=0), plan.max(axis=0) - plan).min(axis=1)
        mobility = mobility * np.minimum(inward / np.float32(BORDER_FADE * np.ptp(plan) or 1), 1)

    # Each level keeps the points of the one before, and they come first. `smooth` is the land with no noise.
    levels: list[_Level] = [(mesh, lambda values: values)]
    smooth, displacement = mesh.positions, np.zeros(len(mobility), np.float32)
    for level in range(settings.levels):
        yield 0.3 * 4.0 ** (level - settings.levels)
        subdivision = Subdivision(mesh, np.where(mesh.edge_face_counts > 0, 2, 1).astype(np.int32))
        upsample = partial(_upsample, subdivision)
        mobility = upsample(mobility)
        smooth, edge_lengths = _refine_points(subdivision, smooth, _normals(mesh, smooth), is_round, mobility)
        noise = white_noise(settings.seed, level, indices(len(smooth))) * edge_lengths * mobility
        displacement = upsample(displacement) + noise * np.float32(
            _FIRST_DISPLACEMENT * settings.relief * settings.displacement(level) * 2**level
        )
        mesh = yield from portion(
            subdivision.build(partial(_moved, subdivision, smooth)),
            0.3 * 4.0 ** (level - settings.levels),
            0.3 * 4.0 ** (level + 1 - settings.levels),
        )
        levels.append((mesh, upsample))

    displacement = shaping(smooth, displacement) if shaping else displacement
    ups = _normals(mesh, smooth) if is_round else np.broadcast_to(_UP, smooth.shape)
    heights = displacement + (_altitudes(smooth, len(levels[0][0].positions)) if is_round else smooth[:, 2])
    flow = sediment = np.zeros(len(smooth), np.float32)
    if settings.erosion:
        is_ground = is_land(levels[0][0], is_round)
        if is_ground and not is_round:
            cliffs, youth = np.zeros(len(smooth), np.float32), None
            if isinstance(settings, SketchSettings):
                cliffs = _CLIFFS * np.tan(np.arccos(np.abs(_normals(mesh, smooth)[:, 2]).clip(0.05, 1)))
                youth = _SKETCH_YOUTH
            job = erode_open_land(mesh, heights, mobility, cliffs, settings, youth)
        else:
            fine = [level for level in levels[:-1] if len(level[0].positions) >= _COARSEST] + levels[-1:]
            stages = [
                partial(_stage, *level, heights, mobility, settings.waterline, is_round) for level in fine
            ]
            job = erode(stages, settings, youth=_ROUND_YOUTH)
        done = yield from portion(job, 0.3, 0.95)
        flow, sediment, change = done.flow, done.sediment.clip(0, 1), done.change
        if isinstance(settings, SketchSettings):
            change = change - _through_sketch(change, levels) * (mobility > 0)
        if settings.direction == "AUTO" and not is_ground:
            change = weathering(change, smooth)
        displacement, heights = displacement + change, heights + change
    if isinstance(settings, SketchSettings) and not is_round:
        excess = excess_over_peaks(levels[0][0], heights, [upsample for _, upsample in levels[1:]])
        displacement, heights = displacement - excess * (mobility > 0), heights - excess * (mobility > 0)

    positions = smooth + scaled(np.ascontiguousarray(ups), displacement)
    slope = np.arccos(np.abs(dot(_normals(mesh, positions), ups)).clip(0, 1)) * np.float32(2 / np.pi)
    height = normalised(np.maximum(heights, settings.waterline))
    masks = {"height": height, "slope": slope, "flow": flow, "sediment": sediment}
    keys = {name: key + positions - mesh.positions for name, key in mesh.shape_keys.items()}
    layers = {name: Attribute("POINT", "FLOAT", mask.astype(np.float32)) for name, mask in masks.items()}
    return replace(mesh, positions=positions, shape_keys=keys).with_attributes(layers)


def _through_sketch(values: Floats, levels: list[_Level]) -> Floats:
    """A smooth (points,) field that has these (points,) values at the sketch's own vertices.

    Blurring on the way up leaves no creases along the sketch's edges. What it misses is added in further
    rounds, and exactly in the last.
    """
    count, field = len(levels[0][0].positions), np.zeros_like(values)
    for is_blurred in True, True, True, False:
        missing = values[:count] - field[:count]
        for number, (mesh, upsample) in enumerate(levels[1:]):
            missing = upsample(missing)
            if is_blurred and number < _BLURRED_LEVELS:
                graph = MeshGraph(mesh.edges, np.ones(len(mesh.edges)), np.ones_like(missing))
                missing = np.where(
                    flags(mesh.edges, len(missing)), (missing + graph.smoothed(missing)) / 2, missing
                )
        field += missing
    return field


def terrain_from_mesh(
    sketch: Mesh, settings: SketchSettings | None = None, limit: float = DEFAULT_LIMIT
) -> Mesh:
    """Land that passes through the sketch's vertices, with its layers and the four masks.

    `limit` is the largest result allowed, in bytes.
    """
    return finish(sketch_job(sketch, settings or SketchSettings(), limit))


def _moved(subdivision: Subdivision, smooth: Floats, shape: Floats) -> Floats:
    """The new points, for the mesh at rest or for a shape key."""
    offsets = shape - subdivision.parent.positions
    return (
        smooth + subdivision.interpolate(Attribute("POINT", "FLOAT_VECTOR", offsets))
        if offsets.any()
        else smooth
    )


def _upsample(subdivision: Subdivision, values: Floats) -> Floats:
    return subdivision.interpolate(Attribute("POINT", "FLOAT", values))


def _normals(mesh: Mesh, positions: Floats) -> Floats:
    shape = MeshGeometry(mesh, positions)
    return unit(sum_by(mesh.corner_verts, scaled(shape.flat_normals, shape.corner_angles), len(positions)))


def _refine_points(
    subdivision: Subdivision, points: Floats, normals: Floats, is_round: bool, mobility: Floats
) -> tuple[Floats, Floats]:
    """The next level's points, on cubics that suit the normals, and the edge length at each."""
    parent = subdivision.parent
    a, b = parent.edges.T
    along, at_a, at_b = rows(points, b) - rows(points, a), rows(normals, a), rows(normals, b)
    if is_round:
        bends = (scaled(at_b, dot(along, at_b)) - scaled(at_a, dot(along, at_a))) / 8
        # A cubic falls short of the circle through its ends by this factor, which would leave a ball lumpy.
        half = np.sqrt((1 + dot(at_a, at_b)).clip(1) / 2)
        bends = scaled(bends, 2 / (half * (1 + half)))
    else:
        rises = [dot(along, at) / np.copysign(np.abs(at[:, 2]).clip(0.3), at[:, 2]) for at in (at_a, at_b)]
        bends = np.outer((rises[1] - rises[0]) / 8, _UP)
    edge_lengths = length(along if is_round else along[:, :2])
    extras = np.column_stack([bends, edge_lengths]).astype(np.float32)
    extras = subdivision.at_vertices(
        np.zeros((len(points), 4), np.float32),
        lambda batch: rows(extras, batch.edges),
        lambda batch: (
            rows(extras, parent.corner_edges.take(batch.corners)).sum(axis=1) * [0.5, 0.5, 0.5, 0.25]
        ),
    )
    middles = subdivision.interpolate(Attribute("POINT", "FLOAT_VECTOR", points))
    return middles + scaled(extras[:, :3], mobility), extras[:, 3]


def _altitudes(points: Floats, sketched: int) -> Floats:
    """How far each point is outside the ball that fits the sketch."""
    radii = length(points - points[:sketched].mean(axis=0))
    return radii - radii[:sketched].mean()


def _stage(
    mesh: Mesh,
    upsample: Callable[[Floats], Floats],
    heights: Floats,
    mobility: Floats,
    sea: float,
    is_round: bool,
) -> Stage:
    count, shape = len(mesh.positions), MeshGeometry(mesh, mesh.positions)
    heights, edges = heights[:count], mesh.edges[mesh.edge_face_counts > 0]
    # Water that could follow only the sides of quads would cut its gullies along them.
    quads = mesh.corner_verts[(mesh.face_sizes == 4).take(mesh.corner_faces)].reshape(-1, 4)
    edges = np.concatenate([edges, quads[:, 0::2], quads[:, 1::2]])
    along = rows(mesh.positions, edges[:, 1]) - rows(mesh.positions, edges[:, 0])
    lengths = length(along if is_round else along[:, :2])
    areas = sum_by(
        mesh.corner_verts, (shape.areas / mesh.face_sizes).astype(np.float32).take(mesh.corner_faces), count
    )
    outlets = flags(mesh.edges[mesh.edge_face_counts == 1].ravel(), count) | (heights <= sea) | (areas == 0)
    if not outlets.any():
        outlets = heights <= np.quantile(heights, 0.02)
    graph = MeshGraph(
        edges, lengths.clip(1e-3 * lengths.mean() + 1e-20), areas.clip(1e-6 * areas.mean() + 1e-30)
    )
    return Stage(graph, heights, outlets, mobility[:count], upsample, waterline=sea)
