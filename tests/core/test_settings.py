import math
import subprocess
import sys

import numpy as np
import pytest

from facetry.core import SettingError
from facetry.core.surfaces import NPatchSettings


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"segments": 0}, "Segments must be a whole number from 1 to 64, not 0"),
        ({"segments": 65}, "Segments must be a whole number from 1 to 64, not 65"),
        ({"segments": 2.5}, "Segments must be a whole number from 1 to 64, not 2.5"),
        ({"strength": math.nan}, "Strength must be a number from 0 to 1, not nan"),
        ({"tolerance": math.inf}, "Tolerance must be a number from 0 up, not inf"),
        ({"crease_angle": 2 * math.pi}, "Crease Angle must be a number from 0° to 180°, not 360°"),
        ({"detail": "FINE"}, "Detail must be one of UNIFORM, TOLERANCE, CAMERA, BUDGET, AUTO, not 'FINE'"),
        ({"vertex_group": 3}, "Vertex Group must be a name, not 3"),
    ],
)
def test_a_bad_value_is_named(given, message):
    with pytest.raises(SettingError) as raised:
        NPatchSettings(**given)
    assert str(raised.value) == message


def test_numpy_scalars_and_float32_bounds_are_accepted():
    assert NPatchSettings(segments=np.int64(3), crease_angle=float(np.float32(math.pi))).segments == 3


def test_the_library_does_not_import_blender():
    script = "import sys, facetry.core.surfaces, facetry.core.mesh; sys.exit('bpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
