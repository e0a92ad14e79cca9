"""How commands reach routes that hypocaust.client does not offer."""

from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from hypocaust.api.models import Secret, Settings
from hypocaust.api.transport import Refused, Transport, Unavailable, find
from hypocaust.home import Home

if TYPE_CHECKING:
    from hypocaust.store import Store


def connect(local: bool = False) -> Transport:
    return Transport(*find(local))


def segment(name: str) -> str:
    """A user's word as one part of a path."""
    return quote(name, safe="", errors="replace").replace(".", "%2E")


def site_account(site: str) -> str:
    return f"site.{site}"


def issue_site_token(site: str) -> str:
    """A token with which a site moves job files. Its earlier ones stop working."""
    name = site_account(site)
    if api := _running():
        with api:
            try:
                _revoke_all(api, name)
            except Refused:
                api.call("POST", "/v1/accounts", body={"name": name, "role": "site"})
            return api.call("POST", f"/v1/accounts/{name}/tokens", Secret, body={}).token
    from hypocaust.store.accounts import Account, Accounts

    with _own_store() as store:
        accounts = Accounts(store)
        accounts.save(Account(name, "site"))
        accounts.revoke_tokens(name)
        return accounts.issue_token(name)[1]


def revoke_site_token(site: str) -> None:
    name = site_account(site)
    if api := _running():
        with api:
            if any(each["name"] == name for each in api.pages("/v1/accounts", dict[str, Any])):
                _revoke_all(api, name)
        return
    from hypocaust.store.accounts import Accounts

    with _own_store() as store:
        Accounts(store).revoke_tokens(name)


def stored_settings(heater: str) -> dict[str, Any] | None:
    """The coordinator's copy of a heater's settings, for its spare."""
    if api := _running():
        with api:
            try:
                return api.call("GET", f"/v1/heaters/{segment(heater)}/settings", Settings).settings
            except Refused:
                return None
    from hypocaust.store import queries

    with _own_store() as store, store.reading() as connection:
        found = queries.stored_settings(connection, heater)
    return found.settings if found else None


def _revoke_all(api: Transport, name: str) -> None:
    for token in list(api.pages(f"/v1/accounts/{name}/tokens", dict[str, Any])):
        api.call("DELETE", f"/v1/accounts/{name}/tokens/{token['id']}")


def _running() -> Transport | None:
    """The coordinator of this home folder, if it is up."""
    if (access := Home.find().access()) is None:
        return None
    api = Transport(access)
    try:
        api.call("GET", "/v1/me")
    except (Refused, Unavailable):
        api.close()
        return None
    return api


def _own_store() -> "Store":
    from hypocaust.store import Store

    return Store(Home.find().make().database_in_use())
