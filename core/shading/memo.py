"""Keeping the latest slow results, so that a moved lamp redoes only what it changes."""

from collections.abc import Callable
from typing import Any, TypeVar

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
        if (key := fingerprint(depends_on)) not in self._results:
            found: Any = yield from compute()
            if key not in self._results:  # Another job can have found it meanwhile.
                self._results[key] = found, max(found.nbytes, _LEAST_BYTES)
                self._bytes += self._results[key][1]
        self._results[key] = self._results.pop(key)
        while self._bytes > _MOST_BYTES and len(self._results) > 1:
            self._bytes -= self._results.pop(next(iter(self._results)))[1]
        result: T = self._results[key][0]
        return result


MEMO = Memo()
