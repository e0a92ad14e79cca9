"""What a household is told of its hot water or its room."""

import re

import pytest

from hypocaust.core.telemetry.verdicts import activity, comfort
from hypocaust_firmware.wire import faults
from tests.support import ROOT
from tests.support.pulls import pull

ROOM = {"kind": "room", "target_mc": 20_000}


@pytest.mark.parametrize(
    ("said", "verdict"),
    [
        ({"temp_mc": 15_000, "upper_mc": 58_000, "usable_l": 120}, "hot"),
        ({"temp_mc": 15_000, "upper_mc": 58_000, "usable_l": 30}, "little"),
        ({"upper_mc": 42_000}, "little"),
        ({"upper_mc": 38_000, "usable_l": 60}, "none"),
        ({"temp_mc": 20_000}, "unknown"),  # the bottom alone
        (ROOM | {"temp_mc": 19_200}, "warm"),
        (ROOM | {"temp_mc": 18_500}, "cool"),
        (ROOM | {"temp_mc": 16_000}, "cold"),
        (ROOM | {"temp_mc": 12_000, "target_mc": 12_000, "mode": "away"}, "low"),
        (ROOM | {"temp_mc": 9000, "target_mc": 12_000, "mode": "off"}, "low"),
        (ROOM | {"temp_mc": None}, "unknown"),
    ],
)
def test_comfort_is_judged_where_people_feel_it(said, verdict):
    assert comfort(pull(**said)) == verdict


def test_power_without_a_job_is_never_called_computing():
    assert activity(pull(boards_w=12), filler=False) == "idle"
    assert activity(pull(boards_w=90, wanted_w=90), filler=True) == "filler"
    assert activity(pull(boards_w=12, holding=1, speed_pm=0), filler=False) == "paused"
    assert activity(pull(boards_w=90, holding=1), filler=True) == "computing"


def test_every_fault_has_advice_for_a_household():
    script = (ROOT / "coordinator/hypocaust/api/static/faults.js").read_text()
    named = {getattr(faults, name) for name in dir(faults) if name.isupper()}
    assert named <= set(re.findall(r'(?m)^ +"([a-z-]+)":', script))
