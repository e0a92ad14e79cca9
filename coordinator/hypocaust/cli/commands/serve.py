"""`hypocaust serve`: run the coordinator, with its queue, API and built-in site."""

from pathlib import Path

from hypocaust.app.options import ServeOptions
from hypocaust.base.home import Home
from hypocaust.cli.service_command import service_command


def _run(options: ServeOptions, _: Path | None) -> None:
    """Run the coordinator: the queue, the API and a built-in site."""
    from hypocaust.app.host import serve_until_signal
    from hypocaust.app.serve import run_coordinator

    serve_until_signal(run_coordinator(options, Home.find()))


command = service_command(ServeOptions, _run)
