"""N-Patch and its levels of detail round any model, and spoil none."""

import bpy
import numpy as np
import pytest

from support import corpus, pictures, refinement, scenes
from support.checks import radii


def most_bones(obj):
    rig = obj.find_armature()
    bones = {group.index for group in obj.vertex_groups if rig and group.name in rig.data.bones}
    vertices = obj.data.vertices if bones else ()
    return max((sum(g.group in bones and g.weight > 0 for g in v.groups) for v in vertices), default=0)


def triangles(meshes):
    return sum(len(obj.data.loop_triangles) for obj in meshes)


@corpus.every_model
@pytest.mark.parametrize("detail", ["AUTO", "UNIFORM", "BUDGET"])
def test_smoothing_keeps_every_part_whole(path, detail, show):
    meshes = corpus.opened(path)
    pictures.aim_camera()
    before, bones, picture = refinement.numbered(meshes), list(map(most_bones, meshes)), pictures.clay(True)
    budget = 2 * (count := triangles(meshes))
    bpy.ops.facetry.npatch(detail=detail, triangles=budget)
    after = refinement.Snapshot(meshes)
    volumes, strays = refinement.volume_ratios(before, after), refinement.strays(before, after)
    caption = f"{triangles(meshes) / count:.1f}x, volumes {volumes.min():.3f} to {volumes.max():.2f}"
    show(picture, pictures.clay(True), caption=caption)

    if detail == "BUDGET":  # Only a model that is flat all over may leave some unspent.
        assert triangles(meshes) <= budget
        assert triangles(meshes) >= 0.98 * budget or strays.max() < 1e-4 * before.size
    # Rounding a bore takes a little away, and rounding a three-sided tube adds 60%.
    assert volumes.min() > 0.99 and volumes.max() < 1.7 and np.median(volumes) > 0.995
    # A quarter of a circle is 0.21 of its chord away from that.
    assert (strays <= 0.21 * before.longest_sides + 1e-6 * before.size).all()
    # A thin rim may bow by many times its width, but no face opens into a fin.
    old, new = (np.bincount(s.faces, radii(s.area_vectors)) for s in (before, after))
    assert (new <= 5 * old + (1e-3 * before.longest_sides + 1e-6 * before.size) * before.longest_sides).all()
    assert not len(refinement.flipped_faces(before, after))
    assert not len(refinement.new_cracks(before, after))
    assert list(map(most_bones, meshes)) == bones


@corpus.every_model
def test_levels_of_detail_get_coarser_and_look_alike(path, show):
    meshes = corpus.opened(path)
    pictures.aim_camera()
    before, shots = pictures.clay(True), []
    bpy.ops.facetry.make_lods(segments=4)
    chains = [[bpy.data.objects[f"{obj.name[:-1]}{number}"] for number in range(3)] for obj in meshes]
    for number in 1, 2:  # The finest is N-Patch's own result.
        for chain in chains:
            for level in chain:
                level.hide_render = level != chain[number]
        shots.append(pictures.clay(True))
    show(before, *shots)

    for chain in chains:
        counts = [len(level.data.polygons) for level in chain]
        assert 3.9 * counts[1] < counts[0] <= 4 * counts[1]  # Twigs give up cuts that would cross.
        assert counts[1] > 3.9 * counts[2] and scenes.is_valid(chain[1].data)
        assert (
            len({(level.parent, *level.modifiers.keys(), *level.material_slots.keys()) for level in chain})
            == 1
        )
    for shot, share in zip(shots, (0.1, 0.001), strict=True):
        assert (np.abs(shot[..., 3] - before[..., 3]) > 0.5).sum() <= share * before[..., 3].sum()
