"""Outdoor temperature and sunlight from PVGIS's CSV, EnergyPlus's EPW, or a plain table."""

import re
from collections.abc import Sequence
from datetime import datetime, time, timedelta

from hypocaust.base.errors import BadInput
from hypocaust.formats.tables.reader import MAX_BYTES, Layout, parse_table
from hypocaust.formats.tables.sheets import read_sheets
from hypocaust.formats.tables.table import Row, Table
from hypocaust.formats.textfile import FilePath, quoted
from hypocaust_hil.plant.draws import DAY_S
from hypocaust_hil.plant.weather import RecordedWeather, Series

_TEMPERATURE_HEADINGS = (
    *("temperature", "temp", "t2m", "temperature_2m", "temp_air", "air temperature", "dry bulb"),
    *("outdoor", "outdoor temperature", "outside temperature"),
)
UNIT_ENDINGS = ("", "c", "f", "k", "deg c", "deg f", "celsius", "fahrenheit")
LAYOUT = Layout(
    {
        "time": ("timestamp", "datetime", "time_utc"),
        "date": (),
        "temperature": tuple(
            f"{name} {unit}" for name in _TEMPERATURE_HEADINGS for unit in UNIT_ENDINGS
        ),
        "irradiance": ("irradiance_w_m2", "ghi", "ghi_w_m2", "G(h)", "G(i)", "shortwave_radiation"),
    },
    required=("time|date", "temperature"),
)

_COLDEST_C, _HOTTEST_C = -90, 60
_NO_READING = (-999, -9999, -999.9, 9999)
_MAX_IRRADIANCE_W_M2 = 10_000
_COMMON_YEAR, _LEAP_YEAR = 2001, 2004

_EPW = re.compile(r'\s*"?LOCATION"?([,;\t]).*?^"?DATA PERIODS[^\n]*\n', re.I | re.S | re.M)
_EPW_TEMPERATURE, _EPW_IRRADIANCE = 6, 13
_EPW_NO_TEMPERATURE = 99.9


def is_weather(text: str) -> bool:
    return bool(_EPW.match(text)) or LAYOUT.fits(text)


def read_weather(path: FilePath) -> RecordedWeather:
    sheets = read_sheets(path, MAX_BYTES)
    text = sheets[0].text
    if epw := _EPW.match(text):
        table, moments, step_s = _epw(str(path), text, epw)
    else:
        table, step_s = parse_table(sheets, LAYOUT), 0
        moments = _on_one_clock(table.times("time"))
    moments = _in_one_year(moments)
    temperatures = _temperatures_c(
        table, (*_NO_READING, _EPW_NO_TEMPERATURE) if epw else _NO_READING
    )
    irradiances = [
        None if value is None or value in _NO_READING else max(value, 0)
        for value in table.numbers("irradiance", -_MAX_IRRADIANCE_W_M2, _MAX_IRRADIANCE_W_M2)
    ]
    start = datetime.combine(min(moments), time())
    times_s = [(moment - start).total_seconds() for moment in moments]
    period_s = (max(times_s) // DAY_S + 1) * DAY_S
    # EPW gives the temperature at the end of each step, and the mean sunlight during it.
    series = _series([t_s + step_s for t_s in times_s], temperatures, period_s)
    if series is None:
        raise BadInput(f"{path}: no row has a temperature; fill in the column")
    sunlight = _series([t_s + step_s / 2 for t_s in times_s], irradiances, period_s)
    return RecordedWeather(start, series, sunlight, skipped=len(table.rows) - len(series.values))


def _series(times_s: list[float], values: Sequence[float | None], period_s: float) -> Series | None:
    samples: dict[float, float] = {}
    for t_s, value in zip(times_s, values, strict=True):
        if value is not None:
            samples.setdefault(t_s % period_s, value)
    ordered = sorted(samples)
    return Series(ordered, [samples[t_s] for t_s in ordered], period_s) if samples else None


def in_celsius(table: Table, column: str, no_reading: Sequence[float] = ()) -> list[float | None]:
    """The column, converted from the unit that its heading names."""
    words = table.heading_words(column)
    zero, scale = 0.0, 1.0
    if words & {"f", "degf", "fahrenheit"}:
        zero, scale = 32, 5 / 9
    elif words & {"k", "kelvin"}:
        zero = 273.15
    values = table.numbers(column)
    return [None if v is None or v in no_reading else (v - zero) * scale for v in values]


def _temperatures_c(table: Table, no_reading: Sequence[float]) -> list[float | None]:
    temperatures = in_celsius(table, "temperature", no_reading)
    for row, celsius in zip(table.rows, temperatures, strict=True):
        if celsius is not None and not _COLDEST_C <= celsius <= _HOTTEST_C:
            raise table.error(
                row,
                f"{quoted(row['temperature'])} is not an outdoor temperature; if it is not in "
                "Celsius, put the unit in the heading, as in 'temperature (F)'",
                "temperature",
            )
    return temperatures


def _on_one_clock(moments: list[datetime]) -> list[datetime]:
    zone = moments[0].tzinfo
    return [(m.astimezone(zone) if zone and m.tzinfo else m).replace(tzinfo=None) for m in moments]


def _in_one_year(moments: list[datetime]) -> list[datetime]:
    """A typical year takes each month from another year. Other records keep their dates."""
    months = {(moment.year, moment.month) for moment in moments}
    if len({month for _, month in months}) < len(months):
        return moments
    leap = any((moment.month, moment.day) == (2, 29) for moment in moments)
    typical = [moment.replace(year=_LEAP_YEAR if leap else _COMMON_YEAR) for moment in moments]
    shortened = (max(moments) - min(moments)) - (max(typical) - min(typical))
    return typical if shortened > timedelta(days=2) else moments


def _epw(source: str, text: str, header: re.Match[str]) -> tuple[Table, list[datetime], float]:
    """The records, the start of the step that each one covers, and the length of a step."""
    separator = header[1]
    rows, hours = [], []
    for line, record in enumerate(text[header.end() :].split("\n"), header[0].count("\n") + 1):
        cells = [cell.strip(' "') for cell in record.split(separator)]
        if not any(cells):
            continue
        try:
            year, month, day, hour = map(int, cells[:4])
            hours.append(datetime(year, month, day, hour - 1))
            named = {"temperature": cells[_EPW_TEMPERATURE], "irradiance": cells[_EPW_IRRADIANCE]}
        except (ValueError, IndexError, OverflowError):
            raise BadInput(
                f"{source}, line {line}: {quoted(record)} is not an EPW record, which starts "
                "with year, month, day and hour (1 to 24) and has 14 fields or more; correct it"
            ) from None
        rows.append(Row(line, named))
    if not rows:
        raise BadInput(f"{source}: has no records under DATA PERIODS; download it again")
    per_hour = hours.count(hours[0])
    step = timedelta(hours=1) / per_hour
    headings = {"temperature": "dry bulb", "irradiance": "global horizontal radiation"}
    moments = [hour + k % per_hour * step for k, hour in enumerate(hours)]
    return Table(source, separator, headings, [], rows), moments, step.total_seconds()
