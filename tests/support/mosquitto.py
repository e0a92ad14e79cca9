"""A real Mosquitto on loopback."""

import getpass
import subprocess

from tests.support import free_port, listening, program, until


class Mosquitto:
    """A broker with one login that may do anything. It can be killed and started again."""

    user, password = "test", "test-password"

    def __init__(self, folder, extra=""):
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"mqtt://{self.user}:{self.password}@127.0.0.1:{self.port}"
        self.config = folder / "mosquitto.conf"
        passwords = folder / "passwords"
        subprocess.run(
            [program("mosquitto_passwd"), "-c", "-b", passwords, self.user, self.password],
            check=True,
            capture_output=True,
        )
        self.config.write_text(
            f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n"
            f"password_file {passwords}\nset_tcp_nodelay true\nlog_dest none\n{extra}\n"
        )
        self.start()

    def start(self):
        self.process = subprocess.Popen([program("mosquitto"), "-c", self.config])
        until(lambda: listening(self.port), "Mosquitto to listen")

    def kill(self):
        self.process.kill()
        self.process.wait()
