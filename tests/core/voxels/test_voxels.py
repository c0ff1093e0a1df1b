from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from facetry.core import FacetryError, InputError
from facetry.core.formats import read_vox, write_vox
from facetry.core.mesh import Attribute, Mesh, inspect, subdivide
from facetry.core.scene import Model, Scenery
from facetry.core.shading import Paint, Picture
from facetry.core.shading.expressions import attribute, complement, texture
from facetry.core.voxels import Palette, Voxels, VoxelSettings, greedy_mesh, voxelize, watertight_mesh
from facetry.core.voxels.voxelising import from_scan
from support import shapes, vox
from support.data import public_file
from support.sights import CUBE, SQUARE, boxes, jumble, placed

PALETTE = Palette.of(np.random.default_rng(0).integers(0, 256, (255, 3)))
MODEL = (b"SIZE", 2, 1, 1), (b"XYZI", 2, bytes([0, 0, 0, 1, 1, 0, 0, 2]))


def cells_of(voxels):
    cells, colours = voxels.cells()
    return dict(zip(map(tuple, cells.tolist()), (colours + 1).tolist(), strict=True))


def speckle(seed, colours=3):
    random = np.random.default_rng(seed)
    cells = np.argwhere(random.random((6, 7, 5)) < (0.3, 0.6, 0.95)[seed % 3]) - 3
    return Voxels.from_cells(cells, random.integers(0, colours, len(cells)).astype(np.uint8), PALETTE)


def volume(mesh):
    here, ahead = (mesh.positions[verts].astype(float) for verts in (mesh.corner_verts, mesh.next_verts))
    return (np.cross(here, ahead) * here[mesh.face_offsets[:-1]][mesh.corner_faces]).sum() / 6


@pytest.mark.parametrize("seed", range(4))
def test_the_surface_is_exactly_the_cells_that_no_axis_parts_from_a_triangle(seed):
    scenery = jumble(seed)[0]
    voxels, matrix = voxelize(scenery, VoxelSettings(resolution=13, mode="SURFACE"))
    centres = np.array(list(product(*map(range, voxels.shape)))) + voxels.corner + 0.5
    clearance = np.full(len(centres), np.inf)
    for corners in (np.stack(scenery.triangles.corners(), axis=1) - matrix[:3, 3]) / matrix[0, 0]:
        sides = corners - np.roll(corners, 1, axis=0)
        axes = np.vstack([np.eye(3), np.cross(*sides[:2]), *(np.cross(side, np.eye(3)) for side in sides)])
        axes /= np.abs(axes).sum(axis=1, keepdims=True)
        spans, middles = corners @ axes.T, centres @ axes.T
        clearance = np.minimum(
            clearance, np.maximum(spans.min(axis=0) - middles, middles - spans.max(axis=0)).max(axis=1) - 0.5
        )
    surely, maybe = (
        {tuple(cell) for cell in (centres[clearance < most] - 0.5).astype(int).tolist()}
        for most in (-3e-4, 3e-4)
    )
    assert len(surely) > 100 and surely <= cells_of(voxels).keys() <= maybe


def test_a_cube_is_its_cells_and_six_quads_and_a_sheet_is_one_cell_thick():
    solid, hollow = (
        voxelize(boxes(placed()), VoxelSettings(resolution=8, mode=mode))[0] for mode in ("SOLID", "SURFACE")
    )
    assert (len(solid), len(hollow), greedy_mesh(solid).count("FACE")) == (512, 512 - 216, 6)
    assert len(voxelize(Scenery([Model.of(SQUARE)]), VoxelSettings(cell_size=0.5))[0]) == 16


@pytest.mark.parametrize("fault", ["overlap", "hole", "flipped", "inside out"])
def test_solid_copes(fault):
    fine = subdivide(CUBE, 5)
    faces = fine.corner_verts.reshape(-1, 4).copy()
    if fault in ("flipped", "inside out"):
        chosen = np.s_[:: 7 if fault == "flipped" else 1]
        faces[chosen] = faces[chosen, ::-1]
    mesh = Mesh.from_faces(fine.positions, np.delete(faces, [12, 112] if fault == "hole" else [], axis=0))
    extra = [Model.of(CUBE, placed(scale=0.5))] * (fault == "overlap")
    assert len(
        voxelize(Scenery([Model.of(mesh), *extra]), VoxelSettings(resolution=20))[0]
    ) >= 8000 - 16 * 20 * (fault == "hole")
    apart = boxes(placed(), placed((0, 0, 4)))
    assert len(voxelize(apart, VoxelSettings(resolution=12))[0]) == 128


def test_colours_are_the_textures_own_and_alpha_cuts_out():
    pixels = np.random.default_rng(0).integers(0, 256, (8, 8, 4)) / np.float32(255)
    pixels[..., 3] = np.arange(8) >= 2
    sheet = SQUARE.with_attributes({"uv": Attribute("CORNER", "FLOAT2", (SQUARE.positions[:, :2] + 1) / 2)})
    colour, alpha = texture(Picture(pixels.astype(np.float32), True), attribute("uv")[0])
    scenery, paints = Scenery([Model.of(sheet)]), [Paint(colour, transparency=complement(alpha))]
    own = np.rint(255 * pixels[..., :3])
    voxels = voxelize(scenery, VoxelSettings(resolution=8), paints)[0]
    cells, colours = voxels.cells()
    assert len(cells) == 48 and np.array_equal(
        voxels.palette.colours[colours, :3], own[cells[:, 1] + 4, cells[:, 0] + 4]
    )
    few = voxelize(scenery, VoxelSettings(resolution=8, palette_size=5), paints)[0]
    used = {tuple(colour) for colour in few.palette.colours[few.colours, :3].tolist()}
    assert len(used) == 5 and used <= set(map(tuple, own.reshape(-1, 3).tolist()))
    assert set(
        voxelize(scenery, VoxelSettings(resolution=8), paints, np.array([[0, 0, 0], [255] * 3]))[0].colours
    ) == {0, 1}


@pytest.mark.parametrize("seed", range(6))
def test_both_meshes_enclose_the_cells_and_one_is_watertight(seed):
    voxels = speckle(seed, 1 + seed // 3 * 2)
    greedy, tight = greedy_mesh(voxels), watertight_mesh(voxels)
    assert volume(greedy) == pytest.approx(len(voxels)) == volume(tight)
    assert (tight.edge_face_counts == 2).all() and inspect(tight).figures["holes"] == 0
    a, b, _, d = greedy.positions.reshape(-1, 4, 3).transpose(1, 0, 2)
    behind = np.floor(a + (np.sign(b - a) + np.sign(d - a) - np.sign(np.cross(b - a, d - a))) / 2).astype(int)
    assert [cells_of(voxels)[tuple(cell)] for cell in behind.tolist()] == (
        greedy.attributes["UVMap"].values[::4, 0] * 256 + 0.5
    ).tolist()


def test_the_outer_of_two_close_skins_gives_the_colour():
    scenery = Scenery([Model.of(CUBE), Model.of(CUBE, placed(scale=0.93), material=1)])
    voxels = voxelize(scenery, VoxelSettings(resolution=16), [Paint((1, 0, 0, 1)), Paint((0, 0, 1, 1))])[0]
    assert (voxels.palette.colours[voxels.colours, 0] == 255).all()


def test_a_lining_that_faces_inwards_does_not_show():
    lining = Model.of(CUBE, placed(scale=0.96), material=1)
    scenery = Scenery([Model.of(CUBE), replace(lining, corners=lining.corners[:, ::-1])])
    voxels = voxelize(scenery, VoxelSettings(resolution=16), [Paint((1, 0, 0)), Paint((0, 0, 1))])[0]
    assert (voxels.palette.colours[voxels.colours, 0] == 255).all()


@pytest.mark.parametrize(
    ("is_inward", "is_open", "count"),
    [(False, True, 8**3), (True, False, 8**3), (True, True, 8**3 - 6 * 6 * 7)],
)
def test_a_room_with_an_open_side_stays_empty(is_inward, is_open, count):
    box = Model.of(CUBE)
    kept = box.corners[(CUBE.positions[CUBE.corner_verts[box.corners], 1] > 0).any(axis=1) | (not is_open)]
    scenery = Scenery([replace(box, corners=kept[:, ::-1] if is_inward else kept)])
    assert len(voxelize(scenery, VoxelSettings(resolution=8))[0]) == count


def test_a_scan_is_cut_at_its_threshold():
    values = np.random.default_rng(0).random((4, 5, 6))
    assert np.array_equal(from_scan(values, 0.4).cells()[0] + (2, 2, 0), np.argwhere(values > 0.4))
    with pytest.raises(InputError, match="Threshold"):
        from_scan(values, 2)


@pytest.mark.parametrize(
    "name", ["chr_bro", "hierarchy", "obj_house7", "test_multiple_model_scene", "veh_bus"]
)
def test_import_then_export_keeps_every_voxel_and_colour(name, tmp_path):
    cells, palette = vox.read(public_file(f"{name}.vox"))
    voxels, _ = read_vox(public_file(f"{name}.vox"))
    write_vox(tmp_path / "a.vox", voxels)
    assert vox.read(tmp_path / "a.vox") == (cells, palette or voxels.palette.colours.tobytes())
    np.testing.assert_allclose(
        read_vox(tmp_path / "a.vox")[0].palette.finishes[:, :2], voxels.palette.finishes[:, :2], rtol=1e-5
    )


def test_a_large_grid_is_written_as_placed_models(tmp_path):
    voxels = Voxels.from_cells(
        np.arange(-300, 300)[:, None] * [1, 0, -1], (np.arange(600) % 255).astype(np.uint8), PALETTE
    )
    write_vox(tmp_path / "a.vox", voxels)
    assert (
        vox.read(tmp_path / "a.vox")[0] == cells_of(voxels)
        and (tmp_path / "a.vox").read_bytes().count(b"XYZI") > 2
    )


@pytest.mark.parametrize("start", [0, -1800, 5000])
def test_a_long_grid_is_moved_into_magicavoxel_s_world(start, tmp_path):
    cells = np.arange(1800)[:, None] * [1, 0, 0] + [start, 3, 0]
    write_vox(tmp_path / "a.vox", Voxels.from_cells(cells, np.zeros(1800, np.uint8), PALETTE))
    assert sorted(vox.read(tmp_path / "a.vox")[0]) == [(x, 3, 0) for x in range(-900, 900)]


def test_a_grid_that_is_longer_than_that_world_is_refused(tmp_path):
    voxels = Voxels.from_cells(np.array([[0, 0, 0], [0, 0, 2999]]), np.zeros(2, np.uint8), PALETTE)
    with pytest.raises(InputError, match=r"3,000 cells long.*lower Resolution"):
        write_vox(tmp_path / "a.vox", voxels)
    assert not list(tmp_path.iterdir())


def test_an_older_file_keeps_its_emission_and_metal(tmp_path):
    def real(value):
        return np.array(value, "<f4").tobytes()

    glowing = b"MATT", 1, 3, real(0.5), 0b11100000, real(0.25), real(0.9)
    shiny = b"MATT", 2, 1, real(0.75), 0b111, real(0), real(0.125), real(1)
    (tmp_path / "a.vox").write_bytes(vox.file_of(*MODEL, glowing, shiny, version=150))
    finishes = read_vox(tmp_path / "a.vox")[0].palette.finishes
    np.testing.assert_allclose(finishes[:3], [(1, 0, 0.8), (0, 0.75, 0.125), (0, 0, 0.8)])


def test_the_scene_graph_turns_hides_and_gives_the_first_frame(tmp_path):
    def moved(node, details, layer, *frames):
        return b"nTRN", node, details, 9, -1, layer, len(frames), *frames

    (tmp_path / "a.vox").write_bytes(
        vox.file_of(
            *MODEL,
            (b"nGRP", 0, {}, 3, 1, 2, 3),
            moved(1, {}, 0, {"_f": "5", "_t": "50 0 0"}, {"_f": "0", "_r": "17", "_t": "10 0 0"}),
            moved(2, {"_hidden": "1"}, 0, {}),
            moved(3, {}, 1, {}),
            (b"nSHP", 9, {}, 1, 0, {}),
            (b"LAYR", 1, {"_hidden": "1"}, -1),
            (b"MATL", 2, {"_type": "_metal", "_metal": "0.5", "_rough": "0.25"}),
            (b"NEW!", 1, 2),
        )
    )
    voxels, is_animated = read_vox(tmp_path / "a.vox")
    assert cells_of(voxels) == {(9, -1, 0): 1, (9, 0, 0): 2} and is_animated
    assert voxels.palette.finishes[1].tolist() == [0, 0.5, 0.25]
    assert voxels.palette.colours[[1, 215, 254], :3].tolist() == [[255, 255, 204], [238, 0, 0], [17, 17, 17]]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (vox.file_of(*MODEL)[:-3], "cut short"),
        (vox.file_of(MODEL[0], (b"XYZI", 2**30, b"")), "'XYZI' chunk is cut short, or gives a wrong size"),
        (vox.file_of(*MODEL, (b"nGRP", 0, {}, 1, 1), (b"nGRP", 1, {}, 1, 0)), "cycle"),
        (
            vox.file_of(
                *MODEL, *((b"nGRP", n, {}, 9, *[n + 1] * 9) for n in range(40)), (b"nGRP", 40, {}, 0)
            ),
            "places",
        ),
        (vox.file_of(*MODEL) + vox.file_of(*MODEL)[20:], "wrong size"),
        (vox.file_of(MODEL[0], (b"XYZI", 1, bytes(8))), "wrong size"),
        (vox.pack(16, 16, 16, bytes(4096)), "no MagicaVoxel file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(contents, cause, tmp_path):
    (tmp_path / "a.vox").write_bytes(contents)
    with pytest.raises(InputError, match=cause):
        read_vox(tmp_path / "a.vox")


def test_no_mutation_of_a_file_gives_a_traceback(tmp_path):
    voxels, random, refused = speckle(0), np.random.default_rng(0), 0
    voxels.palette.finishes[:2] = (2, 0, 0), (0, 1, 0.5)
    write_vox(
        path := tmp_path / "a.vox",
        Voxels.from_cells(np.eye(3, dtype=int), np.arange(3, dtype=np.uint8), voxels.palette),
    )
    clean = np.frombuffer(path.read_bytes(), np.uint8)
    structure = np.r_[: clean.tobytes().index(b"RGBA") + 12, len(clean) - 150 : len(clean)]
    for number in range(1500):
        changed = clean.copy()
        changed[random.choice(structure, 2)] = random.choice([0, 1, 3, 32, 45, 57, 127, 255], 2)
        path.write_bytes(changed[: random.integers(len(clean)) if number % 9 == 0 else None].tobytes())
        try:
            assert len(greedy_mesh(read_vox(path)[0]).positions)
        except FacetryError:
            refused += 1
    assert 500 < refused < 1500


def test_a_thin_fill_leaves_a_narrow_gap_open():
    legs = boxes(placed((-1.2, 0, 0)), placed((1.2, 0, 0)))
    solid, thin = (voxelize(legs, VoxelSettings(resolution=9, mode=mode))[0] for mode in ("SOLID", "THIN"))
    assert len(np.unique(thin.cells()[0][:, 0])) == 8
    assert len(solid) > len(thin) == 8 * 5 * 5


def test_a_thin_fill_has_the_volume_of_a_ball_and_the_colour_of_its_skin():
    ball = Scenery([Model.of(shapes.icosphere(4))])
    voxels, matrix = voxelize(ball, VoxelSettings(resolution=24, mode="THIN"), [Paint((1, 0, 0))])
    assert len(voxels) * matrix[0, 0] ** 3 == pytest.approx(4 * np.pi / 3, rel=0.02)
    assert voxels.palette.colours[np.unique(voxels.colours), :3].tolist() == [[255, 0, 0]]


def test_a_thin_fill_keeps_sheets_and_wires():
    sheet, _ = voxelize(Scenery([Model.of(SQUARE)]), VoxelSettings(resolution=8, mode="THIN"))
    assert len(sheet) == 64
    pole = boxes(placed(), placed((0.1, 0.1, 4), (0.01, 0.01, 3)))
    cells = voxelize(pole, VoxelSettings(resolution=16, mode="THIN"))[0].cells()[0]
    assert np.bincount(cells[:, 2]).tolist() == [16] * 4 + [1] * 12
