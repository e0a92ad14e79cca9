"""The protocol page is enough to write a controller from, so it must stay true."""

import dataclasses
import re

from hypocaust.wire.board import Assignment, BoardReport
from hypocaust.wire.codec import decode
from hypocaust.wire.heater import Load, Patch, Pull, Settings, Throttle
from tests.support import ROOT

PAGE = (ROOT / "docs/reference/protocol.md").read_text()


def test_every_example_is_a_valid_message():
    kinds = [Pull, Throttle, Load, Patch, Settings, Assignment, BoardReport]
    for kind, example in zip(kinds, re.findall(r"```json\n(.*?)```", PAGE, re.S), strict=True):
        assert isinstance(decode(kind, example), kind)


def test_every_field_of_a_controllers_messages_is_described():
    names = [each.name for kind in (Pull, Throttle, Load) for each in dataclasses.fields(kind)]
    assert [name for name in names if not re.search(f'[`"]{name}[`"]', PAGE)] == []
