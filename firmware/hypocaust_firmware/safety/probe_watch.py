"""Whether one probe may be believed, and how its reading has been moving."""

LOWEST_MC = -40_000
HIGHEST_MC = 125_000
LAG_MS = 600_000  # the slowest that a probe may follow its water
SMOOTH_MS = 60_000
PLAY_MK = 125  # a reading that wanders within this, either way, has not moved


class ProbeWatch:
    __slots__ = (
        "_doubted_mc", "_levels_mc", "_proof_mk", "calm_ms", "fault", "lead_mk", "missed_mk",
        "moved_mk", "plausible_mc", "raw_mc", "still_ms", "trusted_mc",
    )  # fmt: skip

    def __init__(self) -> None:
        self.raw_mc: int | None = None  # whatever the port last gave
        self.plausible_mc: int | None = None  # good enough to trip on
        self.trusted_mc: int | None = None  # good enough to heat by
        self.fault: str | None = None  # why it is not believed
        self.moved_mk = 0  # in the last span, beyond noise
        self.lead_mk = 0  # how far its water may be ahead of it, going by its slope
        self.still_ms = 0  # since the smallest change
        self.calm_ms = 0  # since a change beyond noise
        self.missed_mk = 0  # how far the other probe has moved meanwhile
        self._levels_mc: tuple[int, int] | None = None  # its mean, and the same with play
        self._doubted_mc = self._proof_mk = 0

    def change(self, raw_mc: int | None) -> None:
        """Take a reading that differs from the one before."""
        self.raw_mc, self.still_ms = raw_mc, 0
        if raw_mc is None or not LOWEST_MC <= raw_mc <= HIGHEST_MC:
            raw_mc = None
        elif abs(raw_mc - self._doubted_mc) > self._proof_mk:
            self.fault = None
        self.plausible_mc = raw_mc
        self.trusted_mc = None if self.fault else raw_mc

    def follow(self, span_ms: int) -> None:
        """Let a span of time pass."""
        mc = self.plausible_mc
        if mc is None or self._levels_mc is None:
            self._levels_mc = None if mc is None else (mc, mc)
            self.moved_mk = self.lead_mk = self.still_ms = self.calm_ms = 0
            return
        mean_mc, before_mc = self._levels_mc
        smooth_ms = max(span_ms, SMOOTH_MS)
        self.lead_mk = (mc - mean_mc) * (LAG_MS // smooth_ms)
        mean_mc += (mc - mean_mc) * span_ms // smooth_ms
        level_mc = min(max(before_mc, mean_mc - PLAY_MK), mean_mc + PLAY_MK)
        self.moved_mk, self._levels_mc = level_mc - before_mc, (mean_mc, level_mc)
        self.still_ms += span_ms
        self.calm_ms += span_ms
        if self.moved_mk:
            self.calm_ms = self.missed_mk = 0

    def doubt(self, fault: str, proof_mk: int) -> None:
        """Stop believing the probe until its reading has moved by more than this."""
        if self.trusted_mc is not None:
            self._doubted_mc, self._proof_mk = self.trusted_mc, proof_mk
            self.fault, self.trusted_mc = fault, None
