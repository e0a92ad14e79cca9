"""Keeps all of a board's attempts together within its memory.

One that states its memory has it set aside, and is held to it. One that states none may use
whatever is free. When that runs out, whoever is furthest over what was set aside for it goes back
to the queue, and more is set aside at its next attempt.
"""

from collections.abc import Mapping

from hypocaust.wire.work import Attempt, AttemptId


def outgrown(
    attempts: Mapping[AttemptId, Attempt], used_mb: Mapping[AttemptId, int], board_mb: int
) -> dict[AttemptId, int]:
    """Those that must go, each with the memory to keep for it next time."""
    # One that is over its own limit is about to fail, and nobody else need suffer for it.
    used = {
        id: min(used_mb.get(id, 0), attempt.program.memory_mb or board_mb)
        for id, attempt in attempts.items()
    }
    over_mb, going = sum(used.values()) - board_mb, {}
    for id in sorted(used, key=lambda id: attempts[id].needs.memory_mb - used[id]):
        if over_mb <= 0:
            break
        going[id] = min(board_mb, used[id] * 3 // 2)
        over_mb -= used[id]
    return going
