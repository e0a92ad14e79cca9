from types import SimpleNamespace

import pytest

from hypocaust.core.known_heater import KnownHeater
from hypocaust.core.ledger.core import Ledger
from hypocaust.core.ledger.pool import Pool
from hypocaust.core.ledger.rates import Rates
from hypocaust.core.telemetry.alarms import Alarm, alarm_of
from hypocaust.core.telemetry.core import LIVE, Telemetry
from hypocaust.core.telemetry.energy import Energy
from hypocaust.core.telemetry.watch import STRANGER_KEPT_MS, Memory, Watch
from hypocaust.services.heaters import HeaterDirectory
from hypocaust.services.monitor import Monitor
from hypocaust.wire.codec import decode, encode
from hypocaust_firmware.wire import faults
from tests.support.pulls import pull

MINUTE, HOUR = 60_000, 3_600_000


def no_energy():
    return Energy(Ledger(), Rates(), Pool(shared=False))


def hear(watch, now_ms, name, said):
    known = (name in watch.heaters and watch.heaters[name].known) or KnownHeater(name, "s")
    if known.take(now_ms, said):
        watch.on_pull(known, said)


def sampled(watch, now_ms, measurement="alarm"):
    lines = [
        each for some in Telemetry(watch, no_energy(), LIVE).sample(now_ms, None) for each in some
    ]
    return [each.rpartition(" ")[0] for each in lines if each.startswith(measurement + ",")]


def test_a_heater_that_dies_hot_alarms_until_it_says_that_it_is_well():
    watch = Watch()
    hear(watch, 0, "h", pull(temp_mc=90_000, faults=(faults.OVER_TEMPERATURE,)))
    both = [f"alarm,alarm={name},heater=h,site=s" for name in ("over-temperature", "offline")]
    assert sampled(watch, 24 * HOUR) == [f"{each} active=1" for each in both]
    assert sampled(watch, 24 * HOUR, "heater") == [
        'heater,heater=h,site=s online=0,age_s=86400,faults="over-temperature"'
    ]
    hear(watch, 25 * HOUR, "h", pull(boot=2))
    assert sampled(watch, 25 * HOUR) == [f"{each} active=0" for each in both]
    assert sampled(watch, 25 * HOUR + 1) == []


async def test_alarms_outlive_the_coordinator(tmp_path, caplog):
    def started():
        return Monitor(tmp_path, SimpleNamespace(core=None), HeaterDirectory(), no_energy(), None)

    monitor = started()
    monitor.watch.enrol(0, {"h": "s"})
    hear(monitor.watch, 0, "h", pull(faults=(faults.RISE_WITHOUT_HEAT,)))
    await monitor.sample()
    assert started().watch.heaters["h"].alarms(HOUR) == (Alarm.STUCK_RELAY, Alarm.OFFLINE)

    (tmp_path / "alarms.json").write_text("{")
    assert not started().watch.heaters and "alarms.json" in caplog.text


def restarted(watch, now_ms):
    after = Watch()
    after.recall(now_ms, decode(Memory, encode(watch.remember())))
    return after


def test_a_restart_raises_no_alarm_of_its_own():
    watch, overdue = Watch(), pull(temp_mc=20_000, faults=(faults.HYGIENE_OVERDUE,))
    hear(watch, 0, "h", overdue)  # just after a bath
    standing = sampled(watch, 0)
    watch = restarted(watch, 200 * HOUR)
    assert sampled(watch, 200 * HOUR) == standing
    assert Alarm.OFFLINE in watch.heaters["h"].alarms(201 * HOUR)
    hear(watch, 200 * HOUR, "h", overdue)  # just after another
    assert sampled(watch, 200 * HOUR + 1) == standing


def test_a_heater_that_was_revoked_while_the_coordinator_was_down_alarms_no_more():
    watch = Watch()
    watch.enrol(0, {"h": "s"})
    assert sampled(watch, HOUR) == ["alarm,alarm=offline,heater=h,site=s active=1"]
    watch = restarted(watch, 2 * HOUR)
    watch.enrol(2 * HOUR, {})
    assert sampled(watch, 2 * HOUR) == ["alarm,alarm=offline,heater=h,site=s active=0"]


def test_an_enrolled_heater_is_missed_until_it_is_revoked_and_a_stranger_for_a_week():
    watch = Watch()
    watch.enrol(0, {"enrolled": "s"})
    hear(watch, 0, "stranger", pull())
    assert sampled(watch, 4 * MINUTE) == []
    assert len(sampled(watch, 6 * MINUTE)) == 2
    assert sampled(watch, STRANGER_KEPT_MS + 1) == [
        "alarm,alarm=offline,heater=enrolled,site=s active=1",
        "alarm,alarm=offline,heater=stranger,site=s active=0",
    ]
    watch.enrol(STRANGER_KEPT_MS, {})
    assert sampled(watch, STRANGER_KEPT_MS + 2) == [
        "alarm,alarm=offline,heater=enrolled,site=s active=0"
    ]


@pytest.mark.parametrize(
    ("state", "cold"),
    [
        ({"temp_mc": 15_000, "upper_mc": 39_000}, True),
        ({"temp_mc": 15_000, "upper_mc": 41_000}, False),
        ({"temp_mc": 14_000, "target_mc": 15_000, "mode": "away"}, False),
        ({"temp_mc": None}, False),
        ({"kind": "room", "temp_mc": 16_900, "target_mc": 20_000}, True),
        ({"kind": "room", "temp_mc": 17_100, "target_mc": 20_000}, False),
        ({"kind": "room", "temp_mc": 6000, "target_mc": 20_000, "mode": "off"}, False),
        ({"kind": "room", "temp_mc": 3000, "target_mc": 7000, "mode": "off"}, True),
    ],
)
def test_too_cold_takes_three_hours_short_of_what_the_household_chose(state, cold):
    watch = Watch()
    for seq, now_ms in enumerate((0, 3 * HOUR - 1, 3 * HOUR)):
        hear(watch, now_ms, "h", pull(seq=seq, **state))
        assert watch.heaters["h"].alarms(now_ms) == (Alarm.TOO_COLD,) * (cold and seq == 2)


def test_only_boots_that_are_close_together_are_a_loop():
    watch = Watch()

    def alarms(now_ms, **changes):
        hear(watch, now_ms, "h", pull(**changes))
        return watch.heaters["h"].alarms(now_ms)

    assert alarms(0, boot=40) == ()
    assert alarms(48 * HOUR, boot=50) == ()  # ten boots, at some time in two days
    assert alarms(50 * HOUR, boot=900, meter=7) == ()  # a spare
    for boot in (901, 900, 901, 900, 901, 903):  # late pulls are not boots
        assert alarms(50 * HOUR, boot=boot, meter=7) == ()
    assert alarms(50 * HOUR + MINUTE, boot=904, meter=7) == (Alarm.REBOOT_LOOP,)
    assert alarms(51 * HOUR, boot=904, seq=2, meter=7) == ()


def test_no_fault_is_ignored_and_none_becomes_a_tag():
    named = {getattr(faults, name) for name in dir(faults) if name.isupper()}
    others = {fault for fault in named if alarm_of(fault) == Alarm.OTHER_FAULT}
    assert others == {faults.FLASH_FAILED, faults.SETTINGS_RESET, faults.BOARD_SILENT}
    watch = Watch()
    hear(watch, 0, "h", pull(faults=("new, in=2040", "another")))
    assert sampled(watch, 0) == ["alarm,alarm=other-fault,heater=h,site=s active=1"]


def test_the_rate_of_points_has_a_bound_whatever_the_fleet_says():
    watch, said = Watch(), pull()
    for name in [f"h{n}" for n in range(12_000)] * 3:
        hear(watch, 0, name, said)
    telemetry = Telemetry(watch, no_energy(), LIVE)
    slices = [len(lines) for lines in telemetry.sample(0, None)]
    assert sum(slices) == 12_001 and max(slices) <= 250
    assert sum(slices) / (telemetry.period_ms / 1000) <= 500


def test_a_heater_that_was_never_enrolled_is_still_expected_after_a_restart():
    watch = Watch()
    hear(watch, 0, "stranger", pull())
    watch = restarted(watch, MINUTE)
    assert sampled(watch, MINUTE) == []
    assert sampled(watch, HOUR) == ["alarm,alarm=offline,heater=stranger,site=s active=1"]
