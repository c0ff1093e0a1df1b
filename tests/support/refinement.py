"""What must be true of any refinement of a scene's meshes, measured through Blender's own API alone.

Faces and border edges are numbered beforehand, in attributes, so that each new one names its parent.
"""

from functools import cached_property

import numpy as np
from mathutils.bvhtree import BVHTree

from .checks import radii
from .scenes import column, positions

_FACE, _BORDER = "parent face", "parent border"


def numbered(objects):
    """A `Snapshot` from before the change."""
    for data in {obj.data for obj in objects}:
        uses = np.bincount(column(data.loops, "edge_index", dtype=np.int32), minlength=len(data.edges))
        borders = (uses == 1) * np.arange(1, len(uses) + 1)
        for name, domain, values in (
            (_FACE, "FACE", np.arange(len(data.polygons))),
            (_BORDER, "EDGE", borders),
        ):
            data.attributes.new(name, "INT", domain).data.foreach_set("value", np.int32(values))
    return Snapshot(objects)


class Snapshot:
    """The objects' triangles and former borders, in the world."""

    def __init__(self, objects):
        parts, faces = [], 0
        for number, obj in enumerate(objects):
            data, matrix = obj.data, np.array(obj.matrix_world)
            points = positions(data) @ matrix[:3, :3].T + matrix[:3, 3]
            face, border = (
                column(data.attributes[n].data, "value", dtype=np.int32) for n in (_FACE, _BORDER)
            )
            face = face[column(data.loop_triangle_polygons, "value", dtype=np.int32)]
            uses = np.bincount(column(data.loops, "edge_index", dtype=np.int32), minlength=len(data.edges))
            kept = border > 0
            parts.append(
                (
                    points[column(data.loop_triangles, "vertices", 3, np.uint32)],
                    faces + face,
                    np.full(len(face), number),
                    points[column(data.edges, "vertices", 2, np.int32)[kept]],
                    (number << 32) + border[kept].astype(np.int64),
                    uses[kept] == 1,
                )
            )
            faces += face.max() + 1
        self.triangles, self.faces, self.owners, self.segments, self.borders, self.is_open = map(
            np.concatenate, zip(*parts, strict=True)
        )
        self.size = np.linalg.norm(np.ptp(self.triangles.reshape(-1, 3), axis=0))

    @cached_property
    def area_vectors(self):
        a, b, c = self.triangles.transpose(1, 0, 2)
        return np.cross(b - a, c - a) / 2

    def by_face(self, values):
        return np.stack([np.bincount(self.faces, part) for part in values.T], axis=1)

    @cached_property
    def longest_sides(self):
        """Of each face's triangles."""
        longest = np.zeros(self.faces.max() + 1)
        sides = np.linalg.norm(self.triangles - np.roll(self.triangles, 1, axis=1), axis=2)
        np.maximum.at(longest, self.faces, sides.max(axis=1))
        return longest

    @cached_property
    def shells(self):
        """Of each face: those of one object that have corners in one place are in one shell."""
        places = np.column_stack(
            [np.round(self.triangles.reshape(-1, 3) / self.size, 6), self.owners.repeat(3)]
        )
        corners = np.unique(places + 0.0, axis=0, return_inverse=True)[1].reshape(-1, 3)
        labels, before = np.arange(corners.max() + 1), None
        while not np.array_equal(labels, before):
            before = labels.copy()
            np.minimum.at(labels, before[corners].ravel(), before[corners].min(axis=1).repeat(3))
            labels = labels[labels]
        shells = np.zeros(self.faces.max() + 1, int)
        shells[self.faces] = labels[corners[:, 0]]
        return np.unique(shells, return_inverse=True)[1]

    def uncovered(self, asked, among, reach, samples=3):
        """Those of the asked borders that do not lie along another. Both are given by their numbers."""
        asked, among = np.isin(self.borders, asked) & self.is_open, np.isin(self.borders, among)
        lines, borders = self.segments[among][:, [0, 1, 1]], self.borders[among]
        tree = BVHTree.FromPolygons(
            lines.reshape(-1, 3).tolist(), np.arange(lines.size // 3).reshape(-1, 3).tolist()
        )
        points = (np.linspace((0, 1), (1, 0), 2 * samples + 1)[1::2] @ self.segments[asked]).reshape(-1, 3)
        owners = self.borders[asked].repeat(samples)
        near = [
            (n, hit[2])
            for n, point in enumerate(points.tolist())
            for hit in tree.find_nearest_range(point, reach)
        ]
        point, line = np.array(near, int).reshape(-1, 2).T
        # The tree can take a triangle with no area for its whole line.
        covers = (owners[point] != borders[line]) & (_distances(points[point], lines[line]) <= reach)
        return np.unique(np.delete(owners, point[covers]))


def volume_ratios(before, after):
    """After over before, for each shell that encloses a volume."""

    def total(snapshot, values):
        return np.bincount(before.shells[snapshot.faces], values)

    areas = total(before, radii(before.area_vectors))
    middles = np.stack([total(before, x) for x in before.triangles.mean(axis=1).T], axis=1)
    middles /= total(before, None)[:, None]
    old, new = (
        total(s, ((s.triangles[:, 0] - middles[before.shells[s.faces]]) * s.area_vectors).sum(axis=1)) / 3
        for s in (before, after)
    )
    openings = radii(np.stack([total(before, x) for x in before.area_vectors.T], axis=1))
    encloses = (openings < 0.02 * areas) & (np.abs(old) > 1e-3 * areas**1.5)
    return np.divide(new, old, out=np.ones(len(old)), where=encloses)


def strays(before, after):
    """For each old face, how far from it the middles of its new triangles get."""
    order, counts = np.argsort(before.faces, kind="stable"), np.bincount(before.faces)
    points, firsts = after.triangles.mean(axis=1), np.cumsum(counts) - counts
    nearest = np.full(len(points), np.inf)
    for rank in range(counts.max()):
        asking = np.flatnonzero(counts[after.faces] > rank)
        for part in np.array_split(asking, len(asking) // 20_000 + 1):
            triangles = before.triangles[order[firsts[after.faces[part]] + rank]]
            nearest[part] = np.minimum(nearest[part], _distances(points[part], triangles))
    farthest = np.zeros(len(counts))
    np.maximum.at(farthest, after.faces, nearest)
    return farthest


def _distances(points, triangles):
    sides, reaches = np.roll(triangles, -1, axis=1) - triangles, points[:, None] - triangles
    normals = np.cross(sides[:, 0], sides[:, 1])
    along = np.einsum("nkc,nkc->nk", sides, reaches) / (np.einsum("nkc,nkc->nk", sides, sides) + 1e-300)
    to_sides = np.linalg.norm(reaches - along.clip(0, 1)[..., None] * sides, axis=2).min(axis=1)
    is_over = (np.einsum("nkc,nc->nk", np.cross(sides, reaches), normals) > 0).all(axis=1)
    heights = np.abs(np.einsum("nc,nc->n", reaches[:, 0], normals)) / (radii(normals) + 1e-300)
    return np.where(is_over, heights, to_sides)


def flipped_faces(before, after):
    """The old faces with a part that faces backwards now and none before, beyond what rounding explains."""
    old = before.by_face(before.area_vectors)
    rounding = 2.0**-22 * np.abs(before.triangles).max() * before.longest_sides
    normals = old / (radii(old)[:, None] + 1e-300)

    def facing(snapshot):
        return (snapshot.area_vectors * normals[snapshot.faces]).sum(axis=1)

    return np.setdiff1d(*(s.faces[facing(s) < -rounding[s.faces]] for s in (after, before)))


def new_cracks(before, after):
    """The borders that lay along another, of any object, and no longer do."""
    cracks = still_open = np.unique(after.borders[after.is_open])
    for samples in 3, 31:  # A few rule most of them out.
        cracks = np.setdiff1d(cracks, before.uncovered(cracks, still_open, 1e-6 * before.size, samples))
        cracks = after.uncovered(cracks, after.borders, 1e-4 * before.size)
    return cracks
