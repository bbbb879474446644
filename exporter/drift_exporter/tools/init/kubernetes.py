"""Manifests run the exporter beside the Prometheus Operator. Nothing in them depends on the config."""

import json
from collections.abc import Mapping
from importlib.resources import files
from pathlib import PurePosixPath
from string import Template

import yaml

SECRETS = PurePosixPath("/etc/alertmanager/secrets/drift-exporter-alerting/{}")
TEMPLATES = "/etc/alertmanager/configmaps/drift-exporter-templates/*.tmpl"


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(
    str,
    lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, "|" * ("\n" in text) or None),
)


def as_yaml(content: object) -> str:
    """Return YAML in which text of several lines is a block."""
    return yaml.dump(content, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)


def manifests(stack: Mapping[str, str], image: str, release: str) -> dict[str, str]:
    """Return each file's text under its name. `stack` has the rules, templates and dashboards."""
    values = {"image": json.dumps(image), "release": json.dumps(release)}
    written = {}
    for name in ("deployment.yml", "service.yml", "service-monitor.yml"):
        template = (files(__package__) / "manifests" / name).read_text(encoding="utf-8")
        written[name] = Template(template).substitute(values)

    def part(folder: str) -> dict[PurePosixPath, str]:
        return {PurePosixPath(name): text for name, text in stack.items() if name.startswith(folder)}

    rules = (
        _resource("PrometheusRule", f"-{path.stem}", {"release": release}, spec=yaml.safe_load(text))
        for path, text in part("prometheus/rules/").items()
    )
    dashboards = (
        _resource("ConfigMap", f"-{path.stem}", {"grafana_dashboard": "1"}, data={f"drift-{path.name}": text})
        for path, text in part("grafana/dashboards/").items()
    )
    templates = {path.name: text for path, text in part("alertmanager/templates/").items()}
    written |= {
        "rules.yml": "---\n".join(rules),
        "dashboards.yml": "---\n".join(dashboards),
        "alertmanager-templates.yml": _resource("ConfigMap", "-templates", {}, data=templates),
    }
    listing = {
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": [*written],
    }
    note = "# Apply the kustomization beside the config, which adds the config to these.\n"
    return written | {"kustomization.yaml": note + as_yaml(listing)}


def _resource(kind: str, suffix: str, labels: Mapping[str, str], **content: object) -> str:
    metadata = {
        "name": f"drift-exporter{suffix}",
        "labels": {"app.kubernetes.io/name": "drift-exporter", **labels},
    }
    version = "v1" if kind == "ConfigMap" else "monitoring.coreos.com/v1"
    return as_yaml({"apiVersion": version, "kind": kind, "metadata": metadata, **content})
