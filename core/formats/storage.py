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
            contents = file.read() if os.fstat(file.fileno()).st_size <= most else None
    except OSError as error:
        raise InputError(f"{path} could not be read: {error.strerror}") from None
    if contents is None or len(contents) > most:
        raise LimitError(f"{path} is over the limit of {most / 1e6:,.0f} MB for its kind of file")
    return contents


def write_whole(path: Path, contents: bytes) -> None:
    """The file is written beside its place and then moved there, so a failure leaves no part of it."""
    with atomic_output(path) as folder:
        (folder / path.name).write_bytes(contents)


@contextmanager
def atomic_output(path: Path) -> Iterator[Path]:
    """A folder whose files move beside `path` at the end, or not at all. Its own goes last."""
    with draft_folder(path) as folder:
        yield folder
        publish(folder, path)


@contextmanager
def draft_folder(path: Path) -> Iterator[Path]:
    """A temporary folder beside `path`."""
    with _writing(path), TemporaryDirectory(dir=path.parent, prefix=".facetry") as name:
        yield Path(name)


def publish(folder: Path, path: Path) -> None:
    """Move a draft folder's files beside `path`."""
    files = [file.relative_to(folder) for file in folder.rglob("*") if file.is_file()]
    with _writing(path):
        for file in sorted(files, key=lambda file: file == Path(path.name)):
            (path.parent / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).replace(path.parent / file)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} could not be written: {error.strerror}") from None
