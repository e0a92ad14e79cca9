"""Scripts, and their #SBATCH lines. A line that cannot be honoured is refused, never dropped."""

import math
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hypocaust.client.arrays import parse_array
from hypocaust.client.transport import Refused
from hypocaust.formats.textfile import MIB, quoted, read_text
from hypocaust.wire.resources import GPUS_MAX, MEMORY_MAX_MB
from hypocaust.wire.work import DURATION_MAX_MS
from hypocaust_firmware.wire.fields import CORES_MAX

SCRIPT_MAX_BYTES = 4 * MIB
SUFFIXES = (".sh", ".bash", ".sbatch", ".slurm")
_SHORT = {
    "a": "array",
    "c": "cpus-per-task",
    "t": "time",
    "G": "gpus",
    "J": "job-name",
    "N": "nodes",
    "n": "ntasks",
    "o": "output",
    "e": "error",
    "d": "dependency",
    "p": "partition",
    "A": "account",
    "q": "qos",
    "D": "chdir",
    "C": "constraint",
}
_ALREADY_SO = ("requeue", "parsable", "quiet")
_TAKE_VALUES = {
    *_SHORT.values(),
    *("mem", "mem-per-cpu", "gres", "gpus-per-node", "gpus-per-task", "ntasks-per-node"),
    *("export", "mail-type"),
}
_MEGABYTES = {"k": 2**-10, "": 1, "m": 1, "g": 2**10, "t": 2**20}
_PATTERN = re.compile(r"%([0-9]?)(.?)")


@dataclass(slots=True)
class Script:
    """A script's text, with plain line ends, and what it asks for."""

    name: str
    text: str
    for_slurm: bool = False
    array: str | None = None
    job_name: str = ""
    cores: int | None = None
    gpus: int | None = None
    memory_mb: int | None = None
    memory_per_core_mb: int | None = None
    time_limit_s: int | None = None
    after: list[int] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    output: str = ""  # this and the next are patterns, such as out-%A_%a.txt
    error: str = ""
    remarks: list[str] = field(default_factory=list)


def is_script(path: str | os.PathLike[str]) -> bool:
    """Whether this names a script on this machine, rather than a program on the board."""
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            start = file.read(1 << 16).replace(b"\0", b"")  # UTF-16 too
    except OSError:
        return False
    marked = b"#!" in start.lstrip()[:8] or b"\n#SBATCH" in b"\n" + start
    return not start.startswith(b"\x7fELF") and (marked or os.fspath(path).endswith(SUFFIXES))


def read_script(path: str | os.PathLike[str]) -> Script:
    text = read_text(path, SCRIPT_MAX_BYTES)
    if not text.strip():
        raise Refused(f"{path}: the script is empty")
    # The kernel finds #! only at the very start.
    script = Script(Path(path).name, text.lstrip() if text.lstrip().startswith("#!") else text)
    problems, in_head = [], True
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip()
        in_head &= not line or line.startswith("#")
        if not re.match(r"#SBATCH\b", line, re.IGNORECASE):
            continue
        script.for_slurm = True
        if not in_head:
            script.remarks.append(
                f"{path}, line {number}: as in Slurm, #SBATCH counts only before the first command"
            )
            continue
        try:
            for option, value in _options(line[len("#SBATCH") :]):
                _apply(script, option, value)
        except ValueError as error:
            problems.append(f"{path}, line {number}: {quoted(line)}: {error}")
    if problems:
        raise Refused("\n".join(problems[:20]))
    script.for_slurm |= bool(re.search(r"\$\{?SLURM_|^\s*srun\s", text, re.MULTILINE))
    if named := " and ".join(filter(None, dict.fromkeys((script.output, script.error)))):
        script.remarks.append(f"as the script asks, it prints into {named}, which `fetch` saves")
    return script


def _options(text: str) -> Iterator[tuple[str, str]]:
    words = iter(shlex.split(text, comments=True))
    for word in words:
        if word.startswith("--"):
            option, given, value = word[2:].partition("=")
        elif word[:1] == "-" and word[1:2] in _SHORT:
            option, given, value = _SHORT[word[1]], word[2:], word[2:]
        else:
            raise ValueError(f"{quoted(word)} is not an option that Hypocaust can honour")
        if option in _TAKE_VALUES:
            if not (value := value if given else next(words, "")) or value == "=":
                raise ValueError(f"write --{option}=VALUE, with no spaces")
        elif option not in _ALREADY_SO:
            raise ValueError(f"--{option[:40]} cannot be honoured here; remove the line")
        yield option, value


def _apply(script: Script, option: str, value: str) -> None:
    match option:
        case "array":
            parse_array(value)
            script.array = value
        case "job-name":
            script.job_name = value
        case "cpus-per-task":
            script.cores = _count(option, value, 1, CORES_MAX)
        case "gpus" | "gpus-per-node" | "gpus-per-task":
            script.gpus = _count(option, value, 0, GPUS_MAX)
        case "gres":
            if not (match := re.fullmatch(r"gpu(?::([0-9]+))?", value)):
                raise ValueError("--gres can ask only for gpu:COUNT, of whatever model")
            script.gpus = _count(option, match[1] or "1", 0, GPUS_MAX)
        case "mem":
            script.memory_mb, script.memory_per_core_mb = _megabytes(option, value), None
        case "mem-per-cpu":
            script.memory_mb, script.memory_per_core_mb = None, _megabytes(option, value)
        case "time":
            script.time_limit_s = _seconds(value)
        case "nodes" | "ntasks" | "ntasks-per-node":
            if value not in ("1", "1-1"):
                raise ValueError(
                    f"--{option} must be 1: an instance is one task on one board; "
                    "use --cpus-per-task or --array"
                )
        case "output" | "error":
            setattr(script, option, _file_pattern(option, value))
        case "dependency":
            if not re.fullmatch(r"afterok(:[0-9]{1,15})+(,afterok(:[0-9]{1,15})+)*", value):
                raise ValueError("--dependency can be only afterok:JOB")
            script.after = list(map(int, re.findall("[0-9]+", value)))
        case "export":
            script.env |= _exported(value, script.remarks)
        case "mail-type" if value.upper() == "NONE":
            pass
        case _ if option not in _ALREADY_SO:
            raise ValueError(f"--{option} cannot be honoured here; remove the line")


def _count(option: str, value: str, least: int, most: int) -> int:
    if not (re.fullmatch("[0-9]{1,6}", value) and least <= int(value) <= most):
        raise ValueError(f"--{option} is a plain number from {least} to {most}")
    return int(value)


def _megabytes(option: str, value: str) -> int | None:
    """Zero is Slurm's word for all that there is."""
    match = re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]{1,2})?)(?:([kmgt])(?:i?b)?)?", value.lower())
    size = math.ceil(float(match[1]) * _MEGABYTES[match[2] or ""]) if match else -1
    if not 0 <= size <= MEMORY_MAX_MB:
        raise ValueError(f"write --{option} as a size such as 512M or 2G")
    return size or None


def _seconds(value: str) -> int | None:
    """Slurm's forms: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S."""
    if value.lower() in ("infinite", "unlimited"):
        return None
    match = re.fullmatch(r"(?:([0-9]{1,4})-)?([0-9]{1,7}(?::[0-9]{1,7}){0,2})", value)
    if not match:
        raise ValueError("write --time as MINUTES, HOURS:MINUTES:SECONDS or DAYS-HOURS")
    parts = list(map(int, match[2].split(":")))
    units = (3600, 60, 1) if match[1] or len(parts) == 3 else (60, 1)
    total_s = 86_400 * int(match[1] or 0) + sum(a * b for a, b in zip(parts, units, strict=False))
    if total_s * 1000 > DURATION_MAX_MS:
        raise ValueError("--time may be 366 days at most")
    return total_s or None


def _file_pattern(option: str, value: str) -> str:
    if value != os.devnull and (value.startswith(("/", "~")) or ".." in value.split("/")):
        raise ValueError(f"--{option} must be a relative path, which comes back with the results")
    for match in _PATTERN.finditer(value):
        if not match[2] or match[2] not in "%AajJxuNnt":
            raise ValueError(f"--{option} cannot fill in {match[0]}")
    return value


def _exported(value: str, remarks: list[str]) -> dict[str, str]:
    env = {}
    for word in value.split(","):
        name, given, text = word.partition("=")
        if word.upper() == "ALL":
            remarks.append("--export=ALL sends none of your variables to a home; name each one")
        elif given or name in os.environ:
            env[name] = text if given else os.environ[name]
        elif word.upper() not in ("NONE", "NIL"):
            raise ValueError(f"--export names {quoted(name)}, which is not set")
    return env
