"""The options of `serve` and `site`."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SecretStr, model_validator

from hypocaust.base.options import SERVE_PORT, SITE_PORT, Name, Options, checked
from hypocaust.core.ledger.rates import Rates
from hypocaust.policies import DEFAULT_ORDER, DEFAULT_POLICY

_ADDRESS, _URL = re.compile(r"[A-Za-z0-9.:_%-]{1,253}"), re.compile(r"https?://[^\s/@]+(/\S*)?")

Address = Annotated[str, checked(_ADDRESS.fullmatch, "give an address, such as 0.0.0.0")]
ApiUrl = Annotated[str, checked(_URL.fullmatch, "write it as https://host:port")]
PortNumber = Annotated[int, Field(ge=0, le=65_535)]
Days = Annotated[float, Field(gt=0, le=36_500)]


class HostOptions(Options):
    broker: SecretStr | None = Field(
        None,
        description="The heaters' broker: `mqtt://USER:PASSWORD@HOST:1883`, or `mqtts://` for TLS. "
        "Percent-encode `/ ? #` in a password. Default: an embedded one.",
    )
    ca: Path | None = Field(None, description="That broker's CA, in PEM. Default: the system's.")
    host: Address = Field("127.0.0.1", description="The address at which the API listens.")
    port: PortNumber
    tls_cert: Path | None = Field(
        None,
        description="Serve HTTPS with this certificate. It must name `host`, or 127.0.0.1 if that "
        "is 0.0.0.0, since local commands connect there.",
    )
    tls_key: Path | None = Field(None, description="The certificate's key.")
    policy: str = Field(DEFAULT_POLICY, description="Where instances go. Give all sites the same.")
    policy_options: dict[str, Any] = Field({}, description="The policy's own options.")
    power_cap_w: int | None = Field(
        None, ge=1, le=10**9, description="A cap on the site's heaters."
    )
    disk_gb: float = Field(10, gt=0, le=10**6, description="The size of the dataset cache.")
    report_s: float = Field(
        30, ge=0.1, le=300, description="The period of a site's full report. Give all the same."
    )
    local_delay_s: float = Field(
        900, ge=0, le=604_800, description="The most that local jobs delay one fleet instance."
    )
    keep_logs_days: Days = Field(30, description="How long jobs' output is kept.")
    keep_results_days: Days = Field(30, description="How long result files are kept.")
    keep_datasets_days: Days = Field(7, description="How long unused datasets are kept.")
    home_assistant_heaters: int = Field(
        2000, ge=0, description="The most heaters that are announced to Home Assistant."
    )

    @model_validator(mode="after")
    def _in_pairs(self) -> Self:
        if (self.tls_cert is None) != (self.tls_key is None):
            raise ValueError("--tls-cert and --tls-key go together; give both")
        if self.ca and not self.broker:
            raise ValueError("--ca is for a broker's certificate; give --broker too")
        return self


class ServeOptions(HostOptions):
    table = "serve"

    port: PortNumber = Field(SERVE_PORT, description="The API's port; 0 picks a free one.")
    database: SecretStr | None = Field(
        None,
        description="`sqlite:///PATH` or `postgresql://USER:PASSWORD@HOST/NAME`, where `HOST` may "
        "be a list: `one:5432,two:5432`. Default: a file in the home folder.",
    )
    accept_missing_files: bool = Field(
        False, description="Lead a PostgreSQL database even without its last leader's files."
    )
    order: str = Field(DEFAULT_ORDER, description="Which job is next: a name, or a `learn` file.")
    order_options: dict[str, Any] = Field({}, description="The order's own options.")
    usage: Literal["energy", "cpu"] | None = Field(
        None, description="What fair-share counts: `energy` or `cpu`. Default: energy."
    )
    site_name: Name = Field("main", description="The built-in site's name. No other may use it.")
    silence_s: float = Field(
        600, ge=1, le=604_800, description="The silence after which a site's work is granted again."
    )
    influx: SecretStr | None = Field(None, description="The URL of an InfluxDB for telemetry.")
    prices: Path | None = Field(None, description="Electricity prices to send to heaters.")
    solar_forecast: Path | None = Field(None, description="Each site's expected PV output.")
    rates: Rates = Field(Rates(), description="Money for a kWh, in bills and refunds.")


class SiteOptions(HostOptions):
    table = "site"

    name: Name = Field(description="This site's name: 1 to 32 letters, digits, `-` and `_`.")
    port: PortNumber = Field(SITE_PORT, description="The port for local jobs and agents' files.")
    fleet_broker: SecretStr = Field(description="The coordinator's broker, with this site's login.")
    fleet_url: ApiUrl = Field(description="The coordinator's API, for datasets and result files.")
    fleet_token: SecretStr = Field(description="A token of the role `site` for that API.")
    fleet_ca: Path | None = Field(None, description="The CA of both. Default: the system's.")
