"""Hashes that are the same on every platform: of each row of an array, and of whole values."""

import hashlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from .arrays import GOLDEN, Array, Ints

_ROW_WORDS = 1021
"""A prime, so that no regular pattern in a mesh lines up with the rows of a checksum."""


def mix(*columns: Ints) -> Ints:
    """A well-stirred uint64 for each row of integer columns."""
    state = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        state += column.astype(np.uint64) + GOLDEN
        for _ in range(2):
            state ^= state >> np.uint64(31)
            state *= GOLDEN
    return state ^ (state >> np.uint64(29))


def fingerprint(*values: Any) -> str:
    """A short text that changes when the values do: arrays, dataclasses, containers and scalars."""
    digest = hashlib.blake2b(digest_size=12)
    pending = list(values)
    while pending:
        value = pending.pop()
        if isinstance(value, np.ndarray):
            digest.update(_checksum(value))
        elif is_dataclass(value):
            pending += [getattr(value, entry.name) for entry in fields(value) if entry.compare]
        elif isinstance(value, Mapping):
            pending += sorted(value.items(), key=lambda item: item[0])
        elif isinstance(value, frozenset):
            pending.append(sorted(value))
        elif isinstance(value, list | tuple):
            pending += [*value, len(value)]
        else:
            digest.update(repr(value).encode() + b"\0")
    return digest.hexdigest()


def _checksum(values: Array) -> bytes:
    """The row and column sums of an array's memory: ten times faster than hashing all of it.

    Changing or moving a value alters a row or a column. It notices edits, and is not secure.
    """
    if values.dtype == object:
        return repr(values.tolist()).encode()
    memory = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
    whole = len(memory) - len(memory) % (8 * _ROW_WORDS)
    table = memory[:whole].view(np.uint64).reshape(-1, _ROW_WORDS)
    # Sign bits that flip in pairs would cancel in a 64-bit sum, so the top bits are folded down.
    row_sums, column_sums = np.empty(len(table), np.uint64), np.zeros(_ROW_WORDS if whole else 0, np.uint64)
    for start in range(0, len(table), 64):
        block = table[start : start + 64]
        folded = block >> np.uint64(33)
        folded ^= block
        np.einsum("ij->i", folded, out=row_sums[start : start + 64])
        column_sums += folded.sum(axis=0)
    return b"".join(
        [repr(values.shape).encode(), row_sums.tobytes(), column_sums.tobytes(), memory[whole:].tobytes()]
    )


def renames(then: Mapping[str, str], now: Mapping[str, str]) -> dict[str, str]:
    """The old and new names of the things that were renamed, going by the hashes of their contents."""
    newcomers = {name: contents for name, contents in now.items() if then.get(name) != contents}
    found = {}
    for old, contents in then.items():
        new = next((name for name, other in newcomers.items() if other == contents), None)
        if new and now.get(old) != contents:
            found[old] = new
            del newcomers[new]
    # A name that its old holder still has was copied to, and not moved.
    return {old: new for old, new in found.items() if new not in then or new in found}
