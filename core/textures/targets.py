"""The simple meshes that a bake goes onto."""

from collections.abc import Hashable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Floats
from ..errors import InputError, about
from ..mesh import Mesh
from ..mesh.shading_modifiers import ShadingModifiers
from ..scene import Model
from ..vectors import transformed


@dataclass(frozen=True, eq=False)
class Target:
    """A simple mesh, and the detailed models that it is to look like.

    Targets that are given the same sequence of `sources` divide them among themselves.
    """

    mesh: Mesh
    sources: Sequence[Model]
    """In the scene's space."""
    matrix: Floats = field(default_factory=lambda: np.eye(4))
    """(4, 4) from the mesh's space to the scene's."""
    uv_map: str = "UVMap"
    """The attribute that is baked through, or that gets the new UVs."""
    shading_angle: float | None = None
    body: Hashable = None
    """Only the sources of one body occlude each other. Give another to a part that moves by itself."""
    may_mirror: bool = True
    """Whether its own UVs are good enough if mirrored halves share their texels."""
    name: str = ""
    renews_normals: bool = False
    """Whether its shading is the bake's to choose. A normal map cannot make up for normals that lie askew."""
    modifiers: ShadingModifiers = field(default_factory=ShadingModifiers)


def centred(targets: Sequence[Target]) -> list[Target]:
    """Checked, and moved to the origin, where float32 is precise enough."""
    for target in targets:
        with about(target.name) if len(targets) > 1 else nullcontext():
            for mesh in target.mesh, *(model.mesh for model in target.sources):
                mesh.check_finite()
    if not (first := next((target for target in targets if target.mesh.count("FACE")), None)):
        raise InputError("It has no faces to bake")
    shift = np.eye(4)
    shift[:3, 3] = -transformed(first.mesh.positions.mean(axis=0, dtype=float), first.matrix)
    moved = {
        id(target.sources): [replace(model, matrices=shift @ model.matrices) for model in target.sources]
        for target in targets
    }
    return [
        replace(target, sources=moved[id(target.sources)], matrix=shift @ target.matrix) for target in targets
    ]
