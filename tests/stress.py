"""Seeded random actions, after none of which anything may crash, leak or be lost.

python tests/stress.py -- ACTIONS [SEED]              under the bpy module
blender --python tests/stress.py -- ACTIONS [SEED]    in a window, with Live's own timer and renders under way
"""

import os
import random
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import bpy  # isort: skip
import bmesh
import numpy as np

EXTENSION = "bl_ext.user_default.facetry"
EPISODE = 40
FOLDER = Path(tempfile.mkdtemp(prefix="facetry-stress"))
TOOLS = {
    "npatch": {"segments": 2},
    "simplify": {"ratio": 0.5},
    "bake_maps": {"size": 16},
    "make_lods": {},
    "show_level": {"level": 1},
    "inspect_mesh": {},
    "repair_mesh": {},
    "close_mesh": {},
    "make_solid": {},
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
    "move_step": {"index": 1, "to": 0},
    **{
        name: {}
        for name in (
            "rebuild",
            "edit_original",
            "finish_editing",
            "restore_original",
            "apply_recipe",
            "remove_step",
            "show_before",
        )
    },
}
UNPUSHED = "use_a_tool", "reopen", "ed.undo", "ed.redo", "undo_without_the_add_on", "a cancelled drag"
"""These make their own undo steps, or none."""
UNDOING = "ed.undo", "ed.redo", "undo_without_the_add_on"
FACETRYS = "use_a_tool", "change_a_setting", "render"
"""Nothing of the user's may go in these, nor in what Live does after any action."""
DESTRUCTIVE = "apply_recipe", "dual_mesh", "repair_mesh", "close_mesh", "split_patches"
"""Except in these tools, whose job it is to move vertices or to drop an original."""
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


PACKAGE = EXTENSION if EXTENSION in sys.modules else "facetry"


def switch(is_on):
    if PACKAGE == EXTENSION:
        (bpy.ops.preferences.addon_enable if is_on else bpy.ops.preferences.addon_disable)(module=EXTENSION)
    else:
        getattr(import_module(PACKAGE), "register" if is_on else "unregister")()


class Work:
    """Each piece of the user's work leaves a number in the data, by which it is found again."""

    def __init__(self):
        self.issued, self.owed = 1, set()

    def next_number(self, kind):
        self.issued += 1
        self.owed.add((kind, self.issued))
        return self.issued

    def found(self):
        """How many data-blocks hold each piece, of those that would be saved."""
        pieces = Counter()
        for data in (data for data in bpy.data.meshes if data.users):
            heights = column(data.vertices, "co", 3)[:, 2]
            pieces.update(("sculpt", n) for n in set((heights - np.float32(1.0001221)) * 64))
            if data.is_editmode:
                mesh = bmesh.from_edit_mesh(data)
                loops = [loop for face in mesh.faces for loop in face.loops]
                for elements, layers in (mesh.verts, mesh.verts.layers), (loops, mesh.loops.layers):
                    layer = layers.float_color.get("Paint")
                    pieces.update({("vertex paint", element[layer][0]) for element in elements if layer})
            elif "Paint" in data.color_attributes:
                pieces.update(
                    ("vertex paint", n) for n in set(column(data.attributes["Paint"].data, "color", 4)[:, 0])
                )
        for image in (
            image for image in bpy.data.images if image.users and image.type == "IMAGE" and image.size[0]
        ):
            red, green, blue = (round(255 * value) for value in image.pixels[:3])
            pieces["image paint", red] += (green, blue) == (3, 251)
        for material in (material for material in bpy.data.materials if material.users):
            pieces["material", material.pass_index] += 1
        return Counter({piece: count for piece, count in pieces.items() if count and piece in self.owed})


def column(collection, field, width):
    values = np.empty((len(collection), width), np.float32)
    collection.foreach_get(field, values.ravel())
    return values


def links():
    interface = bpy.types.Screen, bpy.types.WorkSpace, bpy.types.WindowManager
    pairs = ((block, user) for block, users in bpy.data.user_map().items() for user in (block, *users))
    return {
        (a.session_uid, b.session_uid, repr(a.bl_rna.name))
        for a, b in pairs
        if not isinstance(a, interface) and not isinstance(b, interface)
    }


def let_live_work():
    """Until it rests. It must change no link between data-blocks."""
    handlers, state = (import_module(f"{PACKAGE}.addon.live.{name}") for name in ("handlers", "state"))
    bpy.context.view_layer.update()
    before = links()
    for _ in range(300):
        if not (state.dirty or state.pending):
            break
        if bpy.app.background:
            handlers.tick()
        yield
    restless = [obj.name for obj in bpy.data.objects if obj.session_uid in {*state.dirty, *state.pending}]
    assert not restless, f"Live keeps waking itself, for {restless}"
    assert links() == before, f"Live changed the links {links() ^ before}"


def to_object_mode():
    if bpy.context.object and bpy.context.object.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")


def begin():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)
    yield  # Until the next timer, there is no window.
    bpy.ops.object.light_add(type="SUN")
    bpy.ops.object.camera_add(location=(0, 0, 12))
    bpy.context.scene.camera, bpy.context.scene.render.resolution_percentage = bpy.context.object, 1
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=1, location=(3, 0, 0))
    bpy.ops.mesh.primitive_cube_add()
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 1, False
    scene.frame_end, scene.render.filepath = 4, str(FOLDER / "frame")
    bpy.context.preferences.view.render_display_type = "NONE"
    bpy.context.preferences.system.viewport_aa = "OFF"  # It is slow without a GPU.
    bpy.context.preferences.filepaths.save_version = 0
    bpy.ops.wm.save_as_mainfile(filepath=str(FOLDER / "library.blend"), copy=True)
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
            if key[0] == "objects"
            and key not in after
            and not any(w in key[1] for w in ("Bake", "Sea", "(before)", "(original)"))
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
    """Any choice, switch or seed, since those decide which data-blocks a result needs."""
    obj = bpy.context.object
    if not (obj and obj.is_property_set("facetry") and obj.facetry.steps and not obj.library):
        return
    step = chance.choice(obj.facetry.steps)
    holder = getattr(step, step.tool)
    if chance.random() < 0.2 and step != obj.facetry.steps[0]:
        step.mute = not step.mute
        return
    fields = [
        p for p in holder.bl_rna.properties if p.type in ("ENUM", "BOOLEAN") or p.identifier in SMALL_NUMBERS
    ]
    field = chance.choice(
        [p for p in fields if p.identifier not in SLOW and (p.identifier, step.tool) not in SLOW] or [None]
    )
    if field:
        values = {
            "ENUM": lambda: field.enum_items.keys(),
            "BOOLEAN": lambda: [True, False],
            "INT": lambda: [2, 3],
        }
        usual = getattr(holder, field.identifier)
        setattr(holder, field.identifier, chance.choice(values[field.type]()))
        if field.type == "INT" and chance.random() < 0.3:
            setattr(holder, field.identifier, usual)
            return "a cancelled drag"
    return None


SMALL_NUMBERS = "seed", "resolution", "segments", "count"
SLOW = "detail", "refine", ("preset", "add_particles"), ("preset", "grow_strands")


def own_mesh():
    to_object_mode()
    obj = bpy.context.object
    return obj if obj and obj.type == "MESH" and obj.data.is_editable and obj.data.polygons else None


def sculpt(chance):
    if (obj := own_mesh()) and not obj.data.shape_keys:
        chance.choice(obj.data.vertices).co.z = np.float32(1.0001221) + np.float32(
            work.next_number("sculpt") / 64
        )
        obj.data.update()


def paint_vertices(chance):
    if obj := own_mesh():
        layer = obj.data.color_attributes.get("Paint") or obj.data.color_attributes.new(
            "Paint", "FLOAT_COLOR", "POINT"
        )
        chance.choice(layer.data).color = work.next_number("vertex paint"), 0, 0, 1
        obj.data.update()


def paint_an_image(chance):
    images = [image for image in bpy.data.images if image.users and image.packed_file and image.is_editable]
    if image := images and chance.choice(images):
        image.pixels[:4] = work.next_number("image paint") / 255, 3 / 255, 251 / 255, 1
        image.update_tag()
        if chance.random() < 0.5:
            image.pack()


def change_a_material(chance):
    if (obj := own_mesh()) and obj.active_material and obj.active_material.is_editable:
        obj.active_material.pass_index = work.next_number("material")
        tree = obj.active_material.node_tree
        if chance.random() < 0.5 and (shader := tree and tree.nodes.get("Principled BSDF")):
            tree.links.new(tree.nodes.new("ShaderNodeTexNoise").outputs[1], shader.inputs["Base Color"])


def add_a_shape_key(chance):
    if (obj := own_mesh()) and obj.is_editable and not obj.data.shape_keys:
        obj.shape_key_add()
        chance.choice(obj.shape_key_add().data).co.x += 0.25


def bind(chance):
    """To another mesh, by a Hook or a Surface Deform."""
    others = [obj for obj in bpy.context.scene.objects if obj.type == "MESH" and obj != bpy.context.object]
    if (obj := own_mesh()) and obj.is_editable and others and not (other := chance.choice(others)).modifiers:
        if chance.random() < 0.5:
            (hook := obj.modifiers.new("Hook", "HOOK")).object = other
            hook.vertex_indices_set([0, 1])
        elif len(obj.data.vertices) + len(other.data.vertices) < 2000:
            (deform := obj.modifiers.new("Follow", "SURFACE_DEFORM")).target = other
            bpy.ops.object.surfacedeform_bind(modifier=deform.name)


def add_multires(chance):
    if (obj := own_mesh()) and not obj.modifiers and obj.data.users == 1 and len(obj.data.polygons) < 500:
        obj.modifiers.new("Multires", "MULTIRES")
        bpy.ops.object.multires_subdivide(modifier="Multires")


def join(chance):
    if own_mesh() in bpy.context.selected_objects and all(
        obj.is_editable for obj in bpy.context.selected_objects
    ):
        bpy.ops.object.join()


def separate(chance):
    if (obj := own_mesh()) and obj.visible_get() and obj.is_editable:
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.select_all(action="DESELECT")
        bpy.ops.mesh.select_random(ratio=0.8, seed=chance.randrange(99))
        with suppress(RuntimeError):  # Nothing was selected.
            bpy.ops.mesh.separate()
        to_object_mode()


def apply_the_transform(chance):
    if own_mesh():
        work.owed -= {piece for piece in work.owed if piece[0] == "sculpt"}
        with suppress(RuntimeError):  # Blender refuses shared data.
            bpy.ops.object.transform_apply()


def bring_in(chance):
    """Append or link an object of this file as it is now. No original may arrive in the scene."""
    to_object_mode()
    names, before = (
        [obj.name for obj in bpy.context.scene.objects if not obj.library],
        set(bpy.context.scene.objects),
    )
    path = FOLDER / f"library{len(list(FOLDER.glob('*.blend')))}.blend"
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    if names:
        chance.choice([bpy.ops.wm.append, bpy.ops.wm.link])(
            directory=f"{path}/Object/", filename=chance.choice(names)
        )
    originals = {obj.facetry.original for obj in bpy.data.objects if obj.is_property_set("facetry")} - {None}
    strays = [
        o for o in set(bpy.context.scene.objects) - before if o.data in originals and not o.facetry.edits
    ]
    assert not strays, f"{strays} arrived"


def undo_without_the_add_on(chance):
    switch(False)
    try:
        for _ in range(chance.randint(1, 3)):
            blender(bpy.ops.ed.undo)(chance)
    finally:
        switch(True)


def render(chance):
    """Go on moving things and changing settings while an animation renders. Only a window allows that."""
    to_object_mode()
    if bpy.app.background or not bpy.context.scene.camera:
        return
    bpy.ops.render.render("INVOKE_DEFAULT", animation=True)
    while bpy.app.is_job_running("RENDER"):
        for obj in (obj for obj in bpy.context.scene.objects if obj.type == "MESH" and obj.is_editable):
            obj.rotation_euler.z += 0.1
        if chance.random() < 0.1:
            change_a_setting(chance)
        assert not bpy.ops.facetry.add_patch.poll()
        time.sleep(0.01)
        yield


def blender(operator, **options):
    def act(chance):
        if operator.poll():
            operator(**options)

    act.__name__ = operator.idname_py()
    return act


def rename(chance):
    if (obj := bpy.context.object) and not obj.library:
        chance.choice([obj, obj.data if obj.data and not obj.data.library else obj]).name = chance.choice(
            ["A", "<é>", "x" * 60]
        )


def move(chance):
    if (obj := bpy.context.object) and not obj.library:
        obj.location.x, obj.scale.y = chance.uniform(-2, 2), chance.choice((1, -1, 0.5))


def reopen(chance):
    bpy.ops.wm.save_as_mainfile(filepath=str(path := FOLDER / "reopened.blend"))
    shapes = {
        obj.name_full: len(obj.data.polygons)
        for obj in bpy.context.scene.objects
        if obj.type == "MESH" and obj.mode == "OBJECT" and not obj.data.is_editmode
    }
    is_absent = chance.random() < 0.5
    if is_absent:
        switch(False)
    bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False)
    yield
    if is_absent:
        switch(True)
    assert shapes.items() <= {
        (obj.name_full, len(obj.data.polygons)) for obj in bpy.data.objects if obj.type == "MESH"
    }
    bpy.ops.ed.undo_push()


ACTIONS = [
    *[use_a_tool] * 18,
    *[select] * 5,
    *[change_a_setting] * 4,
    *(rename, move, move, reopen, sculpt, sculpt, paint_vertices, paint_an_image, change_a_material),
    *(add_a_shape_key, bind),
    *(add_multires, join, separate, apply_the_transform, bring_in, undo_without_the_add_on, render),
    *map(
        blender,
        [*[bpy.ops.ed.undo] * 3, bpy.ops.ed.redo, bpy.ops.object.delete, bpy.ops.object.editmode_toggle],
    ),
    *(blender(bpy.ops.object.duplicate, linked=linked) for linked in (False, True)),
]
work = Work()


def act(action, chance, history):
    before = work.found()
    history.append(action.__name__)
    outcome = action(chance)
    if isinstance(outcome, str):
        history[-1] = outcome
    elif outcome:
        yield from outcome
    if action.__name__ not in UNPUSHED and history[-1] not in UNPUSHED:
        bpy.ops.ed.undo_push()  # As a click would. A script's call makes no undo step.
    if action.__name__ not in FACETRYS or history[-1] in DESTRUCTIVE:
        for image in bpy.data.images if action.__name__ in UNDOING else ():
            if not image.is_dirty:  # Blender goes on showing packed paint that was undone.
                image.buffers_free()
        now = work.found()
        work.owed = {piece for piece in now if now[piece] >= before[piece]}
    yield from let_live_work()
    assert not (lost := work.owed - work.found().keys()), f"the user's {lost} was lost"
    for data in (data for data in bpy.data.meshes if data.shape_keys and not data.is_editmode):
        assert {len(key.data) for key in data.shape_keys.key_blocks} == {len(data.vertices)}, (
            "keys are scrambled"
        )
    assert not [key for key in census() if "facetry scratch" in key[1]], "scratch data was left"


def run(count, seed):
    done, faults, uncaught = Counter(), 0, []
    sys.excepthook = lambda kind, error, trace: uncaught.append(error)  # From timers and handlers.
    for episode in range(seed, seed + count // EPISODE):
        chance, history = random.Random(episode), []
        print(f"episode {episode}", file=sys.stderr, flush=True)
        work.__init__()
        try:
            yield from begin()
            for action in chance.choices(ACTIONS, k=EPISODE):
                yield from act(action, chance, history)
                if uncaught:
                    raise uncaught.pop()
                yield
        except Exception:
            faults += 1
            print(
                f"FAULT in episode {episode}, after {history}\n{traceback.format_exc()}",
                file=sys.stderr,
                flush=True,
            )
        done.update(history)
        for file in FOLDER.iterdir():
            file.unlink()
    print(
        f"{done.total():,} actions, {done['refused']} refusals, {faults} faults", file=sys.stderr, flush=True
    )
    shutil.rmtree(FOLDER)
    os._exit(bool(faults))


def step_in_the_window():
    next(steps)
    return 0.0


if __name__ == "__main__":
    if PACKAGE != EXTENSION:
        switch(True)
    steps = run(*(*map(int, sys.argv[sys.argv.index("--") + 1 :]), 0)[:2])
    if bpy.app.background:
        list(steps)
    bpy.app.timers.register(step_in_the_window, first_interval=1, persistent=True)
