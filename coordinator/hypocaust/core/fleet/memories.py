"""What the order and the planner have learned. It is worth keeping, but never worth a start."""

from functools import partial

from hypocaust.core.outlook import Planner
from hypocaust.policies.order import Order
from hypocaust.wire.codec import decode
from hypocaust.wire.records import REFUND_DUE, Refunded

PLANNER = "(planner)"  # its state is kept beside the orders', under a name that none can have


def drop_unreadable(states: dict[str, str], spare: Order) -> dict[str, str]:
    """Take out the states that would stop a fleet from being built, and return why, by name.

    The order is only for the trial, since one that fails to load may be left half changed.
    """
    problems = {}
    read_refund = partial(decode, Refunded)
    for name, load in (spare.name, spare.load), (PLANNER, Planner), (REFUND_DUE, read_refund):
        try:
            if states.get(name):
                load(states[name])
        except Exception as error:  # an outside order may raise anything
            problems[name] = f"{type(error).__name__}: {error}"
            del states[name]
    return problems
