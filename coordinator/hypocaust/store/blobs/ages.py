"""How long files have lain untouched, by a clock that cannot be set.

Comparing their times with the wall's would let one wrong date delete fresh results. Ages count
from when this process first saw a file as it now is, so a restart only delays a deletion.
"""

import os
import time
from contextlib import suppress
from pathlib import Path


class Ages:
    def __init__(self) -> None:
        self._seen: dict[tuple[str, int], float] = {}  # by name and time of change

    def older(self, folder: Path, age_s: float) -> list[Path]:
        """The files of a folder, always the same one, that are older than this."""
        now_s, seen = time.monotonic(), {}
        for item in os.scandir(folder):
            with suppress(FileNotFoundError):
                key = item.name, item.stat().st_mtime_ns
                seen[key] = self._seen.get(key, now_s)
        self._seen = seen
        return [folder / name for (name, _), since_s in seen.items() if now_s - since_s > age_s]
