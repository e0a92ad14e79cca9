"""What a service with an embedded broker leaves in its home, for agents on the same machine."""

import json
from dataclasses import asdict, dataclass, field

from hypocaust.base.home import Home, write_private

_FILE = "broker.json"
_VERSION = 1


@dataclass(frozen=True, slots=True)
class LocalBroker:
    url: str = field(repr=False)  # with its login
    files_url: str  # where that service's site hands out and takes files

    def save(self, home: Home) -> None:
        write_private(home.make().path / _FILE, json.dumps({"version": _VERSION} | asdict(self)))


def saved_broker(home: Home) -> LocalBroker | None:
    try:
        saved = json.loads((home.path / _FILE).read_bytes())
        return LocalBroker(str(saved["url"]), str(saved["files_url"]))
    except (OSError, ValueError, KeyError, TypeError):
        return None


def forget_broker(home: Home) -> None:
    (home.path / _FILE).unlink(missing_ok=True)


def local_broker() -> LocalBroker | None:
    """The coordinator's, else a site's. The service may have stopped since."""
    home = Home.find()
    return saved_broker(home) or saved_broker(home.site)
