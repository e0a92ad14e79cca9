"""Which kind of thermometer an address names."""

from pathlib import Path
from urllib.parse import unquote

from hypocaust.base.errors import BadInput
from hypocaust.board.thermometer.mqtt import MqttThermometer
from hypocaust.board.thermometer.polled import CommandThermometer, FileThermometer, HttpThermometer
from hypocaust.board.thermometer.source import Terms, Thermometer


def thermometer_at(address: str, terms: Terms) -> Thermometer:
    """No refusal repeats the address, which may hold a password."""
    address = address.strip()
    scheme, colon, rest = address.partition(":")
    match scheme.lower() if colon else "":
        case "mqtt" | "mqtts":
            return MqttThermometer(address, terms)
        case "http" | "https":
            return HttpThermometer(address, terms)
        case "command":
            return CommandThermometer(rest, terms)
        case "file":
            return FileThermometer(Path(unquote(rest.removeprefix("//"))).expanduser(), terms)
    if address.startswith(("/", "~/", ".")) or Path(address[:200]).is_file():
        return FileThermometer(Path(address).expanduser(), terms)
    raise BadInput(
        "--thermometer is not understood; write mqtt://USER:PASSWORD@BROKER/TOPIC, "
        "http://HOME-ASSISTANT:8123/api/states/ENTITY, the /path/of/a/file, or 'command:PROGRAM'"
    )
