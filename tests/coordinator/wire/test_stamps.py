import pytest

from hypocaust.wire.stamps import is_stale

LAST = (3, 40, 7)


@pytest.mark.parametrize(
    ("new", "while_valid", "afterwards"),
    [
        pytest.param((3, 41, 7), False, False, id="the next"),
        pytest.param((4, 1, 7), False, False, id="after a reboot"),
        pytest.param(LAST, True, True, id="a repeat"),
        pytest.param((3, 39, 7), True, False, id="overtaken"),
        pytest.param((2, 99, 7), True, False, id="from before a reboot"),
        pytest.param((1, 1, 6), False, False, id="from a new device"),
    ],
)
def test_a_late_message_waits_for_the_last_to_lapse_and_a_repeat_never_counts(
    new, while_valid, afterwards
):
    assert (is_stale(new, LAST, True), is_stale(new, LAST, False)) == (while_valid, afterwards)
    assert not is_stale(new, None, True)
