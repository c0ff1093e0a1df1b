"""Text files of numbers, as editors and spreadsheets in any country save them."""

import re
from json import detect_encoding
from pathlib import Path

from ..errors import InputError
from .storage import read_bytes

_COMMENT = re.compile(r"#(?<!\d\.#)[^\r\n]*")
"""Old Windows programs write a NaN as `1.#QNAN`, which is no comment."""
_PLAIN = str.maketrans({";": " ", '"': " ", "\x1a": " ", "\ufeff": " ", "\N{MINUS SIGN}": "-"})
_SEPARATING_COMMA = re.compile(r",(?:(?<!\d,)|(?!\d+(?:[eE][-+]?\d+)?(?!\S)))")
_COMMA_AMONG_SPACES = re.compile(r",\S+[ \t]+\S|\S[ \t]+\S+,")
_SURE_DECIMAL_COMMA = re.compile(r",(?:(?!\d{3}(?!\S))|(?<=\d{4},)|(?<=\b0,))")
"""One that cannot be a thousands separator."""


def read_text(path: Path, most: int) -> str:
    """The text of a file of at most `most` bytes, in any Unicode encoding."""
    contents = read_bytes(path, most)
    return contents.decode(detect_encoding(contents), errors="replace")


def read_number_lines(path: Path, most: int) -> list[str]:
    """The file's lines, less `#` comments, with decimal points and only white space between the words.

    Commas are decimal where each is inside a number, and something else separates the numbers.
    """
    text = _COMMENT.sub("", read_text(path, most)).translate(_PLAIN)
    are_decimal = "," in text and not _SEPARATING_COMMA.search(text) and _COMMA_AMONG_SPACES.search(text)
    if are_decimal and not _SURE_DECIMAL_COMMA.search(text):
        number, word = next(
            (number, word)
            for number, line in enumerate(text.splitlines(), 1)
            for word in line.split()
            if "," in word
        )
        raise InputError(
            f"{path}, line {number}: {word} could be {word.replace(',', '.')} or {word.replace(',', '')}: "
            "save the file with decimal points, and no thousands separators"
        )
    return text.replace(",", "." if are_decimal else " ").splitlines()
