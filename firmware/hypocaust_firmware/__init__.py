"""The controller: MicroPython firmware that regulates one heater."""

VERSION = "0.1.0"

# Modules that are always loaded together. For a board, each list is compiled into the module that
# heads it, which saves heap. Safe mode must not need the controller, nor the loader any of these.
LINKED = {
    "boot.start": ("app", "drivers.clock", "drivers.panel"),
    "controller": (
        "config",
        "flash",
        "household",
        "loads",
        "ports",
        "totals",
        "control.base",
        "control.power",
        "control.regulator",
        "control.schedule",
        "safety.guard",
        "safety.probe_watch",
        "wire.settings",
    ),
    "control.tank": ("control.habits", "control.layers"),
    "drivers.hardware": ("drivers.ds18b20", "drivers.switches", "safety.sample"),
    "net.uplink": (
        "drivers.calendar",
        "net.client",
        "net.datagrams",
        "net.link",
        "net.packets",
        "net.session",
        "wire.codec",
        "wire.strict_json",
    ),
    "update.updater": ("update.files",),
}
