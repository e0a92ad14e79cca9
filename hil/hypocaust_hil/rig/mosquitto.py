"""A Mosquitto for one run of the rig or of a benchmark, on loopback and with a login."""

import getpass
import secrets
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Self

from hypocaust.transport.mqtt import Broker
from hypocaust_hil.rig.targets import program

_SOURCE = "Debian or conda-forge"


class Mosquitto:
    """It runs within a `with`. It may not be listening at once: its clients try again."""

    def __init__(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.broker = Broker("127.0.0.1", probe.getsockname()[1], "rig", secrets.token_hex(16))

    def __enter__(self) -> Self:
        self._folder = tempfile.TemporaryDirectory(prefix="hypocaust-rig-")
        broker, logins = self.broker, Path(self._folder.name, "logins")
        logins.write_text(f"{broker.username}:{broker.password}\n")
        logins.chmod(0o600)
        hashing = [program("mosquitto_passwd", _SOURCE), "-U", str(logins)]
        subprocess.run(hashing, check=True, capture_output=True)
        self._config = logins.with_name("mosquitto.conf")
        self._config.write_text(
            f"user {getpass.getuser()}\nlistener {broker.port} {broker.host}\n"
            f"password_file {logins}\nset_tcp_nodelay true\nmax_queued_messages 100000\n"
            "connection_messages false\n"
        )
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._folder.cleanup()

    def start(self) -> None:
        command = [program("mosquitto", _SOURCE), "-c", str(self._config)]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
