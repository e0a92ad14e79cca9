import pytest
from hypothesis import given
from hypothesis import strategies as st

from hypocaust_firmware.wire import installation
from hypocaust_hil.rig.bench import rom_of, wired

TANK = wired({"id": "t1", "kind": "tank"})


@pytest.mark.parametrize("chip", installation.CHIPS)
@pytest.mark.parametrize("kind", ["tank", "room"])
def test_the_default_pins_pass_their_own_rules(chip, kind):
    installation.check({"id": "a", "kind": kind, "chip": chip})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 2}, "format must be 1"),
        ({"trip_mc": 95_000}, "trip_mc must be a whole number from 20000 to 90000"),
        ({"trip_mc": 60_000, "ceiling_mc": 65_000}, "ceiling_mc must be under trip_mc"),
        ({"pins": {"resistance": 2}}, "pins.resistance must be one of 26"),
        ({"pins": {"contactor": 26}}, "pins.resistance and pins.contactor are both 26"),
        ({"pins": {"contactor": None}}, "pins.contactor must be"),
        ({"pins": {"relay": 5}}, "pins.relay is not one of"),
        ({"pins": {"boards": []}}, "pins.boards must list"),
        ({"pins": {"one_wire": None}}, "needs pins.one_wire"),
        ({"probes": {"main": {"ntc": 25}}}, "probes.main.ntc must be one of 32"),
        ({"probes": {"main": {"rom": "28ff"}}}, "probes.main.rom must be"),
        ({"probes": {"main": {"rom": rom_of(1)}, "upper": {"rom": rom_of(1)}}}, "are both"),
        ({"chip": "pico_w", "tick_ms": 5000}, "tick_ms must be"),
        ({"broker": {"host": "a", "port": "8883"}}, "broker.port must be"),
    ],
)
def test_a_mistake_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        installation.check(TANK | changes)


KEYS = st.sampled_from([*TANK, "chip", "pins", "boards", "main", "rom", "ntc", "active_low", "ca"])
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 40) | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)


@given(KEYS, ANYTHING)
def test_any_json_is_accepted_or_refused_with_a_reason(key, value):
    try:
        installation.check(TANK | {key: value})
    except ValueError as error:
        assert " " in str(error)
