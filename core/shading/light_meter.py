"""Measuring the light at any points of a mesh's surface."""

import numpy as np

from ..arrays import Flags, Floats, indices
from ..hashing import fingerprint
from ..jobs import Job, portion
from ..mesh import Mesh
from ..scene import Model, Scenery
from ..settings.shading import BakeSettings
from ..tolerances import FLOAT32_STEP
from .casters import DIFFUSE_RAYS, SHADOW_RAYS, Casters, LinkedModel
from .lighting import Lighting, Samples
from .sampling import Surface
from .shadows import Shadows
from .sky import Sky, mean_radiance, suns_of
from .surroundings import Surroundings

_occlusion_cache: dict[str, Floats] = {}
"""The latest sky light of some meshes, which does not change as a lamp moves."""
_MAX_CACHED = 6_000_000


class LightMeter:
    """The light on one mesh in its surroundings. `surface` gives samples on it, and `measure` their light."""

    def __init__(self, mesh: Mesh, surroundings: Surroundings, settings: BakeSettings) -> None:
        self.surroundings, self.settings = surroundings, settings
        others, matrix = surroundings.others, surroundings.matrix
        counts = np.array([name not in surroundings.left_out for name in others.scenery.names], bool)
        counts = counts.take(others.scenery.owners)
        farthest = np.abs(others.corners.compress(counts, axis=1)).max(initial=np.abs(matrix[:3, 3]).max())
        self.ray_bias = 8 * FLOAT32_STEP * farthest
        self.surface = self.surface_of(mesh)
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

    def shadows(self, *rays: str) -> Shadows:
        """What stops a ray that is all of these kinds. Rays that the same triangles stop share theirs."""
        parts = [(casters, counts & casters.stopping(*rays)) for casters, counts in self._parts]
        if (key := fingerprint([chosen for _, chosen in parts])) not in self._known_shadows:
            self._known_shadows[key] = Shadows(parts, self.origin)
        return self._known_shadows[key]

    def surface_of(self, mesh: Mesh) -> Surface:
        """The mesh, or a finer version of it, placed in the scene. It gives the samples to measure."""
        return Surface(mesh, self.surroundings.matrix, self.surroundings.shading_angle, self.ray_bias)

    def measure(
        self, samples: Samples, albedo: Floats | float = 1.0, skip_occlusion: bool = False
    ) -> Job[Floats]:
        """(n, 3) the term that the settings ask for.

        `skip_occlusion` lets all of the world's light arrive.
        """
        settings, around = self.settings, self.surroundings
        lighting, term, world = Lighting(samples, self.origin, settings), settings.term, around.world
        if term == "OCCLUSION":
            ambient = yield from self._occluded(lighting, None, self.shadows(SHADOW_RAYS))
            return np.repeat(ambient.mean(axis=1, keepdims=True), 3, axis=1)
        is_occluded = (
            term == "LIGHT" and settings.occlusion and any(mean_radiance(world)) and not skip_occlusion
        )
        eye = around.eye if settings.specular or term == "SPECULAR" else None
        job = lighting.direct(self.lights, lambda light: self.shadows(SHADOW_RAYS, light.blockers), eye)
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
            ambient = yield from portion(self._occluded(lighting, sky, self.shadows(DIFFUSE_RAYS)), 0.2, 1)
        else:
            ambient = sky.open_light(samples.normals) if sky else np.ones((1, 1), np.float32)
        diffuse = direct.diffuse + (ambient if sky else ambient * np.array(world, np.float32))
        return diffuse * albedo + direct.specular * settings.specular

    def is_buried(self, samples: Samples) -> Flags:
        """(n,) whether each sample is inside a solid, where its darkness would never be seen."""
        return Lighting(samples, self.origin, self.settings).is_buried(self.shadows(SHADOW_RAYS))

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
