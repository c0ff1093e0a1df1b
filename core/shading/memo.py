"""Keeping the latest slow results, so that a moved lamp redoes only what it changes."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from ..hashing import fingerprint
from ..jobs import Job

T = TypeVar("T")
_MOST_BYTES = 150_000_000
_LEAST_BYTES = 20_000
"""What even a small result counts for, so that their number is bounded too."""


class Memo:
    """Results by a fingerprint of all that they depend on. The least recently used are dropped first."""

    def __init__(self) -> None:
        self._results: dict[str, tuple[Any, int]] = {}
        self._bytes = 0

    def clear(self) -> None:
        """Forget all."""
        self._results.clear()
        self._bytes = 0

    def get(self, compute: Callable[[], Job[T]], *depends_on: object) -> Job[T]:
        """The result of the job, which is run only if it is not known. It must have `nbytes`."""
        known = self._results.get(key := fingerprint(depends_on))
        return self._keep(key, known[0] if known else (yield from compute()))

    def get_each(self, compute: Callable[[list[int]], Job[list[T]]], keys: Sequence[str]) -> Job[list[T]]:
        """A result for each key. One job finds all those that are not known, given their places."""
        found = {n: self._results[key][0] for n, key in enumerate(keys) if key in self._results}
        if missing := [n for n in range(len(keys)) if n not in found]:
            found.update(zip(missing, (yield from compute(missing)), strict=True))
        return [self._keep(key, found[n]) for n, key in enumerate(keys)]

    def _keep(self, key: str, result: T) -> T:
        size = max(cast(Any, result).nbytes, _LEAST_BYTES)
        self._bytes += size - self._results.pop(key, (None, 0))[1]
        self._results[key] = result, size
        while self._bytes > _MOST_BYTES and len(self._results) > 1:
            self._bytes -= self._results.pop(next(iter(self._results)))[1]
        return result


MEMO = Memo()
