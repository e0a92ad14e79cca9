"""Thermometers that have to be asked: a file, a command, and Home Assistant's API."""

import asyncio
import json
import os
import re
import signal
import ssl
from abc import abstractmethod
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import httpx

from hypocaust.base.errors import BadInput
from hypocaust.base.urls import split_url
from hypocaust.board.thermometer.payload import (
    PAYLOAD_MAX_BYTES,
    Misconfigured,
    Reading,
    Unusable,
    shown,
)
from hypocaust.board.thermometer.source import Terms, Thermometer
from hypocaust.formats.textfile import decode

_ANSWER_WITHIN_S = 30
_STATES_MAX_BYTES = 32 << 20
_NAMES_SHOWN = 8
_NOT_RUNNABLE = (126, 127)
_EXAMPLE = "http://homeassistant.local:8123/api/states/sensor.office_temperature"
_KERNEL_FILE = re.compile(r"/sys/.*|.*/(temp\d+_input|w1_slave)")


class Polled(Thermometer):
    async def run(self) -> None:
        while True:
            try:
                async with asyncio.timeout(_ANSWER_WITHIN_S):
                    reading = await self._ask()
            except TimeoutError:
                self._fail(Unusable(f"it gave no answer in {_ANSWER_WITHIN_S} s"))
            except Unusable as trouble:
                self._fail(trouble)
            else:
                self.answering, mark = True, f"{reading.unix_s} {reading.temp_mc}"
                if reading.unix_s is None or mark != self.mark:
                    self.mark = mark
                    self.on_reading(reading.temp_mc, reading.unix_s)
            await asyncio.sleep(self.terms.poll_s)

    def _fail(self, trouble: Unusable) -> None:
        self.answering = False
        self._complain(trouble)

    @abstractmethod
    async def _ask(self) -> Reading: ...


class FileThermometer(Polled):
    """The kernel's, in thousandths of a degree; or a program's, which is as old as the file."""

    def __init__(self, path: Path, terms: Terms) -> None:
        super().__init__(str(path), terms)
        self._path = path / "w1_slave" if (path / "w1_slave").exists() else path
        self._kernels = bool(_KERNEL_FILE.fullmatch(os.path.realpath(self._path)))

    async def _ask(self) -> Reading:
        try:
            data, written_s = await asyncio.to_thread(self._load)  # 1-Wire takes a second
            text = decode(self._path, data)
        except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
            found = sorted(map(str, Path("/sys/bus/w1/devices").glob("*/w1_slave")))
            mend = f"this PC has {', '.join(found)}" if found else "check the path and its rights"
            raise Misconfigured(f"it cannot be read ({error.strerror}); {mend}") from None
        except OSError as error:
            raise Unusable(f"it cannot be read ({error.strerror}); check the sensor") from None
        except BadInput as error:
            raise Misconfigured(str(error)) from None
        reading = self._read(text, 1000 if self._kernels else 1)
        return reading if self._kernels else Reading(reading.temp_mc, unix_s=written_s)

    def _load(self) -> tuple[bytes, float]:
        with open(self._path, "rb", opener=lambda p, f: os.open(p, f | os.O_NONBLOCK)) as file:
            return file.read(PAYLOAD_MAX_BYTES + 1) or b"", os.fstat(file.fileno()).st_mtime


class CommandThermometer(Polled):
    def __init__(self, command: str, terms: Terms) -> None:
        if not command.strip():
            raise BadInput("--thermometer names no command; write 'command:read-sensor office'")
        program = next((word for word in command.split() if "=" not in word), "")
        super().__init__(f"command:{program}", terms)  # its arguments may be secret
        self._command = command

    async def _ask(self) -> Reading:
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_shell(
            self._command,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
        )
        assert process.stdout and process.stderr
        readers = [asyncio.create_task(_text_of(each)) for each in (process.stdout, process.stderr)]
        try:
            out, err = await asyncio.gather(*readers)
            status = await process.wait()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            with suppress(TimeoutError):  # something that has left its group may hold the pipes
                async with asyncio.timeout(1):
                    await asyncio.gather(*readers, return_exceptions=True)
                    await process.communicate()
        if status:
            kind = Misconfigured if status in _NOT_RUNNABLE else Unusable
            raise kind(f"it ended with status {status}: {shown(err or out)}; try it in a shell")
        return self._read(out)


async def _text_of(stream: asyncio.StreamReader) -> str:
    try:
        await stream.readexactly(PAYLOAD_MAX_BYTES + 1)
    except asyncio.IncompleteReadError as whole:
        return whole.partial.decode(errors="replace")
    raise Misconfigured(f"it prints over {PAYLOAD_MAX_BYTES} bytes; have it print one reading")


class HttpThermometer(Polled):
    """An entity of Home Assistant's, or any address that answers with a temperature."""

    def __init__(self, url: str, terms: Terms) -> None:
        parts = split_url(url, "--thermometer", ("http", "https"), _EXAMPLE)
        origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        path = re.sub(r"^/(?=(sensor|climate)\.\w+$)", "/api/states/", parts.path)
        super().__init__(origin + path, terms)
        self._url = self.name + f"?{parts.query}" * bool(parts.query)
        self._states = self.name.rpartition("/")[0] if "/api/states/" in path else ""
        self.only_changes = bool(self._states)  # an entity is dated by its last change
        token = unquote(parts.password or parts.username or "") or terms.secret
        if not re.fullmatch(r"[!-~]*", token):
            raise BadInput("the thermometer's token has a space or an odd sign; copy it again")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            self._tls = ssl.create_default_context(cafile=terms.ca)
        except OSError as error:
            raise BadInput(f"{terms.ca}: not a CA certificate in PEM ({error.strerror})") from None

    async def _ask(self) -> Reading:
        status, text = await self._get(self._url, PAYLOAD_MAX_BYTES)
        if status in (401, 403):
            raise Misconfigured(
                f"it refused {'the token' if self._headers else 'a request with no token'} "
                f"(HTTP {status}); make a long-lived access token in Home Assistant, under your "
                "profile's Security tab, and put it in --secret-file or $HYPOCAUST_SECRET"
            )
        if status == 404:
            mend = await self._sensors() if self._states else ""
            raise Misconfigured(f"there is no such thing (HTTP 404); {mend or f'write {_EXAMPLE}'}")
        if status != 200:
            raise Unusable(f"it answered HTTP {status}, {shown(text)}; check the address")
        return self._read(text)

    async def _sensors(self) -> str:
        with suppress(ValueError, TypeError, KeyError, AttributeError):
            states = json.loads((await self._get(self._states, _STATES_MAX_BYTES))[1])
            names = [
                shown(state["entity_id"])
                for state in states
                if state["attributes"].get("device_class") == "temperature"
            ]
            return f"end --thermometer with one of {', '.join(names[:_NAMES_SHOWN])}" * bool(names)
        return ""

    async def _get(self, url: str, most_bytes: int) -> tuple[int, str]:
        body = b""
        try:
            async with (
                httpx.AsyncClient(verify=self._tls, trust_env=False, timeout=None) as client,
                client.stream("GET", url, headers=self._headers) as response,
            ):
                async for block in response.aiter_bytes():
                    if len(body := body + block) > most_bytes:
                        break
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Unusable(f"no answer ({error}); check the host and the port") from None
        return response.status_code, body.decode(errors="replace")
