"""The shipped rules, routes and dashboards are set up for compose. This points them somewhere else."""

import json
import re
from dataclasses import dataclass
from pathlib import Path, PurePath

from drift_exporter.shipped import RUNBOOKS, STACK

ROUTES = "alertmanager/alertmanager.yml"
STACK_PARTS = ("prometheus", "alertmanager", "grafana")
# Tests are left out, since only the project needs them, and so is whatever a checkout's owner has added.
_SHIPPED = re.compile(r"(?!prometheus/tests/)(?!.*secret)[\w/-]+\.(yml|tmpl|json)")
_SECRET = re.compile(r"/run/secrets/(\w+)")
_DEMO_PAGER = re.compile(r" *url: http://inbox:8025/pager .*\n")


@dataclass(frozen=True)
class Links:
    """These are the addresses in messages, as their readers' browsers reach them."""

    exporter: str = "http://localhost:10187"
    grafana: str = "http://localhost:3000"
    runbooks: str | None = None
    """The exporter serves them, unless they are published elsewhere."""


@dataclass(frozen=True)
class Wiring:
    folder: Path
    secrets: PurePath
    """Each secret's file is named as this is, with the secret's name in the place of `{}`."""
    exporter: str = "127.0.0.1:10187"
    alertmanager: str = "127.0.0.1:9093"
    interval: str = "30s"
    pager: str | None = None
    """This stands in for PagerDuty."""


def stack_files(links: Links, wiring: Wiring) -> dict[str, str]:
    """Each file's text is under its path in the folder."""
    moved = {
        "http://localhost:10187": links.exporter,
        "http://localhost:3000": links.grafana,
        "http://localhost:8025/runbooks": links.runbooks or f"{links.exporter}/runbooks",
        '"exporter:10187"': f'"{wiring.exporter}"',
        '"alertmanager:9093"': f'"{wiring.alertmanager}"',
        "http://prometheus:9090": "http://127.0.0.1:9090",
        "/etc/grafana/dashboards": _in_yaml(wiring.folder / "grafana" / "dashboards"),
        **{
            f"{key}: 5s": f"{key}: {wiring.interval}"
            for key in ("scrape_interval", "evaluation_interval", "timeInterval")
        },
    }
    files, pattern = {}, re.compile("|".join(map(re.escape, moved)))
    for path in sorted(path for part in STACK_PARTS for path in (STACK / part).rglob("*")):
        if _SHIPPED.fullmatch(name := path.relative_to(STACK).as_posix()):
            text = pattern.sub(lambda found: moved[found[0]], path.read_text(encoding="utf-8"))
            text = _DEMO_PAGER.sub(f"        url: {wiring.pager}\n" if wiring.pager else "", text)
            files[name] = _SECRET.sub(lambda found: _in_yaml(secret_file(wiring, found[1])), text)
    return files | {"runbooks.md": RUNBOOKS.read_text(encoding="utf-8")}


def secret_file(wiring: Wiring, name: str) -> PurePath:
    return wiring.secrets.with_name(wiring.secrets.name.format(name))


def _in_yaml(path: PurePath) -> str:
    return json.dumps(str(path), ensure_ascii=False)
