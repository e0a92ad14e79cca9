"""What the routes work with, and the limits that they hold requests to."""

from dataclasses import dataclass, field

from hypocaust.base.home import Access, Home
from hypocaust.services.fleet import FleetService
from hypocaust.services.heaters import HeaterDirectory
from hypocaust.services.membership import Membership
from hypocaust.services.monitor import Monitor
from hypocaust.services.solar import SolarService
from hypocaust.services.storage import StorageKeeper
from hypocaust.services.terms import TermsKeeper
from hypocaust.services.updates import UpdateStatuses
from hypocaust.store.accounts import Accounts
from hypocaust.store.blobs.receipts import Receipts
from hypocaust.store.blobs.store import BlobStore
from hypocaust.store.store import Store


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
    """The parts that the API has in both `serve` and `site`."""

    home: Home
    store: Store
    accounts: Accounts
    fleet: FleetService
    blobs: BlobStore
    heaters: HeaterDirectory
    storage: StorageKeeper
    receipts: Receipts  # for the files that sites have sent
    limits: Limits = field(default_factory=Limits)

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


@dataclass(slots=True)
class CoordinatorParts:
    """The parts that the API has only in `serve`."""

    membership: Membership
    monitor: Monitor
    solar: SolarService
    terms: TermsKeeper
    updates: UpdateStatuses
