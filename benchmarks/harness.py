"""Timing one way of doing a job, in a process of its own."""

import gc
import resource
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RUNS = 7
PATIENCE = 3.0
LONG = 30.0
"""Seconds after which a way is not run a third time, and a second. The first run loads code and memory."""


@dataclass(frozen=True)
class Way:
    """`prepare` is not timed. `run` takes what it returns, and gives the amount of work done."""

    name: str
    prepare: Callable[[], Any]
    run: Callable[[Any], int]
    is_peer: bool = False
    result_bytes: Callable[[Any], int] | None = None


@dataclass(frozen=True)
class Case:
    name: str
    ways: list[Way]
    unit: str = "faces"


def _memory(field: str) -> int:
    """In bytes, as Linux reports it."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * int(next(line for line in lines if line.startswith(field)).split()[1])


def _children_peak() -> int:
    """A command's whole process counts."""
    return 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss


def measure(way: Way) -> dict[str, float]:
    """The best time, and the memory that the first run added at its peak."""
    times: list[float] = []
    figures: dict[str, float] = {}
    while len(times) < RUNS and sum(times) < (PATIENCE if len(times) > 1 else LONG):
        state = way.prepare()
        gc.collect()
        Path("/proc/self/clear_refs").write_text("5")
        before, children, start = _memory("VmRSS"), _children_peak(), time.perf_counter()
        amount = way.run(state)
        times.append(time.perf_counter() - start)
        if not figures:
            peak = _children_peak() if _children_peak() > children else _memory("VmHWM") - before
            figures = {"amount": amount, "peak": peak}
            figures["result"] = way.result_bytes(state) if way.result_bytes else 0
    return {**figures, "seconds": min(times)}
