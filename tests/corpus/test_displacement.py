"""Displace gives any model a relief, and neither opens it nor turns it inside out."""

import bpy
import numpy as np

from support import corpus, pictures, refinement
from support.checks import radii


@corpus.every_model
def test_a_relief_keeps_every_part_whole(path, show):
    meshes = corpus.opened(path)
    pictures.aim_camera()
    before, picture = refinement.numbered(meshes), pictures.clay()
    bpy.ops.facetry.displace()
    after = refinement.Snapshot(meshes)
    volumes = refinement.volume_ratios(before, after)
    show(picture, pictures.clay(), caption=f"volumes {volumes.min():.2f} to {volumes.max():.2f}")

    assert volumes.min() > 0.5 and volumes.max() < 1.5
    assert 0.002 * before.size < refinement.strays(before, after).max() < 0.03 * before.size
    assert not len(refinement.new_cracks(before, after))
    # A sliver that lies across a ridge can tip over, so these are judged by their area.
    areas, old = radii(after.area_vectors), before.by_face(before.area_vectors)
    assert areas[np.einsum("nc,nc->n", after.area_vectors, old[after.faces]) < 0].sum() < 0.01 * areas.sum()
