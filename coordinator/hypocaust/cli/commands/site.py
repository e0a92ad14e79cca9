"""`hypocaust site`: a site on its building's own server."""

from pathlib import Path
from typing import Annotated

from hypocaust.cli.commands import _hosting as shared
from hypocaust.cli.commands._hosting import flag

_FLEET = "The fleet"


def command(
    config: shared.Config = None,
    name: Annotated[str | None, flag("This site's name.", "WORD")] = None,
    broker: shared.BrokerUrl = None,
    port: Annotated[
        int | None, flag("The port for local jobs and agents' files. Default: 8471.", "N")
    ] = None,
    fleet_broker: Annotated[
        str | None, flag("The fleet's broker, with this site's login.", "URL", _FLEET)
    ] = None,
    fleet_url: Annotated[str | None, flag("The coordinator's API.", "URL", _FLEET)] = None,
    fleet_token: Annotated[str | None, flag("This site's token for it.", "TOKEN", _FLEET)] = None,
    fleet_ca: Annotated[Path | None, flag("Trust this CA for both.", "FILE", _FLEET)] = None,
    host: shared.Address = None,
    ca: shared.Ca = None,
    tls_cert: shared.Cert = None,
    tls_key: shared.Key = None,
    home_assistant_heaters: shared.Announced = None,
    policy: shared.Policy = None,
    power_cap_w: shared.Cap = None,
    local_delay_s: shared.LocalDelay = None,
    report_s: shared.ReportPeriod = None,
    disk_gb: shared.Disk = None,
    keep_logs_days: shared.KeepLogs = None,
    keep_results_days: shared.KeepResults = None,
    keep_datasets_days: shared.KeepDatasets = None,
) -> None:
    """Run a site on a building's own server. It carries on when cut off from the fleet."""
    flags = dict(locals())
    from hypocaust.app.options import SiteOptions
    from hypocaust.base.home import Home
    from hypocaust.base.options import load

    options = load(SiteOptions, "site", flags, config)
    from hypocaust.app.site import run_site

    shared.stay_up(run_site(options, Home.find().make().site))
