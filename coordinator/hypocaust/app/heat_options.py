"""The options of `heat`."""

import re
import shlex
import socket
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from hypocaust.app.options import Address, ApiUrl, PortNumber
from hypocaust.base.options import SERVE_PORT, LinuxOptions, Name
from hypocaust_firmware.wire.fields import CORES_MAX
from hypocaust_firmware.wire.topics import NAME_MAX

Watts = Annotated[int, Field(ge=1, le=10_000)]


def _host_name() -> str:
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", socket.gethostname().partition(".")[0])
    return name.strip("_-")[:NAME_MAX] or "pc"


class HeatOptions(LinuxOptions):
    table = "heat"

    thermometer: SecretStr = Field(
        description="`mqtt://USER:PASSWORD@BROKER/TOPIC`, `http://HOST:8123/api/states/ENTITY` "
        "for Home Assistant, the path of a file, or `command:PROGRAM`."
    )
    target: str | float | None = Field(
        None, description="In Celsius, or such as `68F`. Default: the last one, and 20 at first."
    )
    secret: SecretStr | None = Field(
        None, description="The thermometer's password or token, if its address has none."
    )
    secret_file: Path | None = Field(None, description="A file that holds that secret.")
    ca: Path | None = Field(None, description="The thermometer's CA. Default: the system's.")
    field: str | None = Field(
        None, description="The room's field in JSON, such as `DS18B20-1.Temperature`."
    )
    unit: Literal["C", "F"] | None = Field(
        None, description="`C` or `F`, for a thermometer that does not say."
    )
    silence_s: float | None = Field(
        None,
        ge=1,
        le=604_800,
        description="The heat stops after this long without a reading. Default: 3 hours, or 24 "
        "for a thermometer that has only ever reported changes.",
    )
    poll_s: float = Field(
        10, ge=0.1, le=3600, description="How often a file, a command or an API is asked."
    )

    program: tuple[str, ...] = Field((), description="What to run for heat. Or put it after `--`.")
    program_folder: Path | None = Field(
        None, description="Where it runs. Default: the current folder."
    )
    built_in_load: bool = Field(False, description="With no program, compute nothing of use.")

    max_w: Watts | None = Field(None, description="A ceiling on the PC's power, for quiet.")
    cores: int | None = Field(
        None, ge=1, le=CORES_MAX, description="Use no more CPUs than this. Default: all."
    )
    chip_c: float = Field(
        85, ge=40, le=100, description="It backs off when the CPU or the GPU is this hot."
    )
    yield_to_owner: bool = Field(
        True, description="Run at idle priority, and slow down while the PC is in other use."
    )
    idle_w: int | None = Field(
        None, ge=0, le=1000, description="The PC's power at rest. Default: an estimate."
    )
    full_w: Watts | None = Field(
        None, description="Its power with every CPU busy. Default: an estimate."
    )
    sysfs: Path = Field(Path("/sys"), description="Where to look for its sensors and its battery.")

    name: Name = Field(
        default_factory=_host_name, description="The heater's name. Default: the PC's."
    )
    host: Address = Field("127.0.0.1", description="The address at which its page listens.")
    port: PortNumber = Field(SERVE_PORT, description="Its page's port; 0 picks a free one.")
    home_assistant: bool = Field(
        True, description="Appear in Home Assistant, through the thermometer's broker."
    )
    fleet_broker: SecretStr | None = Field(
        None, description="From a kit: a fleet's broker, with the controller's login."
    )
    fleet_board_broker: SecretStr | None = Field(
        None, description="From a kit: the same, with the board's login."
    )
    fleet_url: ApiUrl | None = Field(None, description="From a kit: the site's HTTP address.")
    fleet_ca: Path | None = Field(None, description="From a kit: the CA of both.")

    @field_validator("program", mode="before")
    @classmethod
    def _words(cls, value: object) -> object:
        return shlex.split(value) if isinstance(value, str) else value

    @field_validator("unit", mode="before")
    @classmethod
    def _letter(cls, value: object) -> object:
        names = {"c": "C", "celsius": "C", "f": "F", "fahrenheit": "F"}
        return names.get(str(value).lower().strip(" \u00b0"), value)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.program and self.built_in_load:
            raise ValueError("--built-in-load is instead of a program; leave one out")
        if self.secret and self.secret_file:
            raise ValueError("there is both a secret and a --secret-file; leave one out")
        if len({each is None for each in (self.fleet_broker, self.fleet_board_broker)}) > 1:
            raise ValueError("a fleet needs two logins; give --config the heat.toml of its kit")
        return self
