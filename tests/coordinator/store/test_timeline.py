from hypothesis import given
from hypothesis import strategies as st

from hypocaust.store.timeline import Reading, Timeline

HOUR_MS = 3_600_000
KEEP_MS, START_MS = 240 * HOUR_MS, 10**12
Hours = st.integers(1, 300).map(lambda hours: hours * HOUR_MS)
Steps = st.just(0) | st.integers(-2000, 2000).map(lambda hours: hours * HOUR_MS)


@given(st.lists(st.tuples(Hours, Steps, st.booleans()), max_size=12))
def test_nothing_expires_early_and_every_leap_is_outlived(history):
    timeline, true_ms, wall_ms, stamped = Timeline(0, [(0, START_MS)]), 0, START_MS, []
    for passed_ms, step_ms, stopped in history:
        stamped.append((true_ms, wall_ms))
        true_ms, wall_ms = true_ms + passed_ms, wall_ms + passed_ms + step_ms
        timeline.note(Reading(wall_ms, None if stopped else passed_ms), believed_stop_ms=0)
        timeline.forget_beyond(KEEP_MS)
        expired = [at_ms for at_ms, stamp_ms in stamped if stamp_ms < timeline.before(KEEP_MS)]
        assert all(true_ms - at_ms >= KEEP_MS for at_ms in expired)
    timeline.note(Reading(wall_ms + KEEP_MS, KEEP_MS), believed_stop_ms=0)
    assert timeline.before(KEEP_MS) == wall_ms


def test_a_short_stop_counts_as_time_and_a_long_one_does_not():
    timeline = Timeline(0, [(0, START_MS)])
    assert timeline.note(Reading(START_MS + HOUR_MS, None), HOUR_MS) == 0
    assert timeline.note(Reading(START_MS + 40 * HOUR_MS, None), HOUR_MS) > 38 * HOUR_MS
    assert timeline.before(KEEP_MS) == START_MS + HOUR_MS + 1 - KEEP_MS
