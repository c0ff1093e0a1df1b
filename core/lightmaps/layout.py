"""Laying surfaces out in a lightmap: one texel density, and no texel that two charts would both read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, offsets, rows
from ..errors import InputError
from ..jobs import Job, portion
from ..mesh import Mesh
from ..mesh.normals import MeshGeometry
from ..mesh.seams import find_seams
from ..shading.sampling import Surface
from ..textures.atlas_layout import side_by_side
from ..textures.charts import Charts, find_charts
from ..textures.unwrapping import pack_charts_job
from ..vectors import dot, length

_WIDEST = np.radians(40)
"""How far a face may turn from its chart's axis. Its texels are then 1.3 times as long."""
_HARD = np.cos(np.radians(25))
"""Where the shading normal jumps by more, so does the light, and a texel cannot serve both sides."""
_SMOOTH = np.cos(np.radians(3))
_GAP, _LEAST_GAP = 4.0, 2.05
"""Between charts, in texels. A bilinear filter reads up to one beyond each."""
_PACKING = 0.85
"""About the share of the square that charts and their gaps fill."""


@dataclass(frozen=True, eq=False)
class Layout:
    """Corners are numbered through all the surfaces in turn."""

    size: int
    mesh: Mesh
    """All the surfaces, as they stand in the scene."""
    starts: Ints
    """(surfaces + 1,) the first corner of each."""
    charts: Charts
    uvs: Floats
    """(corners, 2)"""
    seams: Ints
    """(2, seams) the two sides of each edge that is cut, though light is continuous across it."""
    texel_width: float
    """In the scene's units."""


def layout_job(surfaces: Sequence[Surface], size: int) -> Job[Layout]:
    """In a square that is `size` texels wide. Surfaces that meet edge to edge, as tiles do, share charts."""
    shapes = [each.shape.positions + (each.origin - surfaces[0].origin) for each in surfaces]
    mesh = side_by_side([each.mesh for each in surfaces], [shape.astype(np.float32) for shape in shapes])
    normals = np.concatenate([each.normals for each in surfaces])
    opposite = _open_sides(mesh)
    agreement = np.minimum(
        dot(normals, rows(normals, mesh.next_corners.take(opposite))),
        dot(rows(normals, mesh.next_corners), rows(normals, opposite)),
    )
    yield 0.1
    charts = find_charts(mesh, np.where(agreement > _HARD, opposite, -1), _WIDEST)
    if not charts.sizes.prod(axis=1).any():
        raise InputError("Its faces have no area to bake")
    uvs, texel_width = yield from portion(_packed(charts, size), 0.4, 1)
    sides = charts.outline[0]
    sides = sides[(opposite.take(sides) > sides) & (agreement.take(sides) > _SMOOTH)]
    starts = offsets(np.array([each.mesh.count("CORNER") for each in surfaces]))
    return Layout(size, mesh, starts, charts, uvs, np.stack([sides, opposite.take(sides)]), texel_width)


def _open_sides(mesh: Mesh) -> Ints:
    """(corners,) the corner across each side, or -1 where there is none or a wall stands on the edge."""
    seams = find_seams(mesh, on_inner_edges=True)
    opposite, normals = seams.opposite_corners(mesh), MeshGeometry(mesh, mesh.positions).flat_normals
    is_upright = np.abs(dot(rows(normals, seams.sides), rows(normals, seams.partners))) < 0.7
    is_walled: Flags = flags(seams.partners[is_upright & ~seams.joined], len(opposite))
    return np.where(is_walled | is_walled.take(opposite), -1, opposite)


def _packed(charts: Charts, size: int) -> Job[tuple[Floats, float]]:
    """The (corners, 2) UVs, and a texel's width. Gaps narrow if they would take over a third of the room."""
    count, sizes = len(charts.sizes), charts.sizes
    room = _PACKING * size**2
    if count * (_LEAST_GAP + 1) ** 2 > room:
        enough = 2 ** int(np.ceil(np.log2(np.sqrt(count / _PACKING) * (_LEAST_GAP + 1))))
        raise InputError(f"Its {count:,} UV islands do not fit in the lightmap: raise Size to {enough:,}")

    def margin_for(gap: float) -> float:
        """The one for which the boxes, with their margins, fill the room."""
        spare, sides, area = room / gap**2 - count, sizes.sum(), sizes.prod(axis=1).sum()
        root = (sides + np.sqrt(sides**2 + 4 * spare * area)) / (2 * spare) if spare > 0 else np.inf
        return float(max(root, gap * sizes.max() / (size - gap)))

    margin = margin_for(_GAP)
    if not (sizes + margin).prod(axis=1).sum() < 1.5 * sizes.prod(axis=1).sum():
        margin = margin_for(1.1 * _LEAST_GAP)
    around = length(np.subtract(*charts.places[charts.outline])).sum()
    for _ in range(4):
        uvs = yield from pack_charts_job(charts, margin, margin)
        texel_width = float(around / length(np.subtract(*uvs[charts.outline])).sum(dtype=float) / size)
        if margin >= _LEAST_GAP * texel_width:
            return uvs, texel_width
        margin *= 1.1 * (_LEAST_GAP * texel_width / margin) ** 2
    raise InputError(f"Its {count:,} UV islands do not fit in the lightmap: raise Size to {2 * size:,}")
