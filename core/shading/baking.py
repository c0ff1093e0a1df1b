"""Light, baked into a colour attribute."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats, Ints, indices, rows, sum_by
from ..errors import InputError
from ..jobs import Job, finish, portion
from ..limits import DEFAULT_LIMIT, check_size
from ..mesh import Attribute, Mesh
from ..mesh.layers import NORMALS
from ..settings.shading import CHANNELS, BakeSettings
from ..vectors import reciprocal
from .denoising import denoised, without_undershoot
from .expressions import ShadingPoints, interpolate_corners, is_constant
from .light_meter import LightMeter
from .lighting import Samples
from .paints import Paint, on_mesh
from .refinement import hinges_of, refine_job
from .sampling import FaceSamples, fit_least_squares, fit_weights
from .sky import mean_radiance, suns_of
from .surroundings import Surroundings

NO_LIGHT = "The scene has no light: add a lamp, or give the world a colour"
_SAMPLE_BYTES = 400
_RESERVED = "position", "material_index", "sharp_face", "sharp_edge", "uv_seam", "id", NORMALS


def bake_lighting(
    mesh: Mesh, surroundings: Surroundings, settings: BakeSettings | None = None, limit: float = DEFAULT_LIMIT
) -> Mesh:
    """The mesh with its light in a colour attribute. `limit` is the most memory for samples, in bytes."""
    return finish(bake_job(mesh, surroundings, settings or BakeSettings(), limit))


def bake_job(
    mesh: Mesh,
    surroundings: Surroundings,
    settings: BakeSettings,
    limit: float,
    paints_for: Callable[[Mesh], Job[Sequence[Paint]]] | None = None,
    ahead: Callable[[], Job[object]] | None = None,
) -> Job[Mesh]:
    """`bake_lighting`, as a job. `paints_for` gives paints that hold for one mesh only: the refined one.

    `ahead` runs once the input has been checked, to `trace_ahead`.
    """
    mesh.check_finite()
    if not mesh.count("FACE"):
        return mesh
    _check(mesh, surroundings, settings)
    count = (mesh.count("CORNER") + 4 * settings.face_budget * settings.refine) * (
        4 if settings.least_squares or settings.refine else 1
    )
    check_size(
        count * (_SAMPLE_BYTES + 2 * settings.samples),
        limit,
        "The samples",
        "lower Samples or Face Budget, or raise Size Limit",
    )
    if ahead:
        yield from portion(ahead(), 0, 0.5)
    baker = _Baker(mesh, surroundings, settings)
    if settings.refine:
        baker.surface, baker.ambient = yield from portion(refine_job(baker.meter), 0, 0.5)
    start = 0.5 * bool(settings.refine or ahead)
    if paints_for:
        baker.paints = yield from portion(paints_for(baker.surface.mesh), start, start + 0.1)
    colours = yield from portion(baker.colours(), start + 0.1, 1)
    return _written(baker.surface.mesh, colours, settings)


def trace_ahead(bakes: Sequence[tuple[Mesh, Surroundings]], settings: BakeSettings) -> Job[None]:
    """Trace the bounces of many meshes at once, which is far quicker. Their bakes then find that done.

    All have the same lamps, world and others, and those hold each mesh.
    """
    sets = []
    for number, (mesh, surroundings) in enumerate(bakes):
        yield 0.1 * number / len(bakes)
        baker = _Baker(mesh, surroundings, settings)
        places, samples, is_buried = baker.sampled()
        sets.append(
            samples if is_buried is None else samples.subset(baker.surface.thinned(places, is_buried)[0])
        )
    yield from portion(baker.meter.bounced(sets), 0.1, 1)


def _check(mesh: Mesh, surroundings: Surroundings, settings: BakeSettings) -> None:
    if (
        not 0 < len(settings.attribute.encode()) < 64
        or settings.attribute.startswith(".")
        or settings.attribute in (*_RESERVED, *mesh.weights.names)
    ):
        raise InputError(
            f"'{settings.attribute}' cannot be a colour attribute's name: choose another Attribute"
        )
    if (old := mesh.attributes.get(settings.attribute)) and "COLOR" not in old.kind:
        raise InputError(f"'{settings.attribute}' is no colour attribute: choose another Attribute")
    check_light(surroundings, settings)


def check_light(surroundings: Surroundings, settings: BakeSettings) -> None:
    """Raise `InputError` if the scene lacks what the settings ask to bake."""
    has_lamps = any(any(light.power) for light in (*surroundings.lights, *suns_of(surroundings.world)))
    paints = *surroundings.others.paints, *surroundings.shadow_paints
    has_glow = settings.has_bounces and not all(is_constant(paint.emission, 0) for paint in paints)
    has_world = settings.term == "LIGHT" and any(mean_radiance(surroundings.world))
    if not (has_lamps or has_world or has_glow or settings.term == "OCCLUSION"):
        raise InputError(NO_LIGHT if settings.term == "LIGHT" else "The scene has no lamp: add one")
    if surroundings.eye is None and (
        settings.term == "SPECULAR" or (settings.term == "LIGHT" and settings.specular)
    ):
        raise InputError("Highlights need a viewpoint: add a camera, or set Specular to 0")


class _Baker:
    def __init__(self, mesh: Mesh, surroundings: Surroundings, settings: BakeSettings) -> None:
        self.meter, self.settings = LightMeter(mesh, surroundings, settings), settings
        self.surface, self.paints = self.meter.surface, surroundings.paints
        self.ambient: Floats | None = None
        """(corners, 3) that part of the light, if refining has fitted it already."""

    def sampled(self) -> tuple[FaceSamples, Samples, Flags | None]:
        """Where to measure: at the corners, or else across the faces, with (n,) which of those are buried."""
        surface = self.surface
        if not (self.settings.least_squares or self.settings.domain == "FACE"):
            places = FaceSamples(*surface.inside_corners(), np.ones(surface.mesh.count("CORNER")))
            return places, surface.at_corners(), None
        samples = surface.at(places := surface.face_samples(scene_size=self.meter.surroundings.extent))
        return places, samples, self.meter.is_buried(samples)

    def colours(self) -> Job[Floats]:
        """(corners, 3) the linear light at each."""
        surface, settings, mesh = self.surface, self.settings, self.surface.mesh
        samples_on_faces, samples, is_buried = self.sampled()
        values = yield from portion(self._measure(samples_on_faces, samples, is_buried), 0, 0.9)
        if is_buried is None:
            if settings.domain == "CORNER":
                return values
            return _averaged(mesh.corner_verts, surface.shape.corner_angles + 1e-9, values, mesh.corner_verts)
        if settings.is_clamped:  # Or light that is too bright to show would spread into the shade.
            values = np.minimum(values, 1)
        sample_weights = fit_weights(samples_on_faces, is_buried)
        if settings.domain == "FACE":
            return _averaged(
                mesh.corner_faces.take(samples_on_faces.corners[:, 0]),
                sample_weights,
                values,
                mesh.corner_faces,
            )
        groups = mesh.corner_verts if settings.domain == "POINT" else self.colour_groups
        hinges = hinges_of(surface, groups) if settings.refine else None
        fitted = yield from fit_least_squares(samples_on_faces, sample_weights, values, groups, hinges)
        return without_undershoot(fitted, samples_on_faces, values, groups)

    @cached_property
    def colour_groups(self) -> Ints:
        """(corners,) of the final surface."""
        return self.surface.colour_groups()

    def _measure(self, places: FaceSamples, samples: Samples, is_buried: Flags | None) -> Job[Floats]:
        """(n, 3) the light at samples. Given `is_buried`, ambient light is measured at only some."""
        term, albedo = self.settings.term, self._albedo(places.corners, places.weights)
        if term not in ("LIGHT", "OCCLUSION"):
            return (yield from self.meter.direct(samples, albedo))
        if self.ambient is not None:
            ambient = interpolate_corners(self.ambient, places.corners, places.weights)
        elif is_buried is None:
            ambient = yield from portion(self.meter.ambient(samples), 0, 0.8)
        else:
            chosen, sources = self.surface.thinned(places, is_buried)
            ambient = yield from portion(self.meter.ambient(samples.subset(chosen)), 0, 0.8)
            if self.settings.has_bounces:
                ambient = denoised(
                    rows(places.corners, chosen), self.colour_groups, ambient, is_buried[chosen]
                )
            ambient = rows(ambient, sources)
        if term == "OCCLUSION":
            return ambient
        return ambient * albedo + (yield from portion(self.meter.direct(samples, albedo), 0.8, 1))

    def _albedo(self, corners: Floats, weights: Floats) -> Floats | float:
        if not self.settings.base_colour:
            return 1.0
        points = ShadingPoints(self.surface.mesh, corners, weights)
        return on_mesh(points, [paint.albedo for paint in self.paints])


def _averaged(labels: Ints, sample_weights: Floats, values: Floats, wanted_labels: Ints) -> Floats:
    """The weighted mean of the values that carry each label that is asked for."""
    count = int(labels.max()) + 1
    totals = sum_by(labels, values * sample_weights[:, None], count)
    return rows(totals * reciprocal(sum_by(labels, sample_weights, count))[:, None], wanted_labels)


def _written(mesh: Mesh, values: Floats, settings: BakeSettings) -> Mesh:
    """Blender paints no colours on faces, so a face's colour goes on its corners."""
    old, corners = mesh.attributes.get(settings.attribute), indices(mesh.count("CORNER"))
    colours = (
        rows(old.values, mesh.elements_at(corners, old.domain)).copy()
        if old
        else np.ones((len(corners), 4), np.float32)
    )
    values = np.clip(values, 0, 1 if settings.is_clamped else None)
    if settings.channel == "RGB":
        colours[:, :3] = values
    else:
        colours[:, CHANNELS.index(settings.channel)] = values @ np.array([0.2126, 0.7152, 0.0722], np.float32)
    kind = f"{settings.precision}_COLOR"
    if settings.domain != "POINT":
        return mesh.with_attributes({settings.attribute: Attribute("CORNER", kind, colours)})
    at_points = np.ones((len(mesh.positions), 4), np.float32)
    at_points[mesh.corner_verts] = colours
    return mesh.with_attributes({settings.attribute: Attribute("POINT", kind, at_points)})
