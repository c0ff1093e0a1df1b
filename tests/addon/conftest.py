import pytest

import facetry

bpy = pytest.importorskip("bpy")


@pytest.fixture(autouse=True)
def empty_scene():
    facetry.register()
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
