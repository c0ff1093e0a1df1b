"""The public files that the corpus run goes through."""

import bpy
import pytest

from facetry.addon.cli.formats import open_model

from . import scenes
from .data import FOLDER

QUICK = {
    *("Duck.glb", "Fox.glb", "male02.obj", "teapot.obj", "featuretype.stl", "CornellBox.glb"),
    *("olinda_utm.tif", "srtm_colorado.asc", "teapot.bpt", "teacup.newell", "chr_bro.vox", "hierarchy.vox"),
}
_PARTS = ".bin", ".mtl", ".prj"


def files(*folders):
    """Runs a test on each file in these folders, as `path`. A model with parts has a folder of its own."""
    found = [
        next(path.glob("*.gltf")) if path.is_dir() else path
        for folder in folders
        for path in sorted((FOLDER / folder).glob("*"))
        if path.suffix not in _PARTS
    ]
    cases = [
        pytest.param(path, id=path.name, marks=[pytest.mark.quick] * (path.name in QUICK)) for path in found
    ]
    return pytest.mark.parametrize("path", cases)


every_model = files("meshes", "scenes")


def opened(path):
    """The file's meshes, selected, as after File > Import."""
    open_model(path)
    meshes = [obj for obj in scenes.scene_meshes() if obj.visible_get()]
    scenes.select(*meshes)
    bpy.context.view_layer.update()
    return meshes
