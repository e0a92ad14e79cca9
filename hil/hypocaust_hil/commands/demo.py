"""`hypocaust demo`: everything at once, on this machine."""

import socket
import sys
import time
from typing import Annotated

import typer

from hypocaust.base.errors import BadInput, Failure
from hypocaust.base.options import SERVE_PORT
from hypocaust_hil.commands import _options as o


def command(
    keep: Annotated[bool, typer.Option("--keep", help="Stay up for your own jobs.")] = False,
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65_535, help=f"The API's port; 0 picks a free one. Default: {SERVE_PORT}."
        ),
    ] = None,
    influx: o.Influx = None,
    policy: o.PolicyName = None,
    control: o.ControlName = None,
    as_json: o.AsJson = False,
) -> None:
    """Watch real jobs heat simulated tanks and rooms, for under a minute."""
    began_s = time.monotonic()
    if not sys.platform.startswith("linux"):
        raise Failure("the demo runs real agents, which need Linux; `hypocaust sim` runs anywhere")
    from hypocaust.app.lifetime import run_until_signal
    from hypocaust.app.options import ServeOptions
    from hypocaust_firmware.control import BUILT_IN
    from hypocaust_hil.demo.show import Demo

    control = control or "adaptive"
    if control not in BUILT_IN:
        raise BadInput(f"--control must be one of {', '.join(BUILT_IN)}")
    if influx:
        from hypocaust.services.influx.database import Database

        Database.parse(influx).refuse_if_real()
    flags = o.given(port=port, influx=influx, policy=policy)
    options = ServeOptions(**flags, report_s=2)
    if port is None and _taken(options.host, options.port):
        options = options.model_copy(update={"port": 0})
    demo = Demo(options, control, keep, began_s)
    ended = run_until_signal(demo.run())
    if demo.summary:
        o.show(demo.summary, as_json)
    if not ended and not (keep and demo.summary):
        raise KeyboardInterrupt


def _taken(host: str, port: int) -> bool:
    try:
        socket.create_server((host, port)).close()
    except OSError:
        return True
    return False
