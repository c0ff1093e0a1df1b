"""Many instances whose material tells them apart, made fit for a few bakes."""

from collections.abc import Mapping

import numpy as np

from ..arrays import Floats, Ints, indices, offsets
from ..mesh import Attribute, Mesh
from ..scene import Model
from ..scene.scenery import FIRST_CORNERS
from .expressions import Expression, ShadingPoints, Value


def realised(model: Model, extras: Mapping[str, Attribute]) -> Model:
    """One mesh of all the instances, in the scene's space. `extras` are attributes for all of that."""
    mesh, count = model.mesh, len(model.matrices)

    def repeated(values: Ints, stride: int) -> Ints:
        return np.add.outer(indices(count) * stride, values).reshape(-1, *values.shape[1:])

    points = mesh.positions @ model.matrices[:, :3, :3].transpose(0, 2, 1) + model.matrices[:, None, :3, 3]
    whole = Mesh(
        points.reshape(-1, 3).astype(np.float32),
        offsets(np.tile(mesh.face_sizes, count)),
        repeated(mesh.corner_verts, len(mesh.positions)),
        repeated(mesh.edges, len(mesh.positions)),
        repeated(mesh.corner_edges, len(mesh.edges)),
    )
    layers = {
        name: each.with_values(np.concatenate([each.values] * count))
        for name, each in mesh.attributes.items()
    }
    corners = repeated(model.corners, mesh.count("CORNER"))
    is_mirrored = np.repeat(np.linalg.det(model.matrices[:, :3, :3]) < 0, len(model.corners))
    corners = np.where(is_mirrored[:, None], corners[:, ::-1], corners)
    return Model(
        whole.with_attributes({**layers, **extras}), corners, names=model.names[:1], materials=model.materials
    )


def on_instances(value: Value, whole: Model, count: int, first: int = 0) -> Value:
    """A value on a model that was `realised` from `count` instances, for those from the `first` on."""
    stride = whole.mesh.count("CORNER") // count

    def read(points: ShadingPoints) -> Floats:
        known = points.mesh.attributes.get(FIRST_CORNERS)
        corners = known.values.take(points.corners) if known else points.corners
        corners = corners + (first + np.reshape(points.instances, (-1, 1))) * stride
        return ShadingPoints(whole.mesh, corners, points.weights, points.nearest).evaluate(value)

    return value if isinstance(value, tuple) else Expression(read, reads_surface=True)


def object_random(name: str) -> float:
    """The Random that Cycles gives an object of this name: the last step of Jenkins' lookup3 hash (2006)."""
    mask, seed = 0xFFFFFFFF, 0
    for letter in np.frombuffer(name.encode(), np.int8).tolist():
        seed = (seed * 37 + letter) & mask
    start = 0xDEADBEEF + 21
    words = [(start + seed) & mask, start, start]
    for step, turn in enumerate((14, 11, 25, 16, 4, 14, 24)):
        source, target = words[(step + 1) % 3], (step + 2) % 3
        words[target] = ((words[target] ^ source) - (source << turn | source >> 32 - turn)) & mask
    return words[2] / 2**32
