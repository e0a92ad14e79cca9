"""A Mosquitto's configuration, passwords and access list, and the process that reads them."""

import getpass
import os
import shutil
import signal
from pathlib import Path

import psutil

from hypocaust.base.errors import BadInput, Failure
from hypocaust.services.broker_access import Permit
from hypocaust.services.registry import Server, keep

_PACKET_MAX_BYTES = 16 * 2**20
_QUEUE_MAX_MESSAGES = 100_000
_QUEUE_MAX_BYTES = 32 * 2**20


class Mosquitto:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.config = self.folder / "mosquitto.conf"

    def configure(self, server: Server, cert: Path, key: Path) -> bool:
        """Write the main file, and say whether that changed it. Such a change needs a restart."""
        if any("\n" in str(path) for path in (self.folder, cert, key)):
            raise BadInput("Mosquitto cannot read a path with a line break in it; rename it")
        return keep(
            self.config,
            f"""\
# Written by `hypocaust broker`, which will overwrite any change.
user {getpass.getuser()}
pid_file {self.folder / "pid"}
log_dest stderr
allow_anonymous false
password_file {self.folder / "passwords"}
acl_file {self.folder / "acl"}
set_tcp_nodelay true
# Every device repeats its state, so the broker has nothing worth keeping.
persistence false
max_packet_size {_PACKET_MAX_BYTES}
max_queued_messages {_QUEUE_MAX_MESSAGES}
max_queued_bytes {_QUEUE_MAX_BYTES}

# Devices. The login is the client id, so that none can take over another's session.
listener {server.port} {server.listen}
certfile {cert.absolute()}
keyfile {key.absolute()}
tls_version tlsv1.2
use_username_as_clientid true

# The service on this machine.
listener {server.local_port} 127.0.0.1
""",
        )

    def admit(self, permits: list[Permit]) -> bool:
        """Let in these logins and no others, and say whether that changed anything."""
        passwords = "".join(f"{each.login}:{each.password_hash}\n" for each in permits)
        rules = "".join(
            f"user {each.login}\n"
            + "".join(f"topic read {topic}\n" for topic in each.reads if topic not in each.writes)
            + "".join(
                f"topic {'readwrite' if topic in each.reads else 'write'} {topic}\n"
                for topic in each.writes
            )
            for each in permits
        )
        return keep(self.folder / "acl", rules) | keep(self.folder / "passwords", passwords)

    def process(self) -> psutil.Process | None:
        """The broker that runs on these files, however it was started. The id may be stale."""
        try:
            process = psutil.Process(int((self.folder / "pid").read_text()))
            arguments = process.cmdline()
            named = [Path(each) for each in arguments if each.endswith(self.config.name)]
            files = [each if each.is_absolute() else process.cwd() / each for each in named]
        except (OSError, ValueError, psutil.Error):
            return None
        ours = any(each.resolve() == self.config.resolve() for each in files)
        return process if ours and "mosquitto" in Path(arguments[0]).name else None

    def reload(self) -> bool:
        """Have a running broker read its logins again; it drops whoever has lost theirs."""
        process = self.process()
        if process:
            process.send_signal(signal.SIGHUP)
        return process is not None

    def command(self) -> list[str]:
        folders = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin"])
        program = shutil.which("mosquitto", path=folders)
        if program is None:
            raise Failure("mosquitto is not installed; on Debian, `apt install mosquitto`")
        if running := self.process():
            raise Failure(f"this broker is already running, as process {running.pid}")
        return [program, "-c", str(self.config)]
