"""Plain manifests run the exporter beside the Prometheus Operator."""

import json
import re
from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path, PurePosixPath
from string import Template
from typing import NamedTuple

import yaml

from drift_exporter.errors import InputError

SECRETS = PurePosixPath("/etc/alertmanager/secrets/drift-exporter-alerting/{}")
TEMPLATES = "/etc/alertmanager/configmaps/drift-exporter-templates/*.tmpl"
# A ConfigMap holds 1 MiB.
_MOST_BYTES = 1_000_000
_VARIABLE = re.compile(r"\$\{\w+(?::-([^}]*))?\}")
_PASSWORD = re.compile(
    r"://[^\s/:@]*:\S+@|[?&;][\w.-]*(pass|pwd|secret|token|key)[\w.-]*=[^&\s\"']", re.IGNORECASE
)
_FILE_KEYS = (
    "file",
    "profile",
    "password_file",
    "tls_cert_file",
    "tls_key_file",
    "bearer_token_file",
    "basic_auth_file",
)
_PLACEHOLDER = """\
# Replace this with your own config. `drift-exporter init` writes a first one.
database:
  url: ${DATABASE_URL}
monitors:
  my_model:
    predictions: {table: predictions, id: id, time: created_at}
    reference: {start: 2026-03-02, end: 2026-03-30}
    features: {my_feature: numeric}
"""


class Manifests(NamedTuple):
    files: dict[str, str]
    notes: list[str]
    """These say what is left for the user to do."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(
    str,
    lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, "|" * ("\n" in text) or None),
)


def manifests(stack: Mapping[str, str], config: Path | None, image: str, release: str) -> Manifests:
    """`stack` has the rules, templates and dashboards, with their addresses in place."""
    text = _config_text(config) if config else _PLACEHOLDER
    named = list(_files_named(yaml.load(text, yaml.BaseLoader)))
    held = {"drift.yml": text} | (_profiles(config.parent, named, len(text.encode())) if config else {})
    keys = {path: re.sub(r"[^\w.-]", "_", path, flags=re.ASCII) for path in held}
    volume: dict[str, object] = {"name": "drift-exporter"}
    if any(key != path for path, key in keys.items()):
        volume["items"] = [{"key": key, "path": path} for path, key in keys.items()]
    has_tls = any(key == "tls_cert_file" for key, _ in named)
    values = {"image": image, "release": release, "config": volume, "scheme": "HTTPS" if has_tls else "HTTP"}
    spelled = {name: json.dumps(value) for name, value in values.items()}
    written = {
        name: Template((files(__package__) / "manifests" / name).read_text(encoding="utf-8")).substitute(
            spelled
        )
        for name in ("deployment.yml", "service.yml", "service-monitor.yml")
    }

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
        "config.yml": _resource("ConfigMap", "", {}, data={keys[path]: text for path, text in held.items()}),
        "rules.yml": "---\n".join(rules),
        "dashboards.yml": "---\n".join(dashboards),
        "alertmanager-templates.yml": _resource("ConfigMap", "-templates", {}, data=templates),
    }
    lacking = [path for _, path in named if str(PurePosixPath(path)) not in held]
    notes = [
        f"The config names {path}, which the pod lacks. Mount it in deployment.yml."
        for path in dict.fromkeys(lacking)
    ]
    if any(key.startswith(("tls", "bearer", "basic")) for key, _ in named):
        notes.append(
            "Give service-monitor.yml the TLS settings and credentials that the web section asks for."
        )
    notes += ["There was no config, so config.yml holds an example. Replace it."] * (config is None)
    return Manifests({f"kubernetes/{name}": text for name, text in written.items()}, notes)


def _resource(kind: str, suffix: str, labels: Mapping[str, str], **content: object) -> str:
    metadata = {
        "name": f"drift-exporter{suffix}",
        "labels": {"app.kubernetes.io/name": "drift-exporter", **labels},
    }
    version = "v1" if kind == "ConfigMap" else "monitoring.coreos.com/v1"
    whole = {"apiVersion": version, "kind": kind, "metadata": metadata, **content}
    return yaml.dump(whole, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)


def _config_text(path: Path) -> str:
    """Its variables are set only in the pod, so it is not loaded here."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        yaml.load(text, yaml.BaseLoader)
    except (UnicodeError, yaml.YAMLError):
        raise InputError(f"{path} is not YAML in UTF-8; `drift-exporter check` names the line") from None
    if _PASSWORD.search(_VARIABLE.sub(lambda found: found[1] or "", text)):
        raise InputError(
            f"{path} holds a password, which a ConfigMap would show to the whole namespace; "
            "write url: ${DATABASE_URL}, and put that variable in a Secret"
        )
    return text


def _files_named(part: object) -> Iterator[tuple[str, str]]:
    """Each comes with its key. A column may be called `file`, so those sections are passed over."""
    for key, value in part.items() if isinstance(part, dict) else ():
        if key in _FILE_KEYS and isinstance(value, str):
            yield key, value
        elif key in ("url", "database") and isinstance(value, str) and value.startswith(("sqlite", "duckdb")):
            yield key, value.partition(":///")[2]
        elif key == "measures" and isinstance(value, dict):
            yield from ((key, f"{str(target).partition(':')[0]}.py") for target in value.values())
        elif key not in ("features", "outputs", "shares", "compare", "alert_labels"):
            yield from _files_named(value)


def _profiles(folder: Path, named: list[tuple[str, str]], used: int) -> dict[str, str]:
    """Those that lie beside the config go with it, as far as there is room."""
    found: dict[str, str] = {}
    for path in dict.fromkeys(PurePosixPath(name) for key, name in named if key == "profile"):
        file = folder / path
        if not path.is_absolute() and ".." not in path.parts and file.is_file():
            used += file.stat().st_size
            found |= {str(path): file.read_text(encoding="utf-8-sig")} if used < _MOST_BYTES else {}
    return found
