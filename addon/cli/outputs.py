"""Where a command's files go, and what they may replace."""

import filecmp
from collections.abc import Iterable, Sequence
from pathlib import Path

from ...core.errors import InputError
from ...core.formats.references import file_identity
from ..catalogue import Entry
from ..recipes.tool import check_suffix
from .formats import format_of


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
    taken, sources = set(), set(map(file_identity, inputs)) - {None}
    for path in outputs:
        if own:
            check_suffix(path, own)
        else:
            format_of(path, to_write=True)
        if file_identity(path) in sources:
            raise InputError(f"{path} is an input, and inputs are never overwritten: choose another output")
        if str(path).casefold() in taken:
            raise InputError(f"{path} would be written twice: give inputs of one name separate runs")
        taken.add(str(path).casefold())
    return outputs


class Guard:
    """Keeps a command's files off its inputs, off what those use and, unless asked, off anything else."""

    def __init__(self, overwrite: bool) -> None:
        self._overwrite = overwrite
        self._users: dict[tuple[int, int] | None, str] = {}

    def protect(self, files: Iterable[Path], reason: str) -> None:
        self._users = {identity: reason for file in files if (identity := file_identity(file))} | self._users

    def check(self, path: Path) -> None:
        if reason := self._users.get(file_identity(path)):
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
