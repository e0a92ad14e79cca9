import json

import pytest

from hypocaust.wire import topics
from hypocaust.wire.board import BoardReport
from hypocaust.wire.codec import Malformed, decode, encode
from hypocaust.wire.heater import Load, Pull
from hypocaust.wire.work import AttemptId, AttemptStatus, Ending, File, Totals
from hypocaust_firmware.wire.fields import BOUNDS
from hypocaust_hil.sim.driver import CoreDriver


@pytest.mark.parametrize("kind", ["tank", "room"])
@pytest.mark.parametrize("control", ["adaptive", "defab", "qarnot"])
def test_every_field_that_the_firmware_sends_is_understood(kind, control):
    sent = {}
    driver = CoreDriver({"id": "h", "kind": kind, "control": control}, {}, sent.__setitem__)
    driver.boot(1_700_000_000)
    driver.tick(0, 15_000, 15_000, 15_000)
    pull = Pull(**sent["pull"])
    assert pull.energy_j > 0 and pull.mflop_per_core > 0
    assert encode(decode(Pull, encode(pull))) == encode(pull)


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ('"reason": "the core was busy"', "core-busy"),
        ('"reason": "the board takes no work now"', "not-now"),
        ('"reason": "another job filled the board\'s disk"', "crowded-out"),
        ('"reason": "rejected by the policy"', "rejected"),
        ('"reason": "the core was busy", "code": "of-a-later-release"', "of-a-later-release"),
        ('"reason": "no licence"', ""),
    ],
)
def test_an_ending_from_an_agent_or_a_spool_that_knows_no_codes_keeps_its_meaning(fields, code):
    ending = f'{{"id": [1, 1, 1, false], "outcome": "returned", {fields}}}'
    report = '"boot": 1, "seq": 1, "ttl_ms": 1, "totals": {"meter": 1}, "running": [], "kept": []'
    assert decode(Ending, ending).code == code
    assert decode(BoardReport, f'{{{report}, "endings": [{ending}]}}').endings[0].code == code


def test_a_board_spells_out_what_runs_even_where_it_is_zero():
    report = BoardReport(1, 1, 1, [AttemptStatus(AttemptId(1, 2, 3))], [], [], Totals(1))
    zeros = dict.fromkeys(["core", "priority_class", "work_ms", "done_ms", "energy_j"], 0)
    assert json.loads(encode(report))["running"] == [{"id": [1, 2, 3, False], **zeros}]
    assert decode(BoardReport, encode(report)) == report


def test_bounds_are_the_firmwares_and_unknown_fields_are_ignored():
    most = BOUNDS["power_w"][1]
    assert decode(Load, f'{{"board":0,"busy":1,"power_w":{most},"new":1}}').power_w == most
    with pytest.raises(Malformed, match="power_w"):
        decode(Load, f'{{"board":0,"busy":1,"power_w":{most + 1}}}')


@pytest.mark.parametrize("name", ["../x", "/etc/x", "a/../../x", "a//b", "", "a\\\\b", "a\\nb"])
def test_a_file_name_cannot_leave_its_folder(name):
    with pytest.raises(Malformed, match="name"):
        decode(File, f'{{"name":"{name}","digest":"{"a" * 64}","size_bytes":1}}')


@pytest.mark.parametrize(
    ("topic", "address"),
    [
        ("hypocaust/v1/heater/a/pull", ("heater", "a", None, "pull")),
        ("hypocaust/v1/heater/a/board/3/report", ("heater", "a", 3, "report")),
        ("hypocaust/v1/site/s/grant", ("site", "s", None, "grant")),
        ("hypocaust/v1/heater/a/board/99/report", None),
        ("hypocaust/v1/heater/a b/pull", None),
        ("hypocaust/v2/heater/a/pull", None),
    ],
)
def test_a_topic_says_whose_it_is(topic, address):
    assert topics.parse(topic) == address
