"""The places of a scatter's items as a table, in the axes of the engine that reads it."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..arrays import Floats, Ints, blocks
from ..jobs import Job
from .storage import atomic_output

AXES = {
    "BLENDER": np.eye(3),
    "GLTF": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]),
    "UNITY": np.array([[-1.0, 0, 0], [0, 0, 1], [0, -1, 0]]),
    "UNREAL": np.diag([100.0, -100, 100]),
}
"""From metres along Blender's axes to where each engine's importer puts the same point of a model."""
_HEADER = "item,x,y,z,qx,qy,qz,qw,scale\n"
_ROW = "%s,%.7g,%.7g,%.7g,%.6f,%.6f,%.6f,%.6f,%.6g\n"
_FORMULA = "=", "+", "-", "@", "\t", "\r"


def in_axes(positions: Floats, rotations: Floats, axes: str) -> tuple[Floats, Floats]:
    """(n, 3) positions, and (n, 4) quaternions with W first. The quaternions come back with W last."""
    turn = np.sign(AXES[axes])
    vectors = rotations[:, 1:] @ turn.T * np.linalg.det(turn)  # An axis of rotation flips in a mirror.
    return positions @ AXES[axes].T, np.column_stack([vectors, rotations[:, 0]])


def write_table(path: Path, names: Sequence[str], items: Ints, numbers: Floats) -> Job[None]:
    """A row for each of (n,) items, with its name and its (n, 8) position, quaternion and scale."""
    cells = list(map(_cell, names))
    with atomic_output(path) as folder, (folder / path.name).open("w", encoding="utf-8", newline="") as file:
        file.write(_HEADER)
        for block in blocks(len(items), 2):
            yield block.start / len(items)
            lines = zip(items[block].tolist(), numbers[block].tolist(), strict=True)
            file.writelines(_ROW % (cells[item], *row) for item, row in lines)


def _cell(name: str) -> str:
    """A spreadsheet would run a name that starts as a formula does."""
    csv.writer(text := io.StringIO(), lineterminator="\r\n").writerow(
        ["'" * name.startswith(_FORMULA) + name]
    )
    return text.getvalue().removesuffix("\r\n")
