from tests.support.services import Services


def test_first(tmp_path):
    with Services(tmp_path) as services:
        serve = services.serve(policy="rla")
        services.tanks("t1")
        services.agent("t1")
        client = serve.client()
        job = client.submit(["sh", "-c", "echo $HYPOCAUST_INDEX"], array="1-8")
        client.wait(job.id, 30)
        assert sorted(r.stdout for r in client.results(job.id)) == [f"{n}\n" for n in range(1, 9)]
        assert serve.stop() == 0
        print(serve.log)
