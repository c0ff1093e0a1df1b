"""Which of a cage's vertices is which control point.

The layout is stored in two attributes, so it follows the cage through reordering, duplicating and
mirroring: each face has the number of its patch, and each corner its place (i, j) in that patch's net.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...arrays import Flags, Ints, first_equal, flags, groups, indices, max_by, offsets, renumber, sum_by
from ...errors import ShapeError
from ...graphs import components
from ...hashing import mix
from ...mesh.layers import Attribute
from ...mesh.mesh import Mesh

PATCH, PLACE = "facetry_patch", "facetry_control_point"
HIGHEST_DEGREE = 30
CELL = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.int32)
"""A cell's places, anticlockwise. A triangle lacks one, whose point is that of the place before it."""


@dataclass(frozen=True, eq=False)
class Layout:
    """Where each patch's control points are in a cage."""

    degrees: Ints
    """(patches, 2) along u and along v."""
    corners: Ints
    """(control points,) a corner of the cage for each, patch by patch and row by row."""
    flipped: Flags
    """(patches,) whether the faces are wound against du x dv."""

    @property
    def starts(self) -> Ints:
        """(patches + 1,) where each one's control points start in `corners`."""
        return offsets((self.degrees + 1).prod(axis=1))

    def by_degree(self) -> Iterator[tuple[Ints, Ints]]:
        """For each pair of degrees, its (patches,) and their (patches, u, v) corners."""
        starts = self.starts
        for patches in groups(self.degrees @ np.array([1 << 16, 1])):
            shape = self.degrees[patches[0]] + 1
            yield patches, self.corners[starts[patches, None] + indices(shape.prod())].reshape(-1, *shape)

    def nets(self) -> list[Ints]:
        """Each patch's (u, v) corners."""
        parts = np.split(self.corners, self.starts[1:-1])
        return [part.reshape(degrees + 1) for part, degrees in zip(parts, self.degrees, strict=True)]


def with_layout(cage: Mesh, patches: Ints, places: Ints) -> Mesh:
    """The cage with a layout stored on it: (faces,) patch numbers, and (corners, 2) places in their nets."""
    layers = {
        PATCH: Attribute("FACE", "INT", patches.astype(np.int32)),
        PLACE: Attribute("CORNER", "INT32_2D", places.astype(np.int32)),
    }
    return cage.with_attributes(layers)


def stored_layout(cage: Mesh) -> Layout:
    """The layout in the cage's attributes. Raises where the cage no longer fits it."""

    def require(sound: Flags) -> None:
        if not sound.all():
            message = (
                "These faces do not fill a patch: undo that edit, and add rows with Split or Extend Patches"
            )
            raise ShapeError(message, "FACE", np.flatnonzero(~sound))

    numbers, places, faces = cage.attributes[PATCH].values, cage.attributes[PLACE].values, cage.corner_faces
    cells = cage.over_faces(np.minimum, places)
    within = places - cells.take(faces, axis=0)
    ranks = within[:, 0] ^ 3 * within[:, 1]  # The place's row in CELL.
    require(cage.over_faces(np.logical_and, (within.max(axis=1) <= 1) & (places.min(axis=1) >= 0)))
    require((cage.face_sizes <= 4) & ~flags(faces[cage.repeated_corners(ranks)], len(cells)))

    backward = (cage.shifted(ranks, 1) - ranks) % 4 - 2.0
    leaders = first_equal(numbers)
    if (first_equal(mix(numbers, *cells.T)) != indices(len(cells))).any():
        # Copies of a patch have its number. They share no vertex with it, or else are mirrored.
        is_backward = cage.over_faces(np.add, backward) > 0
        same = first_equal(mix(cage.corner_verts, numbers[faces], is_backward[faces]))
        leaders = components(faces, faces[same], len(cells))
    patches, heads = renumber(leaders)
    patches = np.argsort(np.argsort(numbers[heads], kind="stable")).take(patches)  # In order of number.

    lowest = np.full((len(heads), 2), HIGHEST_DEGREE, np.int32)  # A row may have been deleted.
    np.minimum.at(lowest, patches, cells)
    cells = cells - lowest[patches]
    degrees = np.stack([max_by(patches, column + 1, len(heads)) for column in cells.T], axis=1)
    require((degrees <= HIGHEST_DEGREE).all(axis=1).take(patches))
    cell_numbers = offsets(degrees.prod(axis=1))[patches] + cells[:, 0] * degrees[patches, 1] + cells[:, 1]
    complete = np.bincount(patches) == degrees.prod(axis=1)
    require(complete.take(patches) & (np.bincount(cell_numbers) == 1).take(cell_numbers))

    table = np.full((len(cells), 4), -1, np.int32)
    table[faces, ranks] = indices(len(ranks))
    table = np.where(table < 0, np.roll(table, 1, axis=1), table)
    net_places = cells[:, None] + CELL
    slots = (
        offsets((degrees + 1).prod(axis=1))[patches, None]
        + net_places[..., 0] * (degrees[patches, 1:] + 1)
        + net_places[..., 1]
    )
    corners = np.empty(slots.max() + 1, np.int32)
    corners[slots] = table
    require((cage.corner_verts[corners[slots]] == cage.corner_verts[table]).all(axis=1))
    return Layout(degrees, corners, sum_by(patches.take(faces), backward, len(heads)) > 0)
