"""The corpus run: every tool at its defaults on every public file, held to what must be true of any result.

Each test module writes a contact sheet of before and after to build/corpus.
"""

from pathlib import Path

import bpy
import numpy as np
import pytest
from PIL import Image, ImageDraw

import facetry
from support.pictures import over_grey

SHEETS = Path(__file__).parents[2] / "build" / "corpus"
_WIDTH, _HEIGHT, _CAPTION = 1600, 1600, 14


@pytest.fixture(autouse=True)
def empty_scene():
    facetry.register()
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


@pytest.fixture(scope="module")
def strips(request):
    yield (strips := [])
    name, pages, x, y = request.path.stem.removeprefix("test_"), [], _WIDTH, _HEIGHT
    pitch = max((strip.height for strip in strips), default=0)
    for strip in strips:
        if x + strip.width > _WIDTH:
            x, y = 0, y + pitch
        if y + pitch > _HEIGHT:
            pages.append(Image.new("RGB", (_WIDTH, _HEIGHT), "white"))
            y = 0
        pages[-1].paste(strip, (x, y))
        x += strip.width + 8
    SHEETS.mkdir(parents=True, exist_ok=True)
    for old in SHEETS.glob(f"{name}_[0-9]*.png"):
        old.unlink()
    for number, page in enumerate(pages, 1):
        page.save(SHEETS / f"{name}_{number}.png")


@pytest.fixture
def show(strips, request):
    """Put pictures side by side on the contact sheet. Call it before asserting, so that failures are seen."""

    def add(*pictures, caption=""):
        tiles = [Image.fromarray(np.uint8(255 * over_grey(picture))) for picture in pictures]
        size = sum(tile.width for tile in tiles), max(tile.height for tile in tiles) + _CAPTION
        strips.append(strip := Image.new("RGB", size, "white"))
        for number, tile in enumerate(tiles):
            strip.paste(tile, (sum(earlier.width for earlier in tiles[:number]), _CAPTION))
        ImageDraw.Draw(strip).text((2, 1), f"{request.node.callspec.id} {caption}", fill="black")

    return add
