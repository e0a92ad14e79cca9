"""The broker on a site's own server, whose logins follow the fleet's registry."""

import asyncio
import contextlib
import logging
import signal
import ssl
from pathlib import Path

import httpx
from pydantic import ValidationError

from hypocaust.base.errors import BadInput, Failure
from hypocaust.install.enrol.kits import SITE_BROKER, SiteBroker
from hypocaust.install.enrol.mosquitto import Mosquitto
from hypocaust.services.broker_access import Permit
from hypocaust.wire.codec import Malformed, decode, first_problem

FOLLOW_EVERY_S = 5

log = logging.getLogger(__name__)


class KitBroker:
    def __init__(self, kit: Path) -> None:
        self._kit, file = kit, kit / SITE_BROKER
        try:
            self.settings = SiteBroker.model_validate_json(file.read_bytes())
        except OSError as error:
            raise BadInput(
                f"cannot read {file}: {error.strerror}; --kit names the folder that "
                "`hypocaust enrol NAME --kind site` wrote"
            ) from None
        except ValidationError as error:
            raise BadInput(f"{file} is damaged ({first_problem(error)}); copy it again") from None
        self.mosquitto = Mosquitto(kit / "mosquitto")
        self.mosquitto.configure(self.settings.server, kit / "cert.pem", kit / "key.pem")
        # What the fleet said last is newer than the kit, whose list may hold revoked logins.
        if not (self.mosquitto.folder / "passwords").exists():
            self.mosquitto.admit(self.settings.permits)

    async def run(self) -> None:
        """Run Mosquitto until cancelled."""
        process = await asyncio.create_subprocess_exec(*self.mosquitto.command())
        following = asyncio.create_task(self._follow())
        ended = asyncio.create_task(process.wait())
        try:
            await asyncio.wait([following, ended], return_when=asyncio.FIRST_COMPLETED)
            if following.done():
                following.result()
            raise Failure(f"Mosquitto ended with status {process.returncode}; its log is above")
        finally:
            following.cancel()
            with contextlib.suppress(ProcessLookupError):
                process.send_signal(signal.SIGTERM)
            await ended

    async def _follow(self) -> None:
        settings, problem, unread = self.settings, "", False
        async with httpx.AsyncClient(
            base_url=settings.fleet_url,
            headers={"Authorization": f"Bearer {settings.fleet_token}"},
            verify=ssl.create_default_context(cafile=self._kit / "fleet-ca.pem"),
        ) as fleet:
            while True:
                try:
                    answer = await fleet.get(f"/v1/sites/{settings.site}/logins")
                    permits = decode(list[Permit], answer.raise_for_status().content)
                except (httpx.HTTPError, Malformed) as error:
                    said = str(error).partition("\n")[0] or type(error).__name__
                    if said != problem:
                        log.warning("keeping the present logins: the fleet said %s", said)
                    problem = said
                else:
                    problem = ""
                    if self.mosquitto.admit(permits) or unread:
                        log.info("%d logins now", len(permits))
                        unread = not self.mosquitto.reload()  # it may be only starting
                await asyncio.sleep(FOLLOW_EVERY_S)
