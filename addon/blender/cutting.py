"""Blender's exact Boolean solver, used only to cut triangles where they meet."""

from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats, Ints, indices, rows
from ...core.mesh import Attribute, Mesh
from . import scratch
from .attributes import read_array, read_positions
from .console import silenced
from .mesh_write import write_mesh

_PARENT = "parent"


def cut_triangles(points: Floats, verts: Ints) -> tuple[Floats, Ints]:
    """A `Cutter`. Only Edit Mode offers the cut without also choosing which pieces to keep."""
    parents = Attribute("FACE", "INT", indices(len(verts)))
    with scratch.temporary(bpy.data.meshes.new(scratch.NAME)) as data:
        write_mesh(data, Mesh.from_faces(points, verts).with_attributes({_PARENT: parents}))
        with scratch.editing(data), silenced():  # It warns when triangles only touch.
            edit: Any = bpy.ops.mesh
            edit.select_all(action="SELECT")
            edit.intersect(mode="SELECT", separate_mode="NONE", solver="EXACT")
            edit.select_all(action="SELECT")
            edit.quads_convert_to_tris(quad_method="BEAUTY", ngon_method="BEAUTY")
        corners = rows(read_positions(data), read_array(data, ".corner_vert", "INT"))
        return np.reshape(corners, (-1, 3, 3)), read_array(data, _PARENT, "INT")
