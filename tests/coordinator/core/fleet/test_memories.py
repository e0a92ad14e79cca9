"""An order's stored state may be damaged, and that costs only what it had learned."""

import pytest

from hypocaust.core.fleet.memories import drop_unreadable
from hypocaust.policies import load_order
from hypocaust.policies.order import Order

SOUND = '{"format":1,"at_ms":1798194672252,"charged":{"ada":[302.5,1.5]}}'


@pytest.mark.parametrize(
    ("sound", "damaged"),
    [
        ("]}}", ""),
        ('"format":1', '"format":2'),
        ("302.5", "NaN"),
        ("302.5", "1e999"),
        ("302.5", "-302.5"),
        (",1.5", ""),
        ("1798194672252", "-1798194672252000000"),
    ],
)
def test_only_a_damaged_state_is_dropped(sound, damaged):
    states = {"priority": SOUND.replace(sound, damaged), "another": "not in use"}
    assert list(drop_unreadable(states, load_order("priority"))) == ["priority"]
    assert states == {"another": "not in use"}
    assert drop_unreadable({"priority": SOUND}, load_order("priority")) == {}


def test_an_outside_order_may_fail_in_any_way():
    class Mine(Order):
        name = "mine"

        def load(self, state):
            raise KeyError(state)

    assert drop_unreadable({"mine": "x"}, Mine()) == {"mine": "KeyError: 'x'"}
