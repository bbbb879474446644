"""Reports make one page that needs no script, font or other request."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from drift_exporter import __version__
from drift_exporter.monitor.report import STATUSES, Report
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import plain
from drift_exporter.report import charts, summary, tables


def as_html(reports: Sequence[Report], home: str | None = None) -> str:
    """`home` is the address of the list of monitors, where there is one."""
    return _templates().get_template("report.html").render(reports=reports, home=home)


def as_index(reports: Sequence[Report]) -> str:
    ranked = sorted(reports, key=lambda report: -STATUSES.index(report.status))
    return _templates().get_template("index.html").render(reports=ranked, home=None)


@cache
def policy() -> str:
    """The content security policy allows the page's own style sheet and icon, and nothing else."""
    digest = base64.b64encode(hashlib.sha256(_style().encode()).digest()).decode()
    return (
        f"default-src 'none'; style-src 'sha256-{digest}'; img-src data:; base-uri 'none'; form-action 'none'"
    )


def address_of(name: str) -> str:
    # A browser resolves these in a path however they are escaped, and a route matches no line break.
    if name in (".", "..") or not name.isprintable():
        return f"monitors/?{urlencode({'name': name})}"
    return f"monitors/{quote(name, safe='')}"


@cache
def _style() -> str:
    return (files(__package__) / "templates" / "style.css").read_text(encoding="utf-8")


def _shown(value: object) -> object:
    return formats.printable(value) if type(value) is str else value


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=_shown,
    )
    environment.globals.update(
        charts=charts,
        summary=summary,
        tables=tables,
        formats=formats,
        plain=plain,
        address_of=address_of,
        style=Markup(_style()),
        policy=policy(),
        version=__version__,
    )
    return environment
