import pytest

from facetry.core import InputError
from facetry.core.mesh import Mesh
from support import shapes
from support.checks import assert_valid


def test_a_cube_has_twelve_edges_and_every_side_has_a_mate():
    cube = shapes.cube()
    assert_valid(cube)
    assert len(cube.edges) == 12
    assert (cube.corner_verts[cube.opposite_corners] == cube.next_verts).all()


def test_borders_and_crowded_edges_have_no_mates():
    fin = Mesh.from_faces([(v, v * v, v**3) for v in range(5)], [[0, 1, 2], [1, 0, 3], [0, 1, 4]])
    assert fin.opposite_corners.tolist() == [-1] * 9


@pytest.mark.parametrize(
    ("positions", "faces", "message"),
    [
        ([(0, 0, 0)] * 3, [[0, 1, 3]], "no vertex 3 among the 3"),
        ([(0, 0, 0)] * 3, [[0, 1, -1]], "no vertex -1"),
        ([(0, 0, 0)] * 3, [[0, 1]], "fewer than three"),
        ([(0, 0, 0)] * 3, [[0, 1, 2], [0, 1, 1]], "Face 1 uses a vertex twice"),
        ([(0, 0)] * 3, [[0, 1, 2]], r"shape \(vertices, 3\)"),
    ],
)
def test_bad_faces_are_named(positions, faces, message):
    with pytest.raises(InputError, match=message):
        Mesh.from_faces(positions, faces)
