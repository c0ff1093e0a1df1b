"""Reading the scene once, where many objects' steps all need it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")
_results: dict[Any, Any] | None = None


@contextmanager
def scene_unchanged(memory: dict[Any, Any]) -> Iterator[None]:
    global _results
    before, _results = _results, memory
    try:
        yield
    finally:
        _results = before


def remembered(read: Callable[[], T]) -> T:
    if _results is None:
        return read()
    if read not in _results:
        _results[read] = read()
    return _results[read]
