"""Reading and writing whole files, with refusals in place of tracebacks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import InputError, LimitError


def read_bytes(path: Path, most: int) -> bytes:
    try:
        with path.open("rb") as file:
            contents = file.read(most + 1) if os.fstat(file.fileno()).st_size <= most else None
    except OSError as error:
        raise InputError(f"{path} could not be read: {error.strerror}") from None
    if contents is None or len(contents) > most:
        raise LimitError(f"{path} is over the limit of {most / 1e6:,.0f} MB for its kind of file")
    return contents


def write_whole(path: Path, contents: bytes) -> None:
    """The file is written beside its place and then moved there, so a failure leaves no part of it."""
    with drafts(path) as folder:
        (folder / path.name).write_bytes(contents)


@contextmanager
def drafts(path: Path) -> Iterator[Path]:
    """A folder whose files move beside `path` at the end, or not at all. Its own goes last."""
    try:
        with TemporaryDirectory(dir=path.parent, prefix=".facetry") as name:
            yield Path(name)
            files = [file.relative_to(name) for file in Path(name).rglob("*") if file.is_file()]
            for file in sorted(files, key=lambda file: file == Path(path.name)):
                (path.parent / file).parent.mkdir(parents=True, exist_ok=True)
                (name / file).replace(path.parent / file)
    except OSError as error:
        raise InputError(f"{path} could not be written: {error.strerror}") from None
