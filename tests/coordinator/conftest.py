import pytest

from hypocaust.core.agent.core import Agent
from hypocaust.core.fleet.core import Fleet
from hypocaust.core.ledger.core import Ledger
from hypocaust.core.site.core import Site
from tests.support.cores import broken


@pytest.fixture(autouse=True)
def invariants(monkeypatch):
    """Every core in this process checks itself after every event.

    A shell might swallow an exception, so what broke is gathered and fails the test at its end.
    """
    found = set()

    def checked(step):
        def checking(core, *event, **options):
            out = step(core, *event, **options)
            found.update(broken(core))
            return out

        return checking

    for core, step in (Fleet, "handle"), (Site, "handle"), (Agent, "handle"), (Ledger, "book"):
        monkeypatch.setattr(core, step, checked(getattr(core, step)))
    yield found
    assert not found, "a core broke its invariants"
