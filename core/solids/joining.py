"""Many meshes as one mesh of triangles, with the layers that give them their look."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..arrays import Flags, Floats, offsets, rows
from ..mesh import Attribute, Mesh
from ..mesh.health.duplicates import back_faces
from ..mesh.layers import NORMALS, SHARP_FACE
from ..mesh.normals import MeshGeometry
from ..mesh.transfer import without_faces
from ..scene import Model
from ..vectors import length, transformed, unit, width

PART = ".facetry part"
"""On each face, the number of the object that it came from."""
_FAR = 8
"""From the scene's origin, in widths of the model."""


def join(models: Sequence[Model]) -> tuple[Mesh, Floats]:
    """Every instance in one mesh, and the (3,) place in the scene of that mesh's origin.

    That is the scene's own, so that an export rounds nothing afresh, unless float32 would then be too coarse.
    Attributes move to the corners, where they can differ across the line at which two parts meet.
    """
    models = [model.without_faces(back_faces(model.mesh)) for model in models]  # Before diagonals differ.
    instances = [instance for model in models for instance in model.instances()]
    points = [transformed(each.mesh.positions, each.matrices[0]) for each in instances]
    every = np.concatenate(points)
    middle = (every.min(axis=0) + every.max(axis=0)) / 2
    origin = middle.astype(np.float32) * (length(middle) > _FAR * width(every))
    floats = {
        name: layer
        for model in models
        for name, layer in model.mesh.attributes.items()
        if layer.interpolates and layer.domain != "EDGE"
    }
    parts = [_part(each, points[number] - origin, number, floats) for number, each in enumerate(instances)]
    return concatenate(parts), origin


def _part(model: Model, points: Floats, number: int, floats: Mapping[str, Attribute]) -> Mesh:
    """One instance, with a layer like each of `floats`."""
    mesh, linear = model.mesh, model.matrices[0, :3, :3]
    corners = model.corners[:, ::-1] if np.linalg.det(linear) < 0 else model.corners
    part, layers = Mesh.from_faces(points, mesh.corner_verts.take(corners)), {}
    for name, like in floats.items():
        own = mesh.attributes.get(name)
        if (
            own
            and own.interpolates
            and own.domain != "EDGE"
            and own.values.shape[1:] == like.values.shape[1:]
        ):
            values = rows(own.values, mesh.elements_at(corners.ravel(), own.domain))
            values = unit(values @ np.linalg.pinv(linear)) if name == NORMALS else values
        elif name == NORMALS:
            values = MeshGeometry(part, part.positions).flat_normals
        else:  # White leaves a material's colour as it is.
            values = np.full((corners.size, *like.values.shape[1:]), like.kind.endswith("COLOR"))
        layers[name] = Attribute("CORNER", like.kind, values.astype(np.float32))
    slots = mesh.material_indices.take(model.faces)
    return part.with_attributes(
        {
            **layers,
            "material_index": Attribute("FACE", "INT", model.materials.take(slots, mode="clip")),
            SHARP_FACE: Attribute("FACE", "BOOLEAN", mesh.flagged(SHARP_FACE, "FACE").take(model.faces)),
            PART: Attribute("FACE", "INT", np.full(len(corners), number, np.int32)),
        }
    )


def concatenate(meshes: Sequence[Mesh]) -> Mesh:
    """One mesh of several, with the attributes that they all have. It has no weights or shape keys."""
    meshes = [mesh for mesh in meshes if mesh.count("FACE")] or meshes[:1]
    verts, edges = (
        offsets(np.array([mesh.count(domain) for mesh in meshes])) for domain in ("POINT", "EDGE")
    )
    return Mesh(
        np.concatenate([mesh.positions for mesh in meshes]),
        offsets(np.concatenate([mesh.face_sizes for mesh in meshes])),
        np.concatenate([mesh.corner_verts + start for mesh, start in zip(meshes, verts, strict=False)]),
        np.concatenate([mesh.edges + start for mesh, start in zip(meshes, verts, strict=False)]),
        np.concatenate([mesh.corner_edges + start for mesh, start in zip(meshes, edges, strict=False)]),
        {
            name: layer.with_values(np.concatenate([mesh.attributes[name].values for mesh in meshes]))
            for name, layer in meshes[0].attributes.items()
            if all(name in mesh.attributes for mesh in meshes)
        },
    )


def split(mesh: Mesh, faces: Flags) -> tuple[Mesh, Mesh]:
    """The faces that (faces,) flags mark, and the rest."""
    return without_faces(mesh, ~faces, loose=True), without_faces(mesh, faces, loose=True)
