"""The one rule for a message that comes late or twice.

Whoever holds the last pull, throttle or report of a peer asks `is_stale` before replacing it.
"""

# A message's boot and sequence number, and its device's `meter` (0 if it names none).
Stamp = tuple[int, int, int]


def is_stale(new: Stamp, last: Stamp | None, last_is_valid: bool) -> bool:
    """A repeat is always stale, so that it renews nothing. An older one is while the last is valid.

    After that an older number is believed, since a device that replaces another counts from the
    start again. One that says so, with another `meter`, is believed at once.
    """
    if last is None or new[2] != last[2]:
        return False
    return new == last or (new < last and last_is_valid)
