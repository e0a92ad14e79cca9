"""Hypocaust from Python.

    from hypocaust.client import Client

    with Client() as client:
        job = client.submit(["sh", "-c", "echo $HYPOCAUST_INDEX"], array="1-8")
        for result in client.results(job.id, wait=True):
            print(result.index, result.stdout)

Everything in __all__ keeps working in later releases. A call raises Refused when repeating it
will not help, and Unavailable when it may.
"""

from hypocaust.client.connection import Client
from hypocaust.client.executor import Executor
from hypocaust.client.functions.answers import RemoteError
from hypocaust.client.models import Attempt, Change, Heater, Job, Output, Result
from hypocaust.client.transport import Refused, Unavailable
from hypocaust.wire.work import File

__all__ = [
    "Attempt",
    "Change",
    "Client",
    "Executor",
    "File",
    "Heater",
    "Job",
    "Output",
    "Refused",
    "RemoteError",
    "Result",
    "Unavailable",
]
