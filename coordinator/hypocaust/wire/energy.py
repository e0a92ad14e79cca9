"""The bound on the joules that a device may claim, for the ledger and fair-share alike."""

BELIEVED_MAX_J = 10**12  # 3 kW for ten years; millions of these still sum within 64 bits


def believed(joules: int) -> int:
    """More than a heater can draw is a fault in the device, and nobody pays or is paid for it."""
    return joules if joules <= BELIEVED_MAX_J else 0
