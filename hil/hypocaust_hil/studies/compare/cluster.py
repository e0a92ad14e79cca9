"""Runs trials on a Dask cluster. Its workers need Hypocaust, but none of our files."""

import logging
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from hypocaust.base.errors import BadInput, Failure
from hypocaust.cli.output import note
from hypocaust_hil.scenario.files import copy_names, relocated
from hypocaust_hil.scenario.model import Scenario
from hypocaust_hil.studies.compare.trial import Trial, run_far_away


def run_on_cluster(
    scenarios: Sequence[Scenario], address: str, tell: Callable[[int], None]
) -> list[Trial]:
    try:
        import distributed
    except ImportError:
        raise Failure("--scheduler needs Dask: install 'hypocaust[research]'") from None
    dask: Any = distributed  # most of it has no annotations
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    names = copy_names(scenarios)
    files = {name: Path(path).read_bytes() for path, name in names.items()}
    with _connect(dask, address) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            if not client.nthreads():
                note(f"{address} has no workers yet; waiting for one")
            # As a task, and not scattered, the files outlive the worker that held them.
            sent = client.submit(dict.copy, files, pure=False)
            futures = [
                client.submit(run_far_away, relocated(scenario, names), sent, pure=False)
                for scenario in scenarios
            ]
            for done, future in enumerate(dask.as_completed(futures, loop=client.loop), 1):
                future.result()
                tell(done)
            trials: list[Trial] = client.gather(futures)
        except (OSError, CancelledError) as error:
            raise Failure(f"the cluster at {address} did not finish the runs: {error}") from None
        except (ImportError, RuntimeError, dask.KilledWorker) as error:
            raise Failure(
                f"the cluster at {address} could not run a simulation: {error}\n"
                "Its scheduler and workers need the same Python, Dask and Hypocaust as here."
            ) from None
    return trials


def _connect(dask: Any, address: str) -> Any:
    try:
        dask.comm.get_address_host_port(address)
        return dask.Client(address, set_as_default=False)
    except (ValueError, TypeError) as error:
        raise BadInput(f"--scheduler: {error}; write it as tcp://HOST:PORT") from None
    except OSError:
        raise Failure(f"no Dask scheduler answers at {address}; is `dask scheduler` up?") from None
