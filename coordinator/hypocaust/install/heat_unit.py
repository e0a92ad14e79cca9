"""A systemd user unit for `heat`. Its options go in a private file, so the unit has no secret."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

import tomli_w
from platformdirs import user_config_path

from hypocaust.base.errors import BadInput
from hypocaust.base.home import Home, write_private

UNIT = "hypocaust-heat.service"


def write_unit(home: Home, options: Mapping[str, object], folder: Path) -> tuple[Path, Path]:
    """Returns the unit's file, and that of its options."""
    unit, config = user_config_path() / "systemd/user" / UNIT, home.make().path / "heat.toml"
    command = (sys.executable, "-m", "hypocaust", "heat", "--config", str(config))
    variables = {"HYPOCAUST_HOME": str(home.path), "PATH": os.environ.get("PATH", os.defpath)}
    text = f"""\
# Written by `hypocaust heat --write-unit`.
[Unit]
Description=Hypocaust: this PC as a room heater
StartLimitIntervalSec=0

[Service]
ExecStart={" ".join(_word(word).replace("$", "$$") for word in command)}
Environment={" ".join(_word(f"{name}={value}") for name, value in variables.items())}
WorkingDirectory=-{str(folder).replace("%", "%%")}
Restart=always
RestartSec=30
# Only heat is signalled: it wakes the program first, so that the program can save its work.
KillMode=mixed
OOMPolicy=continue
Delegate=yes
{"CPUWeight=1" if options.get("yield_to_owner", True) else ""}

[Install]
WantedBy=default.target
"""
    try:
        write_private(config, tomli_w.dumps({"heat": options}))
        unit.parent.mkdir(parents=True, exist_ok=True)
        unit.write_text(text)
    except OSError as error:
        raise BadInput(f"cannot write {error.filename}: {error.strerror}") from None
    return unit, config


def _word(text: str) -> str:
    for plain, escaped in (("\\", "\\\\"), ('"', '\\"'), ("%", "%%"), ("\n", "\\n")):
        text = text.replace(plain, escaped)
    return f'"{text}"'
