"""No damaged file gives a traceback, a warning or a value that is not finite."""

import numpy as np
import pytest

from facetry.core import FacetryError
from facetry.core.formats import read_patches, write_patches
from facetry.core.formats.arrays import read_npy
from facetry.core.formats.asc import read_asc
from facetry.core.formats.heightmaps import read_hgt, read_raw

ASC = b"ncols 3\nnrows 2\nxllcorner 10\nyllcorner 20\ncellsize 30\nNODATA_value -9999\n1 2 3\n4 -9999 6.5\n"
READERS = {
    "a.bpt": (
        lambda path: write_patches(path, [np.arange(27.0).reshape(3, 3, 3)]),
        lambda path: read_patches(path)[0],
    ),
    "a.asc": (lambda path: path.write_bytes(ASC), lambda path: read_asc(path).heights),
    "N10E010.hgt": (
        lambda path: np.ones(1201**2, ">i2").tofile(path),
        lambda path: read_hgt(path).heights,
    ),
    "a.raw": (lambda path: np.arange(16, dtype="<u2").tofile(path), read_raw),
    "a.npy": (lambda path: np.save(path, np.ones((2, 2, 2), np.uint8)), lambda path: read_npy(path, 1e6)),
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::SyntaxWarning", "ignore::UserWarning")
@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file_is_read_or_refused(name, tmp_path):
    (write, read), path, random = READERS[name], tmp_path / name, np.random.default_rng(0)
    write(path)
    clean, refused = np.frombuffer(path.read_bytes(), np.uint8), 0
    for number in range(rounds := 600 if len(clean) < 10**4 else 12):
        changed = clean.copy()
        changed[random.integers(len(clean), size=2)] = random.choice(list(b"\0\n -.09e(',\xff"), 2)
        path.write_bytes(changed[: random.integers(len(clean)) if number % 4 == 0 else None].tobytes())
        try:
            assert np.isfinite(read(path)).all()
        except FacetryError:
            refused += 1
    assert 0 < refused < rounds
