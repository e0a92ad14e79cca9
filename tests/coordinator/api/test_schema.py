"""Schemathesis, with valid and invalid requests, against every route of a real server.

HYPOCAUST_FUZZ_EXAMPLES=100 pytest tests/coordinator/api/test_schema.py runs it for longer.
"""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error

from hypocaust.base.home import Home
from tests.support.api import Api
from tests.support.postgres import new_database

EXAMPLES = int(os.environ.get("HYPOCAUST_FUZZ_EXAMPLES", 6))
REAL = {"/v1/jobs/": {"id": 1}, "/v1/heaters/": {"id": "tank"}, "/v1/accounts/": {"name": "ada"}}


@pytest.mark.timeout(60 * EXAMPLES)
def test_no_request_causes_a_server_error(home, tmp_path):
    # PostgreSQL is the stricter of the two about integers and text.
    with Api(Home(home), new_database("postgres", tmp_path)) as api:
        api.add_heater("tank")
        api.account("ada")
        api.client.wait(api.client.submit(["true"]).id)
        headers = {"Authorization": f"Bearer {api.account('fuzzer', 'operator')}"}
        schema = schemathesis.openapi.from_url(f"{api.url}/v1/openapi.json")
        statuses = set()

        for operation in (found.ok() for found in schema.get_all_operations()):
            for mode in GenerationMode:

                @settings(
                    max_examples=EXAMPLES,
                    phases=[Phase.generate],
                    suppress_health_check=list(HealthCheck),
                )
                @given(operation.as_strategy(generation_mode=mode))
                def send(case):
                    if "wait_ms" in (case.query or {}):
                        case.query["wait_ms"] = 1
                    for real in [{}, *(v for k, v in REAL.items() if case.path.startswith(k))]:
                        case.path_parameters.update(real)
                        answer = case.call(headers=headers)
                        case.validate_response(answer, checks=[not_a_server_error])
                        statuses.add(answer.status_code)

                if mode is GenerationMode.POSITIVE or operation.body or operation.query:
                    send()
        assert {200, 201, 404, 422} <= statuses


def test_bodies_that_generators_miss_are_refused(api):
    api.add_heater("tank")
    for body in [
        b"{",
        b"\xff",
        b"[" * 100_000,
        b'{"command": ["\\ud800"]}',
        b'{"command": ["a"], "key": "\\ud800"}',
        b'{"command": ["a"], "\\ud800": 1}',
        b'{"command": ["a"], "priority": NaN}',
        b'{"command": ["a"], "retries": 1' + b"0" * 5000 + b"}",
        b'{"command": ["a"], "x": ' + b"[" * 400 + b"]" * 400 + b"}",
        b'{"command": ["a"], "inputs": [{"name": "../a", "digest": "", "size_bytes": 0}]}',
    ]:
        request = {"content": body, "headers": {"Content-Type": "application/json"}}
        assert api.http.post("/v1/jobs", **request).status_code in (400, 422), body[:50]
        answer = api.http.patch("/v1/heaters/tank/settings", **request)
        assert answer.status_code in (400, 422) or answer.json()["outcome"] == "refused"
