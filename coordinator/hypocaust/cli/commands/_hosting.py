"""What `serve` and `site` share. A flag of None is "not given": see base/options.py."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from hypocaust.app.host import Host


def stay_up(service: "AbstractAsyncContextManager[Host]") -> None:
    """Until a signal."""
    import asyncio
    import logging

    from hypocaust.app.lifetime import run_until_signal, start_log

    async def serve() -> None:
        async with service as host:
            logging.getLogger("hypocaust").info(host.greeting())
            await asyncio.Future()

    start_log()
    run_until_signal(serve())


def flag(help: str, metavar: str, panel: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, show_default=False, rich_help_panel=panel)


NETWORK, HEAT, DISK = "Network", "Scheduling", "Disk"

Config = Annotated[Path | None, flag("A TOML file with these options as keys.", "FILE")]
BrokerUrl = Annotated[
    str | None,
    flag("The heaters' broker, as mqtt(s)://USER:PASSWORD@HOST. Default: embedded.", "URL"),
]
Ca = Annotated[Path | None, flag("Trust this CA for the broker.", "FILE", NETWORK)]
Address = Annotated[str | None, flag("Listen here. Default: 127.0.0.1.", "ADDRESS", NETWORK)]
Cert = Annotated[Path | None, flag("Serve HTTPS with this certificate.", "FILE", NETWORK)]
Key = Annotated[Path | None, flag("The certificate's key.", "FILE", NETWORK)]
Announced = Annotated[
    int | None, flag("Heaters to announce to Home Assistant. Default: 2000.", "N", NETWORK)
]
Policy = Annotated[str | None, flag("Where instances go. Default: heat-aware.", "NAME", HEAT)]
Cap = Annotated[int | None, flag("A cap on this site's heaters together.", "WATTS", HEAT)]
ReportPeriod = Annotated[
    float | None, flag("The period of sites' full reports. Default: 30.", "SECONDS", HEAT)
]
LocalDelay = Annotated[
    float | None, flag("The most that local jobs delay an instance. Default: 900.", "SECONDS", HEAT)
]
Disk = Annotated[float | None, flag("The size of the dataset cache. Default: 10.", "GB", DISK)]
KeepLogs = Annotated[float | None, flag("Keep jobs' output. Default: 30.", "DAYS", DISK)]
KeepResults = Annotated[float | None, flag("Keep result files. Default: 30.", "DAYS", DISK)]
KeepDatasets = Annotated[float | None, flag("Keep unused datasets. Default: 7.", "DAYS", DISK)]
