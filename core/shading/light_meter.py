"""Measuring the light at any points of a mesh's surface."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..arrays import Flags, Floats, indices
from ..hashing import fingerprint
from ..jobs import Job, finish, nth, portion
from ..mesh import Mesh
from ..scene import Scenery
from ..settings.shading import BakeSettings
from ..space.chunks import SphereTest
from ..tolerances import FLOAT32_STEP
from .bounces.final_gather import FinalGather
from .bounces.lines import HALVES, dome_light
from .bounces.reach import occlusion_reach
from .casters import DIFFUSE_RAYS, SHADOW_RAYS, Casters, LinkedModel
from .lighting import Lighting, Samples
from .lights import Light
from .memo import MEMO
from .sampling import Surface
from .shadows import Part, Shadows
from .sky import Sky, mean_radiance, suns_of
from .surroundings import Surroundings

_MINOR = 0.1
"""A mesh with less than this share of the triangles hardly alters the light that the rest give each other."""


class LightMeter:
    """The light on one mesh in its surroundings. `surface` gives samples on it, and `measure` their light."""

    def __init__(self, mesh: Mesh, surroundings: Surroundings, settings: BakeSettings) -> None:
        self.surroundings, self.settings = surroundings, settings
        others, matrix, linking = surroundings.others, surroundings.matrix, surroundings.linking
        self.ray_bias = 8 * FLOAT32_STEP * max(others.farthest, np.abs(matrix[:3, 3]).max())
        self.surface = Surface(mesh, matrix, surroundings.shading_angle, self.ray_bias)
        self.origin = self.surface.origin
        self._middle = others.middle if others.count else self.origin
        """(3,) what the shadows are held about. All the meters in one scene have the same."""
        self._parts = self._shared = [Part(others)]
        if not surroundings.holds(mesh):
            matrices = np.array([matrix, *(mirror @ matrix for mirror in surroundings.mirrors)])
            names, slots = [""] * len(matrices), indices(len(surroundings.shadow_paints))
            model = LinkedModel(
                mesh.with_attributes(surroundings.shadow_layers),
                self.surface.triangles,
                matrices,
                names,
                slots,
                linking,
            )
            own = Casters(Scenery([model]), surroundings.shadow_paints, surroundings.shadow_paint_key)
            self._parts = [Part(others, surroundings.left_out), Part(own)]
            if not surroundings.left_out or own.count > _MINOR * others.count:
                self._shared = self._parts
        self._known_shadows: dict[tuple[str, ...], Shadows] = {}
        self._final_gather: FinalGather | None = None
        self._all_lights = [*surroundings.lights, *suns_of(surroundings.world)]
        self.lights = [light for light in self._all_lights if light.receivers not in linking.unlit_by]

    @property
    def key(self) -> str:
        """The meters of one scene that have the same key find the same light at the same samples."""
        return fingerprint(self.shadows(SHADOW_RAYS).key, self.lights)

    def shadows(self, *rays: str) -> Shadows:
        """What stops a ray that is all of these kinds."""
        if rays not in self._known_shadows:
            self._known_shadows[rays] = Shadows(self._parts, rays, self._middle)
        return self._known_shadows[rays]

    def blockers(self, rays: tuple[str, ...], is_near: SphereTest) -> Floats:
        """(n, 3, 3) at least those opaque triangles that stop such a ray and whose spheres pass a test.

        They and the spheres are relative to the origin.
        """
        shift, frame = self._middle - self.origin, np.eye(3, dtype=np.float32)
        found = [np.zeros((3, 3, 0))]
        for solids in self.shadows(*rays).solids:
            near = solids.near(frame, lambda centres, radii: is_near(centres + shift[:, None], radii))
            found += [corners for corners, _ in near]
        return np.concatenate(found, axis=2).T + shift

    def measure(
        self, samples: Samples, albedo: Floats | float = 1.0, skip_occlusion: bool = False
    ) -> Job[Floats]:
        """(n, 3) the term that the settings ask for.

        `skip_occlusion` lets all of the world's light arrive, and none from other surfaces.
        """
        if self.settings.term == "OCCLUSION":
            return (yield from self.ambient(samples))
        if self.settings.term != "LIGHT":
            return (yield from self.direct(samples, albedo))
        direct = yield from portion(self.direct(samples, albedo), 0, 0.2)
        return direct + albedo * (yield from portion(self.ambient(samples, skip_occlusion), 0.2, 1))

    def direct(self, samples: Samples, albedo: Floats | float = 1.0, fineness: int = 1) -> Job[Floats]:
        """(n, 3) the part of the term that comes straight from lamps, and so can have sharp edges."""
        settings, lighting = self.settings, Lighting(samples, self._middle, self.settings)
        eye = self.surroundings.eye if settings.specular or settings.term == "SPECULAR" else None
        if settings.term == "SHADOW":
            direct = yield from lighting.direct(self.lights, self._shadows_of, None, fineness)
            return np.repeat(direct.shadow[:, None], 3, axis=1)
        shine = (
            settings.specular or 1
            if settings.term == "SPECULAR"
            else settings.specular * (settings.term == "LIGHT")
        )
        diffuse, specular = np.zeros((2, len(samples.normals), 3), np.float32)
        key = fingerprint(samples, eye, settings.shadows, settings.samples, settings.shininess, fineness)
        for number, light in enumerate(self.lights):
            job = MEMO.get(
                partial(lighting.direct, [light], self._shadows_of, eye, fineness),
                key,
                light,
                self._shadows_of(light).key,
            )
            direct = yield from nth(job, number, len(self.lights))
            diffuse, specular = diffuse + direct.diffuse, specular + direct.specular
        return diffuse * albedo * (settings.term != "SPECULAR") + specular * shine

    def ambient(self, samples: Samples, skip_occlusion: bool = False) -> Job[Floats]:
        """(n, 3) the part of the term that comes from all round, and changes slowly, on a white surface."""
        settings, world = self.settings, self.surroundings.world
        if settings.term == "OCCLUSION":
            reach = yield from portion(self._occlusion_reach(), 0, 0.1)
            ambient = yield from portion(self._occluded(samples, None, SHADOW_RAYS, reach), 0.1, 1)
            return np.repeat(ambient.mean(axis=1, keepdims=True), 3, axis=1)
        if settings.has_bounces and not skip_occlusion and len(samples.normals):
            return (yield from self.bounced([samples]))[0]
        sky = world if isinstance(world, Sky) else None
        if settings.occlusion and any(mean_radiance(world)) and not skip_occlusion:
            ambient = yield from self._occluded(
                samples, sky, DIFFUSE_RAYS, settings.occlusion_distance or np.inf
            )
        else:
            ambient = (
                sky.open_light(samples.normals) if sky else np.ones((len(samples.normals), 1), np.float32)
            )
        return ambient if sky else ambient * np.array(world, np.float32)

    def bounced(self, sets: Sequence[Samples]) -> Job[list[Floats]]:
        """`ambient`, with bounces, for each of some sets of samples."""
        gather = yield from portion(self._gather(), 0, 0.3)
        return (yield from portion(gather.light(self.shadows(DIFFUSE_RAYS), sets), 0.3, 1))

    def ambient_halves(self, samples: Samples, lines: int) -> Job[list[Floats]]:
        """`ambient`, as each half of so many lines finds it. What they differ by is their error."""
        settings, world, rays = self.settings, self.surroundings.world, DIFFUSE_RAYS
        reach = settings.occlusion_distance or np.inf
        if settings.has_bounces:
            gather = yield from portion(self._gather(), 0, 0.3)
            return (yield from portion(gather.along(self.shadows(rays), [samples], lines, HALVES), 0.3, 1))[0]
        if settings.term == "OCCLUSION":
            world, rays = (1.0, 1.0, 1.0), SHADOW_RAYS
            reach = yield from portion(self._occlusion_reach(), 0, 0)
        elif not (settings.occlusion and any(mean_radiance(world))):
            return [(yield from self.ambient(samples))] * 2
        halves, shadows = [], self.shadows(rays)
        for number, half in enumerate(HALVES):
            job = partial(dome_light, shadows, samples, world, lines, half, reach)
            halves.append((yield from nth(MEMO.get(job, shadows.key, *job.args[1:]), number, 2)))
        return (
            [np.repeat(each.mean(axis=1)[:, None], 3, 1) for each in halves]
            if rays == SHADOW_RAYS
            else halves
        )

    def _occlusion_reach(self) -> Job[float]:
        if self.settings.occlusion_distance or not self.settings.auto_distance:
            return self.settings.occlusion_distance or np.inf
        scene = Shadows(self._shared, (SHADOW_RAYS,), self._middle)
        return float((yield from MEMO.get(partial(occlusion_reach, scene), scene.key, "reach")))

    def is_buried(self, samples: Samples) -> Flags:
        """(n,) whether each sample is inside a solid, where its darkness would never be seen."""
        lighting, shadows = Lighting(samples, self._middle, self.settings), self.shadows(SHADOW_RAYS)
        return finish(MEMO.get(partial(lighting.is_buried, shadows), shadows.key, samples, "buried"))

    def _shadows_of(self, light: Light) -> Shadows:
        return self.shadows(SHADOW_RAYS, light.blockers)

    def _occluded(self, samples: Samples, sky: Sky | None, rays: str, reach: float) -> Job[Floats]:
        """(n, channels) the light from a sky's dome, or else from an even white one."""
        lighting, shadows = Lighting(samples, self._middle, self.settings, reach), self.shadows(rays)
        job = (
            partial(lighting.skylight, sky, shadows) if sky else partial(lighting.ambient_occlusion, shadows)
        )
        return MEMO.get(job, shadows.key, sky, samples, self.settings.samples, reach)

    def _gather(self) -> Job[FinalGather]:
        if not self._final_gather:
            scene = partial(Shadows, self._shared, origin=self._middle)
            job = FinalGather.of(scene, self._all_lights, self.surroundings.world, self.settings)
            self._final_gather = yield from job
        return self._final_gather
