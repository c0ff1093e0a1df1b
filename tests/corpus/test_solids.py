"""Make Solid gives a printable solid of any model, which looks as the model did."""

import bpy

from facetry.addon import cli
from support import corpus, pictures, scenes
from support.solids import check_solid


@corpus.files("meshes")
def test_every_model_becomes_a_solid_that_looks_like_it(path, show, tmp_path):
    meshes = corpus.opened(path)
    pictures.aim_camera()
    before = pictures.photograph(), pictures.clay()
    bpy.ops.facetry.make_solid()
    solid = bpy.context.object
    after = pictures.photograph(), pictures.clay()
    show(before[0], after[0], before[1], after[1], caption=f"{len(solid.data.polygons):,} triangles")

    assert solid not in meshes
    check_solid(solid)
    covered = [picture[1][..., 3] > 0.5 for picture in (before, after)]
    assert (covered[0] & ~covered[1]).sum() < 0.005 * covered[0].sum()
    assert (covered[1] & ~covered[0]).sum() < 0.03 * covered[0].sum()
    if path.name != "oaktree.gltf":  # Its cut-out leaves are seen through, and their buried parts have gone.
        assert pictures.changed_share(before[0], after[0]) < 0.08

    scenes.select(solid)
    bpy.ops.wm.stl_export(filepath=str(tmp_path / "solid.stl"), export_selected_objects=True)
    assert cli.run(["inspect", str(tmp_path / "solid.stl"), "--strict", "--closed"]) == 0
