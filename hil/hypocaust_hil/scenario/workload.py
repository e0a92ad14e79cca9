"""Job logs: the Standard Workload Format, and Batsim's JSON."""

import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from hypocaust.base.errors import BadInput
from hypocaust.formats.textfile import MIB, FilePath, quoted, read_text

MAX_BYTES = 128 * MIB
MAX_JOBS = 2_000_000
MAX_PROCESSORS = 10_000_000
_MAX_SECONDS = 1e11

# Positions in a line of SWF. Lines may stop after the processors, or go on past the 18th field.
_ID, _SUBMIT, _RUN, _PROCESSORS, _ASKED_PROCESSORS, _ASKED_TIME = 0, 1, 3, 4, 7, 8
_STATUS, _USER = 10, 11
_COMPLETED = 1
_SWF_FIELDS = 18
_UNKNOWN = "-1"
_SWF_JOB = re.compile(r"^[ \t]*\d+(?:[ \t]+-?\d[\d.,]*){4}", re.MULTILINE)


class LoggedJob(NamedTuple):
    id: str
    submit_s: float
    run_s: float  # 0 if it completed within a second, and negative if it never ran
    instances: int
    estimate_s: float | None
    user: str


@dataclass(frozen=True)
class Workload:
    jobs: list[LoggedJob]  # by time of arrival, the first at 0
    skipped_submit_s: list[float]  # when the rows that never ran arrived, on the same clock

    @property
    def skipped(self) -> int:
        return len(self.skipped_submit_s)

    @property
    def core_seconds(self) -> float:
        return math.fsum(job.run_s * job.instances for job in self.jobs)


def is_workload(text: str) -> bool:
    return text.lstrip().startswith("{") or bool(_SWF_JOB.search(text))


def read_workload(path: FilePath) -> Workload:
    text = read_text(path, MAX_BYTES)
    rows = list(_batsim(path, text) if text.lstrip()[:1] in ("{", "[") else _swf(path, text))
    rows.sort(key=lambda job: job.submit_s)
    ran = [job for job in rows if _ran(job)]
    if not ran:
        raise BadInput(f"{path}: has no job with a run time and processors ({len(rows)} rows)")
    first_s = ran[0].submit_s
    return Workload(
        jobs=[job._replace(submit_s=job.submit_s - first_s) for job in ran] if first_s else ran,
        skipped_submit_s=[max(0.0, job.submit_s - first_s) for job in rows if not _ran(job)],
    )


def _ran(job: LoggedJob) -> bool:
    return job.run_s >= 0 and job.instances > 0 and job.submit_s >= 0


def _number(value: object, name: str, most: float = _MAX_SECONDS) -> float:
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if math.isnan(number):
        raise ValueError(f"{name} is {quoted(str(value))}; write a plain number")
    if not -most <= number <= most:
        raise ValueError(f"{name} is {quoted(str(value))}; the limit is {most:,.0f}")
    return number


def _processors(value: object) -> int:
    count = _number(value, "the processor count", MAX_PROCESSORS)
    if not count.is_integer():
        raise ValueError(f"the processor count is {count}; write a whole number")
    return int(count)


def _refuse_too_many(path: FilePath, rows: int) -> None:
    if rows > MAX_JOBS:
        raise BadInput(
            f"{path}: has more than the limit of {MAX_JOBS:,} rows; use a shorter period"
        )


def _swf(path: FilePath, text: str) -> Iterator[LoggedJob]:
    _refuse_too_many(path, text.count("\n"))
    width = 0
    for number, line in enumerate(text.split("\n"), 1):
        fields = line.partition(";")[0].split(maxsplit=_SWF_FIELDS)
        if not fields or fields[0].startswith("#"):
            continue
        if not width and not any(character.isdigit() for character in line):
            continue  # column names
        width = width or min(max(len(fields), _PROCESSORS + 1), _SWF_FIELDS)
        try:
            if len(fields) < width:
                raise ValueError(
                    f"has {len(fields)} fields where {width} are expected: {quoted(line)}; "
                    "SWF separates numbers with spaces, and starts a comment with ';'"
                )
            yield _swf_job(fields + [_UNKNOWN] * (_USER + 1 - len(fields)))
        except ValueError as error:
            raise BadInput(f"{path}, line {number}: {error}") from None


def _swf_job(fields: list[str]) -> LoggedJob:
    processors = _processors(fields[_PROCESSORS])
    estimate_s = _number(fields[_ASKED_TIME], "the requested time")
    run_s = _number(fields[_RUN], "the run time")
    if not run_s and _number(fields[_STATUS], "the status") != _COMPLETED:
        run_s = -1
    return LoggedJob(
        fields[_ID],
        _number(fields[_SUBMIT], "the submit time"),
        run_s,
        processors if processors > 0 else _processors(fields[_ASKED_PROCESSORS]),
        estimate_s if estimate_s > 0 else None,
        "unknown" if fields[_USER] == _UNKNOWN else fields[_USER],
    )


def _batsim(path: FilePath, text: str) -> Iterator[LoggedJob]:
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise BadInput(f"{path}, line {error.lineno}: is not valid JSON: {error.msg}") from None
    except (ValueError, RecursionError):
        raise BadInput(f"{path}: has a number too long, or nesting too deep, to read") from None
    jobs = document.get("jobs") if isinstance(document, dict) else None
    if not isinstance(jobs, list) or not isinstance(document.get("profiles"), dict):
        raise BadInput(f'{path}: a Batsim workload needs a list "jobs" and an object "profiles"')
    _refuse_too_many(path, len(jobs))
    duration_s = _durations(document["profiles"])
    for position, job in enumerate(jobs, 1):
        try:
            yield _batsim_job(job, duration_s)
        except RecursionError:
            raise BadInput(f"{path}, job {position}: its profile contains itself") from None
        except ValueError as error:
            raise BadInput(f"{path}, job {position}: {error}") from None


def _durations(profiles: dict[str, Any]) -> Callable[[str], float]:
    """How long Batsim's profiles run. Only delays say so without a model of the platform."""

    @cache
    def duration_s(name: str) -> float:
        profile = profiles.get(name)
        if not isinstance(profile, dict):
            raise ValueError(f'its profile {quoted(name)} is not under "profiles"; add it')
        for key in ("delay", "runtime"):
            if key in profile:
                return _number(profile[key], f'"{key}" of profile {quoted(name)}')
        if isinstance(profile.get("seq"), list):
            repeat = _number(profile.get("repeat", 1), f'"repeat" of profile {quoted(name)}')
            total_s = repeat * sum(duration_s(str(part)) for part in profile["seq"])
            return _number(total_s, f"the length of profile {quoted(name)}")
        raise ValueError(
            f'the run time of profile {quoted(name)} depends on a platform; give it a "delay" in '
            "seconds"
        )

    return duration_s


def _batsim_job(job: object, duration_s: Callable[[str], float]) -> LoggedJob:
    if not isinstance(job, dict) or not {"id", "subtime", "res", "profile"} <= job.keys():
        raise ValueError('needs "id", "subtime", "res" and "profile"')
    walltime_s = _number(job.get("walltime") or -1, '"walltime"')
    return LoggedJob(
        id=str(job["id"]),
        submit_s=_number(job["subtime"], '"subtime"'),
        run_s=duration_s(str(job["profile"])) or -1,
        instances=_processors(job["res"]),
        estimate_s=walltime_s if walltime_s > 0 else None,
        user=str(job.get("user") or "unknown"),
    )
