import os
import sys

import pytest

_exit_code = []


def pytest_sessionfinish(exitstatus):
    _exit_code.append(int(exitstatus))


@pytest.hookimpl(trylast=True)
def pytest_unconfigure():
    """The bpy module can crash or hang while the interpreter shuts down, so skip that."""
    if "bpy" in sys.modules and _exit_code:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(_exit_code[0])
