"""The limits and the shared parts that a board gives to each of its attempts."""

from dataclasses import dataclass

from hypocaust.board.disk import Disk
from hypocaust.board.images import Images
from hypocaust.board.input_cache import InputCache
from hypocaust.board.outbox import Outbox
from hypocaust.board.sandbox import Sandbox


@dataclass(slots=True, frozen=True)
class Terms:
    """What the operator allows every job on this board, and what all of them share."""

    sandbox: Sandbox
    network: bool
    scratch_bytes: int
    results_bytes: int
    output_bytes: int
    checkpoint_s: float
    cache: InputCache
    disk: Disk
    outbox: Outbox
    images: Images
