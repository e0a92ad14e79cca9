"""The controller: MicroPython firmware that regulates one heater."""

VERSION = "0.1.0"
