"""Build and validate the extension's zip in dist/, with the builder that the bpy module ships."""

import subprocess
import sys
from importlib.metadata import files
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    builder = next(file.locate() for file in files("bpy") or () if file.name == "blender_ext.py")
    folder = ROOT / "dist"
    folder.mkdir(exist_ok=True)
    for old in folder.glob("facetry-*.zip"):
        old.unlink()
    command = [sys.executable, str(builder)]
    subprocess.run([*command, "build", "--source-dir", ROOT, "--output-dir", folder], check=True)
    subprocess.run([*command, "validate", next(folder.glob("facetry-*.zip"))], check=True)


if __name__ == "__main__":
    main()
