"""The network: MQTT, name look-up and the time. Nothing here holds up the control tick."""
