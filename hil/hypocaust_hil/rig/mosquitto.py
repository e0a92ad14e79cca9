"""A Mosquitto of the rig's own, on loopback and with a login."""

import contextlib
import getpass
import secrets
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from hypocaust.transport.mqtt import Broker
from hypocaust_hil.rig.targets import program

_SOURCE = "Debian or conda-forge"


@contextlib.contextmanager
def own_broker() -> Iterator[Broker]:
    """It may not be listening yet: its clients try again."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        broker = Broker("127.0.0.1", probe.getsockname()[1], "rig", secrets.token_hex(16))
    with tempfile.TemporaryDirectory(prefix="hypocaust-rig-") as folder:
        logins, config = Path(folder, "logins"), Path(folder, "mosquitto.conf")
        logins.write_text(f"{broker.username}:{broker.password}\n")
        logins.chmod(0o600)
        hashing = [program("mosquitto_passwd", _SOURCE), "-U", str(logins)]
        subprocess.run(hashing, check=True, capture_output=True)
        settings = {
            "user": getpass.getuser(),
            "listener": f"{broker.port} {broker.host}",
            "password_file": logins,
            "set_tcp_nodelay": "true",
        }
        config.write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
        command = [program("mosquitto", _SOURCE), "-c", str(config)]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                yield broker
            finally:
                process.kill()
