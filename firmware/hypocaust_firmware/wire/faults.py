"""The names under a pull's `faults`. They are stable: alerts and dashboards match on them."""

OVER_TEMPERATURE = "over-temperature"
SINK_OVER_TEMPERATURE = "sink-over-temperature"
RISE_WITHOUT_HEAT = "rise-without-heat"
HEAT_WITHOUT_RISE = "heat-without-rise"
NO_READING = "no-reading"
FROZEN_PROBE = "frozen-probe"
IMPLAUSIBLE_READING = "implausible-reading"
PROBE_LOST = "probe-lost"
PROBES_DISAGREE = "probes-disagree"
FLASH_FAILED = "flash-failed"
SETTINGS_RESET = "settings-reset"
HYGIENE_OVERDUE = "hygiene-overdue"
REMOTE_PROBE_LOST = "remote-probe-lost"

# These outlive a reboot, and only the button clears them.
LATCHING = (OVER_TEMPERATURE, SINK_OVER_TEMPERATURE, RISE_WITHOUT_HEAT, HEAT_WITHOUT_RISE)
# With any of these a heater gives no heat. Under the others it goes on.
STOPPING = LATCHING + (NO_READING,)
