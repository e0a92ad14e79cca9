"""The command that starts a script on a board, with what Slurm would have set up around it."""

import os
import re
import shlex
from collections.abc import Sequence

from hypocaust.client.sbatch import Script
from hypocaust.wire.work import Array

SRUN_NAME = ".slurm/srun"
SRUN = """#!/bin/sh
# An instance is one task, so a step is only its command.
while [ $# -gt 0 ]; do
    case $1 in
        -n|-N|--ntasks|--nodes) count=$2; shift ;;
        -n*|-N*) count=${1#-?} ;;
        --ntasks=*|--nodes=*) count=${1#*=} ;;
        -c|-G|-J|-t|--cpus-per-task|--gpus|--gres|--job-name|--mem|--time|--cpu-bind) shift ;;
        -[cGJt]?*|--cpus-per-task=*|--gpus=*|--gres=*|--job-name=*|--mem=*|--time=*) ;;
        -u|--unbuffered|--exclusive|--exact|--cpu?bind=*|--export=ALL|--mpi=*) ;;
        --) shift; break ;;
        -*) echo "srun: $1 cannot be honoured here" >&2; exit 2 ;;
        *) break ;;
    esac
    [ "${count:-1}" = 1 ] || { echo "srun: an instance is one task, not $count" >&2; exit 2; }
    shift
done
exec "$@"
"""
# Under Slurm, what a script writes where it starts is still there afterwards.
_WORK_IN_RESULTS = (
    'cd "$HYPOCAUST_RESULTS"; '
    "{ ln -s . results; ln -s ../../inputs/* ../../inputs/.[!.]* .; } 2>/dev/null"
)
_NUMBERS = {**dict.fromkeys("AjJ", "$HYPOCAUST_JOB"), "a": "$HYPOCAUST_INDEX", "n": "0", "t": "0"}
_WORDS = {"%": "%", "x": "$SLURM_JOB_NAME", "u": "${USER:-job}", "N": "heater"}


def command(script: Script, arguments: Sequence[str], is_array: bool) -> list[str]:
    steps = []
    if script.for_slurm:
        steps.append(_WORK_IN_RESULTS)
        ids = ["SLURM_JOB_ID", "SLURM_JOBID", *["SLURM_ARRAY_JOB_ID"] * is_array]
        values = [f"{name}=$HYPOCAUST_JOB" for name in ids]
        values += ["SLURM_ARRAY_TASK_ID=$HYPOCAUST_INDEX"] * is_array
        values += ['SLURM_SUBMIT_DIR="$PWD"', 'PATH="$HYPOCAUST_INPUTS/.slurm:$PATH"']
        steps.append(f"export {' '.join(values)}")
    for pattern, sign in (script.output, ">>"), (script.error, "2>>"):
        if pattern:
            steps.append(f'f={_path(pattern)}; mkdir -p "${{f%/*}}"; exec {sign}"$f"')
    if script.output and not script.error:
        steps.append("exec 2>&1")
    return [
        "sh",
        "-c",
        "; ".join([*steps, 'exec "$HYPOCAUST_INPUTS/$0" "$@"']),
        script.name,
        *arguments,
    ]


def variables(
    name: str, array: Array | None, cores: int, gpus: int, memory_mb: int | None
) -> dict[str, str]:
    """Those that are the same for every instance."""
    values: dict[str, object] = {"JOB_NAME": name, "PROCID": 0, "LOCALID": 0, "NODEID": 0}
    values |= dict.fromkeys(("NTASKS", "NNODES", "JOB_NUM_NODES"), 1)
    values |= dict.fromkeys(("CPUS_PER_TASK", "CPUS_ON_NODE", "JOB_CPUS_PER_NODE"), cores)
    values |= dict.fromkeys(("JOB_NODELIST", "NODELIST"), "heater")
    if memory_mb:
        values |= {"MEM_PER_NODE": memory_mb, "MEM_PER_CPU": memory_mb // cores}
    if gpus:
        values |= dict.fromkeys(("GPUS", "GPUS_ON_NODE"), gpus)
    if array:
        indices = array.indices
        values |= {"ARRAY_TASK_MIN": array.first, "ARRAY_TASK_MAX": indices[len(indices) - 1]}
        values |= {"ARRAY_TASK_COUNT": len(indices), "ARRAY_TASK_STEP": array.step}
    return {f"SLURM_{key}": str(value) for key, value in values.items()}


def _path(pattern: str) -> str:
    """One of Slurm's file patterns, as a word for the shell."""
    if pattern == os.devnull:
        return pattern
    word = '"$HYPOCAUST_RESULTS"/'
    for width, letter, text in re.findall(
        r"%([0-9]?)(.)|([^%]+)", pattern.removeprefix("results/")
    ):
        if text:
            word += shlex.quote(text)
        elif letter in _NUMBERS:
            word += f'"$(printf %0{width}d {_NUMBERS[letter]})"'
        else:
            word += f'"{_WORDS[letter]}"'
    return word
