import re
from xml.etree import ElementTree

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from facetry.addon import cli
from facetry.addon.blender.images import read_image
from facetry.core.colours import to_linear
from support import materials, pictures, scenes

SVG, LABEL = "{http://www.w3.org/2000/svg}", "{http://www.inkscape.org/namespaces/inkscape}label"


def cube(**placement):
    bpy.ops.mesh.primitive_cube_add(**placement)
    return bpy.context.object


def layers(path):
    """Each layer's paths, as arrays."""
    return {
        group.get(LABEL): [
            np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", path.get("d")), float)
            for path in group.iter(f"{SVG}path")
        ]
        for group in ElementTree.parse(path).iter(f"{SVG}g")
    }


def drawn(path, **settings):
    bpy.ops.facetry.export_drawing(filepath=str(path / "a.svg"), **settings)
    return layers(path / "a.svg")


@pytest.mark.parametrize(
    "lens",
    [{}, {"type": "ORTHO", "ortho_scale": 9}, {"shift_x": 0.1, "shift_y": -0.05, "sensor_fit": "VERTICAL"}],
)
def test_corners_land_where_blender_projects_them(lens, tmp_path):
    box, eye = cube(), scenes.camera(**lens)
    bpy.context.scene.render.pixel_aspect_y = 1.2
    points = np.concatenate(drawn(tmp_path, hidden_lines=True)["1 Visible"])
    frame = np.array([277, 277 * 1080 * 1.2 / 1920])
    corners = np.array(
        [world_to_camera_view(bpy.context.scene, eye, vertex.co)[:2] for vertex in box.data.vertices]
    )
    expected = (corners - 0.5) * frame * (1, -1) + (148.5, 105)
    assert np.linalg.norm(points[:, None] - expected, axis=2).min(axis=1).max() < 0.002


def test_the_lines_in_the_scene_are_on_the_model_and_no_ray_finds_them_hidden():
    bpy.ops.mesh.primitive_monkey_add()
    monkey, eye = bpy.context.object, scenes.camera()
    monkey.modifiers.new("Smooth", "SUBSURF").render_levels = 1
    bpy.ops.facetry.draw_lines()
    tree = BVHTree.FromObject(monkey, bpy.context.evaluated_depsgraph_get())
    runs = [scenes.column(spline.points, "co", 4)[:, :3] for spline in bpy.context.object.data.splines]
    points = [Vector(point) for run in runs for point in (run[1:] + run[:-1]) / 2]
    assert len(points) > 150 and max(tree.find_nearest(point)[3] for point in points) < 1e-3
    ways = [(eye.location - point).normalized() for point in points]
    assert not any(tree.ray_cast(point + 0.02 * way, way)[0] for point, way in zip(points, ways, strict=True))


def test_a_drawing_follows_a_rebuild_and_does_not_draw_itself():
    cube()
    eye = scenes.camera()
    bpy.ops.facetry.draw_lines(hidden_lines=True)
    lines = bpy.context.object
    assert {spline.material_index for spline in lines.data.splines} == {0, 1}
    eye.location, eye.rotation_euler = (0, 0, 9), (0, 0, 0)
    lines.facetry.steps[0].draw_lines.hidden_lines = False
    assert [(len(spline.points), spline.use_cyclic_u) for spline in lines.data.splines] == [(4, True)]


def test_what_renders_is_drawn_instances_and_text_included(tmp_path):
    def width():
        return np.ptp(np.concatenate(drawn(tmp_path, view="TOP", scale=1000)["1 Visible"])[:, 0])

    kit = bpy.data.collections.new("Kit")
    kit.objects.link(cube())
    cube(location=(50, 0, 0)).hide_render = True
    assert width() == pytest.approx(2, abs=0.01)
    cube(location=(4, 0, 0)).hide_viewport = True
    assert width() == pytest.approx(6, abs=0.01)
    cube(location=(6, 0, 0)).hide_set(True)
    bpy.ops.object.collection_instance_add(collection="Kit", location=(-10, 0, 0))
    assert width() == pytest.approx(18, abs=0.01)
    bpy.ops.object.text_add(location=(20, 0, 0))
    assert width() > 32
    assert len(drawn(tmp_path, view="TOP", collection="Kit")["1 Visible"]) == 1


def test_the_scenes_unit_sets_the_true_scale(tmp_path):
    cube(size=300)
    bpy.context.scene.unit_settings.scale_length = 0.01
    assert np.ptp(drawn(tmp_path, view="FRONT", scale=50)["1 Visible"][0], axis=0) == pytest.approx(
        (60, 60), abs=0.002
    )


def test_a_scene_with_no_units_prints_no_scale(tmp_path):
    cube()
    bpy.context.scene.unit_settings.system = "NONE"
    drawn(tmp_path, view="THIRD_ANGLE")
    assert ElementTree.parse(tmp_path / "a.svg").findtext(f".//{SVG}text") == "Cube    Third angle"
    with pytest.raises(RuntimeError, match="--units"):
        drawn(tmp_path, view="FRONT", scale=50)


def ink(path, **settings):
    """The length of the visible lines, in scene units."""
    drawn(path, scale=20, **settings)
    outlines = [each.get("d") for each in ElementTree.parse(path / "a.svg").iter(f"{SVG}path")]
    runs = zip(layers(path / "a.svg")["1 Visible"], outlines, strict=True)
    steps = [np.diff(np.vstack([run, run[: "Z" in outline]]), axis=0) for run, outline in runs]
    return np.linalg.norm(np.concatenate(steps), axis=1).sum() / 50


@pytest.mark.parametrize("view", ["ISOMETRIC", "FRONT"])
def test_a_fine_spheres_outline_is_a_whole_circle(view, tmp_path):
    bpy.ops.mesh.primitive_uv_sphere_add(segments=128, ring_count=128)
    assert ink(tmp_path, view=view, tolerance=0.001) == pytest.approx(2 * np.pi, rel=0.002)


@pytest.mark.parametrize(
    ("width", "segments", "levels"), [(0.02, 3, 0), (0.1, 4, 0), (0.005, 16, 0), (0.02, 3, 2), (0.05, 3, 3)]
)
def test_a_bevelled_cube_has_a_line_on_each_side_of_its_edges(width, segments, levels, tmp_path):
    box = cube()
    bevel, smooth = box.modifiers.new("Bevel", "BEVEL"), box.modifiers.new("Smooth", "SUBSURF")
    bevel.width, bevel.segments, smooth.render_levels = width, segments, levels
    edge = 2 * np.sqrt(2 / 3)
    assert ink(tmp_path, view="ISOMETRIC", fillets=False) == pytest.approx(6 * edge, rel=0.05)
    assert ink(tmp_path, view="ISOMETRIC") == pytest.approx((6 + 3 * 4) * edge, rel=0.1)


@pytest.mark.parametrize("shape", ["uv_sphere", "torus", "cylinder", "cone", "ico_sphere"])
def test_an_evenly_curved_shape_has_no_fillets(shape, tmp_path):
    getattr(bpy.ops.mesh, f"primitive_{shape}_add")()
    assert ink(tmp_path, view="ISOMETRIC") == ink(tmp_path, view="ISOMETRIC", fillets=False)


def test_an_edge_marked_sharp_is_drawn(tmp_path):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=2, y_subdivisions=2)
    data = bpy.context.object.data
    for edge in data.edges:
        edge.use_edge_sharp = not any(data.vertices[end].co.x for end in edge.vertices)
    assert ink(tmp_path, view="TOP", marked_edges=False) == pytest.approx(10)
    assert ink(tmp_path, view="TOP", sharp_edges=False) == pytest.approx(8)


def test_an_imported_faceted_model_is_no_wireframe(tmp_path):
    bpy.ops.mesh.primitive_uv_sphere_add()
    data = bpy.context.object.data
    flat = scenes.normals(data)
    data.shade_smooth()
    data.normals_split_custom_set(flat)
    assert scenes.column(data.edges, "use_edge_sharp", dtype=bool).mean() > 0.9
    assert ink(tmp_path, view="FRONT") == pytest.approx(2 * np.pi, rel=0.01)


def test_an_outline_is_drawn_on_the_near_side():
    cube()
    scenes.camera((0, 0, 9), type="ORTHO")
    bpy.ops.facetry.draw_lines()
    (square,) = bpy.context.object.data.splines
    assert [point.co.z for point in square.points] == pytest.approx([1] * 4)


def test_names_stay_text_and_the_dxf_audits_clean(tmp_path):
    ezdxf = pytest.importorskip("ezdxf")
    cube().name = name = "<Tür> & \\P%%c\n0\nEOF"
    assert list(drawn(tmp_path, view="THIRD_ANGLE", hidden_lines=True, fills=True)) == [
        "3 Fills",
        "2 Hidden",
        "1 Visible",
        "5 Caption",
    ]
    assert ElementTree.parse(tmp_path / "a.svg").findtext(f"{SVG}title") == name.replace("\n", " ")
    bpy.ops.facetry.export_drawing(filepath=str(tmp_path / "a.DXF"), view="THIRD_ANGLE", hidden_lines=True)
    document = ezdxf.readfile(tmp_path / "a.DXF")
    audit = document.audit()
    assert not (audit.errors or audit.fixes) and document.layers.get("HIDDEN").dxf.linetype == "DASHED"
    assert len(document.modelspace().query('POLYLINE[layer=="HIDDEN"]')) == 2
    assert ezdxf.decode_dxf_unicode(document.modelspace().query("TEXT")[0].dxf.text).startswith(
        name.replace("\n", " ")
    )


def test_a_frame_range_gives_a_file_for_each(tmp_path):
    box, scene = cube(), bpy.context.scene
    scenes.camera()
    for frame, box.location.x in (1, 0), (3, 1):
        box.keyframe_insert("location", frame=frame)
    scene.frame_end, scene.frame_current = 3, 2
    bpy.ops.facetry.export_drawing(filepath=str(tmp_path / "a.svg"), animation=True)
    assert (
        len({(tmp_path / f"a_000{frame}.svg").read_bytes() for frame in (1, 2, 3)}) == 3
        and scene.frame_current == 2
    )


def test_refusals_name_the_cause_and_write_nothing(tmp_path):
    def refused(cause, name="a.svg"):
        with pytest.raises(RuntimeError, match=cause):
            bpy.ops.facetry.export_drawing(filepath=str(tmp_path / name))
        assert not list(tmp_path.iterdir())

    box = cube()
    refused("no camera")
    scenes.camera()
    refused("could not be written", "nowhere/a.svg")
    refused(r"must end in \.svg or \.dxf", "a.pdf")
    box.location.z = 500
    refused("nothing to draw")


def test_the_command_line_frames_a_bare_model(tmp_path):
    cube(size=0.01, location=(7, 0, 0))
    bpy.ops.wm.stl_export(filepath=str(tmp_path / "in.stl"))
    assert cli.run(["draw", str(tmp_path / "in.stl"), f"{tmp_path}/out/"]) == 0
    points = np.concatenate(layers(tmp_path / "out/in.svg")["1 Visible"])
    assert np.ptp(points, axis=0).min() > 160 and points.min() > 10


def test_passes_hold_true_depths_normals_and_ids(tmp_path):
    cube()
    scenes.camera((0, 0, 9))
    bpy.context.scene.render.resolution_percentage = 5
    bpy.ops.facetry.export_passes(filepath=str(tmp_path / "a.exr"))
    depth, normal, ids = (read_image(tmp_path / f"a_{name}.exr") for name in ("depth", "normal", "id"))
    assert (depth[27, 48, 0], *normal[27, 48, :3], *ids[27, 48, :2], depth[0, 0, 0]) == pytest.approx(
        (8, 0, 0, 1, 1, 6, 0)
    )
    bpy.ops.facetry.export_passes(filepath=str(tmp_path / "a.png"))
    assert read_image(tmp_path / "a_normal.png")[27, 48, :3] == pytest.approx((0.5, 0.5, 1), abs=1e-3)


@pytest.mark.parametrize("look", [materials.two_images, materials.only_emissive, materials.shifted_hue])
def test_a_fill_has_the_median_colour_that_cycles_gives_its_face(look, tmp_path):
    bpy.ops.mesh.primitive_plane_add()
    bpy.context.object.data.materials.append(materials.made(look))
    scenes.camera((0, 0, 5), type="ORTHO", ortho_scale=2).rotation_euler = 0, 0, 0
    bpy.context.scene.render.resolution_x = bpy.context.scene.render.resolution_y = 32
    drawn(tmp_path, fills=True, shades=1)
    (fill,) = [
        path.get("fill")
        for path in ElementTree.parse(tmp_path / "a.svg").iter()
        if path.get("fill", "")[:1] == "#"
    ]
    *light, coverage = pictures.colours(64).reshape(-1, 4).T
    seen = np.transpose(light) / np.maximum(np.max(light, axis=0), coverage + 1e-6)[:, None]
    judged = seen[(np.linalg.norm(seen[:, None] - seen, axis=2) @ coverage).argmin()]
    assert to_linear(np.array(list(bytes.fromhex(fill[1:]))) / 255) == pytest.approx(judged, abs=0.03)


@pytest.mark.parametrize("side", [1, -1])
def test_fills_show_through_a_one_sided_hull_and_a_solid_keeps_its_hidden_lines(side, tmp_path):
    for size, colour in (2, (1, 0, 0, 1)), (2.2, (0, 0, 1, 1)):
        cube(size=size).data.materials.append(material := bpy.data.materials.new("One side"))
        material.use_nodes, material.use_backface_culling = True, True
        material.node_tree.nodes["Principled BSDF"].inputs[0].default_value = colour
    bpy.context.object.data.flip_normals()
    bpy.context.object.scale.x = side
    found = drawn(tmp_path, view="ISOMETRIC", fills=True, shades=1, hidden_lines=True)
    assert {"#ff0000", "#0000ff"} <= {
        path.get("fill") for path in ElementTree.parse(tmp_path / "a.svg").iter()
    }
    assert found["2 Hidden"]


def test_a_material_with_no_alpha_covers_no_fill(tmp_path):
    cube().data.materials.append(
        materials.made(lambda graph: graph("BsdfPrincipled", Base_Color=(1, 0, 0, 1)))
    )
    cube(size=3).data.materials.append(materials.made(lambda graph: graph("BsdfPrincipled", Alpha=0)))
    assert len(drawn(tmp_path, view="FRONT", fills=True, shades=1)["3 Fills"]) == 1
    assert 'fill="#ff0000"' in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize("is_baked", [False, True])
def test_lines_follow_a_cut_out_and_show_what_is_behind_it(is_baked, tmp_path):
    mask = bpy.data.images.new("Mask", 2, 1)
    mask.pixels = 1, 1, 1, 1, 0, 0, 0, 1

    def left_half(graph):
        uvs = graph.node("TexCoord").outputs["UV"]
        if is_baked:
            value = graph.math("LESS_THAN", graph.node("TexGradient", uvs).outputs[1], 0.5)
        else:
            value = graph("TexImage", image=mask, interpolation="Closest", extension="EXTEND")
        return graph("BsdfPrincipled", Alpha=value)

    cube(size=0.5, location=(0.5, 0, -1))
    bpy.ops.mesh.primitive_plane_add()
    bpy.context.object.data.materials.append(material := materials.made(left_half))
    bpy.ops.facetry.export_drawing(filepath=str(tmp_path / "a.svg"), view="TOP", scale=20)
    sizes = sorted(np.ptp(path, axis=0).tolist() for path in layers(tmp_path / "a.svg")["1 Visible"])
    assert np.ravel(sizes) == pytest.approx([25, 25, 50, 100], abs=0.5)

    pictures.aim_camera((0, 0, 1), 200)
    bpy.ops.facetry.draw_lines()
    lines = bpy.context.object
    assert len(lines.data.splines) == 2
    scenes.run_live()
    material.node_tree.links.remove(
        next(n for n in material.node_tree.nodes if "Alpha" in n.inputs).inputs["Alpha"].links[0]
    )
    lines.update_tag()
    scenes.run_live()
    assert len(lines.data.splines) == 1


def test_a_baked_cut_out_stays_put_when_invisible_faces_are_left_out(tmp_path):
    def lower_part(graph):
        place = graph.node("TexCoord").outputs["UV"]
        return graph(
            "BsdfPrincipled", Alpha=graph.math("LESS_THAN", graph.node("TexGradient", place).outputs[1], 0.75)
        )

    bpy.ops.mesh.primitive_grid_add(x_subdivisions=2, y_subdivisions=1)
    data = bpy.context.object.data
    data.materials.append(materials.made(lambda graph: graph("BsdfPrincipled", Alpha=0)))
    data.materials.append(materials.made(lower_part))
    data.polygons[1].material_index = 1
    bpy.ops.facetry.export_drawing(filepath=str(tmp_path / "a.svg"), view="TOP", scale=20, fills=True)
    (outline,) = layers(tmp_path / "a.svg")["1 Visible"]
    assert np.ptp(outline, axis=0) == pytest.approx([25, 100], abs=0.5)
