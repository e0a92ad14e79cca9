"""Whether one probe may be believed: in range, and not frozen."""

LOWEST_MC = -40_000
HIGHEST_MC = 125_000


class ProbeWatch:
    def __init__(self) -> None:
        self.raw_mc: int | None = None  # whatever the port last gave
        self.plausible_mc: int | None = None  # good enough to trip on
        self.trusted_mc: int | None = None  # good enough to heat by
        self.frozen = False
        self.still_windows = 0  # in a row, without the smallest change
        self.still_j = 0  # the heat, beyond any loss, that went in meanwhile
        self._moved = False

    def change(self, raw_mc: int | None) -> None:
        """Take a reading that differs from the one before."""
        self.raw_mc = raw_mc
        if raw_mc is None or not LOWEST_MC <= raw_mc <= HIGHEST_MC:
            raw_mc = None
        self.plausible_mc = self.trusted_mc = raw_mc
        self._moved = True
        self.frozen = False

    def end_window(self, surplus_j: int) -> None:
        if self._moved or self.plausible_mc is None:
            self.still_windows = self.still_j = 0
        else:
            self.still_windows += 1
            self.still_j += surplus_j
        self._moved = False

    def freeze(self) -> None:
        """Distrust the probe until its reading changes."""
        self.frozen = True
        self.trusted_mc = None
