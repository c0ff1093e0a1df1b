"""A ball that is taken through each change of topology."""

import bmesh
import bpy
from mathutils import Matrix

from . import scenes

ops = bpy.ops.facetry
TURN = Matrix.Translation((0.5, 0, 1)) @ Matrix.Rotation(0.8, 4, "Y")


def split_ball(**placement):
    """With every face on its own vertices, as glTF has it, so that welding renumbers them."""
    obj, mesh = scenes.ball(**placement), bmesh.new()
    mesh.from_mesh(obj.data)
    bmesh.ops.split_edges(mesh, edges=mesh.edges)
    mesh.to_mesh(obj.data)
    return obj


def shown(obj):
    return scenes.positions(scenes.evaluated(obj))


def slide(obj, segments):
    """Under Live, which may change no link."""
    links = scenes.links()
    obj.facetry.steps[0].npatch.segments = segments
    assert len(obj.data.polygons) == 80 * segments**2 and scenes.links() == links


def changes(obj, is_coarse=False):
    """Each way to new topology in turn, ending with the original."""
    finer = [ops.npatch, lambda: slide(obj, 3), ops.displace, ops.rebuild]
    coarser = [lambda: ops.npatch(segments=1), lambda: slide(obj, 2)]
    for change in *(coarser if is_coarse else finer), ops.restore_original:
        scenes.select(obj)
        change()
        yield


def pose_by_key(obj):
    obj.shape_key_add()
    key = obj.shape_key_add(from_mix=False)
    for point in key.data:
        point.co = TURN @ point.co
    key.value = 1
