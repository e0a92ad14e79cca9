"""A link that signs a browser in, printed for a person."""

import sys
from urllib.parse import quote

import segno


def signed_in_link(url: str, token: str) -> str:
    """The token comes after a #, which no browser sends to a server."""
    return f"{url.rstrip('/')}/status#token={quote(token, safe='')}"


def print_link(url: str, token: str) -> None:
    """On a terminal, a QR code for a phone comes before it."""
    link = signed_in_link(url, token)
    if sys.stdout.isatty() and sys.stdout.encoding.lower() == "utf-8":
        print("\033[97;40m", end="")  # The code is drawn as light on dark, whatever the theme.
        segno.make_qr(link).terminal(compact=True)
        print("\033[0m", end="")
    print(link)
