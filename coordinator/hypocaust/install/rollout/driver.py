"""Drives a rollout: bundles and signs, then passes the core's messages through the coordinator."""

import re
from collections.abc import Callable
from pathlib import Path

from hypocaust.base.clock import monotonic_ms
from hypocaust.base.errors import BadInput
from hypocaust.client.remote import connect
from hypocaust.formats.textfile import quoted
from hypocaust.install.firmware.bundle import Bundle, Firmware
from hypocaust.install.rollout.waves import Rollout, Target
from hypocaust.services import registry as registries
from hypocaust.services.registry import MAIN_SITE, EnrolledHeater, Registry
from hypocaust.wire.update import Exchange, News, Send

_SEND_MAX = 256  # in one request


def parse_share(flag: str, text: str) -> float:
    found = re.fullmatch(r"(\d{1,3}(?:\.\d+)?) ?%|0", text.strip())
    if not found or float(found[1] or 0) > 100:
        raise BadInput(f"{flag}: {quoted(text)} is not a share; write one such as 10%")
    return float(found[1] or 0) / 100


def parse_waves(text: str) -> list[int | float]:
    parts = [part.strip() for part in text.split(",")]
    if not all(re.fullmatch(r"[0-9]{1,6}|.*%", part) for part in parts):
        raise BadInput(f"--waves {quoted(text)} must be counts or shares, such as 1,10%,50%")
    sizes = [parse_share("--waves", part) if "%" in part else int(part) for part in parts]
    if not all(sizes):
        raise BadInput("--waves: a wave needs at least one heater")
    return sizes


def targets(
    home: Path, names: list[str], site: str | None, sources: Path | None, drain_s: int, prove_s: int
) -> dict[str, Target]:
    """The heaters in the order of their waves, each with an offer signed by its own key."""
    with registries.editing(home) as registry:
        chosen = _choose(registry, names, site)
        serial = registry.next_serial()
    firmware = Firmware(sources)
    bundles: dict[tuple[str, Path | None], Bundle] = {}
    result = {}
    for name, heater in chosen.items():
        control = heater.config.get("control", ""), heater.control_file
        if control not in bundles:
            bundles[control] = firmware.bundle(*control)
        offer = bundles[control].offer(name, heater.update_key, serial, drain_s, prove_s)
        result[name] = Target(name, bundles[control], offer)
    return result


def _choose(registry: Registry, names: list[str], site: str | None) -> dict[str, EnrolledHeater]:
    if site not in (None, MAIN_SITE, *registry.sites):
        raise BadInput(f"--site {quoted(str(site))} is not enrolled")
    chosen = {name: registry.heater(name) for name in names} or registry.active_heaters()
    chosen = {name: heater for name, heater in chosen.items() if site in (None, heater.site)}
    chosen = {name: heater for name, heater in chosen.items() if not heater.is_pc}
    if not chosen:
        raise BadInput("no enrolled heater matches; run this where `hypocaust enrol` was run")
    return chosen


def run(rollout: Rollout, watch: Callable[[], None]) -> None:
    """Run it to its end. It can be interrupted at any point, and a new one takes up the rest."""
    outbox: list[Send] = []
    after = None
    with connect() as api:
        while outbox or not rollout.finished:
            outbox += rollout.tick(monotonic_ms())
            send, outbox = outbox[:_SEND_MAX], outbox[_SEND_MAX:]
            news = api.call("POST", "/v1/updates", News, body=Exchange(send, after))
            after = news.count
            for heard in news.heard:
                outbox += rollout.hear(monotonic_ms(), heard.heater, heard.status)
            watch()
