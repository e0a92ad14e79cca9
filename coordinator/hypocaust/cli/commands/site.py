"""`hypocaust site`: run a site on its building's own server."""

from pathlib import Path

from hypocaust.app.options import SiteOptions
from hypocaust.base.home import Home
from hypocaust.cli.service_command import service_command


def _run(options: SiteOptions, _: Path | None) -> None:
    """Run a site on a building's own server. It carries on when cut off from the fleet."""
    from hypocaust.app.host import serve_until_signal
    from hypocaust.app.site import run_site

    serve_until_signal(run_site(options, Home.find().make().site))


command = service_command(SiteOptions, _run)
