"""The `facetry` command of the pip package."""

import os
import signal
import sys
from importlib.util import find_spec


def main() -> None:
    if find_spec("bpy") is None:
        sys.exit("facetry: the command needs the bpy module: install Facetry with its [blender] extra")
    try:
        from . import register
        from .addon.cli import run

        register()
        code = run(sys.argv[1:])
    except KeyboardInterrupt:  # While Blender was starting.
        code = 128 + signal.SIGINT
    # The bpy module can crash or hang while the interpreter shuts down, so skip that.
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


if __name__ == "__main__":
    main()
