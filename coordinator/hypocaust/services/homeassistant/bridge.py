"""Mosquitto configuration that joins a home's own broker to its heater's."""

from hypocaust.base.errors import BadInput
from hypocaust.services.homeassistant.discovery import config_topic
from hypocaust_firmware.wire import topics


def bridge_config(
    heater: str, host: str, port: int, username: str, password: str, ca_file: str | None = None
) -> str:
    """The bridge carries one heater's topics and nothing else of the home's, in either way."""
    if not topics.is_name(heater):
        raise BadInput(f"{heater!r} is not a heater's name")
    given = {"host": host, "login": username, "password": password, "CA file": ca_file or "-"}
    for name, value in given.items():
        if not value or not value.isprintable() or value != value.strip():
            raise BadInput(f"the bridge's {name} must be one line of text, with no space around it")
    inward = [topics.PULL, topics.SETTINGS, topics.ONLINE]
    lines = [
        f"# Brings heater {heater} to this home's Mosquitto. It holds a password: keep it private.",
        f"connection hypocaust-{heater}",
        f"address {host}:{port}",
        f"remote_username {username}",
        f"remote_password {password}",
        f"remote_clientid {username}",
        *([f"bridge_cafile {ca_file}"] if ca_file else []),
        "# No command waits for a broken link to mend, and nothing else is sent out.",
        "cleansession true",
        "# While the link is broken, this broker says in the heater's place that it is not online.",
        "notifications true",
        "notifications_local_only true",
        f"notification_topic {topics.heater_topic(heater, topics.ONLINE)}",
        "keepalive_interval 15",
        "restart_timeout 2 30",
        f"topic {config_topic(heater)} in 0",
        *(f"topic {topics.heater_topic(heater, leaf)} in 0" for leaf in inward),
        *(
            f"topic {topics.heater_topic(heater, leaf)} out 0"
            for leaf in (topics.SET, topics.PROBE)
        ),
    ]
    return "\n".join(lines) + "\n"
