"""These fixtures run the commands, and give them data to run on."""

import json
from typing import NamedTuple

import pytest
import yaml
from markupsafe import escape
from typer.testing import CliRunner

from drift_exporter.cli.main import app
from drift_exporter.config.values import format_instant
from drift_exporter.errors import DriftError
from tests.benchmarks.alert_quality.shop import Shop, write_config
from tests.watching import DAY


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command in this process, in the folder where `watch` writes its drift.yml."""
    monkeypatch.chdir(tmp_path)

    def ran(*arguments, at=None):
        timed = [] if at is None else ["--at", format_instant(at)]
        result = CliRunner().invoke(app, [*map(str, arguments), *timed])
        if isinstance(result.exception, DriftError):
            return Ran(result.exception.exit_code, result.stdout, str(result.exception))
        if not isinstance(result.exception, SystemExit | None):
            raise result.exception
        return Ran(result.exit_code, result.stdout, result.stderr)

    return ran


@pytest.fixture
def reported(run):
    """The one monitor's report as JSON, having checked that the other formats lead with its headline."""

    def made(*arguments, at):
        (report,) = run("report", *arguments, "--format", "json", at=at).json["monitors"]
        assert report["headline"] in run("report", *arguments, at=at).out.splitlines()[0]
        assert escape(report["headline"]) in run("report", *arguments, "--format", "html", at=at).out
        return report

    return made


@pytest.fixture(scope="session")
def staging(eventful):
    """The `eventful` config, with an owner, links of its own and `page: false`."""
    config = yaml.safe_load(eventful.read_text())
    config["web"] = {"external_url": "https://drift.example.com/"}
    config["monitors"]["shop"] |= {
        "alert_labels": {"team": "support"},
        "runbook_url": "https://wiki.example.com/shop",
        "page": False,
    }
    path = eventful.with_name("staging.yml")
    path.write_text(yaml.safe_dump(config, sort_keys=False))
    return path


@pytest.fixture(scope="session")
def eventful(tmp_path_factory):
    """A config whose inputs move on day 5 and whose model is wrong half of the time on day 7, of 10."""
    folder, shop = tmp_path_factory.mktemp("eventful"), Shop(10, per_day=700)
    shop.columns["x0"] += 2 * shop.between(5, 10)
    shop.wrong |= shop.between(7, 8) & (shop.random.random(len(shop.at)) < 0.5)
    shop.delay = shop.delay.clip(max=DAY // 2)
    shop.write(folder)

    return write_config(folder / "drift.yml", shop=shop.monitor(3))
