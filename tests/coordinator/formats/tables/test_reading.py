"""A table reads the same however it was saved, or the message names what is unclear."""

import gzip
from datetime import UTC, datetime

import pytest

from hypocaust.base.errors import BadInput
from hypocaust.formats.tables.cells import safe_cell
from hypocaust.formats.tables.reader import Layout, parse_table, read_table
from hypocaust.formats.tables.sheets import Sheet
from hypocaust.formats.textfile import MIB, read_text, read_toml

LAYOUT = Layout({"time": (), "date": (), "litres": ("volume",), "who": ()}, ("time|date", "litres"))
CLEAN = "time,litres,who\n2024-01-13 06:30,1.5,Zoë\n2024-02-01 18:00,1200,b\n"
GERMAN = "time;litres;who\n13.01.2024 06:30;1,5;Zoë\n01.02.2024 18:00;1.200;b\n"


def table(*lines):
    return parse_table([Sheet("t.csv", "\n".join(lines))], LAYOUT)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16-be"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r").encode("cp1252"),
        CLEAN.replace(",", " | ").encode(),
        CLEAN.replace("time,litres", '"TIME", Volume (L) ').encode(),
        CLEAN.replace("\n", ",,\n,,\n\n").encode(),
        CLEAN.replace("time", "date,time").replace(" ", ",").encode(),
        f'Water, 5" pipe\n"open quote\n\n{CLEAN}\nSource: meter,2024\n'.encode(),
        CLEAN.replace("who\n", "who\n,L,\n# checked, twice\n").encode(),
        f"{CLEAN}Total,1201.5,\n".encode(),
        f"sep=;\n{GERMAN}".encode("cp1252"),
        gzip.compress(GERMAN.encode(), mtime=0),
    ],
    ids=range(14),
)
def test_every_way_of_saving_gives_the_same_table(tmp_path, saved):
    (tmp_path / "t.csv").write_bytes(saved)
    found = read_table(tmp_path / "t.csv", LAYOUT)
    assert found.times("time") == [datetime(2024, 1, 13, 6, 30), datetime(2024, 2, 1, 18)]
    assert found.numbers("litres") == [1.5, 1200]
    assert found.texts("who") == ["Zoë", "b"]


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-01-13T18:00:00",
        "2024/1/13 18:00",
        "13/01/2024 18.00",
        "1/13/24 6:00 PM",
        "13-Jan-24 6pm",
        "Saturday, January 13th, 2024 18:00",
        "20240113:1800",
        "45304.75",
        "2024-01-13 19:00 +0100",
        "13.01.2024 19:00 (CET)",
        "2024-01-13T18:00:00.000Z",
        "1705168800",
        "13. Januar 2024 6 p.m.",
        "1705168800000",
        "13 Jan 2024 19h00 UTC+1",
        "2024-01-13T24:00+06:00",
    ],
)
def test_dates_may_be_spelt_in_many_ways(spelling):
    (moment,) = table("time;litres", f"{spelling};1").times("time")
    assert moment.replace(tzinfo=moment.tzinfo or UTC) == datetime(2024, 1, 13, 18, tzinfo=UTC)


def test_numbers_may_be_spelt_in_many_ways():
    cells = ["1 234,5", "1'234.5", "1,234.5", "1.234,5", "\u22122", "€ 3", "1E-2", ",5", "-", "N/A"]
    found = table("time;litres", *(f"2024-01-01;{cell}" for cell in cells)).numbers("litres")
    assert found == [1234.5] * 4 + [-2, 3, 0.01, 0.5, None, None]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["time,litres", "01/02/2024,1"], "line 2, column 'time': '01/02/2024' is ambiguous"),
        (["time;litres", "2024-01-01;1.234"], "line 2.*ambiguous.*write 1.2340 or 1234"),
        (["time,litres", '2024-01-01,"1,234"'], "line 2.*ambiguous"),
        (["time,litres", "2024-01-01,1,5"], "line 2: has more cells"),
        (["time,litres", "2024-02-30,1"], "line 2.*not a real date"),
        (["time,litres", "2024-01-01,1", "soon,1"], "line 3.*not a date"),
        (["time,litres", "13/01/2024,1", "01/14/2024,1"], "line 3.*not a real date"),
        (["time,litres", "Jan 2024,1"], "line 2.*not a real date"),
        (["time,litres", "13 Jan 18:00,1"], "line 2.*not a real date"),
        (["time,litres", "010224,1"], "line 2.*not a real date"),
        (["time,litres", "2024-01-01 10:00 EST,1"], "line 2.*not a real date"),
        (["time,litres", "2024-01-01,inf"], "line 2.*not a number"),
        (["time,litres", "2024-01-01,1e999"], "line 2.*too large"),
        (["time,litres", "2024-01-01,\x1b[2J"], r"'\\x1b\[2J' is not a number"),
        (["time,litres,who", '2024-01-01,1,"a', "2024-01-02,1,b"], "line 2.*close its quote"),
        (["time,litres,volume", "2024-01-01,1,2"], "both 'litres' and 'volume'"),
        (["title", "time,water", "2024-01-01,1"], "line 2: has no column litres"),
        (["2024-01-01,1"], "has no header"),
        (["time,litres", ""], "has no rows"),
    ],
)
def test_what_is_unclear_is_named(lines, message):
    with pytest.raises(BadInput, match=f"t.csv.*{message}"):
        found = table(*lines)
        found.times("time")
        found.numbers("litres")


def test_line_numbers_survive_titles_and_cells_of_several_lines():
    found = table("title", "", "time,litres,who", '2024-01-01,1,"a', 'b"', "", "2024-01-02,2")
    assert [(row.line, row["who"]) for row in found.rows] == [(4, "a\nb"), (7, "")]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"0" * (MIB + 1), "is more than the limit of 1 MiB"),
        (gzip.compress(b"0" * MIB) * 500, "unpacks to more than the limit of 1 MiB"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        (b"PK\x03\x04\x14\0\0\0\x08", "unpack it"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "not a text file"),
    ],
    ids=range(5),
)
def test_files_too_large_or_not_text_are_refused(tmp_path, saved, message):
    (tmp_path / "f").write_bytes(saved)
    with pytest.raises(BadInput, match=message):
        read_text(tmp_path / "f", MIB)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_toml_is_read_as_notepad_saves_it(tmp_path, encoding):
    (tmp_path / "a.toml").write_bytes('name = "Zoë"\r\ndays = 2\r\n'.encode(encoding))
    assert read_toml(tmp_path / "a.toml") == {"name": "Zoë", "days": 2}


def test_a_toml_error_shows_the_line_and_the_mend(tmp_path):
    (tmp_path / "a.toml").write_text("a = 1\ndays = 1,5\n")
    with pytest.raises(BadInput, match=r"line 2.*'days = 1,5'.*with a point"):
        read_toml(tmp_path / "a.toml")


def test_text_never_becomes_a_formula_and_numbers_stay_numbers():
    risky = ["=1+1", "+a", "-1+1", "@a", "\t=a", "a;=b", "a\r=b"]
    expected = ["'=1+1", "'+a", "'-1+1", "'@a", "' =a", "a;'=b", "a =b"]
    assert [safe_cell(text) for text in risky] == expected
    assert [safe_cell(v) for v in (-1.5, -1e-07, None, "a-b")] == ["-1.5", "-1e-07", "", "a-b"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["time,price\n0,£5\n", "a;°C\n1;°C2\n", "a;µ\n1;µ2\n\n"])
def test_a_short_file_is_read_right_in_every_encoding(tmp_path, text, encoding):
    (tmp_path / "f").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "f", MIB) == text


def test_short_days_and_years_do_not_depend_on_todays_date():
    found = table("time;litres", "2024/1/2 06:34;1", "2 Jan 75;1", "2 Jan 69;1").times("time")
    assert found == [datetime(2024, 1, 2, 6, 34), datetime(1975, 1, 2), datetime(2069, 1, 2)]
