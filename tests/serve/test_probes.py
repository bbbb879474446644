"""What the kubelet and Prometheus get from a real exporter, by the probes of the shipped Deployment."""

import subprocess
from contextlib import closing

import pytest
import yaml

from drift_exporter.shipped import STACK
from tests.serve import desk
from tests.serve.exporter import serve
from tests.stack import engines
from tests.stack.servers import require

DEPLOYMENT = STACK / "exporter/drift_exporter/tools/init/manifests/deployment.yml"
FAILURES = "drift_refresh_failures_total"


def passes(exporter, probe):
    (container,) = yaml.safe_load(DEPLOYMENT.read_text())["spec"]["template"]["spec"]["containers"]
    status, _, _ = exporter.get(container[probe]["httpGet"]["path"], headers={})
    return status == 200


def monitor_of_a_file(folder):
    rows = (f"{made.isoformat()},en,1" for made in desk.tickets(desk.REFERENCE_START, 20, "a")["created_at"])
    (folder / "rows.csv").write_text("\n".join(["created_at,language,chars", *rows, ""]))
    return desk.monitor() | {"predictions": {"file": "rows.csv", "time": "created_at"}}


@pytest.fixture
def database(postgres):
    with closing(engines.PostgresDatabase(postgres)) as database:
        desk.fill(database)
        yield database


@pytest.mark.slow
def test_a_pod_takes_over_once_it_has_read_the_database_and_is_scraped_all_along(database, tmp_path):
    user = desk.grant(database, "right")
    password = tmp_path / "password"
    password.write_text("wrong")
    (tmp_path / "token").write_text("scraper")
    monitors = {"desk": desk.monitor(), "broken": desk.monitor("gone"), "file": monitor_of_a_file(tmp_path)}
    config = desk.config(database.url.replace("postgres@", f"{user}@"), monitors=monitors)
    config["database"]["password_file"] = "password"
    config["web"] = {"bearer_token_file": "token"}
    with serve(tmp_path, config) as exporter:
        exporter.headers = {"Authorization": "Bearer scraper"}
        exporter.until("drift_up", 1, "file")
        exporter.wait(lambda: exporter.get("/-/ready")[0] == 200, "every monitor to have tried")
        assert passes(exporter, "livenessProbe")
        assert not passes(exporter, "readinessProbe")
        blind = exporter.after_failures(1)
        assert blind.value("drift_up") == 0
        assert blind.value(FAILURES) >= 2
        assert blind.value(FAILURES, "file") == 0
        assert "password authentication failed" in blind.text
        assert "\nprocess_resident_memory_bytes " in blind.text
        promtool = require("promtool", "install Debian's prometheus")
        subprocess.run([promtool, "check", "metrics"], input=blind.text.encode(), check=True)

        password.write_text("right")
        seeing = exporter.until("drift_up", 1)
        assert seeing.value("drift_up", "broken") == 0
        assert seeing.value(FAILURES) >= blind.value(FAILURES)
        assert passes(exporter, "readinessProbe")

        exporter.reload(config | {"monitors": {"broken": monitors["broken"]}})
        assert exporter.scrape().values("drift_up") == [0]
        assert passes(exporter, "readinessProbe")
