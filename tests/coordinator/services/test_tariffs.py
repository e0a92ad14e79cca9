import time
from dataclasses import replace
from datetime import UTC, datetime

from hypocaust.formats.prices import read_prices
from hypocaust.formats.tariff import tariff_at
from hypocaust.services.heaters import HeaterDirectory
from hypocaust.services.tariffs import TariffService
from hypocaust.wire.codec import decode
from hypocaust.wire.heater import Pull, Tariff

PULL = Pull(1, 1, 90_000, "tank", 1, 4, 1, 4, 10**6, 100, 800_000, 40_000, 60_000, 1)
NOON_S = 1_800_014_400


def write(file, start_s, step_s, prices):
    rows = (
        f"{datetime.fromtimestamp(start_s + k * step_s, UTC).isoformat()},{price}\n"
        for k, price in enumerate(prices)
    )
    file.write_text("time,price per MWh\n" + "".join(rows))
    return file


def test_quarter_hours_reach_a_day_ahead_as_half_hours_and_stop_at_a_gap(tmp_path):
    prices = read_prices(write(tmp_path / "p.csv", NOON_S, 900, [1, 80, -3, "-", "-", "-", 9, 9]))
    assert tariff_at(prices, NOON_S + 1000) == Tariff(NOON_S, 1800, [4050, -300])
    days = read_prices(write(tmp_path / "days.csv", NOON_S, 900, list(range(192))))
    assert tariff_at(days, NOON_S).prices == [50 + 200 * half for half in range(48)]
    assert tariff_at(prices, NOON_S - 1) is None


async def test_heaters_are_told_once_and_again_after_a_reboot_or_new_prices(tmp_path):
    hour_s = int(time.time()) // 3600 * 3600
    file, told = write(tmp_path / "p.csv", hour_s, 3600, [50] * 72), []

    def route(heater, leaf, payload):
        if leaf == "tariff":
            told.append(decode(Tariff, payload).prices)
        return True

    heaters = HeaterDirectory()
    heaters.add_site("main", route)
    tariffs = TariffService(file, heaters)
    for boot, seq in ((1, 1), (1, 2), (2, 1)):
        heaters.pulled("main", "t1", replace(PULL, boot=boot, seq=seq))
    assert told == [[5000] * 48] * 2

    file.write_text("half written")
    await tariffs.look()
    heaters.pulled("main", "t1", replace(PULL, boot=3))
    write(file, hour_s, 3600, [700] * 72)
    await tariffs.look()
    heaters.pulled("main", "t1", replace(PULL, boot=3, seq=2))
    assert [prices[0] for prices in told] == [5000, 5000, 5000, 70_000]
