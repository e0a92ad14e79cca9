import pytest
import typer
from typer.testing import CliRunner

from hypocaust.app.options import ServeOptions, SiteOptions
from hypocaust.base.options import flag_of
from hypocaust.board.options import AgentOptions
from hypocaust.cli.reference import with_tables
from hypocaust.cli.service_command import service_command
from tests.support import ROOT


def invoke(kind, *arguments):
    app, given = typer.Typer(rich_markup_mode=None), []
    app.command()(service_command(kind, lambda options, file: given.append(options)))
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output, given


@pytest.mark.parametrize("kind", [ServeOptions, SiteOptions, AgentOptions])
def test_every_option_is_described_and_all_but_tables_have_a_flag(kind):
    words = invoke(kind, "--help")[0].split()
    lacking = {key for key in kind.model_fields if flag_of(key) not in words}
    assert lacking == {"policy_options", "order_options", "rates"} & kind.model_fields.keys()
    assert all(field.description for field in kind.model_fields.values())


def test_flags_reach_the_service_and_one_that_is_not_given_leaves_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr("hypocaust.app.lifetime.start_log", lambda: None)
    (file := tmp_path / "a.toml").write_text('[agent]\nheater = "tank"\nnetwork = true\ncores = 1')
    monkeypatch.setenv("HYPOCAUST_CONFIG", str(file))
    [options] = invoke(AgentOptions, "--no-sandbox", "--cores", "2", "--filler", "yes 'a b'")[1]
    assert (options.heater, options.network, options.sandbox) == ("tank", True, False)
    assert (options.cores, options.filler) == (2, ("yes", "a b"))


def test_the_configuration_reference_is_current():
    page = (ROOT / "docs/reference/configuration.md").read_text()
    assert page == with_tables(page), "run the command that the page names"
