"""Splits a URL that may hold a login. No message repeats it."""

from urllib.parse import SplitResult, urlsplit

from hypocaust.base.errors import BadInput


def split_url(url: str, name: str, schemes: tuple[str, ...], example: str) -> SplitResult:
    """`name` is what the user knows the URL as. The result has a host, and a sound port or none."""
    try:
        parts = urlsplit(url.strip())
        _ = parts.port
    except ValueError:
        raise BadInput(
            f"{name} has a bad host or port; write {example}, "
            "with any / ? # in the login percent-encoded"
        ) from None
    if parts.scheme not in schemes or not parts.hostname:
        raise BadInput(f"{name} is not understood; write {example}")
    if "@" in parts.path + parts.query + parts.fragment:
        raise BadInput(f"{name} has a / ? or # in its login, or an @ after it; percent-encode it")
    return parts
