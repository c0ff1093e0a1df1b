"""Reading a part of the scene once, where many steps or objects all need it."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")
_results: dict[Hashable, Any] | None = None


@contextmanager
def scene_unchanged(results: dict[Hashable, Any]) -> Iterator[None]:
    """Promise that nothing changes in this block. Pass the same dictionary again if nothing has since."""
    global _results
    before, _results = _results, results
    try:
        yield
    finally:
        _results = before


def cached(read: Callable[[], T], key: Hashable = None) -> T:
    if _results is None:
        return read()
    if (key := key or read) not in _results:
        _results[key] = read()
    return _results[key]


def assume(key: Hashable, value: Any) -> None:
    """Have `cached` give this, as what it is going to be by the time that a result is written."""
    _results[key] = value
