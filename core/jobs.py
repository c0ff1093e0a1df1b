"""Long work as a generator: it yields its progress from 0 to 1, and returns its result.

Whoever steps a job can show the progress, and cancels the job by dropping it.
"""

from collections.abc import Generator
from typing import TypeAlias, TypeVar

T = TypeVar("T")
Job: TypeAlias = Generator[float, None, T]


def finish(job: Job[T]) -> T:
    """Run a job to its end."""
    try:
        while True:
            next(job)
    except StopIteration as end:
        result: T = end.value
        return result


def portion(job: Job[T], start: float, stop: float) -> Job[T]:
    """The same job, as the part of a longer one that runs from `start` to `stop`."""
    try:
        while True:
            yield start + (stop - start) * next(job)
    except StopIteration as end:
        result: T = end.value
        return result


def nth(job: Job[T], number: int, count: int) -> Job[T]:
    """The job, as one of `count` equal parts of a longer one."""
    return portion(job, number / count, (number + 1) / count)
