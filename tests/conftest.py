import gc
import os
from collections import Counter

import pytest
from hypothesis import HealthCheck, settings

from tests.support import PATH
from tests.support.mosquitto import Mosquitto

os.environ["PATH"] = PATH
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of hundreds of processes compiles anew
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


LONGEST = ("test_deployment.py", "test_flashing.py", "test_checks_matter.py", "test_moves.py")


def pytest_collection_modifyitems(items):
    """Long files first, so that no worker is left to finish one alone."""
    tests = Counter(item.path for item in items)
    items.sort(key=lambda item: (item.path.name not in LONGEST, -tests[item.path]))


def pytest_collection_finish():
    """Or each full collection would search every module that any test imports."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"nothing may be skipped in CI: {report.longrepr[-1]}"
    return report


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test touches the user's own state or coordinator."""
    for name in [name for name in os.environ if name.startswith("HYPOCAUST_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HYPOCAUST_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def mosquitto(tmp_path):
    broker = Mosquitto(tmp_path / "mosquitto")
    yield broker
    broker.kill()
