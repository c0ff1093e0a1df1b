"""A mouse and a keyboard for Blender's window. Each `yield` lets Blender handle them and redraw."""

import os
import subprocess
import sys
import time
import traceback

import bpy


def window():
    return bpy.context.window_manager.windows[0]


def viewport():
    return next(area for area in window().screen.areas if area.type == "VIEW_3D")


def region(kind):
    return next(region for region in viewport().regions if region.type == kind)


def in_region(kind="WINDOW"):
    return bpy.context.temp_override(window=window(), area=viewport(), region=region(kind))


def active():
    return window().view_layer.objects.active


_unfolded = []
_pointer = {"x": 0, "y": 0}


def move(x, y):
    _pointer.update(x=int(x), y=int(y))
    window().event_simulate("MOUSEMOVE", "NOTHING", **_pointer)
    yield from (None, None, None)  # One turn leaves the old button, and the next enters the new one.


def over_viewport():
    yield from move(region("WINDOW").x + 300, region("WINDOW").y + 600)


def press(key, **details):
    window().event_simulate(key, "PRESS", **_pointer, **details)
    yield
    window().event_simulate(key, "RELEASE", **_pointer)
    yield


def until(condition, what, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        yield


def _under_pointer():
    """The operator call or the data path of the button under the pointer."""
    with in_region("UI"):
        for copy in bpy.ops.ui.copy_python_command_button, bpy.ops.ui.copy_data_path_button:
            if copy.poll():
                copy()
                return bpy.context.window_manager.clipboard
    return ""


def hover(wanted):
    """Run the pointer down the sidebar until it is on the button whose call or path holds `wanted`."""
    sidebar = region("UI")
    yield
    for y in range(sidebar.y + sidebar.height - 30, sidebar.y, -15):
        yield from move(sidebar.x + 0.62 * sidebar.width, y)
        if wanted in _under_pointer():
            return
    raise AssertionError(f"the sidebar has no button for {wanted}")


def click(operator):
    yield from hover(f"bpy.ops.facetry.{operator}(")
    yield from press("LEFTMOUSE")


def enter(path, number):
    yield from hover(path)
    yield from press("RET")
    for digit in str(number):
        yield from press(f"NUMPAD_{digit}", unicode=digit)
    yield from press("RET")


def undo(redo=False):
    yield from over_viewport()
    yield from press("Z", ctrl=True, shift=redo)


def open_sidebar():
    yield
    yield from over_viewport()
    yield from press("ESC")  # The splash screen.
    viewport().spaces.active.show_region_ui = True
    yield from (None, None, None)
    region("UI").active_panel_category = "Facetry"
    viewport().tag_redraw()
    yield


def unfold(name):
    """Show a folded panel open, in place of the last one. A panel's header cannot be found by pointing."""
    for shown in _unfolded:
        bpy.utils.unregister_class(shown)
    panel = getattr(bpy.types, f"FACETRY_PT_{name}")
    members = {
        key: value for key, value in vars(panel).items() if key in ("bl_label", "bl_context", "draw", "poll")
    }
    _unfolded[:] = [
        type(f"FACETRY_PT_open_{name}", panel.__bases__, {**members, "bl_options": set(), "bl_order": 0})
    ]
    bpy.utils.register_class(_unfolded[0])
    viewport().tag_redraw()
    yield from (None, None, None)


def screenshot(name):
    """Blender's own screenshots are black on a virtual screen."""
    if folder := os.environ.get("FACETRY_SCREENSHOTS"):
        yield from (None, None, None)
        subprocess.run(["scrot", "-o", f"{folder}/{name}.png"], check=True)


def run(*scenarios):
    """Step the scenarios from a timer, then end Blender with a code that says whether all passed."""
    errors = []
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
