import os
import sys
from itertools import groupby

import pytest

_exit_code = []


def pytest_addoption(parser):
    parser.addoption(
        "--quarter",
        type=int,
        choices=range(4),
        help="of a test with over four cases, run only every fourth, from this one on",
    )


def pytest_collection_modifyitems(config, items):
    """CI runs every case on one Blender, and deals them out among four others."""
    if (quarter := config.getoption("quarter")) is not None:
        tests = [list(cases) for _, cases in groupby(items, lambda item: item.nodeid.partition("[")[0])]
        items[:] = [case for cases in tests for case in (cases[quarter::4] if len(cases) > 4 else cases)]


def pytest_sessionfinish(exitstatus):
    _exit_code.append(int(exitstatus))


@pytest.hookimpl(trylast=True)
def pytest_unconfigure():
    """The bpy module can crash or hang while the interpreter shuts down, so skip that."""
    if "bpy" in sys.modules and _exit_code:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(_exit_code[0])
