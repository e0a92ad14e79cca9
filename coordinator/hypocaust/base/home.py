"""$HYPOCAUST_HOME: where state lives, and how a client on the same machine finds the API."""

import json
import os
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

from platformdirs import user_data_path

from hypocaust.base.errors import BadInput

_ACCESS_VERSION = 1


@dataclass(frozen=True, slots=True)
class Access:
    """What a running service leaves for the commands beside it."""

    url: str
    token: str = field(repr=False)
    database: str | None = field(default=None, repr=False)  # None: the home's own SQLite file
    ca: str | None = None  # a PEM file that vouches for an https address


@dataclass(frozen=True, slots=True)
class Home:
    path: Path

    @classmethod
    def find(cls) -> "Home":
        named = os.environ.get("HYPOCAUST_HOME")
        return cls(Path(named).expanduser().absolute() if named else user_data_path("hypocaust"))

    @property
    def site(self) -> "Home":
        """The home of a `hypocaust site` process, which may share a machine with a coordinator."""
        return Home(self.path / "site")

    @property
    def database(self) -> Path:
        return self.path / "hypocaust.db"

    @property
    def database_url(self) -> str:
        return f"sqlite:///{self.database}"

    @property
    def blobs(self) -> Path:
        return self.path / "blobs"

    @property
    def provision(self) -> Path:
        """The registry, the authority's key, and all that is derived from them."""
        return self.path / "provision"

    @property
    def registry_file(self) -> Path:
        return self.provision / "registry.json"

    @property
    def access_file(self) -> Path:
        return self.path / "access.json"

    def database_in_use(self) -> str:
        """The URL of the database that this home's service was last started with."""
        access = self.access()
        return (
            os.environ.get("HYPOCAUST_DATABASE")
            or (access and access.database)
            or self.database_url
        )

    def make(self) -> "Home":
        """Create the folder if need be. Only its owner may enter: it holds tokens and job data."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            mode = self.path.stat().st_mode
            if mode & 0o077 and not mode & 0o1000:  # A sticky folder, like /tmp, is not ours.
                self.path.chmod(0o700)
        except OSError as error:
            raise BadInput(
                f"cannot keep state in {self.path}: {error.strerror}; "
                "set HYPOCAUST_HOME to a folder of your own"
            ) from None
        return self

    def publish(self, access: Access) -> None:
        saved = {"version": _ACCESS_VERSION} | asdict(access)
        write_private(self.make().access_file, json.dumps(saved) + "\n")

    def access(self) -> Access | None:
        """What was last published here. The service may have stopped since."""
        try:
            saved = json.loads(self.access_file.read_bytes())
            url, token = str(saved["url"]), str(saved["token"])
            return Access(url, token, saved.get("database"), saved.get("ca"))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise BadInput(
                f"cannot read {self.access_file}: {error.strerror}; "
                "set HYPOCAUST_URL and HYPOCAUST_TOKEN instead"
            ) from None
        except (ValueError, KeyError, TypeError):
            raise BadInput(
                f"{self.access_file} is damaged; delete it and start the service again"
            ) from None


def write_private(path: Path, content: str | bytes) -> None:
    """Replace a file that only its owner may read. A crash leaves the old content or the new."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    except BaseException:
        os.unlink(draft)
        raise
