import numpy as np
import pytest

from facetry.core import InputError, LimitError
from facetry.core.jobs import finish
from facetry.core.lightmaps import LightmapSettings, Receiver, bake_lightmap
from facetry.core.lightmaps.ambient import ambient_job
from facetry.core.lightmaps.lattice import Lattice
from facetry.core.mesh import Mesh
from facetry.core.scene import Model, Scenery
from facetry.core.shading import Light, Surroundings
from facetry.core.shading.casters import Casters
from support import shapes

SQUARE = Mesh.from_faces(np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], float), [[0, 1, 2, 3]])
WALL = Mesh.from_faces(SQUARE.positions[:, [2, 0, 1]], [[0, 1, 2, 3]])
SUN = Light("SUN", (np.pi,) * 3)


def placed(at=(0, 0, 0), scale=1):
    matrix = np.diag([*np.broadcast_to(scale, 3), 1.0])
    matrix[:3, 3] = at
    return matrix


def baked(parts, lights=(SUN,), world=(0, 0, 0), **settings):
    """A lightmap of (mesh, matrix) pairs, which shade each other."""
    scene = Casters(Scenery([Model.of(*part, name=str(number)) for number, part in enumerate(parts)]))
    receivers = [
        Receiver(mesh, Surroundings(lights, world, matrix, scene, frozenset([str(number)])))
        for number, (mesh, matrix) in enumerate(parts)
    ]
    return bake_lightmap(receivers, LightmapSettings(**{"size": 64, "bounces": 0, "samples": 8} | settings))


def taps(uvs, size):
    """The (4, n) columns, rows and weights that a bilinear filter reads."""
    cells, (x, y) = (each.T for each in np.divmod(uvs * size - 0.5, 1))
    columns, rows = cells.astype(int)[:, None] + np.array([[0, 1, 0, 1], [0, 0, 1, 1]])[..., None]
    return columns, rows, np.array([(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y])


def filtered(lightmap, uvs):
    columns, rows, weights = taps(uvs, len(lightmap.pixels))
    return (lightmap.pixels[rows, columns, 0] * weights).sum(axis=0)


def on_quad(uvs, x, y):
    """The UVs at places from -1 to 1."""
    x, y = (np.ravel(each)[:, None] / 2 + 0.5 for each in np.broadcast_arrays(x, y))
    return uvs[0] + x * (uvs[1] - uvs[0]) + y * (uvs[3] - uvs[0])


EVERYWHERE = np.meshgrid(*[np.linspace(-1, 1, 81)] * 2)


def test_a_lamp_gives_the_inverse_square_law_right_up_to_the_edges():
    lightmap = baked([(SQUARE, placed())], [Light("POINT", (100,) * 3, placed((0, 0, 2)))])
    x, y = (each.ravel() for each in EVERYWHERE)
    expected = 100 / (4 * np.pi**2) * 2 / (x**2 + y**2 + 4) ** 1.5
    np.testing.assert_allclose(filtered(lightmap, on_quad(lightmap.uvs[0], x, y)), expected, rtol=0.015)


def test_texels_are_one_size_in_the_scene_and_no_two_faces_read_the_same():
    scales = (1, 1, 1), (3, 0.5, 1), (-2, 2, 0.2)
    parts = [(shapes.flat(shapes.cube()), placed((9 * n, 0, 0), scale)) for n, scale in enumerate(scales)]
    lightmap, readers = baked(parts), np.zeros((64, 64), int)
    for (mesh, matrix), uvs in zip(parts, lightmap.uvs, strict=True):
        points = mesh.positions[mesh.corner_verts] @ matrix[:3, :3].T
        sides = [sides_of_cube(each) for each in (points, 64 * lightmap.texel_width * uvs)]
        np.testing.assert_allclose(*sides, rtol=1e-3)
        for quad in uvs.reshape(-1, 4, 2):
            columns, rows, _ = taps(on_quad(quad, *EVERYWHERE), 64)
            assert min(columns.min(), rows.min()) >= 0
            readers[rows, columns] += 1
    assert readers.max() == 1 and readers.mean() > 0.5


def sides_of_cube(corners):
    quads = corners.reshape(6, 4, -1)
    return np.linalg.norm(quads - np.roll(quads, 1, axis=1), axis=2)


def test_the_padding_holds_no_black():
    lightmap = baked([(SQUARE, placed()), (SQUARE, placed((5, 0, 0), 0.3))])
    np.testing.assert_allclose(lightmap.pixels, 1, atol=1e-5)


def test_a_ball_reads_the_same_from_both_sides_of_every_seam():
    ball = shapes.icosphere(2)
    lightmap = baked([(ball, placed())], world=(0.1,) * 3, clamp=False)
    (uvs,) = lightmap.uvs
    middles, pairs = (uvs + uvs[ball.next_corners]) / 2, np.argsort(ball.corner_edges).reshape(-1, 2).T
    assert (np.abs(middles[pairs[0]] - middles[pairs[1]]).max(axis=1) > 0.01).sum() > 20
    assert np.abs(np.subtract(*filtered(lightmap, middles)[pairs])).max() < 0.01


def test_tiles_of_a_floor_have_no_seam():
    left, right = baked([(SQUARE, placed()), (SQUARE, placed((2, 0, 0)))]).uvs
    np.testing.assert_allclose(left[[1, 2]], right[[0, 3]], atol=1e-6)


@pytest.mark.parametrize("bounces", [0, 2])
def test_no_light_leaks_into_a_closed_room(bounces):
    room = shapes.flipped(shapes.flat(shapes.cube()), *range(6))
    lightmap = baked([(room, placed()), (SQUARE, placed((0, 0, -1.01), 3))], world=(1, 1, 1), bounces=bounces)
    quads = lightmap.uvs[0].reshape(6, 4, 2)
    assert max(filtered(lightmap, on_quad(quad, *EVERYWHERE)).max() for quad in quads) < 0.004
    assert filtered(lightmap, on_quad(lightmap.uvs[1], 0.9, 0.9)) > 0.9


def test_the_dark_under_a_crate_does_not_creep_out():
    lightmap = baked(
        [(SQUARE, placed(scale=4)), (shapes.flat(shapes.cube()), placed((0, 0, 0.3), 1))], size=32
    )
    half = np.abs(shapes.cube().positions).max() / 4
    beside = filtered(lightmap, on_quad(lightmap.uvs[0], [-half - 1e-3, half + 1e-3], 0))
    np.testing.assert_allclose(beside, 1, atol=0.01)


def test_a_penumbra_has_no_steps():
    """The shadow of a straight edge under a round sun is the area of a segment of its disc."""
    sun = Light("SUN", (np.pi,) * 3, radius=0.025)
    roof = Casters(Scenery([Model.of(SQUARE, placed((5, 0, 20), 5))]))
    lightmap = bake_lightmap(
        [Receiver(SQUARE, Surroundings([sun], others=roof))], LightmapSettings(term="DIRECT", size=64)
    )
    x = np.linspace(-1, 1, 50)
    expected = (np.arccos(x) - x * np.sqrt(1 - x**2)) / np.pi
    assert np.abs(filtered(lightmap, on_quad(lightmap.uvs[0], x / 2, 0)) - expected).max() < 0.05


def test_a_wall_hides_half_the_sky_at_its_foot():
    parts = [(SQUARE, placed()), (WALL, placed((-1, 0, 0), 1)), (SQUARE, placed((50, 0, 0), 0.1))]
    lightmap = baked(parts, term="OCCLUSION", samples=32)
    assert filtered(lightmap, on_quad(lightmap.uvs[0], -1, 0)) == pytest.approx(0.5, abs=0.04)
    assert filtered(lightmap, on_quad(lightmap.uvs[2], 0, 0)) == pytest.approx(1, abs=0.01)


def test_a_lattice_gives_back_a_slope_and_keeps_regions_apart():
    places = np.argwhere(np.ones((32, 32))).astype(np.float32)
    regions = (places[:, 0] > 13).astype(int)
    values = (places @ [0.01, 0.02] + 5 * regions)[:, None].astype(np.float32)
    lattice = Lattice(places, regions, 4)
    np.testing.assert_allclose(lattice.spread(lattice.means(values), lattice.middles), values, atol=0.04)


def test_noise_is_smoothed_and_an_edge_that_both_halves_see_is_kept():
    places = np.argwhere(np.ones((64, 64))).astype(np.float32)
    truth = np.interp(places[:, 0], [28, 33], [0.3, 1])
    even, odd = truth + np.random.default_rng(0).normal(0, 0.05, (2, len(truth)))

    def measure(chosen):
        yield 0.0
        return np.stack([even + odd] * 3 + [even - odd], axis=1)[chosen] / 2

    errors = finish(ambient_job(places, np.zeros(len(places), int), 1, 0, measure))[:, 0] - truth
    is_flat = np.abs(places[:, 0] - 30) > 8
    assert errors[is_flat].std() < 0.25 * ((even + odd) / 2 - truth).std() and np.abs(errors).max() < 0.15


def test_what_cannot_fit_is_refused_with_a_size_that_will_do():
    parts = [(shapes.flat(shapes.cube()), placed((4 * n, 0, 0))) for n in range(4)]
    with pytest.raises(
        InputError, match="24 UV islands do not fit in the lightmap: raise Size to"
    ) as refusal:
        baked(parts, size=8)
    assert len(baked(parts, size=int(str(refusal.value).split()[-1])).uvs) == 4
    with pytest.raises(LimitError, match="lower Size"):
        bake_lightmap([Receiver(SQUARE, Surroundings([SUN]))], limit=1e6)
