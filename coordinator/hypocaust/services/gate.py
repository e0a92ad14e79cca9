"""Holds each device to its share of a site's attention.

Every topic has an allowance for each second. Beyond it only the newest message is kept, for the
next second: most of what devices say is state, so a flooding device is still heard, but slowly.
"""

from hypocaust.transport.mqtt import Message

_UNIT_BYTES = 4096  # a message costs one unit, and one more for each of these
_GARBAGE_UNITS = 20


class Gate:
    def __init__(self) -> None:
        self._spent: dict[str, int] = {}
        self._held: dict[str, Message] = {}

    def admits(self, message: Message, allowance: int) -> bool:
        spent = self._spent.get(message.topic, 0)
        if spent >= allowance:
            return False
        self._spent[message.topic] = spent + 1 + len(message.payload) // _UNIT_BYTES
        return True

    def hold(self, message: Message) -> bool:
        """Keep a message that was not admitted. True if that drops an older one."""
        dropped = message.topic in self._held
        self._held[message.topic] = message
        return dropped

    def fine(self, topic: str) -> None:
        """Garbage uses an allowance up faster."""
        self._spent[topic] = self._spent.get(topic, 0) + _GARBAGE_UNITS

    def next_second(self) -> list[Message]:
        held = list(self._held.values())
        self._spent, self._held = {}, {}
        return held
