"""`hypocaust rollout`: update controllers over MQTT, in waves that stop at trouble."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from hypocaust.base.errors import Failure
from hypocaust.base.home import Home
from hypocaust.cli.output import Json, note, print_json, print_table
from hypocaust.install.rollout import driver
from hypocaust.install.rollout.waves import Rollout


def command(
    heaters: Annotated[
        list[str] | None, typer.Argument(help="In the order to update them; by default, all.")
    ] = None,
    site: Annotated[str | None, typer.Option(help="Only this site's heaters.")] = None,
    firmware: Annotated[
        Path | None, typer.Option(help="The firmware's sources; by default, this release's.")
    ] = None,
    waves: Annotated[str, typer.Option(help="Their sizes; the last one repeats.")] = "1,10%,50%",
    max_failures: Annotated[
        str, typer.Option(help="Halt when more than this share of the waves so far has failed.")
    ] = "5%",
    prove_s: Annotated[
        int, typer.Option(min=1, max=3600, help="Unbroken health that new firmware must show.")
    ] = 300,
    drain_s: Annotated[
        int, typer.Option(min=0, max=86_400, help="The longest wait for running jobs to end.")
    ] = 3600,
    wait_s: Annotated[
        int, typer.Option(min=1, help="The longest wait for a heater to answer.")
    ] = 45,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what each runs, and its wave.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Update the controllers' firmware. If interrupted, run it again: it takes up where it was."""

    sizes, tolerance = driver.parse_waves(waves), driver.parse_share("--max-failures", max_failures)
    targets = driver.targets(Home.find().path, heaters or [], site, firmware, drain_s, prove_s)
    rollout = Rollout(targets, sizes, tolerance, wait_s * 1000, dry_run)
    shown: dict[str, str] = {}
    driver.run(rollout, lambda: _show_progress(rollout, shown))
    _report(rollout, next(iter(targets.values())).bundle.version, as_json)

    left = Counter(each.outcome for each in targets.values())
    del left["current"], left["updated"]
    if left and not dry_run:
        counts = ", ".join(f"{count} {outcome}" for outcome, count in left.items())
        how = f"halted at wave {rollout.wave}" if rollout.halted else "is incomplete"
        raise Failure(f"the rollout {how}: {counts}")


def _show_progress(rollout: Rollout, shown: dict[str, str]) -> None:
    for name, target in rollout.targets.items():
        state = target.state if target.outcome == "waiting" else target.outcome
        if (target.wave or target.state) and state not in ("", "not-tried", shown.get(name)):
            shown[name] = state
            note(f"{f'wave {target.wave}' if target.wave else 'earlier'}: {name} {state}")


def _report(rollout: Rollout, version: str, as_json: bool) -> None:
    headings = ("id", "was", "wave", "outcome", "reason", "sent_bytes")
    rows = [
        (name, each.was, each.wave, each.outcome, each.reason, each.sent_bytes)
        for name, each in rollout.targets.items()
    ]
    if as_json:
        heaters = [dict(zip(headings, row, strict=True)) for row in rows]
        print_json({"version": version, "halted": rollout.halted, "heaters": heaters})
    else:
        print(f"Firmware {version}")
        print_table(headings[:5], [row[:5] for row in rows])
