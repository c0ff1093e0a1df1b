"""Scatter in Blender, judged by the instances that Blender itself evaluates."""

import csv
import json
import struct

import bpy
import numpy as np
import pytest
from mathutils import Matrix, Quaternion, Vector

from facetry.addon import cli
from facetry.addon.blender.render_settings import at_render_settings
from support import scenes

ops = bpy.ops.facetry


def field(size=60, **placement):
    bpy.ops.mesh.primitive_grid_add(size=size, **placement)
    return bpy.context.object


def prop(name="Prop", **placement):
    """A trunk and its child, a crown, which stand off to one side, turned and scaled."""
    bpy.ops.mesh.primitive_cone_add(vertices=3, location=(90, 0, 0), rotation=(0.3, 0, 1), **placement)
    trunk = bpy.context.object
    trunk.name, trunk.scale = name, (0.5, 0.5, 0.5)
    bpy.ops.mesh.primitive_cube_add(size=1, location=(0.2, 0, 1.5))
    bpy.context.object.name, bpy.context.object.parent = f"{name} Crown", trunk
    bpy.context.view_layer.update()
    return trunk


def on(surface, *items, **settings):
    scenes.select(*items, surface)
    bpy.context.view_layer.objects.active = surface
    ops.scatter(**settings)
    return bpy.context.object


def instances(scatter):
    """The name and matrix of each mesh that a render shows."""
    with at_render_settings([scatter]):
        listed = bpy.context.evaluated_depsgraph_get().object_instances
        own = (each for each in listed if each.is_instance and each.parent.original == scatter)
        return [(each.object.original.name, each.matrix_world.copy()) for each in own]


def is_seated(scatter, surface):
    inverse = surface.matrix_world.inverted()
    feet = (inverse @ matrix.translation for _, matrix in instances(scatter))
    return max((surface.closest_point_on_mesh(foot)[1] - foot).length for foot in feet) < 1e-3


def test_the_first_click_gives_a_forest_of_real_trees_that_needs_no_add_on():
    forest = on(field())
    names, matrices = zip(*instances(forest), strict=True)
    heights = [
        bpy.data.objects[n].dimensions.z * m.to_scale().z for n, m in zip(names, matrices, strict=True)
    ]
    assert len(names) == len(forest.data.vertices) > 30 and len(set(names)) == 5
    assert 12 < np.median(heights) < 25 and len(bpy.context.scene.objects) == 2
    ops.apply_recipe()
    assert len(instances(forest)) == len(names)


@pytest.mark.parametrize("metres", [1, 0.01])
def test_on_a_small_surface_it_is_a_model_and_in_other_units_as_large(metres):
    bpy.context.scene.unit_settings.scale_length = metres
    for size, least, most in (2, 0.1, 0.3), (200, 12, 25):
        found = instances(on(field(size / metres), count=20))
        heights = [bpy.data.objects[name].dimensions.z * matrix.to_scale().z for name, matrix in found]
        assert least < np.median(heights) * metres < most


def test_selected_objects_are_placed_whole_as_they_stand_and_the_surface_does_not_stretch_them():
    surface, trunk, other = field(rotation=(0.2, 0, 0.5), location=(5, 6, 7)), prop(), scenes.ball()
    surface.scale, trunk.hide_render = (2, -0.5, 1), True
    scatter = on(surface, trunk, other, count=40, variation=0, lean=0, turn=0)
    found = instances(scatter)
    trunks, crowns, balls = ([m for n, m in found if n == name] for name in ("Prop", "Prop Crown", "Ball"))
    assert (
        len(trunks)
        == len(crowns)
        == (scenes.column(scatter.data.attributes["variant"].data, "value", 1, int) == 1).sum()
    )
    assert len(trunks) + len(balls) == 40
    assert np.allclose(trunks[0].to_3x3(), trunk.matrix_world.to_3x3(), atol=1e-5)
    assert np.allclose(trunks[0].inverted() @ crowns[0], trunk.children[0].matrix_local, atol=1e-4)
    assert all(abs((surface.matrix_world.inverted() @ matrix.translation).z) < 1e-3 for matrix in trunks)


def test_they_stay_seated_when_the_land_is_rebuilt_and_keep_below_its_tree_line_and_out_of_its_water():
    ops.add_terrain(size=4000, levels=6)
    land = bpy.context.object
    ops.add_water()
    forest = on(land, count=300)
    rocks = on(forest, preset="ROCKS", count=100)
    assert rocks != forest and rocks.parent == land
    land.facetry.steps[0].add_terrain.seed = 3
    scenes.run_live()
    assert is_seated(forest, land) and is_seated(rocks, land)
    height, water = (land.data.attributes[name].data for name in ("height", "water"))
    for vertex in forest.data.vertices:
        corners = land.data.polygons[land.closest_point_on_mesh(vertex.co)[3]].vertices
        assert (
            min(height[n].value for n in corners) < 0.5 and sorted(water[n].value for n in corners)[2] <= 0.25
        )


def test_a_second_call_changes_it_and_keeps_its_other_settings():
    rocks = on(field(), preset="ROCKS", count=10, seed=4)
    assert on(rocks, count=12) == rocks and len(rocks.data.vertices) == 12
    assert (rocks.facetry.steps[0].scatter.preset, rocks.facetry.steps[0].scatter.seed) == ("ROCKS", 4)


def test_a_vertex_group_says_where_and_live_follows_the_paint():
    surface = field()
    group = surface.vertex_groups.new(name="Here")
    group.add([v.index for v in surface.data.vertices if v.co.x > 1], 1, "REPLACE")
    rocks = on(surface, preset="ROCKS", count=50, mask="Here")
    assert scenes.positions(rocks.data)[:, 0].min() > 0
    group.remove([v.index for v in surface.data.vertices if v.co.y < 1])
    surface.data.update()
    scenes.run_live()
    assert scenes.positions(rocks.data)[:, :2].min() > 0


def test_a_moving_camera_keeps_all_that_it_passes():
    surface, camera = field(200), scenes.camera()
    for frame, x in (1, -60), (250, 60):
        camera.location, camera.rotation_euler = (x, 0, 30), (0, 0, 0)
        camera.keyframe_insert("location", frame=frame)
    x, y, _ = scenes.positions(on(surface, preset="ROCKS", count=200, only_in_view=True).data).T
    assert np.abs(y).max() < 15 and x.min() < -55 and x.max() > 55


def test_the_viewport_shows_stand_ins_for_a_heavy_scatter():
    forest = on(field(400), count=500)
    listed = bpy.context.evaluated_depsgraph_get().object_instances
    faces = [len(each.object.data.polygons) for each in listed if each.is_instance]
    assert len(faces) == 500 and max(faces) < 20 and "Spruce" in dict(instances(forest))


def test_an_appended_scatter_brings_no_loose_plants(tmp_path):
    on(field(), preset="ROCKS", count=5)
    scenes.reopen(tmp_path / "rocks.blend")
    bpy.ops.wm.read_homefile(use_empty=True)
    scenes.bring_in(tmp_path / "rocks.blend", "Rocks")
    scenes.run_live()
    assert sorted(bpy.context.scene.objects.keys()) == ["Grid", "Rocks"]
    assert len(instances(bpy.data.objects["Rocks"])) == 5


def test_a_table_has_each_instance_s_place_and_names_stay_text(tmp_path):
    item = scenes.ball('=A1, "B"')
    scatter = on(field(location=(3, 4, 5)), item, count=9, lean=0.5)
    scatter.parent.rotation_euler.z = 1
    ops.export_scatter(filepath=str(tmp_path / "places.csv"))
    with (tmp_path / "places.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    for row, (_, matrix) in zip(rows, instances(scatter), strict=True):
        place, turn = ([float(row[key]) for key in keys.split()] for keys in ("x y z", "qw qx qy qz"))
        written = Matrix.LocRotScale(Vector(place), Quaternion(turn), [float(row["scale"])] * 3)
        assert row["item"] == '\'=A1, "B"' and np.allclose(written, matrix, atol=1e-4)


def corners(placed):
    points = [matrix @ v.co for name, matrix in placed for v in bpy.data.objects[name].data.vertices]
    return np.array(points)


@pytest.mark.parametrize("way", ["button", "out.glb", "out.gltf"])
def test_gltf_holds_each_item_once_and_every_instance_where_it_was(way, tmp_path):
    surface, trunk = field(location=(3, 4, 5)), prop()
    expected = corners(instances(on(surface, trunk, count=6, lean=0.4, viewport="POINTS")))
    if way == "button":
        before = scenes.census()
        ops.export_scatter(filepath=str(path := tmp_path / "out.glb"))
        assert scenes.census() == before
        document = json.loads(path.read_bytes()[20:][: struct.unpack_from("<I", path.read_bytes(), 12)[0]])
        assert len(document["meshes"]) == len(document["nodes"]) == 2
    else:
        scenes.reopen(tmp_path / "in.blend")
        path = tmp_path / way
        assert cli.run(["rebuild", str(tmp_path / "in.blend"), str(path)]) == 0
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(path))
    copies = [obj for obj in bpy.data.objects if obj.type == "MESH" and obj.data.users > 1]
    found = corners((obj.name, obj.matrix_world) for obj in copies)
    distances = np.linalg.norm(expected[:, None] - found, axis=2)
    assert len(copies) == 12 and distances.min(axis=0).max() < 1e-3 > distances.min(axis=1).max()


def test_usd_holds_instances_and_a_plain_mesh_format_refuses_them(tmp_path, capsys):
    field(400)
    scenes.reopen(source := tmp_path / "in.blend")
    command = ["scatter", "--preset=ROCKS", "--count=300", "--viewport=STAND_INS", str(source)]
    assert cli.run([*command, str(tmp_path / "out.obj")]) == 1 and ".glb" in capsys.readouterr().err
    if not bpy.app.build_options.usd:
        return
    assert cli.run([*command, str(path := tmp_path / "out.usdc")]) == 0
    assert 200_000 < path.stat().st_size < 5_000_000  # Stand-ins would be far less, and copies 200 MB.
