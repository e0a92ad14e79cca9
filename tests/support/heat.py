"""`hypocaust heat` as a process, a room for it to warm, and a program that counts."""

import contextlib
import json
import os
import re
import subprocess
import sys
import threading
import time

import numpy as np
import psutil
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from hypocaust_hil.plant.rooms import Rooms, RoomSpec
from tests.support import until

TOPIC = "zigbee2mqtt/office"
# Its count is in its memory alone, so a count that goes on shows that it was not restarted.
_COUNTER = """
import os, signal, sys, time
def leave(*_):
    open("saved", "w").write(str(count))
    sys.exit()
signal.signal(signal.SIGTERM, leave)
open("variables", "w").write(repr(os.environ))
for count in range(10**9):
    open("next", "w").write(f"{os.getpid()} {count}")
    os.replace("next", "count")
    time.sleep(0.02)
"""
COUNTER = (sys.executable, "-I", "-S", "-c", _COUNTER)


class Heat(contextlib.AbstractContextManager):
    """Runs in `folder`, where its program's files appear."""

    def __init__(self, folder, *arguments, command=(sys.executable, "-m", "hypocaust"), env=None):
        self.folder, self._log = folder, folder / "heat.log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "heat", "--port", "0", *map(str, arguments)],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | (env or {}),
            )

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        print(self.log)

    @property
    def log(self):
        return self._log.read_text()

    def says(self, pattern, after=0):
        """Waits for it in what was printed after that many characters."""

        def found():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.log[after:])
            assert match or not ended, f"it ended before it said {pattern!r}"
            return match

        return until(found, f"heat to say {pattern!r}", 120)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(90) == 0

    def count(self):
        """The counter's process and its count."""
        until((self.folder / "count").exists, "the program to start", 120)
        pid, count = map(int, (self.folder / "count").read_text().split())
        return psutil.Process(pid), count

    def runs(self):
        process, count = self.count()
        until(lambda: self.count()[1] > count + 3, "the program to count", 120)
        assert self.count()[0] == process

    def rests(self, process=None):
        """It is stopped, and has not run for a second: duty cycling would run it ten times."""
        process, seen = process or self.count()[0], {}

        def long_stopped():
            since_s = seen.setdefault(process.num_ctx_switches(), time.monotonic())
            return process.status() == psutil.STATUS_STOPPED and time.monotonic() > since_s + 1

        until(long_stopped, "the program to pause", 120)


class Office(contextlib.AbstractContextManager):
    """A small simulated room, whose thermometer speaks as Zigbee2MQTT's do, in steps of 0.1 K."""

    def __init__(self, mosquitto, start_c):
        self.rooms = Rooms([RoomSpec(80_000, 80_000, 2000, 20, 0.3, 0.3, 12, 50, start_c)])
        self.reporting, self._closed = True, threading.Event()
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._client.username_pw_set(mosquitto.user, mosquitto.password)
        self._client.reconnect_delay_set(1, 1)
        self._client.connect("127.0.0.1", mosquitto.port)
        self._client.loop_start()
        self._thread = threading.Thread(target=self._report)
        self._thread.start()

    def __exit__(self, *_):
        self._closed.set()
        self._thread.join()
        self._client.disconnect()
        self._client.loop_stop()

    @property
    def air_c(self):
        return float(self.rooms.air_c[0])

    def pass_time(self, heat_w, outdoor_c=5):
        """Twenty of its seconds."""
        self.rooms.step(20, np.array([20.0 * heat_w]), outdoor_c)

    def _report(self):
        while not self._closed.wait(0.25):
            if self.reporting:
                state = {"battery": 97, "humidity": 41.2, "linkquality": 120, "voltage": 3005}
                self._client.publish(
                    TOPIC, json.dumps(state | {"temperature": round(self.air_c, 1)})
                )
