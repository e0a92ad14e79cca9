"""Drops what a resumed job prints for the second time.

A save also holds what the job printed after its last checkpoint write. That cannot simply be cut
off: it may be earlier work that came late through a buffer or a pipeline, and will not come again.
So it stays, and the next attempt's output is dropped for as long as it repeats it, byte for byte.
"""

from bisect import bisect_left

AHEAD_MAX_BYTES = 32 << 20
CONTEXT_BYTES = 1 << 20


class Replay:
    """`earlier` is the end of the saved stream, whose last `ahead_bytes` may be printed again.

    Bytes that the job had also printed before those prove nothing, since it may just print them
    at every step. Such a repeat is kept, so that no doubt is settled by losing output.
    """

    def __init__(self, earlier: bytes, ahead_bytes: int) -> None:
        def is_new(size_bytes: int) -> bool:
            return earlier.find(earlier[-size_bytes:]) == len(earlier) - size_bytes

        self._ahead = earlier[-ahead_bytes:]
        proof_bytes = bisect_left(range(ahead_bytes + 1), True, lo=1, key=is_new)
        self._proof = earlier[-proof_bytes:]  # the shortest end of the stream that is new in it
        self._held = bytearray()
        self._at = 0  # where what is held occurs in what is ahead
        self.over = proof_bytes > ahead_bytes

    def sift(self, block: bytes) -> bytes:
        """Take the next bytes, and return those that are now known to be no repeat."""
        ahead, held = self._ahead, self._held
        goes_on = ahead.startswith(block, self._at + len(held))
        held += block
        if not goes_on:
            self._at = ahead.find(held, self._at)
        if 0 <= self._at < len(ahead) - len(held):
            return b""
        repeated_bytes = held.find(self._proof) + len(self._proof)
        if self._proof in held and ahead.endswith(held[:repeated_bytes]):
            del held[:repeated_bytes]
        return self.release()

    def release(self) -> bytes:
        """Stop looking for a repeat, and return what was held."""
        self.over = True
        return bytes(self._held)
