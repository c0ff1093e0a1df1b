"""Keeping Blender's chatter off the console."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path


@contextmanager
def silenced() -> Iterator[None]:
    """Importers, exporters and renders chatter on both streams, from C as well as from Python."""
    c_library = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)

    def point(number: int, target: int) -> None:
        c_library.fflush(None)
        os.dup2(target, number)

    sys.stdout.flush()
    saved = {number: os.dup(number) for number in (1, 2)}
    with Path(os.devnull).open("w") as sink, redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        try:
            for number in saved:
                point(number, sink.fileno())
            yield
        finally:
            for number, target in saved.items():
                point(number, target)
                os.close(target)
