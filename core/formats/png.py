"""Writing PNG. Blender's writer holds several float copies, which is 4 GB for a large heightmap."""

import struct
import zlib
from pathlib import Path

import numpy as np

from ..arrays import Floats, blocks
from .storage import write_whole

_KINDS = {1: 0, 3: 2, 4: 6}
"""PNG's number for grey, RGB and RGBA."""
_FROM_ROW_ABOVE = 2


def write_png(path: Path, pixels: Floats, depth: int = 16) -> None:
    """Write (rows, columns) or (rows, columns, 3 or 4) values from 0 to 1, bottom row first."""
    write_whole(path, png_bytes(pixels, depth))


def png_bytes(pixels: Floats, depth: int = 16) -> bytes:
    """A PNG of (rows, columns) greys or (rows, columns, 3 or 4) colours from 0 to 1, bottom row first."""
    rows, columns = pixels.shape[:2]
    pixels = pixels.reshape(rows, columns, -1)[::-1]
    samples = np.empty(pixels.shape, f">u{depth // 8}")
    for block in blocks(rows, columns):
        for channel in range(pixels.shape[2]):
            samples[block, :, channel] = np.rint(
                pixels[block, :, channel].clip(0, 1) * np.float32(2**depth - 1)
            )
    octets = samples.reshape(rows, -1).view(np.uint8)
    lines = np.insert(np.diff(octets, axis=0, prepend=np.uint8(0)), 0, _FROM_ROW_ABOVE, axis=1)
    header = struct.pack(">IIBB3x", columns, rows, depth, _KINDS[pixels[0, 0].size])
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(lines.tobytes(), 1), b"IEND"
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"".join([b"\x89PNG\r\n\x1a\n", *framed])
