"""The topics by which a site carries its heaters' messages to and from the fleet.

Devices talk only to their site's broker. On the fleet's broker, under `site/<site>/`:

    up/<heater>/<leaf>      what the heater published on <leaf>, unchanged
    down/<heater>/<leaf>    for the site to publish on the heater's <leaf>, unchanged
"""

from hypocaust.wire.topics import OUTPUT, site_topic
from hypocaust_firmware.wire import topics

UP = "up"
DOWN = "down"

LEAVES_UP = frozenset({topics.PULL, topics.SETTINGS, topics.ONLINE, topics.UPDATE_STATUS, OUTPUT})
LEAVES_DOWN = frozenset({topics.SET, topics.TARIFF, topics.PROBE, topics.UPDATE})


def relay_topic(site: str, way: str, heater: str, leaf: str) -> str:
    return site_topic(site, f"{way}/{heater}/{leaf}")
