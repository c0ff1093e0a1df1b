"""Refusing an oversized result before any of it is allocated."""

from .errors import LimitError

GIGABYTE = 10**9

DEFAULT_LIMIT = 3 * GIGABYTE
"""Bytes of result: some 30 million triangles with UVs and normals."""

HIGHEST_LIMIT = 24 * GIGABYTE
"""Beyond this a mesh could have more corners than 32-bit indices can count."""


def check_size(size: float, limit: float, what: str, remedy: str) -> None:
    """Raise if `what`, estimated at `size` bytes, is over the limit."""
    limit = min(limit, HIGHEST_LIMIT)
    if size > limit:
        raise LimitError(
            f"{what} would take {size / GIGABYTE:.3g} GB, "
            f"over the size limit of {limit / GIGABYTE:.3g} GB: {remedy}"
        )
