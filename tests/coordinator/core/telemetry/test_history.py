"""A heater's chart shows the energy that its counters gained, whenever its reports came."""

import pytest

from hypocaust.base import clock
from hypocaust.core.known_heater import KnownHeater
from hypocaust.core.telemetry.history import DAY_MS, SPANS_MAX, History
from hypocaust.services.histories import Histories
from tests.support.pulls import pull

MINUTE = 60_000


def element_j(spans):
    return sum(span.resistance_w * span.length_ms / 1000 for span in spans)


def test_an_element_that_is_on_at_every_tenth_minute_is_drawn_at_a_tenth_for_a_whole_day():
    history = History("t", 0, pull(resistance_w=2000))
    for minute in range(1, 3 * 1440):
        counted_j = 120_000 * ((minute + 9) // 10)
        said = pull(resistance_w=2000 * (minute % 10 == 0), resistance_j=counted_j)
        history.add(minute * MINUTE, said)
    spans = history.spans(history.seen_ms)
    assert len(spans) <= SPANS_MAX and spans[0].from_ms <= history.seen_ms - DAY_MS
    assert [span.resistance_w for span in spans] == pytest.approx([200] * len(spans))
    few = history.spans(history.seen_ms, most=40)
    assert len(few) <= 42 and element_j(few) == pytest.approx(element_j(spans))


def test_a_silence_is_a_gap_and_the_jump_after_a_power_cut_is_no_heat():
    history = History("t", 0, pull(boards_w=100))
    history.add(MINUTE, pull(boot=2, boards_w=100, boards_j=360_000, resistance_j=360_000))
    history.add(2 * MINUTE, pull(boot=2, boards_w=100, boards_j=360_000, resistance_j=360_000))
    history.add(60 * MINUTE, pull(boot=2, boards_j=900_000, resistance_j=360_000))
    history.add(61 * MINUTE, pull(boot=2, boards_j=903_000, resistance_j=360_000, temp_mc=None))
    spans = history.spans(61 * MINUTE)
    assert [(span.from_ms // MINUTE, span.boards_w) for span in spans] == [
        (0, 100),
        (1, 100),
        (60, 50),
    ]
    assert element_j(spans) == 0 and spans[-1].temp_mc is None


async def test_a_restart_keeps_the_chart_and_the_counters_fill_what_it_missed(tmp_path, caplog):
    def hear(histories, ago_min, name="t", **said):
        histories.on_pull(KnownHeater(name, "s", now_ms - ago_min * MINUTE), pull(**said))

    file, now_ms = tmp_path / "history.jsonl", clock.now_ms()
    before = Histories(file)
    hear(before, 6)
    hear(before, 5, resistance_j=60_000, target_mc=150_000)
    hear(before, 5, name="revoked")
    await before.save({"t"})
    after = Histories(file)
    hear(after, 0, resistance_j=660_000)
    assert [span.resistance_w for span in after.get("t").spans(now_ms)] == [1000, 2000]
    assert after.get("revoked") is None

    file.write_bytes(file.read_bytes() + b"{")
    assert Histories(file).get("t") and "history.jsonl" in caplog.text


def test_reports_that_arrive_in_a_bunch_draw_no_surge():
    history = History("t", 0, pull())
    for sent_s, heard_ms in ((4, 4000), (5, 4990), (6, 5010), (10, 10_000), (15, 14_999)):
        history.add(heard_ms, pull(resistance_j=2000 * sent_s))
    history.add(15_001, pull(resistance_j=31_000))
    spans = history.spans(15_001)
    assert max(span.resistance_w for span in spans) < 2400
    assert element_j(spans) == pytest.approx(31_000)


def test_a_step_of_the_clock_leaves_no_gap_and_no_surge():
    history = History("t", 0, pull())
    history.add(MINUTE, pull(boards_j=6000))
    history.shift(10 * DAY_MS)
    history.add(now_ms := 10 * DAY_MS + 2 * MINUTE, pull(boards_j=12_000))
    ages = [(now_ms - span.from_ms, span.boards_w) for span in history.spans(now_ms)]
    assert ages == [(2 * MINUTE, 100), (MINUTE, 100)]
