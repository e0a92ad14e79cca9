import pytest

from hypocaust.board.pinning import Pinning
from hypocaust.wire.resources import Resources

APART = ["0,4", "1,5", "2,6", "3,7"] * 2  # as most x86 machines number their threads
HYBRID = ["0-1", "0-1", "2-3", "2-3", "4", "5"]


def pinning(folder, siblings, cores):
    for cpu, family in enumerate(siblings):
        (topology := folder / f"devices/system/cpu/cpu{cpu}/topology").mkdir(parents=True)
        (topology / "thread_siblings_list").write_text(family + "\n")
    return Pinning(folder, range(len(siblings)), cores)


@pytest.mark.parametrize(
    ("siblings", "cores", "widths", "cpus"),
    [
        (APART, 8, [2, 4, 2], [(0, 4), (1, 2, 5, 6), (3, 7)]),
        (APART, 8, [1] * 5, [(0,), (1,), (2,), (3,), (4,)]),
        (APART, 8, [1, 2, 3, 2], [(0,), (1, 5), (2, 3, 6), (4, 7)]),
        (HYBRID, 6, [1, 2, 1], [(0,), (2, 3), (4,)]),
        (HYBRID, 4, [4], [(0, 2, 4, 5)]),
    ],
)
def test_attempts_share_a_physical_core_only_when_none_is_idle(
    tmp_path, siblings, cores, widths, cpus
):
    board, given = pinning(tmp_path, siblings, cores), []
    for width in widths:
        given.append(board.allocate(Resources(width), given))
    assert [each.cpus for each in given] == cpus
    assert [each.variables["OMP_NUM_THREADS"] for each in given] == list(map(str, widths))
