"""The data that rides on a mesh: attributes and vertex weights."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from ..arrays import Array, Floats, Ints, indices, offsets, ragged_ranges, sum_by
from ..errors import SettingError
from ..hashing import mix

Domain: TypeAlias = Literal["POINT", "EDGE", "FACE", "CORNER", "CURVE"]

# The attributes that mean something to the library. They have Blender's names.
NORMALS = "custom_normal"
SHARP_EDGE = "sharp_edge"
SHARP_FACE = "sharp_face"


@dataclass(frozen=True, eq=False)
class Attribute:
    """One value, or one row of values, for each element of a domain."""

    domain: Domain
    kind: str
    """Blender's name for the type, such as FLOAT, FLOAT2, FLOAT_COLOR, INT or BOOLEAN."""
    values: Array
    """(elements,) or (elements, components)"""

    @property
    def interpolates(self) -> bool:
        """Whether values can be blended. Floats can, except rotations and matrices."""
        return self.values.dtype.kind == "f" and self.kind not in ("QUATERNION", "FLOAT4X4")

    def with_values(self, values: Array) -> "Attribute":
        """An attribute of the same domain and kind, with these (elements, ...) values."""
        return replace(self, values=values)


@dataclass(frozen=True, eq=False)
class Weights:
    """Vertex groups as a sparse table: one entry, in any order, for each vertex in each group."""

    names: tuple[str, ...] = ()
    vertices: Ints = field(default_factory=lambda: indices(0))
    """(entries,)"""
    groups: Ints = field(default_factory=lambda: indices(0))
    """(entries,) indices into `names`."""
    values: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """(entries,) from 0 to 1."""

    def dense(self, name: str, vertex_count: int) -> Floats:
        """(vertices,) the weights of one group."""
        if name not in self.names:
            raise SettingError(
                f"The original mesh has no vertex group '{name}': add it there, or choose another"
            )
        chosen = self.groups == self.names.index(name)
        weights = np.zeros(vertex_count, np.float32)
        weights[self.vertices[chosen]] = self.values[chosen]
        return weights

    def entries_of(self, vertices: Ints) -> tuple[Ints, Ints]:
        """For each entry of these (n,) vertices, its (found,) index among them and in the table."""
        order, starts = self._by_vertex
        first = starts.take(vertices, mode="clip")
        counts = starts.take(vertices + 1, mode="clip") - first
        return np.repeat(indices(len(vertices)), counts), order.take(ragged_ranges(first, counts))

    def of(self, vertices: Ints) -> "Weights":
        """The weights of a mesh whose vertices are copies of these (n,) ones."""
        places, entries = self.entries_of(vertices)
        return Weights(self.names, places, self.groups.take(entries), self.values.take(entries))

    def signatures(self, vertex_count: int) -> Floats:
        """(vertices,) numbers that are equal where the vertices have the same non-zero weights."""
        hashes = mix(self.values.astype(np.float32).view(np.uint32) | self.groups.astype(np.int64) << 32)
        exact_in_a_sum = (hashes >> np.uint64(24)).astype(np.float64)
        return sum_by(self.vertices, exact_in_a_sum * (self.values != 0), vertex_count)

    @cached_property
    def _by_vertex(self) -> tuple[Ints, Ints]:
        return np.argsort(self.vertices, kind="stable"), offsets(np.bincount(self.vertices))
