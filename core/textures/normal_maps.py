"""Normal maps from heights, from a solid texture and from a detailed mesh."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ..arrays import Floats, blocks, planar, rows
from ..jobs import Job, finish, portion
from ..mesh import Mesh
from ..mesh.normals import MeshGeometry
from ..mesh.smoothing import shading_normals
from ..scene import Model, Scenery
from ..settings.textures import SolidSettings
from ..shading.expressions import ShadingPoints
from ..shading.paints import NormalMap, Paint
from ..vectors import dot, project_to_plane, scaled, unit, width
from .baking import Atlas, Interpolator, nearest_filled
from .matching import match_job
from .solids import Solid
from .sources import read_sources_job
from .tangent_space import FLAT, MappedNormals, in_tangent_space, tangents
from .texels import Texels

NormalField = Callable[[Floats, Floats], Floats]
"""From (n, 3) points and their normals to the (n, 3) normals that they should seem to have."""
Layers = Sequence[Sequence[NormalMap | None]]
"""Each has a normal map or none for each material slot, whose relief is laid over what is baked."""


def _reoriented(detail: Floats, old: Floats, new: Floats) -> Floats:
    """(n, 3) unit normals, turned along the shortest arc that takes the old base normals to the new."""
    between = old + new
    return (
        detail
        - scaled(between, dot(between, detail) / np.maximum(1 + dot(old, new), 1e-6))
        + scaled(new, 2 * dot(old, detail))
    )


class _Encoder:
    """For a mesh with (corners, 2) UVs."""

    def __init__(self, mesh: Mesh, uvs: Floats, shading_angle: float | None, layers: Layers) -> None:
        self.normals = shading_normals(MeshGeometry(mesh, mesh.positions), shading_angle)
        self.frames = planar(np.column_stack([self.normals, *tangents(mesh, self.normals, uvs)]))
        """(corners, 7) the normal, the tangent and the sign."""
        self.layers, self.mapped = layers, MappedNormals(mesh, self.normals)

    def __call__(self, wanted: Floats, frame: Floats, points: Callable[[], ShadingPoints]) -> Floats:
        """(n, 3) colours, for (n, 3) normals in (n, 7) interpolated frames."""
        for maps in self.layers:
            wanted = _reoriented(self.mapped.by_slot(maps, points()), unit(frame[:, :3]), unit(wanted))
        return in_tangent_space(wanted, frame[:, :3], frame[:, 3:6], np.sign(frame[:, 6]))


def normal_map_job(
    mesh: Mesh,
    atlas: Atlas,
    uvs: Floats,
    target_normals: NormalField,
    shading_angle: float | None = None,
    layers: Layers = (),
) -> Job[Floats]:
    """(size, size, 3) the normal map that gives a mesh with (corners, 2) UVs these target normals."""
    encode, points = _Encoder(mesh, uvs, shading_angle, layers), rows(mesh.positions, mesh.corner_verts)

    def shade(interpolate: Interpolator) -> Floats:
        frame = interpolate(encode.frames)
        wanted = target_normals(interpolate(points), unit(frame[:, :3]))
        return encode(wanted, frame, partial(interpolate.points_on, mesh))

    return atlas.paint(shade, FLAT)


def normals_from_solid(
    mesh: Mesh, uvs: Floats, settings: SolidSettings, height: float, size: int = 1024
) -> Floats:
    """(size, size, 3) as if the mesh were displaced by `height` from the texture's 0 to its 1."""
    atlas = Atlas(mesh, uvs, size)
    return finish(
        normal_map_job(
            mesh, atlas, uvs, bumps(Solid(settings, width(mesh.positions), atlas.footprint), height)
        )
    )


def bumps(solid: Solid, height: float) -> NormalField:
    """Bump mapping (Blinn 1978): the normals of a surface displaced by `height` times a solid texture."""
    return lambda points, normals: (
        normals - np.float32(height) * project_to_plane(solid.gradients(points), normals)
    )


def normals_from_heights(heights: Floats, relief: float, tiles: bool = True) -> Floats:
    """(rows, columns, 3) the normal map of (rows, columns) heights, by central differences.

    `relief` is how high a value of 1 stands, in widths of the UV square.
    """
    padded = np.pad(heights, 1, "wrap") if tiles else np.pad(heights, 1, "reflect", reflect_type="odd")
    rises = (
        (padded[1:-1, :-2] - padded[1:-1, 2:]) * heights.shape[1],
        (padded[:-2, 1:-1] - padded[2:, 1:-1]) * heights.shape[0],
    )
    return (
        unit(np.stack([*(rise * (relief / 2) for rise in rises), np.ones_like(heights)]).transpose(1, 2, 0))
        / 2
        + 0.5
    )


def normals_from_detail(
    mesh: Mesh, uvs: Floats, detail: Scenery, reach: float = 0, size: int = 1024
) -> Floats:
    """(size, size, 3) a normal map of the detailed scenery, through the mesh's (corners, 2) UVs.

    Each texel looks along its own normal in both directions, as far as `reach`. Zero measures the gap.
    """
    return finish(detail_map_job(mesh, uvs, size, detail, reach))


def detail_map_job(
    mesh: Mesh,
    uvs: Floats,
    size: int,
    detail: Scenery,
    reach: float,
    shading_angle: float | None = None,
    layers: Layers = (),
    source_maps: Sequence[NormalMap | None] = (),
) -> Job[Floats]:
    """`normals_from_detail`, as a job. `source_maps` has the normal map of each of the detail's materials."""
    encode, model = _Encoder(mesh, uvs, shading_angle, layers), Model.of(mesh)
    texels = Texels(Scenery([model]), rows(uvs, model.corners.ravel()), size)
    frames = rows(encode.frames, model.corners.ravel())
    matches = yield from portion(match_job(texels, frames[:, :3], detail, reach), 0, 0.7)
    paints = [Paint(normal_map=each) for each in source_maps or [None]]
    normals = yield from portion(read_sources_job(texels, frames[:, :3], matches, detail, paints), 0.7, 0.9)
    colours = np.empty((3, len(texels) + 1), np.float32)
    for block in blocks(len(texels), 2):
        points = partial(
            ShadingPoints, mesh, rows(model.corners, texels.triangles[block]), texels.weights[block]
        )
        colours[:, block] = encode(normals[block], texels.at(frames, block), points).T
        yield 0.9 + 0.1 * block.stop / len(texels)
    colours[:, -1] = FLAT
    return np.moveaxis(colours.take(nearest_filled(texels.pixels, size), axis=1), 0, -1)
