"""A thermometer that publishes on a topic, as Zigbee2MQTT, Tasmota, ESPHome and Shelly do.

A wrong topic and a sleeping thermometer are equally silent. So until the first reading, a second
connection looks at what else the broker carries, and the owner is shown it.
"""

import asyncio
import difflib
import hashlib
import json
import logging
from contextlib import suppress
from urllib.parse import unquote

from hypocaust.base import clock
from hypocaust.base.errors import BadInput
from hypocaust.base.urls import split_url
from hypocaust.board.thermometer.payload import Absent, Misconfigured, Unusable, read_payload, shown
from hypocaust.board.thermometer.source import Terms, Thermometer
from hypocaust.transport.mqtt import Broker, Link, Message

_EXAMPLE = "mqtt://user:password@broker/zigbee2mqtt/office"
_LOOK_EVERY_S = 0.25
_PATIENCE_S = 5
_SURVEY_AGAIN_S = 30
_TOPICS_MAX = 5000
_TOPICS_SHOWN = 8
_DEVICES = "/bridge/devices"  # where Zigbee2MQTT retains a list of its devices

log = logging.getLogger(__name__)


class MqttThermometer(Thermometer):
    def __init__(self, url: str, terms: Terms) -> None:
        parts = split_url(url, "--thermometer", ("mqtt", "mqtts"), _EXAMPLE)
        self.topic = topic = unquote(parts.path[1:])
        if "?" in url:
            raise BadInput("--thermometer takes no ?...; give --field and --unit as flags")
        if not topic or {"+", "#", "\0"} & {*topic} or "#" in url:
            raise BadInput(f"--thermometer needs one topic, without + or #; write {_EXAMPLE}")
        tls, user = parts.scheme == "mqtts", unquote(parts.username or "")
        password = unquote(parts.password or "") or terms.secret
        if password and not user:
            raise BadInput(f"--thermometer has a password but no user; write {_EXAMPLE}")
        port = parts.port or (8883 if tls else 1883)
        self.broker = Broker(str(parts.hostname), port, user, password, tls, terms.ca)
        self.broker.tls_context()
        super().__init__(f"{self.broker}/{topic}", terms)
        self._heard = asyncio.Event()  # anything at all on the topic
        self._fatal: BadInput | None = None
        self._linked = True
        self._broken = False  # its last word on the temperature was such as "nan"

    async def run(self) -> None:
        link = Link(self.broker, "thermometer", quiet=True)
        link.subscribe(self.topic, self._hear)
        tasks = [asyncio.create_task(each) for each in (link.run(), self._survey(link))]
        try:
            while not self._fatal:
                await asyncio.sleep(_LOOK_EVERY_S)
                self._follow(link)
                self.answering = self._linked and not self._broken
            raise self._fatal
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def _follow(self, link: Link) -> None:
        if link.connected and not self._linked:
            self._linked, self.problem = True, ""
            log.info("the thermometer's broker answers")
        elif link.failures and not link.connected:
            if self._linked:
                self._linked, self.problem = False, ""
            if not link.refused:
                self._complain(Unusable(f"no link ({link.problem}); check the host and the port"))
                return
            user, password = self.broker.username, self.broker.password
            login = f"the user {shown(user)}" if user else "a client with no login"
            login += ", who gave no password" if user and not password else ""
            mend = (
                "give a login that the broker knows, as in mqtt://USER:PASSWORD@HOST/TOPIC with "
                "any / ? # % percent-encoded, or with the password in --secret-file"
            )
            self._complain(Misconfigured(f"{link.problem}, for {login}; {mend}"))

    def _hear(self, message: Message) -> None:
        if not message.payload:  # somebody has cleared what was retained
            return
        self._heard.set()
        try:
            reading = self._read(message.payload.decode(errors="replace"))
        except Unusable as trouble:
            try:  # many send their battery or their humidity by itself
                self._complain(trouble, aloud=not (self.proven and isinstance(trouble, Absent)))
            except BadInput as error:
                self._fatal = error
            if not isinstance(trouble, Absent) and self._is_news(message):
                self._broken = True
            return
        if self._is_news(message):
            self._broken = False
            self.on_reading(reading.temp_mc, reading.unix_s if message.retained else None)

    def _is_news(self, message: Message) -> bool:
        """A broker replays what it retains at each connection: the last message, or an old one."""
        mark = hashlib.sha256(message.payload).hexdigest()
        last, _, replayed = self.mark.partition(" ")
        news = not message.retained or mark not in (last, replayed)
        self.mark = f"{mark if news else last} {mark if message.retained else replayed}"
        return news

    async def _survey(self, link: Link) -> None:
        await link.up.wait()
        await clock.wait_at_most(1, self._heard)
        if self._heard.is_set() or self.mark:  # it has been heard on an earlier run
            return
        survey, scout = _Survey(self.topic), Link(self.broker, "survey", quiet=True)
        scout.subscribe("#", survey.hear)
        scouting, told, wait_s = asyncio.create_task(scout.run()), None, _PATIENCE_S
        try:
            while True:
                await clock.wait_at_most(wait_s, self._heard)
                if self._heard.is_set():
                    return
                if (news := survey.suggestions()) != told:
                    told, wait_s, self.problem = news, _SURVEY_AGAIN_S, ""
                    self._complain(Unusable(survey.verdict()))
        finally:
            scouting.cancel()
            await asyncio.wait([scouting])


class _Survey:
    """The topics that a broker carries. Other topics' payloads are never shown."""

    def __init__(self, wanted: str) -> None:
        self._wanted = wanted
        self._seen: dict[str, str] = {}  # and what is known of each one's temperature

    def hear(self, message: Message) -> None:
        topic = message.topic
        if len(self._seen) >= _TOPICS_MAX or topic.startswith(("hypocaust/", "homeassistant/")):
            return
        self._seen.setdefault(topic, "")
        if topic.endswith(_DEVICES):
            with suppress(ValueError, TypeError, KeyError, RecursionError):
                for device in json.loads(message.payload)[:_TOPICS_MAX]:
                    said = "a Zigbee device" if 'temperature"' in json.dumps(device) else ""
                    name = f"{topic.removesuffix(_DEVICES)}/{device['friendly_name']}"
                    self._seen[name] = self._seen.get(name) or said
            return
        with suppress(Unusable):
            reading = read_payload(message.payload.decode(errors="replace"))
            if reading.field or "temp" in topic.lower():
                self._seen[topic] = f"{reading.temp_mc / 1000:.1f} C"

    def suggestions(self) -> list[str]:
        """The topics that have a temperature, or else all of them; the most like ours first."""
        topics = [topic for topic, said in self._seen.items() if said] or list(self._seen)
        by_lower = {topic.lower(): topic for topic in topics}
        near = difflib.get_close_matches(self._wanted.lower(), by_lower, _TOPICS_SHOWN, 0)
        return [by_lower[each] for each in near]

    def verdict(self) -> str:
        silent = f"nothing has come on the topic {shown(self._wanted)} yet"
        asleep = "a battery thermometer may be silent for an hour: press its button, or warm it"
        if self._wanted in self._seen:
            return f"{silent}, though Zigbee2MQTT knows the device; {asleep}"
        if not (topics := self.suggestions()):
            return (
                f"{silent}, nor on any other; check the topic, and that this login may read it. "
                f"If both are right, {asleep}"
            )
        seen = ", ".join(shown(t) + f" ({self._seen[t]})" * bool(self._seen[t]) for t in topics)
        return (
            f"{silent}. The broker has {seen}; if one of these is the room's, end --thermometer "
            f"with it. If the topic is right, {asleep}"
        )
