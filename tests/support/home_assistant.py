"""Renders discovery's templates with the names that Home Assistant gives them."""

import json
from datetime import UTC, datetime

from jinja2 import StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

_JINJA = ImmutableSandboxedEnvironment(undefined=StrictUndefined)


def _render(template, **names):
    return _JINJA.from_string(template).render(now=lambda: datetime.now(UTC), **names)


def state(template, payload):
    return _render(template, value_json=json.loads(payload))


def command(template, value, entity_state="heat"):
    return _render(template, value=value, this={"state": entity_state})
