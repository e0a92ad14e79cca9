"""Accounts, what each may do, and their tokens. Only a token's SHA-256 is kept."""

import hashlib
import json
import secrets
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Annotated, Literal

from pydantic import Field
from sqlalchemy import delete, select

from hypocaust.base.clock import now_ms
from hypocaust.base.errors import BadInput
from hypocaust.store import rows, tables
from hypocaust.store.store import Store
from hypocaust.wire.heater import Name
from hypocaust.wire.work import DEFAULT_PRIORITY, Duration

OPERATOR = "operator"
TOKENS_MAX = 100

# A site's account lets it move the files of running jobs, and nothing else.
Role = Literal["operator", "customer", "household", "read-only", "site"]
AccountName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
Shares = Annotated[int, Field(ge=1, le=10**6)]
Priority = Annotated[int, Field(ge=-1000, le=1000)]
Heaters = Annotated[tuple[Name, ...], Field(max_length=1000)]
Amount = Annotated[int, Field(ge=0, le=2**53)]


@dataclass(frozen=True, slots=True)
class Account:
    name: AccountName
    role: Role = "customer"
    parent: AccountName | None = None  # in the fair-share tree
    shares: Shares = 1
    max_priority: Priority = DEFAULT_PRIORITY
    network: bool = False
    heaters: Heaters = ()  # a household's own
    closed: bool = False
    # None is no limit. These three also cover the accounts under it.
    budget_j: Amount | None = None  # in a month of UTC
    max_cores: Amount | None = None
    max_time_ms: Duration | None = None
    storage_bytes: Amount | None = None  # None: the default, which follows the free disk

    @property
    def sees_everything(self) -> bool:
        """The state of every job and heater. What jobs read and write is another matter."""
        return self.role in ("operator", "read-only")

    def sees_heater(self, heater: str) -> bool:
        return self.sees_everything or (self.role == "household" and heater in self.heaters)


@dataclass(frozen=True, slots=True)
class Token:
    id: str
    account: str
    label: str
    created_ms: int


class Accounts:
    """All accounts, held in memory so that a request costs no query.

    Methods that change something block until it is stored: call them with asyncio.to_thread.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._changing = threading.RLock()
        self.on_change: list[Callable[[], None]] = []
        self._load()
        store.on_restore.append(self._load)

    def _load(self) -> None:
        with self._store.reading() as connection:
            self._accounts = {
                row["name"]: Account(**{**row, "heaters": tuple(json.loads(row["heaters"]))})
                for row in connection.execute(select(tables.accounts)).mappings()
            }
            self._tokens = {
                row.sha256: Token(row.id, row.account, row.label, row.created_ms)
                for row in connection.execute(select(tables.tokens))
            }

    def get(self, name: str) -> Account | None:
        return self._accounts.get(name)

    def all(self) -> list[Account]:
        return sorted(self._accounts.copy().values(), key=lambda account: account.name)

    def tokens_of(self, name: str) -> list[Token]:
        found = [token for token in self._tokens.copy().values() if token.account == name]
        return sorted(found, key=lambda token: token.created_ms)

    def authenticate(self, secret: str) -> Account | None:
        token = self._tokens.get(_sha256(secret))
        account = self._accounts.get(token.account) if token else None
        return account if account and not account.closed else None

    def add(self, account: Account) -> None:
        with self._changing:
            if account.name in self._accounts:
                raise BadInput(f"there is already an account called {account.name}")
            self.save(account)

    def save(self, account: Account) -> None:
        """Create the account, or replace the one of that name."""
        with self._changing:
            self._check(account)
            values = asdict(account) | {"heaters": json.dumps(account.heaters)}
            row = tuple(values[column.name] for column in tables.accounts.columns)
            with self._store.writing() as connection:
                rows.put(connection, tables.accounts, [row], "replace")
            self._accounts[account.name] = account
        for listener in self.on_change:
            listener()

    def _check(self, account: Account) -> None:
        if account.name == OPERATOR and (account.role != "operator" or account.closed):
            raise BadInput("the account called operator must stay open and stay an operator")
        if account.heaters and account.role != "household":
            raise BadInput(f"heaters: only a household has heaters, not a {account.role} account")
        above = account.parent
        while above is not None:
            if above == account.name:
                raise BadInput(f"parent: {account.name} cannot be placed under itself")
            if above not in self._accounts:
                raise BadInput(f"parent: there is no account called {above}; create it first")
            above = self._accounts[above].parent

    def issue_token(
        self, name: str, label: str = "", secret: str | None = None
    ) -> tuple[Token, str]:
        """A new token and its secret, which cannot be had again."""
        secret = secret or "hyp_" + secrets.token_urlsafe(32)
        token = Token(secrets.token_hex(6), name, label, now_ms())
        with self._changing:
            if len(self.tokens_of(name)) >= TOKENS_MAX:
                raise BadInput(f"{name} has {TOKENS_MAX} tokens, the most allowed; revoke one")
            with self._store.writing() as connection:
                row = (token.id, name, _sha256(secret), label, token.created_ms)
                rows.put(connection, tables.tokens, [row])
            self._tokens[_sha256(secret)] = token
        return token, secret

    def revoke_tokens(self, name: str, only: str | None = None) -> int:
        """Revoke the token with this id, or all that the account has. Returns how many."""
        with self._changing:
            ids = {token.id for token in self.tokens_of(name) if only in (None, token.id)}
            with self._store.writing() as connection:
                connection.execute(delete(tables.tokens).where(tables.tokens.c.id.in_(ids)))
                rows.put(connection, tables.revoked_tokens, [(id,) for id in ids], "keep")
            self._tokens = {key: kept for key, kept in self._tokens.items() if kept.id not in ids}
        return len(ids)

    def operator_token(self, earlier: str | None) -> str:
        """The token to leave in the home folder: the earlier one if it still works."""
        if earlier and (account := self.authenticate(earlier)) and account.name == OPERATOR:
            return earlier
        if OPERATOR not in self._accounts:
            self.save(Account(OPERATOR, "operator", max_priority=1000, network=True))
        tokens = self.tokens_of(OPERATOR)
        if len(tokens) >= TOKENS_MAX:  # The way back in must never be shut.
            self.revoke_tokens(OPERATOR, tokens[0].id)
        return self.issue_token(OPERATOR, "home folder")[1]


def _sha256(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
