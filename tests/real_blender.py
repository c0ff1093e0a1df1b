"""Install the built zip in a real Blender, with settings of its own, and test it there.

real_blender.py background BLENDER    the Blender-side tests, and the command line
real_blender.py window BLENDER        clicks and keys in the sidebar
real_blender.py jobs BLENDER          six whole jobs, by clicks and keys
real_blender.py stress BLENDER ACTIONS [SEED]    random actions in its window
"""

import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
_CLICKS = {"window": "sidebar.py", "jobs": "jobs.py"}


def main(mode, executable, *details):
    with TemporaryDirectory() as name:
        folder = Path(name)
        environment = {**os.environ, "BLENDER_USER_RESOURCES": name}

        def blender(*arguments):
            command = [executable, *map(str, arguments)]
            return subprocess.run(command, env=environment, timeout=4 * 3600, check=False).returncode

        archive = max((ROOT / "dist").glob("facetry-*.zip"))
        if code := blender("--command", "extension", "install-file", "-r", "user_default", "-e", archive):
            return code
        script = "--python-exit-code", 1, "--python"
        if mode == "stress":
            return blender(
                "--window-geometry", 0, 0, 500, 400, *script, ROOT / "tests/stress.py", "--", *details
            )
        if mode in _CLICKS:
            window = "--enable-event-simulate", "--window-geometry", 0, 0, 1600, 1000
            return blender(*window, *script, ROOT / "tests/window" / _CLICKS[mode])

        (folder / "in.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
        npatch = "--command", "facetry", "npatch", folder / "in.obj"
        assert blender(*npatch, folder / "out.obj", "--segments", 3) == 0
        assert (folder / "out.obj").read_text().count("\nf ") == 9
        assert blender(*npatch, folder / "in.obj") == 2

        # pytest is pure Python, so a copy made here runs on whichever Python Blender has.
        install = "pip", "install", "-q", "--target", folder / "pytest", f"pytest=={version('pytest')}"
        subprocess.run([sys.executable, "-m", *install], check=True)
        return blender("--background", *script, ROOT / "tests/in_blender.py", "--", folder / "pytest")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
