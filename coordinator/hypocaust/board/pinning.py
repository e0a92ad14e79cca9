"""Which CPUs and GPUs of a board each attempt gets. The core has already seen that it fits.

Two threads of one physical core slow each other, and can watch each other. So a wide attempt gets
whole cores, and no two attempts share a core while another is idle.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from hypocaust.board.gpus import Access
from hypocaust.wire.resources import THREAD_COUNTS, Resources


@dataclass(slots=True, frozen=True)
class Allocation:
    cores: tuple[int, ...]  # places in `Pinning.cpus`
    cpus: tuple[int, ...]  # the kernel's numbers; empty if the agent does not pin
    gpus: tuple[int, ...]  # places among the board's GPUs
    access: Access | None = None  # to those; None on a board that has none

    @property
    def variables(self) -> dict[str, str]:
        """Many libraries count the machine's CPUs, and not those that they may use."""
        return dict.fromkeys(THREAD_COUNTS, str(len(self.cores)))


class Pinning:
    """`usable` are the CPUs that the agent may use. Of more than `cores`, siblings are left out."""

    def __init__(self, sysfs: Path, usable: Sequence[int], cores: int, gpus: int = 0) -> None:
        family = {cpu: _siblings(sysfs, cpu) for cpu in usable}
        turn, seen = {}, Counter[str]()
        for cpu in usable:
            turn[cpu] = seen[family[cpu]]
            seen[family[cpu]] += 1
        self.cpus = sorted(usable, key=turn.__getitem__)[:cores]
        groups: dict[str, list[int]] = {}
        for core in range(cores):
            shared = core < len(self.cpus)
            groups.setdefault(family[self.cpus[core]] if shared else f"+{core}", []).append(core)
        self._groups, self._gpus = list(groups.values()), gpus

    def allocate(self, needs: Resources, others: Iterable[Allocation]) -> Allocation:
        taken_cores, taken_gpus = set[int](), set[int]()
        for other in others:
            taken_cores.update(other.cores)
            taken_gpus.update(other.gpus)
        cores = self._choose(needs.cores, taken_cores)
        cpus = {cpu for core in cores if (cpu := self.cpu(core)) is not None}
        gpus = [gpu for gpu in range(self._gpus) if gpu not in taken_gpus][: needs.gpus]
        return Allocation(tuple(cores), tuple(sorted(cpus)), tuple(gpus))

    def cpu(self, core: int) -> int | None:
        return self.cpus[core % len(self.cpus)] if self.cpus else None

    def _choose(self, count: int, taken: Collection[int]) -> list[int]:
        chosen: list[int] = []
        for group in self._groups:
            if not any(core in taken for core in group):
                chosen += group[: count - len(chosen)]
                if len(chosen) == count:
                    return chosen
        shared = (core for group in self._groups for core in group)
        return (chosen + [core for core in shared if core not in taken and core not in chosen])[
            :count
        ]


def _siblings(sysfs: Path, cpu: int) -> str:
    """A name that the threads of one physical core have in common."""
    try:
        return (sysfs / f"devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text()
    except OSError:
        return str(cpu)
