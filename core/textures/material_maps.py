"""Baking high to low: all that detailed meshes show, as the maps of one material for simple ones."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ..arrays import Floats, Ints, blocks, concatenate_columns, indices, offsets, planar, rows, sum_by
from ..errors import about
from ..jobs import Job, finish, nth, portion
from ..limits import DEFAULT_LIMIT, check_size
from ..mesh import Attribute, Mesh
from ..mesh.layers import NORMALS
from ..mesh.normals import MeshGeometry
from ..mesh.smoothing import shading_normals
from ..scene import Model, Scenery
from ..settings.textures import MapSettings
from ..shading import Paint
from ..shading.expressions import (
    ONE,
    Expression,
    Value,
    apply,
    complement,
    interpolate_corners,
    is_constant,
    multiply,
    saturate,
    supersampled,
)
from ..shading.paints import on_scenery, one_sided
from ..shading.rendering import corner_normals
from ..vectors import dot, scaled, unit, width
from .atlas_layout import lay_out_job
from .baking import nearest_filled
from .hulls import inverted_hulls
from .matching import HOLE, SOLID, Matches, match_job
from .occlusion import curvature, occlusion_job
from .sources import read_sources_job
from .tangent_space import FLAT, in_tangent_space, tangents
from .targets import Target, centred
from .texels import Lattice, Texels, corners_of

_PIXEL_BYTES = 170
_SAME = 1.5 / 255
"""A map whose values differ by less than this is a constant."""
_LATTICE_CELLS = 320
"""Occlusion and curvature are measured on a lattice about this many cells across."""
_BLANKS = {"alpha": (1.0,), "transmission": (0.0,), "normal": FLAT, "curvature": (0.5,)}
_MOST_HOLES = 0.1
"""A material whose see-through part is more holes than this is a cut-out or a decal, and no pane."""
_MOST_GLASS = 0.25
"""The share of the texels that may be see-through, for the rest to be worth keeping opaque."""
_WIDTHS = {
    "colour": 3,
    "alpha": 1,
    "roughness": 1,
    "metallic": 1,
    "transmission": 1,
    "emission": 3,
    "occlusion": 1,
}


@dataclass(frozen=True, eq=False)
class MaterialMaps:
    """The result of a bake."""

    meshes: list[Mesh]
    """The targets', with the UVs that the maps go by, and all in the first material slot."""
    maps: dict[str, Floats]
    """Linear values: (size, size, d) with the bottom row first, or (d,) where all texels are alike.

    `colour`, `emission` and `normal` have three channels. `alpha`, `roughness`, `metallic`, `transmission`,
    `occlusion` and `curvature` have one.
    """
    culls_backs: bool
    """Whether the material must hide back faces: all the sources' did, or one draws an outline that way."""


def bake_maps(
    targets: Sequence[Target],
    paints: Sequence[Paint] = (Paint(),),
    settings: MapSettings | None = None,
    limit: float = DEFAULT_LIMIT,
) -> MaterialMaps:
    """One atlas for all the targets. The sources' material numbers are places among the `paints`."""
    return finish(bake_maps_job(targets, paints, settings or MapSettings(), limit))


def check_map_size(size: int, limit: float) -> None:
    """Refuse maps that would take too much memory to bake."""
    check_size(size * size * _PIXEL_BYTES, limit, f"Maps of {size:,} by {size:,}", "lower Size")


def bake_maps_job(
    targets: Sequence[Target], paints: Sequence[Paint], settings: MapSettings, limit: float
) -> Job[MaterialMaps]:
    """`bake_maps`, as a job."""
    check_map_size(settings.size, limit)
    targets = centred(targets)
    meshes = yield from portion(lay_out_job(targets, settings), 0, 0.1)
    sharing: dict[int, list[Target]] = {}
    for target, mesh in zip(targets, meshes, strict=True):
        if Scenery([Model.of(mesh, target.matrix)]).areas.any():
            sharing.setdefault(id(target.sources), []).append(replace(target, mesh=mesh))
    parts = []
    for number, members in enumerate(sharing.values()):
        with about(members[0].name) if len(targets) > 1 else nullcontext():
            parts.append(part := _Part(members, settings.size, limit, len(sharing) > 1))
            yield from portion(nth(part.read_job(paints, settings), number, len(sharing)), 0.1, 0.65)

    size = width(np.concatenate([part.texels.scenery.points for part in parts]))
    everything = Scenery([model for part in parts for model in part.detail.models])
    is_hull, culls = inverted_hulls(everything, paints), one_sided(everything, paints)
    cuts = offsets(np.array([len(part.detail.owners) for part in parts]))[1:-1]
    for part, share in zip(parts, np.split(is_hull, cuts), strict=True):
        part.casts = ~share
    bodies = list(dict.fromkeys(part.body for part in parts)) if settings.occlusion else []
    for number, body in enumerate(bodies):
        job = _occlude(
            [part for part in parts if part.body == body], paints, settings.occlusion_distance or size / 5
        )
        yield from portion(nth(job, number, len(bodies)), 0.65, 0.9)
    for part in parts if settings.curvature else ():
        part.maps["curvature"] = part.curvature(size / 50)
        yield 0.92

    if settings.glass:
        _glaze(parts)
    pixels = np.concatenate([part.texels.pixels for part in parts])
    sources, maps = nearest_filled(pixels, settings.size), {}
    alphas = np.concatenate([np.broadcast_to(part.maps["alpha"][:, 0], len(part.texels)) for part in parts])
    shown, solid_sources = np.flatnonzero(alphas > HOLE), sources
    if len(shown) < len(pixels):  # A filter reaches into the holes too, so they are padded like the gaps.
        solid_sources = np.append(shown, [-1]).take(nearest_filled(pixels.take(shown), settings.size))
    for name, blank in (dict.fromkeys(_WIDTHS) | _BLANKS).items():
        yield 0.96
        values = [(part.maps.pop(name, None), len(part.texels)) for part in parts]
        maps[name] = _picture(values, sources if name == "alpha" else solid_sources, blank)
        if name == "normal" and maps[name].ndim == 1 and maps[name].tolist() != list(FLAT):
            maps[name] = np.tile(maps[name], (*sources.shape, 1))  # No shader has a number for that.
    if settings.green == "DOWN":
        maps["normal"][..., 1] = 1 - maps["normal"][..., 1]
    return MaterialMaps(meshes, maps, bool(culls.all() or is_hull.any()))


class _Part:
    """Targets that share their sources."""

    def __init__(self, targets: Sequence[Target], size: int, limit: float, may_be_tiny: bool) -> None:
        self.targets, self.body, models = targets, targets[0].body, []
        for target in targets:
            mesh = target.modifiers.applied(target.mesh, target.shading_angle)
            normals = shading_normals(MeshGeometry(mesh, mesh.positions), target.shading_angle)
            mesh = target.mesh.with_attributes({NORMALS: Attribute("CORNER", "FLOAT_VECTOR", normals)})
            models.append(Model.of(mesh, target.matrix))
        simple, self.detail = Scenery(models, limit), Scenery(targets[0].sources, limit)
        uvs = [
            rows(target.mesh.attributes[target.uv_map].values, model.corners.ravel())
            for target, model in zip(targets, simple.models, strict=True)
        ]
        self.texels = Texels(simple, np.concatenate(uvs), size, may_be_tiny)
        self.casts = np.ones(len(self.detail.owners), bool)
        """(triangles,) of the detail."""
        self.maps: dict[str, Floats] = {}
        """(texels, d), or (1, d) for a constant."""

    def read_job(self, paints: Sequence[Paint], settings: MapSettings) -> Job[None]:
        """Fill `maps` with what the sources' materials give, and `normals` with their normals."""
        texels, simple = self.texels, self.texels.scenery
        used = np.unique(self.detail.materials.clip(max=len(paints) - 1)).tolist()
        materials = [_values(paint, settings) if n in used else {} for n, paint in enumerate(paints)]
        own_normals = planar(corner_normals(simple))
        if np.array_equal(simple.triangles.verts, self.detail.triangles.verts) and np.array_equal(
            simple.points, self.detail.points
        ):
            self.matches = Matches.at(texels.triangles, texels.weights)
        else:
            alphas = [values.get("alpha", ONE) for values in materials]
            is_solid = all(is_constant(alphas[number], 1) for number in used)
            alpha_at = None if is_solid else partial(on_scenery, self.detail, alphas, channels=1)
            search = match_job(texels, own_normals, self.detail, settings.reach, alpha_at)
            self.matches = yield from portion(search, 0, 0.6)
        channels = {}
        for name, count in _WIDTHS.items():
            values = [each.get(name, ONE) for each in materials]
            if len(distinct := {values[number] for number in used}) == 1 and isinstance(
                only := distinct.pop(), tuple
            ):
                self.maps[name] = np.full((1, count), only, np.float32)
            else:
                self.maps[name] = np.empty((count, len(texels)), np.float32).T
                channels[name] = values, self.maps[name]
        job = read_sources_job(
            texels, own_normals, self.matches, self.detail, paints, list(channels.values())
        )
        self.normals = yield from portion(job, 0.6, 0.9)
        if self.matches.is_backed.any():
            self.maps["alpha"] = np.maximum(self.maps["alpha"], self.matches.is_backed[:, None])
        self.maps["normal"] = self._encoded()

    @cached_property
    def lattice(self) -> Lattice:
        """For the maps that vary slowly."""
        return Lattice(self.texels, min(max(self.texels.size // _LATTICE_CELLS, 2), 32))

    def curvature(self, radius: float) -> Floats:
        """(texels, 1)"""
        texels, anchors = self.texels, self.lattice.anchors
        points, normals = (
            rows(texels.points, anchors),
            unit(sum_by(self.lattice.owners, self.normals, len(anchors))),
        )
        reaches = 2 * self.lattice.spacing * texels.footprints.take(texels.triangles.take(anchors))
        return self.lattice.spread(curvature(points, normals, reaches, radius), texels.points)[:, None]

    def _encoded(self) -> Floats:
        """(texels, 3) the normals as a normal map holds them."""
        texels, frames = self.texels, []
        for target, model in zip(self.targets, texels.scenery.models, strict=True):
            normals = model.mesh.attributes[NORMALS].values
            frame = np.column_stack(
                [normals, *tangents(model.mesh, normals, model.mesh.attributes[target.uv_map].values)]
            )
            frames.append(rows(frame, model.corners.ravel()))
        table, encoded = planar(np.concatenate(frames).astype(np.float32)), np.empty_like(self.normals)
        owners = texels.scenery.owners.take(texels.triangles)
        for block in blocks(len(texels), 2):
            frame, wanted = texels.at(table, block), self.normals[block].copy(order="F")
            for number in np.unique(owners[block]).tolist() if len(self.targets) > 1 else [0]:
                chosen = owners[block] == number if len(self.targets) > 1 else slice(None)
                wanted[chosen] = (
                    self.targets[number].matrix[:3, :3].T.astype(np.float32) @ wanted[chosen].T
                ).T
            encoded[block] = in_tangent_space(unit(wanted), frame[:, :3], frame[:, 3:6], np.sign(frame[:, 6]))
        return encoded


def _values(paint: Paint, settings: MapSettings) -> dict[str, Value]:
    """Each map's value in a material."""
    alpha = complement(saturate(paint.transparency))
    mean, colour, emission = supersampled(alpha), paint.albedo, paint.emission
    if isinstance(alpha, Expression) and isinstance(colour, Expression):  # What is in a hole must not show.
        colour = apply(_weighted, colour, alpha, supersampled(multiply(colour, alpha)), mean)
    if not is_constant(emission, 0):  # The baked alpha will dim it again.
        emission = apply(lambda light, share: light / np.maximum(share, np.float32(1e-3)), emission, alpha)
    found = {name: getattr(paint, name) for name in ("roughness", "metallic", "transmission")}
    occlusion = paint.occlusion if settings.occlusion else ONE
    return found | {"colour": colour, "alpha": mean, "emission": emission, "occlusion": occlusion}


def _weighted(filtered: Floats, filtered_alpha: Floats, premultiplied: Floats, alpha: Floats) -> Floats:
    is_rim = (alpha > HOLE) & (np.minimum(alpha, filtered_alpha) < SOLID)
    return np.where(is_rim, premultiplied / np.maximum(alpha, HOLE), filtered)


def _occlude(parts: Sequence[_Part], paints: Sequence[Paint], distance: float) -> Job[None]:
    """Darken the occlusion to what the sources cast on each other. Glass, holes and hulls cast none."""
    occluders, lattices, samples = [], [], []
    for part in parts:
        detail, texels, matches = part.detail, part.texels, part.matches
        triangles = indices(len(detail.owners))
        middles = np.full((len(triangles), 3), np.float32(1 / 3))
        opacity = on_scenery(detail, [paint.opacity for paint in paints], triangles, middles, 1)[:, 0]
        occluders.append(np.stack(detail.triangles.corners(triangles[part.casts & (opacity > 0.5)])))
        corner_points = planar(rows(detail.points, detail.triangles.verts.ravel()).astype(np.float32))
        points = np.empty_like(matches.weights)
        for block in blocks(len(points), 2):
            points[block] = interpolate_corners(
                corner_points, corners_of(matches.triangles[block]), matches.weights[block]
            )
        points[~matches.is_near] = texels.points[~matches.is_near]
        lattice = part.lattice
        normals = rows(detail.planes[:, :3], matches.triangles.take(lattice.anchors)).astype(np.float32)
        normals = scaled(normals, np.sign(dot(normals, rows(part.normals, lattice.anchors))))
        lattices.append((lattice, points))
        samples.append((rows(points, lattice.anchors) + normals * np.float32(texels.footprint / 2), normals))
        yield 0.0
    origins, normals = concatenate_columns(samples)
    shares = yield from occlusion_job(np.concatenate(occluders, axis=1), origins, normals, distance)
    cuts = offsets(np.array([len(lattice.anchors) for lattice, _ in lattices]))[1:-1]
    for part, (lattice, points), share in zip(parts, lattices, np.split(shares, cuts), strict=True):
        part.maps["occlusion"] = np.minimum(part.maps["occlusion"], lattice.spread(share, points)[:, None])
        yield 1.0


def _glaze(parts: Sequence[_Part]) -> None:
    """Turn alpha into transmission, if it is that of a few panes. Blending would have a game sort every face.

    What is seen through glass is tinted by its colour, so that keeps its hue and is made lighter.
    """
    panes = []
    for part in (part for part in parts if part.maps["alpha"].min() < SOLID):
        alpha = np.broadcast_to(part.maps["alpha"][:, 0], len(part.texels))
        materials = part.detail.materials.take(part.matches.triangles)
        clear, holes = (np.bincount(materials, alpha < most) for most in (SOLID, HOLE))
        panes.append((part, (holes < _MOST_HOLES * clear).take(materials) & (alpha < SOLID)))
    if sum(np.count_nonzero(pane) for _, pane in panes) > _MOST_GLASS * sum(
        len(part.texels) for part in parts
    ):
        return
    for maps, is_pane in ((part.maps, pane[:, None]) for part, pane in panes if pane.any()):
        alpha = maps["alpha"]
        solid = np.where(is_pane, alpha, np.float32(1))
        peaks = maps["colour"].max(axis=1, keepdims=True) + np.float32(0.01)
        brightness = np.minimum(peaks * solid + 1 - solid, 1)
        tints, through = (maps["colour"] + np.float32(0.01)) / peaks * brightness, (1 - solid) / brightness
        maps["colour"] = np.where(solid < 1, tints, maps["colour"])
        maps["metallic"] = maps["metallic"] * (1 - through)
        maps["transmission"] = np.maximum(
            maps["transmission"], through / np.maximum(1 - maps["metallic"], np.float32(1e-3))
        )
        maps["emission"], maps["alpha"] = maps["emission"] * solid, np.where(is_pane, np.float32(1), alpha)


def _picture(
    parts: Sequence[tuple[Floats | None, int]], sources: Ints, blank: tuple[float, ...] | None
) -> Floats:
    """One map, from each part's values and its count of texels. `sources` is as `nearest_filled` gives it.

    Texels that are far from every chart are `blank`, which is by default the mean.
    """
    given = [np.array([blank], np.float32) if values is None else values for values, _ in parts]
    low, high = (
        extreme([extreme(values.T, axis=1) for values in given], axis=0) for extreme in (np.min, np.max)
    )
    if (high - low <= _SAME * np.minimum(np.sqrt(np.abs(high)) + 0.1, 1)).all():
        return (
            np.array(blank, np.float32) if blank and np.allclose(low, blank, atol=_SAME) else (low + high) / 2
        )
    columns = [
        np.broadcast_to(values, (count, len(low))).T for values, (_, count) in zip(given, parts, strict=True)
    ]
    table = np.concatenate([*columns, low[:, None]], axis=1)
    probes = sources.ravel()[:: 1 + sources.size // 10_007]
    table[:, -1] = blank or (table[:, probes[probes >= 0]].mean(axis=1) if probes.max() >= 0 else low)
    return np.moveaxis(table.take(sources, axis=1), 0, -1)
