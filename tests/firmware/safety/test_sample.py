"""A sensor's latest reading. This also runs against mutants, so it uses no fixtures."""

from hypocaust_firmware.safety.sample import Sample


def test_a_sample_starts_empty_and_expires():
    sample = Sample(1000)
    assert sample.value_mc(0) is None
    sample.offer(0, 50_000)
    sample.offer(5000, None)
    assert [sample.value_mc(ms) for ms in (9999, 10_000)] == [50_000, None]
    slow = Sample(30_000)
    slow.offer(0, 50_000)
    assert [slow.value_mc(ms) for ms in (59_999, 60_000)] == [50_000, None]


def test_a_leap_is_believed_only_when_the_next_reading_agrees():
    sample, seen = Sample(1000), []
    for mc in (50_000, 70_001, 50_000, 0, 51_000, 85_000, 85_000, 65_000):
        sample.offer(0, mc)
        seen.append(sample.value_mc(0))
    assert seen == [50_000, 50_000, 50_000, 50_000, 51_000, 51_000, 85_000, 65_000]
