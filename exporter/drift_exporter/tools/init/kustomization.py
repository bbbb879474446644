"""A kustomization beside the config holds all that follows from it, so that the config has no copy."""

import os
import re
from pathlib import Path
from typing import Any

import yaml

from drift_exporter.config.settings import Config
from drift_exporter.config.stand_ins import AssumedConfig
from drift_exporter.errors import InputError
from drift_exporter.tools.init.config_maps import ConfigMap, config_maps
from drift_exporter.tools.init.kubernetes import as_yaml
from drift_exporter.tools.init.memory import limit_in_mib, request_in_mib

FILE_NAME = "kustomization.yaml"
_OTHER_NAMES = ("kustomization.yml", "Kustomization")
_MARK = "# `drift-exporter init --stack DIR --kubernetes` wrote this for {}.\n"
_RULES = """\
# Run that again when `drift-exporter check --offline` says so. It rewrites configMapGenerator,
# the first resource and the first patch. It keeps all else, apart from comments.
"""
_VARIABLE = re.compile(r"\$\{\w+(?::-([^}]*))?\}")
_PASSWORD = re.compile(
    r"://[^\s/:@]*:\S+@|[?&;][\w.-]*(pass|pwd|secret|token|key)[\w.-]*=[^&\s\"']", re.IGNORECASE
)


def config_for_a_pod(path: Path) -> Config:
    """Return the config without this machine's variables. Refuse one that holds a password."""
    config = AssumedConfig(path, environment={}).config
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise InputError(f"{path} is not in UTF-8; save it so") from None
    if _PASSWORD.search(_VARIABLE.sub(lambda found: found[1] or "", text)):
        raise InputError(
            f"{path} holds a password, which a ConfigMap would show to the whole namespace; "
            "write url: ${DATABASE_URL}, and put that variable in a Secret"
        )
    return config


def kustomization(config: Config, path: Path, manifests: Path) -> str:
    """Return the text for the config at `path`, with what its user has added to an earlier one."""
    if path.parent.resolve().is_relative_to(manifests.resolve()):
        raise InputError(f"{path} lies among the manifests; move it out of {manifests}")
    earlier = _written_for(path)
    for name in (FILE_NAME, *_OTHER_NAMES):
        if earlier is None and os.path.lexists(path.with_name(name)):
            raise InputError(
                f"{path.with_name(name)} was not written for {path.name}, and was left alone; "
                "give the config a folder of its own"
            )
    earlier = earlier or {}
    base = Path(os.path.relpath(manifests.resolve(), path.parent.resolve())).as_posix()
    content = {
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        **earlier,
        "resources": [base, *earlier.get("resources", [])[1:]],
        **_following_from(config, path, earlier),
    }
    return _MARK.format(path.name) + _RULES + as_yaml(content)


def require_current(path: Path) -> None:
    """Raise if the config has a kustomization that no longer fits it."""
    written = _written_for(path)
    if written is not None and written != written | _following_from(config_for_a_pod(path), path, written):
        raise InputError(
            f"{path.with_name(FILE_NAME)} no longer has the right profiles, memory or probes for the config; "
            "run `drift-exporter init --stack DIR --kubernetes` again"
        )


def _written_for(path: Path) -> dict[str, Any] | None:
    """Return the kustomization that `init` wrote for this config, if there is one."""
    file = path.with_name(FILE_NAME)
    text = file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
    if _MARK.format(path.name) not in text:
        return None
    try:
        return dict(yaml.safe_load(text))
    except (yaml.YAMLError, TypeError, ValueError):
        raise InputError(f"{file} is not a mapping in YAML; mend it, or delete it") from None


def _following_from(config: Config, path: Path, earlier: dict[str, Any]) -> dict[str, Any]:
    maps = config_maps(config, path)
    return {
        "configMapGenerator": [config_map.generator for config_map in maps],
        "patches": [{"patch": as_yaml(_deployment_patch(config, maps))}, *earlier.get("patches", [])[1:]],
    }


def _deployment_patch(config: Config, maps: list[ConfigMap]) -> dict[str, object]:
    probe = {"httpGet": {"scheme": "HTTPS" if config.web.tls_cert_file else "HTTP"}}
    container = {
        "name": "exporter",
        "livenessProbe": probe,
        "readinessProbe": probe,
        "resources": {
            "requests": {"memory": f"{request_in_mib(config)}Mi"},
            "limits": {"memory": f"{limit_in_mib(config)}Mi"},
        },
        "volumeMounts": [config_map.mount for config_map in maps],
    }
    pod = {"containers": [container], "volumes": [config_map.volume for config_map in maps]}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "drift-exporter"},
        "spec": {"template": {"spec": pod}},
    }
