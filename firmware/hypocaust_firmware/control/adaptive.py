"""The default control: computing gives all the heat it can, and backup heat only what is needed.

Tanks and rooms share no code, and a controller loads only its own kind's.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import Control


class Adaptive(Control):
    def __new__(cls, config: Config) -> Control:  # type: ignore[misc]
        if config.tank:
            from hypocaust_firmware.control.tank import Tank

            return Tank(config)
        from hypocaust_firmware.control.room import Room

        return Room(config)


CONTROL = Adaptive
