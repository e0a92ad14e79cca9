import pytest

from hypocaust.base.errors import BadInput
from hypocaust.formats.forecast import Slot
from hypocaust.formats.forecast_file import read_forecasts

NOON_MS, HOUR_MS = 1_715_601_600_000, 3_600_000


def read(tmp_path, text):
    (path := tmp_path / "pv.csv").write_text(text)
    return {site: forecast.slots for site, forecast in read_forecasts(path).items()}


@pytest.mark.parametrize(
    "text",
    [
        "site,time,mean_w,sd_w\nmain,2024-05-13T12:00Z,1500,250",
        "Site;Start (Europe/Paris);Mean (kW);SD (kW)\r\nmain;13.05.2024 14:00;1,5;0,25",
        "site,time,mean (kilowatts),sd\nmain,2024-05-13T12:00Z,1.5,0.25",
        "site,time,mean_kw,sd_w\nmain,2024-05-13T12:00Z,1.5,250",
        "time,site,power,sigma\n2024-05-13 14:00+02:00,main,1500,250",
    ],
)
def test_units_zones_and_spellings(tmp_path, text):
    assert read(tmp_path, text) == {"main": [Slot(NOON_MS, NOON_MS + HOUR_MS, 1500, 250)]}


@pytest.mark.parametrize(
    "headings", ["mean (MW),sd", "mean (kWh),sd", "mean (W/m2),sd", "mean_w,sd (%)"]
)
def test_another_unit_is_not_taken_for_watts(tmp_path, headings):
    with pytest.raises(BadInput, match="is not in W or kW"):
        read(tmp_path, f"site,time,{headings}\nmain,2024-05-13T12:00Z,2,1")


def test_the_evenings_last_row_does_not_shine_all_night(tmp_path):
    times = ("14 06:00", "13 12:00", "13 13:00", "13 14:00")
    slots = read(tmp_path, "site,time (UTC),mean\n" + "".join(f"a,2024-05-{t},9\n" for t in times))[
        "a"
    ]
    assert [(slot.start_ms - NOON_MS) / HOUR_MS for slot in slots] == [0, 1, 2, 18]
    assert {slot.end_ms - slot.start_ms for slot in slots} == {HOUR_MS}


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ("a,2024-05-13 12:00,-5", "line 2.*outside 0"),
        ("a b,2024-05-13 12:00,5", "line 2.*not a site's name"),
        ("a,2024-05-13 12:00,5\na,2024-05-13 12:00,6", "line 3.*line 2 has another"),
        ("a,2024-05-13 12:00,", "no row has a forecast"),
    ],
)
def test_mistakes_name_their_line(tmp_path, rows, complaint):
    with pytest.raises(BadInput, match=complaint):
        read(tmp_path, "site,time (UTC),mean\n" + rows)


def test_a_time_without_a_zone_is_not_taken_for_utc(tmp_path):
    with pytest.raises(BadInput, match=r"line 2.*zone; name it in the heading"):
        read(tmp_path, "site,time,mean\nmain,2024-05-13 12:00,5")
