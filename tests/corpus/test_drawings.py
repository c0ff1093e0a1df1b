"""Drawings, passes and culling, judged by Cycles, BVHTree and ezdxf."""

import re
from xml.etree import ElementTree

import bpy
import ezdxf
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree
from PIL import Image, ImageColor, ImageDraw, ImageFilter

from facetry.addon.blender.images import read_image
from facetry.addon.blender.nodes import Graph
from facetry.core.colours import to_linear
from support import corpus, pictures, scenes

SIZE = 640
VIEWS = {"FRONT": (0, -1, 0), "TOP": (0, 0, 1), "RIGHT": (1, 0, 0), "ISOMETRIC": (1, -1, 1)}


def aim_in_perspective(size):
    camera = pictures.aim_camera(size=size)
    lens, reach = camera.data, camera.data.clip_end / 4
    camera.location += camera.matrix_world.col[2].xyz * reach
    lens.type, lens.lens, lens.clip_end = "PERSP", 36 * 1.7 * reach / lens.ortho_scale, 8 * reach
    bpy.context.view_layer.update()
    return camera


def rendered_as(output, node="ShaderNodeNewGeometry"):
    """One of a shader node's outputs, from a single sample at each pixel."""
    material = bpy.data.materials.new("Probe")
    material.use_nodes, material.cycles.emission_sampling = True, "NONE"
    tree = material.node_tree
    tree.links.new(tree.nodes.new(node).outputs[output], tree.nodes["Material Output"].inputs["Surface"])
    return pictures.render(1, material)


def alpha_link(material):
    shaders = [n for n in material.node_tree.nodes if n.type == "BSDF_PRINCIPLED"] if material else []
    return next((link for shader in shaders for link in shader.inputs["Alpha"].links), None)


def covered():
    """The pixels that show a face, where its alpha is over a half if that varies, and those that need ink.

    A cut-out is traced from samples, so its parts and holes that are under three pixels wide need none.
    """
    slots = {slot: slot.material for obj in scenes.scene_meshes() for slot in obj.material_slots}
    if not any(map(alpha_link, slots.values())):
        return [rendered_as("Parametric")[..., 3] > 0.5] * 2
    stand_ins = {each: each.copy() if alpha_link(each) else None for each in slots.values()}
    for copy in filter(None, stand_ins.values()):
        graph, link = Graph(copy.node_tree), alpha_link(copy)
        graph.tree.links.new(graph.math("GREATER_THAN", link.from_socket, 0.5), link.to_socket)
    for slot, material in slots.items():
        slot.material = stand_ins[material]
    bpy.context.scene.cycles.transparent_max_bounces = 256
    picture = pictures.render(1)
    for slot, material in slots.items():
        slot.material = material
    is_covered = picture[..., 3] > 0.5
    return is_covered, near(~near(~is_covered, 1), 1) & near(~near(is_covered, 1), 2)


def near(mask, pixels=2):
    return np.array(Image.fromarray(255 * np.uint8(mask)).filter(ImageFilter.BoxBlur(pixels))) > 0


def inked(paths):
    """From paths that run from -0.5 to 0.5 across the picture, with y up."""
    image = Image.new("L", (SIZE, SIZE))
    for path in paths:
        ImageDraw.Draw(image).line((SIZE * (0.5 + path * (1, -1))).ravel().tolist(), fill=1)
    return np.array(image) > 0


def judged(paths):
    """A picture with the gaps in its outline in red, and their number of pixels."""
    (is_covered, needs_ink), ink = covered(), inked(paths)
    faults = needs_ink & near(~is_covered, 1) & ~near(ink)
    picture = np.where(is_covered[..., None], (0.8, 0.8, 0.8, 1), 1.0)
    picture[ink], picture[near(faults)] = (0, 0, 0, 1), (1, 0, 0, 1)
    return picture.reshape(SIZE // 2, 2, -1, 2, 4).mean(axis=(1, 3)), int(faults.sum())


def svg_paths(path):
    outlines = [element.get("d") for element in ElementTree.parse(path).iterfind(".//{*}path")]
    points = [np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", outline), float) for outline in outlines]
    return [np.vstack([run, run[: "Z" in outline]]) for run, outline in zip(points, outlines, strict=True)]


def dxf_paths(path):
    document = ezdxf.readfile(path)
    audit = document.audit()
    assert not (audit.errors or audit.fixes)
    lines = document.modelspace().query("POLYLINE")
    points = [np.array([point.xyz[:2] for point in line.points()]) for line in lines]
    return [np.vstack([run, run[: int(line.is_closed)]]) for run, line in zip(points, lines, strict=True)]


def scene_tree(meshes):
    points, faces = [], []
    for obj in meshes:
        data, matrix = scenes.evaluated(obj), np.array(obj.matrix_world)
        faces += (scenes.column(data.loop_triangles, "vertices", 3, np.int32) + len(points)).tolist()
        points += (scenes.positions(data) @ matrix[:3, :3].T + matrix[:3, 3]).tolist()
    return BVHTree.FromPolygons(points, faces, all_triangles=True)


@corpus.every_model
def test_an_exported_outline_is_inked_all_the_way_round(path, show, tmp_path):
    corpus.opened(path)
    aim_in_perspective(SIZE)
    bpy.ops.facetry.export_drawing(filepath=str(tmp_path / "a.svg"))
    results = {
        "CAMERA": judged([(run - (148.5, 105)) / (190, -190) for run in svg_paths(tmp_path / "a.svg")])
    }
    bpy.context.scene.unit_settings.system = "METRIC"
    for view, back in VIEWS.items():
        camera = pictures.aim_camera(back, SIZE)
        scale = camera.data.ortho_scale * 1000 / 190  # The camera's frame is then 190 mm wide.
        bpy.ops.facetry.export_drawing(
            filepath=str(tmp_path / "a.dxf"), view=view, scale=scale, orientation="LANDSCAPE"
        )
        turn = np.sign(sum(camera.matrix_world.col[0][:2]))  # It may be upside down.
        results[view] = judged([turn * (run - (148.5, 105)) / 190 for run in dxf_paths(tmp_path / "a.dxf")])
    show(*(picture for picture, _ in results.values()))
    assert not {view: faults for view, (_, faults) in results.items() if faults}


def filled(path):
    """An SVG's fills, over the square frame of its camera."""
    picture = np.zeros((pictures.SIZE, pictures.SIZE, 4))
    for element in ElementTree.parse(path).iterfind(".//{*}path[@fill]"):
        is_inside = np.zeros(picture.shape[:2], bool)
        for outline in element.get("d").split("M")[1:]:
            points = np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", outline), float)
            is_inside ^= pixels_within(pictures.SIZE * (0.5 + (points - (148.5, 105)) / 190))
        picture[is_inside] = *to_linear(np.array(ImageColor.getrgb(element.get("fill"))) / 255), 1
    return picture


def pixels_within(polygon):
    """By the parity of its crossings to the left of each pixel's centre."""
    starts, stops = polygon - 0.5, np.roll(polygon, -1, axis=0) - 0.5
    lines = np.arange(pictures.SIZE)[:, None]
    row, side = np.nonzero((starts[:, 1] <= lines) != (stops[:, 1] <= lines))
    (x, y), (dx, dy) = starts[side].T, (stops - starts)[side].T
    crossings = np.zeros((pictures.SIZE, pictures.SIZE + 1), np.uint8)
    np.add.at(crossings, (row, np.ceil(x + (row - y) * dx / dy).clip(0, pictures.SIZE).astype(int)), 1)
    return crossings.cumsum(axis=1, dtype=np.uint8)[:, :-1] % 2 == 1


@corpus.every_model
def test_fills_have_the_colours_that_cycles_shows(path, show, tmp_path):
    corpus.opened(path)
    pictures.aim_camera()
    bpy.ops.facetry.export_drawing(filepath=str(tmp_path / "a.svg"), fills=True, shades=1)
    ours = filled(tmp_path / "a.svg")
    # Where a face has a reversed twin, Cycles can only be right with both of them shown.
    truths = [pictures.colours(culls_backs=culls).clip(0, 1) for culls in (True, False)]
    errors = [np.median(np.abs(ours - truth)[truth[..., 3] > 0.99].max(axis=1)) for truth in truths]
    show(truths[np.argmin(errors)], ours, caption=f"{min(errors):.3f}")
    assert min(errors) < 0.1  # A fill is flat, so only most of a textured face can be right.
    assert (ours[..., 3] > 0)[truths[1][..., 3] == 0].sum() < 0.03 * ours[..., 3].sum()  # Nor is air painted.


@corpus.every_model
def test_lines_in_the_scene_ink_the_outline_and_none_is_hidden(path, show):
    # A ray cannot tell where a cut-out has holes.
    solids = [
        obj for obj in corpus.opened(path) if not any(alpha_link(s.material) for s in obj.material_slots)
    ]
    tree, camera = scene_tree(solids), aim_in_perspective(SIZE)
    bpy.ops.facetry.draw_lines()
    lines, runs = bpy.context.object, []
    for spline in lines.data.splines:
        points = scenes.column(spline.points, "co", 4)[:, :3]
        runs.append(np.vstack([points, points[: int(spline.use_cyclic_u)]]))
    bpy.context.scene.render.resolution_percentage = 50
    with_lines = pictures.photograph(2)
    bpy.context.scene.render.resolution_percentage, lines.hide_render = 100, True
    to_camera = np.array(camera.matrix_world.inverted())
    seen = [run @ to_camera[:3, :3].T + to_camera[:3, 3] for run in runs]
    picture, faults = judged([run[:, :2] / -run[:, 2:] * camera.data.lens / 36 for run in seen])
    show(with_lines, picture)
    assert not faults

    def is_in_sight(point):
        """Some ray within half a pixel of it gets as far."""
        distance = (point - camera.location).length
        pixel = distance * 36 / camera.data.lens / SIZE
        right, up = (pixel / 2 * camera.matrix_world.col[axis].xyz for axis in (0, 1))
        aims = (point + x * right + y * up for x in (0, -1, 1, -0.2, 0.2) for y in (0, -1, 1, -0.2, 0.2))
        hits = (tree.ray_cast(camera.location, aim - camera.location)[3] for aim in aims)
        return any(hit is None or hit > distance - pixel for hit in hits)

    middles = np.concatenate([(run[1:] + run[:-1]) / 2 for run in runs])
    lengths = np.concatenate([np.linalg.norm(np.diff(run, axis=0), axis=1) for run in runs])
    is_hidden = np.array([not is_in_sight(Vector(point)) for point in middles])
    assert lengths[is_hidden].sum() <= 0.002 * lengths.sum()


@corpus.every_model
def test_passes_agree_with_rays(path, show, tmp_path):
    size = pictures.SIZE
    meshes = corpus.opened(path)
    tree, camera = scene_tree(meshes), aim_in_perspective(size)
    has_alpha = [
        [bool(alpha_link(slot.material)) for slot in obj.material_slots] or [False] for obj in meshes
    ]
    may_be_cut = [
        slots[min(triangle.material_index, len(slots) - 1)]
        for obj, slots in zip(meshes, has_alpha, strict=True)
        for triangle in scenes.evaluated(obj).loop_triangles
    ]
    for suffix in ".exr", ".png":
        bpy.ops.facetry.export_passes(filepath=str(tmp_path / f"a{suffix}"))
    names = "depth", "normal", "id"
    looks = (read_image(tmp_path / f"a_{name}.png")[::-1, :, :3] ** 2.2 for name in names)
    show(*(np.dstack([look * np.ones(3), np.ones((size, size))]) for look in looks))
    depths, normals, ids = (read_image(tmp_path / f"a_{name}.exr") for name in names)
    agrees = []
    for row, column in np.ndindex(size // 2, size // 2):
        pixel = 2 * row, 2 * column
        y, x = (np.add(pixel, 0.5) / size - 0.5) * 36 / camera.data.lens
        way = camera.matrix_world.to_3x3() @ Vector((x, y, -1))
        place, normal, triangle, distance = tree.ray_cast(camera.location, way)
        # A ray goes on through a cut-out that the pass does not show. Cycles judges their holes, below.
        while (
            place and may_be_cut[triangle] and not 0 < depths[pixel][0] * way.length < distance * (1 + 1e-4)
        ):
            place, normal, triangle, _ = tree.ray_cast(place + way * distance * 1e-6, way)
            distance = place and (place - camera.location).length
        if normal is None and not depths[pixel][0]:
            assert not ids[pixel][0]
            continue
        agrees.append(
            normal is not None
            and abs(depths[pixel][0] * way.length / distance - 1) < 1e-4
            and -np.sign(normal.dot(way)) * np.dot(normal, normals[pixel][:3]) > 0.999
            and ids[pixel][0] > 0
        )
    assert len(agrees) > 500 and np.mean(agrees) > 0.998
    if any(may_be_cut):
        is_covered = covered()[0][::-1]
        assert (is_covered != (depths[..., 0] > 0)).sum() < 0.03 * is_covered.sum()


def face_count(meshes):
    return sum(len(scenes.evaluated(obj).polygons) for obj in meshes)


@corpus.every_model
def test_the_camera_sees_the_same_after_culling(path, show):
    """Its shading normals, and where a procedural texture would lie."""

    def look():
        return pictures.clay(), rendered_as("Generated", "ShaderNodeTexCoord")

    for action in "MASK", "DELETE":
        meshes = corpus.opened(path)
        aim_in_perspective(pictures.SIZE)
        before, count = look(), face_count(meshes)
        bpy.ops.facetry.cull_hidden(action=action)
        after, left = look(), face_count(meshes)
        if action == "DELETE":
            pictures.aim_camera((1, 0.5, 0.3))
            show(before[0], after[0], pictures.clay(), caption=f"{count:,} faces to {left:,}")
        changes = [pictures.changed_share(*pair, by=0.03) for pair in zip(before, after, strict=True)]
        assert max(changes) < 0.001 and left < count, (action, changes)


@corpus.every_model
def test_a_lit_render_is_the_same_without_the_enclosed_faces(path, show):
    meshes = corpus.opened(path)
    pictures.aim_camera()
    before, count = pictures.photograph(), face_count(meshes)
    bpy.ops.facetry.cull_hidden(mode="OUTSIDE", action="DELETE")
    show(before, after := pictures.photograph(), caption=f"{count:,} faces to {face_count(meshes):,}")
    assert pictures.changed_share(before, after) < 0.001
