"""The one instruction and the one event that every core shares."""

from dataclasses import dataclass


@dataclass(slots=True)
class WakeAt:
    """Deliver a Tick no later than at_ms. It replaces the core's earlier request."""

    at_ms: int


@dataclass(slots=True)
class Tick:
    """Time has passed. A core must also be given one when it starts."""
