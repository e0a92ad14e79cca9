"""The checks of a newly wired heater, and what each outcome means. It knows no serial port."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NoReturn, Protocol

from hypocaust_firmware.wire.installation import numbers, pin_map

Readings = dict[str, int | None]  # by a DS18B20's id, or ntc-ROLE

_RISE_MK = 180  # three steps of a DS18B20
_APART_MK = 2000  # well beyond two probes' errors
_DRAUGHT_MK = 6000  # beyond even an NTC's
_PROBE_LAG_S = 45
_DRY_RATIO = 12  # heat that stays under a layer of warm water gives up to five times the mean rise
_BELOW_PROBE = 0.2  # of a tank's volume
_PULSE_MAX_S = 5400
_HEADROOM_MK = 3000
_WAIT_S = 300
_LINK_S = 60
_PAIRS = {"tank": ("main", "upper"), "room": ("main", "sink")}  # the second is the warmer

_LINK_PROBLEMS = {
    "wifi-key": "the access point refused the Wi-Fi key; correct wifi_key, then flash again",
    "wifi-refused": "the access point did not let it join, and gave no reason; check the signal, "
    "the access point's limits and filters, and last wifi_key",
    "radio": "the radio does not start; check the 5 V supply, or change the controller",
    "no-access-point": "no access point has that name; check wifi_ssid, wifi_country, and that it "
    "offers 2.4 GHz",
    "wifi": "the controller could not join Wi-Fi; check wifi_ssid and the signal",
    "no-clock": "Wi-Fi works, but no time server answers, and TLS needs the date; check ntp",
    "unknown-host": "Wi-Fi works, but the broker's name does not resolve; check `broker --host`",
    "unreachable": "Wi-Fi works, but the broker does not answer; check that it runs, its --listen "
    "and the firewall",
    "certificate": "the broker's certificate is not the one it trusts; flash it again",
    "login": "Wi-Fi and TLS work, but the broker refused the login; if it was renewed, flash again",
}
# Whether there is heat with (the relay alone, the contactor alone, both) switched on.
_WIRING = {
    (
        False,
        True,
        False,
    ): "the relay is inverted: it heats when off; change resistance in active_low",
    (False, True, True): "the relay is welded shut or bypassed; replace it",
    (True, False, False): "the contactor is inverted; change contactor in active_low",
    (True, False, True): "the contactor does not cut the element; wire it in series with the relay",
    (False, False, False): "no heat reaches the probes: the tank is empty, the element has no "
    "power (fuse, cut-out, wiring), or the probes are not in their pockets",
}
_UNSWITCHED = (
    "it warms whatever the outputs do: cut the element's power now, and check its wiring and "
    "active_low"
)


class Bench(Protocol):
    def read(self) -> Readings: ...

    def pulse(
        self, on: dict[str, int], seconds: int, stop_at_mc: dict[str, int]
    ) -> tuple[int, Readings]: ...

    def link(self, seconds: int) -> str: ...


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    result: Literal["pass", "fail", "unconfirmed"]
    detail: str


class _Stop(Exception):
    """A check has failed, and the later ones would be unsafe or mean nothing."""


class Commissioning:
    """The checks of one heater. `ask` questions the installer, and gives None without one."""

    def __init__(
        self,
        config: Mapping[str, Any],
        bench: Bench,
        say: Callable[[str], None],
        ask: Callable[[str], bool | None],
        rebind: bool = False,
    ) -> None:
        self._bench, self._say, self._ask = bench, say, ask
        self._sizes, self._pins = numbers(dict(config)), pin_map(dict(config))
        self._tank, self._roles = config["kind"] == "tank", _PAIRS[config["kind"]]
        self._declared = {
            role: probe["rom"].lower() if "rom" in probe else f"ntc-{role}"
            for role, probe in config.get("probes", {}).items()
            if "ntc" in probe or not (rebind and role in self._roles)
        }
        self._pair: list[str] = []
        self.checks: list[Check] = []
        self.bound: dict[str, str] = {}  # DS18B20s by role
        self.safe = False  # everything but perhaps the link is in order

    def run(self) -> None:
        self._link()
        try:
            self._find_probes()
            if self._tank and self._ask("Is the tank full (water runs from a hot tap)?") is False:
                self._fail("water", "the tank is not full, and a dry element burns out; fill it")
            if not self._tank:
                self._air_probe()
            if self._sizes["resistance_w"]:
                self._resistance()
            self._boards()
            self._tell_probes_apart()
        except _Stop:
            return
        self.safe = True

    def _note(self, check: Check) -> None:
        self.checks.append(check)
        self._say(f"{check.result.upper():<12}{check.name}: {check.detail}")

    def _fail(self, name: str, detail: str) -> NoReturn:
        self._note(Check(name, "fail", detail))
        raise _Stop

    def _link(self) -> None:
        if problem := self._bench.link(_LINK_S):
            other = f"something answers at the broker's address, but not as it should ({problem})"
            self._note(Check("link", "fail", _LINK_PROBLEMS.get(problem, other)))
        else:
            self._note(Check("link", "pass", "Wi-Fi, the certificate and the login all work"))

    def _find_probes(self) -> None:
        readings = self._bench.read()
        for role, probe in self._declared.items():
            if readings.get(probe) is None:
                mend = "check its wiring, or after replacing it give --rebind"
                self._fail("probes", f"the {role} probe ({probe}) gives no reading; {mend}")
        third = {probe for role, probe in self._declared.items() if role not in self._roles}
        self._pair = sorted(readings.keys() - third)
        if len(self._pair) != 2:
            mend = "check the 1-Wire pin and its pull-up"
            mend = "name the heat sink's in probe_sink" if len(self._pair) > 2 else mend
            found = ", ".join(self._pair) or "none"
            self._fail("probes", f"needs {' and '.join(self._roles)}, but found {found}; {mend}")
        found_mc = self._valid(readings)
        shown = ", ".join(f"{probe} at {mc / 1000:.1f} C" for probe, mc in found_mc.items())
        self._note(Check("probes", "pass", shown))

    def _air_probe(self) -> None:
        """Only a cold heater can show that its air probe was put in a draught."""
        low_mc, high_mc = sorted(self._valid(self._bench.read()).values())
        apart = f"the probes read {(high_mc - low_mc) / 1000:.1f} K apart"
        if high_mc - low_mc < _DRAUGHT_MK:
            self._note(Check("air probe", "pass", apart))
        elif self._ask("Has the heater been off for two hours, so that it is cold?"):
            self._fail("air probe", f"{apart}; move it out of the draught, or both out of the sun")
        else:
            self._note(Check("air probe", "unconfirmed", f"{apart}; compare it with a thermometer"))

    def _valid(self, readings: Readings) -> dict[str, int]:
        valid = {probe: mc for probe in self._pair if (mc := readings.get(probe)) is not None}
        for probe in self._pair:
            if probe not in valid:
                self._fail("probes", f"{probe} gives no reading; check for a loose wire")
        return valid

    def _pulse(self, on: dict[str, int], seconds: int, until_mk: int) -> tuple[int, int]:
        """Returns the larger rise, and the milliseconds that it took."""
        before = self._valid(self._bench.read())
        limit_mc = self._sizes["trip_mc" if self._tank else "sink_trip_mc"] - _HEADROOM_MK
        if on and max(before.values()) + until_mk > limit_mc:
            self._fail("heat", "it is too hot to test; let it cool, or draw some water")
        stop_at_mc = {probe: mc + until_mk for probe, mc in before.items()}
        lasted_ms, readings = self._bench.pulse(on, seconds, stop_at_mc)
        after = self._valid(readings)
        return max(after[probe] - before[probe] for probe in before), lasted_ms

    def _resistance(self) -> None:
        mean_mk_per_s = 1000 * self._sizes["resistance_w"] / self._sizes["capacity_j_per_k"]
        brief_s = min(1800, round(2 * _RISE_MK / mean_mk_per_s) + _PROBE_LAG_S)
        # After a draw, cold water lies under the lower probe, and hides the heat until it is warm.
        hidden_mk = min(self._valid(self._bench.read()).values()) - self._sizes["mains_mc"]
        hidden_s = _BELOW_PROBE * max(0, hidden_mk) / mean_mk_per_s if self._tank else 0
        seconds = min(_PULSE_MAX_S, brief_s + round(hidden_s))

        def heats(*on: str) -> bool:
            nonlocal seconds
            names = " and ".join(on) or "nothing"
            self._say(f"Switching on {names} for up to {math.ceil(seconds / 60)} min")
            rise_mk, lasted_ms = self._pulse(dict.fromkeys(on, 1), seconds, _RISE_MK)
            if rise_mk < _RISE_MK:
                return False
            if self._tank and 1000 * rise_mk > _DRY_RATIO * mean_mk_per_s * lasted_ms:
                self._fail(
                    "water",
                    f"{rise_mk / 1000:.1f} K in {lasted_ms / 1000:.0f} s is too fast for "
                    f"{self._sizes['volume_l']} L: the tank is empty; fill it and bleed the air",
                )
            # The probe lags, and its rise must not be blamed on the next pulse.
            rises_mk = (self._pulse({}, _PROBE_LAG_S, _APART_MK)[0] for _ in range(10))
            if all(rise_mk >= _RISE_MK // 2 for rise_mk in rises_mk):
                self._fail("resistance", _UNSWITCHED)
            seconds = brief_s
            return True

        both = heats("resistance", "contactor")
        pattern = heats("resistance"), heats("contactor"), both
        if not any(pattern) and heats():
            self._fail("resistance", _UNSWITCHED)
        if pattern != (False, False, True):
            self._fail("resistance", _WIRING.get(pattern, _UNSWITCHED))
        self._note(Check("resistance", "pass", "heats only with the relay and the contactor on"))

    def _boards(self) -> None:
        for board, pin in enumerate(self._pins["boards"]):
            self._by_eye(f"board {board}", pin, {"boards": 1 << board})
        if self._pins["heat_enable"] is not None:
            self._by_eye("heat-enable line", self._pins["heat_enable"], {"heat_enable": 1})

    def _by_eye(self, name: str, pin: object, on: dict[str, int]) -> None:
        self._say(f"Switching on {name} (pin {pin}) for 2 s")
        self._bench.pulse(on, 2, {})
        answer = self._ask(f"Did {name} come on, and then go off?")
        if answer is False:
            self._fail(name, f"it did not follow pin {pin}; check the wire and active_low")
        if answer:
            self._note(Check(name, "pass", f"follows pin {pin}, as the installer saw"))
        else:
            self._note(Check(name, "unconfirmed", f"pin {pin} was pulsed, but nobody watched"))

    def _tell_probes_apart(self) -> None:
        """Hot water lies above cold, and a working heat sink is warmer than its room."""
        cooler_role, warmer_role = self._roles
        on = {} if self._tank else {"boards": 2 ** self._sizes["boards"] - 1, "heat_enable": 1}
        way = "Run a hot tap" if self._tank else "Wait for the boards to warm the heat sink"
        now_mc = self._valid(self._bench.read())
        for waited_s in range(0, _WAIT_S + 1, 5):
            cooler, warmer = sorted(now_mc, key=now_mc.__getitem__)
            if (apart_mk := now_mc[warmer] - now_mc[cooler]) >= _APART_MK:
                break
            if not waited_s:
                self._say(f"{way}, or hold the {warmer_role} probe in your hand")
            stop_at_mc = dict.fromkeys(now_mc, now_mc[cooler] + _APART_MK)
            now_mc = self._valid(self._bench.pulse(on, _WAIT_S if on else 5, stop_at_mc)[1])
            if on and max(now_mc.values()) < min(stop_at_mc.values()):
                break
        if apart_mk < _APART_MK:
            self._fail("probe order", f"the probes stayed within 2 K; warm the {warmer_role} one")
        found = {cooler_role: cooler, warmer_role: warmer}
        if any(self._declared.get(role, probe) != probe for role, probe in found.items()):
            roms = not any(probe.startswith("ntc") for probe in self._pair)
            self._fail(
                "probe order",
                f"the probes are swapped: {cooler_role} reads {apart_mk / 1000:.1f} K above "
                f"{warmer_role}; exchange them{', or give --rebind' * roms}",
            )
        self.bound = {role: probe for role, probe in found.items() if not probe.startswith("ntc")}
        self._note(
            Check("probe order", "pass", f"{cooler_role} is {cooler}, {warmer_role} is {warmer}")
        )
