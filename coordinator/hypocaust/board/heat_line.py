"""The wired line by which a controller asks for heat when no message can reach its boards."""

import errno
import logging
import time
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import gpiod

CONSUMER = "hypocaust"
_LOW = " low"
_RETRY_S = 5
_COMPLAIN_S = 600

log = logging.getLogger(__name__)


class HeatLine:
    """`named` is a GPIO line's name, or CHIP:OFFSET, or a file; and then `low` if that is on.

    A line that cannot be read asks for no heat. The agent says so and goes on, since without it
    the heater would be cold even while the broker is there.
    """

    def __init__(self, named: str, dev: Path) -> None:
        self._name, self._low, self._dev = named.removesuffix(_LOW), named.endswith(_LOW), dev
        self._request: gpiod.LineRequest | None = None
        self._retry_s = self._complain_s = 0.0
        self.problem = ""

    def is_on(self) -> bool:
        now_s = time.monotonic()
        if now_s < self._retry_s:
            return False
        try:
            on, self.problem = self.read(), ""
        except OSError as error:
            self.close()
            on, self.problem, self._retry_s = False, str(error), now_s + _RETRY_S
            if now_s >= self._complain_s:
                self._complain_s = now_s + _COMPLAIN_S
                log.error(
                    "the heat-enable line cannot be read (%s), so this board gives no heat while "
                    "the broker is away; `hypocaust agent --check` has the mend",
                    error,
                )
        return on

    def read(self) -> bool:
        """Raises OSError, with EALREADY if another agent holds the line."""
        if "/" in self._name and ":" not in self._name:
            level = Path(self._name).read_bytes().strip()
            if level not in (b"0", b"1"):
                raise OSError(f"{self._name} holds neither 0 nor 1")
            return (level == b"1") != self._low
        self._request = self._request or self._claim()
        return bool(self._request.get_values()[0].value)

    def close(self) -> None:
        if self._request:
            self._request.release()
        self._request = None

    def _claim(self) -> "gpiod.LineRequest":
        import gpiod  # only Linux has it
        from gpiod.line import Bias, Direction

        # A broken wire then asks for no heat.
        bias = Bias.PULL_UP if self._low else Bias.PULL_DOWN
        settings = gpiod.LineSettings(Direction.INPUT, bias=bias, active_low=self._low)
        paths, denied = sorted(self._dev.glob("gpiochip*")), None
        for path in paths:
            try:
                with gpiod.Chip(str(path)) as chip:
                    if (offset := self._offset_in(chip, path)) is None:
                        continue
                    if chip.get_line_info(offset).consumer == CONSUMER:
                        raise OSError(errno.EALREADY, f"another agent holds {self._name}")
                    return chip.request_lines({offset: settings}, consumer=CONSUMER)
            except PermissionError as error:
                denied = PermissionError(error.errno, error.strerror, str(path))
        chips = ", ".join(path.name for path in paths) or "no GPIO chip"
        raise denied or OSError(f"there is no line {self._name}; this board has {chips}")

    def _offset_in(self, chip: "gpiod.Chip", path: Path) -> int | None:
        about, (wanted, _, number) = chip.get_info(), self._name.rpartition(":")
        if wanted and number.isdecimal():
            ours = wanted in (path.name, str(path), about.label) and int(number) < about.num_lines
            return int(number) if ours else None
        lines = range(about.num_lines)
        return next((each for each in lines if chip.get_line_info(each).name == self._name), None)
