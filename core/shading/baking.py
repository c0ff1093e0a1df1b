"""Light, baked into a colour attribute."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from uuid import uuid4

import numpy as np

from ..arrays import Floats, Ints, flags, indices, max_by, rows, sum_by
from ..errors import InputError
from ..hashing import fingerprint
from ..jobs import Job, finish, portion
from ..limits import DEFAULT_LIMIT, check_size
from ..mesh import Attribute, Mesh, subdivide
from ..mesh.layers import NORMALS, SHARP_FACE
from ..mesh.triangulation import triangulate_faces
from ..scene import Model, Scenery
from ..settings.shading import CHANNELS, BakeSettings
from ..tolerances import FLOAT32_STEP
from ..vectors import reciprocal
from .casters import DIFFUSE_RAYS, SHADOW_RAYS, Casters, LinkedModel, Linking
from .expressions import ShadingPoints, interpolate_corners
from .lighting import Lighting, Samples
from .lights import Light
from .paints import Paint, on_mesh
from .sampling import Surface, fit_least_squares
from .shadows import Shadows
from .sky import Sky, World, mean_radiance, suns_of

NO_LIGHT = "The scene has no light: add a lamp, or give the world a colour"
_SAMPLE_BYTES = 400
_BURIED_WEIGHT = 1e-3
_VISIBLE_ERROR = 0.04
"""In the square root of light, which is near enough to how it looks."""
_ROUNDS = 7
_RESERVED = "position", "material_index", "sharp_face", "sharp_edge", "uv_seam", "id", NORMALS
_occlusion_cache: dict[str, Floats] = {}
"""The latest sky light of some meshes, which does not change as a lamp moves."""
_MAX_CACHED = 6_000_000


@dataclass(frozen=True, eq=False)
class Surroundings:
    """All that the light on a mesh depends on, apart from the mesh."""

    lights: Sequence[Light] = ()
    world: World = (0.0, 0.0, 0.0)
    matrix: Floats = field(default_factory=lambda: np.eye(4))
    """(4, 4) from the mesh's space to the scene's."""
    others: Casters = field(default_factory=Casters, compare=False)
    """All else that casts shadows."""
    left_out: frozenset[str] = field(default=frozenset(), compare=False)
    """The names of any among the others that do not count, such as the mesh's own object."""
    mirrors: Sequence[Floats] = ()
    """(4, 4) for each copy of the mesh that casts them, in the scene's space."""
    eye: Floats | None = None
    """(4,) the viewer's homogeneous position, for highlights."""
    paints: Sequence[Paint] = (Paint(),)
    shading_angle: float | None = None
    """The angle of any Smooth by Angle modifier, in radians."""
    linking: Linking = field(default_factory=Linking)
    shadow_paints: Sequence[Paint] = (Paint(),)
    """The mesh's own materials, as shadow rays find them."""
    shadow_paint_key: str = field(default_factory=lambda: uuid4().hex, compare=False)
    """See `Casters.paint_key`."""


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
) -> Job[Mesh]:
    """`bake_lighting`, as a job. `paints_for` gives paints that hold for one mesh only: the refined one."""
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
    baker = _Baker(mesh, surroundings, settings)
    if settings.refine:
        yield from portion(baker.refine(), 0, 0.5)
    start = 0.5 * settings.refine
    if paints_for:
        baker.paints = yield from portion(paints_for(baker.surface.mesh), start, start + 0.1)
    colours = yield from portion(baker.colours(), start + 0.1, 1)
    return _written(baker.surface.mesh, colours, settings)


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
    has_lamps = any(any(light.power) for light in (*surroundings.lights, *suns_of(surroundings.world)))
    has_world = any(mean_radiance(surroundings.world))
    if not (has_lamps or settings.term == "OCCLUSION" or (settings.term == "LIGHT" and has_world)):
        raise InputError(NO_LIGHT if settings.term == "LIGHT" else "The scene has no lamp: add one")
    if surroundings.eye is None and (
        settings.term == "SPECULAR" or (settings.term == "LIGHT" and settings.specular)
    ):
        raise InputError("Highlights need a viewpoint: add a camera, or set Specular to 0")


class _Baker:
    def __init__(self, mesh: Mesh, surroundings: Surroundings, settings: BakeSettings) -> None:
        self.surroundings, self.settings, self.paints = surroundings, settings, surroundings.paints
        others, matrix = surroundings.others, surroundings.matrix
        counts = np.array([name not in surroundings.left_out for name in others.scenery.names], bool)
        counts = counts.take(others.scenery.owners)
        farthest = np.abs(others.corners.compress(counts, axis=1)).max(initial=np.abs(matrix[:3, 3]).max())
        self.ray_bias = 8 * FLOAT32_STEP * farthest
        self.surface = self._surface(mesh)
        self.origin = self.surface.origin
        matrices = np.array([matrix, *(mirror @ matrix for mirror in surroundings.mirrors)])
        slots, linking = indices(len(surroundings.shadow_paints)), surroundings.linking
        model: Model = LinkedModel(
            mesh, self.surface.triangles, matrices, [""] * len(matrices), slots, linking
        )
        own = Casters(Scenery([model]), surroundings.shadow_paints, surroundings.shadow_paint_key)
        self._parts = (own, np.ones(own.corners.shape[1], bool)), (others, counts)
        self._known_shadows: dict[str, Shadows] = {}
        lamps = (light for light in surroundings.lights if light.receivers not in linking.unlit_by)
        self.lights = [*lamps, *suns_of(surroundings.world)]

    def _shadows(self, *rays: str) -> Shadows:
        """Rays that the same triangles stop share theirs."""
        parts = [(casters, counts & casters.stopping(*rays)) for casters, counts in self._parts]
        if (key := fingerprint([chosen for _, chosen in parts])) not in self._known_shadows:
            self._known_shadows[key] = Shadows(parts, self.origin)
        return self._known_shadows[key]

    def _surface(self, mesh: Mesh) -> Surface:
        return Surface(mesh, self.surroundings.matrix, self.surroundings.shading_angle, self.ray_bias)

    def colours(self) -> Job[Floats]:
        """(corners, 3) the linear light at each."""
        surface, settings, mesh = self.surface, self.settings, self.surface.mesh
        if not (settings.least_squares or settings.domain == "FACE"):
            albedo = self._albedo(*surface.inside_corners()) if settings.base_colour else 1.0
            values = yield from self._measure(surface.at_corners(), albedo)
            if settings.domain == "CORNER":
                return values
            return _averaged(mesh.corner_verts, surface.shape.corner_angles + 1e-9, values, mesh.corner_verts)
        samples_on_faces = surface.face_samples()
        samples = surface.at(samples_on_faces)
        values = yield from portion(
            self._measure(samples, self._albedo(samples_on_faces.corners, samples_on_faces.weights)), 0, 0.9
        )
        sample_weights = (samples_on_faces.areas + 1e-6 * samples_on_faces.areas.mean() + 1e-30) * np.where(
            Lighting(samples, self.origin, settings).is_buried(self._shadows(SHADOW_RAYS)), _BURIED_WEIGHT, 1
        )
        if settings.domain == "FACE":
            return _averaged(
                mesh.corner_faces.take(samples_on_faces.corners[:, 0]),
                sample_weights,
                values,
                mesh.corner_faces,
            )
        return (
            yield from fit_least_squares(
                samples_on_faces,
                sample_weights,
                values,
                mesh.corner_verts if settings.domain == "POINT" else surface.colour_groups(),
            )
        )

    def _albedo(self, corners: Floats, weights: Floats) -> Floats | float:
        if not self.settings.base_colour:
            return 1.0
        points = ShadingPoints(self.surface.mesh, corners, weights)
        return on_mesh(points, [paint.albedo for paint in self.paints])

    def _measure(
        self, samples: Samples, albedo: Floats | float = 1.0, skip_occlusion: bool = False
    ) -> Job[Floats]:
        """(n, 3) the term that the settings ask for.

        `skip_occlusion` lets all of the world's light arrive.
        """
        settings, around = self.settings, self.surroundings
        lighting, term, world = Lighting(samples, self.origin, settings), settings.term, around.world
        if term == "OCCLUSION":
            ambient = yield from self._occluded(lighting, None, self._shadows(SHADOW_RAYS))
            return np.repeat(ambient.mean(axis=1, keepdims=True), 3, axis=1)
        is_occluded = (
            term == "LIGHT" and settings.occlusion and any(mean_radiance(world)) and not skip_occlusion
        )
        eye = around.eye if settings.specular or term == "SPECULAR" else None
        job = lighting.direct(self.lights, lambda light: self._shadows(SHADOW_RAYS, light.blockers), eye)
        direct = yield from portion(job, 0, 0.2 if is_occluded else 1)
        if term != "LIGHT":
            shadow = np.repeat(direct.shadow[:, None], 3, axis=1)
            return {
                "DIRECT": direct.diffuse * albedo,
                "SHADOW": shadow,
                "SPECULAR": direct.specular * (settings.specular or 1),
            }[term]
        sky = world if isinstance(world, Sky) else None
        if is_occluded:
            ambient = yield from portion(self._occluded(lighting, sky, self._shadows(DIFFUSE_RAYS)), 0.2, 1)
        else:
            ambient = sky.open_light(samples.normals) if sky else np.ones((1, 1), np.float32)
        diffuse = direct.diffuse + (ambient if sky else ambient * np.array(world, np.float32))
        return diffuse * albedo + direct.specular * settings.specular

    def _occluded(self, lighting: Lighting, sky: Sky | None, shadows: Shadows) -> Job[Floats]:
        """(n, channels) the light from a sky's dome, or else from an even white one."""
        settings = self.settings
        key = fingerprint(shadows.key, sky, lighting.samples, settings.samples, settings.occlusion_distance)
        if (ambient := _occlusion_cache.pop(key, None)) is None:
            ambient = yield from (
                lighting.skylight(sky, shadows) if sky else lighting.ambient_occlusion(shadows)
            )
        _occlusion_cache[key] = ambient
        while sum(each.size for each in _occlusion_cache.values()) > _MAX_CACHED:
            del _occlusion_cache[next(iter(_occlusion_cache))]
        return ambient

    def refine(self) -> Job[None]:
        """Each round halves the edges of the faces that blending gets most wrong, for their size."""
        max_faces = self.surface.mesh.count("FACE") + self.settings.face_budget
        for number in range(_ROUNDS):
            surface = self.surface
            mesh = self.surface.mesh
            samples_on_faces = self.surface.face_samples(max_rate=8 if number == 0 else 3)
            span = number / _ROUNDS, (number + 0.5) / _ROUNDS, (number + 1) / _ROUNDS
            corners = yield from portion(self._measure(surface.at_corners(), skip_occlusion=True), *span[:2])
            measured = yield from portion(
                self._measure(surface.at(samples_on_faces), skip_occlusion=True), *span[1:]
            )
            interpolated = interpolate_corners(
                corners.clip(0, 1), samples_on_faces.corners, samples_on_faces.weights
            )
            errors = np.abs(np.sqrt(interpolated) - np.sqrt(measured.clip(0, 1))).max(axis=1)
            errors = max_by(
                mesh.corner_faces.take(samples_on_faces.corners[:, 0]), errors, mesh.count("FACE")
            )
            too_coarse = np.flatnonzero(errors > _VISIBLE_ERROR)
            worst_first = np.argsort(-(errors * surface.shape.areas)[too_coarse], kind="stable")
            too_coarse = too_coarse[worst_first[: (max_faces - mesh.count("FACE")) // 3]]
            # Flat pieces would shade as facets.
            if NORMALS not in mesh.attributes and not mesh.flagged(SHARP_FACE, "FACE").all():
                mesh = mesh.with_attributes(
                    {NORMALS: Attribute("CORNER", "FLOAT_VECTOR", surface.own_normals)}
                )
            while len(too_coarse) and (finer := _split(mesh, too_coarse)).count("FACE") > max_faces:
                too_coarse = too_coarse[: len(too_coarse) * 2 // 3]
            if not len(too_coarse):
                return
            self.surface = self._surface(finer)


def _split(mesh: Mesh, faces: Floats) -> Mesh:
    is_cut = flags(
        mesh.corner_edges[flags(faces, mesh.count("FACE")).take(mesh.corner_faces)], len(mesh.edges)
    )
    mesh, _ = triangulate_faces(
        mesh, (mesh.face_sizes > 4) & mesh.over_faces(np.logical_or, is_cut.take(mesh.corner_edges))
    )
    return subdivide(mesh, 1 + np.pad(is_cut, (0, len(mesh.edges) - len(is_cut))), np.inf)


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
    values = np.clip(values, 0, 1 if settings.clamp or settings.precision == "BYTE" else None)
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
