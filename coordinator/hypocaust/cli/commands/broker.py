"""`hypocaust broker`: write a secured Mosquitto's configuration, and run it."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from hypocaust.app.lifetime import run_until_signal, start_log
from hypocaust.base.errors import BadInput
from hypocaust.base.home import Home
from hypocaust.base.options import SERVE_PORT
from hypocaust.cli.output import Json, note, print_json
from hypocaust.install.enrol import authority, enrolment
from hypocaust.install.enrol.kits import refresh
from hypocaust.install.enrol.site_broker import KitBroker
from hypocaust.services import registry
from hypocaust.services.registry import LOCAL_PORT, TLS_PORT


def command(
    host: Annotated[
        str | None, Option(help="The name or address at which devices reach this machine.")
    ] = None,
    listen: Annotated[
        str | None,
        Option(help="The address to listen on: 127.0.0.1 at first, 0.0.0.0 for all."),
    ] = None,
    port: Annotated[int | None, Option(help=f"MQTT over TLS; {TLS_PORT} at first.")] = None,
    local_port: Annotated[
        int | None, Option(help=f"MQTT on loopback, for `serve`; {LOCAL_PORT} at first.")
    ] = None,
    api_port: Annotated[
        int | None, Option(help=f"HTTPS of `serve`; {SERVE_PORT} at first.")
    ] = None,
    cert: Annotated[
        Path | None, Option(help="Your own certificate and its intermediates, in PEM.")
    ] = None,
    key: Annotated[Path | None, Option(help="Its key.")] = None,
    ca: Annotated[Path | None, Option(help="Its root, which devices will trust.")] = None,
    kit: Annotated[
        Path | None, Option(help="On a site's own server: the folder that `enrol` wrote.")
    ] = None,
    run: Annotated[bool, Option("--run", help="Also run Mosquitto.")] = False,
    as_json: Json = False,
) -> None:
    """Set up Mosquitto with TLS and a login for each device. Flags are remembered."""

    address: dict[str, object] = {"host": host, "listen": listen, "port": port}
    address |= {"local_port": local_port, "api_port": api_port}
    supplied = {"cert": cert, "key": key, "ca": ca}
    if kit:
        if any(value is not None for value in (address | supplied).values()):
            raise BadInput("a kit brings its own settings; change them with `hypocaust enrol`")
        return _site_broker(kit, run, as_json)
    if any(supplied.values()) and not all(supplied.values()):
        raise BadInput("--cert, --key and --ca go together; give all three")
    address |= {name: path and path.absolute() for name, path in supplied.items()}

    home = Home.find().path
    chain_s = 0.0
    with registry.editing(home) as fleet:
        before, server = fleet.server, enrolment.moved(fleet.server, address)
        if server.cert and server.key and server.ca and (cert or server != before):
            authority.check_supplied(server.host, server.cert, server.key, server.ca)
            chain_s = authority.chain_check_s(server.cert, server.ca)
        fleet.server = server
    written = refresh(home)
    kits = written.kits

    notes = []
    if chain_s > authority.CHAIN_MAX_S:
        notes.append(
            f"This chain is too slow for a Pico W: checking it takes about {chain_s:.0f} s, which "
            "interrupts its heating, and from 8 s it cannot connect. Give as --ca a root nearer to "
            "the certificate, or leave --cert out."
        )
    elif chain_s > 1:
        notes.append(
            f"A Pico W takes about {chain_s:.0f} s to check this chain; from 5 s one is too slow."
        )
    if enrolment.out_of_reach(server):
        notes.append(
            f"Devices cannot reach {server.listen}; add --listen 0.0.0.0 when they should."
        )
    if written.running and written.restart:
        notes.append("Restart the broker and `serve` for this to take effect.")
    seen_by_devices = {"host", "port", "api_port", "ca"}
    moved = server.model_dump(include=seen_by_devices) != before.model_dump(include=seen_by_devices)
    if moved and (fleet.heaters or fleet.sites):
        notes.append("Controllers and kits hold the old address; flash and copy them again.")
    files = {"config": kits.mosquitto.config, "serve": kits.serve_file, "ca": kits.ca_of("main")}
    if as_json:
        print_json({"host": server.host, "port": server.port} | files)
    else:
        print(f"Devices connect to {server.host} port {server.port} and trust {files['ca']}")
        print(f"Mosquitto:   {files['config']}")
        print(f"Coordinator: hypocaust serve --config {files['serve']}")
    for remark in notes:
        note(remark)
    if run:
        arguments = kits.mosquitto.command()
        sys.stdout.flush()
        os.execv(arguments[0], arguments)
    return None


def _site_broker(kit: Path, run: bool, as_json: bool) -> None:

    broker = KitBroker(kit)
    server, config = broker.settings.server, str(broker.mosquitto.config)
    summary = {"host": server.host, "port": server.port, "config": config}
    print_json(summary) if as_json else print(f"Mosquitto: {config}")
    if run:
        start_log()
        run_until_signal(broker.run())
