"""The inbox stands in for chat and pager, so that the demo's messages can be read with no account.

Run: python -m drift_exporter.tools.demo.inbox
"""

import html
import re
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, NamedTuple

import typer
import uvicorn
from markupsafe import Markup, escape
from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from drift_exporter.report.commands import ready_to_paste
from drift_exporter.report.html import Story, as_runbooks, render
from drift_exporter.serve.pages import answer
from drift_exporter.shipped import RUNBOOKS

KEPT = 200
PAGER_KEY = "demo"
SLACK_MARKUP = re.compile(r"<(https?://[^|>\s]+)\|([^>]*)>|`([^`\n]+)`|\*([^*`\n]+)\*|([^<`*]+|.)")
_STATUSES = {"danger": "page", "warning": "investigate", "trigger": "page"}


class Message(NamedTuple):
    status: str
    origin: str
    title: str
    text: Markup


class _Open(BaseModel, extra="allow"):
    """What the inbox does not show is kept as it came."""


class _Attachment(_Open):
    color: str = ""
    footer: str = ""
    title: str = ""
    text: str = ""


class Chat(_Open):
    attachments: list[_Attachment] = []

    def shown(self, time: str, config: Path | None) -> list[Message]:
        return [
            Message(
                _STATUSES.get(attachment.color, ""),
                f"Chat · {time} · {attachment.footer}",
                html.unescape(attachment.title),
                slack_html(ready_to_paste(attachment.text, config)),
            )
            for attachment in self.attachments
        ]


class _Link(_Open):
    href: str = ""
    text: str = ""


class _Payload(_Open):
    summary: str = ""
    custom_details: dict[str, object] = {}


class Page(_Open):
    routing_key: str = ""
    event_action: str = ""
    payload: _Payload = _Payload()
    links: list[_Link] = []

    def shown(self, time: str, config: Path | None) -> list[Message]:
        is_ringing = self.event_action == "trigger"
        links = slack_html(" · ".join(f"<{link.href}|{link.text}>" for link in self.links if link.href))
        firing = str(self.payload.custom_details.get("firing", ""))
        details = Markup("{}\n{}").format(ready_to_paste(firing, config), links)
        title = f"{'Ringing' if is_ringing else 'Resolved'}: {self.payload.summary}"
        return [Message(_STATUSES.get(self.event_action, ""), f"Pager · {time}", title, details * is_ringing)]


def slack_html(text: str) -> Markup:
    """Only the Slack markup that the messages use is converted: links, code and bold."""

    def convert(found: re.Match[str]) -> Markup:
        url, label, code, bold, plain = (_unescaped(part or "") for part in found.groups())
        if url:
            return Markup('<a href="{}">{}</a>').format(url, label)
        if code:
            return Markup("<code>{}</code>").format(code)
        return Markup("<b>{}</b>").format(bold) if bold else escape(plain)

    return Markup().join(map(convert, SLACK_MARKUP.finditer(text)))


def _unescaped(text: str) -> str:
    """Slack knows these three only, so `&copy=1` in an address stays."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def create_app(runbooks: Path = RUNBOOKS, story: Callable[[], Story | None] = lambda: None) -> Starlette:
    received: deque[tuple[str, str, Chat | Page]] = deque(maxlen=KEPT)

    async def receive(request: Request) -> Response:
        to = request.url.path.lstrip("/")
        try:
            body = (Page if to == "pager" else Chat).model_validate_json(await request.body())
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"])) or "the body"
            return PlainTextResponse(f"This is no {to} message: {place}: {error.errors()[0]['msg']}.", 400)
        # A real key means that someone expects a real page, which must not end here unnoticed.
        if isinstance(body, Page) and body.routing_key != PAGER_KEY:
            advice = "This is the demo's inbox. Delete the pager's url from alertmanager.yml."
            return JSONResponse({"status": "invalid event", "message": advice}, 400)
        received.appendleft((to, f"{datetime.now(UTC):%H:%M:%S} UTC", body))
        return PlainTextResponse("ok", 202 if to == "pager" else 200)

    async def show_inbox(request: Request) -> Response:
        told = story()
        config = told.config if told else None
        messages = [message for _, time, body in received for message in body.shown(time, config)]
        return answer(request, render("inbox.html", follows=True, story=told, messages=messages))

    async def list_messages(_: Request) -> Response:
        listed = (
            f'{{"to":"{to}","time":"{time}","body":{body.model_dump_json(exclude_unset=True)}}}'
            for to, time, body in received
        )
        return Response(f"[{','.join(listed)}]", media_type="application/json")

    return Starlette(
        routes=[
            Route("/", show_inbox),
            Route("/messages", list_messages),
            Route("/runbooks", lambda request: answer(request, as_runbooks(runbooks, "Inbox"))),
            Route("/chat", receive, methods=["POST"]),
            Route("/pager", receive, methods=["POST"]),
        ]
    )


def main(
    host: str = "127.0.0.1",
    port: int = 8025,
    runbooks: Annotated[Path, typer.Option(exists=True, help="The page to serve at /runbooks.")] = RUNBOOKS,
) -> None:
    """Show what Alertmanager sends to chat and pager."""
    uvicorn.run(create_app(runbooks), host=host, port=port, access_log=False)


if __name__ == "__main__":
    typer.run(main)
