"""A call far past a limit is refused before it allocates. Each runs under a cap on memory."""

import re
import sys
from pathlib import Path

import bpy
import pytest

from support import scenes

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap is set through Linux's own figures")
SPARE = 2 * 10**9


@pytest.fixture(autouse=True)
def capped():
    import resource

    before = resource.getrlimit(resource.RLIMIT_AS)
    used = 1024 * int(re.search(r"VmSize:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    resource.setrlimit(resource.RLIMIT_AS, (used + SPARE, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, before)


@pytest.mark.parametrize(
    ("tool", "settings", "remedy"),
    [
        ("add_terrain", {"levels": 13}, "Levels"),
        ("terrain_from_mesh", {"levels": 13}, "Levels"),
        ("add_particles", {"count": 10**8}, "Count"),
        ("add_particles", {"count": 10**6, "spawn": "TRAIL", "spawn_count": 10_000}, "Count"),
        ("grow_strands", {"count": 10**8}, "Count"),
        ("bake_lighting", {"refine": True, "face_budget": 10**8}, "Face Budget"),
        ("render_shaded", {"supersampling": 8}, "Supersampling"),
        ("voxelize", {"resolution": 4096}, "Resolution"),
        ("voxelize", {"cell_size": 1e-5}, "Voxel Size"),
        ("bake_texture", {"size": 16_384}, "Size"),
        ("bake_normal_map", {"size": 16_384}, "Size"),
        ("displace", {"detail": "UNIFORM", "segments": 4096}, "Segments"),
        ("make_backdrop", {"sharpness": 8}, "Sharpness"),
        ("add_landscape", {"grass": 10**8}, "Grass"),
    ],
)
def test_it_is_refused_with_the_setting_to_change(tool, settings, remedy):
    scenes.camera((0, -4, 0))
    scenes.lamp()
    scenes.ball()
    with pytest.raises(RuntimeError, match=remedy) as raised:
        getattr(bpy.ops.facetry, tool)(**settings)
    assert "Traceback" not in str(raised.value)
