"""Meshes of loose vertices, which carry particles and their samples."""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from . import Attribute, Mesh

_KINDS = {
    ("f", 1): "FLOAT",
    ("f", 3): "FLOAT_VECTOR",
    ("f", 4): "FLOAT_COLOR",
    ("i", 1): "INT",
    ("b", 1): "BOOLEAN",
}


def point_mesh(**layers: Array) -> Mesh:
    """Loose vertices with these attributes."""
    count = len(next(iter(layers.values())))
    positions = layers.pop("position", np.zeros((count, 3), np.float32))
    kinds = (
        _KINDS[values.dtype.kind, values.shape[1] if values.ndim == 2 else 1] for values in layers.values()
    )
    attributes = {
        name: Attribute("POINT", kind, layers[name]) for name, kind in zip(layers, kinds, strict=True)
    }
    return replace(Mesh.from_faces([], []), positions=positions, attributes=attributes)
