"""Price files become intervals of UTC, whatever the clocks did."""

from datetime import UTC, datetime, timedelta

import pytest

from hypocaust.base.errors import BadInput
from hypocaust.formats.prices import read_prices

ENTSOE = '"MTU (CET/CEST)","Day-ahead Price [EUR/MWh]","Currency","BZN|FR"'


@pytest.fixture
def read(tmp_path):
    def read(*lines, zone=UTC, unit="per MWh"):
        (tmp_path / "p.csv").write_text("\n".join(lines))
        return read_prices(tmp_path / "p.csv", zone, unit)

    return read


def utc(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


def entsoe_rows(day, hours_and_prices, minutes=60):
    for hour, price in hours_and_prices:
        start = day + timedelta(hours=hour)
        end = start + timedelta(minutes=minutes)
        yield f'"{start:%d.%m.%Y %H:%M} - {end:%d.%m.%Y %H:%M}","{price}","EUR"'


@pytest.mark.parametrize("empty_row", [[], [(2, "")]])
def test_a_day_of_23_hours_has_no_gap(read, empty_row):
    hours = sorted([(hour, hour) for hour in range(24) if hour != 2] + empty_row)
    prices = read(ENTSOE, *entsoe_rows(datetime(2022, 3, 27), hours))
    assert (prices.rows, prices.skipped, prices.gaps) == (23, len(empty_row), [])
    assert [prices.at(utc(2022, 3, 27, hour, 30)) for hour in (0, 1, 21, 22)] == [1, 3, 23, None]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("per_hour", [1, 4])
def test_a_day_of_25_hours_keeps_both_of_the_repeated_hours(read, order, per_hour):
    starts = [h + k / per_hour for h in (0, 1, 2, *range(2, 24)) for k in range(per_hour)]
    rows = entsoe_rows(datetime(2022, 10, 30), zip(starts, range(100), strict=False), 60 / per_hour)
    prices = read(ENTSOE, *list(rows)[::order])
    first_s, step_s = utc(2022, 10, 29, 22), 3600 / per_hour
    assert prices.intervals == [
        (first_s + k * step_s, first_s + (k + 1) * step_s, k) for k in range(25 * per_hour)
    ]


def test_dashes_are_gaps_and_negative_prices_are_prices(read):
    prices = read(ENTSOE, *entsoe_rows(datetime(2022, 1, 1), enumerate([-5.5, "-", "N/A", 20])))
    assert prices.gaps == [(utc(2022, 1, 1, 0), utc(2022, 1, 1, 2))]
    assert (prices.skipped, prices.mean_price, prices.at(utc(2022, 1, 1, 1))) == (2, 7.25, None)
    assert prices.per_kwh(utc(2022, 1, 1, 2)) == pytest.approx(0.02)
    assert prices.from_first_midnight().at(0) == -5.5


def test_entsoes_slashed_dates_are_day_first(read):
    prices = read(
        "MTU (UTC),Area,Day-ahead Price (EUR/MWh)", "01/02/2025 00:00:00 - 01/02/2025 00:15:00,FR,9"
    )
    assert prices.intervals == [(utc(2025, 2, 1), utc(2025, 2, 1, 0, 15), 9)]


def test_an_export_with_whole_lines_in_quotes_and_the_zone_in_each_cell(read):
    prices = read(
        '"MTU (CET/CEST),""Area"",""Day-ahead Price (EUR/MWh)"",""Intraday Price (EUR/MWh)"""',
        '"01.07.2024 02:00 - 01.07.2024 03:00 (CET/CEST),""BZN|FR"",""68.21"",' + '"' * 5,
    )
    assert prices.intervals == [(utc(2024, 7, 1), utc(2024, 7, 1, 1), 68.21)]


def test_a_plain_file_may_lack_rows_and_turn_to_quarter_hours(read):
    times = ["00:00", "01:00", "02:00", "05:00", "06:00", "06:15", "06:30"]
    prices = read("time,price", *(f"2025-10-01 {at},{k}" for k, at in enumerate(times)))
    assert [(end - start) / 60 for start, end, _ in prices.intervals] == [60] * 4 + [15] * 3
    assert prices.gaps == [(utc(2025, 10, 1, 3), utc(2025, 10, 1, 5))]


def test_a_tariffs_rows_last_until_the_next(read):
    prices = read(
        "TIME (EUROPE/PARIS);price (ct/kWh)",
        *("2024-07-01 00:00;15,5", "2024-07-01 07:00;30", "2024-07-01 23:00;15,5"),
    )
    assert prices.gaps == []
    assert [prices.per_kwh(utc(2024, 7, 1, h)) for h in (4, 5, 20)] == [0.155, 0.3, 0.3]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["time,price", "2022-10-30 02:00,1", "2022-10-30 02:00,2"], "line 3.*name the zone"),
        (["time (CET),price", "2022-03-27 02:30,1"], "line 2.*clocks skip"),
        (["time (Europe/Nowhere),price", "2022-03-27,1"], "zone.*unknown"),
        (["start,end,price", "2022-01-02,2022-01-01,1"], "line 2.*does not end after"),
        (["start,end,price", "2022-01-01,2022-01-03,1", "2022-01-02,2022-01-04,1"], "overlaps"),
        (["time,price", "2022-01-01,-"], "no row has a price"),
    ],
)
def test_contradictions_are_refused(read, lines, message):
    with pytest.raises(BadInput, match=message):
        read(*lines)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["time (UTC),price", "2024-01-01 00:00,25"], r"unit; head the column 'price \(EUR/MWh"),
        (["time,price (p/kWh)", "2024-01-01 00:00,25"], "line 2.*zone; name it in the heading"),
        (["time,price (p/kWh)", "2024-01-01 00:00Z,25", "2024-01-01 01:00,9"], "line 3.*zone"),
    ],
)
def test_neither_unit_nor_zone_is_guessed(read, lines, message):
    with pytest.raises(BadInput, match=message):
        read(*lines, zone=None, unit=None)


def test_of_entsoes_sequences_the_lowest_with_a_price_counts(read):
    def rows(sequence, hours_and_prices, minutes):
        for row in entsoe_rows(datetime(2024, 10, 27), hours_and_prices, minutes):
            yield f"{row},Sequence {sequence}"

    prices = read(
        "MTU (CET/CEST),Day-ahead Price (EUR/MWh),Currency,Sequence",
        *rows(2, [(1.5, 7), (2, 7), (2, 7), (3, 8)], 15),
        *rows(1, [(1, 1), (2, 2), (2, 3), (3, "-")], 60),
    )
    assert [interval.price for interval in prices.intervals] == [1, 2, 3, 8]
    assert (prices.gaps, prices.skipped) == ([], 4)
