"""`init --stack --kubernetes`, as the real kustomize builds it."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from drift_exporter.config.loader import load_bytes
from tests.stack.on_call import shipped_rules
from tests.stack.servers import require

GOLDEN = Path(__file__).parents[1] / "replay" / "golden"
LINKS = "--exporter-url", "https://drift.example.com/a/", "--grafana-url", "https://grafana.example.com"
PROFILE = '{"format": 3, "hash": "0"}\n'
CONFIG = """\
database: {url: "postgresql://reader:${PASSWORD}@db/app"}
monitors:
  désk:  # with a comment
    predictions: {table: tickets, id: id, time: at, version: model}
    reference: {profile: "profiles/{version}.json"}
    features: {file: categorical}
    labels: {file: reviews.csv, time: at, compare: {a: b}}
    slo: {agreement: 0.9}
"""


class Built:
    """What `kubectl apply -k` would send."""

    def __init__(self, folder):
        kustomize = require("kustomize", "micromamba create -p DIR -c conda-forge kustomize")
        done = subprocess.run([kustomize, "build", folder], capture_output=True, encoding="utf-8")
        assert (done.returncode, done.stderr) == (0, "")
        self.all = list(yaml.load_all(done.stdout, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
        self.pod = self.named("Deployment")["spec"]["template"]
        (self.container,) = self.pod["spec"]["containers"]

    def of_kind(self, kind):
        return [resource for resource in self.all if resource["kind"] == kind]

    def named(self, kind, name="drift-exporter"):
        (found,) = (resource for resource in self.of_kind(kind) if resource["metadata"]["name"] == name)
        return found

    @property
    def mounted(self):
        """The text of each file that the ConfigMaps give the pod, under its path."""
        volumes = {volume["name"]: volume for volume in self.pod["spec"]["volumes"]}
        files = {}
        for mount in self.container["volumeMounts"]:
            assert "subPath" not in mount
            if source := volumes[mount["name"]].get("configMap"):
                data = self.named("ConfigMap", source["name"]).get("data", {})
                assert all(re.fullmatch(r"[-._a-zA-Z0-9]+", key) for key in data)
                items = source.get("items") or [{"key": key, "path": key} for key in data]
                files |= {f"{mount['mountPath']}/{item['path']}": data[item["key"]] for item in items}
        return files


@pytest.fixture
def write(tmp_path):
    def written(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")

    return written


@pytest.fixture
def init(run):
    return lambda *options: run("init", "--stack", "out", "--kubernetes", *options)


def folder_to_apply(printed):
    return shlex.split(re.search(r"kubectl apply --server-side -k (.*)", printed)[1])[0]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_each_manifest_fits_its_schema(init, write):
    """The Operator's models are generated from its definitions. They drop any key that they do not know."""
    from cloudcoil.models.prometheus_operator import v1 as operator

    write("drift.yml", CONFIG)
    write("profiles/1.0+gpu.json", PROFILE)
    built = Built(folder_to_apply(init().out))
    kinds = {resource["kind"] for resource in built.all}
    assert kinds == {"Deployment", "Service", "ConfigMap", "ServiceMonitor", "PrometheusRule"}
    for resource in built.all:
        if resource["apiVersion"].startswith("monitoring.coreos.com/"):
            read = getattr(operator, resource["kind"]).model_validate(resource)
            assert read.model_dump(by_alias=True, exclude_unset=True, mode="json")["spec"] == resource["spec"]
        else:
            kubernetes_validate.validate(resource, "1.33", strict=True)
    assert built.mounted == {"/config/drift.yml": CONFIG, "/config/profiles/1.0+gpu.json": PROFILE}


def test_the_manifests_fit_together(init, tmp_path):
    printed = init(*LINKS, "--image", "registry.example.com/drift:1", "--release", "prom").out
    built = Built(folder_to_apply(printed))
    service = built.named("Service")
    scraping = built.named("ServiceMonitor")["spec"]
    assert built.container["image"] == "registry.example.com/drift:1"
    assert service["spec"]["selector"] == built.pod["metadata"]["labels"]
    assert scraping["selector"]["matchLabels"] == service["metadata"]["labels"]
    assert scraping["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]
    assert service["spec"]["ports"][0]["targetPort"] == built.container["ports"][0]["name"]
    assert service["spec"]["publishNotReadyAddresses"]
    assert built.named("Deployment")["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"] == 0
    of_the_operator = [resource for resource in built.all if "coreos" in resource["apiVersion"]]
    assert {resource["metadata"]["labels"]["release"] for resource in of_the_operator} == {"prom"}

    groups = [group for rules in built.of_kind("PrometheusRule") for group in rules["spec"]["groups"]]
    expressions = [rule["expr"] for group in groups for rule in group["rules"]]
    assert expressions == [rule["expr"] for rule in shipped_rules()]
    assert "localhost" not in json.dumps(built.all)
    fleet = built.named("ConfigMap", "drift-exporter-fleet")["data"]["drift-fleet.json"]
    assert json.loads(fleet)["uid"] == "drift-fleet"

    example = built.mounted[built.container["args"][2]].encode()
    assert load_bytes(example, tmp_path / "drift.yml", {"DATABASE_URL": "postgresql://db/app"}).monitors
    assert "holds an example" in printed


def test_an_edit_and_a_new_versions_profile_reach_the_pod_without_replacing_it(init, write, tmp_path):
    write("drift.yml", CONFIG)
    assert re.findall(r"The config names (\S+),", init().out) == ["reviews.csv"]
    first = Built(tmp_path)

    edited = CONFIG.replace("0.9", "0.95")
    write("drift.yml", edited)
    assert Built(tmp_path).mounted == {"/config/drift.yml": edited}

    write("profiles/v2.json", PROFILE)
    write("profiles/notes.json", "{}")
    assert "Kept" not in init().out
    last = Built(tmp_path)
    assert last.mounted == {"/config/drift.yml": edited, "/config/profiles/v2.json": PROFILE}
    assert last.pod == first.pod


def test_the_offline_check_fails_until_the_kustomization_has_a_new_profile(init, run, write, tmp_path):
    write("drift.yml", (GOLDEN / "format-2.yml").read_text().replace("format-2.json}", '"{version}.json"}'))
    init()
    shutil.copy(GOLDEN / "format-2.json", tmp_path / "v1.json")
    refused = run("check", "--offline")
    assert refused.code == 2
    assert "run `drift-exporter init --stack DIR --kubernetes` again" in refused.err
    init()
    assert run("check", "--offline").code == 0


def test_a_second_run_follows_the_config_and_keeps_what_was_added(init, write, tmp_path):
    write("team/prod.yml", CONFIG)
    init("-c", "team/prod.yml")
    small = Built(tmp_path / "team").container["resources"]["requests"]
    own_patch = "- {target: {kind: Deployment}, patch: '- {op: add, path: /spec/replicas, value: 2}'}\n"
    with (tmp_path / "team/kustomization.yaml").open("a") as file:
        file.write(f"{own_patch}namespace: models\n")

    columns = ", ".join(f"x{number}: numeric" for number in range(800))
    web = "web: {tls_cert_file: /tls/tls.crt, tls_key_file: /tls/tls.key}\n"
    write("team/prod.yml", CONFIG.replace("file: categorical", columns) + web)
    printed = init("-c", "team/prod.yml").out
    built = Built(tmp_path / "team")
    large = built.container["resources"]["requests"]
    assert int(large["memory"].removesuffix("Mi")) > int(small["memory"].removesuffix("Mi"))
    assert built.container["readinessProbe"]["httpGet"] == {
        "path": "/-/working",
        "port": "http",
        "scheme": "HTTPS",
    }
    assert "The config names /tls/tls.key, which the pod lacks" in printed
    assert built.named("Deployment")["spec"]["replicas"] == 2
    assert {resource["metadata"]["namespace"] for resource in built.all} == {"models"}
    assert built.mounted.keys() == {"/config/drift.yml"}


@pytest.mark.parametrize(
    ("name", "padding"), [("../outside.json", 0), ("large.json", 2**20), ("a=b.json", 0)]
)
def test_a_profile_that_no_config_map_can_hold_is_named(init, write, tmp_path, name, padding):
    write("team/drift.yml", CONFIG.replace("profiles/{version}.json", name))
    write(f"team/{name}", PROFILE + " " * padding)
    assert f"The config names {name}, which the pod lacks" in init("-c", "team/drift.yml").out
    assert Built(tmp_path / "team").mounted.keys() == {"/config/drift.yml"}


@pytest.mark.parametrize(
    ("name", "text", "says"),
    [
        ("drift.yml", CONFIG.replace("${PASSWORD}", "hunter2"), "holds a password"),
        ("drift.yml", CONFIG.replace("0.9", "90"), "must be a share"),
        ("kustomization.yaml", "resources: [mine.yml]\n", "was left alone"),
        ("kustomization.yml", "resources: [mine.yml]\n", "was left alone"),
        ("out/kubernetes/config.yml", "kind: ConfigMap\n", "from an earlier release"),
    ],
    ids=["password", "mistake", "kustomization", "its other name", "earlier release"],
)
def test_a_refusal_writes_nothing(init, write, tmp_path, name, text, says):
    write("drift.yml", CONFIG)
    write(name, text)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    refused = init()
    assert refused.code == 2
    assert says in refused.err
    assert "hunter2" not in refused.err
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before
