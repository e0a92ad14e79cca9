"""Finding jobs by a word or by how they ended."""

from hypocaust.wire.work import Ending


def found(http, **params):
    return [job["id"] for job in http.get("/v1/jobs", params=params).json()["items"]]


def test_a_word_finds_names_accounts_commands_and_ids_but_nothing_hidden(api):
    ada = api.client_of(api.account("ada"))
    summer = ada.submit(["render", "--secret"], name='ÉTÉ "50%"').id
    others = [api.client.submit(["true"], name=f"frame_{n}").id for n in range(3)]
    for text in ("été", '"50%', "ADA", "render --sec"):
        assert found(api.http, find=text) == [summer]
    assert found(api.http, find="command") == found(api.http, find="fr_me") == []
    assert others[2] in found(api.http, find=str(others[2]))
    first = api.http.get("/v1/jobs", params={"find": "frame_", "limit": 2}).json()
    assert [job["id"] for job in first["items"]] == others[:0:-1]
    assert found(api.http, find="frame_", cursor=first["next"]) == others[:1]
    assert found(api.connect(api.account("auditor", "read-only")), find="secret") == []
    assert found(api.connect(api.account("bob")), find="été") == []


def test_jobs_are_listed_by_how_they_ended(api):
    completed = api.client.wait(api.client.submit(["true"]).id).id
    api.site.script = lambda attempt: Ending(attempt.id, "failed", exit_status=1)
    failed = api.client.wait(api.client.submit(["false"]).id).id
    api.hold()
    cancelled, running = (api.client.submit(["sleep", "9"]).id for _ in range(2))
    api.client.cancel(cancelled)
    for state, id in {"completed": completed, "failed": failed, "cancelled": cancelled}.items():
        assert found(api.http, state=state) == [id]
    assert found(api.http, unfinished=True) == [running]
