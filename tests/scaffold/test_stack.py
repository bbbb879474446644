"""`init --stack`, for this machine."""

import re
import shlex
import subprocess

import pytest
import yaml

from tests.stack.on_call import ROOT
from tests.stack.servers import require

LINKS = "--exporter-url", "https://drift.example.com/a/", "--grafana-url", "https://grafana.example.com"


def texts_in(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in folder.rglob("*.*")
    }


def test_a_second_run_does_not_claim_addresses_that_it_did_not_write(run, tmp_path):
    assert "Messages link to http://localhost:10187" in run("init", "--stack", tmp_path).out
    printed = run("init", "--stack", tmp_path, *LINKS).out
    assert "drift.example.com" not in printed
    assert "old contents and addresses" in printed


def test_the_stack_runs_as_it_is_written_and_its_links_are_the_given_ones(run, tmp_path):
    folder = tmp_path / "my stack: #1"
    printed = run("init", "--stack", folder, *LINKS, "--alertmanager-url", "https://alerts.example.com").out
    files = texts_in(folder)
    assert files["runbooks.md"] == (ROOT / "docs/runbooks.md").read_text(encoding="utf-8")
    del files["runbooks.md"]
    assert not re.findall(
        r"localhost|inbox|/run/secrets|/etc/|(?:exporter|alertmanager|prometheus):\d", "".join(files.values())
    )
    assert yaml.safe_load(files["prometheus/prometheus.yml"])["global"]["external_labels"] == {
        "drift_exporter_url": "https://drift.example.com/a",
        "drift_grafana_url": "https://grafana.example.com",
        "drift_runbook_url": "https://drift.example.com/a/runbooks",
    }
    assert "https://drift.example.com/a" in files["grafana/dashboards/fleet.json"]
    chat = yaml.safe_load(files["alertmanager/alertmanager.yml"])["receivers"][1]["slack_configs"][0]
    assert chat["api_url_file"] == str(folder / "chat_url.secret")

    words = shlex.split(printed.partition("serve`:")[2].partition("Import")[0].replace("\\\n", ""))
    scrapes, routes = (word.partition("=")[2] for word in words if word.startswith("--config.file"))
    assert "--web.external-url=https://alerts.example.com" in words
    for program, *arguments in (("promtool", "check", "config", scrapes), ("amtool", "check-config", routes)):
        subprocess.run(
            [require(program, "apt-get install prometheus prometheus-alertmanager"), *arguments], check=True
        )


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (("--stack", "s", "--grafana-url", "grafana.example.com"), "must be a web address"),
        (("--stack", "s", "--runbook-url", 'https://example.com/"'), "write it as %22"),
        (("--stack", "s", "--image", "x"), "go with --kubernetes"),
        (("x.csv", "--kubernetes"), "go with --stack"),
    ],
)
def test_a_wrong_option_writes_nothing(run, tmp_path, arguments, says):
    ran = run("init", *arguments)
    assert (ran.code, says in ran.err, list(tmp_path.iterdir())) == (2, True, [])
