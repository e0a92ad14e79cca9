"""The options of `serve` and `site`. Each is a flag, a variable and a key: see config.py."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SecretStr, model_validator

from hypocaust.base.options import Options
from hypocaust.core.ledger.rates import Rates
from hypocaust.policies import DEFAULT_ORDER, DEFAULT_POLICY
from hypocaust.wire.heater import Name

SiteName = Annotated[Name, Field(description="a name is 1 to 32 letters, digits, - and _")]
PortNumber = Annotated[int, Field(ge=0, le=65_535)]
Days = Annotated[float, Field(gt=0, le=36_500)]


class HostOptions(Options):
    broker: SecretStr | None = None
    ca: Path | None = None
    host: Annotated[
        str,
        Field(pattern=r"^[A-Za-z0-9.:_%-]{1,253}$", description="give an address, such as 0.0.0.0"),
    ] = "127.0.0.1"
    port: PortNumber
    tls_cert: Path | None = None
    tls_key: Path | None = None
    policy: str = DEFAULT_POLICY
    policy_options: dict[str, Any] = Field(default_factory=dict)
    power_cap_w: Annotated[int, Field(ge=1, le=10**9)] | None = None
    disk_gb: Annotated[float, Field(gt=0, le=10**6)] = 10
    report_s: Annotated[float, Field(ge=0.1, le=300)] = 30
    local_delay_s: Annotated[float, Field(ge=0, le=604_800)] = 900
    keep_logs_days: Days = 30
    keep_results_days: Days = 30
    keep_datasets_days: Days = 7
    home_assistant_heaters: Annotated[int, Field(ge=0)] = 2000

    @model_validator(mode="after")
    def _in_pairs(self) -> Self:
        if (self.tls_cert is None) != (self.tls_key is None):
            raise ValueError("--tls-cert and --tls-key go together; give both")
        if self.ca and not self.broker:
            raise ValueError("--ca is for a broker's certificate; give --broker too")
        return self


class ServeOptions(HostOptions):
    port: PortNumber = 8470
    database: SecretStr | None = None
    accept_missing_files: bool = False
    order: str = DEFAULT_ORDER
    order_options: dict[str, Any] = Field(default_factory=dict)
    usage: Literal["energy", "cpu"] | None = None
    site_name: SiteName = "main"
    silence_s: Annotated[float, Field(ge=1, le=604_800)] = 600
    influx: SecretStr | None = None
    prices: Path | None = None
    solar_forecast: Path | None = None
    rates: Rates = Field(default_factory=Rates)


class SiteOptions(HostOptions):
    name: SiteName
    port: PortNumber = 8471
    fleet_broker: SecretStr
    fleet_url: Annotated[
        str,
        Field(pattern=r"^https?://[^\s/@]+(/\S*)?$", description="write it as https://host:port"),
    ]
    fleet_token: SecretStr
    fleet_ca: Path | None = None
