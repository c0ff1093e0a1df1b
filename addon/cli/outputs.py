"""Where a command's files go, and what they may replace."""

import filecmp
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from ...core.errors import InputError
from ..catalogue import Entry
from ..recipes.tool import check_suffix
from .formats import format_of

_NAMED_IN = {
    ".gltf": rb'"uri"\s*:\s*"(?!data:)([^"]+)"',
    ".obj": rb"(?m)^\s*mtllib\s+(.*\S)",
    ".mtl": rb"(?mi)^\s*(?:map_\w+|bump|disp|norm|refl|decal)\s+(.*\S)",
}
"""How each kind of text file names others, not all of which Blender keeps a path to."""


def output_paths(inputs: Sequence[Path], output: str, suffix: str | None, entry: Entry) -> list[Path]:
    place, own = Path(output), () if entry.changes_data else entry.extensions

    def usual(path: Path) -> str:
        """The input's own suffix, unless the tool writes other kinds of file or makes pictures."""
        return own[0] if own and (entry.makes_pictures or path.suffix.lower() not in own) else path.suffix

    if output.endswith(("/", "\\")) or place.is_dir() or (len(inputs) > 1 and not place.suffix):
        outputs = [place / (path.stem + (f".{suffix}" if suffix else usual(path))) for path in inputs]
    elif len(inputs) > 1 or suffix:
        raise InputError(f"{place}: with several inputs or --format, the output must be a folder")
    else:
        outputs = [place]
    taken, sources = set(), set(map(_identity, inputs)) - {None}
    for path in outputs:
        if own:
            check_suffix(path, own)
        else:
            format_of(path, to_write=True)
        if _identity(path) in sources:
            raise InputError(f"{path} is an input, and inputs are never overwritten: choose another output")
        if str(path).casefold() in taken:
            raise InputError(f"{path} would be written twice: give inputs of one name separate runs")
        taken.add(str(path).casefold())
    return outputs


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name that a file has, whatever its links and letter case."""
    with suppress(OSError, ValueError):
        return path.stat().st_dev, path.stat().st_ino
    return None


def named_files(model: Path) -> Iterator[Path]:
    if (pattern := _NAMED_IN.get(model.suffix.lower())) and _identity(model) and model.is_file():
        for name in re.findall(pattern, model.read_bytes()):
            text = name.decode(errors="replace").replace("\\", "/")
            for file in {model.parent / each for each in (text, unquote(text), *text.split())}:
                yield file
                yield from named_files(file) if model.suffix.lower() == ".obj" != file.suffix.lower() else ()


class Guard:
    """Keeps a command's files off its inputs, off what those use and, unless asked, off anything else."""

    def __init__(self, overwrite: bool) -> None:
        self._overwrite = overwrite
        self._users: dict[tuple[int, int] | None, str] = {}

    def protect(self, files: Iterable[Path], reason: str) -> None:
        self._users = {identity: reason for file in files if (identity := _identity(file))} | self._users

    def check(self, path: Path) -> None:
        if reason := self._users.get(_identity(path)):
            raise InputError(f"{path} is never overwritten, as {reason}: choose another output")
        if path.is_dir():
            raise InputError(f"{path} could not be written: it is a folder")
        if path.exists() and not self._overwrite:
            raise InputError(f"{path} exists already: choose another output, or add --overwrite")

    def replaced_by(self, folder: Path, target: Path) -> list[Path]:
        """The files beside the target that differ from their drafts in this folder."""
        pairs = (
            (file, target.parent / file.relative_to(folder)) for file in folder.rglob("*") if file.is_file()
        )
        return [old for new, old in pairs if old.exists() and not filecmp.cmp(new, old, shallow=False)]
