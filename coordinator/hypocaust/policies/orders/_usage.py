"""What each account has been charged, fading with time or wiped at the turn of a period."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import Field

from hypocaust.wire.codec import adapter, decode

Period = Literal["never", "daily", "weekly", "monthly", "quarterly", "yearly"]

_DAY_MS = 86_400_000
_MONTHS = {"monthly": 1, "quarterly": 3, "yearly": 12}
_FORGOTTEN = 1e-3

_Amount = Annotated[float, Field(ge=0, le=1e30)]


@dataclass(slots=True)
class _State:
    """Joules and CPU seconds are both kept, so that a switch between them loses no history."""

    format: Literal[1]
    at_ms: Annotated[int, Field(ge=0, le=2**47)] = 0
    charged: dict[str, tuple[_Amount, _Amount]] = field(default_factory=dict)


class Usage:
    def __init__(self, half_life_days: float, reset: Period) -> None:
        self._half_life_ms = half_life_days * _DAY_MS
        self._reset = reset
        self._state = _State(1)
        self._changed = False

    @property
    def charged(self) -> dict[str, tuple[float, float]]:
        return self._state.charged

    def charge(self, account: str, energy_j: float, cpu_s: float) -> None:
        before_j, before_s = self.charged.get(account, (0, 0))
        self.charged[account] = max(0, before_j + energy_j), max(0, before_s + cpu_s)
        self._changed = True

    def shift(self, step_ms: int) -> None:
        if self._state.at_ms:
            self._state.at_ms += step_ms
            self._changed = True

    def age(self, now_ms: int) -> None:
        state = self._state
        if state.at_ms and now_ms > state.at_ms:
            passed_ms = now_ms - state.at_ms
            kept = 0.5 ** (passed_ms / self._half_life_ms) if self._half_life_ms else 1
            if self._period(now_ms) != self._period(state.at_ms):
                kept, self._changed = 0, True
            state.charged = {
                account: (energy_j * kept, cpu_s * kept)
                for account, (energy_j, cpu_s) in state.charged.items()
                if max(energy_j, cpu_s) * kept > _FORGOTTEN
            }
        state.at_ms = now_ms

    def dump(self) -> str | None:
        changed, self._changed = self._changed, False
        return adapter(_State).dump_json(self._state).decode() if changed else None

    def load(self, text: str) -> None:
        self._state = decode(_State, text)

    def _period(self, at_ms: int) -> int:
        """Periods turn at midnight UTC, and weeks on Monday."""
        if self._reset in _MONTHS:
            moment = datetime.fromtimestamp(at_ms / 1000, UTC)
            return (12 * moment.year + moment.month - 1) // _MONTHS[self._reset]
        day = at_ms // _DAY_MS
        return {"daily": day, "weekly": (day + 3) // 7}.get(self._reset, 0)
