"""Typed messages. Cores build them directly; pydantic checks them where bytes come in."""
