"""A small scenario that reads every kind of file, for tests of reports, reruns and comparisons."""

import csv
import shutil

from tests.support import ROOT

KEPT = ROOT / "tests/fixtures/experiments/format-1"


def street(folder):
    """A copy of the scenario and its inputs, which a test may spoil."""
    shutil.copytree(KEPT / "street", folder)
    return folder / "street.toml"


def rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
