"""A mouse and a keyboard for Blender's window. Each `yield` lets Blender handle them and redraw."""

import os
import re
import subprocess
import sys
import time
import traceback
from pathlib import Path

import bpy


def window():
    """The file browser's while it is open, and otherwise the main one."""
    return bpy.context.window_manager.windows[-1]


def viewport():
    return next(area for area in window().screen.areas if area.type in ("VIEW_3D", "FILE_BROWSER"))


def is_browsing():
    return viewport().type == "FILE_BROWSER"


def region(kind):
    return next(region for region in viewport().regions if region.type == kind)


def in_region(kind="WINDOW"):
    return bpy.context.temp_override(window=window(), area=viewport(), region=region(kind))


def active():
    return window().view_layer.objects.active


_unfolded = []
_pointer = {"x": 0, "y": 0}
_DIGITS = "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE"


def move(x, y):
    for offset in 1, 0:  # One move leaves the old button, and the next enters the new one.
        _pointer.update(x=int(x) + offset, y=int(y))
        window().event_simulate("MOUSEMOVE", "NOTHING", **_pointer)
    yield from (None, None)


def over_viewport():
    yield from move(region("WINDOW").x + 300, region("WINDOW").y + 600)


def press(key, **details):
    window().event_simulate(key, "PRESS", **_pointer, **details)
    yield
    window().event_simulate(key, "RELEASE", **_pointer)
    yield


def drag(x, y, distance):
    yield from move(x, y)
    window().event_simulate("LEFTMOUSE", "PRESS", **_pointer)
    for step in range(10, distance, 10):
        yield from move(x + step, y)
    window().event_simulate("LEFTMOUSE", "RELEASE", **_pointer)
    yield


def take_a_brush(mode):
    """Some builds of Blender come with none."""
    brush = bpy.data.brushes.new("Test", mode=mode)
    brush.color = 1, 0, 0
    if bpy.app.version >= (4, 3):
        brush.asset_mark()
        paint = bpy.context.scene.tool_settings.image_paint

        def is_taken():  # The list of assets is read in the background.
            with in_region():
                bpy.ops.brush.asset_activate(
                    asset_library_type="LOCAL", relative_asset_identifier="Brush/Test"
                )
            return paint.brush

        yield from until(is_taken, "the brush", 10)


def from_the_right(icons):
    """How far across the sidebar the middle of an icon is, in a step's heading."""
    return 1 - (50 + 20 * icons) / region("UI").width


def until(condition, what, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        yield


def _panels():
    return "TOOL_PROPS" if is_browsing() else "UI"


def _under_pointer():
    """The operator call or the data path of the button under the pointer."""
    with in_region(_panels()):
        for copy in bpy.ops.ui.copy_python_command_button, bpy.ops.ui.copy_data_path_button:
            if copy.poll():
                copy()
                return bpy.context.window_manager.clipboard
        return bpy.context.property[1] if bpy.context.property else ""  # An operator's setting has no path.


def _point_at(depth, across=0.62):
    panels = region(_panels())
    yield from move(panels.x + across * panels.width, panels.y + panels.height - depth)


def hover(wanted, across=0.62):
    """Run the pointer down the panels until it is on the button whose call or path holds `wanted`."""
    yield
    for depth in range(15, region(_panels()).height, 18):
        yield from _point_at(depth, across)
        if wanted in _under_pointer():
            return
    raise AssertionError(f"there is no button for {wanted}")


def click(operator, **where):
    yield from hover(f"bpy.ops.facetry.{operator}(", **where)
    yield from press("LEFTMOUSE")


def enter(path, number):
    yield from hover(path)
    yield from press("RET")
    for digit in str(number):
        yield from press(f"NUMPAD_{digit}", unicode=digit)
    yield from press("RET")


def tick(path):
    yield from hover(path)
    yield from press("LEFTMOUSE")


def choose(operator, setting, value, row=None):
    """Pick from a drop-down. One that runs its operator cannot be found by pointing, so give its row."""
    items = getattr(bpy.ops.facetry, operator).get_rna_type().properties[setting].enum_items
    yield from hover(setting) if row is None else _point_at(18 + 21 * row)
    yield from press("LEFTMOUSE")
    yield
    yield from press(_DIGITS[items.keys().index(value)])
    time.sleep(0.05)  # The item flashes before it acts, and a move of the pointer would cancel it.
    yield from (None, None, None)


def browse(operator, **where):
    yield from click(operator, **where)
    yield from until(is_browsing, "the file browser")
    yield from (None, None, None)


def accept(path):
    """Name the file, and press the browser's button."""
    params, bar = viewport().spaces.active.params, region("EXECUTE")
    params.directory, params.filename = bytes(path.parent), path.name
    yield from move(bar.x + bar.width - 60, bar.y + bar.height / 2)
    window().event_simulate("LEFTMOUSE", "PRESS", **_pointer)
    window().event_simulate("LEFTMOUSE", "RELEASE", **_pointer)
    yield from until(lambda: not is_browsing(), "the file browser to close")


def undo(redo=False):
    yield from over_viewport()
    yield from press("Z", ctrl=True, shift=redo)


def open_sidebar():
    bpy.context.preferences.system.viewport_aa = "OFF"  # It is slow without a GPU.
    yield
    yield from over_viewport()
    yield from press("ESC")  # The splash screen.
    viewport().spaces.active.show_region_ui = True
    yield from (None, None, None)
    region("UI").active_panel_category = "Facetry"
    viewport().tag_redraw()
    yield


def unfold(name=None):
    """Show a folded panel open at the top, in place of the last. A header cannot be found by pointing."""
    while _unfolded:
        bpy.utils.unregister_class(_unfolded.pop())
    if name:
        panel = getattr(bpy.types, f"FACETRY_PT_{name}")
        members = {key: vars(panel)[key] for key in vars(panel).keys() & {"bl_context", "draw", "poll"}}
        members.update(bl_label=panel.bl_label, bl_options={"HIDE_HEADER"})
        _unfolded.append(type(f"FACETRY_PT_open_{name}", panel.__bases__, members))
        bpy.utils.register_class(_unfolded[0])
    viewport().tag_redraw()
    yield from (None, None, None)


def screenshot(name):
    """Blender's own screenshots are black on a virtual screen."""
    if folder := os.environ.get("FACETRY_SCREENSHOTS"):
        yield from (None, None, None)
        Path(folder).mkdir(parents=True, exist_ok=True)
        subprocess.run(["scrot", "-o", f"{folder}/{name}.png"], check=True)


def run(*scenarios):
    """Step the scenarios from a timer, then end Blender with a code that says whether all passed."""
    errors, only = [], os.environ.get("FACETRY_SCENARIO", "")
    scenarios = [scenario for scenario in scenarios if re.search(only, scenario.__name__)]
    sys.excepthook = lambda *error: errors.append("".join(traceback.format_exception(*error)))

    def everything():
        yield from open_sidebar()
        for scenario in scenarios:
            yield from scenario()
            assert not errors, errors[0]
            print(f"passed: {scenario.__name__}", flush=True)

    steps = everything()

    def step():
        try:
            next(steps)
            return 0.005
        except StopIteration:
            print(f"{len(scenarios)} passed, 0 failed", flush=True)
            os._exit(0)
        except Exception:
            print(traceback.format_exc(), flush=True)
            list(screenshot("failure"))
            os._exit(1)

    bpy.app.timers.register(step, first_interval=1, persistent=True)
