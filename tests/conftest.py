import os
import sys
from zlib import crc32

import pytest

_exit_code = []


def pytest_collection_modifyitems(items):
    """CI deals the tests out among its Blenders. A test's name decides its eighth, from 0 to 7."""
    if eighths := os.environ.get("FACETRY_EIGHTHS"):
        items[:] = [item for item in items if str(crc32(item.nodeid.encode()) % 8) in eighths]


def pytest_sessionfinish(exitstatus):
    _exit_code.append(int(exitstatus))


@pytest.hookimpl(trylast=True)
def pytest_unconfigure():
    """The bpy module can crash or hang while the interpreter shuts down, so skip that."""
    if "bpy" in sys.modules and _exit_code:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(_exit_code[0])
