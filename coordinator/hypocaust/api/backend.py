"""What the routes work with, and the limits that they hold requests to."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

from fastapi import HTTPException

from hypocaust.base.home import Access, Home
from hypocaust.services.fleet import FleetService
from hypocaust.services.heaters import HeaterDirectory
from hypocaust.services.storage import StorageKeeper
from hypocaust.store.accounts import Accounts
from hypocaust.store.blobs.receipts import Receipts
from hypocaust.store.blobs.store import BlobStore
from hypocaust.store.store import Store

T = TypeVar("T")

_RECEIPTS_KEPT_S = 86_400  # as long as a file waits to be claimed


@dataclass(frozen=True, slots=True)
class Limits:
    request_bytes: int = 2**20
    file_bytes: int = 64 * 2**30
    # The rest hold for each account, operators and sites aside.
    unfinished_jobs: int = 10_000
    unfinished_instances: int = 1_500_000
    requests_per_s: float = 200
    request_burst: int = 1000


@dataclass(slots=True)
class Backend:
    home: Home
    store: Store
    accounts: Accounts
    fleet: FleetService
    blobs: BlobStore
    heaters: HeaterDirectory
    limits: Limits = field(default_factory=Limits)
    receipts: Receipts = field(init=False)  # for the files that sites have sent
    storage: StorageKeeper = field(init=False)
    _parts: dict[type, Any] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.storage = StorageKeeper(self.store, self.accounts, self.fleet, self.blobs)
        self.receipts = Receipts(self.blobs.root / "receipts", _RECEIPTS_KEPT_S)

    def provide(self, part: object) -> None:
        """Make a service known to the routes that ask for its class."""
        self._parts[type(part)] = part

    def part(self, kind: type[T]) -> T:
        if kind not in self._parts:
            raise HTTPException(404, "this service does not offer that")
        found: T = self._parts[kind]
        return found

    def publish(self, url: str, ca: str | None = None) -> Access:
        """Leave the address and an operator's token in the home folder, for commands to find."""
        earlier = self.home.access()
        token = self.accounts.operator_token(earlier.token if earlier else None)
        own_file = self.store.file == self.home.database.resolve()
        database = None if own_file else self.store.url.render_as_string(hide_password=False)
        access = Access(url, token, database, ca)
        self.home.publish(access)
        return access

    def republish(self) -> None:
        """Give the home folder a new token if the one it has no longer works."""
        access = self.home.access()
        if access and not self.accounts.authenticate(access.token):
            self.publish(access.url, access.ca)
