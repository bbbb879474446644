"""A saved page needs no script, font or other request. A served one has a script that keeps it true."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from drift_exporter import __version__
from drift_exporter.monitor.report import Report
from drift_exporter.monitor.wording import formats
from drift_exporter.report import charts, runbooks, summary, tables

# In pixels. Without a script, a frame cannot learn how tall its page is.
_FRAME_HEIGHT = 720
_SCRIPT = ("patch.js", "follow.js")


class Story(NamedTuple):
    """The demo tells this above its pages."""

    title: str
    lines: tuple[str, ...]
    links: tuple[tuple[str, str], ...] = ()
    config: Path | None = None


def render(template: str, *, follows: bool = False, story: Story | None = None, **values: object) -> str:
    """A page that `follows` fetches itself again, and says so if it cannot."""
    return _templates().get_template(template).render(follows=follows, story=story, **values)


def as_html(reports: Sequence[Report], home: str | None = None, story: Story | None = None) -> str:
    """`home` is the address of the list of monitors, where there is one."""
    return render(
        "report.html", follows=bool(home), story=story, reports=summary.by_urgency(reports), home=home
    )


def as_frame(report: Report) -> str:
    """Return the page in a frame, for a notebook. Its styles stay inside, and it may run nothing."""
    style = f"width: 100%; height: {_FRAME_HEIGHT}px; border: 0; resize: vertical"
    frame = Markup('<iframe sandbox title="{}" style="{}" srcdoc="{}"></iframe>')
    return str(frame.format(formats.printable(report.headline), style, as_html([report])))


def as_index(reports: Sequence[Report], story: Story | None = None) -> str:
    return render("index.html", follows=True, story=story, reports=summary.by_urgency(reports))


def as_runbooks(markdown: Path, home: str = "Monitors") -> str:
    """Return the runbooks as a page. `home` names the page at `/`, which it leads back to."""
    return render("runbooks.html", text=runbooks.converted(markdown.read_text(encoding="utf-8")), home=home)


@cache
def policy(follows: bool) -> str:
    """The content security policy allows the page's own style sheet, icon and script, and nothing else."""
    following = f"script-src {_allowing(*_SCRIPT)}; connect-src 'self'; " * follows
    return (
        f"default-src 'none'; style-src {_allowing('style.css')}; {following}"
        "img-src data:; base-uri 'none'; form-action 'none'"
    )


def _allowing(*names: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(_text_of(*names).encode()).digest()).decode()}'"


def address_of(name: str) -> str:
    # A browser resolves these in a path however they are escaped, and a route matches no line break.
    if name in (".", "..") or not name.isprintable():
        return f"monitors/?{urlencode({'name': name})}"
    return f"monitors/{quote(name, safe='')}"


def _text_of(*names: str) -> str:
    return "".join((files(__package__) / "templates" / name).read_text(encoding="utf-8") for name in names)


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
        address_of=address_of,
        style=Markup(_text_of("style.css")),
        script=Markup(_text_of(*_SCRIPT)),
        policy=policy,
        version=__version__,
    )
    return environment
