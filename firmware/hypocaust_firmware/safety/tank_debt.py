"""The heat that has gone into a tank, and that no probe has answered.

A thermostat or a contactor in series, a running tap and a probe out of its pocket all look alike:
heat seems to go nowhere. Only the last is a danger. So each source runs up a debt, which the
probes' rise pays off, and rests while its debt is all that the water could take unseen. The debt
also shrinks by what any tank loses, which pays for retries. No latch is needed.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.safety.physics import Physics
from hypocaust_firmware.safety.probe_watch import LAG_MS, ProbeWatch
from hypocaust_firmware.safety.tank_probes import WARM_MC

REST_MS = 1_200_000  # a rest this long is worth an alarm
_K = 1_000_000
_MOST_UK = 14 * _K
_BOARDS_UK = 10 * _K
_RETRY_UK = 1_200_000
_LEAST_LOSS_W = 20
_PLUNGE_MK = 2000  # in ten minutes


class Debt:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.rested_ms = self.paused_ms = 0  # how long the element, and the boards, have rested
        self._element_uk = self._boards_uk = 0
        self._known_mc = 60_000  # the hottest that the water can have been when the debt began
        self._plunging = self._retrying = False

    def review(
        self,
        span_ms: int,
        heat: Physics,
        lower: ProbeWatch,
        upper: ProbeWatch | None,
        seen: bool,
        sparing: bool,
    ) -> None:
        """`upper` is a probe over the element, and `seen` says that the lower one is over it too.

        `sparing` says that the element is not expected to work, so that it is only tried briefly.
        """
        config, per_k = self._config, self._config.capacity_j_per_k
        paid_uk = _LEAST_LOSS_W * 1000 * span_ms // per_k
        paid_uk += 250 * max(0, -lower.moved_mk)  # a draw has taken at least this much away
        lower_uk = 2000 * max(0, lower.moved_mk)
        if upper:
            self._vouch(upper, heat.flight_uk // 3)
            # A rise on the heels of the heat is no accident of the air, so it pays for far more.
            paid_uk += (10_000 if heat.undriven_ms < 2 * LAG_MS else 1000) * max(0, upper.moved_mk)
        self._boards_uk = max(0, self._boards_uk + heat.boards_j * _K // per_k - paid_uk - lower_uk)
        paid_uk += lower_uk * seen
        self._element_uk = debt_uk = max(0, self._element_uk + heat.drawn_j * _K // per_k - paid_uk)

        resting = self._boards_uk + debt_uk // 2 > _BOARDS_UK - _RETRY_UK * (self.paused_ms > 0)
        self.paused_ms = (self.paused_ms + span_ms) * resting
        # One retry is kept back until a slow probe has had its time.
        self._retrying |= self.rested_ms >= LAG_MS and not self._plunging
        self._retrying &= debt_uk > _RETRY_UK
        allowed_uk = min(_MOST_UK, (config.trip_mc - self._known_mc) * 10_000 // 24)
        allowed_uk = 2 * _RETRY_UK if sparing else allowed_uk - _RETRY_UK * (not self._retrying)
        allowed_uk -= self._boards_uk // 3 + _RETRY_UK // 2 * (self.rested_ms > 0)
        self.rested_ms = (self.rested_ms + span_ms) * (debt_uk > max(allowed_uk, _RETRY_UK))

    def _vouch(self, upper: ProbeWatch, latest_uk: int) -> None:
        """Write off all but the latest heat when the probe shows that it has been in the water.

        A warm one shows it by cooling. One that hangs in the air plunges once and never again, so
        the start of a plunge shows it too, and the rest of that plunge shows nothing.
        """
        mc, falling = upper.trusted_mc or 0, upper.moved_mk < 0
        plunging = falling and upper.lead_mk < -_PLUNGE_MK
        if not self._plunging and (plunging or (falling and mc >= WARM_MC)):
            self._element_uk, self._boards_uk = min(self._element_uk, latest_uk), 0
            self._known_mc = mc - upper.lead_mk // 10
        self._known_mc = max(self._known_mc, mc)
        settled = upper.moved_mk > 0 or upper.calm_ms >= LAG_MS // 2
        self._plunging = plunging or (self._plunging and not settled)
