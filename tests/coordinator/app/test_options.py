from pathlib import Path

import pytest

from hypocaust.app.configuration import load
from hypocaust.app.options import ServeOptions, SiteOptions
from hypocaust.base.errors import BadInput
from hypocaust.board.options import AgentOptions


@pytest.fixture
def file(tmp_path):
    return tmp_path / "hypocaust.toml"


def test_flags_beat_the_environment_which_beats_the_file(file, monkeypatch):
    file.write_text('[serve]\nport = 1\npower-cap-w = 1\norder = "qarnot"\n[site]\nport = 9\n')
    monkeypatch.setenv("HYPOCAUST_PORT", "2")
    monkeypatch.setenv("HYPOCAUST_POWER_CAP_W", "2")
    options = load(ServeOptions, {"port": 0, "order": None}, file)
    assert (options.port, options.power_cap_w, options.order) == (0, 2, "qarnot")
    assert options.host == "127.0.0.1"


def test_a_path_is_relative_to_where_it_was_written(file):
    file.write_text('[serve]\ntls_cert = "cert.pem"\ntls_key = "key.pem"\n')
    options = load(ServeOptions, {"tls_key": Path("mine.pem")}, file)
    assert (options.tls_cert, options.tls_key) == (file.parent / "cert.pem", Path("mine.pem"))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[serve]\nprot = 1", r"\[serve\] has no key 'prot'; did you mean port"),
        ("port = 1", r"'port' is not one of the tables \[serve\]"),
        ("[serve]\nport = 70000", r"toml: \[serve\] port: .* 65535"),
        ("[serve]\nport = true", r"\[serve\] port: .* not true or false"),
        ("[serve]\nreport_s = nan", r"\[serve\] report_s"),
        ('[serve]\ntls_cert = "a"', "go together"),
        ("[serve]\nbroker = 12345", r"\[serve\] broker"),
        ("[serve]\nbroker = mqtt://me:12345@host", "line 2"),
        ('[serve]\nsite_name = "a/b"', r"site_name: .* letters, digits"),
    ],
)
def test_a_mistake_in_the_file_is_named_and_no_secret_is_shown(file, text, complaint):
    file.write_text(text)
    with pytest.raises(BadInput, match=complaint) as caught:
        load(ServeOptions, {}, file)
    assert "12345" not in str(caught.value).replace(str(file), "")


def test_a_bad_variable_and_a_missing_option_are_named(monkeypatch):
    with pytest.raises(BadInput, match=r"--name is needed.*HYPOCAUST_NAME.*\[site\]"):
        load(SiteOptions, {})
    monkeypatch.setenv("HYPOCAUST_PORT", "eighty")
    with pytest.raises(BadInput, match=r"^HYPOCAUST_PORT: "):
        load(ServeOptions, {})


def test_variables_are_plain_text_and_an_empty_one_is_not_set(file, monkeypatch):
    file.write_text('[agent]\nheater = "tank"\nfolder = "state"\nca = "ca.pem"\n')
    for key, text in {"FILLER": "sh -c 'a b'", "SANDBOX": "no", "HEATER": "", "CA": "x"}.items():
        monkeypatch.setenv(f"HYPOCAUST_{key}", text)
    options = load(AgentOptions, {}, file)
    assert (options.filler, options.sandbox, options.heater) == (("sh", "-c", "a b"), False, "tank")
    assert (options.folder, options.ca) == (file.parent / "state", Path("x"))
    assert AgentOptions(heater="demo").sandbox  # only a service that is loaded reads them
