"""`hypocaust serve`: the coordinator."""

from pathlib import Path
from typing import Annotated

from typer import Option

from hypocaust.cli.commands import _hosting as shared
from hypocaust.cli.commands._hosting import HEAT, flag


def command(
    config: shared.Config = None,
    broker: shared.BrokerUrl = None,
    database: Annotated[
        str | None, flag("sqlite:///PATH or postgresql://... Default: a file in the home.", "URL")
    ] = None,
    accept_missing_files: Annotated[
        bool | None,
        Option("--accept-missing-files", help="Lead even without the last leader's files."),
    ] = None,
    port: Annotated[int | None, flag("The API's port; 0 picks one. Default: 8470.", "N")] = None,
    influx: Annotated[str | None, flag("Write telemetry to this InfluxDB.", "URL")] = None,
    host: shared.Address = None,
    ca: shared.Ca = None,
    tls_cert: shared.Cert = None,
    tls_key: shared.Key = None,
    home_assistant_heaters: shared.Announced = None,
    policy: shared.Policy = None,
    order: Annotated[
        str | None,
        flag("Which job is next: a name, or a file from `learn`. Default: priority.", "NAME", HEAT),
    ] = None,
    prices: Annotated[
        Path | None, flag("Send heaters these electricity prices.", "FILE", HEAT)
    ] = None,
    usage: Annotated[
        str | None, flag("What fair-share counts. Default: energy.", "energy|cpu", HEAT)
    ] = None,
    solar_forecast: Annotated[
        Path | None, flag("Each site's expected PV output, as CSV.", "FILE", HEAT)
    ] = None,
    site_name: Annotated[
        str | None, flag("The built-in site's name. Default: main.", "NAME", HEAT)
    ] = None,
    power_cap_w: shared.Cap = None,
    local_delay_s: shared.LocalDelay = None,
    report_s: shared.ReportPeriod = None,
    silence_s: Annotated[
        float | None, flag("Grant a silent site's work again. Default: 600.", "SECONDS", HEAT)
    ] = None,
    disk_gb: shared.Disk = None,
    keep_logs_days: shared.KeepLogs = None,
    keep_results_days: shared.KeepResults = None,
    keep_datasets_days: shared.KeepDatasets = None,
) -> None:
    """Run the coordinator: the queue, the API and a built-in site."""
    flags = dict(locals())
    from hypocaust.app.options import ServeOptions
    from hypocaust.base.home import Home
    from hypocaust.base.options import load

    options = load(ServeOptions, "serve", flags, config)
    from hypocaust.app.serve import run_coordinator

    shared.stay_up(run_coordinator(options, Home.find()))
