"""The `facetry` command of the pip package."""

import os
import signal
import sys
from importlib.util import find_spec


def main() -> None:
    if find_spec("bpy") is None:
        sys.exit("facetry: the command needs the bpy module: install Facetry with its [blender] extra")
    # An exception inside Blender's start-up would hang or crash it. `run` takes Ctrl-C over from here.
    signal.signal(signal.SIGINT, lambda *_: os._exit(128 + signal.SIGINT))
    from . import register
    from .addon.cli import run

    register()
    code = run(sys.argv[1:])
    # The bpy module can crash or hang while the interpreter shuts down, so skip that.
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


if __name__ == "__main__":
    main()
