"""What real Mosquitto lets each login do, on the files that `broker` writes."""

import contextlib
import itertools
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta

import paho.mqtt.client as paho
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from hypocaust.install.enrol.authority import Authority
from hypocaust.services import registry
from tests.support import free_port, listening, program, until

LEAVES = "pull throttle settings online update-status set advice tariff probe update".split()  # noqa: SIM905
LEAVES += ["outlook"]
LEAVES += [f"board/{n}/{x}" for n in (0, 1) for x in ("load", "assign", "report", "output", "key")]
V1 = "hypocaust/v1/"
TOPICS = [f"{V1}heater/{heater}/{leaf}" for heater in ("a", "b") for leaf in LEAVES]
TOPICS += [
    f"{V1}site/{s}/{x}" for s in ("north", "south") for x in ("grant", "report", "up/x", "down/x")
]
TOPICS += [f"homeassistant/sensor/hypocaust-{heater}/power/config" for heater in ("a", "b")]


def of_a(leaves):
    return {f"{V1}heater/a/{leaf}" for leaf in leaves.split()}


MAY = {  # write, read
    "heater.a": (
        of_a("pull throttle settings online update-status"),
        of_a("set advice tariff outlook probe update board/0/load board/1/load"),
    ),
    "board.a.1": (
        of_a("board/1/load board/1/report board/1/output board/1/key"),
        of_a("throttle board/1/assign"),
    ),
    "household.a": (
        of_a("set probe"),
        of_a("pull settings online") | {"homeassistant/sensor/hypocaust-a/power/config"},
    ),
    "site.north": (
        {f"{V1}site/north/report", f"{V1}site/north/up/x"},
        {f"{V1}site/north/grant", f"{V1}site/north/down/x"},
    ),
}


class Session:
    """One connection, subscribed to everything."""

    def __init__(self, port, ca, user, password, client_id=""):
        self.heard, self.verdict, self.dropped = [], None, False
        self._subscribed = threading.Event()
        client = self._client = paho.Client(
            paho.CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False
        )
        client.username_pw_set(user, password)
        if ca:
            client.tls_set(str(ca))
        client.on_connect = lambda _, __, ___, verdict, ____: setattr(self, "verdict", str(verdict))
        client.on_subscribe = lambda *_: self._subscribed.set()
        client.on_disconnect = lambda *_: setattr(self, "dropped", True)
        client.on_message = lambda _, __, message: self.heard.append(message.topic)
        client.connect("127.0.0.1", port)
        client.loop_start()
        if until(lambda: self.verdict, "the broker's answer") == "Success":
            self.settle()

    def settle(self):
        """The broker answers in order, so whatever it sent before this has been heard."""
        self._subscribed.clear()
        self._client.subscribe("#")
        assert self._subscribed.wait(60)

    def say(self, topics):
        for topic in topics:
            self._client.publish(topic, b"{}")
        self._client.publish(V1 + "nowhere/x", b"", qos=1).wait_for_publish(60)

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()


@pytest.fixture
def broker(run, home):
    program("mosquitto")
    port, local_port = free_port(), free_port()
    run("broker", "--port", port, "--local-port", local_port)
    for name in ("a", "b"):
        run("enrol", name, "--kind", "tank", "--set", "boards=2")
    for name in ("north", "south"):
        run("enrol", name, "--kind", "site", "--host", "localhost")

    def connect(user, password=None, **options):
        fleet = registry.read(home)
        logins = itertools.chain(
            [fleet.coordinator],
            *(heater.logins for heater in fleet.heaters.values()),
            (site.uplink for site in fleet.sites.values()),
        )
        password = password or {each.name: each.password for each in logins}.get(user)
        way = (local_port, None) if user == "coordinator" else (port, home / "provision/ca.pem")
        return stack.enter_context(contextlib.closing(Session(*way, user, password, **options)))

    with contextlib.ExitStack() as stack:
        process = subprocess.Popen([sys.executable, "-m", "hypocaust", "broker", "--run"])
        stack.callback(process.wait)
        stack.callback(process.terminate)
        until(lambda: listening(port) and listening(local_port), "Mosquitto")
        yield connect


def test_each_login_reaches_its_own_topics_and_no_others(broker):
    coordinator = broker("coordinator")
    for user, (writes, reads) in MAY.items():
        session = broker(user)
        coordinator.heard.clear()
        session.say(TOPICS)
        coordinator.settle()
        assert set(coordinator.heard) == writes, user
        coordinator.say(TOPICS)
        session.settle()
        coordinator.settle()
        assert set(session.heard) == reads, user

    assert broker(None).verdict == broker("heater.a", "wrong").verdict == "Not authorized"


def test_a_revoked_heater_is_dropped_and_stays_out_until_it_is_renewed(broker, run, home):
    old = registry.read(home).heaters["a"]
    sessions = [broker(user) for user in ("heater.a", "board.a.0", "household.a")]
    neighbour = broker("heater.b", client_id="shared")
    assert broker("board.b.0", client_id="shared").verdict == "Success"

    assert run("revoke", "a", "--json")["broker_told"]
    until(lambda: all(each.dropped for each in sessions), "the broker to drop them")
    assert run("enrol", "a", "--json")["enrolled"] == [{"id": "a", "change": "revoked"}]
    assert broker("heater.a", old.controller.password).verdict == "Not authorized"
    assert not list((home / "provision/kits/a").iterdir())

    run("enrol", "a", "--renew")
    until(lambda: broker("heater.a").verdict == "Success", "the new login to work")
    assert broker("heater.a", old.controller.password).verdict == "Not authorized"
    assert registry.read(home).heaters["a"].update_key != old.update_key
    neighbour.settle()
    assert not neighbour.dropped
    assert "already running" in run("broker", "--run", status=1)


def test_the_operators_own_certificate_is_checked_before_it_is_used(run, home, tmp_path):
    theirs, other = Authority(tmp_path / "theirs"), Authority(tmp_path / "other")
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    theirs.certify("heat.test", cert, key)

    def use(host="heat.test", key=key, ca=theirs.ca_file, status=2):
        return run(
            "broker", "--host", host, "--cert", cert, "--key", key, "--ca", ca, status=status
        )

    assert "boards would refuse" in use(host="other.test")
    assert "boards would refuse" in use(ca=other.ca_file)
    assert "not the unencrypted PEM key" in use(key=tmp_path / "other/ca.key")
    assert "give all three" in run("broker", "--cert", cert, status=2)
    assert "cannot read" in use(key=tmp_path / "gone.key")
    root = theirs.ca_file.read_bytes()
    theirs.ca_file.write_bytes(root + (tmp_path / "theirs/ca.key").read_bytes())
    use(status=0)
    run("enrol", "a", "--kind", "room")
    assert f"certfile {cert}" in (home / "provision/mosquitto/mosquitto.conf").read_text()
    assert (home / "provision/kits/a/board-0/ca.pem").read_bytes() == root

    other.certify("renewed.test", cert, key)
    assert "boards would refuse" in use()


@pytest.mark.parametrize(("curve", "too_slow"), [(ec.SECP384R1(), False), (ec.SECP521R1(), True)])
def test_a_chain_that_is_too_slow_for_a_chip_is_named(command, tmp_path, curve, too_slow):
    """A P-256 certificate under three authorities. With P-384 that is Let's Encrypt's longest."""
    pem, now, day = serialization.Encoding.PEM, datetime.now(UTC), timedelta(days=1)
    chain, issuer, signer = [], None, None
    for title in ("root", "upper", "lower", "heat.test"):
        leaf = title == "heat.test"
        key = ec.generate_private_key(ec.SECP256R1() if leaf else curve)
        name = x509.Name.from_rfc4514_string(f"CN={title}")
        draft = x509.CertificateBuilder(issuer or name, name, key.public_key(), len(chain) + 1)
        draft = draft.not_valid_before(now - day).not_valid_after(now + 90 * day)
        draft = draft.add_extension(x509.BasicConstraints(not leaf, None), True)
        draft = draft.add_extension(x509.SubjectAlternativeName([x509.DNSName(title)]), False)
        chain.insert(0, draft.sign(signer or key, hashes.SHA384()).public_bytes(pem))
        issuer, signer = name, key
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    flags = []
    for flag, content in {"cert": b"".join(chain[:-1]), "key": secret, "ca": chain[-1]}.items():
        (tmp_path / flag).write_bytes(content)
        flags += [f"--{flag}", tmp_path / flag]
    assert ("chain is too slow" in command("broker", "--host", "heat.test", *flags).err) == too_slow


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--host", "heat.test:8883"], "--host"),
        (["--host", "x\nallow_anonymous true"], "--host"),
        (["--listen", "everywhere"], "--listen"),
        (["--port", "1883"], "must differ"),
        (["--kit", "."], "broker.json"),
    ],
)
def test_bad_flags_are_named(run, flags, named):
    assert named in run("broker", *flags, status=2)


def test_a_lost_authority_is_not_replaced_behind_the_boards_backs(run, home):
    run("broker")
    (home / "provision/ca.pem").unlink()
    assert "ca.pem" in run("broker", status=2)


def test_what_the_operator_adds_to_the_coordinators_file_is_kept(run, home):
    run("broker")
    file = home / "provision/serve.toml"
    file.write_text(file.read_text() + 'policy = "rla"\n')
    run("broker", "--api-port", 9000)
    assert {'policy = "rla"', "port = 9000"} <= set(file.read_text().splitlines())
