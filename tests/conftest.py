import os
import sys
from zlib import crc32

import pytest

_exit_code = []


def pytest_collection_modifyitems(items):
    """CI deals the tests out among its Blenders. A test's name puts it in one of 16 shares, from 0 to f."""
    if shares := os.environ.get("FACETRY_SHARES"):
        items[:] = [item for item in items if f"{crc32(item.nodeid.encode()) % 16:x}" in shares]


def pytest_sessionfinish(exitstatus):
    _exit_code.append(int(exitstatus))


@pytest.hookimpl(trylast=True)
def pytest_unconfigure():
    """The bpy module can crash or hang while the interpreter shuts down, so skip that."""
    if "bpy" in sys.modules and _exit_code:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(_exit_code[0])
