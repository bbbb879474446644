"""The compose file, and each of its commands, without Docker."""

import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import psycopg
import pytest
import yaml

from drift_exporter.tools.init.stack import STACK_PARTS
from tests.stack.on_call import PATIENCE, ROOT
from tests.stack.servers import postgres_server, require, wait_for
from tests.stack.without_docker import Machine, compose_model


@pytest.fixture(scope="module")
def model():
    return compose_model()


def on_the_host(service, path):
    [mount] = [mount for mount in service["volumes"] if Path(path).is_relative_to(mount["target"])]
    return Path(mount["source"], Path(path).relative_to(mount["target"]))


def test_nothing_is_open_to_the_network_or_has_a_fixed_password(model):
    for name, service in model["services"].items():
        assert {port["host_ip"] for port in service.get("ports", [])} <= {"127.0.0.1"}
        assert "healthcheck" in service or name in ("passwords", "traffic")
        assert all(key.endswith("FILE") for key in service.get("environment", {}) if "PASS" in key)
        for mount in service.get("volumes", ()):
            assert mount["type"] == "volume" or (mount["read_only"] and Path(mount["source"]).exists())
    assert "GF_SECURITY_ADMIN_PASSWORD__FILE" in model["services"]["grafana"]["environment"]


def test_the_image_is_not_root_and_copies_only_what_it_is_sent():
    dockerfile = (ROOT / "exporter/Dockerfile").read_text(encoding="utf-8")
    copied = {
        name for names in re.findall(r"^COPY (?!--)(.*) \S+$", dockerfile, re.M) for name in names.split()
    }
    assert copied == set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(encoding="utf-8"), re.M))
    assert all((ROOT / name).exists() for name in copied)
    assert set(STACK_PARTS) <= copied
    assert re.findall(r"^USER (.*)", dockerfile, re.M) == ["10001"]


def test_grafana_is_pointed_at_the_dashboards_and_at_prometheus(model):
    grafana = model["services"]["grafana"]

    def provisioned(kind):
        [file] = on_the_host(grafana, f"/etc/grafana/provisioning/{kind}").iterdir()
        return yaml.safe_load(file.read_bytes())

    [provider] = provisioned("dashboards")["providers"]
    assert on_the_host(grafana, provider["options"]["path"]) == ROOT / "grafana/dashboards"
    assert on_the_host(grafana, grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]).is_file()
    [datasource] = provisioned("datasources")["datasources"]
    assert datasource["url"] == f"http://prometheus:{model['services']['prometheus']['ports'][0]['target']}"


def initialize(postgres, machine):
    """What the PostgreSQL image does at its first start."""
    environment = machine.environment("postgres")
    user, database = environment["POSTGRES_USER"], environment["POSTGRES_DB"]
    password = Path(environment["POSTGRES_PASSWORD_FILE"]).read_text()
    with postgres.connect() as connection:
        connection.execute(f"CREATE ROLE {user} SUPERUSER LOGIN PASSWORD '{password}'")
        connection.execute(f"CREATE DATABASE {database} OWNER {user}")
    script = machine.moved("postgres", "/docker-entrypoint-initdb.d/reader.sql")
    url = f"postgresql://{user}:{password}@{postgres.address}/{database}"
    psql = require("psql", "apt-get install postgresql")
    subprocess.run([psql, "-Xq", "-v", "ON_ERROR_STOP=1", "-f", script, url], env=environment, check=True)
    subprocess.run(machine.health_check("postgres"), check=True, capture_output=True)


@pytest.mark.slow
def test_the_services_work_together(model, tmp_path):
    with ExitStack() as stack:
        postgres = stack.enter_context(postgres_server())
        machine = Machine(model, tmp_path, postgres.port)

        def passwords():
            subprocess.run(machine.command("passwords"), check=True)
            return {file.read_text() for file in tmp_path.glob("volumes/*/*/password")}

        made = passwords()
        assert [len(password) for password in made] == [48, 48, 48]
        assert passwords() == made
        initialize(postgres, machine)
        # As in compose, the exporter is up before there is a table to read.
        for name in ("prometheus", "alertmanager", "inbox", "exporter", "traffic"):
            stack.enter_context(machine.service(name))

        def answer(port, path, **params):
            url = f"http://127.0.0.1:{machine.ports[port]}{path}"
            return httpx.get(url, params=params, trust_env=False, timeout=30).json()

        def agreement():
            return answer(9090, "/api/v1/query", query='drift_agreement_ratio{window="slow"}')["data"][
                "result"
            ]

        assert float(wait_for(agreement, PATIENCE, interval=0.3)[0]["value"][1]) == pytest.approx(
            0.95, abs=0.02
        )
        assert answer(9090, "/api/v1/alertmanagers")["data"]["activeAlertmanagers"]

        reader = machine.environment("exporter")
        with psycopg.connect(
            reader["DATABASE_URL"], passfile=reader["PGPASSFILE"], autocommit=True
        ) as connection:
            connection.execute("SET default_transaction_read_only = off")
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                connection.execute("DELETE FROM tickets")


def test_the_workflow_is_well_formed():
    linter = require("actionlint", "micromamba create -p DIR -c conda-forge actionlint")
    subprocess.run([linter, "-shellcheck=", ROOT / ".github/workflows/ci.yml"], check=True)
