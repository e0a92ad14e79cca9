"""Finds orders and policies by name: built-in files first, then installed entry points."""

import importlib
import pkgutil
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any

from hypocaust.base.errors import BadInput

if TYPE_CHECKING:
    from hypocaust.policies.order import Order
    from hypocaust.policies.policy import Policy

DEFAULT_POLICY = "heat-aware"
DEFAULT_ORDER = "priority"


def load_policy(name: str, options: dict[str, Any] | None = None) -> "Policy":
    """A fresh policy. `options` are its own settings, from a scenario or a configuration file."""
    policy: Policy = _create("policy", "placement", "hypocaust.policies", name, options)
    return policy


def load_order(name: str, options: dict[str, Any] | None = None) -> "Order":
    from hypocaust.policies.order_file import resolve_order

    name, options = resolve_order(name, options)
    order: Order = _create("order", "orders", "hypocaust.orders", name, options)
    order.name = name
    return order


def _create(kind: str, folder: str, group: str, name: str, options: dict[str, Any] | None) -> Any:
    package = importlib.import_module(f"{__name__}.{folder}")
    built_in = {
        module.name.replace("_", "-"): f"{package.__name__}.{module.name}"
        for module in pkgutil.iter_modules(package.__path__)
        if not module.name.startswith("_")
    }
    if name in built_in:
        factory = getattr(importlib.import_module(built_in[name]), kind.upper())
    elif name in (outside := entry_points(group=group)).names:
        factory = outside[name].load()
    else:
        known = ", ".join(sorted([*built_in, *outside.names]))
        raise BadInput(f"there is no {kind} named {name!r}; choose one of {known}")
    try:
        return factory(**(options or {}))
    except (TypeError, ValueError) as error:
        raise BadInput(f"the options of the {kind} {name} are wrong: {error}") from None
