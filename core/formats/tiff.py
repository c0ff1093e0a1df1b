"""TIFF's tags, and its samples as numbers. The caller's picture reader decompresses and decodes them.

Blender's gives no tags and no page but the first, where masks are on later ones. It also misreads compressed
tiles of float64 without a word, fails on sparse files, and needs 32 bytes a sample. So it is shown the file's
own compressed blocks, a batch at a time, under the header of a plain grey picture in strips.
"""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ..arrays import Array, Floats
from ..errors import InputError, LimitError


class Tag(IntEnum):
    SUBFILE_TYPE = 254
    WIDTH = 256
    LENGTH = 257
    BITS = 258
    COMPRESSION = 259
    PHOTOMETRIC = 262
    STRIP_OFFSETS = 273
    BANDS = 277
    ROWS_PER_STRIP = 278
    STRIP_BYTES = 279
    PLANAR = 284
    PREDICTOR = 317
    TILE_WIDTH = 322
    TILE_LENGTH = 323
    TILE_OFFSETS = 324
    TILE_BYTES = 325
    EXTRA_SAMPLES = 338
    SAMPLE_FORMAT = 339
    PIXEL_SCALE = 33550
    TIEPOINT = 33922
    TRANSFORMATION = 34264
    GEO_KEYS = 34735
    GEO_DOUBLES = 34736
    GEO_TEXT = 34737
    GDAL_METADATA = 42112
    GDAL_NODATA = 42113


UNSIGNED, SIGNED, FLOAT = 1, 2, 3
MOST_SAMPLES = 150 * 10**6
_TYPES = {1: "u1", 2: "u1", 3: "u2", 4: "u4", 12: "f8", 16: "u8"}
_DEPTHS = {UNSIGNED: (1, 8, 16, 32), SIGNED: (8, 16, 32), FLOAT: (16, 32, 64)}
_COMPRESSIONS = 1, 5, 8, 32773, 32946
"""None, LZW, Deflate, PackBits, and Deflate's older number."""
_LONG, _SEPARATE_PLANES, _FLOATING_PREDICTOR = 4, 2, 3
_BATCH = 2**23
"""Samples to decode at once."""
_MOST_PAGES = 64
_REWRITE = "rewrite it with gdal_translate -ot Float32 -co COMPRESS=DEFLATE"
_DAMAGED = "it is cut short, or is no TIFF"


@dataclass(frozen=True, eq=False)
class Page:
    """One picture of a TIFF: the main one, an overview or a mask."""

    contents: bytes
    order: str
    tags: dict[int, Array]

    def number(self, tag: Tag, default: int = 0) -> int:
        value = self.tags[tag][0] if tag in self.tags else default
        if not 0 <= value < 2**32:
            raise InputError(_DAMAGED)
        return int(value)

    def text(self, tag: Tag) -> str:
        return self.tags[tag].tobytes().decode("latin-1").rstrip("\0") if tag in self.tags else ""

    @property
    def sample_type(self) -> tuple[int, int]:
        """`UNSIGNED`, `SIGNED` or `FLOAT`, and the bits."""
        return self.number(Tag.SAMPLE_FORMAT, UNSIGNED), self.number(Tag.BITS, 1)

    def band(self, band: int, read_image: Callable[[Path], Floats]) -> Floats:
        """(rows, columns) float32 with the top row first. Blocks that the file leaves out are NaN."""
        self._check()
        rows, columns = self.number(Tag.LENGTH), self.number(Tag.WIDTH)
        is_tiled = Tag.TILE_WIDTH in self.tags
        high = self.number(Tag.TILE_LENGTH) if is_tiled else min(self.number(Tag.ROWS_PER_STRIP, rows), rows)
        wide = self.number(Tag.TILE_WIDTH, columns)
        if not rows * columns * high * wide > 0 or not 0 < self.number(Tag.BANDS, 1) < 2**16:
            raise InputError(_DAMAGED)
        if max(rows, high) * max(columns, wide) > MOST_SAMPLES:
            raise LimitError(f"it has over {MOST_SAMPLES:,} samples: crop it with gdal_translate -srcwin")

        across, down = -(-columns // wide), -(-rows // high)
        is_planar = self.number(Tag.PLANAR) == _SEPARATE_PLANES
        bands, band, plane = (1, 0, band) if is_planar else (self.number(Tag.BANDS, 1), band, 0)
        blocks = self._blocks(plane * across * down, across * down)
        present = [number for number, block in enumerate(blocks) if block]
        samples, step = np.full((rows, columns), np.nan, np.float32), max(1, _BATCH // (high * wide * bands))
        for batch in (present[start : start + step] for start in range(0, len(present), step)):
            last = high if is_tiled else min(high, rows - batch[-1] * high)  # Only tiles are padded.
            shape = (len(batch) - 1) * high + last, wide, bands
            stack = self._decode([blocks[number] for number in batch], high, shape, band, read_image)
            for place, number in enumerate(batch):
                top, left = number // across * high, number % across * wide
                part = samples[top : top + high, left : left + wide]
                part[:] = stack[place * high :][: len(part), : part.shape[1]]
        return samples

    def _check(self) -> None:
        kind, bits = self.sample_type
        if self.number(Tag.COMPRESSION, 1) not in _COMPRESSIONS:
            raise InputError(f"its compression is not LZW, Deflate or PackBits: {_REWRITE}")
        if bits not in _DEPTHS.get(kind, ()):
            raise InputError(f"its {bits}-bit samples are of a type that cannot be read: {_REWRITE}")
        if self.order == ">" and self.number(Tag.PREDICTOR) == _FLOATING_PREDICTOR:
            raise InputError(f"programs disagree on its big-endian predictor: {_REWRITE}")

    def _blocks(self, first: int, count: int) -> list[memoryview]:
        """Its tiles or strips, still compressed."""
        is_tiled = Tag.TILE_WIDTH in self.tags
        tags = (Tag.TILE_OFFSETS, Tag.TILE_BYTES) if is_tiled else (Tag.STRIP_OFFSETS, Tag.STRIP_BYTES)
        starts, sizes = (self.tags.get(tag, np.zeros(0))[first:][:count].astype(np.int64) for tag in tags)
        if min(len(starts), len(sizes)) < count or (starts + sizes).max() > len(self.contents):
            raise InputError(_DAMAGED)
        return [
            memoryview(self.contents)[start : start + size] for start, size in zip(starts, sizes, strict=True)
        ]

    def _decode(
        self,
        blocks: Sequence[memoryview],
        high: int,
        shape: tuple[int, int, int],
        band: int,
        read_image: Callable[[Path], Floats],
    ) -> Floats:
        """(rows, columns) of one band, from blocks that stack into this (rows, columns, bands) shape."""
        (rows, columns, bands), (kind, bits) = shape, self.sample_type
        is_signed_byte = (kind, bits) == (SIGNED, 8)
        fields = {
            Tag.WIDTH: [columns],
            Tag.LENGTH: [rows],
            Tag.BITS: [bits],
            Tag.COMPRESSION: [self.number(Tag.COMPRESSION, 1)],
            Tag.PHOTOMETRIC: [1],
            Tag.BANDS: [bands],
            Tag.ROWS_PER_STRIP: [high],
            Tag.PREDICTOR: [self.number(Tag.PREDICTOR, 1)],
            Tag.EXTRA_SAMPLES: [0] * (bands - 1),
            Tag.SAMPLE_FORMAT: [UNSIGNED if is_signed_byte else kind],
        }
        with TemporaryDirectory() as folder:
            (path := Path(folder, "strips.tif")).write_bytes(_tiff_bytes(self.order, fields, blocks))
            try:
                pixels = read_image(path)
            except InputError:
                raise InputError(_DAMAGED) from None
        values = pixels[::-1, :, 3 if (band, bands) == (1, 2) else band]  # Two bands are grey and alpha.
        if kind == FLOAT:
            return values
        whole = np.rint(values * np.float32(2 ** (bits - (kind == SIGNED and not is_signed_byte)) - 1))
        return (whole + 128) % 256 - 128 if is_signed_byte else whole


def read_pages(contents: bytes) -> list[Page]:
    """Of a TIFF or a BigTIFF, the main one first."""
    try:
        order = {b"II": "<", b"MM": ">"}[contents[:2]]
        count, word = {42: ("H", "I"), 43: ("Q", "Q")}[struct.unpack_from(f"{order}H", contents, 2)[0]]
        size, pages = struct.calcsize(order + word), list[Page]()
        (at,) = struct.unpack_from(order + word, contents, size)
        while not pages or (at and len(pages) < _MOST_PAGES):
            (entries,), tags = struct.unpack_from(order + count, contents, at), {}
            at += struct.calcsize(order + count)
            for _ in range(entries):
                tag, kind, length, place = struct.unpack_from(f"{order}HH{word}{word}", contents, at)
                at += 4 + 2 * size
                if kind in _TYPES and length:  # Values that fit in the entry are held there.
                    dtype = np.dtype(order + _TYPES[kind])
                    start = place if length * dtype.itemsize > size else at - size
                    tags[tag] = np.frombuffer(contents, dtype, length, start)
            pages.append(Page(contents, order, tags))
            (at,) = struct.unpack_from(order + word, contents, at)
    except (KeyError, ValueError, OverflowError, struct.error):
        raise InputError(_DAMAGED) from None
    return pages


def _tiff_bytes(order: str, fields: dict[Tag, list[int]], strips: Sequence[memoryview]) -> bytes:
    """A header, the strips, the values that are too long for their entries, and the directory."""
    sizes = list(map(len, strips))
    *starts, end = accumulate(sizes, initial=8)
    fields = {**fields, Tag.STRIP_OFFSETS: starts, Tag.STRIP_BYTES: sizes}
    lists, entries = bytes(end % 2), []
    for tag, values in sorted(fields.items()):
        if values:
            held = values[0] if len(values) == 1 else end + len(lists)
            entries.append(struct.pack(f"{order}HHII", tag, _LONG, len(values), held))
            lists += struct.pack(f"{order}{len(values)}I", *values)
    header = struct.pack(f"{order}2sHI", b"II" if order == "<" else b"MM", 42, end + len(lists))
    return b"".join([header, *strips, lists, struct.pack(f"{order}H", len(entries)), *entries, bytes(4)])
