"""Sends tanks the planner's outlook for work."""

from hypocaust.base.clock import now_ms
from hypocaust.core.feeds import OutlookFeed
from hypocaust.services.fleet import FleetService
from hypocaust.services.heaters import HeaterDirectory
from hypocaust.wire.codec import encode
from hypocaust_firmware.wire.topics import OUTLOOK


def tell_outlooks(heaters: HeaterDirectory, fleet: FleetService) -> None:
    feed = OutlookFeed(lambda name, outlook: heaters.publish(name, OUTLOOK, encode(outlook)))
    heaters.on_pull.append(
        lambda heater, pull: feed.on_pull(now_ms(), fleet.core, heater.name, pull)
    )
