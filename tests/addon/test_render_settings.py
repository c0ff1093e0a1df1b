"""The scene is read as it renders. The judge is the dependency graph that Blender gives a render engine."""

import bpy
import numpy as np
import pytest

from facetry.addon.blender import evaluated
from facetry.addon.blender.console import silenced
from facetry.addon.blender.rna import values_of
from facetry.addon.live import handlers, state
from support import scenes


def cube(**placement):
    bpy.ops.mesh.primitive_cube_add(**placement)
    return bpy.context.object


def modified(obj, kind, **settings):
    modifier = obj.modifiers.new(kind, kind)
    for name, value in settings.items():
        setattr(modifier, name, value)
    return modifier


def window_for_renders():
    """A wall, the cutter that opens it in renders only, and a ball behind it."""
    wall, cutter = cube(location=(0, 0, 2), scale=(4, 4, 0.1)), cube(location=(0, 0, 2))
    cutter.hide_render = True
    modified(wall, "BOOLEAN", object=cutter, show_viewport=False)
    scenes.camera((0, 0, 30))
    return wall, cutter, scenes.ball(radius=0.5)


def viewport_only():
    modified(cube(), "ARRAY", show_render=False)


def subdivided():
    modified(cube(), "SUBSURF", levels=1, render_levels=3)


def hidden_and_simplified():
    subdivided()
    bpy.context.object.hide_viewport, render = True, bpy.context.scene.render
    render.use_simplify, render.simplify_subdivision, render.simplify_subdivision_render = True, 0, 2


def rounder_cutter():
    modified(window_for_renders()[1], "SUBSURF", levels=0)


def screwed():
    modified(cube(location=(3, 0, 0)), "SCREW", steps=4, render_steps=7)


def keyframed():
    modified(cube(), "ARRAY", show_viewport=False).keyframe_insert("show_viewport")


def in_edit_mode():
    subdivided()
    bpy.ops.object.mode_set(mode="EDIT")


def asks_is_viewport():
    cube()
    bpy.ops.node.new_geometry_nodes_modifier()
    tree = bpy.context.object.modifiers[0].node_group
    ask, divide = tree.nodes.new("GeometryNodeIsViewport"), tree.nodes.new("GeometryNodeSubdivideMesh")
    tree.links.new(ask.outputs[0], divide.inputs["Level"])
    tree.links.new(tree.nodes["Group Input"].outputs[0], divide.inputs["Mesh"])
    tree.links.new(divide.outputs[0], tree.nodes["Group Output"].inputs[0])


def curve_and_metaball():
    bpy.ops.curve.primitive_bezier_circle_add()
    bpy.context.object.data.bevel_depth, bpy.context.object.data.render_resolution_u = 0.1, 3
    bpy.ops.object.metaball_add()


def instanced():
    kit, spares = bpy.data.collections.new("Kit"), bpy.data.collections.new("Spares")
    kit.children.link(spares)
    for home, obj in (kit, cube()), (kit, cube(size=3)), (spares, cube(size=4)):
        bpy.context.scene.collection.objects.unlink(obj)
        home.objects.link(obj)
    modified(kit.objects[0], "SUBSURF")
    kit.objects[1].hide_viewport = spares.hide_render = True
    bpy.ops.object.collection_instance_add(collection="Kit", location=(5, 0, 0))


def scattered():
    pebble, ground = cube(size=0.1), cube()
    settings = modified(ground, "PARTICLE_SYSTEM").particle_system.settings
    settings.type, settings.count, settings.display_percentage = "HAIR", 20, 10
    settings.render_type, settings.instance_object, settings.display_method = "OBJECT", pebble, "NONE"


def as_rendered():
    """The number of vertices, and their sums of distances from the planes of the axes."""
    found = []

    class Witness(bpy.types.RenderEngine):
        bl_idname = bl_label = "WITNESS"

        def render(self, depsgraph):
            for each in depsgraph.object_instances:
                if each.object.type == "MESH" and each.show_self:
                    matrix = np.array(each.matrix_world)
                    found.append(scenes.positions(each.object.to_mesh()) @ matrix[:3, :3].T + matrix[:3, 3])

    bpy.utils.register_class(Witness)
    bpy.context.scene.render.engine, bpy.context.scene.render.resolution_percentage = "WITNESS", 1
    with silenced():
        bpy.ops.render.render()
    bpy.utils.unregister_class(Witness)
    return summary(np.concatenate(found))


def summary(points):
    return len(points), *np.abs(points).sum(axis=0)


def viewport():
    depsgraph = bpy.context.evaluated_depsgraph_get()
    meshes = (each.object for each in depsgraph.object_instances if each.object.type == "MESH")
    settings = [values_of(modifier) for obj in bpy.data.objects for modifier in obj.modifiers]
    return [len(obj.data.vertices) for obj in meshes], repr(settings), scenes.links()


@pytest.mark.parametrize(
    "build",
    [
        *(window_for_renders, viewport_only, subdivided, hidden_and_simplified, rounder_cutter, screwed),
        *(keyframed, in_edit_mode, asks_is_viewport, curve_and_metaball, instanced, scattered),
    ],
)
def test_what_is_read_is_what_renders_and_the_viewport_stays_as_it_was(build):
    scenes.camera()
    build()
    before = viewport()
    points = evaluated.read_shown(evaluated.rendered()).scenery(np.inf).points
    assert viewport() == before
    assert summary(points) == pytest.approx(as_rendered(), rel=1e-4)


def test_a_linked_object_is_read_as_it_renders(tmp_path):
    subdivided()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scenes.bring_in(tmp_path / "library.blend", "Cube", how="link")
    assert evaluated.read_shown(evaluated.rendered()).models[0].mesh.count("FACE") == 6 * 4**3


def test_a_simulation_that_is_not_baked_keeps_its_frames():
    def height_at(frame):
        bpy.context.scene.frame_set(frame)
        return scenes.positions(scenes.evaluated(cloth))[0, 2]

    modified(floor := cube(location=(0, 0, -9)), "SUBSURF")
    modified(floor, "COLLISION")
    modified(cube(location=(9, 0, 0)), "SUBSURF")
    bpy.ops.mesh.primitive_plane_add()
    modified(cloth := bpy.context.object, "CLOTH")
    modified(cloth, "SUBSURF")
    heights = list(map(height_at, range(1, 11)))
    height_at(5)
    models = evaluated.read_shown(evaluated.rendered()).models
    assert sorted(model.mesh.count("FACE") for model in models) == [4, 24, 96]
    assert height_at(9) == heights[8] < heights[4]


def test_a_refusal_gives_the_viewport_its_settings_back(tmp_path):
    subdivided()
    bpy.context.object.data.vertices[0].co.x = np.nan
    with pytest.raises(RuntimeError, match="NaN"):
        bpy.ops.facetry.export_drawing(filepath=str(tmp_path / "a.svg"), view="TOP")
    assert bpy.context.object.modifiers[0].levels == 1


def test_nothing_is_evaluated_again_for_objects_that_render_as_they_look():
    subdivided()
    modified(plain := cube(), "BEVEL")
    bpy.context.view_layer.update()
    updates = []
    bpy.app.handlers.depsgraph_update_post.append(lambda *_: updates.append(1))
    evaluated.read_shown([plain])
    bpy.context.view_layer.update()
    bpy.app.handlers.depsgraph_update_post.pop()
    assert not updates


def test_culling_keeps_what_a_render_only_boolean_reveals():
    ball = window_for_renders()[2]
    bpy.ops.facetry.cull_hidden(elements="OBJECTS", action="DELETE")
    bpy.ops.facetry.cull_hidden(action="DELETE")
    assert 30 <= len(ball.data.polygons) <= 45


def test_live_follows_a_render_only_cutter_and_then_rests():
    cutter = window_for_renders()[1]
    bpy.ops.facetry.draw_lines()
    lines = bpy.context.object
    scenes.run_live()
    assert len(lines.data.splines) > 2
    cutter.location.z = 9
    bpy.context.view_layer.update()
    links = scenes.links()
    assert handlers.tick() is None
    bpy.context.view_layer.update()
    assert len(lines.data.splines) == 1 and scenes.links() == links and not state.dirty
