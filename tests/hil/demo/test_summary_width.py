import sys

from hypocaust.transport.mqtt import Broker
from hypocaust_hil.commands._options import in_words
from hypocaust_hil.demo.homes import Homes
from hypocaust_hil.demo.record import Recorder
from hypocaust_hil.demo.street import street


async def test_a_terminal_gets_the_summary_broken_between_words(capsys, monkeypatch):
    summary = Recorder(Homes(street("adaptive", False), Broker("", 0, "", ""))).summary(0, 0)
    piped = in_words(summary)
    monkeypatch.setenv("COLUMNS", "50")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = in_words(summary)
    assert max(map(len, shown.splitlines())) <= 50 < max(map(len, piped.splitlines()))
    assert shown.split() == piped.split()
