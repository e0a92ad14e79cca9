"""One run of a comparison, as a worker makes it. Only a few figures travel back."""

import tempfile
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hypocaust.base.errors import BadInput
from hypocaust_hil.report.environment import code_sha256
from hypocaust_hil.scenario.files import relocated
from hypocaust_hil.scenario.model import Scenario
from hypocaust_hil.sim.simulation import Simulation
from hypocaust_hil.studies.compare.metrics import METRICS


@dataclass(frozen=True)
class Trial:
    seed: int
    figures: dict[str, float | None]
    violations: list[dict[str, Any]]
    code_sha256: str


def run_trial(scenario: Scenario) -> Trial:
    """A crash is one more violation: it must not cost the other runs their results."""
    sim = Simulation(scenario)
    try:
        summary = sim.run()
    except BadInput:
        raise
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        detail = f"{error!r} in {Path(frame.filename).name}, line {frame.lineno}"
        crash = {"check": "crash", "at_s": sim.clock.elapsed_s, "detail": detail}
        return Trial(scenario.seed, {m.key: None for m in METRICS}, [crash], code_sha256())
    figures = {metric.key: metric.of(summary) for metric in METRICS}
    return Trial(scenario.seed, figures, summary["violations"], code_sha256())


def run_far_away(scenario: Scenario, files: dict[str, bytes]) -> Trial:
    """For a worker that cannot see our disk: `files` are the scenario's, by relative name."""
    with tempfile.TemporaryDirectory(prefix="hypocaust-") as folder:
        for name, contents in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(contents)
        return run_trial(relocated(scenario, {name: str(Path(folder, name)) for name in files}))
