"""Run by Blender: seeded random actions, after none of which anything may crash, leak or be lost.

blender --background --python tests/stress.py -- ACTIONS [SEED]
"""

import os
import random
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

import bpy

EXTENSION = "bl_ext.user_default.facetry"
EPISODE = 40
TOOLS = {
    "npatch": {"segments": 2},
    "make_lods": {},
    "inspect_mesh": {},
    "repair_mesh": {},
    "dual_mesh": {},
    "add_patch": {},
    "split_patches": {},
    "add_terrain": {"levels": 2},
    "terrain_from_mesh": {"levels": 1},
    "erode_terrain": {},
    "add_particles": {"count": 9, "frame_end": 2, "lifetime": 3},
    "grow_strands": {"count": 9},
    "convert_to_mesh": {},
    "draw_lines": {},
    "cull_hidden": {"action": "MASK", "only_selected": True},
    "bake_lighting": {"samples": 4},
    "preview_lighting": {},
    "average_normals": {},
    "render_shaded": {"supersampling": 1},
    "voxelize": {"resolution": 3},
    "project_texture": {},
    "bake_texture": {"size": 8},
    "bake_normal_map": {"size": 8},
    "displace": {"detail": "UNIFORM", "segments": 2},
    **{
        name: {}
        for name in (
            "rebuild",
            "edit_original",
            "finish_editing",
            "restore_original",
            "apply_recipe",
            "remove_step",
        )
    },
}
UNPUSHED = "use_a_tool", "reopen", "ed.undo", "ed.redo", "change_a_setting"
"""These make their own undo steps, or none. Live too rebuilds between two steps."""
BLOCKS = (
    "objects",
    "meshes",
    "curves",
    "hair_curves",
    "materials",
    "images",
    "node_groups",
    "scenes",
    "collections",
)


def census():
    return {(kind, block.name): block.users for kind in BLOCKS for block in getattr(bpy.data, kind)}


def switch(is_on):
    if EXTENSION in sys.modules:
        (bpy.ops.preferences.addon_enable if is_on else bpy.ops.preferences.addon_disable)(module=EXTENSION)
    else:
        import facetry

        (facetry.register if is_on else facetry.unregister)()


def to_object_mode():
    if bpy.context.object and bpy.context.object.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")


def begin():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.object.light_add(type="SUN")
    bpy.ops.object.camera_add(location=(0, 0, 12))
    bpy.context.scene.camera, bpy.context.scene.render.resolution_percentage = bpy.context.object, 1
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=1, location=(3, 0, 0))
    bpy.ops.mesh.primitive_cube_add()
    bpy.ops.ed.undo_push()


def use_a_tool(chance):
    """A refusal must change nothing. A success must leave no block unused, and remove no object."""
    name = chance.choice(list(TOOLS))
    operator, before = getattr(bpy.ops.facetry, name), census()
    if not operator.poll() or sum(len(data.polygons) for data in bpy.data.meshes) > 20_000:
        return "disabled"
    try:
        operator("EXEC_DEFAULT", True, **TOOLS[name])
    except RuntimeError as error:
        assert "Traceback" not in str(error), f"{name}: {error}"
        assert census() == before, f"{name} was refused, and changed {census().items() ^ before.items()}"
        return "refused"
    after = census()
    leaks = [key for key, users in after.items() if not users and key not in before]
    assert not leaks, f"{name} left {leaks} unused"
    if name not in ("restore_original", "remove_step", "finish_editing", "apply_recipe", "make_lods"):
        lost = [
            key
            for key in before
            if key[0] == "objects" and key not in after and not any(w in key[1] for w in ("Bake", "Sea"))
        ]
        assert not lost, f"{name} removed {lost}"
    return name


def select(chance):
    to_object_mode()
    objects = [
        obj
        for obj in bpy.context.view_layer.objects
        if obj and obj.type not in ("LIGHT", "CAMERA") and obj.visible_get()
    ]
    chosen = chance.sample(objects, min(len(objects), chance.choice((1, 1, 1, 2))))
    for obj in bpy.context.selected_objects:
        obj.select_set(False)
    for obj in chosen:
        obj.select_set(True)
    bpy.context.view_layer.objects.active = chosen[0] if chosen else None


def change_a_setting(chance):
    obj = bpy.context.object
    for step in obj.facetry.steps if obj and obj.is_property_set("facetry") else ():
        holder = getattr(step, step.tool)
        if hasattr(holder, "seed"):
            holder.seed = chance.randrange(9)


def blender(operator, **options):
    def act(chance):
        if operator.poll():
            operator(**options)

    act.__name__ = operator.idname_py()
    return act


def rename(chance):
    if obj := bpy.context.object:
        chance.choice([obj, obj.data or obj]).name = chance.choice(["A", "<é>", "x" * 60])


def move(chance):
    if obj := bpy.context.object:
        obj.location.x, obj.scale.y = chance.uniform(-2, 2), chance.choice((1, -1, 0.5))


def reopen(chance):
    bpy.ops.wm.save_as_mainfile(
        filepath=str(path := Path(tempfile.gettempdir(), f"facetry-stress-{os.getpid()}.blend"))
    )
    shapes = {
        obj.name: len(obj.data.polygons)
        for obj in bpy.context.scene.objects
        if obj.type == "MESH" and obj.mode == "OBJECT" and not obj.data.is_editmode
    }
    is_absent = chance.random() < 0.5
    if is_absent:
        switch(False)
    bpy.ops.wm.open_mainfile(filepath=str(path))
    if is_absent:
        switch(True)
    for file in path.parent.glob(f"{path.name}*"):
        file.unlink()
    assert all(len(bpy.data.objects[name].data.polygons) == faces for name, faces in shapes.items())
    bpy.ops.ed.undo_push()


def run(count, seed):
    actions = [
        *[use_a_tool] * 14,
        *[select] * 4,
        *(change_a_setting, rename, move, reopen),
        *map(
            blender,
            (
                bpy.ops.ed.undo,
                bpy.ops.ed.undo,
                bpy.ops.ed.redo,
                bpy.ops.object.delete,
                bpy.ops.object.editmode_toggle,
            ),
        ),
        *(blender(bpy.ops.object.duplicate, linked=linked) for linked in (False, True)),
    ]
    done, faults = Counter(), 0
    for episode in range(seed, seed + count // EPISODE):
        chance, history = random.Random(episode), []
        print(f"episode {episode}", file=sys.stderr, flush=True)
        begin()
        try:
            for action in chance.choices(actions, k=EPISODE):
                history.append(action.__name__)
                history[-1] = action(chance) or history[-1]
                if action.__name__ not in UNPUSHED:
                    bpy.ops.ed.undo_push()  # As a click would. A script's call makes no undo step.
                bpy.context.view_layer.update()
                assert not [key for key in census() if "facetry scratch" in key[1]], "scratch data was left"
        except Exception:
            faults += 1
            print(
                f"FAULT in episode {episode}, after {history}\n{traceback.format_exc()}",
                file=sys.stderr,
                flush=True,
            )
        done.update(history)
    print(
        f"{done.total():,} actions, {done['refused']} refusals, {faults} faults", file=sys.stderr, flush=True
    )
    return faults


if __name__ == "__main__":
    if EXTENSION not in sys.modules:
        switch(True)
    count, seed = (*map(int, sys.argv[sys.argv.index("--") + 1 :]), 0)[:2]
    os._exit(bool(run(count, seed)))
