"""A real coordinator, tank and board, with accounts that use it through commands and routes."""

import json

import pytest
import tomli_w

from hypocaust.client import Client
from tests.support import hypocaust, until
from tests.support.services import CORE_W, Services


@pytest.fixture
def services(tmp_path):
    with Services(tmp_path) as services:
        yield services


class Customers:
    def __init__(self, services, **flags):
        self.services, self.tokens = services, {}
        self.broker = services.mosquitto("fleet").url
        self.serve = services.serve(broker=self.broker, **flags)
        self.operator = services.enter_context(self.serve.client())
        self.api = services.enter_context(self.serve.api())

    def heater(self, name="t1", **options):
        """Returns its agent."""
        config = self.services.folder / f"{name}.toml"
        model = {"core_w": options.pop("core_w", CORE_W)}
        config.write_text(tomli_w.dumps({"agent": options | {"site": self.serve.url}}))
        self.services.tanks(name, broker=self.broker)
        return self.services.agent(name, broker=self.broker, config=config, **model)

    def account(self, name, **fields):
        """Returns its client."""
        self.api.post("/accounts", json={"name": name} | fields).raise_for_status()
        self.tokens[name] = self.api.post(f"/accounts/{name}/tokens", json={}).json()["token"]
        return self.services.enter_context(Client(self.serve.url, self.tokens[name]))

    def command(self, *arguments, by=None, status=0):
        env = {"HYPOCAUST_URL": self.serve.url, "HYPOCAUST_TOKEN": self.tokens[by]} if by else {}
        done = hypocaust(*arguments, env=env)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout) if "--json" in arguments else done.stdout + done.stderr

    def statement(self, kind="bill", **params):
        ever = {"first_day": "2020-01-01", "last_day": "2999-01-01"}
        return self.api.get(f"/statements/{kind}", params=ever | params).raise_for_status().json()

    def charged_j(self, account):
        return self.statement(account=account)["total"]["jobs_j"]

    def held(self, client, job, words):
        """Wait until a job says that it waits for this reason."""
        until(lambda: words in client.job(job.id).reason, f"job {job.id} to say {words!r}")
