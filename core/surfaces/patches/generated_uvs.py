"""The UVs of a surface whose cage has none. They stay as they are when its patches are split."""

import numpy as np

from ...arrays import Floats, Ints
from ...mesh.layers import Attribute
from ...mesh.mesh import Mesh
from .control import Control
from .layout import PLACE
from .topology import PatchTopology, patch_uvs

SQUARE = "facetry_uv_square"
"""A layer on a cage that was split. Each face has a row for each corner of its patch's net, with the UV there
and the number of patches. A cage that has gained or lost some since is laid out afresh."""


def has_uvs(cage: Mesh) -> bool:
    """Whether the cage has a UV map of its own."""
    layers = (layer for name, layer in cage.attributes.items() if not name.startswith("."))
    return any((layer.domain, layer.kind) == ("CORNER", "FLOAT2") for layer in layers)


def generated_uvs(control: Control, topology: PatchTopology) -> Floats:
    """(corners, 2) UVs for the topology: those that a split kept, or else a new layout."""
    if PLACE in control.cage.attributes and (layer := control.cage.attributes.get(SQUARE)):
        stored = layer.values[control.cage.corner_faces[control.corners[:, 0, 0]]].reshape(-1, 2, 2, 4)
        if (stored[..., 2] == len(stored)).all():
            return _swapped_as_nets(control, stored[..., :2])[:, [0, 1, 1, 0], [0, 0, 1, 1]].reshape(-1, 2)
    return patch_uvs(topology)


def uv_squares(control: Control, topology: PatchTopology) -> Floats:
    """(patches, 2, 2, 2) `generated_uvs` at the corners of each net, as the cage's layout has it."""
    around = generated_uvs(control, topology).reshape(-1, 4, 2)
    return _swapped_as_nets(control, around[:, [[0, 3], [1, 2]]])


def with_uv_squares(cage: Mesh, patches: Ints, squares: Floats) -> Mesh:
    """The cage with (patches, 2, 2, 2) UVs stored on it. `patches` gives each of its (faces,) one of them."""
    values = np.zeros((len(squares), 2, 2, 4), np.float32)
    values[..., :2], values[..., 2] = squares, len(squares)
    return cage.with_attributes({SQUARE: Attribute("FACE", "FLOAT4X4", values.reshape(-1, 16)[patches])})


def _swapped_as_nets(control: Control, squares: Floats) -> Floats:
    """(patches, 2, 2, 2) with u and v exchanged wherever the control has turned a patch over."""
    i = control.nets(control.cage.attributes[PLACE].values[:, :1].astype(float))[..., 0]
    is_swapped = (i[:, :, -1] - i[:, :, 0]).sum(axis=1) > (i[:, -1] - i[:, 0]).sum(axis=1)
    return np.where(is_swapped[:, None, None, None], squares.swapaxes(1, 2), squares)
