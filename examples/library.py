"""The library on its own: numpy is all that this needs."""

import numpy as np

from facetry.core.mesh import Mesh
from facetry.core.surfaces import NPatchSettings, npatch

corners = [(1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)]
faces = [face for a in range(4) for face in ([a, (a + 1) % 4, 4], [(a + 1) % 4, a, 5])]
octahedron = Mesh.from_faces(corners, faces)

ball = npatch(octahedron, NPatchSettings(segments=8))
triangles = ball.corner_verts.reshape(-1, 3)
radii = np.linalg.norm(ball.positions, axis=1)
print(f"{len(triangles)} triangles, from {radii.min():.2f} to {radii.max():.2f} from the centre")
