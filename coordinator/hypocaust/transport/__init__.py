"""How bytes travel: the MQTT link, the embedded broker, the HTTP port and file transfers."""
