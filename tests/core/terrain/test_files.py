"""Reading elevation files."""

import numpy as np
import pytest

from facetry.core import InputError
from facetry.core.formats.asc import read_asc
from facetry.core.formats.heightmaps import read_hgt, read_raw
from support.data import public_file

ASC = "ncols 3\nnrows 2\nxllcorner 500\nyllcorner 900\ncellsize 10\nNODATA_value -9\n1 2 3\n4 5 6\n"


@pytest.mark.parametrize(
    "text",
    [
        ASC,
        "\ufeff" + ASC.upper().replace("\n", "\r\n\r\n"),
        ASC.replace("corner", "center").replace("3\n4 ", "3\t4\n"),
        "# note, of a kind\n" + ASC,
        ASC.replace(" ", ","),
        ASC.replace(" ", ";").replace("1;2;3", "1,0;2,000;3") + "\x1a",
        ASC.replace("500", "500,25").replace("4 5 6", "4,000 5,000 6,000"),
        ASC.replace("NODATA", "BYTEORDER LSBFIRST\nNODATA"),
    ],
)
def test_asc_as_people_save_it(text, tmp_path):
    (tmp_path / "a.asc").write_bytes(text.encode())
    land = read_asc(tmp_path / "a.asc")
    assert land.heights.tolist() == [[4, 5, 6], [1, 2, 3]] and land.spacing == (10, 10)


@pytest.mark.parametrize(
    ("reader", "name", "contents", "message"),
    [
        (read_asc, "a.asc", ASC[:-3].encode(), "line 8: 5 heights, not 3 by 2: it is cut short"),
        (read_asc, "a.asc", ASC.replace("5 6", "five 6").encode(), "line 8: expected numbers"),
        (read_asc, "a.asc", ASC.replace("cellsize 10\n", "").encode(), "needs a header"),
        (read_asc, "a.asc", b"ncols 2\nnrows 2\ncellsize 1\n" + b"-9999 " * 4, "every sample is a void"),
        (read_asc, "a.asc", (ASC[:-12] + "-9 " * 6).encode(), "every sample is a void"),
        (read_raw, "a.raw", bytes(35), "35 bytes, which is not a square"),
        (read_hgt, "N00E000.hgt", b"\x80\x00" * 601**2, "every sample is a void"),
        (read_hgt, "N00E000.hgt", bytes(20_000), "10,000 samples.*cut short"),
        (read_hgt, "hill.hgt", bytes(18), "name it as SRTM does"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_the_cause(reader, name, contents, message, tmp_path):
    (tmp_path / name).write_bytes(contents)
    with pytest.raises(InputError, match=message):
        reader(tmp_path / name)


def test_real_elevation_is_in_metres():
    vermont, colorado = read_hgt(public_file("N44W072.hgt")), read_asc(public_file("srtm_colorado.asc"))
    assert (vermont.heights.min(), vermont.heights.max()) == (115, 1908)
    assert vermont.size == pytest.approx((79_310, 111_195), rel=1e-3)
    assert np.unravel_index(vermont.heights.argmax(), (1201, 1201)) == pytest.approx(
        (0.27 * 1200, 0.697 * 1200), abs=3
    )
    assert colorado.spacing == pytest.approx((70.8, 92.7), abs=0.1)


def asc(folder, text, prj="", units="AUTO"):
    (folder / "a.asc").write_text(text)
    if prj:
        (folder / "a.prj").write_text(prj)
    return read_asc(folder / "a.asc", units)


@pytest.mark.parametrize(
    ("marker", "void"),
    [
        ("-9999.9", "-9999.900390625"),
        ("-9999.900390625", "-9999.9"),
        ("-3.40282e+38", "-3.4028234663852886e+38"),
        ("-1.7976931348623157e+308", "-1.7976931348623157e+308"),
        ("-9999,9", "-9999,9004"),
        ("-9999", "-32768"),
        ("null", "null"),
        ("NULL", "null"),
        ("nan", "-nan"),
        ("*", "*"),
        ("1.#QNAN", "1.#QNAN"),
    ],
)
def test_a_void_is_filled_however_it_is_written(marker, void, tmp_path):
    text = f"ncols 3\nnrows 2\ncellsize 5\nNODATA_value {marker}\n{void} 7 7\n7 {void} 7\n"
    assert asc(tmp_path, text).heights.tolist() == [[7] * 3] * 2


def test_decimal_commas_are_read_and_those_that_could_mark_thousands_are_refused(tmp_path):
    land = asc(tmp_path, ASC.replace("10", "2,5").replace("1 2 3", "1,5 -2,25 3"))
    assert land.heights[1].tolist() == [1.5, -2.25, 3] and land.spacing == (2.5, 2.5)
    with pytest.raises(InputError, match=r"line 7: 1,250 could be 1\.250 or 1250"):
        asc(tmp_path, ASC.replace("1 2 3", "1,250 2,500 3"))
    with pytest.raises(InputError, match=r"3 heights, not 3 by 2"):
        asc(tmp_path, ASC.replace("1 2 3\n4 5 6", "1,5 2,5 3,5"))


def test_text_from_windows_powershell_is_read(tmp_path):
    (tmp_path / "a.asc").write_text(ASC, encoding="utf-16")
    assert read_asc(tmp_path / "a.asc").heights.sum() == 21


SMALL = "ncols 3\nnrows 2\nxllcorner 10\nyllcorner 59.985\ncellsize 0.02\n1 2 3\n4 5 100\n"
GLOBE = 'GEOGCS["a",DATUM["b",SPHEROID["c",6378137.0,298.25]],UNIT["Degree",0.0174532925199433]]'
UTM = f'PROJCS["d",{GLOBE},PROJECTION["Transverse_Mercator"],UNIT["Meter",1.0]]'
STATE_PLANE = UTM.replace('"Meter",1.0', '"Foot_US",0.3048006096012192')
IN_DEGREES, IN_FEET = (1111.95, 2223.9), (0.006096, 0.006096)


@pytest.mark.parametrize(
    ("prj", "units", "spacing", "top"),
    [
        (UTM, "AUTO", (0.02, 0.02), 100),
        (UTM, "METRES", (0.02, 0.02), 100),
        ("", "METRES", (0.02, 0.02), 100),
        ("Unknown", "METRES", (0.02, 0.02), 100),
        (GLOBE, "AUTO", IN_DEGREES, 100),
        ("", "DEGREES", IN_DEGREES, 100),
        ("Projection GEOGRAPHIC\r\nZunits FEET\r\nUnits DD\r\n", "AUTO", IN_DEGREES, 30.48),
        (STATE_PLANE + ',VERTCS["e",UNIT["Meter",1.0]]', "AUTO", IN_FEET, 100),
        (STATE_PLANE, "FEET", IN_FEET, 30.48),
        (STATE_PLANE, "FEET_ACROSS", IN_FEET, 100),
    ],
    ids=range(10),
)
def test_the_units_are_the_prj_s_or_else_the_setting_s(prj, units, spacing, top, tmp_path):
    land = asc(tmp_path, SMALL, prj, units)
    assert land.spacing == pytest.approx(spacing, rel=1e-4) and land.heights.max() == pytest.approx(top)


@pytest.mark.parametrize(
    ("text", "prj", "units", "message"),
    [
        (SMALL, "", "AUTO", "0.02 could be in metres or in degrees"),
        (SMALL.replace("0.02", "0.25"), "", "AUTO", "0.25 could be in metres or in degrees"),
        (SMALL, STATE_PLANE, "AUTO", "no unit for the heights"),
        (SMALL, UTM, "DEGREES", "gives other units"),
        (SMALL, UTM[:-25], "AUTO", "a.prj is cut short"),
        (ASC, GLOBE, "AUTO", "off the globe"),
    ],
    ids=range(6),
)
def test_units_that_are_in_doubt_are_refused(text, prj, units, message, tmp_path):
    with pytest.raises(InputError, match=message):
        asc(tmp_path, text, prj, units)


@pytest.mark.parametrize(
    ("west", "south", "cell", "metres"),
    [(0, 0, 0.02, 0.02), (500_000, 40, 0.02, 0.02), (10, 20, 30, 30), (10, 20, 0.00027778, 30.888)],
)
def test_a_header_can_leave_no_doubt_of_the_units(west, south, cell, metres, tmp_path):
    text = f"ncols 2\nnrows 2\nxllcorner {west}\nyllcorner {south}\ncellsize {cell}\n.01 .02 .03 .04"
    assert asc(tmp_path, text).spacing[1] == pytest.approx(metres, rel=1e-4)


def test_a_grid_that_would_be_a_spike_in_metres_is_refused(tmp_path):
    with pytest.raises(InputError, match="far higher than wide"):
        asc(tmp_path, "ncols 2\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 0.01\n250 300 320 350")


def test_a_northern_tile_has_half_as_many_columns(tmp_path):
    samples = np.add.outer(np.arange(3601), 2 * np.arange(1801))
    samples.astype(">i2").tofile(tmp_path / "N59E010.hgt")
    land = read_hgt(tmp_path / "N59E010.hgt")
    assert np.array_equal(land.heights, samples[::-1])
    assert land.size == pytest.approx((56_436, 111_195), rel=1e-4)
