"""Records the rates, the heaters' owners and the accounts' parents, now and at each change."""

from hypocaust.base.clock import now_ms
from hypocaust.core.ledger.rates import Rates
from hypocaust.core.ledger.statement import DAY_MS
from hypocaust.store.accounts import Accounts
from hypocaust.store.ledger import sql
from hypocaust.store.ledger.terms import Terms
from hypocaust.store.store import Store


class TermsKeeper:
    """Holds each day's terms. They are replaced, never changed: a statement may be reading."""

    def __init__(self, store: Store, accounts: Accounts, rates: Rates) -> None:
        self._store, self._accounts, self._rates = store, accounts, rates
        self._load()
        accounts.on_change.append(self._note)
        store.on_restore.append(self._load)

    def _load(self) -> None:
        with self._store.reading() as connection:
            self.terms = sql.load_terms(connection)
        self._note()

    def _note(self) -> None:
        with self._store.writing() as connection:  # which also makes callers take turns
            changes = self.terms.changes(now_ms() // DAY_MS, self._rates, self._accounts.all())
            sql.save_terms(connection, changes)
            self.terms = Terms(self.terms.histories | changes)
