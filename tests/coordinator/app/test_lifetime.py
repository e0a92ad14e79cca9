"""A service with a deadline ends after SIGTERM, whatever holds it."""

import subprocess
import sys

import pytest

SERVICE = """
import asyncio, threading
from hypocaust.app.lifetime import run_until_signal

def stuck():
    print(flush=True)
    threading.Event().wait()

async def main():
    {}

run_until_signal(main(), within_s=1)
"""


@pytest.mark.parametrize("holder", ["stuck()", "await asyncio.to_thread(stuck)"])
def test_a_blocked_loop_or_thread_is_named_and_left_behind(holder):
    command = [sys.executable, "-c", SERVICE.format(holder)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as service:
        try:
            service.stdout.readline()
            service.terminate()
            _, log = service.communicate(timeout=60)
        finally:
            service.kill()
    assert service.returncode == 1 and b"in stuck" in log
