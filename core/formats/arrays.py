"""numpy's own files."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..limits import check_size


def read_npy(path: Path, limit: float) -> Floats:
    """An array of real numbers, as float32.

    The file is mapped first, so its header cannot lie about its size.
    """
    try:
        mapped = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, SyntaxError, OverflowError, TypeError, TokenError) as error:
        # On Windows, mapping past the end is an OSError too, but one that names no file.
        is_unopened = isinstance(error, OSError) and error.filename
        reason = (
            getattr(error, "strerror", "")
            if is_unopened
            else "it is cut short, or is no .npy file of numbers"
        )
        raise InputError(f"{path} could not be read: {reason}") from None
    if mapped.dtype.kind not in "biuf":
        raise InputError(f"{path} holds {mapped.dtype}: save an array of real numbers")
    check_size(4 * mapped.size, limit, str(path), "save a coarser array")
    return np.array(mapped, np.float32)
