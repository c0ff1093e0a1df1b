"""Flat, Gouraud (1971) and Phong (1975) shading. They differ only in where the light is measured."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import (
    Floats,
    Ints,
    concatenate_columns,
    first_equal,
    flags,
    indices,
    offsets,
    renumber,
    rows,
    sum_by,
)
from ..errors import InputError
from ..jobs import Job, finish, nth, portion
from ..limits import DEFAULT_LIMIT, check_size
from ..mesh.normals import MeshGeometry
from ..mesh.smoothing import shading_normals
from ..scene import Model, Scenery, View
from ..scene.view import NOTHING_IN_VIEW
from ..settings.shading import RenderSettings
from ..space import Camera
from ..vectors import extent, reciprocal, scaled, unit
from .baking import NO_LIGHT
from .casters import DIFFUSE_RAYS, SHADOW_RAYS, Casters, receivers
from .expressions import Value, interpolate_corners, is_constant
from .lighting import Lighting, Samples
from .lights import Light
from .paints import Paint, on_scenery, one_sided
from .sampling import terminator_offset
from .shadows import Part, Shadows
from .sky import Sky, World, mean_radiance, suns_of
from .transparency import fragments_job

_SAMPLE_BYTES = 120
_PIXELS_AT_ONCE = 400_000
_CLEARANCE = 2e-4


def render(
    scenery: Scenery,
    camera: Camera,
    lights: Sequence[Light],
    world: World = (0.0, 0.0, 0.0),
    settings: RenderSettings | None = None,
    paints: Sequence[Paint] = (Paint(),),
) -> Floats:
    """(rows, columns, 4) linear colours with straight alpha, bottom row first.

    `paints` has one for each material.
    """
    return finish(
        render_job(scenery, camera, lights, world, settings or RenderSettings(), paints, DEFAULT_LIMIT)
    )


def corner_normals(scenery: Scenery) -> Floats:
    """(3 * triangles, 3) the unit shading normal at each corner, in the scene's space."""

    def of(model: Model) -> Floats:
        normals = rows(shading_normals(MeshGeometry(model.mesh, model.mesh.positions)), model.corners.ravel())
        return (normals @ np.linalg.pinv(model.matrices[:, :3, :3]).astype(np.float32)).reshape(-1, 3)

    return unit(np.concatenate(list(map(of, scenery.models))))


def render_job(
    scenery: Scenery,
    camera: Camera,
    lights: Sequence[Light],
    world: World,
    settings: RenderSettings,
    paints: Sequence[Paint],
    limit: float,
    casters: Casters | None = None,
) -> Job[Floats]:
    """`render`, as a job that gives (rows, columns, 4). `limit` is the most memory for samples, in bytes.

    By default the shadows are cast by what is seen.
    """
    glows = not all(is_constant(paint.emission, 0) for paint in paints)
    if not (glows or any(mean_radiance(world)) or any(any(light.power) for light in lights)):
        raise InputError(NO_LIGHT)
    fine = settings.supersampling
    shadings = ["FLAT", "GOURAUD", "PHONG"] if settings.shading == "COMPARE" else [settings.shading]
    width, height = camera.width * fine, camera.height * fine
    check_size(
        width * height * _SAMPLE_BYTES, limit, "The picture", "lower Supersampling, or the scene's resolution"
    )
    view = View(scenery, camera, (width, height))
    pixels, triangles, weights, alphas, through = yield from portion(fragments_job(view, paints), 0, 0.1)
    if not len(pixels):
        raise InputError(NOTHING_IN_VIEW)
    row, column = np.divmod(pixels, width)
    targets, shares = row // fine * camera.width + column // fine, alphas * through
    yield 0.15

    # The samples of one triangle in one pixel share their light, which is measured at their mean.
    if (shares < 1).any():
        leaders = first_equal(targets.astype(np.int64) << 32 | triangles)
    else:
        places = np.full(width * height, -1, np.int32)
        places[pixels] = indices(len(pixels))
        firsts = places.take(row // fine * fine * width + column // fine * fine)
        leaders = np.where(
            (firsts >= 0) & (triangles.take(firsts) == triangles), firsts, indices(len(pixels))
        )
    numbers, heads = renumber(leaders)

    def total(values: list[Value], scales: Floats) -> Floats:
        return sum_by(numbers, scaled(on_scenery(scenery, values, triangles, weights), scales), len(heads))

    albedo = total([paint.albedo for paint in paints], shares)
    glow = total([paint.emission for paint in paints], through) if glows else 0
    shares, targets = sum_by(numbers, shares, len(heads)), targets.take(heads)
    shader = _Shader(
        view,
        casters or Casters(scenery, paints),
        [*lights, *suns_of(world)],
        world,
        settings,
        triangles.take(heads),
        sum_by(numbers, weights, len(heads)) / np.bincount(numbers).astype(np.float32)[:, None],
    )
    exposure = yield from portion(shader.exposure(), 0.2, 0.3)

    cover, pictures = sum_by(targets, shares, camera.width * camera.height), []
    for number, shading in enumerate(shadings):
        span = 0.3 + 0.7 * np.array([number, number + 1]) / len(shadings)
        diffuse, specular, sky = yield from portion(shader.light(shading), *span)
        colours = (diffuse + sky * exposure) * albedo + specular * shares[:, None] + glow
        colours = np.minimum(colours, shares[:, None])
        means = scaled(sum_by(targets, colours, len(cover)), reciprocal(cover))
        pictures.append(np.column_stack([means, cover / fine**2]).reshape(camera.height, camera.width, 4))
    return np.concatenate(pictures, axis=1)


@dataclass(eq=False)
class _Shader:
    view: View
    casters: Casters
    lights: Sequence[Light]
    world: World
    settings: RenderSettings
    triangles: Ints
    weights: Floats

    def __post_init__(self) -> None:
        scenery = self.view.scenery
        is_shown = flags(self.triangles, len(scenery.owners))
        self.shown, self.ranks = np.flatnonzero(is_shown), offsets(is_shown).take(self.triangles)
        self.points = rows(scenery.points, scenery.triangles.verts.ravel())
        self.sides = np.where(self.view.facing < 0, -1, 1).astype(np.float32)
        self.normals = scaled(corner_normals(scenery), np.repeat(self.sides, 3))
        seen = rows(self.points, 3 * self.shown)
        self.origin = np.median(seen, axis=0)
        self._known_shadows: dict[tuple[str, ...], Shadows] = {}
        self.ray_bias = max(
            _CLEARANCE * extent(np.quantile(seen, (0.05, 0.95), axis=0)), 2e-6 * extent(scenery.points)
        )

    def light(self, shading: str) -> Job[list[Floats]]:
        """The (samples, 3) diffuse and specular light of the lamps, and the world's as it is in the open.

        An even world's is (1, 3).
        """
        lights = yield from self._shaded(shading)
        return lights if isinstance(self.world, Sky) else [*lights, np.array([self.world], np.float32)]

    def _shaded(self, shading: str) -> Job[list[Floats]]:
        if shading == "PHONG":
            return (yield from self._measure(self.triangles, self.weights))
        if shading == "GOURAUD":
            return list(map(self._interpolated, (yield from self._measure(*self._corners()))))
        scenery = self.view.scenery
        faces = scenery.gather(lambda model: model.faces, lambda model: model.mesh.count("FACE"))
        count, chosen = int(faces.max()) + 1, faces.take(self.shown)
        middles = (
            sum_by(faces, sum(scenery.triangles.corners()[1:], scenery.triangles.corners()[0]), count)
            / np.maximum(3 * np.bincount(faces), 1)[:, None]
        )
        points = rows(middles, chosen)
        normals = scaled(
            rows(unit(sum_by(faces, scenery.planes[:, :3], count)), chosen), self.sides.take(self.shown)
        )
        bulges = np.zeros(count)
        np.maximum.at(bulges, chosen, np.abs(scenery.plane_distances(self.shown, points)))
        ray_origins = points + scaled(normals, self.ray_bias + 2 * bulges.take(chosen))
        lights = yield from self._lit(Samples(points, normals, ray_origins, indices(len(points))), self.shown)
        return [rows(light, self.ranks) for light in lights]

    def exposure(self) -> Job[Floats | float]:
        """(samples, channels) the share of the world's light that arrives.

        It changes slowly, so it is measured at corners.
        """
        if not (self.settings.occlusion and any(mean_radiance(self.world))):
            return 1.0
        samples, shadows = self._samples(*self._corners()), self._shadows(DIFFUSE_RAYS)
        lighting = Lighting(samples, self.origin, self.settings)
        if not isinstance(self.world, Sky):
            return self._interpolated((yield from lighting.ambient_occlusion(shadows)))
        arriving = yield from lighting.skylight(self.world, shadows)
        return self._interpolated(
            np.minimum(arriving * reciprocal(self.world.open_light(samples.normals)), 1)
        )

    def _corners(self) -> tuple[Ints, Floats]:
        inset = 1e-4
        return np.repeat(self.shown, 3), np.tile(
            np.eye(3, dtype=np.float32) * (1 - 3 * inset) + inset, (len(self.shown), 1)
        )

    def _interpolated(self, values: Floats) -> Floats:
        return interpolate_corners(values, 3 * self.ranks[:, None] + indices(3), self.weights)

    def _samples(self, triangles: Ints, weights: Floats) -> Samples:
        corners = 3 * triangles[:, None] + indices(3)
        weights = weights / weights.sum(axis=1, keepdims=True, dtype=float)
        points, normals = (
            [rows(values, column) for column in corners.T] for values in (self.points, self.normals)
        )
        places = interpolate_corners(self.points, corners, weights)
        lifts = scaled(
            rows(self.view.scenery.planes[:, :3], triangles), self.ray_bias * self.sides.take(triangles)
        )
        ray_origins = places + lifts + terminator_offset(points, normals, weights, places)
        return Samples(
            places,
            unit(interpolate_corners(self.normals, corners, weights)),
            ray_origins,
            indices(len(places)),
        )

    def _measure(self, triangles: Ints, weights: Floats) -> Job[list[Floats]]:
        parts = []
        for start in range(0, len(triangles), _PIXELS_AT_ONCE):
            span = slice(start, start + _PIXELS_AT_ONCE)
            job = self._lit(self._samples(triangles[span], weights[span]), triangles[span])
            parts.append(
                (yield from portion(job, start / len(triangles), min(span.stop / len(triangles), 1)))
            )
        return concatenate_columns(parts)

    def _lit(self, samples: Samples, triangles: Ints) -> Job[list[Floats]]:
        """The (n, 3) diffuse and specular light, and any sky's, at samples on (n,) triangles."""
        eye, scenery = self.view.eye if self.settings.specular else None, self.view.scenery
        lighting, total = (
            Lighting(samples, self.origin, self.settings),
            np.zeros((2, len(triangles), 3), np.float32),
        )
        for number, light in enumerate(self.lights):
            direct = yield from nth(lighting.direct([light], self._shadows_of, eye), number, len(self.lights))
            is_lit = receivers(scenery, light).take(triangles)[:, None] if light.receivers else True
            np.add(total[0], direct.diffuse, out=total[0], where=is_lit)
            np.add(total[1], direct.specular, out=total[1], where=is_lit)
        sky = [self.world.open_light(samples.normals)] if isinstance(self.world, Sky) else []
        return [total[0], total[1] * np.float32(self.settings.specular), *sky]

    def _shadows(self, *rays: str) -> Shadows:
        if rays not in self._known_shadows:
            self._known_shadows[rays] = Shadows([Part(self.casters)], rays, self.origin)
        return self._known_shadows[rays]

    def _shadows_of(self, light: Light) -> Shadows:
        """A face that cannot be seen from behind lets light through from behind, as in a game engine."""
        casters = self.casters
        if not (culls := one_sided(casters.scenery, casters.paints)).any():
            return self._shadows(SHADOW_RAYS, light.blockers)
        is_behind = casters.scenery.planes @ light.matrix[:, 2 if light.kind == "SUN" else 3] < 0
        return Shadows([Part(casters, kept=~(culls & is_behind))], (SHADOW_RAYS, light.blockers), self.origin)
