"""`hypocaust enrol`: give heaters and sites their logins, from flags or a spreadsheet."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from hypocaust.base.errors import BadInput
from hypocaust.base.home import Home
from hypocaust.base.options import SITE_PORT
from hypocaust.cli.output import Json, note, print_json, print_table
from hypocaust.formats.textfile import quoted
from hypocaust.install.enrol import enrolment, inventory
from hypocaust.install.enrol.enrolment import Change
from hypocaust.install.enrol.kits import refresh
from hypocaust.services import registry
from hypocaust.services.registry import LOCAL_PORT, TLS_PORT, Registry
from hypocaust_firmware.wire.installation import numbers


def command(
    name: Annotated[
        str | None,
        Argument(help="A heater's or a site's name, or an inventory's file. None: list all."),
    ] = None,
    kind: Annotated[str | None, Option(help="tank, room, pc or site.")] = None,
    site: Annotated[str | None, Option(help="By default, the coordinator's own.")] = None,
    chip: Annotated[str | None, Option(help="esp32 (the default), pico_w or pico2_w.")] = None,
    control: Annotated[str | None, Option(help="A control's name, or its .py file.")] = None,
    wifi_ssid: Annotated[str | None, Option(help="The Wi-Fi network.")] = None,
    wifi_key: Annotated[
        str | None, Option(help="Its key; $HYPOCAUST_WIFI_KEY is more private.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="COLUMN=VALUE", help="Any other column, as in volume_l=150."),
    ] = None,
    renew: Annotated[
        bool, Option("--renew", help="Give new secrets to the logins that were revoked.")
    ] = False,
    host: Annotated[str | None, Option(help="Where a site's devices reach it.")] = None,
    listen: Annotated[
        str | None, Option(help="A site's address: 127.0.0.1 at first, 0.0.0.0 for all.")
    ] = None,
    port: Annotated[
        int | None, Option(help=f"A site's MQTT over TLS; {TLS_PORT} at first.")
    ] = None,
    local_port: Annotated[
        int | None, Option(help=f"Its MQTT on loopback; {LOCAL_PORT} at first.")
    ] = None,
    api_port: Annotated[int | None, Option(help=f"Its HTTPS; {SITE_PORT} at first.")] = None,
    as_json: Json = False,
) -> None:
    """Enrol heaters or a site. Everything is checked first, and a second run changes nothing."""

    home = Home.find().path
    if name is None:
        return _list(registry.read(home), as_json)
    flags = {"kind": kind, "site": site, "chip": chip, "control": control}
    flags |= {"wifi_ssid": wifi_ssid, "wifi_key": wifi_key}
    cells = {column: cell for column, cell in flags.items() if cell is not None}
    cells |= inventory.parse_settings(settings or [])
    address = {"host": host, "listen": listen, "port": port}
    address |= {"local_port": local_port, "api_port": api_port}

    with registry.editing(home) as fleet:
        if kind == "site" or (kind is None and name in fleet.sites):
            if extra := sorted(cells.keys() - {"kind"}):
                raise BadInput(f"{name} is a site, which has no {extra[0]}; leave that out")
            changes = {name: enrolment.enrol_site(fleet, name, address, renew)}
            if enrolment.out_of_reach(fleet.sites[name].server):
                note("It listens only on loopback; add --listen 0.0.0.0.")
        elif any(value is not None for value in address.values()):
            raise BadInput("--host, --listen and the ports are for --kind site; or see `broker`")
        else:
            changes = _enrol_heaters(fleet, name, cells, renew)
    kits = refresh(home).kits

    if as_json:
        rows = [{"id": each, "change": change} for each, change in changes.items()]
        print_json({"enrolled": rows, "kits": str(kits.kits)})
        return None
    for each, change in changes.items():
        unflashed = each in fleet.sites or fleet.heaters[each].is_pc
        again = "copy its kit" if unflashed else "flash it and copy its kits"
        advice = {"added": "", "revoked": "; --renew lets it back in"}
        if change != "unchanged":
            print(f"{each}: {change}{advice.get(change, f'; {again} again')}")
    counts = ", ".join(f"{count} {change}" for change, count in Counter(changes.values()).items())
    print(f"{counts}. Kits are in {kits.kits}")
    return None


def _enrol_heaters(
    fleet: Registry, name: str, cells: dict[str, str], renew: bool
) -> dict[str, Change]:

    wifi_key = os.environ.get("HYPOCAUST_WIFI_KEY", "")
    if "." in name or "/" in name:  # no heater's name has either
        read = inventory.load(Path(name), fleet.heaters, cells, wifi_key)
        entries = read.entries
        if read.ignored:
            note(f"Columns not used: {', '.join(map(quoted, read.ignored))}")
        if read.skipped:
            note(f"Lines taken for totals or remarks: {', '.join(map(str, read.skipped))}")
    else:
        entries = [inventory.from_flags(name, cells, fleet.heaters, wifi_key)]
    if lineless := [entry.id for entry in entries if _needs_line(entry.config)]:
        more = f" and {len(lineless) - 1} more" * (len(lineless) > 1)
        note(f"No resistance and no heat_line, so no heat without the broker: {lineless[0]}{more}")
    return {entry.id: enrolment.enrol_heater(fleet, entry, renew) for entry in entries}


def _needs_line(config: dict[str, Any]) -> bool:
    return not (config.get("pc") or config.get("heat_line") or numbers(config)["resistance_w"])


def _list(fleet: Registry, as_json: bool) -> None:
    rows = [
        (name, "site", name, [] if site.token else [site.uplink.name])
        for name, site in fleet.sites.items()
    ]
    rows += [
        (name, each.config["kind"], each.site, [i.name for i in each.logins if not i.password])
        for name, each in fleet.heaters.items()
    ]
    headings = ("id", "kind", "site", "revoked")
    if as_json:
        print_json({"enrolled": [dict(zip(headings, row, strict=True)) for row in rows]})
    elif rows:
        print_table(headings, [(*row[:3], " ".join(row[3])) for row in rows])
    else:
        print("Nothing is enrolled. Try `hypocaust enrol tank-1 --kind tank`, or name a CSV file.")
