"""`agent --check` gives a mend for the sandbox, the GPU and the link.

The clock, the meter and the line are tried under the unit, in tests/live/test_agent_unit.py.
"""

import shutil

import pytest

from hypocaust.app import agent
from hypocaust.app.agent_check import check_board
from hypocaust.board.options import AgentOptions
from hypocaust.board.sandbox import Sandbox
from hypocaust.transport.mqtt import Broker
from tests.support import free_port


def mends(broker, **options):
    found = check_board(AgentOptions(heater="t", hardware=False, broker=broker, **options))
    return {each.part: each.mend for each in found if each.result == "fail"}


@pytest.mark.parametrize("restricted", [0, 1])
def test_a_denied_sandbox_gets_the_apparmor_rule_only_where_that_is_the_cause(
    tmp_path, monkeypatch, mosquitto, restricted
):
    (switch := tmp_path / "restricted").write_text(f"{restricted}\n")
    monkeypatch.setattr(Sandbox, "problem", lambda _: "setting up uid map: Permission denied")
    monkeypatch.setattr(agent, "_RESTRICTED", switch)
    [(part, mend)] = mends(mosquitto.url).items()
    assert part == "sandbox" and "user namespace" in mend
    rule = f"profile bwrap {shutil.which('bwrap')} flags=(unconfined) {{ userns, }}"
    assert (rule in mend) == restricted


def test_a_missing_gpu_a_refused_login_and_an_absent_broker_each_have_their_mend(mosquitto):
    assert mends(mosquitto.url) == {}
    assert "NVIDIA's driver" in mends(mosquitto.url, gpus=1)["gpu"]
    port = Broker.parse(mosquitto.url).port
    assert "copy its kit again" in mends(f"mqtt://t:wrong@127.0.0.1:{port}")["link"]
    assert "firewall" in mends(f"mqtt://t:right@127.0.0.1:{free_port()}")["link"]
