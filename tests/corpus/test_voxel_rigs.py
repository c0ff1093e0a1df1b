"""A voxelised character moves as its source does, by Cycles' pictures of both, and again from a glTF file."""

import bpy
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from facetry.addon import cli
from support import corpus, gltf, pictures
from support.data import public_file


def play(clip, frame):
    (rig,) = (obj for obj in bpy.data.objects if obj.type == "ARMATURE")
    animation = rig.animation_data
    animation.action = next(action for action in bpy.data.actions if action.name.startswith(clip))
    if slots := getattr(animation.action, "slots", None):
        animation.action_slot = next(slot for slot in slots if slot.name_display == rig.name)
    bpy.context.scene.frame_set(frame)


def near(mask, pixels):
    return np.array(Image.fromarray(255 * np.uint8(mask)).filter(ImageFilter.MaxFilter(2 * pixels + 1))) > 0


@pytest.mark.parametrize("mode", ["SOLID", "THIN"])
@pytest.mark.parametrize(
    ("name", "clip"), [("Soldier.glb", "Run"), ("Fox.glb", "Run"), ("KayKit_Knight.glb", "Running_A")]
)
def test_it_runs_as_its_source_does(name, clip, mode, show, tmp_path):
    corpus.opened(path := public_file(name))
    play(clip, 6)
    camera = pictures.aim_camera((1, 0.4, 0.2))
    place, scale, source = camera.matrix_world.copy(), camera.data.ortho_scale, pictures.photograph()
    assert cli.run(["voxelize", str(path), str(tmp_path / "a.glb"), "--mode", mode]) == 0
    assert gltf.errors_in(tmp_path / "a.glb") == []
    assert len(corpus.opened(tmp_path / "a.glb")) == 1
    play(clip, 6)
    camera = pictures.aim_camera((1, 0.4, 0.2))
    camera.matrix_world, camera.data.ortho_scale = place, scale
    show(source, blocks := pictures.photograph())
    theirs, ours, reach = source[..., 3] > 0.5, blocks[..., 3] > 0.5, pictures.SIZE // 32
    assert near(ours, 1)[theirs].mean() > 0.97 and near(theirs, reach)[ours].mean() > 0.99
    pieces = Image.fromarray(np.uint8(near(ours, 1))).copy()
    ImageDraw.floodfill(pieces, tuple(np.argwhere(ours)[ours.sum() // 2, ::-1].tolist()), 0)
    assert not np.array(pieces).any()  # No block has come adrift.
