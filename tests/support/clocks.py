"""A wall clock that a test can step, for real processes. Their monotonic clock is left alone."""

import contextlib
import os
from pathlib import Path
from unittest import mock

import pytest

from tests.support import ROOT

DAY_S = 86_400


class FakeClock:
    def __init__(self, folder):
        roots = (Path("/"), ROOT / ".tools/debian")
        found = [each for root in roots for each in root.glob("usr/lib/*/faketime/libfaketimeMT.*")]
        self._library = found[0] if found else pytest.skip("libfaketime is not installed")
        self._file = folder / "faketime"
        self.set(0)

    def set(self, ahead_s):
        """Processes see it within a second or two."""
        draft = self._file.with_suffix(".new")
        draft.write_text(f"{ahead_s:+d}\n")
        draft.replace(self._file)

    @contextlib.contextmanager
    def applied(self):
        """Processes that start during the block live on this clock."""
        variables = {
            "LD_PRELOAD": str(self._library),
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",
        }
        with mock.patch.dict(os.environ, variables):
            yield
