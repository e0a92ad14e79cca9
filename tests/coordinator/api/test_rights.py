"""Each account sees only its own, and may do only what it was granted."""

import hashlib

import pytest

from hypocaust.client import Refused
from hypocaust.wire.work import Ending

JOB = {"command": ["true"]}


def test_every_route_needs_a_token(api):
    stranger = api.connect("wrong")
    paths = api.http.get("/v1/openapi.json").json()["paths"]
    assert len(paths) > 10
    for path, methods in paths.items():
        for method in methods:
            answer = stranger.request(method, path.replace("{", "").replace("}", ""), json={})
            assert answer.status_code == 401, (method, path)
    assert stranger.post("/v1/restore").status_code == 401
    del stranger.headers["Authorization"]
    assert stranger.get("/v1/jobs").json() == {"detail": "a bearer token is needed"}


def test_tokens_are_stored_hashed_and_stop_when_revoked_or_closed(api):
    token = api.account("ada")
    ada = api.connect(token)
    assert all(token.encode() not in path.read_bytes() for path in api.home.path.glob("*.db*"))
    for closed, status in ((True, 401), (False, 200)):
        api.http.patch("/v1/accounts/ada", json={"closed": closed})
        assert ada.get("/v1/me").status_code == status
    [listed] = api.http.get("/v1/accounts/ada/tokens").json()["items"]
    api.http.delete(f"/v1/accounts/ada/tokens/{listed['id']}")
    assert ada.get("/v1/me").status_code == 401


def test_another_accounts_job_looks_like_no_job(api):
    ada, bob = api.connect(api.account("ada")), api.connect(api.account("bob"))
    id = ada.post("/v1/jobs", json=JOB | {"key": "k"}).json()["id"]
    for path in ("", "/results", "/instances/1/attempts"):
        assert ada.get(f"/v1/jobs/{id}{path}").status_code == 200
        assert bob.get(f"/v1/jobs/{id}{path}").json() == {"detail": f"there is no job {id}"}
    assert bob.post(f"/v1/jobs/{id}/cancel").status_code == 404
    assert "no job" in bob.post("/v1/jobs", json=JOB | {"after": [id]}).json()["detail"]
    assert bob.get("/v1/jobs").json()["items"] == []
    assert bob.get("/v1/jobs?account=ada").json()["items"] == []
    assert bob.post("/v1/jobs", json=JOB | {"key": "k"}).json()["id"] != id


def test_knowing_a_digest_gives_no_access_to_anothers_file(api):
    ada, bob, site = (
        api.connect(api.account(*who)) for who in (["ada"], ["bob"], ["site.a", "site"])
    )
    digest = hashlib.sha256(b"secret").hexdigest()
    path, inputs = f"/v1/blobs/{digest}", [{"name": "a", "digest": digest, "size_bytes": 6}]
    assert ada.put(path, content=b"secret").status_code == 204
    assert (bob.head(path).status_code, bob.get(path).status_code) == (404, 404)
    assert bob.put(path, content=b"guess!").status_code == 422
    assert bob.put(path, content=b"", headers={"Upload-Offset": "6"}).status_code == 409
    assert bob.post("/v1/jobs", json=JOB | {"inputs": inputs}).status_code == 422
    assert ada.get(path, headers={"Range": "bytes=3-"}).content == b"ret"

    api.hold()
    assert site.get(path).status_code == 404
    id = ada.post("/v1/jobs", json=JOB | {"inputs": inputs}).json()["id"]
    assert site.get(path).content == b"secret"
    result = api.file("out", b"answer")
    api.on_loop(api.site.report, Ending(api.running(id)[0], "completed", files=(result,)))
    api.client.wait(id)
    assert ada.get(f"/v1/blobs/{result.digest}").content == b"answer"
    assert bob.get(f"/v1/blobs/{result.digest}").status_code == 404
    assert (site.get(path).status_code, site.get("/v1/jobs").status_code) == (404, 403)


def test_priority_network_and_local_jobs_need_the_operators_grant(api):
    ada = api.client_of(api.account("ada"))
    with pytest.raises(Refused, match="may use up to -1"):
        ada.submit(["true"], priority=0)
    with pytest.raises(Refused, match="not granted"):
        ada.submit(["true"], network=True)
    api.http.patch("/v1/accounts/ada", json={"max_priority": 5, "network": True})
    assert ada.submit(["true"], priority=5, network=True).priority == 5
    bob = api.connect(api.account("bob"))
    assert bob.post("/v1/jobs", json=JOB | {"local": True}).status_code == 403
    assert bob.patch("/v1/accounts/bob", json={"role": "operator"}).status_code == 403


def test_customers_learn_nothing_of_a_home(api):
    api.add_heater("tank")
    token = api.account("ada")
    ada = api.connect(token)
    for path in ("/v1/heaters", "/v1/heaters/tank", "/v1/heaters/tank/settings", "/v1/drains"):
        assert ada.get(path).status_code == 403
    api.hold()
    id = ada.post("/v1/jobs", json=JOB).json()["id"]
    api.on_loop(api.site.report, Ending(api.running(id)[0], "killed", "away", heater="tank"))
    ada.post(f"/v1/jobs/{id}/cancel")
    attempts = f"/v1/jobs/{id}/instances/1/attempts"
    assert "killed" in (seen := ada.get(attempts).text) and "away" not in seen
    assert "tank" not in seen and "tank" in api.http.get(attempts).text


def test_a_household_has_its_own_heaters_and_alone_consents_to_filler(api):
    api.add_heater("mine")
    api.add_heater("theirs")
    family = api.client_of(api.account("family", "household", heaters=("mine", "not-yet")))
    assert [heater.id for heater in family.heaters()] == ["mine"]
    with pytest.raises(Refused, match="only the household"):
        api.client.change_settings("mine", {"filler": True})
    assert family.change_settings("mine", {"filler": True}).outcome == "applied"
    for forbidden in (family.settings, lambda name: family.change_settings(name, {"mode": "off"})):
        with pytest.raises(Refused, match="no heater called theirs"):
            forbidden("theirs")
    with pytest.raises(Refused, match="only local jobs"):
        family.submit(["true"])


def test_a_read_only_account_sees_state_but_no_data_and_changes_nothing(api):
    api.add_heater("tank")
    id = api.client.submit(["echo", "secret"]).id
    viewer = api.connect(api.account("viewer", "read-only"))
    assert [job["command"] for job in viewer.get("/v1/jobs").json()["items"]] == [[]]
    assert viewer.get("/v1/heaters/tank").status_code == 200
    refused = [
        viewer.get(f"/v1/jobs/{id}/results"),
        viewer.post(f"/v1/jobs/{id}/cancel"),
        viewer.post("/v1/jobs", json=JOB),
        viewer.patch("/v1/heaters/tank/settings", json={"mode": "off"}),
        viewer.put("/v1/heaters/tank/drain", json={}),
        viewer.post("/v1/accounts/viewer/tokens", json={}),
    ]
    assert {answer.status_code for answer in refused} == {403}
