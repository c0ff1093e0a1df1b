"""How smoothly the patches of a surface meet."""

import numpy as np

from ...arrays import Floats
from .. import bezier
from .control import Control
from .tessellation import patch_topology
from .topology import sides_of


def measure_seams(control: Control) -> tuple[Floats, Floats]:
    """(seams,) the angle across each in degrees, and (seams, 9, 3) points along each."""
    _, nets, topology = patch_topology(control)
    angles, seams = np.degrees(topology.seam_angles(nets)), topology.edge_face_counts == 2
    curves = sides_of(nets).reshape(-1, *nets.shape[2:])[topology.edge_corners[0, seams]]
    return angles[seams], bezier.points(curves, np.linspace(0, 1, 9))
