"""The inbox stands in for chat and pager, so that the demo's messages can be read with no account.

Run: python -m drift_exporter.demo.inbox
"""

import html
import re
from collections import deque
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import typer
import uvicorn
from jinja2 import Template
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

KEPT = 200
PAGER_KEY = "demo"
SLACK_MARKUP = re.compile(r"<(https?://[^|>\s]+)\|([^>]*)>|`([^`\n]+)`|\*([^*`\n]+)\*|([^<`*]+|.)")

PAGE = Template(
    """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{{ title }}</title><link rel="icon" href="data:,">
{% if not runbooks %}<meta http-equiv="refresh" content="10">{% endif %}
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 50rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
article { border-left: 4px solid #8a8f98; margin: 1.5rem 0; padding-left: .8rem }
article p { margin: .2rem 0; white-space: pre-line }
h2 { font-size: 1.1rem } article h2 { margin: 0 }
.danger { border-color: #d32f2f } .warning { border-color: #e6a100 }
code, pre { background: #8882; border-radius: 3px; padding: 0 .2em } small { opacity: .7 }
pre { padding: .5em; white-space: pre-wrap } pre code { background: none }
td, th { padding: .2em .6em .2em 0; text-align: left; vertical-align: top; overflow-wrap: normal }
</style>
{% if runbooks %}{{ runbooks }}{% else %}
<h1>{{ title }}</h1>
<p>What the on-call would get in chat and on the pager, newest first.</p>
{% for message in messages %}{% set body = message.body %}
{% for part in body.attachments if message.to == "chat" %}
<article class="{{ part.color }}"><small>Chat · {{ message.time }} · {{ part.footer }}</small>
<h2>{{ unescape(part.title or "") }}</h2><p>{{ slack_html(part.text or "") }}</p></article>
{% else %}
<article class="{{ 'danger' if body.event_action == 'trigger' }}"><small>Pager · {{ message.time }}</small>
<h2>{{ "Ringing" if body.event_action == "trigger" else "Resolved" }}:
{{ (body.payload or {}).summary }}</h2></article>
{% endfor %}
{% else %}<p>Nothing yet. A healthy model sends no message.</p>{% endfor %}
{% endif %}</html>""",
    autoescape=True,
)


def slack_html(text: str) -> Markup:
    """Only the Slack markup that the messages use is converted: links, code and bold."""

    def convert(found: re.Match[str]) -> Markup:
        url, label, code, bold, plain = (html.unescape(part or "") for part in found.groups())
        if url:
            return Markup('<a href="{}">{}</a>').format(url, label)
        if code:
            return Markup("<code>{}</code>").format(code)
        return Markup("<b>{}</b>").format(bold) if bold else escape(plain)

    return Markup().join(map(convert, SLACK_MARKUP.finditer(text)))


def create_app(runbooks: Path) -> Starlette:
    messages: deque[dict[str, Any]] = deque(maxlen=KEPT)

    async def receive(request: Request) -> Response:
        to = request.url.path.lstrip("/")
        try:
            body = await request.json()
        except ValueError:
            body = None
        if not isinstance(body, dict):
            return PlainTextResponse("The body must be a JSON object.", 400)
        # A real key means that someone expects a real page, which must not end here unnoticed.
        if to == "pager" and body.get("routing_key") != PAGER_KEY:
            advice = "This is the demo's inbox. Delete pagerduty_url from alertmanager.yml."
            return JSONResponse({"status": "invalid event", "message": advice}, 400)
        messages.appendleft({"to": to, "time": f"{datetime.now(UTC):%H:%M:%S} UTC", "body": body})
        return PlainTextResponse("ok", 202 if to == "pager" else 200)

    async def show_inbox(_: Request) -> Response:
        return HTMLResponse(
            PAGE.render(title="Inbox", messages=messages, slack_html=slack_html, unescape=html.unescape)
        )

    async def list_messages(_: Request) -> Response:
        return JSONResponse(list(messages))

    def show_runbooks(_: Request) -> Response:
        if not runbooks.is_file():
            return PlainTextResponse("No runbooks here. Start the inbox with --runbooks FILE.", 404)
        text = MarkdownIt("js-default").render(runbooks.read_text(encoding="utf-8"))
        text = re.sub(r"<h2>(\w+)</h2>", lambda name: f'<h2 id="{name[1].lower()}">{name[1]}</h2>', text)
        return HTMLResponse(PAGE.render(title="Runbooks", runbooks=Markup(text)))

    return Starlette(
        routes=[
            Route("/", show_inbox),
            Route("/messages", list_messages),
            Route("/runbooks", show_runbooks),
            Route("/chat", receive, methods=["POST"]),
            Route("/pager", receive, methods=["POST"]),
        ]
    )


def main(
    host: str = "127.0.0.1",
    port: int = 8025,
    runbooks: Annotated[Path, typer.Option(help="The page to serve at /runbooks.")] = Path(
        "docs/runbooks.md"
    ),
) -> None:
    """Show what Alertmanager sends to chat and pager."""
    uvicorn.run(create_app(runbooks), host=host, port=port, access_log=False)


if __name__ == "__main__":
    typer.run(main)
