"""Short ways to write the fleet's records, and to put them through a store."""

from hypocaust.wire.records import AttemptEnded, JobAdded
from hypocaust.wire.work import Array, AttemptId, Ending, JobSpec, Program


def added(job, size=1, inputs=(), account="ada", key=None):
    spec = JobSpec(Program(("true",), tuple(inputs)), array=Array(1, size))
    return JobAdded(job, 1000, account, spec, key)


def attempt(job, index=1, number=1, outcome="completed", charged=True, **details):
    ending = Ending(AttemptId(job, index, number), outcome, **details)
    return AttemptEnded(2000, "home", ending, charged)


def save(store, *records):
    with store.writing() as connection:
        store.apply(connection, records)


def restart(store):
    with store.writing() as connection:
        return store.begin_epoch(connection)


def ask(store, query, *arguments):
    with store.reading() as connection:
        return query(connection, *arguments)
