"""Scenes to look at, and a ray caster too simple to be wrong."""

import numpy as np

from facetry.core.mesh import Mesh
from facetry.core.scene import Model, Scenery
from facetry.core.space import Camera

CUBE = Mesh.from_faces(
    [(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)],
    [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]],
)
SQUARE = Mesh.from_faces([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], [range(4)])


def placed(at=(0, 0, 0), scale=1, turn=None):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = (np.eye(3) if turn is None else turn) * scale, at
    return matrix


def boxes(*matrices):
    return Scenery([Model.of(CUBE, np.array(matrices))])


def jumble(seed):
    """Boxes and sheets that pass through each other, some of them mirrored, and a camera that may be among
    them.
    """
    random = np.random.default_rng(seed)

    def anywhere(count):
        turns = np.linalg.qr(random.normal(size=(count, 3, 3)))[0]
        return np.array([placed(random.normal(size=3), random.uniform(-1, 1, 3), turn) for turn in turns])

    scenery = Scenery(
        [Model.of(CUBE, anywhere(3), material=n) for n in range(3)]
        + [Model.of(SQUARE, anywhere(4), material=3)]
    )
    eye = random.normal(size=3) * (1.5 if seed % 3 == 1 else 6)
    if seed % 3 == 2:
        return scenery, Camera.orthographic(scenery.points, eye, -0.2, 160, 120)
    return scenery, Camera.looking_at(eye, (0, 0, 0), field_of_view=1, width=160, height=120, near=0.5)


def cast(view, screen):
    """For (n, 2) screen points: the nearest triangle or -1, and its depth."""
    near, far = view.camera.depth_range
    starts, stops = (
        view.in_scene(
            np.column_stack(
                [screen, np.full(len(screen), -depth if view.camera.is_orthographic else 1 / depth)]
            )
        )
        for depth in (near, far)
    )
    a, b, c = view.scenery.triangles.corners()
    columns = np.stack(np.broadcast_arrays(b - a, c - a, (starts - stops)[:, None]), axis=-1)
    u, v, t = np.moveaxis(np.linalg.solve(columns, (starts[:, None] - a)[..., None])[..., 0], -1, 0)
    t = np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (t >= 0) & (t <= 1), t, np.inf)
    return np.where(np.isfinite(t.min(axis=1)), t.argmin(axis=1), -1), near + t.min(axis=1) * (far - near)


def winding(paths, points):
    """How often closed paths go round each point."""
    inner = np.delete(np.arange(len(paths.points)), paths.offsets[1:] - 1)
    a, b = (paths.points[ends] - points[:, None] for ends in (inner, inner + 1))
    turns = np.arctan2(a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0], (a * b).sum(axis=-1))
    return np.rint(turns.sum(axis=1) / (2 * np.pi))
